"""Stores what was traced, as the plans of pipelines."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import reduce

from kglake.features.lineage.openlineage.adoption import adopt_named
from kglake.features.lineage.sql.declarations import Declarations
from kglake.features.lineage.sql.projects import place_of
from kglake.features.lineage.sql.values import NOTHING, Findings, Name, Source, Table, Use, Value, Write, member
from kglake.features.lineage.sql.versions import Versions
from kglake.kernel.operation import Edit
from kglake.model.labels import LONGEST_LABEL
from kglake.model.plans import End, InFlight, PlanStep, PlanWriter
from kglake.model.refs import fold
from kglake.model.table_writer import TableWriter
from kglake.model.tables import Tables, fields_of
from kglake.store.marks import Asserted
from kglake.store.plan_edges import LINEAGE_ORIGIN
from kglake.store.terms import DEFAULT_GRAPH, Term, literal
from kglake.store.vocabulary import EXTERNAL, KGL, RDF


class Recorder:
    """`columns` gathers the fields that have value lineage."""

    def __init__(self, edit: Edit, namespace: str, findings: Findings) -> None:
        self._edit, self._namespace, self._findings, self._writer = edit, namespace, findings, PlanWriter(edit)
        self._tables, self._catalog = TableWriter(edit), Tables(edit.draft)
        self._found: dict[tuple[Table, Name], tuple[Term | None, bool]] = {}
        self._terms: dict[Table, Term | None] = {}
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

    def _existing(self, table: Table, column: str = "") -> Term | None:
        """The table or its field, without making it."""
        term = self._terms.get(table) or table.term
        if not term and table.path:
            term = EXTERNAL[table.path] if table.is_temporary else self._catalog.at(table.path)
        if not term or not self._edit.draft.has(term, RDF.type):
            return None
        return self._tables.member(term, column) if column else term

    def _end(self, table: Table, steps: Name) -> tuple[Term | None, bool]:
        """The nested field, and whether it is the one. A scanned table that lacks it gives the nearest one above."""
        if (table, steps) not in self._found:
            names = [each for each in steps if each]
            end, is_exact = self._field(table, names[0]) if names else None, True
            for at in range(2, len(names) + 1) if end else ():
                if end and is_exact and (found := self._tables.member(end, names[at - 1])):
                    end = found
                elif end and table.path and not self._has_stated_edges(end):
                    end = self._field(table, ".".join(names[:at]))
                else:
                    is_exact = False
            self._found[table, steps] = end, is_exact
        return self._found[table, steps]

    def _has_stated_edges(self, field: Term) -> bool:
        """Unlike those of plans, they do not reach its members."""
        draft = self._edit.draft
        sources = Asserted(draft).objects(field, KGL.derivedFrom)
        return any(not draft.has(field, KGL.derivedFrom, each, LINEAGE_ORIGIN) for each in sources)

    def _ends(self, sources: Iterable[Source]) -> defaultdict[Use, set[Term]]:
        ends = defaultdict[Use, set[Term]](set)
        for source in sorted(sources, key=lambda each: each.steps):
            end, is_exact = self._end(source.table, source.steps)
            if end:
                use: Use = "value" if source.use in ("copy", "picked") else source.use
                ends["copy" if source.use == "copy" and is_exact and not source.into else use].add(end)
                if source.table in self._members:
                    ends[use].update(self._documented(source))
        return ends

    def _documented(self, source: Source) -> Iterator[Term]:
        """dbt documents a member of a struct as a column `address.zip`. These are the ones that a source holds."""
        opening = fold(".".join(filter(None, source.steps))) + "."
        for name in self._members.get(source.table, ()):
            if f"{fold(name)}.".startswith(opening) and name != source.steps[0]:
                yield from filter(None, [self._field(source.table, name)])

    def place_columns(self, defined: Mapping[Table, tuple[Name, bool]]) -> None:
        """The columns of an external table get positions if they are all known, so that a later import can expand *."""
        for table, (names, complete) in defined.items():
            if not table.path or not (term := self._table(table)) or term not in EXTERNAL:
                continue
            before = fields_of(self._edit.draft, term) if self._edit.draft.base.has(term) else []
            fields = [each for name in names if (each := self._field(table, name))]
            self._tables.order(term, fields if complete else ())
            kept = set(fields)
            for field in before:
                if field.iri in kept and field.is_gone:
                    self._tables.set_gone(field.iri, False)
                elif field.iri not in kept and complete and field.position:
                    self._tables.set_gone(field.iri, True)

    def follow(self) -> None:
        """Store each pipeline's plan, with its untraced statements, and then what its DDL declares."""
        findings = self._findings
        pipelines = self._with_unlisted_columns()
        paths = {name: self._member_paths(writes) for name, writes in pipelines.items()}
        steps = {name: [it for each in pipelines[name] for it in self._steps(each, paths[name])] for name in pipelines}
        untraced = defaultdict[str, list[PlanStep]](list)
        for name, step in self._untraced():
            untraced[name].append(step)
        terms = {name: self._writer.pipeline(name[-LONGEST_LABEL:], self._namespace) for name in pipelines}
        files = {name: file for file, name in findings.scripts.items()}
        versions = Versions(self._edit, self._writer, set(terms.values()), steps.values())
        for name, pipeline in terms.items():
            if name not in files:
                self._writer.follow(pipeline, versions.plans(pipeline, [*steps[name], *untraced[name]]))
            elif versions.replace(pipeline, steps[name], untraced[name], is_empty=not pipelines[name]):
                # Only then, or the import of another checkout would be a change.
                self._edit.claims.add([(pipeline, KGL.scriptPlace, place_of(files[name]), DEFAULT_GRAPH)])
        for file, reason in findings.unread.items():
            name = findings.scripts[file]
            step = PlanStep(name, "untraced", description=reason)
            versions.add_to(self._writer.pipeline(name, self._namespace), step)
        if scripts := {name: pipeline for name, pipeline in terms.items() if name in files}:
            Declarations(self._edit, self._tables, self._existing, versions).store(findings.declared, scripts)
        self._mark_dropped()

    def _mark_dropped(self) -> None:
        """Their lineage stays, so that tags still pass through them."""
        declared, base = self._findings.declared, self._edit.draft.base
        for table in {write.target for writes in self._findings.pipelines.values() for write in writes}:
            if table not in declared.dropped and (term := self._existing(table)) and base.has(term, KGL.gone):
                self._tables.set_gone(term, False)
        for table, column in (*((each, "") for each in declared.dropped), *declared.dropped_columns):
            if not table.is_temporary and (term := self._existing(table, column)):
                self._tables.set_gone(term, True)

    def _untraced(self) -> Iterator[tuple[str, PlanStep]]:
        """Each problem as an operation without outputs, whose inputs are the tables that it may concern."""
        findings, ambiguous = self._findings, defaultdict[str, dict[str, set[Table]]](dict)
        for name, writes in findings.pipelines.items():
            for tables in ({write.target, *write.reads} for write in writes):
                for table in (each for each in tables if not (each.term or each.path)):
                    ambiguous[table.name].setdefault(name, set()).update(tables)
        for problem in dict.fromkeys(findings.problems):
            place, concerned = problem.place, ambiguous.get(problem.place, {})
            if place in findings.statements:
                name, line, tables = findings.statements[place]
                place, concerned = f"{name}, line {line}", {name: tables}
            elif place in findings.pipelines:
                concerned = {place: {it for each in findings.pipelines[place] for it in (each.target, *each.reads)}}
            reason = "".join(each if each.isprintable() else " " for each in problem.reason)
            for name, tables in concerned.items():
                inputs = tuple(filter(None, map(self._existing, tables)))
                yield name, PlanStep(place[-LONGEST_LABEL:], "untraced", inputs, description=reason)

    def _with_unlisted_columns(self) -> dict[str, list[Write]]:
        """Where `*` reads a table of unknown columns, those that anything names on either side are passed on."""
        pipelines = self._findings.pipelines
        unknown = [each for writes in pipelines.values() for each in writes if each.result.rest or each.result.is_open]
        if not unknown:
            return pipelines
        named = defaultdict[Table, dict[str, str]](dict)
        for table in {it for each in unknown for it in (each.target, *each.result.rest)}:
            fields = fields_of(self._edit.draft, term) if (term := self._existing(table)) else []
            named[table] = {fold(each.name): each.name for each in fields if "." not in each.name}
        for write in (each for writes in pipelines.values() for each in writes):
            named[write.target] |= {fold(name): name for name, _ in write.result.columns}
            for source in (each for each in write.result.values | write.result.indirect if each.steps):
                named[source.table].setdefault(fold(source.steps[0]), source.steps[0])

        def passed(write: Write, table: Table) -> dict[str, str]:
            result = write.result
            return {k: it for k, it in named[table].items() if k not in result.without and result.named(k) is None}

        size = -1
        while size != (size := sum(map(len, named.values()))):
            for write in unknown:
                for table in write.result.rest:
                    named[write.target] = passed(write, table) | named[write.target]
                    if len(write.result.rest) == 1 and write.kind == "create":
                        named[table] = passed(write, write.target) | named[table]

        def completed(write: Write) -> Write:
            more = [
                (name, frozenset([Source(table, (name,))]))
                for table in write.result.rest
                for name in passed(write, table).values()
            ]
            if write.result.is_open:
                more += [
                    (it, member(write.result.anything or NOTHING, it)) for it in passed(write, write.target).values()
                ]
            return replace(write, result=replace(write.result, columns=(*write.result.columns, *more)))

        return {name: list(map(completed, writes)) for name, writes in pipelines.items()}

    def _member_paths(self, writes: Iterable[Write]) -> dict[tuple[Table, str], dict[Name, Name]]:
        """The members of the structs that a pipeline builds, by table and folded column. They become fields."""
        found = defaultdict[tuple[Table, str], dict[Name, Name]](dict)
        for write in writes:
            built = {
                (column, *(name for _, name in it.into))
                for column, value in write.result.columns
                for it in value
                if it.into
            }
            for column, *steps in sorted(built.union(self._findings.declared.members.get(write.target, ()))):
                path = tuple(filter(None, steps))
                for above in (path[:at] for at in range(1, len(path) + 1)):
                    if self._end(write.target, (column, *above))[1]:
                        found[write.target, fold(column)].setdefault(tuple(map(fold, above)), above)
        return found

    def _outputs(
        self, write: Write, paths: Mapping[tuple[Table, str], dict[Name, Name]]
    ) -> Iterator[tuple[Term, str, Value]]:
        """A member that one write of the plan fills takes nothing from its parent, so each write must fill it."""
        for column, value in write.result.columns:
            if output := self._field(write.target, column):
                yield output, column, value
            for path in paths.get((write.target, fold(column)), {}).values():
                if output := self._end(write.target, (column, *path))[0]:
                    yield output, ".".join((column, *path)), reduce(member, path, value)

    def _steps(self, write: Write, paths: Mapping[tuple[Table, str], dict[Name, Name]]) -> Iterator[PlanStep]:
        if not (target := self._table(write.target)):
            return
        kind, name = write.kind, f"{write.kind} {write.target.name}"[: LONGEST_LABEL - 10]
        if reads := {term for table in write.reads if (term := self._table(table))} - {target}:
            yield PlanStep(name, kind, tuple(reads), (target,))
        everywhere, influenced = self._ends(write.result.indirect)["indirect"], defaultdict(list)
        for output, column, value in self._outputs(write, paths):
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
            if "." in column and not (
                values or ends["copy"] - {output}
            ):  # a constant member takes nothing from its parent
                yield PlanStep(name, kind, (), (output,))
            influenced[frozenset((everywhere | ends["indirect"]) - {output})].append(output)
        yield from (PlanStep(name, kind, (), tuple(made), tuple(by)) for by, made in influenced.items() if by)

    def finish(self) -> None:
        self._writer.finish()
        adopt_named(self._edit)
