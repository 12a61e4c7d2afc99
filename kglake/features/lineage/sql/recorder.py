"""Stores what was traced, as the plans of pipelines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from kglake.errors import KglakeError
from kglake.features.lineage.openlineage.adoption import adopt_named
from kglake.features.lineage.sql.values import Findings, Name, Source, Table, Use, Write
from kglake.kernel.operation import Edit
from kglake.model.annotations import statements_of
from kglake.model.key_types import KeyTypes
from kglake.model.labels import LONGEST_LABEL, Labels
from kglake.model.plans import End, InFlight, PlanStep, PlanWriter
from kglake.model.refs import fold
from kglake.model.table_writer import TableWriter
from kglake.store.terms import Pair, Term, literal, text_of
from kglake.store.vocabulary import EXTERNAL, KGL, RDFS


class Recorder:
    """`columns` gathers the fields that have value lineage."""

    def __init__(self, edit: Edit, namespace: str, findings: Findings) -> None:
        self._edit, self._namespace, self._findings, self._writer = edit, namespace, findings, PlanWriter(edit)
        self._tables = TableWriter(edit)
        self._terms: dict[Table, Term | None] = {}
        self._pipelines: set[Term] = set()
        self.columns: set[Term] = set()
        self._members: dict[Table, list[str]] = defaultdict(list)
        for table, column, _ in findings.said:
            if table.path and column and "." in column:
                self._members[table].append(column)

    def _table(self, table: Table) -> Term | None:
        if not table.path:
            return table.term
        if table not in self._terms:
            tables, path = self._tables, table.path
            self._terms[table] = tables.temporary(path) if table.is_temporary else tables.table(path, table.sql_names)
        return self._terms[table]

    def _field(self, table: Table, name: str) -> Term | None:
        if not name or not (term := self._table(table)):
            return None
        return self._tables.member(term, name) or self._tables.field(term, name[:LONGEST_LABEL])

    def _ends(self, sources: Iterable[Source]) -> defaultdict[Use, set[Term]]:
        """A nested field that the catalog lacks is a value taken from the nearest one that it has."""
        ends = defaultdict[Use, set[Term]](set)
        for source in sorted(sources, key=lambda each: each.steps):
            if end := self._field(source.table, source.steps[0]):
                use = source.use
                for step in source.steps[1:]:
                    if not (child := self._tables.member(end, step)):
                        use = "value" if use == "copy" else use
                        break
                    end = child
                ends[use].add(end)
                ends["value" if use == "copy" else use].update(self._documented(source))
        return ends

    def _documented(self, source: Source) -> Iterator[Term]:
        """dbt documents a member of a struct as a column `address.zip`. These are the ones that a source holds."""
        opening = fold(".".join(source.steps)) + "."
        for name in self._members.get(source.table, ()):
            if f"{fold(name)}.".startswith(opening) and name != source.steps[0]:
                yield from filter(None, [self._field(source.table, name)])

    def place_columns(self, defined: Mapping[Table, tuple[Name, bool]]) -> None:
        """The columns of an external table get positions if they are all known, so that a later import can expand *."""
        for table, (names, complete) in defined.items():
            fields = [each for name in names if (each := self._field(table, name))]
            if (term := self._table(table)) and term in EXTERNAL:
                self._tables.order(term, fields if complete else ())

    def follow(self) -> None:
        for name, writes in self._findings.pipelines.items():
            steps = [step for write in writes for step in self._steps(write)]
            pipeline = self._writer.pipeline(name[-LONGEST_LABEL:], self._namespace)
            self._writer.follow(pipeline, [self._writer.plan(pipeline, steps)] if steps else [])
            self._pipelines.add(pipeline)

    def drop_others(self, openings: tuple[str, ...]) -> None:
        """Those pipelines of the namespace whose names begin so, and which were not found, lose their lineage."""
        draft = self._edit.draft
        for pipeline in sorted(set(draft.subjects(KGL.namespace, literal(self._namespace))) - self._pipelines):
            if any(text_of(label).startswith(openings) for label in draft.objects(pipeline, RDFS.label)):
                self._writer.follow(pipeline, [])

    def _steps(self, write: Write) -> Iterator[PlanStep]:
        if not (target := self._table(write.target)):
            return
        kind, name = write.kind, f"{write.kind} {write.target.name}"[: LONGEST_LABEL - 10]
        if reads := {term for table in write.reads if (term := self._table(table))} - {target}:
            yield PlanStep(name, kind, tuple(reads), (target,))
        everywhere, influenced = self._ends(write.result.indirect)["indirect"], defaultdict(list)
        for column, value in write.result.columns:
            if not (output := self._field(write.target, column)):
                continue
            ends = self._ends(value)
            values: set[End] = {*ends["value"] - {output}}
            if hashed := ends["hashed"] - {output}:
                between = InFlight(f"hash for {name}", column[:LONGEST_LABEL])
                yield PlanStep(between.operation, "hash", tuple(hashed), (between,), says=((KGL.masks, literal(True)),))
                values.add(between)
            for inputs, keeps in ((ends["copy"] - {output}, True), (values, False)):
                if inputs:
                    self.columns.add(output)
                    yield PlanStep(name, kind, tuple(inputs), (output,), keeps_properties=keeps)
            influenced[frozenset((everywhere | ends["indirect"]) - {output})].append(output)
        yield from (PlanStep(name, kind, (), tuple(made), tuple(by)) for by, made in influenced.items() if by)

    def describe(self, origin: Term) -> None:
        """Replace all that `origin` says of tables and columns. What people said or removed stays so."""
        claims, said = self._edit.claims, defaultdict[Term, list[Pair]](list)
        labels, types = Labels(claims, observed=True), KeyTypes(self._edit.draft)
        for table, column, row in self._findings.said:
            is_empty = not (row.description or row.tags or row.properties)
            if not is_empty and (subject := self._field(table, column) if column else self._table(table)):
                try:
                    joining, replacing = statements_of(labels, types, subject, row)
                    said[subject] += [*joining, *replacing.items()]
                except KglakeError as error:
                    self._findings.note(row.ref, f"Its description, tags and meta are left out. {error}")
        for subject in sorted(claims.annotated_by(origin).union(said)):
            claims.annotate(origin, subject, said[subject])
            claims.draft.stated.update((subject, p, o) for p, o in said[subject] if p == KGL.tag)
        labels.tidy()

    def finish(self) -> None:
        self._writer.finish()
        adopt_named(self._edit)
