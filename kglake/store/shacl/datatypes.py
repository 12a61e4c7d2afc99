"""What shapes say about the type of a value, given that the store keeps one datatype for all integers."""

from __future__ import annotations

from kglake.store.shacl.focus import list_items
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import SH, XSD

# The datatypes that the store turns into xsd:integer, with their least and greatest values.
INTEGERS: dict[Term, tuple[int | None, int | None]] = {
    XSD.nonNegativeInteger: (0, None),
    XSD.positiveInteger: (1, None),
    XSD.nonPositiveInteger: (None, 0),
    XSD.negativeInteger: (None, -1),
}
for _name, _bits in (("byte", 8), ("short", 16), ("int", 32), ("long", 64)):
    INTEGERS[XSD[_name]] = -(1 << _bits - 1), (1 << _bits - 1) - 1
    INTEGERS[XSD["unsigned" + _name.title()]] = 0, (1 << _bits) - 1

NUMBERS = (XSD.integer, XSD.decimal, XSD.double)


def stored_datatype(datatype: Term) -> Term:
    return XSD.integer if datatype in INTEGERS else XSD.dateTime if datatype == XSD.dateTimeStamp else datatype


def datatypes_of(shapes: View, shape: Term) -> tuple[Term, ...]:
    """The datatypes that a shape allows, as stored: by `sh:datatype`, or by an `sh:or` of nothing else."""
    if datatype := shapes.object(shape, SH.datatype):
        return (stored_datatype(datatype),)
    for members in shapes.objects(shape, SH["or"]):
        choices = [shapes.match(member) for member in list_items(shapes, members)]
        if all(len(quads) == 1 and quads[0][1] == SH.datatype for quads in choices):
            return tuple(stored_datatype(quads[0][2]) for quads in choices)
    return ()
