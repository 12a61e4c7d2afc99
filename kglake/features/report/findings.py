"""Finds all that holds a tag. One walk from where it was assigned gives the evidence for every holder."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Literal, TypeAlias

from kglake.access.sensitivity import with_narrower
from kglake.errors import NotFoundError
from kglake.features.lineage.blind_spots import BlindSpot, Survey
from kglake.features.lineage.blocks import is_of_table
from kglake.features.lineage.names import is_in_flight, name_end, operation_of
from kglake.features.lineage.why import rule_giving, stop_reason, who_said
from kglake.model.concepts import find_concept
from kglake.model.facts import Facts
from kglake.model.labels import clean_label, label_of
from kglake.model.runs import Run
from kglake.reasoning.reasoner import stops_in
from kglake.store.known_tags import SENSITIVE_LABELS
from kglake.store.label_index import name_key
from kglake.store.marks import Asserted
from kglake.store.members import Members, is_field
from kglake.store.remains import gone_test
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, literal, text_of
from kglake.store.view import reachable
from kglake.store.vocabulary import DCAT, DCT, KGL, RDF, RUN, SKOS
from kglake.wording import count, some

Basis: TypeAlias = Literal["assigned", "inherited", "hidden", "inferred", "contains", "possible"]
# With whole paths, the report on a long chain would grow with the square of its length.
LONGEST_PATH = 12
_MOST_NAMED = 5


@dataclass(frozen=True)
class TagHolder:
    """Something that holds the tag, or one of the narrower `tags`. `evidence` says how in words.

    Its `basis` is `assigned`, `inherited` through lineage, inherited from a `hidden` source, or `inferred` from an
    axiom. A table or a file may instead be listed as it `contains` tagged fields, and a dashboard as `possible` if an
    untraced step lies between. `path` has the REFs from where the tag was assigned, `by` that actor, to here. Of a path
    of more than 11 `steps` it has the first REF and the last 11.
    """

    ref: str
    iri: str
    kind: str
    basis: Basis
    evidence: str
    tags: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    owners_from: str | None = None
    title: str | None = None
    location: str | None = None
    path: tuple[str, ...] = ()
    steps: int = 0
    by: str | None = None
    runs: tuple[str, ...] = ()


@dataclass(frozen=True)
class TagBlock:
    """A field that stops the tag. `sources` would pass it on to this field, and there may be none yet."""

    ref: str
    iri: str
    reason: str
    sources: tuple[str, ...]
    owners: tuple[str, ...]


@dataclass(frozen=True)
class TagReport:
    """Where a tag is as of a `commit`, or `at` the past state that was asked for. Lists are in the order of REFs.

    A file that is a table is among both `tables` and `files`. `dashboards` has all exposures, such as reports, and
    `others` the rest, such as folders and models.
    """

    tag: str
    narrower: tuple[str, ...]
    commit: str | None
    at: str | None
    fields: tuple[TagHolder, ...]
    tables: tuple[TagHolder, ...]
    files: tuple[TagHolder, ...]
    dashboards: tuple[TagHolder, ...]
    others: tuple[TagHolder, ...]
    blocks: tuple[TagBlock, ...]
    blind_spots: tuple[BlindSpot, ...]


def find(view: Store, tag: str, commit: str | None, at: str | None) -> TagReport:
    return _Search(view, tag).report(commit, at)


def _some(names: Iterable[str]) -> str:
    return some(sorted(names), _MOST_NAMED)


class _Search:
    def __init__(self, view: Store, tag: str) -> None:
        self._view, self._survey, self._stops = view, Survey(view), stops_in(view, DEFAULT_GRAPH)
        self._concept = concept = find_concept(view, tag := clean_label(tag, "A tag"))
        # An empty report on a misspelled tag would pass for a clean one.
        is_known = any(map(view.has, concept.terms)) or view.has(None, KGL.suggestedTag, literal(tag))
        if not is_known and name_key(tag) not in SENSITIVE_LABELS:
            raise NotFoundError(f"There is no tag {tag!r}. `kglake tag ls` lists them.")
        self._under = {each for term in concept.terms for each in with_narrower(view, term)}
        self._name, self._label = cache(partial(name_end, view)), cache(partial(label_of, view))
        self._last_run, self._assignment = cache(self._find_last_run), cache(self._find_assignment)
        self._operation, self._members, self._is_gone = cache(self._find_operation), Members.of(view), gone_test(view)
        self._held = defaultdict[Term, set[Term]](set)
        for term in self._under:
            for holder in view.subjects(KGL.effectiveTag, term):
                self._held[holder].add(term)
        self._source: dict[Term, Term] = {}
        self._paths: dict[Term, tuple[tuple[Term, ...], int]] = {}
        self._stopped = defaultdict[Term, dict[Term, Term]](dict)
        for predicate in (KGL.tag, KGL.tagFromHidden):
            self._spread({it for term in self._under for it in view.subjects(predicate, term)})
        self._spread(self._held)

    def _spread(self, origins: Iterable[Term]) -> None:
        """Give each holder that these lead to a shortest path from one of them, and note where the tag is stopped."""
        queue = sorted((each for each in origins if each not in self._paths and each in self._held), key=self._name)
        self._paths.update({each: ((each,), 0) for each in queue})
        for here in queue:  # grows as it is walked
            path, steps = self._paths[here]
            # A tag that is assigned to a struct covers its members, with no edge.
            inside = self._members.inside(here) if not steps and is_field(here) else ()
            for there in sorted([*self._view.subjects(KGL.derivedFrom, here), *inside]):
                stopped = [each for each in self._held[here] if not self._stops.lets_tag(there, each)]
                if stopped:
                    self._stopped[there][here] = min(stopped)
                if there in self._held and there not in self._paths and len(stopped) < len(self._held[here]):
                    is_shown = not is_in_flight(there)
                    longer = (path[0], *(path[1:] + (there,) * is_shown)[1 - LONGEST_PATH :])
                    self._paths[there], self._source[there] = (longer, steps + is_shown), here
                    queue.append(there)

    def report(self, commit: str | None, at: str | None) -> TagReport:
        survey = self._survey
        held = [each for each in self._held if not is_in_flight(each) and not self._is_gone(each)]
        found, inside = {each: self._holder(each) for each in held}, defaultdict[Term, list[Term]](list)
        for each in held:
            if (table := survey.table_of(each)) != each:
                inside[table].append(each)
        for table, fields in inside.items():
            names = _some(self._name(each).removeprefix(f"{self._name(table)}#") for each in fields)
            evidence, tags = f"Has {count(len(fields), 'tagged field')}: {names}.", self._tags(fields)
            if own := found.get(table):
                evidence, tags = f"{own.evidence} {evidence}", self._tags([table, *fields])
            found[table] = replace(own or self._plain(table, "contains"), evidence=evidence, tags=tags)
        for table, holder in sorted(found.items()):
            for file in self._files_of(table) if holder.kind != "field" else ():
                if file not in found:
                    evidence = f"Holds rows of {holder.ref}."
                    found[file] = replace(self._plain(file, "contains"), evidence=evidence, tags=holder.tags)
        found |= self._dashboards(found)
        lists = defaultdict[str, list[TagHolder]](list)
        for term, holder in sorted(found.items(), key=lambda each: (each[1].ref, each[0])):
            for name in self._lists_of(term, holder):
                lists[name].append(holder)
        return TagReport(
            self._concept.label,
            tuple(sorted({self._label(each) for each in self._under.difference(self._concept.terms)})),
            commit,
            at,
            **{name: tuple(lists[name]) for name in ("fields", "tables", "files", "dashboards", "others")},
            blocks=tuple(sorted(self._blocks(), key=lambda each: (each.ref, each.iri))),
            blind_spots=survey.of_tag(self._concept),
        )

    def _lists_of(self, term: Term, holder: TagHolder) -> list[str]:
        if holder.kind == "field":
            return ["fields"]
        classes = {"tables": KGL.Table, "files": KGL.File, "dashboards": KGL.Exposure}
        return [name for name, kind in classes.items() if self._view.has(term, RDF.type, kind)] or ["others"]

    def _files_of(self, table: Term) -> list[Term]:
        """The parts of a table, or the workbook or database file that it is in."""
        view = self._view
        around = [each for each in Asserted(view).objects(table, DCT.isPartOf) if view.has(each, RDF.type, KGL.File)]
        return view.subjects(KGL.dataFileOf, table) + around

    def _dashboards(self, found: dict[Term, TagHolder]) -> dict[Term, TagHolder]:
        """Those that did not inherit the tag, though they show a table that holds it or an untraced copy of one."""
        view = self._view
        tables = {term for term, holder in found.items() if holder.kind != "field"}
        dashboards: dict[Term, TagHolder] = {}
        near = reachable(tables, self._survey.untraced_from) if view.has(None, RDF.type, KGL.Exposure) else set()
        for table in sorted(near, key=lambda each: (each not in tables, self._name(each))):
            for each in view.subjects(KGL.derivedFrom, table):
                is_new = each not in found and each not in dashboards and each not in self._stopped
                if is_new and view.has(each, RDF.type, KGL.Exposure):
                    how = "holds the tag" if table in tables else "may have the tag through an untraced step"
                    holder = self._plain(each, "contains" if table in tables else "possible")
                    tags = found[table].tags if table in tables else ()
                    dashboards[each] = replace(holder, evidence=f"Shows {self._name(table)}, which {how}.", tags=tags)
        return dashboards

    def _tags(self, holders: Iterable[Term]) -> tuple[str, ...]:
        """The narrowest ones that each has."""
        narrowest = set()
        for tags in (self._held[each] for each in holders):
            broader = {it for tag in tags for it in self._view.objects(tag, SKOS.broader)} if len(tags) > 1 else set()
            narrowest |= tags - broader or tags
        return tuple(sorted(set(map(self._label, narrowest))))

    def _plain(self, resource: Term, basis: Basis) -> TagHolder:
        facts, owners = Facts(self._view, resource), self._survey.owners
        in_table, owned = self._survey.table_of(resource) != resource, owners.named_on(resource)
        return TagHolder(
            self._name(resource),
            text_of(resource),
            "field" if in_table else ("object", *facts.kinds())[-1],
            basis,
            "",
            owners=owners.names(resource),
            owners_from=self._name(owned) if owned and owned != resource else None,
            title=facts.get(DCT.title),
            location=facts.get(DCAT.downloadURL) or facts.get(KGL.location) or facts.get(DCAT.landingPage),
        )

    def _holder(self, resource: Term) -> TagHolder:
        path, steps = self._paths[resource]
        basis, by, origin = self._assignment(path[0])
        evidence, runs = f"{origin} it.", tuple[str, ...]()
        if resource in self._source:
            basis, made = "inherited", list(self._making(resource))
            runs = tuple(dict.fromkeys(run for _, run in made if run))
            how = f" by {_some(dict.fromkeys(name for name, _ in made))}" if made else ""
            source = self._name(path[-2]) if len(path) > 1 else self._name(path[0])
            evidence = f"From {source}{how}. {origin} {self._name(path[0])}."
            if gone := [self._name(each) for each in path if self._is_gone(each)]:
                evidence += f" {_some(gone)} {'is' if len(gone) == 1 else 'are'} gone, and this still holds that data."
        return replace(
            self._plain(resource, basis),
            evidence=evidence,
            tags=self._tags([resource]),
            path=tuple(map(self._name, path)),
            steps=steps,
            by=by,
            runs=runs,
        )

    def _find_assignment(self, origin: Term) -> tuple[Basis, str | None, str]:
        """How the first of a path has the tag, who assigned it, and the start of a sentence that its name ends."""
        if ruled := rule_giving(self._view, origin, self._under):
            return "inferred", None, f"The rule {ruled[0]} gives {self._label(ruled[1])} to"
        if tag := min(self._under.intersection(self._view.objects(origin, KGL.tag)), default=None):
            by = who_said(self._view, origin, KGL.tag, tag)
            return "assigned", by, f"{by or 'Someone'} assigned {self._label(tag)} to"
        if self._under.intersection(self._view.objects(origin, KGL.tagFromHidden)):
            return "hidden", None, "A source you cannot see gives the tag to"
        return "inferred", None, "An axiom gives the tag to"

    def _making(self, target: Term) -> Iterator[tuple[str, str | None]]:
        """The operations that brought the tag here from the last stored field, each with its latest run."""
        while source := self._source.get(target):
            for step in sorted(self._view.subjects(KGL.output, target)):
                if self._view.has(step, KGL.input, source):
                    yield self._operation(step)
            if not is_in_flight(target := source):
                return

    def _find_operation(self, step: Term) -> tuple[str, str | None]:
        found = operation_of(self._view, facts := Facts(self._view, step))
        plan = min(facts.values[KGL.inPlan], default=None)
        return " in ".join(filter(None, (found.name, found.pipeline))), self._last_run(plan) if plan else None

    def _find_last_run(self, plan: Term) -> str | None:
        runs = [each for each in self._view.subjects(KGL.followed, plan) if each in RUN]
        return RUN(max(runs, key=lambda run: (Run.read(self._view, run).time, run))) if runs else None

    def _blocks(self) -> Iterator[TagBlock]:
        """Where the tag arrives and is stopped, and people's blocks that would stop it."""
        view = self._view
        tags = {field: min(sources.values()) for field, sources in self._stopped.items()}
        for field in set(view.subjects(KGL.block, None)).difference(tags):
            causes = {each: cause for each in self._under if (cause := self._stops.cause(field, each))}
            # A table's own entry stands for those of its fields that the tag does not come to.
            if stopped := [each for each, cause in causes.items() if not is_of_table(view, field, cause[2])]:
                tags[field] = min(stopped)
        for field, tag in (each for each in tags.items() if not self._is_gone(each[0])):
            reason, owned = stop_reason(view, field, self._stops.cause(field, tag)), [field]
            if is_in_flight(field):
                ends = reachable([field], lambda it: view.subjects(KGL.derivedFrom, it) if is_in_flight(it) else ())
                owned = [each for each in ends if not is_in_flight(each)]
                reason += f" It is written to {_some(map(self._name, owned))}." * bool(owned)
            sources = tuple(sorted(map(self._name, self._stopped.get(field, ()))))
            owners = tuple(sorted({name for each in owned for name in self._survey.owners.names(each)}))
            yield TagBlock(self._name(field), text_of(field), reason, sources, owners)
