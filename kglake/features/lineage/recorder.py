"""Records a run that a job declared, as one commit."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from difflib import get_close_matches
from functools import cache
from typing import Any

from kglake.errors import ConflictError, InvalidInputError, NotFoundError
from kglake.features.catalog.resources import Resource, show
from kglake.features.health.runs import Measures, watch_dropped_fields, watch_measures, watch_written_fields
from kglake.features.lineage.declarations import Declared, FieldRef, Policy, Said, check_policy, measures_of
from kglake.features.lineage.openlineage.adoption import adopt_named
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.concepts import Concept, find_concept
from kglake.model.facts import Facts
from kglake.model.labels import Labels, check_text, clean_label, label_of
from kglake.model.plans import End, InFlight, PlanStep, PlanWriter, in_flight_iri
from kglake.model.properties import PropertyValue, property_literal, put_properties, set_value
from kglake.model.refs import Resolver, ref_of
from kglake.model.table_writer import TableWriter
from kglake.store.draft import Draft
from kglake.store.label_index import name_key
from kglake.store.marks import Asserted
from kglake.store.members import Members
from kglake.store.plan_edges import table_of
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, literal, text_of
from kglake.store.vocabulary import KGL, PROV, RDF, RDFS, RUN, SKOS

_MOST_STEPS = 100_000


@dataclass(frozen=True)
class FieldMetadata:
    """`has_tag` says whether it has the tag that was asked about, if one was."""

    tags: tuple[str, ...]
    properties: Mapping[str, PropertyValue]
    has_tag: bool = False


class _Recorder:
    def __init__(self, edit: Edit) -> None:
        self._edit, self._draft, self._labels = edit, edit.draft, Labels(edit.claims)
        self.writer, self._tables = PlanWriter(edit), TableWriter(edit)
        self._found: dict[str, Term] = {}
        self._table_around = cache(Resolver(edit.draft).table_around)
        self._partly_written: set[Term] = set()
        self._members = Members.of(edit.draft)

    def resource(self, ref: str) -> Term:
        """A URL that the catalog does not know is an external dataset or object."""
        if ref not in self._found:
            resolver = Resolver(self._draft)
            found, (url, _, name) = resolver.find(ref), ref.partition("#")
            if not found and "://" in url:
                table = resolver.find(url) or self._tables.object(url)
                found = self._tables.field(table, name) if name else table
            self._found[ref] = found or resolver.resolve(ref)
        return self._found[ref]

    def end(self, given: FieldRef) -> End:
        if given.operation is not None and given.name is not None:
            return InFlight(given.operation, given.name)
        if given.table is None:
            raise InvalidInputError("A field needs its table, or else its name and the operation that makes it.")
        table = self._table_around(given.table) or self.resource(given.table)
        return table if given.name is None else self._tables.field(table, given.name)

    def nested(self, given: FieldRef) -> set[Term]:
        """The fields inside a struct or a list, whose values go wherever it goes."""
        end = self.end(given)
        return set() if isinstance(end, InFlight) else set(self._members.inside(end))

    def _says(self, step: Declared) -> tuple[Pair, ...]:
        tag, key = self._labels.tag, self._labels.key
        pairs = [(KGL.stops, each) for each in (*map(tag, step.stop_tags), *map(key, step.stop_keys))]
        pairs += [(KGL.passes, each) for each in (*map(tag, step.pass_tags), *map(key, step.pass_keys))]
        pairs += [(KGL.stops, KGL.AllMetadata)] * bool(step.stop_all or step.pass_tags or step.pass_keys)
        pairs += [(KGL.masks, literal(True))] * step.masks + [(KGL.tag, tag(each)) for each in step.tags]
        if step.masked_for:
            concept = find_concept(self._draft, clean_label(step.masked_for, "A tag"))
            pairs.append((KGL.maskedFor, literal(name_key(concept.label))))
        return (*pairs, *((key(name), property_literal(name, value)) for name, value in step.properties.items()))

    def steps(self, declared: Sequence[Declared]) -> list[PlanStep]:
        """With one more for each table that is written, from the tables that reach its fields."""
        if len(declared) > _MOST_STEPS:
            raise InvalidInputError(f"A run can declare at most {_MOST_STEPS:,} operations.")
        steps, sources = [], dict[End, set[Term]]()
        written: dict[Term, set[Term]] = {}
        for each in declared:
            inputs, outputs, indirect = (
                tuple(map(self.end, ends)) for ends in (each.inputs, each.outputs, each.indirect)
            )
            self._partly_written.update(filter(None, (self._table_around(it.table) for it in each.outputs if it.table)))
            about = each.keeps_properties, each.description, each.stage, self._says(each)
            steps.append(PlanStep(each.name, each.kind, inputs, outputs, indirect, *about))
            tables = {
                table
                for end in inputs
                for table in (sources.get(end, ()) if isinstance(end, InFlight) else [table_of(self._draft, end)])
            }
            for end in outputs:
                if isinstance(end, InFlight):
                    sources.setdefault(end, set()).update(tables)
                else:
                    written.setdefault(table_of(self._draft, end), set()).update(tables)
        return steps + [
            PlanStep("write", "write", tuple(tables - {table}), (table,)) for table, tables in written.items()
        ]

    def say(self, run: Term, said: Said) -> Term:
        edit, resource = self._edit, self.resource(said.ref)
        edit.claims.add([(resource, KGL.tag, self._labels.tag(tag), DEFAULT_GRAPH) for tag in said.tags])
        put_properties(edit, resource, said.properties)
        for predicate, value in measures_of(said).items():
            set_value(edit, resource, predicate, literal(value))
        if said.made:
            sources = list(map(self.resource, said.sources))
            self.writer.touches(run, sources, [resource])
            set_value(edit, resource, PROV.wasGeneratedBy, run)
            edit.claims.remove(Asserted(self._draft).match(resource, PROV.wasDerivedFrom), veto=False)
            edit.claims.add([(resource, PROV.wasDerivedFrom, each, DEFAULT_GRAPH) for each in sources])
        return resource

    def watch(self, said: Sequence[Said], written: set[Term], ended: datetime) -> None:
        """What was measured of a part of a table counts for the table."""
        latest: dict[Term, tuple[Term, dict[Term, Any]]] = {}
        for each in filter(measures_of, said):
            resource = self.resource(each.ref)
            latest.setdefault(resource, (self._table_around(each.ref) or resource, {}))[1].update(measures_of(each))
        names = KGL.rowsWritten, KGL.errorCount, KGL.warningCount, KGL.qualityScore
        measured = [Measures(resource, *map(values.get, names)) for resource, values in latest.values()]
        watch_measures(self._edit, written, measured, ended)

    def known(self, operations: Sequence[Declared], said: Sequence[Said]) -> set[Term]:
        """What a run named that the catalog already has."""
        refs = {end.table for each in operations for end in (*each.inputs, *each.indirect, *each.outputs)}
        found = set()
        for ref in filter(None, refs.union(*((each.ref, *each.sources) for each in said))):
            with suppress(InvalidInputError, NotFoundError):
                found.add(table_of(self._draft, Resolver(self._draft).resolve(ref)))
        return found

    def override(self, pipeline: Term, plan: Term, tables: set[Term]) -> set[Term]:
        """Supersede the pipeline's earlier plans, except where a file or partition that one wrote is still its work.

        A run that wrote only some files of a table replaces nothing there. Gives the outputs that no plan writes now.
        """
        tables = tables - self._partly_written
        view, replaced = Asserted(self._draft), set[tuple[Term, Term]]()
        for earlier in set(view.subjects(KGL.pipeline, pipeline)) - {plan}:
            runs = view.subjects(KGL.followed, earlier)
            for table in tables.intersection(outputs := self.writer.outputs(earlier)):
                if view.has(earlier, KGL.supersededFor, table):
                    continue
                inside = f"{ref_of(view, table)}/"
                made = (each for run in runs for each in view.subjects(PROV.wasGeneratedBy, run))
                if kept := next((path for each in made if (path := ref_of(view, each)).startswith(inside)), None):
                    self._edit.warnings.append(f"The lineage of an earlier run stays, since {kept} is from that run.")
                elif self._edit.authors.may_change_plan(earlier):
                    self.writer.supersede(earlier, table)
                    replaced.update((each, table) for each in outputs if table_of(view, each) == table)
                else:
                    self.writer.spare(earlier)

        def is_written(end: Term, table: Term) -> bool:
            plans = (each for step in view.subjects(KGL.output, end) for each in view.objects(step, KGL.inPlan))
            return not all(view.has(each, KGL.supersededFor, table) for each in plans)

        return {end for end, table in replaced if not is_written(end, table)}


@operation("GET", "/runs/input", scopes=["lineage"])
def show_input(session: Session, ref: str, exact: bool = False) -> Resource:
    """Show what a run reads at a REF.

    Unless it is `exact`, a part of a table, or a pattern for some of its files, stands for that table.
    """
    with session.read() as view:
        table = None if exact else Resolver(view).table_around(ref)
    return show(session, text_of(table) if table else ref)


@operation("POST", "/runs/record", scopes=["lineage"])
def record_run(
    session: Session,
    id: str,
    pipeline: str,
    started: datetime,
    ended: datetime,
    operations: Sequence[Declared] = (),
    said: Sequence[Said] = (),
    policy: Policy = "merge",
    failure: str | None = None,
) -> Outcome:
    """Record a run with its operations, and what it says of resources. After a `failure`, only what it used."""
    check_policy(policy)
    if ended.astimezone() < started.astimezone():
        raise InvalidInputError("A run cannot end before it starts.")
    with session.edit() as edit:
        if edit.draft.has(RUN[clean_label(id, "A run's id")]):
            raise ConflictError(f"There is already a run {id}. Choose another id.")
        recorder = _Recorder(edit)
        writer, job = recorder.writer, recorder.writer.pipeline(pipeline)
        run = writer.run(id, job, "complete" if failure is None else "failed", started.astimezone(), ended.astimezone())
        if failure is not None:
            set_value(edit, run, RDFS.comment, literal(check_text(failure, "A failure's description")))
            writer.touches(run, recorder.known(operations, said), ())
        else:
            steps = recorder.steps(operations)
            used, written = (
                {table_of(edit.draft, end) for ends in side for end in ends if not isinstance(end, InFlight)}
                for side in ([step.inputs + step.indirect for step in steps], [step.outputs for step in steps])
            )
            writer.touches(run, used, written)
            for table in written:
                set_value(edit, table, PROV.wasGeneratedBy, run)
            annotated = {table_of(edit.draft, recorder.say(run, each)) for each in said}
            writer.touches(run, annotated.difference(edit.draft.objects(run, PROV.generated)), ())
            recorder.watch(said, written, ended.astimezone())
            if steps:
                writer.follow(run, [plan := writer.plan(job, steps)])
                writer.confirm(plan, replaces=policy == "override")
                lost = recorder.override(job, plan, written if policy == "override" else set())
                watch_dropped_fields(edit)
                watch_written_fields(edit, {end for it in steps for end in it.outputs if isinstance(end, str)}, lost)
        writer.finish()
        adopt_named(edit)
        return edit.commit(f"Run {pipeline}{', which failed' * (failure is not None)}", observed=True)


def require_tag(draft: Draft, tag: str, concept: Concept) -> None:
    """A tag that this run only stops is not known by that."""
    if not any(draft.base.has(it, RDF.type) or draft.has(None, KGL.effectiveTag, it) for it in concept.terms):
        labels = {name_key(label_of(draft, it)) for it in draft.base.subjects(SKOS.inScheme, KGL.Tags)}
        close = get_close_matches(name_key(tag), labels, 1)
        hint = f"Did you mean {min(close)!r}?" if close else "Tag the fields first, or see `kglake tag ls`."
        raise NotFoundError(f"The catalog has no tag {tag!r}, so nothing would be masked. {hint}")


@operation("POST", "/runs/preview", writes=False, scopes=["lineage"])
def preview_fields(
    session: Session,
    fields: Sequence[FieldRef],
    operations: Sequence[Declared] = (),
    said: Sequence[Said] = (),
    tag: str | None = None,
) -> tuple[FieldMetadata, ...]:
    """Give the effective tags and properties that fields would have after these operations. Nothing is stored.

    It refuses a `tag` that neither the catalog nor these operations know.
    """
    with session.edit() as edit:
        recorder = _Recorder(edit)
        writer, job = recorder.writer, recorder.writer.pipeline("preview")
        writer.follow(job, [plan := writer.plan(job, recorder.steps(operations))])
        for each in said:
            recorder.say(job, Said(each.ref, each.tags, each.properties))
        terms = [in_flight_iri(plan, end) if isinstance(end, InFlight) else end for end in map(recorder.end, fields)]
        for given, term in zip(fields, terms, strict=True):
            if not edit.draft.has(term):
                raise InvalidInputError(f"No operation {given.operation!r} of this run makes a field {given.name!r}.")
        writer.finish()
        edit.commit("Preview", dry_run=True, observed=True)
        found, wanted = [], set[Term]()
        if tag is not None:
            require_tag(edit.draft, tag, concept := find_concept(edit.draft, tag))
            wanted.update(concept.terms)
        for given, term in zip(fields, terms, strict=True):
            parts = [Facts(edit.draft, each) for each in (term, *recorder.nested(given))]
            tags = {tag for facts in parts for tag in facts.labels(KGL.effectiveTag)}
            has_tag = any(not wanted.isdisjoint(facts.values[KGL.effectiveTag]) for facts in parts)
            found.append(FieldMetadata(tuple(sorted(tags)), parts[0].properties(), has_tag))
        return tuple(found)
