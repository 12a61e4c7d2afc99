"""Finds or makes the dataset for a name, describes it, and merges two that turn out to be one."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import suppress
from copy import copy

from kglake.access.holds import own_guard
from kglake.access.likeness import lineage
from kglake.errors import InvalidInputError
from kglake.features.health.measurements import move_measurements
from kglake.features.lineage.openlineage.drops import UNLISTED, Drops
from kglake.features.lineage.openlineage.notes import OL, Note, Notes
from kglake.features.lineage.openlineage.overwrites import OVERWRITTEN, PART, Overwrites
from kglake.kernel.operation import Edit
from kglake.model.labels import Labels, label_of
from kglake.model.locations import cataloged, externals_at
from kglake.model.plans import PlanWriter, steps_of
from kglake.model.refs import Resolver, fold, name_of, ref_of
from kglake.model.table_writer import TableWriter
from kglake.model.tables import Table, fields_of
from kglake.sources.addresses import STORES, address_of, key_of
from kglake.store.builtin import single_valued
from kglake.store.claims import PEOPLE
from kglake.store.literals import normalise
from kglake.store.marks import Asserted
from kglake.store.plan_edges import EDGES, LINEAGE_ORIGIN
from kglake.store.terms import DEFAULT_GRAPH, Pair, Quad, Term, literal
from kglake.store.vocabulary import DCT, EXTERNAL, GUARDS_GRAPH, KGL, ORIGIN, PROP, PROV, RDF, RDFS, RUN

_ORIGIN = ORIGIN["openlineage"]
_STRUCTURE = frozenset({
    RDF.type, KGL.path, KGL.name, KGL.hasField, KGL.position, KGL.dataType, KGL.nativeType, KGL.namespace, OL.alias,
    KGL.placeholderIn, KGL.address, KGL.sqlName, KGL.sourceName, DCT.isPartOf, KGL.gone,
})  # fmt: skip
_ENDS = frozenset({KGL.input, KGL.indirectInput, KGL.output})


def _is_folder_link(quad: Quad) -> bool:
    return quad[1] == DCT.isPartOf and quad[0] in EXTERNAL


def _preference(url: str) -> tuple[bool, int, str]:
    """An external dataset goes by the least of its names: a location before a name such as `db.table`."""
    return address_of(url).scheme not in STORES, url.rpartition("/")[2].count("."), url


class Datasets:
    """Call `finish` before the commit."""

    def __init__(self, edit: Edit, *, spare_inputs: bool = False) -> None:
        self._edit, self._draft, self._claims, self._view = edit, edit.draft, edit.claims, Asserted(edit.draft)
        self.notes, self.plans, self._labels = Notes(edit), PlanWriter(edit), Labels(edit.claims, observed=True)
        self.overwrites = Overwrites(edit, self.notes, self.plans, spare_inputs=spare_inputs)
        self.writer, self._spare_inputs = TableWriter(edit), spare_inputs
        self.drops = Drops(edit, self.notes, self.writer)

    def _say(self, subject: Term, pairs: Iterable[Pair]) -> None:
        self._claims.add([quad for p, o in pairs if not self._view.has(*(quad := (subject, p, o, DEFAULT_GRAPH)))])

    def find(self, url: str) -> Term:
        return self.writer.table(url)

    def field(self, table: Term, name: str) -> Term:
        try:
            return self.writer.field(table, name)
        except InvalidInputError:  # several differ from it only in case
            return self.writer.field(table, f"{name[:1000]} (ambiguous)")

    def is_spared(self, table: Term) -> bool:
        """Whether nothing may be said of this input."""
        return self._spare_inputs and (table not in EXTERNAL or self._draft.has(table, g=GUARDS_GRAPH))

    def input_field(self, table: Term, name: str) -> Term | None:
        """A placeholder needs the right to write its table."""
        if self.is_spared(table) and not self.known_field(table, name):
            self._edit.warnings.append(f"{ref_of(self._draft, table)} has no field {name!r}, so that was left out.")
            return None
        return self.field(table, name)

    def describe(self, subject: Term, offered: Mapping[str, Note]) -> None:
        """Take the facets of a dataset, job or run that are newer than those it has."""
        before = self._facets(subject)
        self.drops.review(subject, offered)
        for name in offered.keys() - {UNLISTED}:
            self.notes.offer(subject, name, offered[name])
        if (after := self._facets(subject)) != before:
            self._restate(subject, before, after)
        if "tags" in offered and self._edit.authors.has_accounts:  # even those that it has count as this account's too
            for name, pairs in self._statements({"tags": offered["tags"].content}, is_external=False).items():
                if target := self.known_field(subject, name) if name else subject:
                    self._draft.stated.update((target, p, o) for p, o in pairs)

    def _restate(self, subject: Term, before: Mapping[str, object], after: Mapping[str, object]) -> None:
        is_external, said = subject in EXTERNAL, dict[Term, list[Pair]]()
        old, new = (self._statements(each, is_external=is_external) for each in (before, after))
        for name in sorted({*old, *new}):
            if target := self._described(subject, name):
                said.setdefault(target, []).extend(new.get(name, ()))
        for target, pairs in said.items():
            quads = normalise([(target, p, o, DEFAULT_GRAPH) for p, o in pairs])
            self._claims.annotate(_ORIGIN, target, sorted(quad[1:3] for quad in quads))

    def _statements(self, facets: Mapping[str, object], *, is_external: bool) -> dict[str, list[Pair]]:
        from kglake.features.lineage.openlineage.facets import statements  # here, so that a scan starts sooner

        return statements(facets, self._labels, is_external=is_external)

    def _facets(self, subject: Term) -> dict[str, object]:
        from kglake.features.lineage.openlineage.facets import OF_DATASETS, OF_QUERIES

        return {
            name: note.content
            for name, note in self.notes.of(subject).items()
            if name in OF_DATASETS or name in OF_QUERIES
        }

    def _described(self, subject: Term, name: str) -> Term | None:
        if not name:
            return subject
        return self.field(subject, name) if subject in EXTERNAL else self.known_field(subject, name)

    def known_field(self, table: Term, name: str) -> Term | None:
        with suppress(InvalidInputError):
            return Resolver(self._draft).field(table, name)
        return None

    def identify(self, urls: Iterable[str]) -> None:
        """These are names of one dataset."""
        found = {each for url in urls for each in self._all_at(url)}
        externals = sorted(each for each in found if each in EXTERNAL)
        scanned = sorted(found.difference(externals))
        if len(scanned) > 1:
            refs = " and ".join(ref_of(self._draft, each) for each in scanned)
            self._edit.warnings.append(f"An event says that {refs} are one dataset. They stay apart.")
        fixed = [each for each in externals if self._draft.has(each, g=GUARDS_GRAPH) or not self._may_move(each)]
        target = scanned[0] if scanned else min(fixed or externals, key=lambda each: _preference(EXTERNAL(each)))
        for each in externals:
            if each != target and (obstacle := self.obstacle(each, target)):
                self.keep_apart(each, target, obstacle)
            elif each != target:
                self.merge(each, target)

    def _all_at(self, url: str) -> list[Term]:
        found = self.find(url)
        return [found, *(externals_at(self._draft, url) if found in EXTERNAL else ())]

    def holders_of(self, table: Term) -> list[Term]:
        """The table and its folders. A new external table is put in those only by the commit."""
        if table not in EXTERNAL or self._draft.has(table, KGL.address):
            return lineage(self._draft, table)
        above = address_of(ref_of(self._draft, table)).above()
        return [table, *(each for it in above for each in self._draft.subjects(KGL.address, literal(it.key)))]

    def obstacle(self, source: Term, target: Term, *, only_own: bool = False) -> str | None:
        """Why an external dataset cannot be merged into another. With `only_own`, admins are limited too."""
        draft = self._draft
        if guard := draft.object(source, KGL.guardedBy, GUARDS_GRAPH):
            guards = (
                own_guard(draft, it) or draft.object(it, KGL.guardedBy, GUARDS_GRAPH) for it in self.holders_of(target)
            )
            if next(filter(None, guards), None) != guard:
                return "they have different permissions. Place both under one directory, and declare an alias."
        if not self._may_move(source, only_own=only_own):
            return "other accounts recorded lineage or tags of that dataset. An admin's event or alias can join them."
        return None

    def keep_apart(self, source: Term, target: Term, obstacle: str) -> None:
        refs = " and ".join(ref_of(self._draft, each) for each in (source, target))
        self._edit.warnings.append(f"{refs} stay apart, so tags do not pass between them: {obstacle}")

    def _may_move(self, dataset: Term, *, only_own: bool = False) -> bool:
        """An ordinary account moves only a dataset whose lineage and tags are all its own."""
        authors, before = copy(self._edit.authors), Asserted(self._draft.base)
        authors.is_limited |= only_own
        if not authors.is_limited:
            return True
        ends = [dataset, *before.objects(dataset, KGL.hasField)]
        links = [quad for end in ends for quad in before.match(o=end)]
        said = [quad for end in ends for quad in before.match(end) if quad[1] in (KGL.tag, KGL.stops, *EDGES)]
        return (
            all(authors.may_change_run(s) for s, _, _, _ in links if s in RUN)
            and all(map(authors.may_change_plan, {it for s, _, _, _ in links for it in before.objects(s, KGL.inPlan)}))
            and all(authors.may_withdraw(quad[:3]) for quad in (*said, *(it for it in links if it[1] in EDGES)))
        )

    def merge(self, source: Term, target: Term) -> None:
        """Move all that is said of an external dataset, and every link to it, over to another dataset."""
        view, claims, fields = self._view, self._claims, self._view.objects(source, KGL.hasField)
        table, notes = Table.read(view, source), dict(self.notes.of(source))
        urls = table.urls if "://" in table.path else (EXTERNAL(source), *table.urls)
        self.notes.forget(source)
        if target in EXTERNAL and view.has(source, RDF.type, KGL.Table):
            self._say(target, [(RDF.type, KGL.Table)])
        for each in (source, *fields):
            claims.annotate(_ORIGIN, each, [])
        moved = {source: target}
        for each in fields:
            is_used = any(p != KGL.hasField for _, p, _, _ in view.match(o=each))
            if target in EXTERNAL or is_used or not _STRUCTURE.issuperset(view.describe(each)):
                moved[each] = self.field(target, name_of(view, each))
            elif known := self.known_field(target, name_of(view, each)):
                self._draft.moved[each] = known  # its tags come along with the notes
        self.move(moved)
        for each in fields:
            claims.erase(each)
        found = {url: cataloged(self._draft, url) for url in urls}
        own = key_of(ref_of(view, target))
        self.writer.alias(
            target, (url for url, it in found.items() if key_of(url) != own and not (it and it.table == target))
        )
        if any(each and each.is_part for each in found.values()):
            notes = {name: note for name, note in notes.items() if not name.startswith((OVERWRITTEN, PART))}
        self.describe(target, notes)
        for run in view.subjects(PROV.generated, target):
            self.overwrites.review(run)

    def join_fields(self, table: Term) -> None:
        """Merge the fields of an external table whose names differ only in case."""
        first: dict[str, Term] = {}
        plain = (each for each in fields_of(self._view, table) if not self._view.has(each.iri, KGL.hasField))
        moved = {it.iri: kept for it in plain if (kept := first.setdefault(fold(it.name), it.iri)) != it.iri}
        for each in moved:
            self._claims.annotate(_ORIGIN, each, [])
            self._claims.remove([(table, KGL.hasField, each, DEFAULT_GRAPH)], veto=False)
        if moved:
            self.move(moved)
            self._restate(table, {}, self._facets(table))

    def take_fields(self, table: Term) -> None:
        """A scanned table has gained fields, which lineage or facets may have named before."""
        placeholders = sorted(self._view.subjects(KGL.placeholderIn, table))
        found = {each: self._described(table, label_of(self._view, each)) for each in placeholders}
        moved = {old: new for old, new in found.items() if new and new != table}
        for each in moved:
            self._claims.remove(self._view.match(each, RDFS.label), veto=False)
        self.move(moved)
        self._restate(table, {}, self._facets(table))

    def move(self, moved: Mapping[Term, Term]) -> None:
        """Put each new table or field in the place of an old one, in plans and all else, and erase the old."""
        view, claims = self._view, self._claims
        self._draft.moved.update(moved)
        move_measurements(self._draft, moved)
        steps = {s for each in moved for s, p, _, _ in view.match(o=each) if p in _ENDS}
        plans = {plan for step in steps for plan in view.objects(step, KGL.inPlan)}
        for follower in sorted({each for plan in plans for each in view.subjects(KGL.followed, plan)}):
            self.replan(follower, moved)
        self.plans.finish()
        for old, new in moved.items():
            links = [quad for quad in view.match(o=old) if quad[1] != KGL.hasField and not _is_folder_link(quad)]
            claims.remove(links, veto=False)
            claims.add([(moved.get(s, s), p, new, g) for s, p, _, g in links])
            if view.has(old, DCT.description):
                claims.make_way(new, DCT.description)
            settled = _STRUCTURE.union(p for p in view.describe(new) if p in PROP or p in single_valued())
            held = {(p, moved.get(o, o)): by for (p, o), by in claims.holders(old).items() if p not in settled}
            # What dbt, Atlas or Collibra said stays theirs, to replace and never to be sent back.
            remote = {origin for by in held.values() for origin in by} - {PEOPLE, LINEAGE_ORIGIN, _ORIGIN}
            self._say(new, [pair for pair, by in held.items() if by - remote])
            for origin in sorted(remote):
                said = [pair for pair, by in (*claims.holders(new).items(), *held.items()) if origin in by]
                claims.annotate(origin, new, said)
        for each in moved:
            claims.erase(each)
        self.writer.forget_lookups()

    def replan(self, follower: Term, moved: Mapping[Term, Term], pipeline: Term | None = None) -> None:
        """Give a run or a pipeline its plans again, with ends that have moved or for another pipeline."""
        view, new, superseded = self._view, {}, list[Pair]()
        for plan in view.objects(follower, KGL.followed):
            owner = pipeline or view.object(plan, KGL.pipeline) or follower
            new[plan] = self.plans.plan(owner, steps_of(view, plan, moved))
            superseded += [(new[plan], moved.get(each, each)) for each in view.objects(plan, KGL.supersededFor)]
        self.plans.follow(follower, sorted(set(new.values())))
        self.overwrites.review(follower)
        for plan, table in superseded:
            self.plans.supersede(plan, table)
        for name, note in list(self.notes.of(follower).items()):
            if note.plan in new:
                self.notes.put(follower, name, note._replace(plan=new[note.plan]))

    def finish(self) -> None:
        self.overwrites.finish()
        self.plans.finish()
        self.drops.finish()
        self._labels.tidy()
