"""Reads the YAML or Turtle of a schema into shapes that can be enforced."""

from __future__ import annotations

import re
from collections.abc import Iterable
from itertools import islice
from typing import Literal, TypeAlias

from kglake.errors import InvalidInputError, LimitError
from kglake.model.labels import clean_label
from kglake.settings import Settings
from kglake.store.blank_nodes import settle
from kglake.store.documents import Document, parse
from kglake.store.literals import normalise
from kglake.store.shacl.focus import declared_targets, nested_shapes
from kglake.store.shacl.registry import Shapes, shapes_of
from kglake.store.shacl.support import check_shapes
from kglake.store.terms import DEFAULT_GRAPH, Term, Triple, literal
from kglake.store.vocabulary import KGL, PREFIXES, PROP, SH

SchemaFormat: TypeAlias = Literal["yaml", "turtle"]

LONGEST_SCHEMA = 500_000
_MOST_TRIPLES = 10_000
_EXTENSIONS = {"yaml": "yaml", "yml": "yaml", "json": "yaml", "ttl": "turtle", "nt": "turtle"}
_TURTLE_START = re.compile(r"\s*(@prefix|@base|prefix\s|base\s|[<\[]|[\w-]*:\w\S*\s+[\w<])", re.IGNORECASE)
# On the first line, so that errors have the right line numbers.
_PREAMBLE = "".join(f"@prefix {prefix}: <{base}> . " for prefix, base in PREFIXES.items())


def read_shapes(text: str, name: str, format: SchemaFormat | None, settings: Settings, *, is_rule: bool) -> Shapes:
    """`name` is for messages, and suggests the format."""
    if len(text) > LONGEST_SCHEMA:
        raise LimitError(f"{name} is longer than the {LONGEST_SCHEMA:,} characters of a schema. Split it.")
    if format not in (None, "yaml", "turtle"):
        raise InvalidInputError(f"{format!r} is not the format of a schema. Choose yaml or turtle.")
    literal(text)  # refuses what is not Unicode
    text = text.removeprefix("\ufeff")
    if (format or _guess_format(text, name)) == "yaml":
        from kglake.features.schemas.yaml_schemas import compile_yaml

        return _shapes(compile_yaml(text, name, is_rule=is_rule), name)
    quads = parse(Document(name, (_PREAMBLE + text).encode()), settings, "turtle", DEFAULT_GRAPH, "file:///schema")
    shapes = _shapes(((s, p, _as_key(o)) for s, p, o, _ in quads), name)
    try:
        check_shapes(shapes.view)
        shapes = _aimed_at_files(shapes) if is_rule else shapes
        if not declared_targets(shapes.view):
            raise InvalidInputError("no shape has a target. Add one, such as sh:targetClass kgl:File.")
        _ = shapes.examiner
    except InvalidInputError as error:
        raise InvalidInputError(f"{name}: {error}") from None
    return shapes


def _guess_format(text: str, name: str) -> str:
    start = re.sub(r"(?m)^[ \t]*#.*", "", text)
    return _EXTENSIONS.get(name.lower().rpartition(".")[2]) or ("turtle" if _TURTLE_START.match(start) else "yaml")


def _as_key(term: Term) -> Term:
    """`prop:größe` is the key that `kglake property set` spells with escapes."""
    return PROP[clean_label(PROP(term), "A property's key")] if term in PROP else term


def _shapes(triples: Iterable[Triple], name: str) -> Shapes:
    quads = [(*triple, DEFAULT_GRAPH) for triple in islice(triples, _MOST_TRIPLES + 1)]
    if len(quads) > _MOST_TRIPLES:
        raise LimitError(f"{name} makes more than the {_MOST_TRIPLES:,} triples of a schema. Split it.")
    return shapes_of(frozenset(quad[:3] for quad in normalise(settle(quads))))


def _aimed_at_files(shapes: Shapes) -> Shapes:
    """In a rule without targets, the outermost shapes are for its files."""
    if targets := declared_targets(shapes.view):
        if any(target[1:] != (SH.targetClass, KGL.File) for target in targets):
            raise InvalidInputError("a rule binds its directory's files. Give no target, or sh:targetClass kgl:File.")
        return shapes
    holders = {s for s, _, _ in shapes.triples if shapes.view.has(s, SH.path) or nested_shapes(shapes.view, s)}
    outermost = holders.difference(*(nested_shapes(shapes.view, holder) for holder in holders))
    return shapes_of(shapes.triples | {(shape, SH.targetClass, KGL.File) for shape in outermost})
