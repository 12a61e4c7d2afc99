"""Looking at the catalog: `ls` and `show`."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from kglake.frozen import FrozenDict
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.checks import CheckResult as CheckResult
from kglake.model.checks import check_results
from kglake.model.facts import Facts
from kglake.model.labels import label_of, open_suggestions
from kglake.model.properties import PropertyValue
from kglake.model.refs import children, field_steps, name_of, ref_of, resolve, resolve_even_gone
from kglake.model.remotes import RemoteRecord, remote_records
from kglake.model.statements import DIALECT, MEDIA_TYPES
from kglake.model.status import TableStatus as TableStatus
from kglake.model.status import deprecated_sources, state_among, status_of
from kglake.sources.files.dialects.dialect import Dialect
from kglake.store.marks import Asserted
from kglake.store.plan_edges import EDGES
from kglake.store.remains import is_gone
from kglake.store.series_tables import is_series_table
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCAT, DCT, EXTERNAL, KGL, PROP, PROV, RDF, RUN

if TYPE_CHECKING:
    from kglake.model.owners import Owners

_DEEPEST = 100
_DIALECT_TYPES: dict[str, type] = {"rows": int, "columns": int, "padded": bool}
_KEPT_ENTRIES = 100
_PLACES = (DCT.isPartOf, KGL.path, KGL.name, KGL.hasField, KGL.dataFileOf, KGL.Directory, KGL.alsoAt)


@dataclass(frozen=True)
class Entry:
    """One line of a listing. `kinds` holds `directory`, `file`, `table` or `partition`; a CSV file is two of them."""

    path: str
    iri: str
    kinds: tuple[str, ...]
    title: str | None
    tags: tuple[str, ...]
    size: int | None
    row_count: int | None
    field_count: int | None
    error: str | None
    gone: bool = False
    status: str | None = None


@dataclass(frozen=True)
class Resource:
    """All that the catalog says about a directory, file, table, partition or field. What does not apply is None.

    `within` has the REFs of what holds it, from the top down. `inherited_keys` are the `properties` that it has only
    by inference, as through lineage. `blocked_tags` are those that someone keeps it from inheriting. `url` is
    where a dashboard or a report is opened. A table's `checks` include those of its fields.
    If it has no `owners` of its own, it has those of the nearest thing that holds it, whose REF is `owners_from`.
    One that is `gone` is no longer in its source. `deprecated_sources` are the deprecated tables that hold it, or that
    it depends on. A field `references` the REFs that its foreign keys lead to, and is `referenced_by` others.
    """

    ref: str
    iri: str
    kinds: tuple[str, ...]
    name: str | None = None
    title: str | None = None
    description: str | None = None
    tags: tuple[str, ...] = ()
    effective_tags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    properties: Mapping[str, PropertyValue] = field(default_factory=dict)
    location: str | None = None
    media_type: str | None = None
    compression: str | None = None
    size: int | None = None
    sha256: str | None = None
    etag: str | None = None
    modified: datetime | None = None
    dialect: Dialect | None = None
    sheet: str | None = None
    row_count: int | None = None
    file_count: int | None = None
    table_format: str | None = None
    table_version: str | None = None
    partition_key: str | None = None
    partition_value: str | None = None
    position: int | None = None
    data_type: str | None = None
    native_type: str | None = None
    null_count: int | None = None
    distinct_count: int | None = None
    distinct_is_estimate: bool = False
    is_partition_key: bool = False
    error: str | None = None
    warnings: tuple[str, ...] = ()
    fields: tuple[Resource, ...] = ()
    suggested_tags: tuple[str, ...] = ()
    quality_score: float | None = None
    rows_written: int | None = None
    warning_count: int | None = None
    error_count: int | None = None
    made_by_run: str | None = None
    made_from: tuple[str, ...] = ()
    remotes: tuple[RemoteRecord, ...] = ()
    within: tuple[str, ...] = ()
    inherited_keys: tuple[str, ...] = ()
    blocked_tags: tuple[str, ...] = ()
    url: str | None = None
    checks: tuple[CheckResult, ...] = ()
    owners_from: str | None = None
    gone: bool = False
    status: TableStatus | None = None
    deprecated_sources: tuple[TableStatus, ...] = ()
    table_kind: str | None = None
    qualified_name: str | None = None
    row_count_is_estimate: bool = False
    not_null: bool = False
    in_primary_key: bool = False
    references: tuple[str, ...] = ()
    referenced_by: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "properties", FrozenDict(self.properties))


def _entry(view: View, resource: Term) -> Entry:
    facts = Facts(view, resource)
    return Entry(
        path=facts.get(KGL.path) or ref_of(view, resource),
        iri=text_of(resource),
        kinds=facts.kinds(),
        title=facts.get(DCT.title),
        tags=facts.labels(KGL.tag),
        size=facts.get(DCAT.byteSize, int),
        row_count=facts.get(KGL.rowCount, int),
        field_count=len(facts.values[KGL.hasField]) if "table" in facts.kinds() else None,
        error=facts.get(KGL.scanError),
        gone=bool(facts.values[KGL.gone]),
        status=state_among(facts.values[KGL.tableStatus]),
    )


def _imported(view: View) -> list[Term]:
    """The tables and files that came from another kglake under their paths, and that no source holds."""
    return [
        each for each in view.subjects(RDF.type, KGL.External) if "://" not in (view.object(each, KGL.path) or "://")
    ]


@operation("GET", "/ls")
def ls(
    session: Session,
    path: str = "",
    recursive: bool = False,
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
    at: str | None = None,
    directories: bool = False,
) -> Page[Entry]:
    """List what a directory, partitioned table or workbook holds, by path. Without a path, list the top.

    It lists the state `at` a commit or a time if given one, and can leave out all but `directories`.
    """
    check_limit(limit)
    return session.look(at, _listed, path, recursive, cursor, limit, directories)


def _listed_in(view: View, folder: str, recursive: bool) -> list[Term]:
    """The tables of an Iceberg catalog that another source keeps."""
    paths = ((table, text_of(path)) for table, _, path, _ in view.match(p=KGL.alsoAt))
    return [it for it, path in paths if path.startswith(folder) and (recursive or "/" not in path[len(folder) :])]


def _listed(store: Store, path: str, recursive: bool, cursor: str | None, limit: int, directories: bool) -> Page[Entry]:
    parent = resolve(store, path) if path.strip("/") else None

    def by_path() -> list[tuple[list[str], Term]]:
        found = children(store, parent) + ([] if parent else _imported(store))
        if parent and is_series_table(parent):  # its parts lie beside it
            found = list({*found, *store.subjects(KGL.dataFileOf, parent)})
        if recursive:
            found = list(reachable(found, lambda each: children(store, each)))
        if parent and store.has(p=KGL.alsoAt):
            found = list({*found, *_listed_in(store, f"{ref_of(store, parent)}/", recursive)})
        if parent and not found and not store.has(parent, RDF.type, KGL.Directory):
            found = [parent]
        # Those that are left out stay in the list, under an empty path, so that a long one is kept.
        return sorted(
            (ref_of(store, it).split("/") if not directories or store.has(it, RDF.type, KGL.Directory) else [], it)
            for it in found
        )

    keyed = store.lists.get(("ls", parent, recursive, directories), _PLACES, by_path) if parent else by_path()
    start = bisect_right(keyed, [] if cursor is None else cursor.split("/"), key=lambda each: each[0])

    def read() -> tuple[Entry, ...]:
        return tuple(_entry(store, resource) for _, resource in keyed[start : start + limit])

    # The first screen of a full folder is what most people open. It is kept until the next commit.
    key, is_kept = ("entries", parent, recursive, directories, limit), not cursor and limit <= _KEPT_ENTRIES
    is_kept &= len(keyed) - start >= limit
    entries = tuple(store.lists.get(key, ["<"], read, is_costly=True) if is_kept else read())
    return Page(entries, entries[-1].path if len(keyed) > start + limit else None)


@operation("GET", "/show")
def show(session: Session, ref: str, at: str | None = None) -> Resource:
    """Show all that is known about a resource, with its fields: now, or `at` a commit or a time."""
    return session.look(at, _shown, ref)


def _shown(view: View, ref: str) -> Resource:
    from kglake.model.owners import Owners, holder_of  # which `ls` does not need

    resource = resolve_even_gone(view, ref)
    if not any(view.has(*place) for place in [(resource,), *((None, edge, resource) for edge in EDGES)]):
        resource = resolve(view, ref)  # what a scan found gone is shown only while lineage leads from it
    trail = [resource]
    while len(trail) < _DEEPEST and (holder := holder_of(view, trail[0])) and holder not in trail:
        trail.insert(0, holder)
    within = tuple(ref_of(view, each) for each in trail[:-1])
    shown = _resource(view, Owners(view), Facts(view, resource), ref_of(view, resource), (resource,), within)
    status, sources = status_of(view, resource), deprecated_sources(view, resource)
    return replace(shown, checks=check_results(view, resource), status=status, deprecated_sources=sources)


def _fields(
    view: View, owners: Owners, facts: Facts, ref: str, trail: tuple[Term, ...], within: tuple[str, ...]
) -> tuple[Resource, ...]:
    if len(trail) > _DEEPEST:
        return ()
    members = {each: Facts(view, each) for each in facts.values[KGL.hasField] if each not in trail}
    ordered = sorted((said.get(KGL.position, int) or 0, each) for each, said in members.items())
    steps = field_steps(
        [(members[each].get(KGL.name) or "", at, bool(members[each].values[KGL.hasField])) for at, each in ordered]
    )
    mark = "." if "field" in facts.kinds() else "#"
    return tuple(
        _resource(view, owners, members[each], f"{ref}{mark}{step}", (*trail, each), (*within, ref))
        for (_, each), step in zip(ordered, steps, strict=True)
    )


def _file_count(view: View, facts: Facts, table: Term) -> int | None:
    count: int = facts.get(KGL.fileCount, int) or len(view.subjects(KGL.dataFileOf, table))
    return count or None


def _made_from(view: View, facts: Facts, resource: Term) -> tuple[str, ...]:
    sources = Asserted(view).objects(resource, PROV.wasDerivedFrom) if facts.values[PROV.wasDerivedFrom] else []
    return tuple(sorted(ref_of(view, each) for each in sources if each[0] != '"'))


def dialect_of(facts: Facts) -> Dialect | None:
    said = {name: facts.get(term, _DIALECT_TYPES.get(name.rpartition("_")[2], str)) for name, term in DIALECT.items()}
    return Dialect(**said) if any(value is not None for value in said.values()) else None


def _resource(
    view: View, owners: Owners, facts: Facts, ref: str, trail: tuple[Term, ...], within: tuple[str, ...]
) -> Resource:
    resource = trail[-1]
    owned = owners.named_on(resource)
    media_type, location = facts.get(DCAT.mediaType), facts.get(DCAT.downloadURL) or facts.get(KGL.location)
    is_field = "field" in facts.kinds()
    referring = view.subjects(KGL.references, resource) if is_field and view.has(p=KGL.references) else ()
    keys = [key for key, values in facts.values.items() if key in PROP and values]
    if not location and not is_field and (source := min(view.subjects(KGL.root, resource), default=None)):
        location = Facts(view, source).get(KGL.location)
    return Resource(
        ref=ref,
        iri=text_of(resource),
        kinds=facts.kinds(),
        name=facts.get(KGL.name) if facts.values[KGL.name] else name_of(view, resource) or None,
        title=facts.get(DCT.title),
        description=facts.get(DCT.description),
        tags=facts.labels(KGL.tag),
        effective_tags=facts.labels(KGL.effectiveTag),
        owners=owners.names(resource),
        owners_from=ref_of(view, owned) if owned and owned != resource else None,
        properties=facts.properties(),
        inherited_keys=tuple(sorted(PROP(key) for key in keys if not Asserted(view).has(resource, key))),
        location=location,
        media_type=media_type and media_type.removeprefix(MEDIA_TYPES),
        compression=facts.get(KGL.compression),
        size=facts.get(DCAT.byteSize, int),
        sha256=facts.get(KGL.sha256),
        etag=facts.get(KGL.etag),
        modified=facts.get(DCT.modified, datetime),
        dialect=dialect_of(facts),
        sheet=facts.get(KGL.sheet),
        row_count=facts.get(KGL.rowCount, int),
        file_count=None if is_field else _file_count(view, facts, resource),
        table_format=facts.get(KGL.tableFormat),
        table_version=facts.get(KGL.tableVersion),
        partition_key=facts.get(KGL.partitionKey),
        partition_value=facts.get(KGL.partitionValue),
        position=facts.get(KGL.position, int),
        data_type=facts.get(KGL.dataType),
        native_type=facts.get(KGL.nativeType),
        null_count=facts.get(KGL.nullCount, int),
        distinct_count=facts.get(KGL.distinctCount, int),
        distinct_is_estimate=bool(facts.get(KGL.distinctIsEstimate, bool)),
        is_partition_key=bool(facts.get(KGL.isPartitionKey, bool)),
        error=facts.get(KGL.scanError),
        warnings=tuple(sorted(map(text_of, facts.values[KGL.scanWarning]))),
        fields=_fields(view, owners, facts, ref, trail, within),
        within=within,
        suggested_tags=tuple(map(text_of, open_suggestions(view, resource))) if facts.values[KGL.suggestedTag] else (),
        quality_score=facts.number(KGL.qualityScore),
        rows_written=facts.get(KGL.rowsWritten, int),
        warning_count=facts.get(KGL.warningCount, int),
        error_count=facts.get(KGL.errorCount, int),
        made_by_run=min((RUN(each) for each in facts.values[PROV.wasGeneratedBy] if each in RUN), default=None),
        made_from=_made_from(view, facts, resource),
        blocked_tags=tuple(
            sorted(label_of(view, tag) for it in facts.values[KGL.block] for tag in view.objects(it, DCT.subject))
        ),
        gone=(resource in EXTERNAL or not is_field) and is_gone(view, resource),
        url=facts.get(DCAT.landingPage),
        table_kind=facts.get(KGL.tableKind),
        qualified_name=facts.get(KGL.qualifiedName),
        row_count_is_estimate=bool(facts.get(KGL.rowCountIsEstimate, bool)),
        not_null=bool(facts.get(KGL.notNull, bool)),
        in_primary_key=bool(facts.get(KGL.inPrimaryKey, bool)),
        references=tuple(sorted(ref_of(view, each) for each in facts.values[KGL.references] if each[0] != '"')),
        referenced_by=tuple(sorted(ref_of(view, each) for each in referring)),
        remotes=remote_records(facts.values[KGL.remoteRecord]),
    )
