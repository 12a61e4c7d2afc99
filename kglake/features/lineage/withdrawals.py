"""Takes back what the import of a SQL script or of a dbt project has said."""

from __future__ import annotations

from typing import Literal, TypeAlias

from kglake.access.folders import ALIAS
from kglake.errors import NotFoundError
from kglake.features.lineage.dbt.manifests import BUILT, Project
from kglake.features.lineage.sql.imports import import_name
from kglake.features.lineage.sql.projects import origin_of
from kglake.features.lineage.sql.recorder import Recorder
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Findings
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.labels import Labels, label_of
from kglake.model.table_writer import TableWriter
from kglake.store.claims import PEOPLE
from kglake.store.marks import Asserted
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import ACCESS_GRAPH, DCT, EXTERNAL, HISTORY_GRAPH, KGL, ORIGIN, PIPELINE, PROV, RDF, RDFS

Tool: TypeAlias = Literal["sql", "dbt"]
_ENDS = (KGL.input, KGL.indirectInput, KGL.output)
# What any import says of a table or a field that it only names.
_OUTLINE = frozenset(
    {RDF.type, DCT.isPartOf, KGL.path, KGL.name, KGL.address, KGL.sqlName, KGL.hasField, KGL.position, KGL.gone}
)


def _imported(view: View, tool: Tool) -> dict[str, list[Term]]:
    """The pipelines of each script or project."""
    found: dict[str, list[Term]] = {}
    for pipeline, _, namespace, _ in sorted(each for each in view.match(p=KGL.namespace) if each[0] in PIPELINE):
        label, is_script = label_of(view, pipeline), view.has(pipeline, KGL.scriptPlace)
        kind, project, *_ = *label.split("."), ""
        if is_script if tool == "sql" else not is_script and kind in (*BUILT, "seed", "exposure"):
            found.setdefault(import_name(label if is_script else project, text_of(namespace)), []).append(pipeline)
    return found


@operation("GET", "/import/names", role="admin")
def list_imported(session: Session, tool: Tool) -> tuple[str, ...]:
    """List the SQL scripts or the dbt projects that were imported, each as NAME in NAMESPACE."""
    with session.read() as store:
        return tuple(_imported(store, tool))


@operation("POST", "/import/withdraw", role="admin")
def withdraw_import(session: Session, tool: Tool, name: str, dry_run: bool = False) -> Outcome:
    """Withdraw the lineage and descriptions of a SQL script or a dbt project, given as NAME in NAMESPACE.

    An external table that only it named goes too, or is marked as gone if anyone else has said something of it.
    """
    own, _, namespace = name.rpartition(" in ")
    with session.edit() as edit:
        view, findings = Asserted(edit.draft), Findings()
        pipelines = _imported(view, tool).get(name, [])
        plans = (plan for each in pipelines for plan in view.objects(each, KGL.followed))
        steps = [step for plan in plans for step in view.subjects(KGL.inPlan, plan)]
        named = {end for step in steps for role in _ENDS for end in view.objects(step, role)}
        if not own or not (pipelines or tool == "dbt"):
            raise NotFoundError(f"There is no import {name[:200]!r}.")
        if tool == "sql":
            named |= edit.claims.annotated_by(origin_of(pipelines[0]))
            findings.scripts[own], findings.pipelines[own] = own, []
            (recorder := Recorder(edit, namespace, findings)).follow()
            recorder.finish()
        else:
            named |= _empty_project(session, edit, own, namespace)
        for pipeline in pipelines:
            if not view.has(pipeline, KGL.followed) and not view.has(o=pipeline):
                _erase_if_plain(edit, pipeline)
        for table in sorted({table_of(view, each) for each in named if each in EXTERNAL}):
            _drop_if_unused(edit, table, ORIGIN[f"dbt+types-{namespace}-{own}"])
        Labels(edit.claims).tidy()
        return edit.commit(f"Withdraw the {tool} import {name}", dry_run=dry_run, observed=True)


def _empty_project(session: Session, edit: Edit, name: str, namespace: str) -> set[Term]:
    """Import it again without any node, so that lineage which others need stays. Gives what it had described."""
    from kglake.features.lineage.dbt.models import ProjectTracer
    from kglake.features.lineage.dbt.recorder import ProjectRecorder

    project, findings = Project(name, "", "", {}, (), (), (), True), Findings()
    described = edit.claims.annotated_by(ORIGIN[f"dbt-{namespace}-{name}"])
    tables = Tables(edit.draft.base, namespace, {}, findings)
    traced = ProjectTracer(project, None, edit.draft.base, namespace, tables, findings).traced
    recorder = ProjectRecorder(session, edit, namespace, findings, project, traced)
    recorder.record(None)
    recorder.finish()
    return described


def _erase_if_plain(edit: Edit, pipeline: Term) -> None:
    said = {quad[1] for quad in Asserted(edit.draft).match(pipeline)}
    if said <= {RDF.type, RDFS.label, KGL.namespace, KGL.scriptPlace, KGL.codeDigest}:
        edit.claims.erase(pipeline)


def _drop_if_unused(edit: Edit, table: Term, types: Term) -> None:
    """`types` is the origin of the types that the import gave its fields."""
    draft, view = edit.draft, Asserted(edit.draft)
    parts = reachable([table], lambda each: view.objects(each, KGL.hasField))
    links = [quad for each in parts for quad in view.match(o=each) if quad[0] not in parts]
    if not view.has(table, RDF.type, KGL.Table) or any(
        p in (*_ENDS, PROV.used, PROV.generated) for _, p, _, _ in links
    ):
        return
    for each in parts:
        edit.claims.annotate(types, each, [])
    said = [quad for each in parts for quad in draft.about(each) if quad[3] != HISTORY_GRAPH]
    # A match by name leaves that name as an alias.
    names = tuple(f"://{text_of(each).replace('/', '.')}" for each in view.objects(table, KGL.sqlName))
    said = [quad for quad in said if not (quad[1] == ALIAS and text_of(quad[2]).endswith(names))]
    if any(g in ORIGIN and g != PEOPLE and p in _OUTLINE for _, p, _, g in said) or edit.claims.keeper(table) != PEOPLE:
        return  # another import describes it
    if links or any(g == ACCESS_GRAPH or (p not in _OUTLINE and view.has(s, p, o)) for s, p, o, g in said):
        TableWriter(edit).set_gone(table, True)
    else:
        for each in parts:
            edit.claims.erase(each)
