"""Keeps each external table in the folders that its address spells: its system, database and schema.

This is a step of every commit, on the whole catalog, since accounts share those folders and may not see all in them.
"""

from __future__ import annotations

from collections.abc import Collection, Set

from kglake.access.works import script_folder
from kglake.sources.addresses import Address, address_of, key_of
from kglake.store.claims import Claims
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, literal, text_of
from kglake.store.vocabulary import ACCESS_GRAPH, DCT, EXTERNAL, KGL, PIPELINE, RDF

ALIAS = Term("<urn:kglake:openlineage:alias>")
_PLACING = frozenset({KGL.path, KGL.address, DCT.isPartOf, RDF.type})
_PLACED, _FOLDER_KINDS = (KGL.address, DCT.isPartOf), (KGL.Directory, KGL.System)
_OF_A_FOLDER = _PLACING | {KGL.name}


def settle_folders(draft: Draft) -> None:
    start = EXTERNAL[""][:-1]
    changed = {
        s
        for side in (draft.added, draft.removed)
        for s, p, _, g in side
        if s.startswith(start) and p in _PLACING and not g and "#" not in s
    }
    if changed:
        _Folders(draft, {quad[0] for quad in draft.added if quad[0] in PIPELINE}).settle(changed)


def place_stored_tables(draft: Draft) -> None:
    """For a catalog of format 1, which had no such folders, and kept each alias as it was written."""
    claims = Claims(draft)
    for s, p, o, g in Asserted(draft).match(p=ALIAS):
        if (key := literal(key_of(text_of(o)))) != o:
            claims.remove([(s, p, o, g)], veto=False)
            claims.add([(s, p, key, g)])
    externals = {each for each in draft.subjects(RDF.type, KGL.External) if each in EXTERNAL}
    _Folders(draft, draft.subjects(RDF.type, KGL.Pipeline)).settle(externals)


def placements_among(quads: Set[Quad]) -> set[Quad]:
    """Those that `settle_folders` wrote, and will write again if need be."""

    def is_placement(s: Term, p: Term, o: Term) -> bool:
        is_folder = (s, RDF.type, KGL.Directory, "") in quads and (s, RDF.type, KGL.External, "") not in quads
        return p in _PLACED or o in _FOLDER_KINDS or (is_folder and p in _OF_A_FOLDER)

    return {quad for quad in quads if quad[0] in EXTERNAL and is_placement(*quad[:3])}


class _Folders:
    def __init__(self, draft: Draft, pipelines: Collection[Term]) -> None:
        self._draft, self._view, self._claims = draft, Asserted(draft), Claims(draft)
        self._scripts = {script_folder(each) for each in pipelines if each in PIPELINE}
        self._found: dict[str, Term] = {}

    def settle(self, changed: set[Term]) -> None:
        view, before = self._view, Asserted(self._draft.base)
        paths = {each: text_of(path) for each in changed if (path := self._draft.object(each, KGL.path))}
        placed = {
            each: address_of(path, is_system=view.has(each, RDF.type, KGL.System) and not self._is_external(each))
            for each, path in paths.items()
            if ("://" in path or path.endswith(":")) and not self._is_temporary(each, path)
        }
        for each in sorted(placed, key=lambda it: (len(placed[it].steps), it)):
            self._place(each, placed[each])
        for each in self._found.values():
            self._mark(each)
        for each in sorted(changed.difference(paths)):
            self._clear(each, before.object(each, KGL.path))
        for each in sorted(filter(self._draft.stored_about, changed)):
            folder = before.object(each, DCT.isPartOf)
            while folder and folder in EXTERNAL and self._is_unused(folder):
                above = view.object(folder, DCT.isPartOf)
                self._claims.erase(folder)
                folder = above
            if folder and folder in EXTERNAL:
                self._mark(folder)

    def _is_external(self, term: Term) -> bool:
        return self._view.has(term, RDF.type, KGL.External)

    def _is_temporary(self, table: Term, path: str) -> bool:
        """Such a table has no folder, which would show the name of a script that may be hidden."""
        base = self._draft.base
        is_left_out = base.has(table, KGL.path) and not base.has(table, KGL.address) and base.has(p=KGL.address)
        return path.rpartition("/")[0] in self._scripts or (is_left_out and base.has(table, KGL.path, literal(path)))

    def _set(self, subject: Term, predicate: Term, value: Term | None) -> None:
        if (old := self._view.objects(subject, predicate)) != ([value] if value else []):
            self._claims.remove([(subject, predicate, each, DEFAULT_GRAPH) for each in old], veto=False)
            self._claims.add([(subject, predicate, value, DEFAULT_GRAPH)] if value else [])

    def _set_kind(self, subject: Term, kind: Term, is_so: bool) -> None:
        quad = (subject, RDF.type, kind, DEFAULT_GRAPH)
        if is_so and not self._view.has(*quad):
            self._claims.add([quad])
        elif not is_so and self._view.has(*quad):
            self._claims.remove([quad], veto=False)

    def _place(self, resource: Term, address: Address) -> None:
        above = next(address.above(), None)
        folder = self._folder(above) if above else None
        said = {quad[1:3] for quad in self._draft.about(resource)}
        if folder and folder != resource and not any(p in _PLACED or o in _FOLDER_KINDS for p, o in said):
            # Nothing is in the way, as for most tables of a first import.
            pairs = [(KGL.address, literal(address.key)), (DCT.isPartOf, folder)]
            self._claims.add([(resource, p, o, DEFAULT_GRAPH) for p, o in pairs])
            if (RDF.type, KGL.Table) not in said:
                self._mark(resource)
            return
        self._set(resource, KGL.address, literal(address.key))
        self._set(resource, DCT.isPartOf, folder if folder != resource else None)
        self._set_kind(resource, KGL.System, not self._view.has(resource, DCT.isPartOf))
        self._mark(resource)

    def _mark(self, resource: Term) -> None:
        """A table that has parts stays a table, as a partitioned one does."""
        view = self._view
        if view.has(resource, KGL.path):
            is_folder = not self._is_external(resource) or (
                not view.has(resource, RDF.type, KGL.Table) and view.has(None, DCT.isPartOf, resource)
            )
            self._set_kind(resource, KGL.Directory, is_folder)

    def _folder(self, address: Address) -> Term:
        key, view = address.key, self._view
        if key not in self._found:
            known = view.subjects(KGL.address, literal(key)) or view.subjects(KGL.path, literal(key))
            known = [each for each in known if each in EXTERNAL and view.has(each, KGL.path)]
            folder = min(known, default=EXTERNAL[key])
            while not known and view.has(folder, KGL.path):  # it was renamed
                folder = Term(f"{folder[:-1]};>")
            self._found[key] = folder
            if not known:
                self._make(folder, address)
        return self._found[key]

    def _make(self, folder: Term, address: Address) -> None:
        self._set(folder, KGL.path, literal(address.key))
        self._set(folder, KGL.name, literal(address.steps[-1] if address.steps else address.key))
        self._place(folder, address)

    def _clear(self, gone: Term, path: Term | None) -> None:
        """What still holds tables stays, as their folder."""
        if path and self._view.has(None, DCT.isPartOf, gone):
            self._make(gone, address_of(text_of(path), is_system=self._draft.base.has(gone, RDF.type, KGL.System)))
            return
        for predicate in _PLACED:
            self._set(gone, predicate, None)
        for kind in _FOLDER_KINDS:
            self._set_kind(gone, kind, False)

    def _is_unused(self, folder: Term) -> bool:
        """An empty folder stays if it has an owner, permissions, or anything else that a person gave it."""
        view = self._view
        is_said_of = not _OF_A_FOLDER.issuperset(quad[1] for quad in view.match(folder))
        is_placed = self._draft.has(folder, g=ACCESS_GRAPH)
        return not (self._is_external(folder) or is_said_of or is_placed or view.has(o=folder))
