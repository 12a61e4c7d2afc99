"""Random facts and axioms come and go, and the store stays equal to owlrl's closure of what is asserted."""

import random

from kglake.reasoning.oracle import inferred_by_owlrl, is_comparable
from tests.harness import dumped, seeded, triples

CLASSES, PROPERTIES, THINGS = [":A", ":B", ":C", ":D"], [":p", ":q", ":r"], [":a", ":b", ":c", ":d", ":e"]


def random_statement(dice, number):
    """Some triples. Each node of an axiom has a name, so that a later step can take any one triple away."""
    node = f":n{number}"

    def c():
        return dice.choice(CLASSES)

    def p():
        return dice.choice(PROPERTIES)

    def x():
        return dice.choice(THINGS)

    def listed(start, items):
        cells = [f"{node}_{at}" for at in range(len(items))]
        links = zip(cells, items, [*cells[1:], "rdf:nil"], strict=True)
        return f"{start} {cells[0]} . " + " ".join(
            f"{cell} rdf:first {item} ; rdf:rest {rest} ." for cell, item, rest in links
        )

    def restriction(rest):
        placed = dice.choice(
            [f"{c()} rdfs:subClassOf {node}", f"{node} rdfs:subClassOf {c()}", f"{c()} owl:equivalentClass {node}"]
        )
        return f"{placed} . {node} owl:onProperty {p()} ; {rest} ."

    if dice.random() < 0.5:
        return dice.choice([f"{x()} a {c()} .", f"{x()} {p()} {x()} .", f"{x()} {p()} {x()} ."])
    return dice.choice(
        [
            *[f"{c()} rdfs:subClassOf {c()} ."] * 2,
            f"{c()} owl:equivalentClass {c()} .",
            f"{p()} rdfs:subPropertyOf {p()} .",
            f"{p()} owl:equivalentProperty {p()} .",
            f"{p()} owl:inverseOf {p()} .",
            f"{p()} rdfs:domain {c()} .",
            f"{p()} rdfs:range {c()} .",
            *(
                f"{p()} a owl:{kind}Property ."
                for kind in ("Transitive", "Symmetric", "Functional", "InverseFunctional")
            ),
            f"{x()} owl:sameAs {x()} .",
            dice.choice(
                [f"{c()} owl:sameAs {c()} .", f"{p()} owl:sameAs {p()} .", f"{c()} rdfs:subClassOf owl:Nothing ."]
            ),
            listed(f"{p()} owl:propertyChainAxiom", [p() for _ in range(dice.randint(2, 3))]),
            listed(f"{c()} owl:intersectionOf", dice.sample(CLASSES, 2)),
            listed(f"{c()} owl:unionOf", dice.sample(CLASSES, 2)),
            listed(f"{c()} owl:oneOf", dice.sample(THINGS, 2)),
            listed(f"{c()} owl:hasKey", dice.sample(PROPERTIES, dice.randint(1, 2))),
            restriction(f"owl:someValuesFrom {dice.choice([c(), c(), 'owl:Thing'])}"),
            restriction(f"owl:allValuesFrom {c()}"),
            restriction(f"owl:hasValue {x()}"),
            restriction("owl:maxCardinality 1"),
            restriction(f"owl:maxQualifiedCardinality 1 ; owl:onClass {c()}"),
            f"{node} owl:inverseOf {p()} ; rdfs:subPropertyOf {p()} .",
        ]
    )


def asserted(lake):
    return {tuple(row[:-2].split(" ", 2)) for row in dumped(lake)}


@seeded(4)
def test_the_store_equals_owlrl_s_closure_after_every_commit_and_so_does_its_past(lake, seed):
    dice, states = random.Random(seed), {}
    declared = [f"{each} a owl:Class ." for each in CLASSES] + [f"{each} a owl:ObjectProperty ." for each in PROPERTIES]
    lake.update(f"PREFIX : <urn:x:> INSERT DATA {{ {' '.join(declared)} }}")
    kept = asserted(lake)
    for step in range(20):
        # Whole lists only, since owlrl reads a list that has lost its end as a shorter one.
        present = sorted(triple for triple in asserted(lake) - kept if "_" not in triple[0])
        gone = dice.sample(present, min(len(present), dice.choice([0, 0, 1, 2, 4]) + 3 * (len(present) > 25)))
        new = [random_statement(dice, f"{step}x{each}") for each in range(dice.randint(0, 4))]
        removal = " ".join(f"{' '.join(triple)} ." for triple in gone)
        outcome = lake.update(f"PREFIX : <urn:x:> DELETE DATA {{ {removal} }} ; INSERT DATA {{ {' '.join(new)} }}")
        stored, given = triples(lake), asserted(lake)
        assert set(filter(is_comparable, stored - given)) == inferred_by_owlrl(given), (step, gone, new)
        states[outcome.commit] = stored
    assert lake.check().problems == ()
    for triple in dice.sample(sorted(stored - given), min(len(stored - given), 10)):
        steps = lake.explain(*triple).steps
        leaves = [step for step in steps if not step.rule]
        assert steps[0].rule and all(
            step.built_in or (step.subject, step.predicate, step.object) in given for step in leaves
        )
    for commit in dice.sample(sorted(filter(None, states)), len(states) - (None in states)):
        assert triples(lake, at=commit) == states[commit]
