"""Reads YAML that people write, within limits, with every error at its line."""

from __future__ import annotations

import re

import yaml

from kglake.errors import LimitError, ParseError

LONGEST = 2_000_000
DEEPEST = 10
MOST_REPEATED = 100_000
QUOTE_ADVICE = "Put text that has any of [ ] { } : # * ! \\ in 'single quotes'."


def compose(text: str, name: str, deepest: int = DEEPEST) -> yaml.Node | None:
    """The tree, in which each scalar is its text and each node knows its line. None if the text is empty."""
    if len(text) > LONGEST:
        raise LimitError(f"{name} is longer than {LONGEST:,} characters, which is the limit for YAML.")
    try:
        _check_limits(text, name, deepest)
        root: yaml.Node | None = yaml.compose(text, yaml.SafeLoader)
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text, name) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise ParseError(f"{name}, line {line}: there is a control character. Save the file as UTF-8 text.") from None
    except (ValueError, OverflowError):
        raise ParseError(f"{name} has an escape that is no character. {QUOTE_ADVICE}") from None
    return root


def load(text: str, name: str) -> object:
    """Plain values, with YAML's numbers, booleans and nulls."""
    root = compose(text, name)
    try:
        return root and yaml.SafeLoader("").construct_document(root)
    except yaml.MarkedYAMLError as error:
        raise _explained(error, text, name) from None
    except ValueError:
        raise ParseError(f"{name} has a date or a number that is out of range. Put it in 'single quotes'.") from None


def is_blank(node: yaml.Node) -> bool:
    return isinstance(node, yaml.ScalarNode) and not node.style and node.value in ("", "~", "null")


def _check_limits(text: str, name: str, deepest: int) -> None:
    """On the parser's events, because composing recurses, and what reads the tree visits each alias's value again."""
    sizes: dict[str | None, int] = {}  # how many values each anchor stands for
    opened: list[tuple[str | None, int]] = []
    values = repeated = 0
    for event in yaml.parse(text, yaml.SafeLoader):
        where = f"{name}, line {event.start_mark.line + 1 if event.start_mark else 1}"
        if getattr(event, "tag", None) not in (None, "tag:yaml.org,2002:str"):
            raise ParseError(f"{where}: quote text that starts with !.")
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in opened):
                raise ParseError(f"{where}: this alias is inside the value that it stands for.")
            values += sizes.get(event.anchor, 1)
            repeated += sizes.get(event.anchor, 1)
            if repeated > MOST_REPEATED:
                raise LimitError(f"{where}: aliases repeat over {MOST_REPEATED:,} values, which is the limit.")
        elif isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, values))
            if len(opened) > deepest:
                raise ParseError(f"{where}: this nests over {deepest} deep.")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = opened.pop()
            values += 1
            sizes[anchor] = values - before
        else:
            values += 1


def _explained(error: yaml.MarkedYAMLError, text: str, name: str) -> ParseError:
    """It repeats no word of the file, which could be a password."""
    line = error.problem_mark.line + 1 if error.problem_mark else 1
    reason = re.sub(r"(?<=alias) '.*'|(?<=anchor) '.*'", "", ", ".join(filter(None, [error.context, error.problem])))
    advice = "Use spaces, not tabs." if "'\\t'" in reason else f"Check the indentation. {QUOTE_ADVICE}"
    if (at := text.find("\xa0")) >= 0:
        advice = f"Line {text.count(chr(10), 0, at) + 1} has a no-break space, which YAML does not take for a space."
    return ParseError(f"{name}, line {line}: {reason}. {advice}")
