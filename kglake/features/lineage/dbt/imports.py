"""`import dbt`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace

from kglake.features.lineage.dbt.manifests import read_project
from kglake.features.lineage.sql.imports import Request, SqlImport, commit_import, import_name, schemas_of, unpacked
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Findings
from kglake.io.text import decode
from kglake.kernel.operation import Session, operation
from kglake.model.labels import clean_label
from kglake.store.documents import Document

_OTHER_TARGET = "All models are in other schemas than in the catalog, so they are compared with the tables that it has."


@operation("POST", "/import/dbt", scopes=["lineage"])
def import_dbt(
    session: Session,
    files: Sequence[Document],
    dialect: str | None = None,
    namespace: str | None = None,
    tables: Mapping[str, str] | None = None,
    dry_run: bool = False,
    fail_on_breaking: bool = False,
    strict: bool = False,
) -> SqlImport:
    """Import a dbt project from its manifest.json and, if given, its catalog.json, run_results.json and sources.json.

    They replace what the project said before, but for the lineage of models that dbt did not compile. The dialect and
    the namespace default to those of its adapter. `fail_on_breaking` and `strict` are as for SQL.
    """
    from kglake.features.lineage.dbt.models import ProjectTracer, dialect_of
    from kglake.features.lineage.dbt.recorder import ProjectRecorder

    documents, warnings = unpacked(files, session.settings), list[str]()
    project = read_project({each.name: decode(each.content, each.name, warnings=warnings) for each in documents})
    namespace, findings = clean_label(namespace or project.adapter or "dbt", "A namespace"), Findings()
    dialect = dialect.lower() if dialect else dialect_of(project)
    with session.read() as store:
        known = Tables(store, namespace, tables or {}, findings, any_database=True)
        tracer = ProjectTracer(project, dialect, store, namespace, known, findings)
        if dry_run and tracer.traced.places.return_to_stored_tables():
            warnings.append(_OTHER_TARGET)
        tracer.trace()
        traced = tracer.traced
        types = {traced.places.tables[id]: each for id, each in traced.types.items()}
        schemas = schemas_of(known, findings, types)
    known.note_unused()
    with session.edit() as edit:
        recorder = ProjectRecorder(session, edit, namespace, findings, project, traced)
        recorder.withdraw_aliases()
        recorder.place_columns(known.defined)
        recorder.follow()
        recorder.record(dialect)
        edit.warnings += warnings
        request = Request(f"Import the dbt project {project.name}", dialect, dry_run, fail_on_breaking, strict)
        report = commit_import(edit, recorder, findings, schemas, request)
    exposures = sum(each.is_enabled for each in project.exposures)
    names = (import_name(project.name, namespace),)
    return replace(report, kept=len(traced.unchanged), exposures=exposures, checks=recorder.checks, names=names)
