"""The rules that need no axiom: equality, and those about the schema itself (OWL 2 Profiles, tables 4 and 9)."""

from __future__ import annotations

from kglake.reasoning.datatypes import differ, is_outside, same_value
from kglake.reasoning.rule import Guard, Rule
from kglake.store.terms import Term, Triple, is_literal
from kglake.store.vocabulary import OWL, RDF, RDFS

_WORDS = {
    "a": RDF.type, "=": OWL.sameAs, "!=": OWL.differentFrom, "Class": OWL.Class, "Thing": OWL.Thing,
    "Nothing": OWL.Nothing, "subclass": RDFS.subClassOf, "subproperty": RDFS.subPropertyOf, "domain": RDFS.domain,
    "range": RDFS.range, "same-class": OWL.equivalentClass, "same-property": OWL.equivalentProperty,
    "on": OWL.onProperty, "some": OWL.someValuesFrom, "all": OWL.allValuesFrom, "value": OWL.hasValue,
    "Property": RDF.Property, "ObjectProperty": OWL.ObjectProperty, "DatatypeProperty": OWL.DatatypeProperty,
    "PlainLiteral": RDF.PlainLiteral,
}  # fmt: skip


def _atom(text: str) -> Triple:
    s, p, o = (Term(word) if word[0] == "?" else _WORDS[word] for word in text.split())
    return s, p, o


def _rule(name: str, text: str, guard: Guard | None = None, passive: int = 0, filters: tuple[Guard, ...] = ()) -> Rule:
    body, head = text.split(" -> ")
    atoms = tuple(map(_atom, body.split(", ")))
    return Rule(name, None if head == "false" else _atom(head), atoms, guard=guard, passive=passive, filters=filters)


_LITERAL = Guard(is_literal, (Term("?v"),))
# Testing each as it is bound spares pairing all that one resource equals.
_LITERALS = _LITERAL, Guard(is_literal, (Term("?w"),))
_NOT_EQUALITY = Guard(lambda predicate: predicate != OWL.sameAs, (Term("?p"),))
_PROPERTY_CLASSES = ("Property", "ObjectProperty", "DatatypeProperty")

# No triple starts these, since `equality.py` draws their conclusions.
EQUALITY_RULES = (
    _rule("eq-sym", "?x = ?y -> ?y = ?x", passive=1),
    _rule("eq-trans", "?x = ?y, ?y = ?z -> ?x = ?z", passive=2),
    _rule("eq-rep-s", "?s = ?t, ?s ?p ?o -> ?t ?p ?o", _NOT_EQUALITY, passive=2),
    _rule("eq-rep-o", "?o = ?t, ?s ?p ?o -> ?s ?p ?t", _NOT_EQUALITY, passive=2),
)

RULES: tuple[Rule, ...] = (
    *EQUALITY_RULES,
    _rule("eq-rep-p", "?p = ?q, ?s ?p ?o -> ?s ?q ?o"),
    _rule("eq-diff1", "?x != ?y, ?x = ?y -> false"),
    _rule("eq-diff1", "?x != ?y -> false", Guard(str.__eq__, (Term("?x"), Term("?y")))),
    _rule("cls-nothing2", "?x a Nothing -> false"),
    # A literal cannot be a subject, so these take the place of eq-sym followed by another rule.
    _rule("eq-trans", "?x = ?v, ?y = ?v -> ?x = ?y", _LITERAL),
    _rule("eq-rep-o", "?x = ?v, ?s ?p ?v -> ?s ?p ?x", _LITERAL),
    _rule("dt-type2", "?x = ?v, ?v a ?type -> ?x a ?type", _LITERAL, passive=1),
    _rule("dt-not-type", "?x = ?v, ?x a ?type -> false", Guard(is_outside, (Term("?v"), Term("?type")))),
    _rule("dt-diff", "?x = ?v, ?x = ?w -> false", Guard(differ, (Term("?v"), Term("?w"))), filters=_LITERALS),
    # The store spells each value of every other datatype in one way.
    _rule(
        "dt-eq",
        "?x a PlainLiteral, ?x = ?v, ?y a PlainLiteral, ?y = ?w -> ?x = ?y",
        Guard(same_value, (Term("?v"), Term("?w"))),
        filters=_LITERALS,
    ),
    _rule("scm-sco", "?c subclass ?d, ?d subclass ?e -> ?c subclass ?e"),
    _rule("scm-eqc1", "?c same-class ?d -> ?c subclass ?d"),
    _rule("scm-eqc1", "?c same-class ?d -> ?d subclass ?c"),
    _rule("scm-eqc2", "?c subclass ?d, ?d subclass ?c -> ?c same-class ?d"),
    _rule("scm-spo", "?p subproperty ?q, ?q subproperty ?r -> ?p subproperty ?r"),
    _rule("scm-eqp1", "?p same-property ?q -> ?p subproperty ?q"),
    _rule("scm-eqp1", "?p same-property ?q -> ?q subproperty ?p"),
    _rule("scm-eqp2", "?p subproperty ?q, ?q subproperty ?p -> ?p same-property ?q"),
    _rule("scm-dom1", "?p domain ?c, ?c subclass ?d -> ?p domain ?d"),
    _rule("scm-dom2", "?p subproperty ?q, ?q domain ?c -> ?p domain ?c"),
    _rule("scm-rng1", "?p range ?c, ?c subclass ?d -> ?p range ?d"),
    _rule("scm-rng2", "?p subproperty ?q, ?q range ?c -> ?p range ?c"),
    _rule("scm-hv", "?c on ?p, ?c value ?i, ?d on ?q, ?d value ?i, ?p subproperty ?q -> ?c subclass ?d"),
    _rule("scm-svf1", "?c on ?p, ?c some ?y, ?d on ?p, ?d some ?z, ?y subclass ?z -> ?c subclass ?d"),
    _rule("scm-svf2", "?c on ?p, ?c some ?y, ?d on ?q, ?d some ?y, ?p subproperty ?q -> ?c subclass ?d"),
    _rule("scm-avf1", "?c on ?p, ?c all ?y, ?d on ?p, ?d all ?z, ?y subclass ?z -> ?c subclass ?d"),
    _rule("scm-avf2", "?c on ?p, ?c all ?y, ?d on ?q, ?d all ?y, ?p subproperty ?q -> ?d subclass ?c"),
    # scm-cls, scm-op and scm-dp give only trivia, which are not stored. These are what follows from those trivia.
    _rule("eq-rep-o", "?c = ?d, ?c a Class -> ?c same-class ?d"),
    _rule("scm-sco", "Thing subclass ?d, ?c a Class -> ?c subclass ?d"),
    _rule("scm-sco", "?c subclass Nothing, ?d a Class -> ?c subclass ?d"),
    *(
        _rule("scm-eqc2", f"{body} -> {head}")
        for extreme, bodies in (
            ("Thing", ("Thing subclass ?c, ?c a Class", "Thing subclass ?c, ?c subclass ?d, ?d a Class")),
            ("Nothing", ("?c subclass Nothing, ?c a Class", "?c subclass Nothing, ?d subclass ?c, ?d a Class")),
        )
        for body in bodies
        for head in (f"?c same-class {extreme}", f"{extreme} same-class ?c")
    ),
    *(
        _rule(name, f"?c on ?p, ?c {kind} {narrow}, ?d on ?p, ?d {kind} {wide}, ?y a Class -> ?c subclass ?d")
        for name, kind in (("scm-svf1", "some"), ("scm-avf1", "all"))
        for narrow, wide in (("?y", "?y"), ("?y", "Thing"), ("Nothing", "?y"))
    ),
    *(_rule("eq-rep-o", f"?p = ?q, ?p a {kind} -> ?p same-property ?q") for kind in _PROPERTY_CLASSES),
    *(
        _rule(name, f"?c on ?p, ?c {restricts} ?y, ?d on ?p, ?d {restricts} ?y, ?p a {kind} -> ?c subclass ?d")
        for name, restricts in (("scm-hv", "value"), ("scm-svf2", "some"), ("scm-avf2", "all"))
        for kind in _PROPERTY_CLASSES
    ),
)
