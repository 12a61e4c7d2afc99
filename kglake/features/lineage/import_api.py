"""The calls of `lake.imports` that bring lineage: SQL, dbt and OpenLineage."""

from __future__ import annotations

import os
from collections.abc import Mapping
from pathlib import Path
from typing import BinaryIO

from kglake.errors import NotFoundError
from kglake.features.lineage import withdrawals  # noqa: F401  (it registers its routes)
from kglake.features.lineage.dbt.imports import import_dbt
from kglake.features.lineage.openlineage import imports as openlineage
from kglake.features.lineage.openlineage.imports import OpenLineageImport
from kglake.features.lineage.sql import imports
from kglake.features.lineage.sql.imports import SqlImport
from kglake.features.lineage.sql.projects import in_projects
from kglake.kernel.calls import Calls, forward, listing
from kglake.kernel.user_files import PathLike, read_documents
from kglake.store.documents import Document

_DBT_FILES = ("manifest.json", "catalog.json", "run_results.json", "sources.json")


def _artifacts(path: PathLike | BinaryIO) -> list[PathLike | BinaryIO]:
    """A folder holds them itself, or in `target`."""
    if not isinstance(path, str | os.PathLike) or not (folder := Path(path).expanduser()).is_dir():
        return [path]
    for each in (folder, folder / "target"):
        if (each / "manifest.json").is_file():
            return [file for name in _DBT_FILES if (file := each / name).is_file()]
    raise NotFoundError(f"{folder} holds no manifest.json. Make it with `dbt docs generate`.")


class Imports(Calls, under="imports"):
    alias = forward(openlineage.declare_alias)
    unresolved = listing(openlineage.list_unresolved)

    def openlineage(
        self, *paths: PathLike | BinaryIO, encoding: str | None = None, dry_run: bool = False
    ) -> OpenLineageImport:
        """Import OpenLineage events as one commit, from JSON, arrays, JSON lines, or folders of those."""
        documents = read_documents(paths, ["json", "jsonl", "ndjson"], self._settings, encoding)
        return self._run(openlineage.import_openlineage, documents, dry_run)

    def _read(self, *paths: PathLike | BinaryIO, encoding: str | None) -> list[Document]:
        return read_documents(paths, ["sql", "ddl", "hql"], self._settings, encoding)

    def sql(
        self,
        *paths: PathLike | BinaryIO,
        dialect: str | None = None,
        namespace: str | None = None,
        tables: Mapping[str, str] | None = None,
        encoding: str | None = None,
        dry_run: bool = False,
        fail_on_breaking: bool = False,
        strict: bool = False,
    ) -> SqlImport:
        """Derive lineage from SQL files, or folders of them, as one commit. Each replaces its earlier lineage.

        `tables` gives the REFs of SQL names. Other tables that the catalog lacks are external, in `namespace`.
        A dry run that fails `fail_on_breaking` or `strict` has `failures`. Any other such import is refused.
        """
        scripts = in_projects(self._read(*paths, encoding=encoding), paths)
        return self._run(imports.import_sql, scripts, dialect, namespace, tables, dry_run, fail_on_breaking, strict)

    def dbt(
        self,
        *paths: PathLike | BinaryIO,
        dialect: str | None = None,
        namespace: str | None = None,
        tables: Mapping[str, str] | None = None,
        encoding: str | None = None,
        dry_run: bool = False,
        fail_on_breaking: bool = False,
        strict: bool = False,
    ) -> SqlImport:
        """Import a dbt project's lineage, descriptions, owners, exposures and checks, from its `target` folder.

        A dry run that fails `fail_on_breaking` or `strict` has `failures`. Any other such import is refused.
        """
        documents = self._read(*(file for path in paths for file in _artifacts(path)), encoding=encoding)
        return self._run(import_dbt, documents, dialect, namespace, tables, dry_run, fail_on_breaking, strict)
