"""What neither comes in nor goes out as DCAT: axioms, shapes, and kglake's own structure."""

from __future__ import annotations

from kglake.features.datapoints.terms import DATAPOINT
from kglake.store.terms import Term, Triple
from kglake.store.vocabulary import KGL, OWL, PROP, RDF, RDFS, SH

OURS = "<urn:kglake:"
FILES = ("<urn:kglake:resource:", "<urn:kglake:file:")
# The catalog of a whole lake, which every export has.
LAKE = DATAPOINT["lake"]

_AXIOMS = (RDFS.subClassOf, RDFS.subPropertyOf, RDFS.domain, RDFS.range)
_META_CLASSES = (RDFS.Class, RDFS.Datatype, RDF.Property)


def objection(triple: Triple) -> Term | None:
    """The term that keeps a triple out, if one does."""
    s, p, o = triple
    if s.startswith(OURS) and s not in DATAPOINT and not s.startswith(FILES):
        return Term(OURS + "…>")
    if p in _AXIOMS or (p in OWL and p != OWL.versionInfo) or p in SH or (p.startswith(OURS) and p not in PROP):
        return p
    is_reserved = (
        o in OWL or o in SH or o in _META_CLASSES or o[0] != "<" or (o.startswith(OURS) and o != KGL.Repository)
    )
    return o if p == RDF.type and is_reserved else None
