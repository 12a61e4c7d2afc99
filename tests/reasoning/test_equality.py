"""Groups of equal resources, held to the rules that they stand for."""

import random
from dataclasses import replace

from kglake.reasoning import closure, fixed_rules, join, rulebook
from kglake.reasoning.built_in import recompute
from kglake.settings import Settings
from kglake.store.vocabulary import OWL, RDF, RDFS
from tests.harness import column, delete, holds, insert, seeded

THINGS = [f"<urn:x:{number}>" for number in range(12)]


@seeded(15)
def test_groups_give_what_the_rules_give_triple_by_triple(seed, monkeypatch):
    dice, values = random.Random(seed), [*THINGS, '"a"', '"b"', "<urn:kglake:resource:1>"]
    predicates = [OWL.sameAs] * 3 + ["<urn:x:p>", "<urn:x:q>", RDF.type, THINGS[0]]
    said = {(dice.choice(THINGS), dice.choice(predicates), dice.choice(values)) for _ in range(16)}
    said |= {("<urn:x:q>", RDF.type, OWL.FunctionalProperty), (THINGS[1], RDFS.subClassOf, THINGS[2])}
    with monkeypatch.context() as patched:
        patched.setattr(join, "_MANY", 0)
        patched.setattr(join, "_REPEATS", 0)
        quick = recompute(said, Settings())
    active = [replace(each, passive=0) if each in fixed_rules.EQUALITY_RULES else each for each in fixed_rules.RULES]
    monkeypatch.setattr(rulebook, "RULES", active)
    monkeypatch.setattr(closure, "by_equality", lambda *_, **__: ())
    slow = recompute(said, Settings())
    assert quick.facts.added == slow.facts.added and slow.facts.added - said
    assert quick.clashes.keys() == slow.clashes.keys()


def test_a_large_group_costs_what_it_infers_and_can_be_explained_and_split(lake, monkeypatch):
    size, work, spend = 36, [], join.Joiner.spend
    monkeypatch.setattr(join.Joiner, "spend", lambda self, amount: (work.append(amount), spend(self, amount)))
    monkeypatch.setattr("kglake.reasoning.reasoner._REDERIVATION_COST", 0)  # as in a catalog too large to start over
    chain = " ".join(f':n{at} owl:sameAs :n{at + 1} ; :name "{at}" .' for at in range(size - 1))
    insert(lake, ":elsewhere :knows :n0")
    for change, statements in ((insert, chain), (delete, ":n17 owl:sameAs :n18")):
        work.clear()
        change(lake, statements)
        assert sum(work) < 60 * size**2, change
    assert column(lake, "SELECT (COUNT(*) AS ?n) { ?a owl:sameAs ?b }") == [2 * 18 * 17]
    assert holds(lake, ':n17 :name "0" . :elsewhere :knows :n17') and not holds(lake, ":elsewhere :knows :n18")
    assert {step.rule for step in lake.explain("urn:x:n3", "urn:x:name", '"0"').steps} >= {"eq-rep-s"}
    assert lake.check().problems == ()
