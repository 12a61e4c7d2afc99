"""Changes columns of pandas and Arrow tables, without changing the table that is given."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import Any

from kglake.errors import InvalidInputError


def _is_arrow(frame: Any) -> bool:
    library = next(
        (name for kind in type(frame).__mro__ if (name := kind.__module__.partition(".")[0]) in ("pyarrow", "pandas")),
        None,
    )
    if not hasattr(frame, "column_names" if library == "pyarrow" else "assign") or library is None:
        raise InvalidInputError(f"Give a pandas DataFrame or an Arrow table, not {type(frame).__name__}.")
    return library == "pyarrow"


def _columns(frame: Any) -> list[str]:
    return list(frame.column_names if _is_arrow(frame) else frame.columns)


def replaced(frame: Any, columns: Collection[str], value: Any) -> Any:
    """A column that is absent is refused, since it may be there under another name, and would stay unmasked."""
    if missing := set(columns).difference(_columns(frame)):
        raise InvalidInputError(f"The table has no column {min(missing)!r} to mask. Pass only the fields that it has.")
    if not _is_arrow(frame):
        if indexed := set(columns).intersection(frame.index.names):
            raise InvalidInputError(f"The index holds {min(indexed)!r} too, and would stay unmasked. Drop it first.")
        frame = frame.copy()
        for name in columns:
            frame[name] = value
        return frame
    for place, name in enumerate(frame.column_names):
        if name in columns:
            kind = frame.schema.field(place).type if value is None else None
            frame = frame.set_column(place, name, _repeated(value, frame.num_rows, kind))
    return frame


def _repeated(value: Any, rows: int, kind: Any = None) -> Any:
    import pyarrow

    try:
        return pyarrow.repeat(pyarrow.scalar(value, kind), rows)
    except (pyarrow.ArrowException, OverflowError):
        raise InvalidInputError(f"An Arrow column cannot hold {value!r:.100}. Give text or a number.") from None


def stamped(frame: Any, values: Mapping[str, Any]) -> Any:
    if taken := set(values).intersection(_columns(frame)):
        raise InvalidInputError(f"The table already has a column {min(taken)!r}.")
    if not _is_arrow(frame):
        return frame.assign(**values)
    for name, value in values.items():
        frame = frame.append_column(name, _repeated(value, frame.num_rows))
    return frame
