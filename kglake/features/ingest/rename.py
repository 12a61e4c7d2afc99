"""`rename`: give a resource another name, or tell the catalog that something gone lives on under another."""

from __future__ import annotations

from dataclasses import replace
from datetime import datetime

from kglake import wording
from kglake.access.folders import ALIAS
from kglake.errors import ConflictError, InvalidInputError, NotFoundError
from kglake.features.health.measurements import move_measurements
from kglake.features.health.scans import watch_reunion
from kglake.features.ingest.losses import offer_fields
from kglake.features.ingest.reconcile import placement
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.file_writer import FileWriter
from kglake.model.iris import mint, path_iri
from kglake.model.labels import check_text
from kglake.model.locations import address_in
from kglake.model.refs import Resolver, children, former, name_of, ref_of
from kglake.model.removed import retire_node, unbury
from kglake.model.sources import Source, check_name, check_source_name, source_named
from kglake.model.statements import about_external
from kglake.model.table_writer import LONGEST_URL
from kglake.model.tables import Tables
from kglake.model.tree import Node, join, lineage_of, stored_tree
from kglake.sources.addresses import address_of, spelled
from kglake.store.draft import Draft
from kglake.store.history import commit_time, once_had
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, Pair, Term, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, EXTERNAL, HISTORY_GRAPH, KGL, RDF, REMOVED_GRAPH


@operation("POST", "/rename")
def rename(session: Session, ref: str, new_name: str, *, dry_run: bool = False) -> Outcome:
    """Rename a source, directory, file, table or field. It keeps its IRI, tags and history; no file is touched.

    If a scan has already found it gone, and found the new name, the two become one again.
    """
    with session.edit() as edit:
        draft = edit.draft
        if not new_name.strip():
            raise InvalidInputError("The new name cannot be empty.")
        resolver = Resolver(draft.base, gone=True)
        found = resolver.find(ref)
        if not found and (renamed := _renamed_already(draft.base, ref, new_name)):
            edit.warnings.append(f"{ref} is {ref_of(draft, renamed)} already.")
            return edit.commit(f"Rename {ref} to {new_name}", dry_run=dry_run)
        resource = found or resolver.resolve(ref)
        old_ref = ref_of(draft, resource)
        is_there = Asserted(draft).has(resource, RDF.type)  # one that is gone can still have tags and edges
        graph = DEFAULT_GRAPH if is_there else REMOVED_GRAPH
        if resource in EXTERNAL and draft.has(resource, KGL.address):
            return edit.commit(f"Rename {old_ref} to {_move_external(edit, resource, new_name)}", dry_run=dry_run)
        if draft.has(resource, KGL.path, g=graph):
            new_ref = new_name.strip("/") if "/" in new_name else join(old_ref.rpartition("/")[0], new_name)
        elif draft.has(resource, RDF.type, KGL.Field) or draft.has(resource, KGL.formerlyIn, g=REMOVED_GRAPH):
            new_name = new_name.removeprefix(old_ref.removesuffix(name_of(draft, resource)))
            new_ref = None
        else:
            raise InvalidInputError(f"{ref} is not a source, directory, file, table or field.")
        if graph:
            successor = _successor(edit, resource, new_ref, new_name)
            if _times(draft, successor)[0] < _times(draft, resource)[-1]:
                edit.warnings.append(
                    f"{ref_of(draft, successor)} was there before {old_ref} went. They are now one, with the IRI and "
                    "history of the one that went. `kglake revert` parts them again."
                )
            _reunite(edit, resource, successor)
        elif new_ref is None:
            _rename_field(edit, resource, new_name)
        elif new_ref != old_ref:
            _move(edit, resource, old_ref, new_ref)
        # Reuniting gives what a scan found its old IRI, and no schema should take that for a new resource.
        outcome = edit.commit(f"Rename {old_ref} to {new_ref or new_name}", dry_run=dry_run, observed=bool(graph))
        return replace(outcome, warnings=(*outcome.warnings, *_unzoned(draft)))


def _renamed_already(view: View, ref: str, new_name: str) -> Term | None:
    """What has the new name and once had the old one, as when a scan followed the rename by itself."""
    path, _, field = ref.partition("#")
    if not field:
        found = Resolver(view).find(new_name if "/" in new_name else join(path.rpartition("/")[0], new_name))
        return found if found in once_had(view, KGL.path, literal(path.strip("/"))) else None
    parents, dot, last = field.rpartition(".")
    for prefix, name in (("", field), (parents + dot, last)):
        found = Resolver(view).find(f"{path}#{prefix}{new_name.removeprefix(f'{path}#{prefix}')}")
        if found in once_had(view, KGL.name, literal(name)):
            return found
    return None


def _unzoned(draft: Draft) -> list[str]:
    """A warning about a draft with its inferences, since a policy for a zone passes for what lies in none."""
    left = {s for s, p, _, g in draft.removed if p == KGL.zone and not g}
    left -= {s for s, p, _, g in draft.added if p == KGL.zone and not g}
    if not (paths := sorted(text_of(o) for s, p, o, g in draft.added if p == KGL.path and s in left and not g)):
        return []
    return [
        f"No path pattern matches these now, so they lie in no zone, and no policy for a zone binds them: "
        f"{wording.some(paths)}. `kglake layout add` adds a pattern."
    ]


def _times(view: View, resource: Term) -> list[datetime]:
    """When the resource was changed, oldest first."""
    commits = view.subjects(KGL.changed, resource, HISTORY_GRAPH)
    return sorted(time for commit in commits if (time := commit_time(view, commit)))


def _rewrite(edit: Edit, resource: Term, pairs: list[Pair], properties: tuple[Term, ...]) -> None:
    """Edit as the resource's keeper, so that the next scan goes on from here."""
    FileWriter(edit, edit.claims.keeper(resource)).say(resource, pairs, properties)


def _rename_field(edit: Edit, field: Term, name: str) -> None:
    draft = edit.draft
    check_text(name, "A field's name")
    for parent in draft.subjects(KGL.hasField, field):
        if any(each != field and name_of(draft, each) == name for each in draft.objects(parent, KGL.hasField)):
            raise ConflictError(f"{ref_of(draft, parent)} already has a field {name!r}. Choose another name.")
    spelled = draft.object(field, KGL.sourceName) or literal(name_of(draft, field))
    pairs = [(KGL.name, literal(name)), *([(KGL.sourceName, spelled)] if spelled != literal(name) else [])]
    _rewrite(edit, field, pairs, (KGL.name, KGL.sourceName))


def _move(edit: Edit, resource: Term, old_path: str, new_path: str) -> None:
    draft = edit.draft
    source = source_named(draft, old_path.partition("/")[0], exactly=True)
    nodes = stored_tree(draft.base, source) if source else []
    node = next((each for each in nodes if each.iri == resource), None)
    if source is None or node is None:
        raise InvalidInputError(f"{old_path} is not from a scan. A managed file is renamed by `kglake file move`.")
    if not node.parent:
        check_source_name(new_path)
    for segment in new_path.split("/") if node.parent else [new_path]:
        check_name(segment, "A name")
    if draft.has(None, KGL.path, literal(new_path)):
        raise ConflictError(f"{new_path} already exists. Choose another name.")
    old_parent = node.parent
    if old_parent and old_parent.path != new_path.rpartition("/")[0]:
        if not new_path.startswith(f"{source.name}/") or new_path.startswith(f"{old_path}/"):
            raise InvalidInputError(f"{old_path} can move only within {source.name}, and not into itself.")
        if old_parent.kind != "directory":
            raise InvalidInputError(f"{old_path} is part of {old_parent.path}, and cannot move out of it.")
        node.parent = _directory(edit, {each.path: each for each in nodes}, new_path.rpartition("/")[0])
    for each in nodes:
        if each is node or each.path.startswith(f"{old_path}/"):
            each.path = new_path + each.path[len(old_path) :]
            _rewrite(edit, each.iri, placement(each), (KGL.path, KGL.name, KGL.sourcePath, DCT.isPartOf))
    _prune(edit, source, old_parent)


def _move_external(edit: Edit, resource: Term, new_name: str) -> str:
    """The old address becomes an alias, so later imports find it, and put new tables in a folder that was renamed."""
    draft, old = edit.draft, address_in(edit.draft, resource)
    if "://" in new_name:
        path = spelled(new_name)
    elif above := next(old.above(), None):
        path = above.below((check_name(new_name, "A name"),))
    else:
        path = f"{old.scheme}://{check_name(new_name, 'A name')}"
    new = address_of(path, is_system=not old.steps)
    if len(path) > LONGEST_URL or (bool(new.steps) != bool(old.steps)) or old in new.above():
        raise InvalidInputError(f"{old.key} cannot move to {path[:200]}.")
    if (holder := Tables(draft).at(path)) and holder != resource:
        raise ConflictError(f"{path} already exists. Choose another name, or join the two with `kglake import alias`.")
    for each in sorted(reachable([resource], lambda it: children(draft, it))):
        steps = address_in(draft, each).steps[len(old.steps) :]
        moved, is_folder = new.below(steps) if steps else path, not draft.has(each, RDF.type, KGL.External)
        name = (*new.steps, *steps)[-1] if is_folder and (new.steps or steps) else None
        pairs = [pair for pair in about_external(moved, name) if pair[0] != RDF.type]
        edit.claims.remove([quad for p, _ in pairs for quad in Asserted(draft).match(each, p)], veto=False)
        edit.claims.add([(each, p, o, DEFAULT_GRAPH) for p, o in pairs])
    edit.claims.remove([(resource, ALIAS, literal(new.key), DEFAULT_GRAPH)], veto=False)
    edit.claims.add([(resource, ALIAS, literal(old.key), DEFAULT_GRAPH)] if new.key != old.key else [])
    return path


def _directory(edit: Edit, by_path: dict[str, Node], path: str) -> Node:
    """The directory at a path, made along with those above it if need be."""
    missing = [each for each in lineage_of(path)[:-1] if each not in by_path]
    here = by_path[missing[-1].rpartition("/")[0] if missing else path]
    if here.kind != "directory":
        raise InvalidInputError(f"{here.path} is not a directory.")
    for each in reversed(missing):
        term = mint(edit.draft, path_iri(each), set())
        parent, here = here, Node("directory", each, join(here.source_path, each.rpartition("/")[2]), here, term)
        pairs = [(RDF.type, KGL.Directory), *placement(here)]
        FileWriter(edit, edit.claims.keeper(parent.iri)).say(term, pairs)
    return here


def _prune(edit: Edit, source: Source, directory: Node | None) -> None:
    """Retire the directories that a move left empty, as the next scan would."""
    while directory and directory.parent and not children(edit.draft, directory.iri):
        retire_node(edit.claims, source, directory)
        directory = directory.parent


def _successor(edit: Edit, gone: Term, path: str | None, name: str) -> Term:
    draft = edit.draft
    if path is None:
        parent = draft.object(gone, KGL.formerlyIn, REMOVED_GRAPH) or gone
        found = [each for each in draft.objects(parent, KGL.hasField) if name_of(draft, each) == name]
    else:
        source = draft.object(gone, KGL.removedFrom, REMOVED_GRAPH)
        root = source and draft.object(source, KGL.root)
        within = bool(root and path.startswith(text_of(draft.object(root, KGL.path) or EMPTY) + "/"))
        was_file = draft.has(gone, RDF.type, KGL.File, REMOVED_GRAPH)
        found = draft.subjects(KGL.path, literal(path)) if within else []
        found = [each for each in found if draft.has(each, RDF.type, KGL.File) == was_file]
    if not found:
        raise NotFoundError(
            f"{ref_of(draft, gone)} is gone, and nothing of its kind in its source is called {path or name!r}. "
            "Name what took its place."
        )
    return min(found)


def _reunite(edit: Edit, gone: Term, successor: Term) -> None:
    """The resource that was gone takes over from its successor, and so does each part of it that kept its name."""
    draft, queue = edit.draft, [(gone, successor)]
    for old, new in queue:  # grows as it is walked
        draft.remove(draft.match(None, KGL.mayBeNow, new, REMOVED_GRAPH))
        for fields, parts in ((True, draft.objects(new, KGL.hasField)), (False, children(draft, new))):
            earlier = {name_of(draft, each): each for each in former(draft, old, fields=fields)}
            queue += [(earlier.pop(name), part) for part in parts if (name := name_of(draft, part)) in earlier]
        old_name = name_of(draft, old)
        move_measurements(draft, {new: old})
        edit.claims.merge(new, old)
        unbury(draft, old)
        watch_reunion(edit, old, old_name)
        orphans = draft.match(None, KGL.formerlyIn, new, REMOVED_GRAPH)
        draft.remove(orphans)
        draft.add([(s, p, old, g) for s, p, _, g in orphans])
    reunited = {old for old, _ in queue}
    for old in sorted(each for each in reunited if draft.has(each, KGL.path)):
        offer_fields(edit, old, set(draft.objects(old, KGL.hasField)) - reunited)
