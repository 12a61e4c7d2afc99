"""`lake.warehouses`."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO, Literal

from kglake.features.sparql.queries import ResultFormat
from kglake.features.sparql.results import QueryResult, read_result
from kglake.features.warehouse import edits, views
from kglake.features.warehouse.decisions import Review
from kglake.features.warehouse.design.yaml_reader import DesignReader
from kglake.features.warehouse.impact.traces import Affected
from kglake.features.warehouse.reports import WarehouseReport
from kglake.features.warehouse.views import Warehouse, WarehouseCheck
from kglake.kernel.operation import Outcome, Runner
from kglake.kernel.user_files import PathLike, read_document, write_chunks
from kglake.settings import Settings


@dataclass(frozen=True)
class Warehouses:
    _run: Runner
    _settings: Settings

    def define(self, design: PathLike | BinaryIO, *more: PathLike | BinaryIO, dry_run: bool = False) -> WarehouseReport:
        """Make a warehouse follow a design in YAML or RDF, and sync it. With RDF, `more` can hold its ontology."""
        files = [read_document(each, self._settings) for each in (design, *more)]
        if edits.is_yaml(files[0]):
            folder, files[0] = Path(files[0].name).parent, replace(files[0], name=Path(files[0].name).name)
            named = DesignReader(files[0]).files()
            files += [replace(read_document(folder / Path(it).expanduser(), self._settings), name=it) for it in named]
        return self._run(edits.define_warehouse, files, dry_run)

    def sync(self, name: str, *, dry_run: bool = False) -> WarehouseReport:
        """Trace what has changed in its sources and design, apply its policies, and run what is affected."""
        return self._run(edits.sync_warehouse, name, dry_run)

    def impact(self, name: str) -> WarehouseReport:
        """What the changes that it has not yet followed would affect."""
        return self._run(views.warehouse_impact, name)

    def run(self, name: str, *processes: str, dry_run: bool = False) -> WarehouseReport:
        """Run these processes whole, paused ones too. Without any, run all, and undo edits by hand to its graph."""
        return self._run(edits.run_warehouse, name, processes, dry_run)

    def reviews(self, name: str, *, decided: bool = False) -> tuple[Review, ...]:
        """The events that wait for a decision, and with `decided` the others too."""
        return self._run(views.list_reviews, name, decided)

    def approve(self, name: str, review: int, reason: str | None = None, *, dry_run: bool = False) -> WarehouseReport:
        """Let the rest of a waiting event's policy go ahead."""
        return self._run(edits.approve_review, name, review, reason, dry_run)

    def reject(self, name: str, review: int, reason: str, *, dry_run: bool = False) -> WarehouseReport:
        """Keep the design and the data as they are. The processes that the review held are paused."""
        return self._run(edits.reject_review, name, review, reason, dry_run)

    def ls(self) -> tuple[Warehouse, ...]:
        """The warehouses, by name."""
        return self._run(views.list_warehouses)

    def show(self, name: str) -> Warehouse:
        """Its parts, the state of each process, and the policies in force."""
        return self._run(views.show_warehouse, name)

    def design(self, name: str, *, format: Literal["yaml", "turtle"] = "yaml") -> str:
        """Its design as it now is, with what policies changed."""
        return self._run(views.warehouse_design, name, format)

    def check(self, name: str) -> WarehouseCheck:
        """Check its consistency, run every requirement, and find what has no source or is not needed."""
        return self._run(views.check_warehouse, name)

    def trace(self, name: str, element: str, *, backward: bool = False) -> tuple[Affected, ...]:
        """What depends on a source, term, process, requirement or REF of the lake, or `backward` what it depends on."""
        return self._run(views.trace_warehouse, name, element, backward)

    def answer(self, name: str, requirement: str) -> QueryResult:
        """Run a requirement's query."""
        return read_result(self._run(views.answer_requirement, name, requirement, None))

    def answer_to(self, output: PathLike | BinaryIO, name: str, requirement: str, *, format: ResultFormat) -> None:
        """Run a requirement's query, and write its result in a standard format."""
        write_chunks(output, self._run(views.answer_requirement, name, requirement, format).chunks)

    def remove(self, name: str, *, dry_run: bool = False) -> Outcome:
        """Remove its design, data and reviews. Its sources stay."""
        return self._run(edits.remove_warehouse, name, dry_run)
