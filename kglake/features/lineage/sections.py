"""The sections `sql` and `dbt` of `kglake.yaml`."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from pydantic import Field

from kglake.errors import NotFoundError
from kglake.features.lineage.import_api import Imports
from kglake.features.lineage.sql.imports import SqlImport
from kglake.features.lineage.withdrawals import Tool, list_imported, withdraw_import
from kglake.kernel.sections import Applied, Section, Text, Texts, TimedEntry, named_entries
from kglake.model.annotations import capped
from kglake.wording import count


class _Import(TimedEntry):
    path: Texts = Field(min_length=1)
    """Files or folders."""
    dialect: Text | None = None
    """Such as postgres, snowflake or tsql."""
    namespace: Text | None = None
    """Of the tables that the catalog lacks."""
    tables: dict[Text, Text] = Field(default_factory=dict)
    """The REFs of names in SQL."""
    encoding: Text | None = None
    fail_on_breaking: bool = False
    strict: bool = False


class _Importing(Section):
    model = named_entries(_Import, "path")
    read_each_other = True
    tool: Tool
    noun: str

    def present(self) -> Collection[str]:
        return self.run(list_imported, self.tool)

    def apply(self, key: str, entry: _Import) -> Applied:
        method: Callable[..., SqlImport] = getattr(Imports(self.context.connection), self.tool)
        options = entry.model_dump(exclude={"path", "every"})
        read = partial(method, *map(self.path, entry.path), dry_run=self.dry_run, **options)
        try:
            report = read()
        except NotFoundError:
            if not (entry.tables and self.context.is_behind):
                raise
            report = read(tables={})  # they may be those of a source that is not there yet
        counts = {self.noun: report.pipelines, "traced column": report.columns, "exposure": report.exposures}
        result = Applied.of(report, ", ".join(count(n, noun) for noun, n in counts.items() if n), report.names)
        untraced = capped([f"Not traced: {each.place}: {each.reason}" for each in report.problems])
        return replace(result, warnings=(*result.warnings, *untraced), errors=report.failures)

    def remove(self, thing: str) -> Applied:
        return Applied.of(self.run(withdraw_import, self.tool, thing, self.dry_run))


def _projects(files: Sequence[Path]) -> list[Path]:
    return [each.parent for each in files if each.name == "dbt_project.yml"]


class SqlSection(_Importing, key="sql"):
    """SQL scripts to derive lineage from, in groups by name."""

    order, tool, noun = 40, "sql", "file"

    @classmethod
    def draft(cls, folder: Path, files: Sequence[Path]) -> object:
        projects = _projects(files)
        scripts = [it for it in files if it.suffix.lower() == ".sql" and not any(map(it.is_relative_to, projects))]
        with_projects = {each.parts[:1] for each in projects}
        paths = sorted({it.as_posix() if it.parts[:1] in with_projects else it.parts[0] for it in scripts})
        return {"scripts": {"path": paths}} if paths else None


class DbtSection(_Importing, key="dbt"):
    """dbt projects by name, each as its folder or its `target` folder."""

    order, tool, noun = 45, "dbt", "model"

    @classmethod
    def draft(cls, folder: Path, files: Sequence[Path]) -> object:
        return {each.as_posix() if each.parts else folder.name: each.as_posix() for each in _projects(files)}
