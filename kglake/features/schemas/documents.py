"""Reads the YAML or RDF of a schema into shapes that can be enforced."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Literal, NamedTuple, TypeAlias

from kglake.errors import InvalidInputError, KglakeError, LimitError
from kglake.features.schemas.policies import Mention
from kglake.features.schemas.yaml_schemas import compile_yaml
from kglake.io.compression import without_suffix
from kglake.io.text import as_utf8, decode
from kglake.model.labels import clean_label
from kglake.settings import Settings
from kglake.store.blank_nodes import settle
from kglake.store.documents import Document, guess_syntax, parse, unpack_all
from kglake.store.literals import normalise
from kglake.store.shacl.focus import declared_targets, nested_shapes
from kglake.store.shacl.registry import Shapes, shapes_of
from kglake.store.shacl.support import check_shapes
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, Triple, literal
from kglake.store.vocabulary import KGL, PREFIXES, PROP, SH, XSD

SchemaFormat: TypeAlias = Literal["yaml", "turtle"]

LONGEST_SCHEMA = 500_000
_MOST_TRIPLES = 10_000
_MOST_UNINSTALLED = 200_000
_JSON_LD_KEY = re.compile(rb'"@(context|id|graph)"\s*:')
_TURTLE_START = re.compile(r"\s*(@prefix|@base|prefix\s|base\s|[<\[]|[\w-]*:\w\S*\s+[\w<])", re.IGNORECASE)
# On the first line, so that errors have the right line numbers.
_PREAMBLE = "".join(f"@prefix {prefix}: <{base}> . " for prefix, base in PREFIXES.items())


class Read(NamedTuple):
    """`warnings` are about the shapes alone. `mentions` are the names in their policies."""

    shapes: Shapes
    warnings: list[str]
    mentions: list[Mention]


def read_shapes(text: str, name: str, format: SchemaFormat | None, settings: Settings, *, is_rule: bool) -> Read:
    """`name` is for messages, and suggests the format. Any queries are yet to pass `vet_queries`."""
    if len(text) > LONGEST_SCHEMA:
        raise LimitError(f"{name} is longer than the {LONGEST_SCHEMA:,} characters of a schema. Split it.")
    if format not in (None, "yaml", "turtle"):
        raise InvalidInputError(f"{format!r} is not the format of a schema. Choose yaml or turtle.")
    literal(text)  # refuses what is not Unicode
    mentions: list[Mention] = []
    document = Document(name, text.removeprefix("\ufeff").encode())
    triples = _triples(document, format, settings, "file:///schema", mentions, is_rule=is_rule)
    shapes = _shapes(_settled(triples, name, _MOST_TRIPLES, Counter()))
    with _told_of(name):
        warnings = check_shapes(shapes.view)
        shapes = _aimed_at_files(shapes) if is_rule else shapes
        _check_usable(shapes)
    return Read(shapes, [f"{name}: {each}" for each in warnings], mentions)


def read_all_shapes(documents: list[Document], settings: Settings) -> tuple[Shapes, str, list[str]]:
    """The shapes of files that are not to be installed, as one graph, with a name for messages and the warnings."""
    quads: list[Quad] = []
    twins: Counter[str] = Counter()
    for document in unpack_all(dict.fromkeys(documents), settings):
        triples = _triples(document, None, settings, None, [], is_rule=False)
        quads += _settled(triples, document.name, _MOST_UNINSTALLED, twins)
    shapes, name = _shapes(quads), ", ".join(each.name.rpartition("/")[2] for each in documents)
    with _told_of(name):
        warnings = check_shapes(shapes.view)
        _check_usable(shapes)
    return shapes, name, [f"{name}: {each}" for each in warnings]


def vet_queries(_store: Store, triples: frozenset[Triple], name: str, settings: Settings) -> None:
    """In a worker, since Oxigraph's parser can crash its process."""
    with _told_of(name):
        for queries in shapes_of(triples).targets.queries.values():
            for query in queries:
                query.vet(settings)


@contextmanager
def _told_of(name: str) -> Iterator[None]:
    try:
        yield
    except KglakeError as error:
        error.args = (f"{name}: {error}",)
        raise


def _check_usable(shapes: Shapes) -> None:
    if not declared_targets(shapes.view):
        raise InvalidInputError("no shape has a target. Add one, such as sh:targetClass kgl:File.")
    _ = shapes.examiner


def _triples(
    document: Document,
    format: SchemaFormat | None,
    settings: Settings,
    base: str | None,
    mentions: list[Mention],
    *,
    is_rule: bool,
) -> Iterator[Triple]:
    name, data = document.name, as_utf8(document.content, document.name)
    syntax = format or _guess_format(data, name)
    if syntax == "yaml":
        return compile_yaml(decode(data, name, None), name, mentions, is_rule=is_rule)
    if syntax in ("turtle", "trig"):
        document = Document(name, _PREAMBLE.encode() + data)
    return ((s, p, _as_key(o)) for s, p, o, _ in parse(document, settings, syntax, DEFAULT_GRAPH, base))


def _guess_format(data: bytes, name: str) -> str:
    """`yaml`, or a syntax of RDF."""
    extension, syntax = without_suffix(name.lower()).rpartition(".")[2], guess_syntax(name, data)
    if extension in ("yaml", "yml"):
        return "yaml"
    if syntax == "jsonld":
        return syntax if extension == "jsonld" or _JSON_LD_KEY.search(data) else "yaml"
    start = re.sub(r"(?m)^[ \t]*#.*", "", data.decode(errors="replace"))
    return syntax if syntax != "trig" or extension == "trig" or _TURTLE_START.match(start) else "yaml"


def _as_key(term: Term) -> Term:
    """`prop:größe` is the key that `kglake property set` spells with escapes."""
    return PROP[clean_label(PROP(term), "A property's key")] if term in PROP else term


def _settled(triples: Iterable[Triple], name: str, most: int, twins: Counter[str]) -> Collection[Quad]:
    quads = [(*triple, DEFAULT_GRAPH) for triple in islice(triples, most + 1)]
    if len(quads) > most:
        raise LimitError(f"{name} makes more than the {most:,} triples that a file of shapes can have. Split it.")
    return settle(quads, twins)


def _shapes(quads: Collection[Quad]) -> Shapes:
    # By SHACL 4.4.5 only `true` turns sh:uniqueLang on, and the store would spell "1" so.
    meant = [quad for quad in quads if quad[1:3] != (SH.uniqueLang, f'"1"^^{XSD.boolean}')]
    return shapes_of(frozenset(quad[:3] for quad in normalise(meant)))


def _aimed_at_files(shapes: Shapes) -> Shapes:
    """In a rule without targets, the outermost shapes are for its files."""
    if targets := declared_targets(shapes.view):
        if any(target[1:] != (SH.targetClass, KGL.File) for target in targets):
            raise InvalidInputError("a rule binds its directory's files. Give no target, or sh:targetClass kgl:File.")
        return shapes
    holders = {s for s, _, _ in shapes.triples if shapes.view.has(s, SH.path) or nested_shapes(shapes.view, s)}
    outermost = holders.difference(*(nested_shapes(shapes.view, holder) for holder in holders))
    return shapes_of(shapes.triples | {(shape, SH.targetClass, KGL.File) for shape in outermost})
