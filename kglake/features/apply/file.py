"""Reads `kglake.yaml`, with each mistake at its line, and gives its JSON schema.

The file must name itself, because its path differs between checkouts, and two teams' files have the same file name.
"""

from __future__ import annotations

import inspect
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from pydantic import Field, TypeAdapter, ValidationError, create_model

from kglake.errors import InvalidInputError, LimitError, NotFoundError
from kglake.io.text import decode
from kglake.io.yaml import LONGEST, QUOTE_ADVICE, compose, is_blank
from kglake.kernel.features import load
from kglake.kernel.sections import SECTIONS, Entry, Seconds, Section, Text
from kglake.model.yaml_nodes import YamlReader
from kglake.store.shacl.support import did_you_mean

_SHOWN = 10
_OWN_KEYS = "x-"  # people's own keys, as a place for anchors
_A_MAPPING = "it must be lines of the form `name: value`, with a space after the colon and no dash before it"
_IN_OUR_WORDS = {
    "dict_type": _A_MAPPING,
    "model_type": _A_MAPPING,
    "tuple_type": "it must be a list, such as [a, b]",
    "string_type": f"it must be one value. {QUOTE_ADVICE[:-1]}",
    "string_too_short": "it cannot be empty",
    "bool_parsing": "it must be true or false",
    "int_parsing": "it must be a whole number",
    "missing": "it is missing",
}
Place = tuple[str | int, ...]


class _Top(Entry):
    name: Text = Field(max_length=100)
    """What the catalog knows this file by. Each file that is applied to one catalog needs a name of its own."""
    every: Seconds = 60
    """The pause between two looks of `apply --watch`, for entries that give none."""


@dataclass(frozen=True)
class ConfigFile:
    """`values` are those of the sections that it has."""

    path: Path
    name: str
    every: float
    values: Mapping[str, Any]


def sections() -> dict[str, type[Section]]:
    """In the order in which they run."""
    load("sections")
    return dict(sorted(SECTIONS.items(), key=lambda item: (item[1].order, item[0])))


@cache
def _model() -> type[_Top]:
    fields: dict[str, Any] = {
        f"section_{key}": (section.model, Field(None, alias=key, description=inspect.getdoc(section)))
        for key, section in sections().items()
    }
    return create_model("kglake.yaml", __base__=_Top, **fields)


def json_schema() -> dict[str, Any]:
    own_keys: dict[str, Any] = {"patternProperties": {f"^{_OWN_KEYS}": {}}}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **_model().model_json_schema(), **own_keys}


class _Values(YamlReader):
    """Turns nodes into lists, mappings and text, so that `no` and `007` stay as typed. It notes the line of each."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._lines = dict[Place, int]()

    def where(self, place: Place) -> str:
        known = (self._lines[place[:end]] for end in range(len(place), 0, -1) if place[:end] in self._lines)
        return f"{self._name}, line {next(known, 1)}"

    def of(self, node: yaml.Node, place: Place = ()) -> Any:
        if isinstance(node, yaml.ScalarNode):
            return None if is_blank(node) else self._scalar(node)
        if isinstance(node, yaml.SequenceNode):
            self._lines |= {(*place, at): each.start_mark.line + 1 for at, each in enumerate(node.value)}
            return [self.of(each, (*place, at)) for at, each in enumerate(node.value)]
        own, merged = dict[str, Any](), dict[str, Any]()
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self._wrong(key, f"a key must be one value. {QUOTE_ADVICE}")
            if (word := self._scalar(key)) in own:
                raise self._wrong(key, f"{_shown(word)!r} is given twice. Keep one.")
            if word != "<<":
                self._lines[*place, word] = key.start_mark.line + 1
                own[word] = self.of(value, (*place, word))
                continue
            for each in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if not isinstance(each, yaml.MappingNode):
                    raise self._wrong(key, "<< takes a mapping, as in `<<: *defaults`.")
                merged = self.of(each, (*place, word)) | merged
        return merged | own

    def _scalar(self, node: yaml.ScalarNode) -> str:
        """YAML would join the lines of a list that lacks its dashes, or is indented unevenly, into one value."""
        if not node.style and node.end_mark.line > node.start_mark.line:
            raise self._wrong(
                node, "this value runs over several lines. Give each item of a list a dash, with the same indentation, "
                "or put long text in quotes."
            )  # fmt: skip
        text = self._text(node, "this")
        if not node.style and text[:1] in ("“", "”", "‘", "’", "„"):
            raise self._wrong(node, "this starts with a curly quote, which YAML takes for a letter. Use ' or \".")
        return text if node.style else text.strip()


def _shown(key: object) -> str:
    """A URL that was typed where a key belongs may have a password."""
    return re.sub(r"(?s)(?<=://).*@|(?<=\?).*=.*", "…", str(key))[:100]


def _keys_in(schema: object) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from schema.get("properties", ()) if schema.get("type") == "object" else ()
        for each in schema.values():
            yield from _keys_in(each)


def _problem(error: Mapping[str, Any]) -> str:
    """It repeats no value, which could be a password in the wrong place."""
    place = error["loc"]
    if error["type"] == "extra_forbidden":
        if len(place) == 1:
            keys = [*_Top.model_fields, *sections()]
        else:
            keys = list(dict.fromkeys(_keys_in(TypeAdapter(sections()[place[0]].model).json_schema())))
        hint = did_you_mean(place[-1].lower().replace("-", "_"), [each for each in keys if each != place[-1]])
        return "there is no such key." + (hint or f" Check its indentation. The keys are: {', '.join(keys)}.")
    if place == ("name",) and error["type"] == "missing":
        return "it is missing. Add a line such as `name: platform`, by which the catalog tells this file from others."
    if error["input"] is None:
        return "it has no value. Give it one, or delete the line. For the word null, write 'null'."
    return f"{_IN_OUR_WORDS.get(error['type']) or error['msg'].removeprefix('Value error, ').rstrip('.')}."


def content_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(LONGEST + 1)
    except FileNotFoundError:
        raise NotFoundError(f"There is no file {path}. `kglake init` writes a first one.") from None
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"{path} cannot be read: {error}.") from None
    if len(content) > LONGEST:
        raise LimitError(f"{path} is larger than {LONGEST:,} bytes, which is the limit for YAML.")
    return content


def parse(path: Path, content: bytes) -> ConfigFile:
    root, values = compose(decode(content, path.name), path.name), _Values(path.name)
    if root is None or is_blank(root):
        raise InvalidInputError(f"{path.name} is empty, so nothing was applied. `kglake init` writes a first one.")
    if not isinstance(given := values.of(root), dict):
        raise InvalidInputError(f"{values.where(())}: {_A_MAPPING}.")
    left_out = {key for key in given if key.startswith(_OWN_KEYS) or (key in sections() and given[key] is None)}
    try:
        top = _model().model_validate({key: value for key, value in given.items() if key not in left_out})
    except ValidationError as error:
        lines = [
            f"{values.where(each['loc'])}: {'.'.join(_shown(it) for it in each['loc'] if isinstance(it, str))}: "
            + _problem(each)
            for each in error.errors()[:_SHOWN]
        ]
        raise InvalidInputError("\n  ".join(["Nothing was applied. Mend these lines:", *lines])) from None
    found = {key: value for key in sections() if (value := getattr(top, f"section_{key}")) is not None}
    return ConfigFile(path, top.name, top.every, found)
