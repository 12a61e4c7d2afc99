"""Marks the external tables that an event dropped as gone, and the fields that a newer schema lacks.

What is gone follows from what is stored, never from the order of events. It keeps its tags and its edges.
"""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime

from kglake.features.lineage.openlineage.notes import Note, Notes
from kglake.kernel.operation import Edit
from kglake.model.refs import fold
from kglake.model.runs import Run
from kglake.model.table_writer import TableWriter
from kglake.model.tables import fields_of
from kglake.store.marks import Asserted
from kglake.store.terms import Term
from kglake.store.vocabulary import EXTERNAL, KGL, PROV, RUN

# The note with the names that some schema of a table listed, and that its latest does not.
UNLISTED = "schemaUnlisted"


def _names(schema: Note | None) -> set[str]:
    from kglake.features.lineage.openlineage.facets import Schema, columns_in  # here, so that a scan starts sooner

    return set(map(fold, columns_in(Schema.model_validate(schema.content)))) if schema and schema.content else set()


class Drops:
    """Call `finish` before the commit."""

    def __init__(self, edit: Edit, notes: Notes, writer: TableWriter) -> None:
        self._view, self._notes, self._writer = Asserted(edit.draft), notes, writer
        self._tables: dict[Term, set[str]] = {}
        self._written: set[Term] = set()

    def review(self, table: Term, offered: Mapping[str, Note]) -> None:
        """Before these facets are taken."""
        if table in EXTERNAL:
            names, held = self._tables.setdefault(table, set()), self._notes.of(table)
            for notes in (offered, held):
                names.update(notes[UNLISTED].content if UNLISTED in notes else ())
            schemas = [it["schema"] for it in (offered, held) if "schema" in it]
            if "schema" in offered and (schemas[0].content != schemas[-1].content or self._view.has(p=KGL.gone)):
                names.update(*map(_names, schemas))

    def write(self, table: Term) -> None:
        """An event names it as an output, so it is there, whoever dropped it before."""
        self._written.add(table)

    def finish(self) -> None:
        for table, names in sorted(self._tables.items()):
            if not self._view.has(table, KGL.path):  # it was merged into another
                continue
            state = self._notes.of(table).get("lifecycleStateChange")
            if state and state.content and state.content["lifecycleStateChange"].upper() == "DROP":
                runs = [*self._view.subjects(PROV.generated, table), *self._view.subjects(PROV.used, table)]
                dropped = datetime.fromisoformat(state.order)
                self._writer.set_gone(table, all(Run.read(self._view, it).time <= dropped for it in runs))
            elif state or table in self._written:
                self._writer.set_gone(table, False)
            if names:
                self._settle_fields(table, names)
        self._tables.clear()
        self._written.clear()

    def _settle_fields(self, table: Term, names: set[str]) -> None:
        """A schema without fields, or one that was withdrawn, says nothing of any."""
        schema = self._notes.of(table).get("schema")
        listed = _names(schema)
        # Producers differ in whether they list the members of a struct.
        opened = {name.rpartition(".")[0] for name in listed}
        unsaid = tuple(f"{name}." for name in listed - opened)
        self._notes.put(table, UNLISTED, Note("", sorted(names - listed)) if names - listed else None)
        for field in (each for each in fields_of(self._view, table) if fold(each.source_name) in names):
            name = fold(field.source_name)
            is_gone = bool(listed) and name not in listed and not name.startswith(unsaid)
            if schema and is_gone:
                is_gone = not self._is_written_since(field.iri, datetime.fromisoformat(schema.order))
            self._writer.set_gone(field.iri, is_gone)

    def _is_written_since(self, field: Term, time: datetime) -> bool:
        """Then the schema was not complete, as dbt's is not if it lists only the documented columns."""
        view = self._view
        plans = {plan for step in view.subjects(KGL.output, field) for plan in view.objects(step, KGL.inPlan)}
        runs = (Run.read(view, it) for plan in plans for it in view.subjects(KGL.followed, plan) if it in RUN)
        return any((run.ended or run.time) >= time for run in runs)
