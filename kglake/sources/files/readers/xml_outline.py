"""Gathers the kinds of element in an XML file, and finds those that are its records."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from kglake.errors import InvalidInputError, LimitError
from kglake.sources.files.limits import MAX_JSON_FIELDS, check_depth
from kglake.sources.files.readers.xml_parser import data_attributes, local_name

_RECORD_NAMES = frozenset({"row", "record", "item", "entry"})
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
        return bool(self.children or self.attributes)


class Outline:
    """Listens to a parser. `top` is above the root element."""

    def __init__(self) -> None:
        self.top = Element("")
        self._open = [self.top]
        self._names = 0

    def start(self, name: str, attributes: dict[str, str]) -> None:
        parent = self._open[-1]
        if (element := parent.children.get(name := local_name(name))) is None:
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
        found = dict(_outermost_records(root, "")) or dict(_only_list(root))
        names = [element.name for element in found]
        return {element: path if names.count(element.name) > 1 else element.name for element, path in found.items()}


def _outermost_records(parent: Element, above: str) -> Iterator[tuple[Element, str]]:
    """A list of one must give the table that a longer list would, so a name such as `orders/order` tells too."""
    for element in parent.children.values():
        if not element.has_members or (element.children and element.text):  # a value, or prose with markup
            continue
        if element.repeats or (_is_item_of(element, parent) and not _holds_only_lists(element)):
            yield element, above + element.name
        else:
            yield from _outermost_records(element, f"{above}{element.name}/")


def _is_item_of(element: Element, parent: Element) -> bool:
    name, whole = element.name.lower(), parent.name.lower()
    is_plural = whole.endswith((f"{name}s", f"{name}es", f"{name[:-1]}ies", f"{name}list", f"{name}_list", f"of{name}"))
    return is_plural or name in _RECORD_NAMES


def _holds_only_lists(element: Element) -> bool:
    """As the `table` in `tables/table/row` does."""
    return bool(element.children) and all(it.repeats and it.name in _RECORD_NAMES for it in element.children.values())


def _only_list(root: Element) -> Iterator[tuple[Element, str]]:
    """Where nothing else is a record: the one kind of element that the file holds, be it a lone record or values."""
    element = root
    while len(element.children) == 1 and not element.text:
        (element,) = element.children.values()
        if (element.repeats and not element.children) or len(element.children) + len(element.attributes) > 1:
            yield element, element.name
            return
