"""Reads the repeated records of an XML file as tables: one pass finds them, and a second profiles them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from typing import Any

from kglake.sources.files.data_file import DataFile
from kglake.sources.files.dialects.dialect import Dialect
from kglake.sources.files.limits import MAX_RECORD_CHARS
from kglake.sources.files.profiles.conclusions import name_list
from kglake.sources.files.profiles.field_names import hints_of
from kglake.sources.files.profiles.profile import FieldProfile, TableProfile
from kglake.sources.files.profiles.python_values import RecordProfiler
from kglake.sources.files.profiles.sensitive import personal_tags
from kglake.sources.files.profiles.spellings import NULL_MARKERS
from kglake.sources.files.readers.xml_outline import Element, Outline
from kglake.sources.files.readers.xml_parser import data_attributes, named, parse, too_long, xml_text

_TOLD_BY_NAME = frozenset({"pay", "birth-date", "health", "religion"})


def read_xml(file: DataFile) -> list[TableProfile]:
    """A table for each kind of record. A part of a table gives only the kind that it has most of."""
    with file.on_disk() as path, path.open("rb") as stream:
        outline = Outline()
        for _ in parse(xml_text(stream, file.options.encoding), outline):
            pass
        names = outline.records()
        if not names:
            file.warnings.append("the XML has no repeated records, so no table is described")
            return [TableProfile()] if file.is_part else []
        if outside := list(dict.fromkeys(_worth_noting(outline.top, names, 0))):
            file.warnings.append(f"values outside the repeated records are not fields: {name_list(outside)}")
        if file.is_part and len(names) > 1:
            main = max(names, key=lambda element: element.count)
            file.warnings.append(f"the file holds {len(names)} kinds of record, and only {main.name!r} is described")
            names = {main: names[main]}
        markers = file.options.named_nulls | (NULL_MARKERS if file.options.keeps_usual_nulls else frozenset())
        profilers = {each: RecordProfiler(FieldProfile(), keep=file.keep, null_markers=markers) for each in names}
        stream.seek(0)
        source, records = xml_text(stream, file.options.encoding), _Records(outline.top, names)
        for size in parse(source, records):
            records.check_length(size)
            for element, profiler in profilers.items():
                if batch := records.finished.pop(element, None):
                    profiler.add(batch)
    file.warnings.extend(source.warnings)
    return [
        TableProfile(it.root, Dialect(encoding=source.encoding), names[element], are_spelled=True)
        for element, it in profilers.items()
    ]


def _worth_noting(parent: Element, records: Collection[Element], depth: int) -> Iterator[str]:
    """The names of values outside the records that look personal, or whose parent may be a lone record itself."""
    others = [element for element in parent.children.values() if element not in records]
    values = parent.attributes | {element.name: element.text for element in others if element.text}
    may_be_record = depth > 1 and len(others) < len(parent.children)
    for name, text in values.items():
        by_name = _TOLD_BY_NAME.intersection(tag for tag, _ in hints_of(name))
        if may_be_record or by_name or personal_tags(text) - {"person-name"}:  # which a company's name passes for
            yield name
    for element in others:
        yield from _worth_noting(element, records, depth + 1)


class _Records:
    """Listens to a parser, and makes a mapping of each record. The outline gives a field one shape in all."""

    def __init__(self, top: Element, kinds: Collection[Element]) -> None:
        self.finished: dict[Element, list[dict[str, Any]]] = {}
        self._kinds = kinds
        self._path = [top]
        self._open: list[tuple[dict[str, Any], list[str]]] = []  # the members and text of a record and what it is at
        self._length = 0

    def check_length(self, more: int) -> None:
        """Counts whole blocks, without the one in which the record began."""
        if self._open and self._length > MAX_RECORD_CHARS:
            raise too_long()
        self._length += more

    def start(self, name: str, attributes: dict[str, str]) -> None:
        parent = self._path[-1]
        element = parent.children[named(parent.name, name, attributes)]
        self._path.append(element)
        if not self._open:
            if element not in self._kinds:
                return
            self._length = 0
        if attributes:
            attributes = {
                f"@{key}" if key in element.children or key == element.name else key: value
                for key, value in data_attributes(attributes).items()
            }
        self._open.append((attributes, []))

    def text(self, text: str) -> None:
        if self._open:
            self._open[-1][1].append(text)

    def end(self, _: str) -> None:
        element = self._path.pop()
        if not self._open:
            return
        (members, texts), name = self._open.pop(), element.name
        text = "".join(texts).strip()
        if self._open and not element.children and not (element.attributes and (element.repeats or not element.text)):
            # `<total currency="EUR">5</total>` is the number `total`, with or without the attribute beside it.
            parent = self._open[-1][0]
            value: Any = text or None
            if element.repeats:
                parent.setdefault(name, []).append(value)
            else:
                parent[name] = value
            for key, each in members.items():
                parent[f"{name}.{key}"] = each
            return
        if element.text or not element.has_members:
            members["#text" if name in element.children else name] = text or None
        if not self._open:
            self.finished.setdefault(element, []).append(members)
        elif element.repeats:
            self._open[-1][0].setdefault(name, []).append(members or None)
        else:
            self._open[-1][0][name] = members or None
