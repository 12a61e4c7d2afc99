"""What an upload asks for, and its one commit, which is rehearsed before any content is stored."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

from kglake.access.folders import ALIAS
from kglake.access.likeness import lineage
from kglake.errors import ConflictError, InvalidInputError, NotFoundError, ShapeError
from kglake.features.ingest.renames import Renames
from kglake.features.lineage.openlineage.adoption import adopt
from kglake.features.uploads.content import Staging
from kglake.features.uploads.places import Place, check_path, writable_place
from kglake.features.uploads.quotas import enforce_quotas
from kglake.features.uploads.staged import refuse_large
from kglake.features.uploads.writer import ManagedFiles
from kglake.kernel.operation import Edit, Session
from kglake.model.labels import label_of
from kglake.model.properties import PropertyValue, put_properties
from kglake.model.refs import name_of, ref_of
from kglake.model.rights import verdict_on
from kglake.model.statements import FILE
from kglake.sources.files.descriptions import FileDescription, Scan
from kglake.sources.files.formats import format_by_name
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import CONTENT_GRAPH, DCT, KGL, PROP, PROV, RDF

Mode: TypeAlias = Literal["create", "overwrite", "append", "archive"]
Metadata: TypeAlias = Mapping[str, PropertyValue]
MODES: tuple[Mode, ...] = ("create", "overwrite", "append", "archive")
MOST_FILES = 500


def check_count(files: int) -> None:
    if not 1 <= files <= MOST_FILES:
        raise InvalidInputError(f"An upload takes 1 to {MOST_FILES} files. `kglake file replicate` takes a folder.")


@dataclass(frozen=True)
class Order:
    """What is asked for. A bundle is one file, made of `members`. A restore names the version that it `restores`."""

    names: tuple[str, ...]
    members: tuple[str, ...]
    directory: str | None
    metadata: Mapping[str, Metadata]
    savepoint: str | None
    mode: Mode
    restores: Term | None = None

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        directory: str | None,
        metadata: Metadata | None,
        file_metadata: Mapping[str, Metadata] | None,
        savepoint: str | None,
        mode: Mode,
        bundle: str | None,
    ) -> Order:
        check_count(len(names))
        if mode not in MODES:
            raise InvalidInputError(f"{mode!r} is not a mode. Choose one of: {', '.join(MODES)}.")
        for name, times in Counter(names).items():
            if times > 1:
                raise InvalidInputError(f"Two of the files are called {check_path(name, 'A name')}. Rename one.")
            check_path(name, "A file's name")
        if bundle is not None and mode == "append":
            raise InvalidInputError("A bundle cannot be appended to a file. Choose another mode.")
        stored = tuple(names) if bundle is None else (bundle if bundle.lower().endswith(".zip") else f"{bundle}.zip",)
        if unknown := set(file_metadata or ()).difference(stored):
            raise InvalidInputError(f"There is metadata for {min(unknown)[:200]!r}, and no file of that name.")
        each = {name: {**(metadata or {}), **(file_metadata or {}).get(name, {})} for name in stored}
        return cls(stored, () if bundle is None else tuple(names), directory, each, savepoint, mode)


def adopt_uploaded(session: Session, edit: Edit, place: Place | None) -> None:
    """Give new tables the lineage that named them before they were there.

    A file that is uploaded to a `place` has a URL only through an alias. A registered one always has.
    """
    draft = edit.draft
    has_url = not place or any(draft.has(each, ALIAS) for each in lineage(draft, place.iri))
    with session.read() as view:

        def sees(term: Term) -> bool:
            return view.has(term) or not draft.base.has(term)

        adopt(session, edit, sees, located=has_url)


@dataclass(frozen=True)
class Content:
    """`after` is the location of the content that it was appended to, and `notes` say what was left out.

    A rehearsal has only a size.
    """

    size: int
    location: str = ""
    found: FileDescription | None = None
    after: str | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Recorded:
    """`old` is the location of the content that the file had. An upload's first file has its `commit`."""

    file: Term
    path: str
    old: str | None
    warnings: tuple[str, ...] = ()
    commit: str | None = None


class OvertakenError(Exception):
    """Another upload changed the file that this one appends to."""


def _existing(session: Session, edit: Edit, order: Order, path: str) -> Term | None:
    draft = edit.draft
    file = min(draft.subjects(KGL.path, literal(path)), default=None)
    if file is None:
        if order.mode == "append":
            raise NotFoundError(f"There is no {path} to append to. Check the name, or upload it without a --mode.")
        return None
    # The name `a@v1` has the path of `a` at the savepoint `v1`.
    is_same = draft.has(file, g=CONTENT_GRAPH) and draft.has(file, KGL.savepoint) == bool(order.savepoint)
    if not is_same or "r" not in verdict_on(session, draft, file).rights:
        raise ConflictError(f"The name {path} is taken. Choose another, or a --savepoint.")
    if order.mode == "create":
        raise ConflictError(
            f"The name {path} is taken. Choose another, a --savepoint, or the --mode overwrite, append or archive."
        )
    ManagedFiles(edit).refuse_fixed(file, "stored")
    return file


def _parts(view: View, file: Term) -> set[Term]:
    """The file, its sheets and their fields."""
    return reachable([file], lambda each: view.objects(each, KGL.hasField) + view.subjects(DCT.isPartOf, each))


def _tags_within(view: View, file: Term) -> list[Pair]:
    return [(part, tag) for part in sorted(_parts(view, file)) for tag in Asserted(view).objects(part, KGL.tag)]


def _keep_tags(edit: Edit, file: Term, restored: Term | None) -> list[str]:
    """The file takes the tags of a restored version, and of a field that is gone but may only have been renamed.

    Gives what to tell a reader of the file.
    """
    draft, notes = edit.draft, []
    now = _tags_within(draft, file)
    held, path = {tag for _, tag in now}, ref_of(draft, file)
    gone = [pair for pair in _tags_within(draft.base, file) if pair not in now]
    is_only_narrower = bool(gone) and {file} < _parts(draft, file) <= _parts(draft.base, file)
    wanted = set() if is_only_narrower else {tag for _, tag in gone} - held
    if gone:
        named = ", ".join(f"{ref_of(draft.base, part)} ({label_of(draft.base, tag)})" for part, tag in gone[:10])
        kept = f" {path} now has those tags itself. Move or remove them with `kglake tag`." if wanted else ""
        notes.append(f"The new content lacks what had tags: {named}{', …' * (len(gone) > 10)}.{kept}")
    for part in sorted({part for part, _ in now if "#" in part and draft.base.has(part, KGL.name)}):
        if (was := name_of(draft.base, part)) != name_of(draft, part):
            notes.append(f"{ref_of(draft, part)} was taken for {was} under a new name, and keeps its tags.")
    if restored and (lacked := set(Asserted(draft).objects(restored, KGL.tag)) - held - wanted):
        wanted |= lacked
        labels = ", ".join(sorted(label_of(draft, tag) for tag in lacked))
        notes.append(f"The version has tags that what it replaces lacks: {labels}. They are now on {path}.")
    edit.claims.add([(file, KGL.tag, tag, DEFAULT_GRAPH) for tag in wanted])
    return notes


def _keep_version(edit: Edit, writer: ManagedFiles, file: Term) -> None:
    """The old content gets a record of its own, so that the file keeps its URI and links.

    That record has no fields, so it takes their tags itself.
    """
    view, (place, name, savepoint) = Asserted(edit.draft), writer.whereabouts(file)
    facts, tags = view.match(file), {tag for _, tag in _tags_within(edit.draft, file)}
    kept = writer.make(place, name, writer.free_savepoint(place, name, savepoint, "archived"), "archived")
    copied = FILE | {KGL.uploadedBy, KGL.rowCount, KGL.bundles, KGL.tier, DCT.created}
    writer.say(kept, [(PROV.specializationOf, file), *((p, o) for _, p, o, _ in facts if p in copied)])
    said = [*((p, o) for _, p, o, _ in facts if p in PROP), *((KGL.tag, tag) for tag in tags)]
    edit.claims.add([(kept, p, o, DEFAULT_GRAPH) for p, o in said])
    writer.set_content(kept, writer.content(file))
    writer.log(kept, "archive")


def record(
    session: Session, order: Order, contents: Sequence[Content], staging: Staging | None, *, as_tables: bool = False
) -> list[Recorded]:
    """Without `staging` it is a rehearsal."""
    with session.edit_whole() as edit:
        with session.read() as view:
            place = writable_place(session, view, order.directory)
        writer, files = ManagedFiles(edit), []
        for name, content in zip(order.names, contents, strict=True):
            path = place.path_of(name, order.savepoint)
            file = _existing(session, edit, order, path)
            old, size = writer.location(file) if file else None, content.size
            if order.mode == "append" and staging and old != content.after:
                raise OvertakenError
            if file and order.mode == "append":
                if not staging:
                    refuse_large(session.settings, size := size + writer.size(file))
                elif content.found and content.found.error and edit.draft.has(file, KGL.rowCount):
                    raise InvalidInputError(f"Nothing was stored: appended to, {path} is {content.found.error}.")
            if file and order.mode == "archive":
                _keep_version(edit, writer, file)
            action = {"archive": "overwrite"}.get(order.mode, order.mode) if file else "upload"
            file = file or writer.make(place, name, order.savepoint, "stored")
            if content.found:
                renames = Renames(edit.draft.base, session.tenant.sketches, Scan("", (content.found,), ()))
                writer.tables.follow_renames(renames.uploaded_fields)
                writer.describe(file, content.found)
            elif as_tables and (format_by_name(name).reader or "." not in name):
                writer.say(file, [(RDF.type, KGL.Table)])
            writer.say(file, [(KGL.bundles, literal(member)) for member in order.members], [KGL.bundles])
            writer.store(file, content.location, size)
            writer.log(file, action, size, content.found.sha256 if content.found else None)
            put_properties(edit, file, order.metadata[name])
            notes = [*content.notes, *_keep_tags(edit, file, order.restores)] if old else []
            files.append(Recorded(file, path, old, tuple(notes)))
        enforce_quotas(session, edit)
        if staging:
            adopt_uploaded(session, edit, place)
            staging.note([each.old for each in files if each.old])
        verb = "Upload" if order.mode in ("create", "archive") else order.mode.title()
        message = f"{verb} {', '.join(each.path for each in files)}"
        warnings = writer.commit(message, [each.file for each in files], dry_run=not staging)
        return [replace(files[0], warnings=files[0].warnings + warnings, commit=writer.committed), *files[1:]]


def rehearse(session: Session, order: Order, sizes: Sequence[int]) -> list[Recorded]:
    """Which files are tables is not known yet, so a schema refuses only what it would refuse either way."""
    contents = [Content(size) for size in sizes]
    try:
        return record(session, order, contents, None, as_tables=True)
    except ShapeError as refusal:
        try:
            return record(session, order, contents, None)
        except ShapeError:
            raise refusal from None
