"""What shapes say about the type of a value, given that the store keeps one datatype for all integers."""

from __future__ import annotations

from kglake.store.lexical_forms import INTEGERS, IS_VALID, OTHER_FORMS
from kglake.store.shacl.paths import list_items
from kglake.store.terms import Term, datatype_of, is_literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import RDF, RDFS, SH, XSD

NUMBERS = (XSD.integer, XSD.decimal, XSD.double)


def stored_datatype(datatype: Term) -> Term:
    return XSD.integer if datatype in INTEGERS else XSD.dateTime if datatype == XSD.dateTimeStamp else datatype


def has_datatype(value: Term, datatype: Term) -> bool:
    """Whether the value is a literal of the datatype, as written or as stored, whose text is valid for it."""
    if not is_literal(value):
        return False
    own = datatype_of(value) or (XSD.string if value[-1] == '"' else RDF.langString)
    if own not in (datatype, stored_datatype(datatype)):
        return datatype == RDFS.Literal  # which published shapes use, and pySHACL takes, for any literal
    is_valid = IS_VALID.get(datatype) or OTHER_FORMS.get(datatype)
    return is_valid is None or is_valid(text_of(value))


def datatypes_of(shapes: View, shape: Term) -> tuple[Term, ...]:
    """The datatypes that a shape allows, as stored: by `sh:datatype`, or by an `sh:or` of nothing else."""
    if datatype := shapes.object(shape, SH.datatype):
        return (stored_datatype(datatype),)
    for members in shapes.objects(shape, SH["or"]):
        choices = [shapes.match(member) for member in list_items(shapes, members)]
        if all(len(quads) == 1 and quads[0][1] == SH.datatype for quads in choices):
            return tuple(stored_datatype(quads[0][2]) for quads in choices)
    return ()
