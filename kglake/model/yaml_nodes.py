"""Takes names, choices and mappings from the nodes of a YAML file, and reports a mistake at its line."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from contextlib import contextmanager

import yaml

from kglake.errors import InvalidInputError, KglakeError
from kglake.io.yaml import QUOTE_ADVICE, is_blank
from kglake.model.labels import clean_label
from kglake.store.shacl.support import did_you_mean


class YamlReader:
    def __init__(self, name: str) -> None:
        self._name = name

    def _wrong(self, node: yaml.Node, problem: str) -> InvalidInputError:
        return InvalidInputError(f"{self._name}, line {node.start_mark.line + 1}: {problem}")

    @contextmanager
    def _at(self, node: yaml.Node) -> Iterator[None]:
        """Gives an error this node's line, unless it has one."""
        try:
            yield
        except KglakeError as error:
            raise error if str(error).startswith(f"{self._name}, line ") else self._wrong(node, str(error)) from None

    def _text(self, node: yaml.Node, what: str) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self._wrong(node, f"{what} must be one value. {QUOTE_ADVICE}")
        try:  # JSON spells some characters as two escapes
            return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16")
        except UnicodeError:
            raise self._wrong(node, f"{what} is not valid Unicode text.") from None

    def _choice(self, node: yaml.Node, what: str, words: Collection[str]) -> str:
        word = self._text(node, what)
        if word not in words:
            hint = did_you_mean(word, words)
            raise self._wrong(node, f"{word[:100]!r} is not {what}.{hint} Use one of: {', '.join(words)}.")
        return word

    def _mapping(self, node: yaml.Node, what: str, words: Collection[str] = ()) -> dict[str, yaml.Node]:
        if not isinstance(node, yaml.MappingNode):
            raise self._wrong(node, f"{what} must be lines of the form `name: ...`, with a space after the colon.")
        found: dict[str, yaml.Node] = {}
        for key, value in node.value:
            word = self._choice(key, f"a word of {what}", words) if words else self._text(key, "a key's name")
            with self._at(key):
                word = clean_label(word, "a key's name")
            if word in found:
                raise self._wrong(key, f"{word!r} is given twice. Keep one.")
            if word == "<<":
                raise self._wrong(key, "merging with << is not supported. Write the keys out.")
            found[word] = value
        return {word: value for word, value in found.items() if not (words and is_blank(value))}
