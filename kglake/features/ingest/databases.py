"""What recording a scan has to do for the tables of databases: their addresses, estimates and views.

Each table holds its own addresses, and the source has no alias. A table is thus found after a rename, and whatever
characters its name has.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from hashlib import sha256
from urllib.parse import unquote
from zlib import crc32

from kglake.features.ingest.declarations import record_declarations
from kglake.kernel.operation import Edit
from kglake.model.labels import LONGEST_LABEL, clean_label, label_of
from kglake.model.plans import PlanWriter
from kglake.model.sources import Source
from kglake.model.tables import fields_of
from kglake.model.tree import Node
from kglake.sources import schemes
from kglake.sources.addresses import parts_of
from kglake.sources.databases import names, urls
from kglake.sources.files.descriptions import DatabaseObject, FieldDescription, TableDescription
from kglake.sources.files.locations import child_url
from kglake.store.marks import Asserted
from kglake.store.terms import Pair, Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL

# Statistics drift by themselves, and a scan of an unchanged database is to make no commit.
_DRIFT = 0.2
_VIEWS = ("view", "materialized view")


def settled(view: View, table: TableDescription, was: Node | None) -> TableDescription:
    """With what is stored, where this scan knows no better."""
    if was and table.database and table.database.is_unsampled:
        table = replace(table, fields=_with_earlier_suggestions(view, table.fields, was.iri))
    return _with_steady_estimate(table, was)


def _with_earlier_suggestions(
    view: View, fields: Sequence[FieldDescription], table: Term
) -> tuple[FieldDescription, ...]:
    earlier = fields_of(view, table)
    by_name = {each.source_name: each.iri for each in earlier}
    by_id = {text_of(id): each.iri for each in earlier for id in view.objects(each.iri, KGL.columnId)}

    def kept(field: FieldDescription) -> FieldDescription:
        was = by_id.get(field.column_id or "") or by_name.get(field.name)
        tags = map(text_of, view.objects(was, KGL.suggestedTag) if was else ())
        return replace(field, suggested_tags=tuple(sorted({*field.suggested_tags, *tags})))

    return tuple(map(kept, fields))


def _with_steady_estimate(table: TableDescription, was: Node | None) -> TableDescription:
    """With the stored number of rows, if the new one is only an estimate and is near it."""
    old = was.text(KGL.rowCount) if was and table.database and table.database.rows_are_estimated else None
    if not (was and table.database and old and old.isdigit() and was.facts[KGL.rowCountIsEstimate]):
        return table
    return replace(table, row_count=int(old)) if abs((table.row_count or 0) - int(old)) <= _DRIFT * int(old) else table


def fields_digest(table: TableDescription) -> Term | None:
    """It tells nothing of another table or of a cell: foreign keys are recorded apart, and kept values get none."""
    if any(each.sample for each in table.fields):
        return None
    said = ascii([[*(vars(each) | {"references": ()}).values()] for each in table.fields])
    return literal(sha256(said.encode()).hexdigest()[:24])


def _host(location: str, node: Node, table: DatabaseObject) -> str:
    """Its server, or the path of its file. BigQuery's tables are named without either."""
    if node.kind == "sheet" and node.parent:
        return "/" + unquote(child_url(location, node.parent.source_path).partition("://")[2]).lstrip("/")
    if not table.host and schemes.is_database(location):
        return urls.parse(location).database
    return "" if table.system == "bigquery" else table.host


def addressed(location: str, node: Node, table: DatabaseObject, own_names: Sequence[str]) -> list[Pair]:
    """What lets lineage find a table, or one of its partitions."""
    found = names.addresses(table.system, _host(location, node, table), own_names) if own_names else []
    return [(KGL.databaseAddress, literal(each)) for each in found]


def record_views(edit: Edit, source: Source, nodes: Sequence[Node], read: Mapping[Node, TableDescription]) -> None:
    """Trace the views that were read, and take back the lineage of what is no view any more."""
    objects = {node: table.database for node, table in read.items() if table.database}
    views = defaultdict[Node | None, dict[str, tuple[Term, DatabaseObject]]](dict)
    hosts: dict[Node | None, str] = {}
    for node, each in objects.items():
        if each.kind in _VIEWS:
            views[_file_of(node)][_pipeline_name(node)] = node.iri, each
            hosts[_file_of(node)] = _host(source.location, node, each)
    if views:
        from kglake.features.lineage.sql import database_views  # which loads the SQL parser

        tables = defaultdict[Node | None, dict[tuple[str, ...], Term]](dict)
        for node in (each for each in nodes if _file_of(each) in views):
            holder = node.parent if node.kind == "partition" and node.parent else node
            for name in edit.draft.objects(node.iri, KGL.qualifiedName):
                tables[_file_of(node)][parts_of(text_of(name))] = holder.iri
        databases = [database_views.Database(hosts[file], tables[file], found) for file, found in views.items()]
        database_views.record_views(edit, text_of(source.iri), databases)
    traced = {name for found in views.values() for name in found}
    drop_views(edit, source.iri, traced, {node.iri for node in objects})


def record_upload(edit: Edit, file: Term, sheets: Mapping[Term, TableDescription]) -> None:
    """The keys, comments and view lineage of an uploaded database. Without sheets, they are taken back.

    Nothing here has the file's path, which can change. Its views reach only its own tables, since anyone may upload.
    """
    root, origin = Node("file", "", "", iri=file), Term(f"<urn:kglake:origin:declared:{text_of(file)}>")
    read = {Node("sheet", it.sheet or "", it.sheet or "", root, term): it for term, it in sheets.items() if it.database}
    objects = {node: table.database for node, table in read.items() if table.database}
    kept = {it for term in sheets for it in (term, *edit.draft.objects(term, KGL.hasField))}
    for each in sorted({quad[0] for quad in edit.draft.base.match(g=origin)} - kept):
        edit.claims.annotate(origin, each, [])
    record_declarations(edit, origin, list(read), {node: read[node] for node, it in objects.items() if not it.error})
    views = {_pipeline_name(node): (node.iri, it) for node, it in objects.items() if it.kind in _VIEWS and not it.error}
    if views:
        from kglake.features.lineage.sql import database_views

        tables = {each.names: node.iri for node, each in objects.items()}
        database_views.record_views(edit, text_of(file), [database_views.Database(None, tables, views)])
    drop_views(edit, file, set(views), {node.iri for node, it in objects.items() if not it.error} if sheets else None)


def _pipeline_name(view: Node) -> str:
    """Its path. A label loses the spaces at its ends and its Unicode form, which can be all that sets a name apart."""
    name = view.path[-(LONGEST_LABEL // 2) :]
    return (
        name
        if name == view.path == clean_label(name, "A view's path")
        else f"{name.strip()[-80:]!a} {crc32(view.path.encode()):x}"
    )


def _file_of(node: Node) -> Node | None:
    return node.parent if node.kind == "sheet" else None


def drop_views(edit: Edit, owner: Term, traced: set[str], read: set[Term] | None) -> None:
    """Remove a source's or an upload's pipelines, but for those that were just `traced`. Without `read`, all go.

    That of a view which was not `read` stays while the view is there, or while other lineage still leads from it.
    """
    view = Asserted(edit.draft)
    pipelines = view.subjects(KGL.namespace, literal(text_of(owner)))
    if not (stale := {each for each in pipelines if label_of(view, each) not in traced}):
        return
    writer = PlanWriter(edit)
    made = {it: {end for plan in view.objects(it, KGL.followed) for end in writer.outputs(plan)} for it in stale}

    def is_needed(end: Term) -> bool:
        plans = (plan for step in view.subjects(KGL.input, end) for plan in view.objects(step, KGL.inPlan))
        return view.has(end, KGL.path) or any(view.object(plan, KGL.pipeline) not in stale for plan in plans)

    while read is not None and (
        kept := {it for it in stale if read.isdisjoint(made[it]) and any(map(is_needed, made[it]))}
    ):
        stale -= kept
    for pipeline in sorted(stale):
        writer.follow(pipeline, [])
        edit.claims.erase(pipeline)
    writer.finish()
