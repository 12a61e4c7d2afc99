"""The gate for pull requests: what an import would change in the columns of tables, and what that would break."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Literal

from kglake.access.sensitivity import is_sensitive
from kglake.features.lineage.names import is_in_flight, name_end, steps_between
from kglake.features.lineage.sql.values import SqlProblem
from kglake.model.facts import Facts
from kglake.model.labels import label_of
from kglake.model.owners import Owners
from kglake.model.refs import fold, ref_of
from kglake.model.tables import Field, fields_of
from kglake.store.draft import Draft
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, EXTERNAL, KGL, PIPELINE, RDF, RDFS

if TYPE_CHECKING:
    from kglake.features.contracts.promises import Promise

# The kind of a step that no longer runs, and stays on record since the data that it made is still held somewhere.
KEPT = "kept"
# The kinds of the steps that make a whole table, and so say which columns it has.
MAKING = ("create", "external")
_EDGES = (KGL.derivedFrom, KGL.influencedBy)


@dataclass(frozen=True)
class Broken:
    """A table, dashboard, report or contract that a change breaks: `directly`, or by what it is made from.

    `pipelines` are the dbt models or scripts that make it. A contract's `ref` is what it was set on.
    """

    ref: str
    kind: str
    title: str | None
    pipelines: tuple[str, ...]
    owners: tuple[str, ...]
    directly: bool


@dataclass(frozen=True)
class ColumnChange:
    """`old` and `new` are its names or its types. Without a `column`, the whole table is no longer made."""

    table: str
    column: str | None
    change: Literal["dropped", "renamed", "retyped"]
    old: str | None = None
    new: str | None = None
    breaks: tuple[Broken, ...] = ()


@dataclass(frozen=True)
class NewlySensitive:
    """A field, table or dashboard, and the sensitive tags that it gains."""

    ref: str
    tags: tuple[str, ...]
    owners: tuple[str, ...]


@dataclass(frozen=True)
class Schema:
    """The columns that an import gives a table, and whether those are all. `types` are by folded name."""

    columns: tuple[str, ...]
    is_complete: bool
    types: Mapping[str, str] = field(default_factory=dict)


class Comparison:
    """Compares the catalog with a draft whose plans and edges are written."""

    def __init__(self, draft: Draft, problems: Sequence[SqlProblem], dialect: str | None) -> None:
        self._before, self._after, self._problems, self._dialect = draft.base, draft, problems, dialect
        self._owners, self._dropped = Owners(draft), set[Term]()
        self._promised: dict[Term, list[Promise]] = {}

    def changes(self, schemas: Mapping[Term, Schema]) -> tuple[ColumnChange, ...]:
        """Those that break something come first."""
        before = self._before
        known = {table: each for table, each in schemas.items() if not before.has(table, KGL.gone)}
        abandoned = self._abandoned() | {it for it, each in known.items() if each.is_complete and not each.columns}
        lost = {table: self._lost(table, each) for table, each in known.items() if table not in abandoned}
        self._dropped = {each.iri for fields in lost.values() for each in fields}
        self._dropped |= self._with_members(abandoned)
        found = [
            ColumnChange(ref_of(self._before, table), None, "dropped", breaks=self._breaks(table, is_gone=True))
            for table in abandoned
        ]
        for table, fields in lost.items():
            found += [*self._dropped_or_renamed(table, known[table], fields), *self._retyped(table, known[table])]
        return tuple(sorted(found, key=lambda each: (not each.breaks, each.table, each.column or "")))

    def _with_members(self, holders: Collection[Term]) -> set[Term]:
        return reachable(holders, lambda each: self._before.objects(each, KGL.hasField))

    def _kinds_into(self, view: View, output: Term) -> set[str]:
        return {Facts(view, step).get(KGL.operationKind) for step in view.subjects(KGL.output, output)}

    def _abandoned(self) -> set[Term]:
        """The tables that go, or that no pipeline makes any more. Temporary ones, which have no address, are not."""
        before, after = self._before, self._after
        outputs = {o for _, p, o, g in after.removed if p == KGL.output and not g and not is_in_flight(o)}
        tables = {table_of(before, each) for each in outputs} - after.moved.keys()

        def kinds(view: View, table: Term) -> set[str]:
            ends = (table, *view.objects(table, KGL.hasField))
            return {kind for end in ends for kind in self._kinds_into(view, end)}

        tables = {it for it in tables if not kinds(before, it).isdisjoint(MAKING) and kinds(after, it) <= {KEPT}}
        return {
            each
            for each in tables.union(s for s, p, _, g in after.added if p == KGL.gone and not g)
            if (each not in EXTERNAL or before.has(each, KGL.address)) and before.has(each, RDF.type, KGL.Table)
        }

    def _columns(self, table: Term) -> list[Field]:
        """Those that it had. A table whose columns were never all known has those that a pipeline wrote."""
        fields = [each for each in fields_of(self._before, table) if not each.is_gone]
        if placed := [each for each in fields if each.position]:
            return placed
        return [each for each in fields if self._before.has(None, KGL.output, each.iri)]

    def _lost(self, table: Term, schema: Schema) -> list[Field]:
        """A scanned table still lists a column that an earlier import dropped, until its next scan."""
        names = set(map(fold, schema.columns))
        return [
            each
            for each in self._columns(table)
            if (schema.is_complete or self._after.has(each.iri, KGL.gone))
            and names.isdisjoint((fold(each.name), fold(each.source_name), fold(each.name).partition(".")[0]))
            and self._kinds_into(self._before, each.iri) != {KEPT}
        ]

    def _dropped_or_renamed(self, table: Term, schema: Schema, lost: list[Field]) -> Iterator[ColumnChange]:
        had = {fold(each.source_name) for each in self._columns(table)} if lost else set()
        added = {at: name for at, name in enumerate(schema.columns, 1) if lost and fold(name) not in had}
        sources = {fold(it.name): self._sources(self._after, it.iri) for it in fields_of(self._after, table) if added}
        for each in lost:
            # A new column takes its place if it is made from the same ones, or if that cannot tell and it stands there.
            old = self._sources(self._before, each.iri)
            same = [at for at, name in added.items() if old and sources.get(fold(name)) == old]
            at = same[0] if same else each.position if old <= self._dropped else None
            ref, breaks = ref_of(self._before, table), self._breaks(each.iri, is_gone=True)
            if at in added:
                yield ColumnChange(ref, each.name, "renamed", each.name, added.pop(at), breaks)
            else:
                yield ColumnChange(ref, each.name, "dropped", breaks=breaks)

    @staticmethod
    def _sources(view: View, column: Term) -> set[Term]:
        found = reachable([column], lambda it: view.objects(it, KGL.derivedFrom) * (it == column or is_in_flight(it)))
        return {each for each in found if each != column and not is_in_flight(each)}

    def _retyped(self, table: Term, schema: Schema) -> Iterator[ColumnChange]:
        """A scan spells types as its format does, so those compare by their family. Types guessed from text do not."""
        from kglake.features.lineage.column_types import column_type

        for each in fields_of(self._before, table) if schema.types else ():
            new, old = schema.types.get(fold(each.source_name)), Facts(self._before, each.iri).get(KGL.nativeType)
            if not new or new == old or not (old or self._promises(each.iri)):
                continue
            wanted = column_type(new, self._dialect)
            unmet = [it for it in self._promises(each.iri) if not it.allows(wanted, self._dialect)]
            if not old:
                differs = False
            elif table in EXTERNAL:
                differs = wanted.differs_from(column_type(old, self._dialect))
            else:
                differs = wanted.family != each.data_type and not {wanted.family, each.data_type} & {"unknown", None}
            if differs or unmet:
                breaks = self._contracts(unmet) + (self._breaks(each.iri, is_gone=False) if differs else ())
                old = old or unmet[0].physical_type or unmet[0].kinds[-1]
                yield ColumnChange(ref_of(self._before, table), each.name, "retyped", old, new, breaks)

    def _breaks(self, changed: Term, *, is_gone: bool) -> tuple[Broken, ...]:
        """What still reads it, and all that is made from that. A column that is itself dropped is its own change."""
        after, home = self._after, table_of(self._before, changed)
        first = {
            reader
            for end in self._with_members([changed])
            for reader in self._readers(end, is_gone=is_gone)
            if reader not in self._dropped and self._kinds_into(after, reader) != {KEPT}
        }
        direct = {table_of(after, each) for each in reachable(first, self._past_flight) if not is_in_flight(each)}
        blind = set(filter(partial(self._reads_unknown_columns, home), self._onward(home))) - {home}
        direct = (direct | blind) - {home}
        # A statement that names a missing column fails as a whole, so all of its table is stale.
        starts = self._with_members(direct) if is_gone else first | self._with_members(blind)
        reached = {table_of(after, each) for each in reachable(starts, self._onward) if not is_in_flight(each)}
        listed = (each for each in (direct | reached) - {home} if after.has(each, KGL.path))
        found = (self._broken(each, each in direct) for each in listed)
        contracts = self._contracts(self._promises(changed)) if is_gone else ()
        return contracts + tuple(sorted(found, key=lambda each: (not each.directly, each.ref)))

    def _promises(self, about: Term) -> list[Promise]:
        """What contracts promise of a table or of one of its fields."""
        if not self._before.has(None, KGL.boundTable, table := table_of(self._before, about)):
            return []
        if table not in self._promised:
            from kglake.features.contracts.promises import promises_on

            self._promised[table] = list(promises_on(self._before, table))
        return [each for each in self._promised[table] if each.about == about]

    def _contracts(self, promises: Sequence[Promise]) -> tuple[Broken, ...]:
        before, found = self._before, {}
        for each in promises:
            ref = ref_of(before, min(before.objects(each.contract, KGL.contractOn), default=each.about))
            name, owners = Facts(before, each.contract).get(RDFS.label), self._owners.names(each.about)
            found[each.contract] = Broken(ref, "contract", name, (), owners, True)
        return tuple(found.values())

    def _reads_unknown_columns(self, table: Term, reader: Term) -> bool:
        """As a Python model does, or a run without column lineage. SQL that was traced in full reads no others."""
        after = self._after
        steps = [it for it in steps_between(after, table, reader) if it.get(KGL.operationKind) != KEPT]
        if reader in self._dropped or after.has(reader, RDF.type, KGL.Exposure) or table_of(after, reader) != reader:
            return False
        plans = {plan for step in steps for plan in step.values[KGL.inPlan]}
        parts = [Facts(after, each) for plan in plans for each in after.subjects(KGL.inPlan, plan)]
        if any(part.get(KGL.operationKind) == "untraced" for part in parts):
            return not any(self._after.has(None, KGL.output, it) for it in after.objects(reader, KGL.hasField))
        if not plans:  # an edge that a person stated, unless it is only kept
            return not steps_between(after, table, reader)
        is_sql = all(each in PIPELINE for plan in plans for each in after.subjects(KGL.followed, plan))
        read = {it for part in parts for role in (KGL.input, KGL.indirectInput) for it in part.values[role]}
        return not is_sql and read.isdisjoint(after.objects(table, KGL.hasField))

    def _onward(self, end: Term) -> list[Term]:
        return [each for edge in _EDGES for each in self._after.subjects(edge, end)]

    def _past_flight(self, end: Term) -> list[Term]:
        return self._onward(end) if is_in_flight(end) else []

    def _readers(self, end: Term, *, is_gone: bool) -> Iterator[Term]:
        """Those that read it after the import, and those that lose their edge only because it is gone."""
        yield from self._onward(end)
        before = self._before
        for reader in {each for edge in _EDGES for each in before.subjects(edge, end)} if is_gone else ():
            if before.has(reader, RDF.type, KGL.Exposure):  # nobody knows which columns it uses
                yield from [reader] * self._after.has(reader, KGL.derivedFrom, table_of(before, end))
            elif not self._was_mended(end, reader):
                last = reachable([reader], lambda it: before.subjects(KGL.derivedFrom, it) * is_in_flight(it))
                yield from (each for each in last if not is_in_flight(each))

    def _was_mended(self, end: Term, reader: Term) -> bool:
        """Whether the import replaces the code that read it, by code that was traced without missing that name."""
        before = self._before
        plans = {plan for step in steps_between(before, end, reader) for plan in step.values[KGL.inPlan]}
        if not plans or any(self._after.has(None, KGL.followed, plan) for plan in plans):
            return False
        names = {label_of(before, it).rpartition("/")[2] for plan in plans for it in before.objects(plan, KGL.pipeline)}
        word = re.compile(rf"(?i)(?<!\w){re.escape(Facts(before, end).get(KGL.name) or '')}(?!\w)")
        return not any(name in each.place and word.search(each.reason) for each in self._problems for name in names)

    def _broken(self, table: Term, directly: bool) -> Broken:
        after, facts = self._after, Facts(self._after, table)
        steps = after.subjects(KGL.output, table) if "exposure" not in facts.kinds() else []
        plans = {plan for step in steps for plan in after.objects(step, KGL.inPlan)}
        pipelines = {label_of(after, each) for plan in plans for each in after.objects(plan, KGL.pipeline)}
        kind = (facts.kinds() or ("table",))[-1]
        title, owners = facts.get(DCT.title), self._owners.names(table)
        return Broken(ref_of(after, table), kind, title, tuple(sorted(pipelines)), owners, directly)


def newly_sensitive(draft: Draft) -> tuple[NewlySensitive, ...]:
    """From a draft whose inferences are made."""
    gained, owners = defaultdict[Term, set[Term]](set), Owners(draft)
    for s, p, o, g in draft.added:
        if p == KGL.effectiveTag and not g and not is_in_flight(s):
            gained[s].add(o)
    sensitive = {tag for tag in set[Term]().union(*gained.values()) if is_sensitive(draft, tag)}
    found = (
        NewlySensitive(name_end(draft, each), tuple(sorted(label_of(draft, it) for it in tags)), owners.names(each))
        for each, all_tags in gained.items()
        if (tags := all_tags & sensitive)
    )
    return tuple(sorted(found, key=lambda each: each.ref))
