"""Merges the profiles of a partitioned table's files into one description, and settles which have a header."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, TypeVar

from kglake.sources.files.descriptions import DataType, FieldDescription, TableDescription
from kglake.sources.files.dialects.dialect import Dialect
from kglake.sources.files.limits import MAX_FIELDS
from kglake.sources.files.loads import load_of
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.partitions import name_among, partitions_of
from kglake.sources.files.profiles.cells import batch_of_cells
from kglake.sources.files.profiles.conclusions import describe, name_list, widest
from kglake.sources.files.profiles.field_names import is_label
from kglake.sources.files.profiles.profile import FieldProfile, Key, TableProfile, keys_of
from kglake.sources.files.profiles.spellings import SURE_NULLS

T = TypeVar("T")


class Union:
    """Takes the parts one at a time, so that memory does not grow with their number.

    One that is `superseded` gives no rows. Its fields stay, so that a new snapshot takes no tags away.
    """

    def __init__(self, path: str, superseded: Collection[str] = ()) -> None:
        self._path, self._superseded = path, superseded
        self._past = Union(path) if superseded else None
        self._root = FieldProfile()
        self._dialects: set[Dialect | None] = set()
        self._parts = 0
        self._parts_with: Counter[tuple[Key, ...]] = Counter()
        self._key_rows: dict[str, Counter[str | None]] = {}
        self._key_orders: set[tuple[str, ...]] = set()
        self._left_out: list[str] = []
        self._first_with: dict[frozenset[tuple[Key, ...]], str] = {}
        self._first_as: dict[str, dict[str, str]] = {}
        self._has_increments = False

    def add(self, path: str, profile: TableProfile | None) -> None:
        """`profile` is None for a part that could not be read."""
        if self._past and path in self._superseded:
            self._past.add(path, profile)
            return
        keys = {name_among(each.key, self._key_rows): each.value for each in partitions_of(self._path, path)}
        load = load_of(path.removeprefix(f"{self._path}/").split("/"))
        self._has_increments |= load is not None and load.kind == "increment"
        self._key_orders.add(tuple(keys))
        paths = list(_paths(profile.root)) if profile else []
        if profile is None or len(self._parts_with) + sum(p not in self._parts_with for p in paths) > MAX_FIELDS:
            self._left_out.append(path)
            profile, paths = TableProfile(), []
        for key, value in keys.items():
            self._key_rows.setdefault(key, Counter())[value] += profile.root.records
        if paths:
            self._parts += 1
            self._parts_with.update(paths)
            self._dialects.add(profile.dialect)
            self._note_shape(path.removeprefix(f"{self._path}/"), profile.root, paths)
        self._root.merge(profile.root)
        self._root.share_capacity()

    def absorb(self, other: Union, *, is_superseded: bool = False) -> bool:
        """As if its parts were added one by one. Does nothing, and gives False, if some would have to be left out."""
        if self._past and is_superseded:
            return self._past.absorb(other)
        if len(self._parts_with.keys() | other._parts_with.keys()) > MAX_FIELDS:
            return False
        for key, rows in other._key_rows.items():
            self._key_rows.setdefault(name_among(key, self._key_rows), Counter()).update(rows)
        self._key_orders |= {tuple(name_among(key, self._key_rows) for key in each) for each in other._key_orders}
        self._parts += other._parts
        self._parts_with.update(other._parts_with)
        self._dialects |= other._dialects
        self._left_out += other._left_out
        self._has_increments |= other._has_increments
        self._first_with = dict(list(_first_of_each(self._first_with, other._first_with).items())[:2])
        for name, parts in other._first_as.items():
            self._first_as[name] = _first_of_each(self._first_as.get(name, {}), parts)
        self._root.merge(other._root)
        self._root.share_capacity()
        return True

    def notes(self) -> list[Any]:
        """All that it knows besides its `profile`, for JSON."""
        return [
            self._parts, self._left_out, self._has_increments, self._first_as, list(self._key_orders),
            [each and asdict(each) for each in self._dialects], list(self._parts_with.items()),
            {key: list(rows.items()) for key, rows in self._key_rows.items()},
            [(list(paths), part) for paths, part in self._first_with.items()],
        ]  # fmt: skip

    @classmethod
    def restored(cls, path: str, profile: TableProfile, notes: list[Any]) -> Union:
        it = cls(path)
        it._parts, it._left_out, it._has_increments, it._first_as, orders, dialects, counts, keys, firsts = notes
        it._root, it._key_orders = profile.root, set(map(tuple, orders))
        it._dialects = {each and Dialect(**each) for each in dialects}
        it._parts_with = Counter({tuple(map(tuple, path)): count for path, count in counts})
        it._key_rows = {key: Counter(dict(rows)) for key, rows in keys.items()}
        it._first_with = {frozenset(tuple(map(tuple, path)) for path in paths): part for paths, part in firsts}
        return it

    def _note_shape(self, part: str, root: FieldProfile, paths: list[tuple[Key, ...]]) -> None:
        if len(self._first_with) < 2:
            self._first_with.setdefault(frozenset(paths), part)
        for (name, _), member in root.members.items():
            if family := family_of(member):
                self._first_as.setdefault(name, {}).setdefault(family, part)

    @property
    def profile(self) -> TableProfile:
        dialect = next(iter(self._dialects)) if len(self._dialects) == 1 else None
        return TableProfile(self._root, dialect, is_delimited=any(it and it.delimiter for it in self._dialects))

    def describe(self, options: ReadOptions) -> tuple[TableDescription, tuple[str, ...]]:
        table, warnings = describe(self.profile, options)
        # A key that the files also store is one field. The stored values are the ones that are typed.
        stored = {item.name for item in table.fields}
        keys = {name_among(key, stored): key for key in self._key_rows}
        fields = [replace(item, is_partition_key=item.name in keys) for item in table.fields]
        fields += [self._key_field(key, options) for key in keys if key not in stored]
        if self._past:
            fields = _with_past(fields, self._past.describe(options)[0].fields, table.row_count or 0)
        return replace(table, fields=tuple(fields)), (*self._drift_warnings(), *warnings)

    def _key_field(self, key: str, options: ReadOptions) -> FieldDescription:
        rows = self._key_rows[key]
        nulls = {"", *options.named_nulls, *(SURE_NULLS if options.keeps_usual_nulls else ())}
        values = [value for value in rows if value and value.strip() not in nulls]
        profile = FieldProfile()
        profile.add_cells(batch_of_cells(values, frozenset()))
        typed, _ = describe(TableProfile(FieldProfile(members={(key, 0): profile})), options)
        # Among texts, `NA` and the empty text are values. Among numbers or dates they stand for a missing one.
        data_type = "string" if any(rows) and not values else typed.fields[0].data_type
        if data_type == "string":
            values = [value for value in rows if value is not None]
        return FieldDescription(
            name=key,
            data_type=data_type,
            null_count=self._root.records - sum(rows[value] for value in values),
            distinct_count=sum(rows[value] > 0 for value in values),
            is_partition_key=True,
            suggested_tags=typed.fields[0].suggested_tags,
            sample=typed.fields[0].sample,
        )

    def _drift_warnings(self) -> Iterator[str]:
        if self._left_out:
            yield (
                f"{len(self._left_out):,} part(s) could not be read or merged, and are not counted: "
                f"{name_list([path[-60:] for path in self._left_out])}"
            )
        listed = set(_paths(self._root))  # which leaves out the keys of maps
        partial = [
            ".".join(name for name, _ in path)
            for path, count in self._parts_with.items()
            if path in listed and count < self._parts_with.get(path[:-1], self._parts)
        ]
        if partial and not self._has_increments:  # an increment may add a field, such as a marker of deletions
            yield (
                f"the parts differ in their fields: {name_list(partial)} count as null in the parts that lack them; "
                f"compare {' with '.join(self._first_with.values())}"
            )
        for name, parts in [(name, parts) for name, parts in self._first_as.items() if len(parts) > 1][:3]:
            found = ", ".join(f"{family} in {part}" for family, part in parts.items())
            yield f"the parts differ in what {name_list([name])} holds: {found}"
        retyped = [name for (name, _), member in self._root.members.items() if _is_widened(member)]
        if retyped:
            yield f"the parts differ in the type of {name_list(retyped)}; the wider type is used"
        if len(self._key_orders) > 1 and not self._has_increments:
            yield "the parts are not all under the same partition keys; a missing key counts as null"


def _first_of_each(earlier: dict[T, str], later: dict[T, str]) -> dict[T, str]:
    return earlier | {key: part for key, part in later.items() if key not in earlier}


def _with_past(now: Sequence[FieldDescription], past: Sequence[FieldDescription], rows: int) -> list[FieldDescription]:
    """A field that only superseded parts have is null in every row."""
    earlier, found = dict(zip(keys_of(each.name for each in past), past, strict=True)), []
    for key, each in zip(keys_of(each.name for each in now), now, strict=True):
        old = earlier.pop(key, each)
        inner = each.fields if old is each else tuple(_with_past(each.fields, old.fields, rows))
        found.append(replace(each, fields=inner, is_partition_key=each.is_partition_key or old.is_partition_key))
    return found + [
        replace(
            each, null_count=rows, distinct_count=0, distinct_is_estimate=False, sample=(),
            fields=tuple(_with_past((), each.fields, rows)),
        )
        for each in earlier.values()
    ]  # fmt: skip


def _paths(parent: FieldProfile, above: tuple[Key, ...] = ()) -> Iterator[tuple[Key, ...]]:
    for key, member in parent.members.items():
        yield (*above, key)
        yield from _paths(member, (*above, key))


def family_of(profile: FieldProfile) -> str | None:
    """What one part's values are, so roughly that chance does not change it. Codes of digits could be anything."""
    readings = profile.evidence.readings if profile.evidence and profile.evidence.value_count else None
    if readings is not None and not profile.types - {"unknown"}:
        if any(each.startswith("number") for each in readings):
            return "numbers"
        if "digits" in readings:
            return None
        return "dates" if any(each.startswith("date") for each in readings) else "text"
    kind = widest(profile.types)
    return {"integer": "numbers", "number": "numbers", "date": "dates", "datetime": "dates", "string": "text"}.get(kind)


def _is_widened(profile: FieldProfile) -> bool:
    """Whether declared types differ in a way that `describe` accepts without a word."""
    types: set[DataType] = profile.types - {"unknown"}
    return len(profile.native_types) > 1 and len(types) > 1 and widest(types) in ("number", "datetime")


@dataclass(frozen=True)
class _Top:
    """A part's `names`, which are empty without a header, and whether each column holds numbers or dates."""

    names: tuple[str, ...]
    typed: tuple[bool, ...]

    @property
    def credit(self) -> float:
        """The share of its names that are usual ones, or stand above numbers or dates."""
        pairs = zip(self.names, self.typed, strict=True)
        return sum(bool(name) and (is_typed or is_label(name)) for name, is_typed in pairs) / len(self.names)

    def shares_a_name(self, other: _Top) -> bool:
        return any({name.casefold() for name in self.names} & {name.casefold() for name in other.names})


class PartHeaders:
    """Settles which parts have a header, which one part alone may not show.

    In each of the `passes`, the caller starts a new union and takes every part through `read`.
    """

    def __init__(self) -> None:
        self._tops: dict[str, _Top] = {}
        self._header: _Top | None = None
        self._doubted: set[_Top] = set()
        self._headless = 0

    def passes(self) -> Iterator[None]:
        """There is a second only if the parts disagree."""
        yield
        counts = Counter(self._tops.values())
        named = [top for top in counts if any(top.names)]
        if len(counts) > 1 and named:
            best = max(named, key=lambda top: (top.credit, counts[top]))
            is_shared = sum(count for top, count in counts.items() if top.shares_a_name(best)) > 1
            self._header = best if best.credit or is_shared else None
            self._doubted = {
                top for top in counts if top.credit <= 0.5 and not (self._header and top.shares_a_name(best))
            }
        if self._doubted:
            yield

    def read(
        self, path: str, options: ReadOptions, read: Callable[[int | None], TableProfile | None]
    ) -> TableProfile | None:
        """`read` gives the part with that many rows of header, or for None as its `options` have it."""
        if (top := self._tops.get(path)) is None or top not in self._doubted:
            profile = read(None)
            if options.header_rows is None and (top := _top_of(profile)):
                self._tops[path] = top
            return profile
        header, is_text = self._header, not any(top.typed)
        if header and is_text and not any(top.names):
            profile = read(1)
            if (own := _top_of(profile)) and own.shares_a_name(header):
                return profile
        profile = read(0 if is_text or any(top.names) else None)
        self._headless += 1
        if profile and header and len(profile.root.members) == len(header.names):
            root, keys = profile.root, dict(zip(profile.root.members, keys_of(header.names), strict=True))
            root.members = {keys[key]: member for key, member in root.members.items()}
            root.kept = ({keys[key]: cell for key, cell in record.items()} for record in root.kept)
        return profile

    @property
    def is_rereading(self) -> bool:
        """Whether this is the second pass."""
        return bool(self._doubted)

    def notes(self, paths: Iterable[str]) -> list[Any]:
        """What the first pass found of these parts, for JSON: each top, with the paths that have it."""
        found = defaultdict(list)
        for path in filter(self._tops.__contains__, paths):
            found[self._tops[path]].append(path)
        return [(top.names, top.typed, paths) for top, paths in found.items()]

    def restore(self, notes: list[Any]) -> None:
        for names, typed, paths in notes:
            self._tops |= dict.fromkeys(paths, _Top(tuple(names), tuple(typed)))

    @property
    def warnings(self) -> tuple[str, ...]:
        named = ", and take the names of the others if they have as many columns" * bool(self._header)
        said = f"{self._headless:,} part(s) start with data and not with a header{named}; if not, use --header-rows 1"
        return (said,) if self._headless else ()


def _top_of(profile: TableProfile | None) -> _Top | None:
    if not profile or not profile.root.members or not profile.dialect or profile.dialect.header_rows is None:
        return None
    members = profile.root.members
    typed = (family_of(member) in ("numbers", "dates") for member in members.values())
    return _Top(tuple(name for name, _ in members), tuple(typed))
