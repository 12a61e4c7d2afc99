"""Reads a glossary from a CSV file or workbook, as a person saved it."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path

from kglake.errors import InvalidInputError
from kglake.features.tags.definitions import Definition
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.text_table import read_text_table
from kglake.store.label_index import name_key

_HEADINGS = {
    "term": "term, terms, tag, business term, glossary term, term name, name, label, preferred label, pref label",
    "definition": "definition, definitions, description, meaning",
    "synonyms": "synonyms, synonym, aliases, alias, alt label, alt labels, also known as, abbreviation, acronym",
    "owners": "owners, owner, steward, stewards, data owner, data steward",
    "broader": "broader, broader term, broader terms, parent, parents, parent term",
    "narrower": "narrower, narrower term, narrower terms, children",
    "related": "related, related term, related terms, see also",
    "language": "language, lang",
    "follows lineage": "follows lineage, follow lineage",
}
_IN_A_LANGUAGE = re.compile(r"(.+?)(?:\s*[@(\[]\s*|[\s_]+)([a-z]{2}(?:[-_][a-z0-9]{2,4})?)\s*[)\]]?", re.IGNORECASE)
_YES, _NO = ("yes", "y", "true", "1", "x"), ("no", "n", "false", "0")


def _squeezed(heading: str) -> str:
    return re.sub(r"\(s\)|^skos:|[\s_:*-]", "", name_key(heading))


_COLUMNS = {_squeezed(each): name for name, headings in _HEADINGS.items() for each in headings.split(", ")}


def _column(heading: str) -> tuple[str, str | None] | None:
    """What it holds, and in which language."""
    if name := _COLUMNS.get(_squeezed(heading)):
        return name, None
    found = _IN_A_LANGUAGE.fullmatch(heading.strip()[:100])
    name = _COLUMNS.get(_squeezed(found[1])) if found else None
    # "Term ID" and "Term no" hold numbers. Indonesian and Norwegian are written term@id and term@no.
    if not found or (found[2].lower() in ("id", "no", "nr") and "@" not in heading):
        return None
    return (name, found[2]) if name in ("term", "definition", "synonyms") else None


class GlossaryFile:
    """`separator` is what stands between the names in a cell, if that is not a bar, a semicolon or a line end."""

    def __init__(self, path: Path, options: ReadOptions, separator: str | None, language: str | None) -> None:
        if separator == "":
            raise InvalidInputError("--separator cannot be empty.")
        self._name, self._separator, self._language = path.name, separator, language
        spellings = [each for names in _HEADINGS.values() for each in names.split(", ")]
        expected = [*spellings, *(each.replace(" ", "_") for each in spellings if " " in each), "term@en", "term (en)"]
        self._table = table = read_text_table(path, expect=expected, options=options)
        self.warnings, self._columns = list(table.warnings), defaultdict[tuple[str, str | None], list[int]](list)
        for index, heading in enumerate(table.header):
            if column := _column(heading):
                self._columns[column].append(index)
            elif any(cells[index] for _, cells in table.rows):
                self.warnings.append(
                    f"{path.name}: the column {heading!r} was ignored. Those read are {', '.join(_HEADINGS)}."
                )
        named = sorted((key for key in self._columns if key[0] == "term"), key=lambda key: key[1] is not None)
        if not named:
            raise InvalidInputError(f"{path.name} needs a column named term.")
        for key, indexes in self._columns.items():
            if key[0] in ("term", "definition", "language", "follows lineage") and len(indexes) > 1:
                first, second = (table.header[each] for each in indexes[:2])
                raise InvalidInputError(
                    f"{path.name}: both {first!r} and {second!r} would be the {key[0]}. Rename one."
                )
        self._key = named[0]
        self._terms = {name_key(cells[self._columns[self._key][0]]) for _, cells in table.rows}

    def definitions(self) -> list[Definition]:
        """One for each row, and one more for each further language of that row."""
        found = []
        for line, cells in self._table.rows:
            row = {key: [cells[at] for at in indexes if cells[at]] for key, indexes in self._columns.items()}
            if row[self._key]:
                found += self._row(defaultdict(list, row), f"{self._name}, line {line}")
            elif any(row.values()):
                raise InvalidInputError(f"{self._name}, line {line} has no term. Name one, or remove the row.")
        return found

    def _row(self, row: defaultdict[tuple[str, str | None], list[str]], place: str) -> list[Definition]:
        def first(name: str, language: str | None = None) -> str | None:
            return next(iter(row[name, language]), None)

        def names(name: str, language: str | None = None) -> tuple[str, ...]:
            return tuple(dict.fromkeys(each for cell in row[name, language] for each in self._split(cell, name, place)))

        term, follows = row[self._key][0], name_key(first("follows lineage") or "")
        if follows and follows not in (*_YES, *_NO):
            raise InvalidInputError(f"{place}: 'follows lineage' must be yes, no or empty, not {follows[:80]!r}.")
        links = names("owners"), names("broader"), names("narrower"), names("related")
        texts = first("definition"), names("synonyms"), None, first("language") or self._language
        found = [Definition(term, *texts, *links, follows in _YES if follows else None, place)]
        for it in sorted({language for _, language in self._columns if language}):
            label = None if self._key == ("term", it) else first("term", it)
            found.append(Definition(term, first("definition", it), names("synonyms", it), label, it, place=place))
        return found

    def _split(self, cell: str, column: str, place: str) -> list[str]:
        """Commas part a list that has no other separator, unless the cell is one term of the file, or an owner."""
        if self._separator:
            parts = cell.split(self._separator)
        elif len(parts := re.split(r"[|;\r\n]", cell)) == 1 and "," in cell and name_key(cell) not in self._terms:
            if column != "owners":
                parts = cell.split(",")
            elif not any("one owner" in each for each in self.warnings):
                self.warnings.append(f"{place}: {cell!r} was read as one owner. If it is a list, pass --separator ','.")
        return [each.strip() for each in parts if each.strip() not in ("", "-", "–", "—")]
