"""How assets are identified and named, and how text and notes are spelled in attributes."""

from __future__ import annotations

import hashlib
import html
import json
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from kglake.store.terms import decode, encode

_LONGEST_NAME = 2000  # AddAssetRequest, in the Core API's OpenAPI file
_NOTE = re.compile(r"kglake ([a-z ]+): (.*)", re.DOTALL)
_BREAK = re.compile(r"<(?:br|/p|/div|/li|/tr|/h[1-6])\s*/?>", re.IGNORECASE)
_MARKUP = re.compile(
    r"</?(?:a|b|i|u|p|s|em|strong|span|div|font|ul|ol|li|h[1-6]|table|tbody|thead|tr|td|th|pre|code|img|sub|sup)"
    r"(?:\s[^<>]*)?/?>",
    re.IGNORECASE,
)


def entity_id(iri: str, role: str) -> str:
    """An asset's id in our mappings. A file that is a table is two assets, so the role is part of it."""
    return hashlib.sha256(f"{iri} {role}".encode()).hexdigest()[:36]


def fitted(name: str) -> str:
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 37]} {entity_id(name, '')}"


def column_name(table: str, ref: str) -> str:
    """In the style of Collibra's own integrations."""
    return fitted(f"{table}>{ref[len(table) + 1 :]}(column)")


def short_name(full: str) -> str:
    return full.removesuffix("(column)").rpartition(">")[2].strip() or full


def key_of(*parts: str) -> str:
    """An id for an asset whose UUID is not known: `named`, `mapped` or `kglake`, and what identifies it so."""
    return "/".join(map(encode, parts))


def parts_of(key: str) -> list[str]:
    """Its form and three parts, of which some may be empty."""
    return [*map(decode, key.partition(";")[0].split("/")), "", "", ""][:4]


def attribute_texts(value: Any) -> list[str]:
    """A value can be a list, a number or a boolean too."""
    if isinstance(value, list):
        return [text for each in value for text in attribute_texts(each)]
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return [] if value is None else [str(value).lower() if isinstance(value, bool) else str(value)]


def to_rich(text: str) -> str:
    """Text attributes hold HTML."""
    return html.escape(text, quote=False).replace("\n", "<br>")


def from_rich(text: str) -> str:
    return html.unescape(_MARKUP.sub("", _BREAK.sub("\n", text))).strip()


def to_notes(facts: Mapping[str, object]) -> list[str]:
    """What Collibra has no attribute type for, as notes that people can read and an import can parse."""
    return [to_rich(f"kglake {key}: {json.dumps(value, ensure_ascii=False)}") for key, value in facts.items()]


def from_notes(values: Iterable[str]) -> tuple[dict[str, Any], list[str]]:
    """The facts in our notes, and the notes that are not ours."""
    facts, others = {}, []
    for value in values:
        with suppress(ValueError, RecursionError):
            if found := _NOTE.fullmatch(from_rich(value)):
                facts[found[1]] = json.loads(found[2])
                continue
        others.append(value)
    return facts, others
