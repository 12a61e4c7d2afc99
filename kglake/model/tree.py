"""A source's directory tree as the catalog has it."""

from __future__ import annotations

import sys
from collections import defaultdict
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, TypeAlias

from kglake.model.sources import Source
from kglake.sources.files.descriptions import Stamp
from kglake.store.delta import Delta
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, NO_TERM, Pair, Quad, Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, KGL, RDF

Kind: TypeAlias = Literal["directory", "partitioned", "partition", "file", "sheet"]


def join(parent: str, name: str) -> str:
    return f"{parent}/{name}" if parent and name else parent or name


def lineage_of(path: str) -> list[str]:
    """A relative path and the folders above it, nearest first, ending with the location itself."""
    paths = [path]
    while paths[-1]:
        paths.append(paths[-1].rpartition("/")[0])
    return paths


@dataclass(eq=False)
class Node:
    """`path` is in the catalog, and `source_path` is under the source's location. A rename makes them differ.

    `checksum` is a file's SHA-256, or the ETag of an object that was not read whole.
    """

    kind: Kind
    path: str
    source_path: str
    parent: Node | None = field(default=None, repr=False)
    iri: Term = NO_TERM
    checksum: str | None = None
    facts: dict[Term, list[Term]] = field(default_factory=dict, repr=False)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def family(self) -> str:
        """A folder keeps its identity when it turns into a table, but not when a file takes its place."""
        return self.kind if self.kind in ("file", "sheet") else "folder"

    @property
    def is_displaced(self) -> bool:
        return self.parent is not None and self.source_path != join(self.parent.source_path, self.name)

    def text(self, predicate: Term) -> str | None:
        values = self.facts.get(predicate)
        return text_of(values[0]) if values else None

    def stamp(self) -> Stamp | None:
        try:
            size, modified = int(self.text(DCAT.byteSize) or ""), datetime.fromisoformat(self.text(DCT.modified) or "")
        except ValueError:
            return None
        return Stamp(size, modified, self.text(KGL.etag))


class TreeView(View):
    """Answers from a stored tree what it has already read: the asserted values of a node's property."""

    def __init__(self, view: View, nodes: list[Node]) -> None:
        self._view, self._facts = view, {node.iri: node.facts for node in nodes}

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        if s and p and not o and g == DEFAULT_GRAPH and s in self._facts:
            return [(s, p, each, g) for each in self._facts[s].get(p, ())]
        return self._view.match(s, p, o, g)

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        return self._view.has(s, p, o, g)


def _shared(term: Term) -> Term:
    return Term(sys.intern(term))


def _kind(types: list[Term], parent: Node | None) -> Kind | None:
    if KGL.File in types:
        return "file"
    if KGL.Table in types:
        return "sheet" if parent and parent.kind == "file" else "partitioned"
    return "partition" if KGL.Partition in types else "directory" if KGL.Directory in types else None


@dataclass(frozen=True)
class TreeMemo:
    """What was read of each resource, and what lies in it. Only asserted triples of the default graph count."""

    facts: dict[Term, dict[Term, list[Term]]] = field(default_factory=dict)
    below: dict[Term, list[Term]] = field(default_factory=dict)

    def follow(self, commit: Delta) -> None:
        """Reading a table again instead would also go through the distributions that are inferred for all its files."""
        changed = defaultdict[Pair, list[Term]](list)
        for s, p, o, g in (*commit.removed, *commit.added):
            if not g and s in self.facts:
                changed[s, p].append(o)
            if p == DCT.isPartOf:
                self.below.pop(o, None)
        for (s, p), values in changed.items():
            facts = self.facts[s]
            if now := [o for o in sorted({*facts.pop(p, ()), *values}) if (s, p, o, "") not in commit.removed]:
                facts[p] = now
            if not facts:
                del self.facts[s]


def stored_tree(view: View, source: Source, memo: TreeMemo | None = None) -> list[Node]:
    """Parents come before their children. What people hung in the tree by hand is not the scan's, and is left out."""
    view, memo = Asserted(view), memo or TreeMemo()
    nodes: list[Node] = []
    queue: list[tuple[Term, Node | None]] = [(source.root, None)] if source.root else []
    seen = {source.root}
    for term, parent in queue:  # grows as it is walked
        if (known := memo.facts.get(term)) is None:
            # Equal terms become one object, which makes the memo a third of the size.
            known = {_shared(p): list(map(_shared, values)) for p, values in view.describe(term).items()}
            memo.facts[term] = known
        facts = defaultdict(list, known)
        kind = _kind(facts[RDF.type], parent)
        if not kind or not facts[KGL.path] or (kind == "file" and not facts[DCAT.downloadURL]):
            continue
        if kind == "partitioned" and not facts[KGL.location]:
            continue
        node = Node(kind, text_of(facts[KGL.path][0]), "", parent, term, facts=facts)
        node.checksum = node.text(KGL.sha256) or node.text(KGL.etag)
        if parent:
            node.source_path = node.text(KGL.sourcePath) or join(parent.source_path, node.text(KGL.name) or node.name)
        nodes.append(node)
        if kind != "file" or not (KGL.hasField in known or KGL.dataFileOf in known):
            if term not in memo.below:
                memo.below[term] = sorted(view.subjects(DCT.isPartOf, term))
            below = [each for each in memo.below[term] if each not in seen]
            seen.update(below)
            queue += [(child, node) for child in below]
    return nodes


def sheet_path(file: str, sheet: str | None, number: int) -> str:
    return join(file, (sheet or f"Sheet{number + 1}").replace("/", "_"))
