"""Gathers the kinds of element in an XML file, and finds those that are its records."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from kglake.errors import InvalidInputError, LimitError
from kglake.sources.files.limits import MAX_JSON_FIELDS, check_depth
from kglake.sources.files.readers.xml_parser import RECORD_NAMES, data_attributes, named

# An element that occurs once may be a record or may wrap the records. These endings of its name tell which.
_BUSINESS_RECORD = re.compile(
    r"(?i)(?:invoice|order|credit_?note|bill|receipt|payment|payslip|claim|contract|shipment|customer|employee|person"
    r"|patient|rechnung|bestellung|facture|factura|fattura|factuur)$"
)
_WRAPPER = re.compile(
    r"(?i)(?:[^su]s|list|set|data|database|table|root|document|envelope|body|payload|response|result|channel|feed"
    r"|export|extract|report|batch|file|ledger|journal|statement|payroll)$"
)
_HEADER = re.compile(r"(?i)(?:head|header|hdr|meta|metadata|footer|trailer|summary|totals?)$")
_DOCUMENTS = frozenset({"html", "svg", "schema", "stylesheet"})
_EXCEL_2003 = "urn:schemas-microsoft-com:office:spreadsheet"


@dataclass(eq=False)
class Element:
    """All the elements at one path. It `repeats` if some parent has several.

    `text` is the first that any has, and so is the value of each of `attributes`.
    """

    name: str
    children: dict[str, Element] = field(default_factory=dict)
    attributes: dict[str, str] = field(default_factory=dict)
    count: int = 0
    repeats: bool = False
    text: str = ""
    last_parent: int = -1

    @property
    def has_members(self) -> bool:
        return self.width > 0

    @property
    def width(self) -> int:
        return len(self.children) + len(self.attributes)

    @property
    def values(self) -> int:
        """How many of its members are single values."""
        return len(self.attributes) + sum(bool(it.text) and not it.repeats for it in self.children.values())


class Outline:
    """Listens to a parser. `top` is above the root element."""

    def __init__(self) -> None:
        self.top = Element("")
        self._open = [self.top]
        self._names = 0

    def start(self, name: str, attributes: dict[str, str]) -> None:
        parent = self._open[-1]
        if (element := parent.children.get(name := named(parent.name, name, attributes))) is None:
            check_depth(len(self._open))
            if parent is self.top and name == "Workbook" and _EXCEL_2003 in attributes.values():
                raise InvalidInputError("it is an Excel 2003 XML workbook; save it as xlsx")
            element = parent.children[name] = Element(name)
            self._count_names(1)
        element.count += 1
        element.repeats = element.repeats or element.last_parent == parent.count
        element.last_parent = parent.count
        if not attributes.keys() <= element.attributes.keys():
            new = {key: value[:200] for key, value in data_attributes(attributes).items()}
            self._count_names(len(new.keys() - element.attributes))
            element.attributes = new | element.attributes
        self._open.append(element)

    def text(self, text: str) -> None:
        element = self._open[-1]
        element.text = element.text or text.strip()[:200]

    def end(self, name: str) -> None:
        self._open.pop()

    def _count_names(self, more: int) -> None:
        self._names += more
        if self._names > MAX_JSON_FIELDS:
            raise LimitError(
                f"the XML has more than {MAX_JSON_FIELDS:,} different elements and attributes, which is the limit"
            )

    def records(self) -> dict[Element, str]:
        """Each kind of record, with its table's name: its own, or its path if another kind shares that."""
        (root,) = self.top.children.values()
        if root.name.lower() in _DOCUMENTS:
            return {}
        found = dict(_outermost_records(root, "")) or {it: it.name for it in _lone_record(root, is_root=True)}
        if found and _is_named_as_record(root):
            found = {root: root.name}
        names = [element.name for element in found]
        return {element: path if names.count(element.name) > 1 else element.name for element, path in found.items()}


def _parts_of(parent: Element) -> list[Element]:
    """The children that may be or hold records: no values, no prose with markup, and no schema of the records."""
    return [
        it
        for it in parent.children.values()
        if it.has_members
        and not (it.children and it.text)
        and it.name != "table_structure"
        and not (it.name.lower() == "schema" and it.children.keys() & {"element", "ElementType"})
    ]


def _outermost_records(parent: Element, above: str) -> Iterator[tuple[Element, str]]:
    """A list of one must give the table that a longer list would, so names and widths tell too."""
    for element in _parts_of(parent):
        path = above + element.name
        if element.repeats or (_is_item_of(element, parent) and not _holds_only_lists(element)):
            yield element, path
        elif inner := dict(_outermost_records(element, f"{path}/")):
            is_wider = element.values > 1 and all(element.width - len(inner) >= it.width for it in inner)
            is_record = _is_named_as_record(element) or (is_wider and not _WRAPPER.search(element.name))
            yield from [(element, path)] if is_record else inner.items()


def _is_named_as_record(element: Element) -> bool:
    return element.values > 0 and bool(_BUSINESS_RECORD.search(element.name))


def _is_item_of(element: Element, parent: Element) -> bool:
    name, whole = element.name.lower(), parent.name.lower()
    is_plural = whole.endswith((f"{name}s", f"{name}es", f"{name[:-1]}ies", f"{name}list", f"{name}_list", f"of{name}"))
    return is_plural or name in RECORD_NAMES


def _holds_only_lists(element: Element) -> bool:
    """As the `table` in `tables/table/row` does."""
    return bool(element.children) and all(it.repeats and it.name in RECORD_NAMES for it in element.children.values())


def _lone_record(element: Element, *, is_root: bool = False) -> list[Element]:
    """Where nothing else is a record: the outermost element with values of its own, or a list of mere values."""
    if element.children and element.text:
        return []
    if len(element.children) == 1 and (only := next(iter(element.children.values()))).repeats:
        return [] if only.children else [only]
    parts = [it for it in _parts_of(element) if not it.text and not _HEADER.search(it.name)]
    # The attributes of a root are mostly about the file.
    own = element.values - len(element.attributes) - 1 if is_root and parts else element.values
    if own > 0 and element.width > 1 and not ((parts or is_root) and _WRAPPER.search(element.name)):
        return [element]
    return _lone_record(max(reversed(parts), key=lambda it: it.width)) if parts else []
