"""Reads what a person types: words, "phrases", prefix*, key:value and -not. Any other sign is only a gap."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass

from kglake.errors import InvalidInputError
from kglake.features.search.words import RUN, label, parts, word, words_of

LONGEST_QUERY, MOST_CLAUSES = 1000, 64
_QUOTED = r'"(?:[^"]|"")*"'
TOKEN = re.compile(
    rf'(?P<not>-(?=[^\W\d]|"))?(?:(?P<key>{_QUOTED}|[^\W\d][\w.-]*):(?![\s/]|$))?(?P<value>{_QUOTED}\*?|\S+)'
)


@dataclass(frozen=True)
class Words:
    """Words that must follow each other. `whole` is the same without its breaks, as `userid` is of `userId`."""

    words: tuple[str, ...]
    whole: str | None = None
    is_prefix: bool = False
    is_quoted: bool = False
    is_negated: bool = False


@dataclass(frozen=True)
class Pair:
    key: str
    value: str
    is_prefix: bool = False
    is_negated: bool = False


def unquoted(text: str) -> str:
    return text[1:-1].replace('""', '"') if re.fullmatch(_QUOTED, text) else text


def quoted(text: str) -> str:
    return text if re.fullmatch(r"[\w.-]+", text) else '"' + text.replace('"', '""') + '"'


def checked(text: str) -> str:
    if len(text) > LONGEST_QUERY:
        raise InvalidInputError(f"A search can be at most {LONGEST_QUERY:,} characters long.")
    return text.encode(errors="replace").decode().replace("“", '"').replace("”", '"')


def parse(text: str, tag_pair: Callable[[str], tuple[str, str]] | None = None) -> list[Words | Pair]:
    """`tag_pair` gives the key and the value by which the index knows the tag of a name."""
    clauses: list[Words | Pair] = []
    for token in TOKEN.finditer(checked(text)):
        spelled, is_negated, is_prefix = token["value"].rstrip("*"), bool(token["not"]), token["value"][-1] == "*"
        value = unquoted(spelled)
        if token["key"]:
            key = label(unquoted(token["key"]))
            said = key, label(value.strip("/") if key == "in" else value)
            said = tag_pair(value) if tag_pair and key == "tag" and not is_prefix else said
            clauses.append(Pair(*said, is_prefix, is_negated))
        elif value != spelled or (is_negated and not is_prefix):
            clauses += [Words(words, is_quoted=True, is_negated=is_negated)] if (words := (*words_of(value),)) else []
        else:
            runs = list(filter(parts, RUN.findall(value)))
            clauses += [
                Words((*words_of(run),), word(run), is_prefix and number == len(runs), is_negated=is_negated)
                for number, run in enumerate(runs, 1)
            ]
    if len(clauses := list(dict.fromkeys(clauses))) > MOST_CLAUSES:
        raise InvalidInputError(f"A search can have at most {MOST_CLAUSES} words and filters.")
    return clauses
