"""What a managed file has that a scanned one lacks: a place, a savepoint, content, and a record of each operation."""

from __future__ import annotations

import re
import secrets
from collections.abc import Collection, Mapping
from dataclasses import replace
from datetime import UTC, datetime
from itertools import count

from kglake import wording
from kglake.access.guards import read_guard, set_access
from kglake.errors import ConflictError
from kglake.features.health.scans import watch_scan
from kglake.features.ingest.databases import record_upload
from kglake.features.uploads.carried_tags import carry_tags, remember_path
from kglake.features.uploads.places import Place, refuse_taken
from kglake.kernel.operation import Edit
from kglake.model import statements
from kglake.model.file_writer import IS_TABLE, FileWriter, keeps_fields, only_table, placed
from kglake.model.files import File, plain_path
from kglake.model.refs import name_of, ref_of
from kglake.model.tree import sheet_path
from kglake.sources.files.descriptions import FileDescription, TableDescription
from kglake.store.declarations import declare_used, tidy
from kglake.store.marks import Asserted
from kglake.store.terms import Term, Value, encode, literal, text_of
from kglake.store.vocabulary import (
    ACCESS_GRAPH,
    AGENT,
    CONTENT_GRAPH,
    DCAT,
    DCT,
    FILE,
    KGL,
    OPERATION,
    OPERATIONS_GRAPH,
    ORIGIN,
    PROV,
    RDF,
    RDFS,
    REMOVED_GRAPH,
)

MOVE_OUT = "move out"
# What `ManagedFiles.free_savepoint` adds to the savepoint that a file had.
STAMP = re.compile(r"(?P<stem>-?(?P<word>archived|deleted)-\d{8}T\d{6}Z)(-\d+)?\Z")


class ManagedFiles(FileWriter):
    def __init__(self, edit: Edit) -> None:
        super().__init__(edit, ORIGIN["files"])
        self._edit, self._draft, self.now = edit, edit.draft, datetime.now(UTC)
        self.committed: str | None = None

    def make(self, place: Place, name: str, savepoint: str | None, status: str) -> Term:
        file = FILE[secrets.token_hex(12)]
        made = [(DCT.created, literal(self.now)), (DCT.modified, literal(self.now)), (KGL.status, literal(status))]
        self.say(
            file, [(RDF.type, KGL.File), (RDF.type, KGL.ManagedFile), *made, (KGL.uploadedBy, AGENT[self._edit.actor])]
        )
        self.put(file, place, name, savepoint)
        return file

    def put(self, file: Term, place: Place, name: str, savepoint: str | None) -> None:
        """Give it its path. A file that comes into a space is that person's, and one in a directory has no shares."""
        path, draft = place.path_of(name, savepoint), self._draft
        refuse_taken(draft, path, file)
        was, old_path = File.read(draft, file), plain_path(draft, file)
        if is_deleted := was.status == "deleted":  # it is in no directory, but has the permissions of one
            draft.remove(draft.match(file, KGL.formerlyIn, g=REMOVED_GRAPH))
            draft.add([] if place.owner else [(file, KGL.formerlyIn, place.iri, REMOVED_GRAPH)])
        pairs = placed(path, name.rpartition("/")[2], None if is_deleted else place.iri)
        self.say(file, pairs + ([(KGL.savepoint, literal(savepoint))] if savepoint else []), [KGL.savepoint])
        if not place.owner:
            set_access(draft, file, [])
        elif not draft.has(file, KGL.heldBy, AGENT[place.owner], ACCESS_GRAPH):
            set_access(draft, file, [(KGL.heldBy, AGENT[place.owner])])
        for sheet in self._sheets(file):
            self._put_sheet(sheet, file, name_of(draft, sheet))
        if old_path != (plain := place.path_of(name, None)) or (was.savepoint and not savepoint):
            remember_path(draft, file, plain)
            carry_tags(self._edit, file)

    def whereabouts(self, file: Term) -> tuple[Place, str, str | None]:
        """Its place, its name there, and its savepoint."""
        found, owner = File.read(self._draft, file), self._draft.object(file, KGL.heldBy, ACCESS_GRAPH)
        assert found.directory
        place = Place(found.directory, ref_of(self._draft, found.directory), AGENT(owner) if owner else None)
        return place, plain_path(self._draft, file)[len(place.path) + 1 :], found.savepoint

    def free_savepoint(self, place: Place, name: str, old: str | None, word: str) -> str:
        """Such as `archived-20250301T120000Z`, after any label that it had."""
        stem = f"{old[:200] + '-' if old else ''}{word}-{self.now:%Y%m%dT%H%M%SZ}"
        return self._numbered(place, name, stem)

    def put_version(self, version: Term, place: Place, name: str) -> None:
        """It keeps its savepoint. One that kglake chose gets another number if it is taken there."""
        savepoint = text_of(self._draft.objects(version, KGL.savepoint)[0])
        holders = set(self._draft.subjects(KGL.path, literal(place.path_of(name, savepoint))))
        if holders - {version} and (stamp := STAMP.search(savepoint)):
            savepoint = self._numbered(place, name, savepoint[: stamp.end("stem")])
        self.put(version, place, name, savepoint)

    def _numbered(self, place: Place, name: str, stem: str) -> str:
        savepoints = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        return next(
            each for each in savepoints if not self._draft.has(None, KGL.path, literal(place.path_of(name, each)))
        )

    def _sheets(self, file: Term) -> list[Term]:
        return [each for each in Asserted(self._draft).subjects(DCT.isPartOf, file) if each.startswith(file[:-1])]

    def _put_sheet(self, sheet: Term, file: Term, name: str) -> None:
        path = f"{ref_of(self._draft, file)}/{name}"
        refuse_taken(self._draft, path, sheet)
        self.say(sheet, placed(path, name, file))

    def describe(self, file: Term, found: FileDescription) -> None:
        """Record what was read from its content. Fields keep their tags, as they do from scan to scan."""
        found = replace(found, stamp=replace(found.stamp, modified=self.now))
        uploader = [(KGL.uploadedBy, AGENT[self._edit.actor])]
        if keeps_fields(found):
            self.write_file(file, found, file, uploader, [KGL.rowCount])
            return
        # A workbook's only sheet is the file itself, so its fields change hands when sheets come or go.
        holders = {self._draft.base.object(each, KGL.sheet): each for each in (file, *self._sheets(file))}

        def before(table: TableDescription | None, holder: Term) -> Term:
            return holders.get(literal(table.sheet), holder) if table and table.sheet else holder

        sheets, only = dict[Term, TableDescription](), only_table(found)
        for number, table in enumerate(() if only else found.tables):
            name = sheet_path("", table.sheet, number)
            sheet = Term(f"{file[:-1]}/{encode(name)}>")
            self._put_sheet(sheet, file, name)
            if table.database and table.database.error:  # what was known of its fields stays
                self.say(sheet, [IS_TABLE, *statements.about_problems(table.database.error, ())])
            else:
                self.write_table(sheet, table, before(table, sheet), replacing=statements.PROBLEMS)
            sheets[sheet] = table
        self.write_file(file, found, before(only, file), uploader)
        self._keep_sheets(file, sheets)
        carry_tags(self._edit, file, only_new=True)

    def _keep_sheets(self, file: Term, kept: Mapping[Term, TableDescription]) -> None:
        """The others go. A database's keys and views follow those that stay."""
        had = self._sheets(file)
        if any(self._draft.has(it, KGL.databaseSystem) or self._draft.base.has(it, KGL.databaseSystem) for it in had):
            record_upload(self._edit, file, kept)
        for sheet in set(had).difference(kept):
            self.tables.retire_fields(sheet, Asserted(self._draft).objects(sheet, KGL.hasField))
            self._claims.retire(sheet)

    def empty(self, file: Term) -> None:
        """Leave only the record of a file: no longer a file or a table, in no directory, and shared with nobody."""
        if holder := read_guard(self._draft, file).holder:
            set_access(self._draft, file, [(KGL.heldBy, AGENT[holder])])
        self._keep_sheets(file, {})
        self.tables.describe(file, None, file)
        gone = (*statements.PROBLEMS, KGL.hasField, DCT.isPartOf, KGL.lockedBy, KGL.tier)
        self.say(file, [(KGL.status, literal("deleted"))], [*gone, IS_TABLE, (RDF.type, KGL.File)])
        self.set_content(file, {})

    def content(self, file: Term) -> dict[Term, Term]:
        return {p: o for _, p, o, _ in self._draft.match(file, g=CONTENT_GRAPH)}

    def location(self, file: Term) -> str | None:
        stored = self.content(file).get(KGL.storedAs)
        return text_of(stored) if stored else None

    def size(self, file: Term) -> int:
        return int(text_of(self.content(file)[DCAT.byteSize]))

    def set_content(self, file: Term, facts: Mapping[Term, Term]) -> None:
        self._draft.remove(self._draft.match(file, g=CONTENT_GRAPH))
        self._draft.add([(file, p, o, CONTENT_GRAPH) for p, o in facts.items()])

    def store(self, file: Term, location: str, size: int) -> None:
        charged = AGENT[self._edit.actor]
        self.set_content(file, {KGL.storedAs: literal(location), DCAT.byteSize: literal(size), KGL.chargedTo: charged})
        self.say(file, [(KGL.tier, literal("hot"))])

    def refuse_fixed(self, file: Term, *allowed: str) -> None:
        """Unless it is unlocked, and has one of these statuses."""
        found = File.read(self._draft, file)
        if found.locked_by:
            raise ConflictError(f"{found.path} is locked by {found.locked_by}. `kglake file unlock` frees it.")
        if found.status not in allowed:
            raise ConflictError(f"That cannot be done to {found.path}, which is {found.status}.")

    def log(self, file: Term, action: str, size: int | None = None, sha256: str | None = None) -> Term:
        values: dict[Term, Value | None] = {
            KGL.action: action, PROV.endedAtTime: self.now, DCAT.byteSize: size, KGL.sha256: sha256
        }  # fmt: skip
        pairs = [(RDF.type, KGL.FileOperation), (PROV.used, file), (PROV.wasAssociatedWith, AGENT[self._edit.actor])]
        pairs += [(p, literal(value)) for p, value in values.items() if value is not None]
        step = OPERATION[secrets.token_hex(12)]
        self._draft.add([(step, p, o, OPERATIONS_GRAPH) for p, o in pairs])
        return step

    def log_departure(self, directory: Place, name: str, versions: int) -> None:
        """An operation on the directory, since those on the file go with it. It names no destination."""
        others = f", with {wording.count(versions, 'other version')}" if versions else ""
        pairs = [(KGL.name, name), (RDFS.comment, f"Move {name} out of {directory.path}{others}")]
        step = self.log(directory.iri, MOVE_OUT)
        self._draft.add([(step, p, literal(text), OPERATIONS_GRAPH) for p, text in pairs])

    def commit(self, message: str, named: Collection[Term], *, dry_run: bool = False) -> tuple[str, ...]:
        """Schemas bind what the person `named`. Gives warnings of its fields and sheets, which were only read."""
        self._edit.named = named
        watch_scan(self._edit)
        declare_used(self._claims)
        tidy(self._claims)
        outcome = self._edit.commit(message, dry_run=dry_run)
        self.committed = outcome.commit
        return outcome.warnings
