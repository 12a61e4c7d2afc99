"""The operations: take in events, list the datasets that no scan has found, and declare an alias."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from kglake.errors import ConflictError, InvalidInputError, RefusedError
from kglake.features.lineage.openlineage.adoption import Adoption
from kglake.features.lineage.openlineage.events import Event, read_event
from kglake.features.lineage.openlineage.notes import OL
from kglake.features.lineage.openlineage.recorder import Recorder
from kglake.kernel.operation import PAGE_SIZE, Outcome, Page, Session, check_limit, operation
from kglake.model.json_events import unpacked, values_in
from kglake.model.labels import clean_label
from kglake.model.locations import cataloged
from kglake.model.refs import ref_of, resolve
from kglake.model.tables import external_tables
from kglake.settings import MEGABYTE
from kglake.sources.addresses import key_of, spelled
from kglake.store.documents import Document
from kglake.store.terms import DEFAULT_GRAPH, literal
from kglake.store.vocabulary import EXTERNAL, KGL, PROV, RDF


@dataclass(frozen=True)
class OpenLineageImport(Outcome):
    """What an import of OpenLineage events did, and how many it read."""

    events: int = 0


@dataclass(frozen=True)
class UnresolvedDataset:
    """A dataset that lineage names and no scan has found. `runs` counts those that read or wrote it."""

    ref: str
    aliases: tuple[str, ...]
    fields: int
    runs: int


def record(session: Session, events: Sequence[Event], message: str, dry_run: bool = False) -> Outcome:
    """As one commit. Producers describe their inputs too, which their account may have no right to do."""

    def attempt(spare_inputs: bool) -> Outcome:
        with session.edit() as edit:
            Recorder(edit, spare_inputs=spare_inputs).record(events)
            if spare_inputs:
                edit.warnings.append(f"The facets of cataloged inputs were left out: {edit.actor} may not write them.")
            return edit.commit(message, dry_run=dry_run, observed=True)

    try:
        return attempt(False)
    except RefusedError:
        return attempt(True)


@operation("POST", "/import/openlineage", scopes=["lineage"])
def import_openlineage(session: Session, files: Sequence[Document], dry_run: bool = False) -> OpenLineageImport:
    """Import OpenLineage events as one commit. A file holds one event, an array or JSON lines, compressed or not."""
    events, empty, room = [], [], session.settings.load_mb * MEGABYTE
    for packed in files:
        file = unpacked(packed, session.settings, room)
        room -= len(file.content)
        values = list(values_in(file))
        empty += [] if values else [f"{file.name} holds no events."]
        for where, given in values:
            try:
                events.append(read_event(given))
            except InvalidInputError as error:
                raise InvalidInputError(f"{where}: {error} Nothing was stored.") from None
    outcome = record(session, events, f"Import OpenLineage events: {len(events):,}", dry_run)
    return OpenLineageImport(**vars(replace(outcome, warnings=(*empty, *outcome.warnings))), events=len(events))


@operation("GET", "/import/openlineage/unresolved")
def list_unresolved(session: Session, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[UnresolvedDataset]:
    """List the datasets that lineage names and no scan has found, by URL."""
    check_limit(limit)
    with session.read() as view:
        tables = (each for each in external_tables(view) if view.has(each.iri, RDF.type, KGL.Table))
        found = sorted((each for each in tables if each.path > (cursor or "")), key=lambda each: each.path)
        items = tuple(
            UnresolvedDataset(
                each.path,
                each.aliases,
                len(view.objects(each.iri, KGL.hasField)),
                len({*view.subjects(PROV.used, each.iri), *view.subjects(PROV.generated, each.iri)}),
            )
            for each in found[:limit]
        )
    return Page(items, items[-1].ref if len(found) > limit else None)


@operation("POST", "/import/openlineage/alias")
def declare_alias(session: Session, ref: str, url: str, *, remove: bool = False) -> Outcome:
    """Say that imports know a table or a directory by this URL too. Lineage that is already there moves over."""
    url = spelled(clean_label(url, "An alias"))
    if "://" not in url:
        raise InvalidInputError(f"An alias is a URL, such as s3://bucket/sales, and {url!r} is not.")
    with session.edit() as edit:
        resource, edit.purpose = resolve(edit.draft, ref), "lineage"
        if not edit.draft.has(resource, KGL.path):
            raise InvalidInputError(f"{ref!r} is no table, file or directory.")
        if edit.authors.is_limited and resource in EXTERNAL and edit.draft.has(resource, RDF.type, KGL.Directory):
            raise RefusedError("Only an admin may give a system or one of its folders an alias.")
        quad = (resource, OL.alias, literal(key_of(url)), DEFAULT_GRAPH)
        if remove:
            edit.claims.remove([quad], veto=False)
        else:
            # An external table that has this alias is merged into a cataloged one, and so keeps it until then.
            others = [it for it in edit.draft.match(None, *quad[1:3]) if it[0] not in EXTERNAL or resource in EXTERNAL]
            others = [each for each in others if each != quad]
            edit.claims.remove(others, veto=False)
            edit.claims.add([quad])
            found = cataloged(edit.draft, url)
            if found and found.evidence[1] != OL.alias and resource not in (found.table, found.evidence[0]):
                there = ref_of(edit.draft, found.table)
                raise ConflictError(f"{url} would be ambiguous: it is where {there} was found, and not {ref}.")
            adoption = Adoption(edit)
            adoption.take_located(session, quad[:3])
            adoption.finish()
        verb = "Remove" if remove else "Declare"
        return edit.commit(f"{verb} an alias of {ref_of(edit.draft, resource)}: {url}", observed=True)
