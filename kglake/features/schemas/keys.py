"""A schema's keys and their constraints as plain values, from which a form can be made."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from kglake.model.key_types import key_shapes
from kglake.model.properties import PropertyValue
from kglake.store.lexical_forms import INTEGERS
from kglake.store.shacl.datatypes import NUMBERS, datatypes_of
from kglake.store.shacl.findings import expectation
from kglake.store.shacl.paths import list_items
from kglake.store.shacl.registry import Shapes
from kglake.store.terms import EMPTY, Term, literal, text_of, value_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, KGL, PROP, SH, XSD, shorten

KINDS = {
    "files": KGL.File, "tables": KGL.Table, "fields": KGL.Field, "directories": KGL.Directory,
    "repositories": KGL.Repository, "catalogs": DCAT.Catalog, "datasets": DCAT.Dataset,
    "distributions": DCAT.Distribution,
}  # fmt: skip
# The classes that a new resource of each kind has.
CLASSES = {word: [kind] for word, kind in KINDS.items()} | {
    "repositories": [KGL.Repository, DCAT.Catalog], "series": [DCAT.DatasetSeries], "services": [DCAT.DataService],
}  # fmt: skip
# By inference a table is a dataset and a file a distribution, but keys for those are meant for data points.
EXEMPT = {DCAT.Dataset: KGL.Table, DCAT.Distribution: KGL.File}
TYPES: dict[str, tuple[Term, ...]] = {
    "string": (XSD.string,), "integer": (XSD.integer,), "number": NUMBERS, "boolean": (XSD.boolean,),
    "date": (XSD.date,), "datetime": (XSD.dateTime,),
}  # fmt: skip


@dataclass(frozen=True)
class SchemaKey:
    """Dates and times are ISO text. `allowed` is None if any value is, and a value must match all `patterns`.

    `expected` says it all in words, with whatever else Turtle shapes ask. Only those can leave `type` None.
    """

    name: str
    type: str | None
    required: bool
    allowed: tuple[PropertyValue, ...] | None
    patterns: tuple[str, ...]
    min: PropertyValue | None
    max: PropertyValue | None
    description: str | None
    expected: str


def keys_of(roots: Iterable[tuple[Shapes, Term]]) -> tuple[SchemaKey, ...]:
    """The keys of these shapes in their order, each with what all of them ask together."""
    found: dict[Term, list[tuple[View, Term]]] = defaultdict(list)
    for shapes, root in roots:
        for _, key, shape in sorted((_order(shapes.view, s), key, s) for key, s in key_shapes(shapes, root)):
            found[key].append((shapes.view, shape))
        for key in sorted(p for p in shapes.targets.properties_read(root) if p in PROP):
            found.setdefault(key, [])  # named only among alternatives
    return tuple(_key(PROP(key), shapes) for key, shapes in found.items())


def required_of(roots: Iterable[tuple[Shapes, Term]]) -> tuple[str, ...]:
    """The properties other than keys of which these shapes require a value, such as `dct:publisher`."""
    paths = {
        path
        for shapes, root in roots
        for shape in shapes.view.objects(root, SH.property)
        if shapes.view.object(shape, SH.minCount) not in (None, literal(0))
        for path in shapes.view.objects(shape, SH.path)
    }
    return tuple(sorted(shorten(path) for path in paths if path[0] == "<" and path not in PROP))


def _order(view: View, shape: Term) -> float:
    order = _plain(view.object(shape, SH.order) or EMPTY)
    return float("inf") if isinstance(order, str) else order


def _plain(term: Term) -> PropertyValue:
    value = value_of(term)
    return float(value) if isinstance(value, Decimal) else value if isinstance(value, int | float) else text_of(term)


def _key(name: str, shapes: list[tuple[View, Term]]) -> SchemaKey:
    def all_of(p: Term) -> list[Term]:
        return [value for view, shape in shapes for value in view.objects(shape, p)]

    def bounds(p: Term, side: int) -> list[PropertyValue]:
        implied = [INTEGERS[each][side] for each in all_of(SH.datatype) if each in INTEGERS]
        values = [*map(_plain, all_of(p)), *(each for each in implied if each is not None)]
        return sorted(values, key=lambda value: (isinstance(value, str), value))

    datatypes = [set(each) for view, shape in shapes if (each := datatypes_of(view, shape))]
    common = {XSD.double if each == XSD.float else each for each in set.intersection(*datatypes or [set()])}
    lists = [[*map(_plain, list_items(view, head))] for view, shape in shapes for head in view.objects(shape, SH["in"])]
    return SchemaKey(
        name=name,
        type=next((kind for kind, members in TYPES.items() if common and common <= set(members)), None),
        required=any(count != literal(0) for count in all_of(SH.minCount)),
        allowed=tuple(value for value in lists[0] if all(value in each for each in lists[1:])) if lists else None,
        patterns=tuple(dict.fromkeys(map(text_of, all_of(SH.pattern)))),
        min=next(reversed(bounds(SH.minInclusive, 0)), None),
        max=next(iter(bounds(SH.maxInclusive, 1)), None),
        description=next(map(text_of, all_of(SH.description)), None),
        expected="; ".join(dict.fromkeys(expectation(view, shape) for view, shape in shapes)) or "any value",
    )
