"""The value spaces of the OWL 2 RL datatypes (OWL 2 Profiles, section 4.2; XML Schema 1.1, part 2)."""

from __future__ import annotations

from decimal import Decimal
from functools import lru_cache

from kglake.store.lexical_forms import INTEGERS, IS_VALID, STRINGS, is_ill_typed
from kglake.store.terms import Term, datatype_of, text_of, value_of
from kglake.store.vocabulary import RDF, RDFS, XSD

KNOWN = frozenset(IS_VALID)


def _value(literal: Term) -> tuple[Term, object] | None:
    """The primitive datatype and the value, or None if the datatype is unknown or the literal ill-typed."""
    text, datatype = text_of(literal), datatype_of(literal)
    if datatype is None:
        language = literal[literal.rindex('"') + 2 :]
        return (RDF.langString, (text, language)) if language else (XSD.string, text)
    if datatype not in KNOWN or is_ill_typed(literal):
        return None
    if datatype == RDF.PlainLiteral:
        text, _, language = text.rpartition("@")
        return (RDF.langString, (text, language.lower())) if language else (XSD.string, text)
    if datatype in INTEGERS or datatype == XSD.decimal:
        return XSD.decimal, Decimal(text)
    if datatype in STRINGS:
        return XSD.string, text
    if datatype in (XSD.dateTime, XSD.dateTimeStamp):
        return XSD.dateTime, value_of(literal)
    return datatype, text.lower() if datatype == XSD.hexBinary else text


@lru_cache(maxsize=1 << 14)
def datatypes_of(literal: Term) -> frozenset[Term]:
    """Rule dt-type2: every datatype whose value space holds the literal's value."""
    primitive, value = _value(literal) or (datatype_of(literal) or RDFS.Literal, None)
    found = {RDFS.Literal, primitive}
    if isinstance(value, Decimal) and value == value.to_integral_value():
        found.update(datatype for datatype, (low, high) in INTEGERS.items() if low <= value <= high)
    elif primitive == XSD.string and isinstance(value, str):
        found.update(datatype for datatype in STRINGS if IS_VALID[datatype](value))
    elif primitive == XSD.dateTime and IS_VALID[XSD.dateTimeStamp](text_of(literal)):
        found.add(XSD.dateTimeStamp)
    if primitive in (XSD.string, RDF.langString):
        found.add(RDF.PlainLiteral)
    return frozenset(found)


def is_outside(term: Term, datatype: Term) -> bool:
    """Whether the term is a literal whose value is certainly not one of the datatype."""
    return term[0] == '"' and datatype in KNOWN and datatype not in datatypes_of(term) and _value(term) is not None


def differ(first: Term, second: Term) -> bool:
    """Rule dt-diff: whether these are two literals with certainly different values. True for one order only."""
    if first[0] != '"' or second[0] != '"' or first >= second:
        return False
    values = _value(first), _value(second)
    return None not in values and values[0] != values[1]


def same_value(first: Term, second: Term) -> bool:
    """Rule dt-eq."""
    return first[0] == second[0] == '"' and (value := _value(first)) is not None and value == _value(second)
