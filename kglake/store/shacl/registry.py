"""Where schemas are kept, and which of them apply.

A catalog-wide schema is the graph `urn:kglake:schema:NAME`, and a directory's rule is the graph that has the
directory's IRI. The graph `urn:kglake:schemas` lists both, and holds the mode.
"""

from __future__ import annotations

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Literal, TypeAlias

from kglake.errors import ConflictError
from kglake.store.draft import Draft
from kglake.store.patch import Patch
from kglake.store.shacl.focus import Focus, Targets
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, Triple, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, RDF, Namespace, is_system_graph

if TYPE_CHECKING:
    from kglake.store.shacl.examiner import Examiner

Mode: TypeAlias = Literal["free-form", "schematic", "strict"]

SCHEMA = Namespace("urn:kglake:schema:")
INDEX = Term("<urn:kglake:schemas>")
MODES: dict[Mode, Term] = {"free-form": KGL.FreeForm, "schematic": KGL.Schematic, "strict": KGL.Strict}


class Shapes:
    """A schema's triples, and what is worked out from them when first needed."""

    def __init__(self, triples: frozenset[Triple]) -> None:
        self.triples, self.view = triples, Store()
        self.view.apply(Patch.of([], [(*triple, DEFAULT_GRAPH) for triple in triples]))

    @cached_property
    def targets(self) -> Targets:
        return Targets(self.view)

    @property
    def needs_worker(self) -> bool:
        """Users' queries, and recursion, run only in a process that can be killed."""
        return bool(self.targets.queries) or self.targets.is_deep

    @cached_property
    def examiner(self) -> Examiner:
        from kglake.store.shacl.examiner import Examiner  # rdflib and pySHACL take half a second to import

        return Examiner(self.view, self.targets)


# By the triples and not by the digest, which stays the same when a purge rewrites them or a view hides some.
shapes_of = lru_cache(maxsize=256)(Shapes)


class Registry:
    """The schemas of one state of the catalog. Each goes by the name of its graph."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._shapes: dict[Term, Shapes] = {}
        self.named = self.scoped(KGL.WholeCatalog)
        self.chosen_mode = view.object(INDEX, KGL.schemaMode, INDEX)
        unset: Mode = "schematic" if self.named else "free-form"
        self.mode = next((mode for mode, term in MODES.items() if term == self.chosen_mode), unset)
        self.in_force = [] if self.mode == "free-form" else self.named

    def scoped(self, *scopes: Term) -> list[Term]:
        return sorted(graph for scope in scopes for graph in self._view.subjects(KGL.schemaScope, scope, INDEX))

    def rules(self) -> list[Term]:
        return self.scoped(KGL.OwnFiles, KGL.BeyondOwnFiles)

    @cached_property
    def has_rules(self) -> bool:
        return any(self._view.has(None, KGL.schemaScope, scope, INDEX) for scope in (KGL.OwnFiles, KGL.BeyondOwnFiles))

    def __contains__(self, graph: Term) -> bool:
        return self._view.has(graph, KGL.schemaScope, g=INDEX)

    def __getitem__(self, graph: Term) -> Shapes:
        def read() -> list[Shapes]:
            return [shapes_of(frozenset(quad[:3] for quad in view.match(g=graph)))]

        if graph not in self._shapes:
            view = self._view
            # A store keeps them until a patch names their graph, so that a commit need not read them.
            kept = view.lists.get((Shapes, graph), [graph], read, is_costly=True) if isinstance(view, Store) else read()
            self._shapes[graph] = kept[0]
        return self._shapes[graph]

    def ruled_files(self, data: View, nodes: Iterable[Term]) -> dict[Term, set[Term]]:
        """The files among these that lie directly in a directory with a rule, by directory."""
        inside = defaultdict(list)
        for node in nodes if self.has_rules else ():
            for parent in data.objects(node, DCT.isPartOf):
                inside[parent].append(node)
        return {
            parent: files
            for parent, members in inside.items()
            if parent not in SCHEMA
            and parent in self
            and (files := {node for node in members if data.has(node, RDF.type, KGL.File)})
        }

    def applying(self, data: View, nodes: Collection[Term]) -> dict[Term, Focus]:
        """For each schema and rule, the focus nodes among these."""
        return {graph: self[graph].targets.among(data, nodes) for graph in self.in_force} | self.ruling(data, nodes)

    def ruling(self, data: View, nodes: Collection[Term]) -> dict[Term, Focus]:
        """For each rule, the focus nodes among these."""
        ruled = self.ruled_files(data, nodes)
        return {parent: dict.fromkeys(self[parent].targets.roots, files) for parent, files in ruled.items()}

    def loaded(self, graphs: Iterable[Term]) -> Registry:
        """Itself, with these schemas read now, so that it keeps them when its view changes."""
        for graph in (*graphs, *self.in_force):
            self[graph]
        return self


def has_schemas(draft: Draft) -> bool:
    """Whether there is any schema, rule or mode, before the change or through it."""
    return draft.base.has(g=INDEX) or any(quad[3] == INDEX for quad in draft.added)


def put(draft: Draft, graph: Term, shapes: Shapes, text: str | None = None) -> None:
    """Make these the shapes of a schema or of a directory's rule. `text` is what they were read from."""
    drop(draft, graph)
    is_local = all(map(shapes.targets.is_local, shapes.targets.roots))
    scope = KGL.WholeCatalog if graph in SCHEMA else KGL.OwnFiles if is_local else KGL.BeyondOwnFiles
    # With the text, so that `keep_whole` notices one version's text beside another's shapes.
    content = repr(sorted(shapes.triples)) + (text or "")
    digest = f"{len(shapes.triples)} {hashlib.sha256(content.encode()).hexdigest()}"
    draft.add([(*triple, graph) for triple in shapes.triples])
    draft.add([(graph, KGL.schemaScope, scope, INDEX), (graph, KGL.schemaDigest, literal(digest), INDEX)])
    draft.add([(graph, KGL.schemaText, literal(text), INDEX)] if text else [])


def drop(draft: Draft, graph: Term) -> None:
    """Remove a schema, or the rule of the directory with this IRI, if there is one."""
    if entry := draft.match(graph, g=INDEX):
        draft.remove(entry + draft.match(g=graph))


def choose_mode(draft: Draft, mode: Mode) -> None:
    draft.remove(draft.match(INDEX, KGL.schemaMode, g=INDEX))
    draft.add([(INDEX, KGL.schemaMode, MODES[mode], INDEX)])


def keep_whole(draft: Draft) -> None:
    """Refuse a mix of two versions of a schema, as undoing any but its last change gives."""
    if not has_schemas(draft):
        return
    if any(map(is_system_graph, draft.asked_graphs)):
        return  # a forgery, which is not to be read, and which the permission rule goes on to refuse
    graphs = {quad[3] for side in (draft.added, draft.removed) for quad in side}
    edited = {graph for graph in graphs if graph and draft.base.has(graph, g=INDEX)}
    if INDEX in graphs:
        edited.update(quad[0] for side in (draft.added, draft.removed) for quad in side if quad[3] == INDEX)
    for graph in edited:
        entry = draft.describe(graph, INDEX)
        if graph == INDEX:
            is_whole = len(entry[KGL.schemaMode]) <= 1
        elif entry:
            sizes = [text_of(digest).partition(" ")[0] for digest in entry[KGL.schemaDigest]]
            is_whole = len(entry[KGL.schemaScope]) == 1 and sizes == [str(len(draft.match(g=graph)))]
        else:
            is_whole = True
            draft.remove(draft.match(g=graph))  # its directory was undone
        if not is_whole:
            raise ConflictError(
                "Nothing was changed: a later commit set the same schema, rule or mode. Revert that one first, or use "
                "`kglake schema` to set what you want."
            )
