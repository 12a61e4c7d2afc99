"""Reads YAML that people write, with every scalar as text and every error at its line."""

from __future__ import annotations

from collections.abc import Collection

import yaml

from kglake.errors import InvalidInputError, ParseError
from kglake.model.labels import clean_label
from kglake.store.shacl.support import did_you_mean

_DEEPEST = 10
_QUOTE = "Put text that has any of [ ] { } : # * ! \\ in 'single quotes'."


def compose(text: str, name: str) -> yaml.Node | None:
    """None if the text is empty."""
    try:
        depth = 0
        for event in yaml.parse(text, yaml.BaseLoader):  # composing recurses, and this does not
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _DEEPEST or getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
                problem = f"this nests over {_DEEPEST} deep" if depth > _DEEPEST else "quote text that starts with !"
                raise ParseError(f"{name}, line {event.start_mark.line + 1 if event.start_mark else 1}: {problem}.")
        root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        reason = ", ".join(filter(None, [error.context, error.problem]))
        advice = "Use spaces, not tabs." if "'\\t'" in reason else f"Check the indentation. {_QUOTE}"
        if (at := text.find("\xa0")) >= 0:
            advice = (
                f"Line {text.count(chr(10), 0, at) + 1} has a no-break space, which YAML does not take for a space."
            )
        raise ParseError(f"{name}, line {line}: {reason}. {advice}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ParseError(f"{name}, line {line}: there is a control character. Save the file as UTF-8 text.") from None
    except (ValueError, OverflowError):
        raise ParseError(f"{name} has an escape that is no character. {_QUOTE}") from None
    return root


def is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")


class YamlReader:
    def __init__(self, name: str) -> None:
        self._name = name

    def _wrong(self, node: yaml.Node, problem: str) -> InvalidInputError:
        return InvalidInputError(f"{self._name}, line {node.start_mark.line + 1}: {problem}")

    def _text(self, node: yaml.Node, what: str) -> str:
        if not isinstance(node, yaml.ScalarNode):
            raise self._wrong(node, f"{what} must be one value. {_QUOTE}")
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
            try:
                word = clean_label(word, "a key's name")
            except InvalidInputError as error:
                raise self._wrong(key, str(error)) from None
            if word in found:
                raise self._wrong(key, f"{word!r} is given twice. Keep one.")
            if word == "<<":
                raise self._wrong(key, "merging with << is not supported. Write the keys out.")
            found[word] = value
        return {word: value for word, value in found.items() if not (words and is_blank(value))}
