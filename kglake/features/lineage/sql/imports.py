"""`import sql` and `import dbt`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kglake.errors import InvalidInputError
from kglake.features.lineage.dbt.manifests import BUILT, read_project
from kglake.features.lineage.sql.projects import located
from kglake.features.lineage.sql.recorder import Recorder
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Findings, SqlProblem
from kglake.io.text import decode
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.labels import clean_label
from kglake.settings import MEGABYTE, Settings
from kglake.store.documents import Document, unpack
from kglake.store.vocabulary import ORIGIN


@dataclass(frozen=True)
class SqlImport(Outcome):
    """It counts the files or dbt models, the tables that they write, and the columns traced to a source."""

    pipelines: int = 0
    tables: int = 0
    columns: int = 0
    problems: tuple[SqlProblem, ...] = ()


@operation("POST", "/import/sql")
def import_sql(
    session: Session,
    files: Sequence[Document],
    dialect: str | None = None,
    namespace: str | None = None,
    tables: Mapping[str, str] | None = None,
    dry_run: bool = False,
) -> SqlImport:
    """Derive lineage from SQL scripts, as one commit. A file replaces the lineage of the earlier one of its name.

    `tables` gives the REFs of SQL names. Other tables that the catalog lacks are external, in `namespace`.
    """
    from kglake.features.lineage.sql.scripts import parse_scripts, trace_scripts

    namespace, findings, texts = clean_label(namespace or "sql", "A namespace"), Findings(), {}
    doubts: list[str] = []
    for document in _unpacked(files, session.settings):
        try:
            texts[document.name] = decode(document.content, located(document.name), warnings=doubts)
        except InvalidInputError as error:
            findings.unread[document.name] = str(error).replace(located(document.name), "It")
    scripts = parse_scripts(texts, dialect)
    with session.read() as store:
        known = Tables(store, namespace, tables or {}, findings)
        trace_scripts(scripts, known, findings)
    known.note_unused()
    with session.edit() as edit:
        recorder = Recorder(edit, namespace, findings)
        recorder.place_columns(known.defined)
        recorder.follow()
        edit.warnings += doubts
        names = ", ".join(file.name.rpartition("/")[2] for file in files)
        return _commit(edit, recorder, findings, f"Import SQL from {names}", dry_run)


@operation("POST", "/import/dbt")
def import_dbt(
    session: Session,
    files: Sequence[Document],
    dialect: str | None = None,
    namespace: str | None = None,
    tables: Mapping[str, str] | None = None,
    dry_run: bool = False,
) -> SqlImport:
    """Take lineage, descriptions, tags and meta from a dbt project's manifest.json and, if given, its catalog.json.

    They replace what the project said before. The dialect and the namespace default to those of its adapter.
    """
    from kglake.features.lineage.dbt.models import trace_project

    documents, doubts = _unpacked(files, session.settings), list[str]()
    project = read_project({each.name: decode(each.content, each.name, warnings=doubts) for each in documents})
    namespace, findings = clean_label(namespace or project.adapter or "dbt", "A namespace"), Findings()
    with session.read() as store:
        known = Tables(store, namespace, tables or {}, findings, any_database=True)
        trace_project(project, dialect, known, findings)
    known.note_unused()
    with session.edit() as edit:
        recorder = Recorder(edit, namespace, findings)
        recorder.place_columns(known.defined)
        recorder.follow()
        recorder.drop_others(tuple(f"{kind}.{project.name}." for kind in BUILT))
        recorder.describe(ORIGIN[f"dbt-{namespace}-{project.name}"])
        edit.warnings += doubts
        return _commit(edit, recorder, findings, f"Import the dbt project {project.name}", dry_run)


def _unpacked(files: Sequence[Document], settings: Settings) -> list[Document]:
    if not files or not all(file.name.strip() for file in files):
        raise InvalidInputError("Give at least one file, and a name for each.")
    unpacked, room = dict[str, Document](), settings.load_mb * MEGABYTE
    for file in dict.fromkeys(files):
        if file.name in unpacked:
            raise InvalidInputError(f"Two different files are named {file.name}. Nothing was stored.")
        unpacked[file.name] = unpack(file, settings, room)
        room -= len(unpacked[file.name].content)
    return list(unpacked.values())


def _commit(edit: Edit, recorder: Recorder, findings: Findings, message: str, dry_run: bool) -> SqlImport:
    recorder.finish()
    outcome = edit.commit(message, dry_run=dry_run, observed=True)
    targets = {write.target for writes in findings.pipelines.values() for write in writes}
    return SqlImport(
        **vars(outcome),
        pipelines=len(findings.pipelines),
        tables=sum(bool(each.term or each.path) for each in targets),
        columns=len(recorder.columns),
        problems=tuple(dict.fromkeys(findings.problems)),
    )
