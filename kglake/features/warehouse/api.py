"""`lake.warehouses`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

from kglake.features.sparql.queries import ResultFormat
from kglake.features.sparql.results import QueryResult, read_result
from kglake.features.warehouse import edits, views
from kglake.features.warehouse.design.yaml_reader import DesignReader
from kglake.features.warehouse.reports import WarehouseReport
from kglake.kernel.calls import Calls, forward
from kglake.kernel.user_files import PathLike, read_document, write_chunks


class Warehouses(Calls, under="warehouses"):
    sync = forward(edits.sync_warehouse)
    impact = forward(views.warehouse_impact)
    reviews = forward(views.list_reviews)
    approve = forward(edits.approve_review)
    reject = forward(edits.reject_review)
    ls = forward(views.list_warehouses)
    show = forward(views.show_warehouse)
    design = forward(views.warehouse_design)
    check = forward(views.check_warehouse)
    trace = forward(views.trace_warehouse)
    remove = forward(edits.remove_warehouse)
    run = forward(edits.run_warehouse)

    def define(
        self,
        design: PathLike | BinaryIO,
        *more: PathLike | BinaryIO,
        encoding: str | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> WarehouseReport:
        """Make a warehouse follow a design in YAML or RDF, and sync it. With RDF, `more` can hold its ontology.

        Rewriting or removing a process that a rejection has paused undoes the rejection, and so needs `force`.
        """
        files = [read_document(each, self._settings, encoding) for each in (design, *more)]
        doubts: list[str] = []
        if edits.is_yaml(files[0]):
            folder, files[0] = Path(files[0].name).parent, replace(files[0], name=Path(files[0].name).name)
            reader = DesignReader(files[0])
            named, doubts = reader.files(), reader.warnings
            files += [
                replace(read_document(folder / Path(it).expanduser(), self._settings, encoding), name=it)
                for it in named
            ]
        report = self._run(edits.define_warehouse, files, dry_run, force)
        return replace(report, warnings=(*doubts, *report.warnings))

    def answer(self, name: str, requirement: str) -> QueryResult:
        """Run a requirement's query."""
        return read_result(self._run(views.answer_requirement, name, requirement, None))

    def answer_to(self, output: PathLike | BinaryIO, name: str, requirement: str, *, format: ResultFormat) -> None:
        """Run a requirement's query, and write its result in a standard format."""
        write_chunks(output, self._run(views.answer_requirement, name, requirement, format).chunks)
