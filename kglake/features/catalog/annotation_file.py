"""Reads a CSV file or workbook of annotations, as a person saved it."""

from __future__ import annotations

import re
from pathlib import Path

from kglake.errors import InvalidInputError
from kglake.model.annotations import Annotation
from kglake.sources.files.options import ReadOptions

_COLUMNS = {
    "path": "path", "ref": "path", "title": "title", "description": "description",
    "tags": "tags", "tag": "tags", "owners": "owners", "owner": "owners",
}  # fmt: skip
_PROPERTY = re.compile(r"prop(?:erty)?\s*:\s*(.+)", re.IGNORECASE | re.DOTALL)


def read_annotations(
    path: Path, options: ReadOptions | None, separator: str | None, flag_prefix: str
) -> tuple[list[Annotation], list[str]]:
    """The rows, and warnings about the file. `separator` is what stands between the tags or owners in a cell."""
    from kglake.sources.files.text_table import read_text_table

    if separator == "":
        raise InvalidInputError(f"{flag_prefix}separator cannot be empty.")
    table = read_text_table(path, expect=("path", "ref"), options=options or ReadOptions(), flag_prefix=flag_prefix)
    warnings = list(table.warnings)
    columns: dict[str, list[int]] = {name: [] for name in _COLUMNS.values()}
    keys: dict[str, int] = {}
    for index, heading in enumerate(table.header):
        if name := _COLUMNS.get(heading.strip().casefold()):
            columns[name].append(index)
        elif key := _PROPERTY.fullmatch(heading.strip()):
            keys[key[1]] = index
        elif any(cells[index].strip() for _, cells in table.rows):
            warnings.append(
                f"{path.name}: the column {heading!r} was ignored. Those read are path, title, description, tags, "
                "owners and property:KEY."
            )
    if len(columns["path"]) != 1:
        raise InvalidInputError(f"{path.name} needs exactly one column named path.")
    if sum(map(len, columns.values())) + len(keys) == 1:
        raise InvalidInputError(
            f"{path.name} has none of the columns title, description, tags, owners or property:KEY."
        )

    def first(cells: tuple[str, ...], name: str) -> str | None:
        return next((text for index in columns[name] if (text := cells[index].strip())), None)

    def listed(cells: tuple[str, ...], name: str) -> tuple[str, ...]:
        parts = (part for index in columns[name] for part in cells[index].split(separator or "|"))
        return tuple(dict.fromkeys(filter(None, map(str.strip, parts))))

    rows = []
    for line, cells in table.rows:
        place = f"{path.name}, line {line}"
        if ref := first(cells, "path"):
            properties = {key: text for key, index in keys.items() if (text := cells[index].strip())}
            texts = first(cells, "title"), first(cells, "description")
            rows.append(Annotation(ref, *texts, listed(cells, "tags"), listed(cells, "owners"), properties, place))
        elif any(cell.strip() for cell in cells):
            warnings.append(f"{place} has no path, so it was skipped.")
    lists = [(line, cells[index]) for line, cells in table.rows for index in columns["tags"]]
    if separator is None and not any("|" in text for _, text in lists):
        for line, text in lists:
            if mark := re.search(r"[,;]", text):
                warnings.append(
                    f"{path.name}, line {line}: {text!r} was read as one tag, since tags are separated by '|'. "
                    f"If it is a list, pass {flag_prefix}separator '{mark[0]}'."
                )
                break
    return rows, warnings
