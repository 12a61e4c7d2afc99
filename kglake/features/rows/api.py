"""`lake.read`."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from kglake.errors import ConflictError, InvalidInputError, NotFoundError
from kglake.features.lineage.job import open_run
from kglake.features.rows.places import PlacedColumn, TablePlace, locate_rows
from kglake.kernel.calls import Calls
from kglake.model.refs import fold
from kglake.wording import some

if TYPE_CHECKING:
    import pyarrow as pa

    from kglake.sources.files.profiles.profile import Key

_SECONDS = 3600  # for a database to give its rows


class Rows(Calls):
    def read(
        self,
        ref: str,
        *,
        columns: str | Iterable[str] | None = None,
        limit: int | None = None,
        partition: Mapping[str, object] | None = None,
        mask: str | None = None,
    ) -> pa.Table:
        """A table's rows as Arrow, read here with your own credentials. Inside `lake.run`, the read is recorded.

        `partition` gives partition keys a value, or a list of values. Columns with the tag `mask` hold only nulls.
        """
        import pyarrow as pa

        from kglake.features.rows.reader import opened

        if limit is not None and (type(limit) is not int or limit < 0):
            raise InvalidInputError(f"A limit is a whole number of 0 or more, not {limit!r}.")
        if not isinstance(partition, Mapping | None) or not isinstance(mask, str | None):
            raise InvalidInputError("Give `partition` as a mapping, such as {'year': 2024}, and `mask` as one tag.")
        place, run = self._run(locate_rows, ref, mask), open_run(self._run)
        with opened(self._run, place, _SECONDS) as source:
            present, doubts = _present(place, source.keys, mask)
            names = [columns] if isinstance(columns, str) else columns
            keys = list(present) if names is None else list(dict.fromkeys(_find(place, present, it) for it in names))
            if names is not None and not keys:
                raise InvalidInputError("Name at least one column, or leave `columns` out for all of them.")
            filters = {_find(place, present, name): _values(value) for name, value in (partition or {}).items()}
            _check_filters(
                place,
                present,
                filters,
                [k for k, it in zip(source.keys, source.fields, strict=True) if it.is_partition_key],
            )
            table = source.read(keys, limit=limit, partition=filters)
        table = pa.table(
            [
                pa.nulls(len(table), it.type) if present[key].has_tag else it
                for key, it in zip(keys, table.columns, strict=True)
            ],
            [present[key].step if run else present[key].name for key in keys],
        )
        for each in (*place.warnings, *doubts, *(f"{place.ref}: {it}" for it in source.warnings)):
            warnings.warn(each, stacklevel=2)
        if run:
            steps = {present[key].step: present[key].name for key in keys if present[key] in place.columns}
            table = run._note_read(ref, table, steps, [present[key].step for key in filters], mask)
        elif place.deprecation:
            warnings.warn(place.deprecation, FutureWarning, stacklevel=2)
        return table.rename_columns([present[key].name for key in keys])


def _present(place: TablePlace, keys: Sequence[Key], mask: str | None) -> tuple[dict[Key, PlacedColumn], list[str]]:
    """The columns that the table has now, and a warning if they are not the catalog's."""
    from kglake.sources.files.profiles.profile import keys_of

    known = dict(zip(keys_of(each.source_name for each in place.columns), place.columns, strict=True))
    changes = [f"{name!r} is new" for name, repeat in keys if (name, repeat) not in known]
    is_doubtful = bool(changes) or any(key[1] and key not in keys for key in known)
    changes += [f"{key[0]!r} is gone" for key in known if key not in keys]
    problem = f"The columns of {place.ref} have changed since its scan: {some(changes)}."
    if mask is not None and is_doubtful:
        raise ConflictError(f"{problem} Which to mask is not known until `kglake ingest` has scanned it again.")
    present = {key: known.get(key) or PlacedColumn(key[0], key[0], f"@@{at}") for at, key in enumerate(keys)}
    return present, [f"{problem} Scan it again with `kglake ingest`."] * bool(changes)


def _find(place: TablePlace, present: Mapping[Key, PlacedColumn], name: str) -> Key:
    if not isinstance(name, str):
        raise InvalidInputError(f"A column's name must be text, not {type(name).__name__}.")
    found = [key for key, each in present.items() if name in (each.name, each.step)]
    found = found or [key for key, each in present.items() if fold(name) == fold(each.name)]
    if len(found) > 1:
        steps = ", ".join(present[key].step for key in found)
        raise InvalidInputError(f"{place.ref} has several columns called {name!r}. Say which: {steps}.")
    if not found:
        names = ", ".join(each.name for each in list(present.values())[:30])
        raise NotFoundError(f"{place.ref} has no column {name[:80]!r}. It has: {names}.")
    return found[0]


def _values(given: object) -> list[object]:
    """The scalars of NumPy, which pandas gives, become Python's."""
    several: Iterable[Any] = given if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]
    return [each.item() if getattr(each, "shape", None) == () else each for each in several]


def _check_filters(
    place: TablePlace, present: Mapping[Key, PlacedColumn], asked: Iterable[Key], keys: list[Key]
) -> None:
    for key in asked:
        if key not in keys:
            advice = f"Its keys are: {', '.join(present[it].name for it in keys)}" if keys else "It has none"
            raise InvalidInputError(f"{present[key].name!r} is not a partition key of {place.ref}. {advice}.")
        if present[key].has_tag:
            raise InvalidInputError(f"{present[key].name!r} is masked, and a filter on it would tell its values.")
