"""Raises and ends alerts, from the catalog as it is and from the commits since the last look."""

from __future__ import annotations

import re
import secrets
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field
from functools import cache

from kglake.access.sensitivity import is_sensitive
from kglake.errors import InvalidInputError
from kglake.features.alerts.outbox import Case, Cause, Kind
from kglake.features.health.findings import is_listed, matters
from kglake.features.schemas.breaches import NonConforming
from kglake.model.checks import CHECK, read_result
from kglake.store.log import Record
from kglake.store.patch import split_nquads
from kglake.store.plan_edges import table_of
from kglake.store.remains import is_gone
from kglake.store.terms import Pair, Term, iri, is_literal, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, DQV, KGL, PLAN, RDFS

# Seconds after an alert was raised in which a new finding still counts as its cause, seen again: by another tool on
# the same table, or on a table downstream, which a daily job reaches within a day.
_SAME_LOAD, _DOWNSTREAM = 3600, 86_400
_WANTED_ROW = re.compile(
    rb"[AD] \S+ <urn:kglake:vocab:(failsCheck|atRiskFrom|effectiveTag)> |A <urn:kglake:check:\S+ \S+#comment> "
)
HELD = "held"


@dataclass
class Events:
    """What some commits show that the present may not: a check that failed for a while, and which tags are new.

    By result, `began` has the time and the words of its last failure, and `risks` what it put at risk.
    """

    began: dict[Term, tuple[float, str | None]] = field(default_factory=dict)
    risks: defaultdict[Term, set[Term]] = field(default_factory=lambda: defaultdict(set))
    arrived: set[Pair] = field(default_factory=set)

    @classmethod
    def of(cls, records: Iterable[Record]) -> Events:
        events, lost = cls(), set[Pair]()
        for record in records:
            rows = [row for some in record.rows() for row in some if _WANTED_ROW.match(row)]
            sides = (split_nquads(b"".join(row[2:] for row in rows if row[:1] == side)) for side in (b"D", b"A"))
            removed, added = ([quad[:3] for quad in side if not quad[3]] for side in sides)
            gone, come = ({(s, o) for s, p, o in side if p == KGL.effectiveTag} for side in (removed, added))
            events.arrived, lost = (events.arrived - gone) | (come - lost), (lost - come) | (gone - events.arrived)
            words = {s: text_of(o) for s, p, o in added if p == RDFS.comment}
            for s, p, o in added:
                if p == KGL.failsCheck:
                    events.began[o] = record.header.time.timestamp(), words.get(o)
                elif p == KGL.atRiskFrom:
                    events.risks[o].add(s)
        return events


def breaches_of(resources: Iterable[NonConforming]) -> set[Cause]:
    """One for each resource and each policy, schema or rule that it breaks."""
    texts = defaultdict[tuple[Term, str], list[str]](list)
    for each in resources:
        try:
            place = iri(each.iri)
        except InvalidInputError:  # a blank node or a value, which has no owner
            continue
        for problem in each.problems:
            what = (
                f"the policy {problem.policy} of {problem.schema}"
                if problem.policy
                else f"the schema {problem.schema}"
                if problem.schema
                else "a directory's rule"
                if problem.directory
                else "the strict mode"
            )
            texts[place, what].append(problem.summary)
    return {Cause(place, what, text=" ".join(found)[:300]) for (place, what), found in texts.items()}


def _resources(view: View, subject: Term, predicate: Term) -> list[Term]:
    """Raw RDF can put a literal in the place of any resource."""
    return [each for each in view.objects(subject, predicate) if not is_literal(each)]


class Look:
    """It changes the `cases` that are not settled, and adds to them. The view is the whole catalog."""

    def __init__(self, view: View, cases: list[Case], now: float) -> None:
        self._view, self.cases, self._now = view, cases, now

    def _raise(self, kind: Kind, causes: Iterable[Cause] = (), time: float | None = None) -> Case:
        self.cases.append(case := Case(secrets.token_hex(8), kind, time or self._now, causes=set(causes)))
        return case

    def _open(self, kind: Kind) -> list[Case]:
        return [each for each in self.cases if each.kind == kind and not each.ended]

    def _end(self, kind: Kind, lasts: Callable[[Cause], bool]) -> set[tuple[Term, str]]:
        """Mark what is over, and end the alerts whose roots all are. Gives what those that stay open still tell of."""
        told = set()
        for case in self._open(kind):
            over = {each for each in case.causes if each.what and not each.is_over and not lasts(each)}
            case.causes = (case.causes - over) | {each._replace(is_over=True) for each in over}
            if all(each.is_over for each in case.having("root")):
                case.ended = self._now
            else:
                told |= {(each.place, each.what) for each in case.causes if not each.is_over}
        return told

    def _follow(self, kind: Kind, present: Collection[Cause]) -> dict[str, list[Cause]]:
        """End what is not among those present. Gives the new ones, by what they tell of."""
        keys, new = {(each.place, each.what) for each in present}, defaultdict[str, list[Cause]](list)
        told = self._end(kind, lambda each: (each.place, each.what) in keys)
        for each in sorted(present):
            if (each.place, each.what) not in told:
                new[each.what].append(each)
        return new

    def breaches(self, present: Collection[Cause]) -> None:
        for causes in self._follow("breach", present).values():
            self._raise("breach", causes)

    def reviews(self) -> None:
        view = self._view
        waiting = view.subjects(KGL.decisionState, literal("waiting"))
        present = [Cause(place, each) for each in waiting for place in _resources(view, each, KGL.inWarehouse)]
        present += [Cause(each, HELD) for each in view.subjects(KGL.awaitsRelease, None, ACCESS_GRAPH)]
        for what, causes in self._follow("review", present).items():
            subjects = _resources(view, Term(what), KGL.denotes) if what != HELD else []
            self._raise("review", [*causes, *(Cause(each, role="affected") for each in subjects if view.has(each))])

    def sensitive_tags(self, events: Events) -> None:
        view, matters = self._view, cache(lambda tag: is_sensitive(self._view, tag))
        found = [
            Cause(place, tag)
            for place, tag in events.arrived
            if matters(tag) and place not in PLAN and view.has(place, KGL.effectiveTag, tag)
            if not is_gone(view, place)
        ]
        if found:
            self._raise("sensitive tag", found).ended = self._now

    def findings(self, events: Events, is_named: Callable[[Term], bool]) -> None:
        """One alert tells of all that a load broke in a table, and of what fails downstream because of that."""
        view = self._view
        failing = {o for _, _, o, _ in view.match(p=KGL.failsCheck) if o in CHECK and matters(view, o)}
        known = {it.what for case in self._open("finding") for it in case.causes if not it.is_over}
        told = {what for _, what in self._end("finding", lambda each: each.what in failing)}
        brief = {it for it in events.began.keys() - failing - known if view.has(it, DQV.computedOn)}
        brief = {each for each in brief if not view.has(each, KGL.mutedBy)}
        risks = {each: set(view.subjects(KGL.atRiskFrom, each)) for each in failing}
        risks |= {each: events.risks[each] for each in brief}
        if new := (failing - told) | brief:
            self._place(new, brief, risks, events)
        for case in self.cases:
            reached = set[Term]().union(*(risks.get(Term(it.what), ()) for it in case.having("root", "echo")))
            if not case.ended or any(each.what in brief for each in case.causes):
                reached -= {each.place for each in case.causes}
                case.causes |= {Cause(it, role="affected") for it in reached if is_listed(view, it) or is_named(it)}

    def _place(self, new: set[Term], brief: set[Term], risks: dict[Term, set[Term]], events: Events) -> None:
        view, results = self._view, cache(lambda each: read_result(self._view, each))
        table = cache(lambda each: min(_resources(view, each, DQV.computedOn), default=each))
        place = cache(lambda each: min(_resources(view, each, KGL.checkedField), default=table(each)))
        threats = defaultdict[Term, list[Term]](list)
        for threat, reached in risks.items():
            for each in reached:
                threats[each].append(threat)
        upstream = {
            each: [it for it in threats[place(each)] if table(it) != table(each) and place(it) not in risks[each]]
            for each in new
        }
        hosts = {
            it.what: case for case in self._open("finding") for it in case.having("root", "echo") if not it.is_over
        }
        on_table = defaultdict[Term, list[tuple[Case, Term]]](list)
        for case in self._open("finding"):
            for root in case.having("root"):
                on_table[table_of(view, root.place)].append((case, Term(root.what)))
        fresh: dict[tuple[Term, bool], Case] = {}
        for each in sorted(new, key=lambda each: (len(upstream[each]), each)):
            result, is_over = results(each), each in brief
            time, words = events.began.get(each, (self._now, None))
            text = f"{result.name}: {(words if is_over else result.detail) or 'failed'}"
            cause = Cause(place(each), each, "root", text[:1000], is_over)
            # Only a change of columns upstream explains one here.
            explaining = (it for it in upstream[each] if result.metric != "schema" or results(it).metric == "schema")
            above = [hosts[it] for it in explaining if it in hosts and time - hosts[it].raised < _DOWNSTREAM]
            above = [case for case in above if is_over or not case.ended]
            beside = [case for case, _ in on_table[table(each)] if time - case.raised < _SAME_LOAD]
            repeated = {case.id for case, root in on_table[table(each)] if results(root).by == result.by}
            if above:
                host, cause = above[0], cause._replace(role="echo")
            elif beside := [case for case in beside if case.id not in repeated]:
                host = beside[0]
            elif (key := (table(each), is_over)) in fresh:
                host = fresh[key]
            else:
                host = fresh[key] = self._raise("finding", time=min(time, self._now) if is_over else self._now)
                host.ended = self._now if is_over else None
            host.causes = {it for it in host.causes if it.what != each} | {cause}
            hosts[each] = host
