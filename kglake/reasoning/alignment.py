"""The rules that say in PROV-O and DCAT what the catalog says in its own terms. OWL cannot state them."""

from __future__ import annotations

from kglake.reasoning.rule import Guard, Rule
from kglake.store.terms import Term
from kglake.store.vocabulary import DCAT, DCT, KGL, PLAN, PROV, RDF

_OUT, _IN, _BETWEEN, _TABLE, _FILE = map(Term, ("?out", "?in", "?between", "?table", "?file"))
_IN_A_PLAN = PLAN[""][:-1]


def _from_stored(*, to_stored: bool) -> Guard:
    """An in-flight field is known by its IRI, which lies under its plan's."""

    def test(out: Term, source: Term) -> bool:
        return out.startswith(_IN_A_PLAN) != to_stored and not source.startswith(_IN_A_PLAN)

    return Guard(test, (_OUT, _IN))


_DIRECT = ((_OUT, KGL.derivedFrom, _IN),)
_ACROSS = ((_OUT, KGL.derivedFrom, _BETWEEN), (_BETWEEN, KGL.carries, _IN))
_DISTRIBUTED = _TABLE, DCAT.distribution, _FILE
ALIGNMENT_RULES = (
    *(
        Rule(name, (_OUT, predicate, _IN), body, guard=_from_stored(to_stored=is_stored))
        for name, predicate, is_stored in (
            ("stored-lineage", PROV.wasDerivedFrom, True),
            ("in-flight-lineage", KGL.carries, False),
        )
        for body in (_DIRECT, _ACROSS)
    ),
    Rule(
        "distribution", (_FILE, DCAT.distribution, _FILE), ((_FILE, RDF.type, KGL.Table), (_FILE, RDF.type, KGL.File))
    ),
    Rule("distribution", _DISTRIBUTED, ((_FILE, KGL.dataFileOf, _TABLE),)),
    Rule(
        "distribution",
        _DISTRIBUTED,
        ((_TABLE, RDF.type, KGL.Table), (_TABLE, DCT.isPartOf, _FILE), (_FILE, RDF.type, KGL.File)),
    ),
)
