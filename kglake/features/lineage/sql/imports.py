"""`import sql`, and the report and the commit that `import dbt` shares with it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from kglake.errors import InvalidInputError, RefusedError
from kglake.features.lineage.gate import ColumnChange, Comparison, NewlySensitive, Schema, newly_sensitive
from kglake.features.lineage.gate_reports import change_in_words
from kglake.features.lineage.sql.projects import located
from kglake.features.lineage.sql.recorder import Recorder
from kglake.features.lineage.sql.tables import Tables
from kglake.features.lineage.sql.values import Findings, SqlProblem, Table
from kglake.io.text import decode
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.labels import clean_label
from kglake.settings import MEGABYTE, Settings
from kglake.store.collector import collector_paused
from kglake.store.documents import Document, unpack
from kglake.store.terms import Term
from kglake.wording import count

_MOST_CAUSES = 10


@dataclass(frozen=True)
class SqlImport(Outcome):
    """It counts the files or dbt models, the tables that they write, and the columns traced to a source.

    `kept` counts the dbt models that were not compiled and have not changed. `changes` and `newly_sensitive` are given
    in a dry run and with `fail_on_breaking`. `failures` say why a dry run fails the gate, and are empty if it passes.
    `names` are those of its scripts or its project, each as NAME in NAMESPACE.
    """

    pipelines: int = 0
    tables: int = 0
    columns: int = 0
    problems: tuple[SqlProblem, ...] = ()
    kept: int = 0
    exposures: int = 0
    checks: int = 0
    changes: tuple[ColumnChange, ...] = ()
    newly_sensitive: tuple[NewlySensitive, ...] = ()
    failures: tuple[str, ...] = ()
    names: tuple[str, ...] = ()


def import_name(name: str, namespace: str) -> str:
    return f"{name} in {namespace}"


@dataclass(frozen=True)
class Request:
    """How to commit an import."""

    message: str
    dialect: str | None
    dry_run: bool
    fail_on_breaking: bool
    strict: bool


@operation("POST", "/import/sql", scopes=["lineage"])
def import_sql(
    session: Session,
    files: Sequence[Document],
    dialect: str | None = None,
    namespace: str | None = None,
    tables: Mapping[str, str] | None = None,
    dry_run: bool = False,
    fail_on_breaking: bool = False,
    strict: bool = False,
) -> SqlImport:
    """Derive lineage from SQL scripts, as one commit. A file replaces the lineage of the earlier one of its name.

    `tables` gives the REFs of SQL names. Other tables that the catalog lacks are external, in `namespace`.
    With `fail_on_breaking` it fails if it would break what reads a column, and with `strict` if anything is untraced.
    """
    from kglake.features.lineage.sql.scripts import parse_scripts, trace_scripts

    namespace, findings, texts = clean_label(namespace or "sql", "A namespace"), Findings(), {}
    doubts: list[str] = []
    for document in unpacked(files, session.settings):
        try:
            texts[document.name] = decode(document.content, located(document.name), warnings=doubts)
        except InvalidInputError as error:
            findings.unread[document.name] = str(error).replace(located(document.name), "It")
    with collector_paused():
        scripts = parse_scripts(texts, dialect)
    with session.read() as store, collector_paused():
        known = Tables(store, namespace, tables or {}, findings)
        trace_scripts(scripts, known, findings)
        schemas = schemas_of(known, findings, _declared_types(findings))
    known.note_unused()
    with session.edit() as edit, collector_paused():
        recorder = Recorder(edit, namespace, findings)
        recorder.place_columns(known.defined)
        recorder.follow()
        edit.warnings += doubts
        names = ", ".join(file.name.rpartition("/")[2] for file in files)
        request = Request(f"Import SQL from {names}", dialect and dialect.lower(), dry_run, fail_on_breaking, strict)
        report = commit_import(edit, recorder, findings, schemas, request)
    return replace(report, names=tuple(sorted(import_name(each, namespace) for each in findings.scripts.values())))


def unpacked(files: Sequence[Document], settings: Settings) -> list[Document]:
    if not files or not all(file.name.strip() for file in files):
        raise InvalidInputError("Give at least one file, and a name for each.")
    found, room = dict[str, Document](), settings.load_mb * MEGABYTE
    for file in dict.fromkeys(files):
        if file.name in found:
            raise InvalidInputError(f"Two different files are named {file.name}. Nothing was stored.")
        found[file.name] = unpack(file, settings, room)
        room -= len(found[file.name].content)
    return list(found.values())


def schemas_of(known: Tables, findings: Findings, types: Mapping[Table, Mapping[str, str]]) -> dict[Term, Schema]:
    """The columns and types that tracing gives to the tables which the catalog has already."""
    columns = known.defined | dict.fromkeys(findings.declared.dropped, ((), True))
    return {
        term: Schema(*columns.get(table, ((), False)), types.get(table, {}))
        for table in {*columns, *types}
        if not table.is_temporary and (term := known.term(table))
    }


def _declared_types(findings: Findings) -> dict[Table, dict[str, str]]:
    return {
        table: {column: str(said["type"][1]) for column, said in facts.items() if said.get("type", ("", ""))[1]}
        for table, facts in findings.declared.facts.items()
    }


def commit_import(
    edit: Edit, recorder: Recorder, findings: Findings, schemas: Mapping[Term, Schema], request: Request
) -> SqlImport:
    """Unless it is a dry run, an import that fails the gate is refused."""
    recorder.finish()
    problems, failures = tuple(dict.fromkeys(findings.problems)), list[str]()
    is_compared = request.dry_run or request.fail_on_breaking
    changes = Comparison(edit.draft, problems, request.dialect).changes(schemas) if is_compared else ()
    causes = []
    if request.fail_on_breaking and (breaking := [each for each in changes if each.breaks]):
        failures.append(count(len(breaking), "breaking change"))
        causes += [f"{change_in_words(each)}, which breaks {each.breaks[0].ref}." for each in breaking[:_MOST_CAUSES]]
    if request.strict and problems:
        failures.append(f"{count(len(problems), 'problem')} in tracing")
        causes += [f"{each.place}: {each.reason}" for each in problems[:_MOST_CAUSES]]
    if failures and not request.dry_run:
        opening = f"Nothing was stored, because of {' and '.join(failures)}. A dry run gives the whole report."
        raise RefusedError("\n".join([opening, *causes]))
    outcome = edit.commit(request.message, dry_run=request.dry_run, observed=True)
    targets = {write.target for writes in findings.pipelines.values() for write in writes}
    return SqlImport(
        **vars(outcome),
        pipelines=len(findings.pipelines),
        tables=sum(bool(each.term or each.path) for each in targets),
        columns=len(recorder.columns),
        problems=problems,
        changes=changes,
        newly_sensitive=newly_sensitive(edit.draft) if is_compared else (),
        failures=tuple(failures),
    )
