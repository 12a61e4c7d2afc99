"""Says what a commit changed in a few sentences, such as "tagged shop/customers.csv#email as pii".

A summary is worked out from the commit's patch when it is read. An account is then told only its own part, and old
commits get a summary too.
"""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from heapq import nsmallest

from kglake.features.history.phrases import PARTS, PHRASES, is_routine, kind_among, label, noun, phrases_of
from kglake.model.iris import RESOURCE
from kglake.model.labels import label_of
from kglake.model.refs import name_of, ref_of
from kglake.store.declarations import is_declaration
from kglake.store.plan_edges import table_of
from kglake.store.terms import Quad, Term, decode, is_literal, literal, text_of
from kglake.store.traits import stated
from kglake.store.view import View
from kglake.store.vocabulary import (
    ACCESS_GRAPH,
    AGENT,
    DCT,
    DQV,
    EXTERNAL,
    KGL,
    OPERATIONS_GRAPH,
    PLAN,
    PROV,
    RDF,
    RDFS,
    RUN,
    SKOS,
    TAG,
    is_system_graph,
)
from kglake.wording import count

# A sentence names so many things and counts the rest. So many sentences of one kind are said one by one.
_NAMED, _LONGEST_VALUE, _MOST_SENTENCES = 3, 80, 20
_REMOVED, _ADDED = 0, 1
_EDGES = (KGL.derivedFrom, KGL.influencedBy)
# Of a new resource only these are told, since the rest just describes it.
_TOLD_OF_NEW = {KGL.tag, KGL.owner, KGL.checkStatus, KGL.scanError}
_NAMED_KINDS = {KGL.Table, KGL.File, KGL.Directory, KGL.Partition}
_PREFIXES = {kind: f"<{text_of(prefix)}" for kind, prefix in stated(KGL.iriPrefix)}
_DELETED = re.compile(r"@deleted-\d{8}T\d{6}Z")
_RANKS = {predicate: rank for rank, predicate in enumerate(PHRASES)}

# The values that a property lost, and those that it got.
_Sides = tuple[list[Term], list[Term]]


def summarize(view: View, removed: Iterable[Quad], added: Iterable[Quad]) -> tuple[str, ...]:
    """The quads are a commit's asserted ones and its bookkeeping. Resources go by their present names."""
    sentences = list(_Summary(view, removed, added).sentences())
    if len(sentences) > _MOST_SENTENCES:
        return (
            *sentences[: _MOST_SENTENCES - 1],
            f"made {count(len(sentences) - _MOST_SENTENCES + 1, 'other change')}",
        )
    return tuple(sentences)


def _listed(terms: Collection[Term], name: Callable[[Term], str]) -> str:
    """Only those that are shown get named, since naming reads the store."""
    names = sorted(set(map(name, nsmallest(_NAMED, terms))))
    if len(terms) > _NAMED:
        names.append(f"{len(terms) - _NAMED:,} more")
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))


def _plural(number: int, word: str) -> str:
    return f"{number:,} {word[:-1]}ies" if number != 1 and word.endswith("ry") else count(number, word)


class _Summary:
    def __init__(self, view: View, removed: Iterable[Quad], added: Iterable[Quad]) -> None:
        self._view, self._in_graphs = view, (Counter[Term](), Counter[Term]())
        self._facts = defaultdict[Term, dict[Term, _Sides]](dict)
        operations = list[Quad]()
        for side, quads in enumerate((removed, added)):
            for quad in quads:
                s, p, o, g = quad
                if g == OPERATIONS_GRAPH and side == _ADDED:
                    operations.append(quad)
                elif g and not is_system_graph(g):
                    self._in_graphs[side][g] += 1
                elif (not g and not is_declaration(quad)) or (g == ACCESS_GRAPH and p in PHRASES):
                    self._facts[s].setdefault(p, ([], []))[side].append(o)
        downloads = {s for s, p, o, _ in operations if (p, o) == (KGL.action, literal("download"))}
        self._downloaded = {o for s, p, o, _ in operations if p == PROV.used and s in downloads}
        # What came or went whole: its side, and its class.
        self._whole = {each: found for each in self._facts if (found := self._came_or_went(each))}

    def _sides(self, subject: Term, predicate: Term) -> _Sides:
        return self._facts.get(subject, {}).get(predicate, ([], []))

    def _came_or_went(self, subject: Term) -> tuple[int, Term] | None:
        """A file that turns out to be a table gets a class too, and keeps its name."""
        classes, names = self._sides(subject, RDF.type), self._sides(subject, KGL.name)
        for side in (_ADDED, _REMOVED):
            kind = None if classes[1 - side] else kind_among(set(classes[side]))
            if kind and (names[side] or kind not in _NAMED_KINDS):
                return side, KGL.Topic if kind == SKOS.Concept and subject.startswith(_PREFIXES[KGL.Topic]) else kind
        return None

    def _one(self, subject: Term, *predicates: Term) -> Term | None:
        """A value that the resource has now, or else one that the commit gave or took."""
        for each in predicates:
            old, new = self._sides(subject, each)
            if found := self._view.object(subject, each) or min(new or old, default=None):
                return found
        return None

    def _name(self, term: Term) -> str:
        if is_literal(term):
            text = " ".join(text_of(term)[: 2 * _LONGEST_VALUE].split())
            return text[: _LONGEST_VALUE - 1] + "…" if len(text) > _LONGEST_VALUE else text
        if term in TAG or term in AGENT:
            return label_of(self._view, term)
        if term in KGL:
            return label(term)
        if term[0] != "<":
            return "an unnamed resource"
        old, new = self._sides(term, KGL.path)
        if old or new:  # an archived or deleted file is known by the path that it had
            return text_of(min(old if old and self._sides(term, KGL.savepoint)[_ADDED] else new or old))
        if (ref := ref_of(self._view, term)) != text_of(term):
            return _DELETED.sub("", ref)
        if term in EXTERNAL or term.startswith(RESOURCE, 1):  # it was forgotten, and its IRI spells its first path
            return EXTERNAL(term) if term in EXTERNAL else decode(ref.removeprefix(RESOURCE))
        if term in RUN and (pipeline := self._one(term, KGL.pipeline)):
            return f"a run of {self._name(pipeline)}"
        if denoted := self._one(term, KGL.denotes):
            return label(denoted)
        title = self._one(term, SKOS.prefLabel, DCT.title, RDFS.label, KGL.name, DCT.identifier)
        place = self._one(term, DQV.computedOn, KGL.contractOn)
        name = self._name(title) if title and is_literal(title) else ref
        name = f"the check “{name}”" if self._one(term, KGL.checkStatus) else name
        return f"{name} on {ref_of(self._view, place)}" if place else name

    def sentences(self) -> Iterator[str]:
        told = [*self._resources(), *self._properties(is_routine=False), *self._lineage(), *self._graphs()]
        if self._downloaded:
            told.append(f"downloaded {_listed(self._downloaded, self._name)}")
        yield from told or [*self._resources(are_parts=True), *self._properties(is_routine=True)]

    def _resources(self, *, are_parts: bool = False) -> Iterator[str]:
        groups = defaultdict[tuple[int, str], list[Term]](list)
        for term, (side, kind) in self._whole.items():
            # A folder of external tables follows from their addresses, and a new check is told by its result.
            is_implied = (term in EXTERNAL and kind == KGL.Directory) or (side, kind) == (_ADDED, KGL.CheckResult)
            if (kind in PARTS or is_implied) == are_parts:
                groups[side, noun(kind)].append(term)
        order = ("run", "warehouse", "table", "file")
        for side, word in sorted(groups, key=lambda it: ((*order, it[1]).index(it[1]), -it[0], it[1])):
            terms, verb = groups[side, word], "added" if side else "removed"
            if word == "run":
                yield from self._runs(terms, side)
            elif word == "check":
                yield f"{verb} {self._checks(terms)}"
            elif len(terms) > 1:
                yield f"{verb} {_plural(len(terms), word)}: {_listed(terms, self._name)}"
            else:
                columns = len(self._sides(terms[0], KGL.hasField)[_ADDED])
                yield f"{verb} the {word} {self._name(terms[0])}" + f" with {count(columns, 'column')}" * bool(columns)

    def _runs(self, runs: list[Term], side: int) -> Iterator[str]:
        pipelines = {each for run in runs for each in self._sides(run, KGL.pipeline)[side]}
        failed = sum(literal("failed") in self._sides(run, KGL.runStatus)[_ADDED] for run in runs)
        many, verb = len(runs) > 1, "recorded" if side else "removed"
        ending = "" if not failed else f", of which {failed:,} failed" if many else ", which failed"
        yield f"{verb} {count(len(runs), 'run') if many else 'a run'} of {_listed(pipelines, self._name)}{ending}"

    def _checks(self, checks: list[Term]) -> str:
        tables = {table for each in checks if (table := self._one(each, DQV.computedOn))}
        return f"{len(checks):,} checks on {_listed(tables, self._name)}" if checks[1:] else self._name(checks[0])

    def _is_told(self, subject: Term, predicate: Term) -> bool:
        if whole := self._whole.get(subject):
            return whole[0] == _ADDED and predicate in _TOLD_OF_NEW and subject not in PLAN
        facts = self._facts[subject]
        if KGL.status in facts and predicate in (KGL.path, KGL.hasField, RDF.type):  # they follow from that
            return False
        if predicate == KGL.path:  # what lies in a renamed folder goes with it
            return KGL.name in facts or DCT.isPartOf in facts or not self._has_renamed_folder(subject)
        return predicate not in _EDGES and not (predicate == KGL.name and KGL.path in facts)

    def _has_renamed_folder(self, subject: Term) -> bool:
        return any(self._sides(each, KGL.path)[_REMOVED] for each in self._view.objects(subject, DCT.isPartOf))

    def _properties(self, *, is_routine: bool) -> Iterator[str]:
        """Resources that changed in the same way share a sentence."""
        groups = defaultdict[tuple[Term, str], defaultdict[tuple[tuple[Term, ...], ...], list[Term]]](
            lambda: defaultdict(list)
        )
        for subject, facts in self._facts.items():
            for predicate, (old, new) in facts.items():
                if _is_routine(subject, predicate) != is_routine or not self._is_told(subject, predicate):
                    continue
                added, removed, changed = phrases_of(predicate)
                for phrase in filter(
                    None, [changed] if old and new and changed else [added * bool(new), removed * bool(old)]
                ):
                    values = tuple(
                        tuple(sorted(side)) * (key in phrase) for key, side in (("{old}", old), ("{new}", new))
                    )
                    groups[predicate, phrase][values].append(subject)
        for predicate, phrase in sorted(groups, key=lambda it: (_RANKS.get(it[0], _RANKS[DCT.description]), it)):
            alike = sorted(groups[predicate, phrase].items(), key=lambda it: (-len(it[1]), min(it[1])))
            yield from (self._sentence(predicate, phrase, subjects, *values) for values, subjects in alike[:_NAMED])
            if rest := sum(len(subjects) for _, subjects in alike[_NAMED:]):
                yield f"made similar changes to {count(rest, 'more resource')}"

    def _sentence(
        self, predicate: Term, phrase: str, subjects: list[Term], old: tuple[Term, ...], new: tuple[Term, ...]
    ) -> str:
        def value(term: Term) -> str:
            if predicate == KGL.status and text_of(term) in ("stored", "external"):
                return "restored"
            if predicate == KGL.hasField:
                return (
                    text_of(name)
                    if (name := self._one(term, KGL.name))
                    else name_of(self._view, term) or self._name(term)
                )
            return (
                text_of(term) if predicate == KGL.path else label(term) if predicate == RDF.type else self._name(term)
            )

        if predicate == KGL.name:
            subjects = sorted({table_of(self._view, each) for each in subjects})
        it = self._checks(subjects) if predicate == KGL.checkStatus else _listed(subjects, self._name)
        names = {"it": it, "old": _listed(old, value), "new": _listed(new, value)}
        return phrase.format(**names, columns=count(len(old or new), "column"))

    def _lineage(self) -> Iterator[str]:
        for side, verb, comes in ((_ADDED, "added", "comes"), (_REMOVED, "removed", "no longer comes")):
            edges = [
                (target, edge, source)
                for target in self._facts
                if target not in PLAN and self._whole.get(target, (_ADDED,))[0] == _ADDED
                for edge in _EDGES
                for source in self._sides(target, edge)[side]
            ]
            if len(edges) == 1 and edges[0][1] == KGL.derivedFrom and edges[0][2] not in PLAN:
                yield f"recorded that {self._name(edges[0][0])} {comes} from {self._name(edges[0][2])}"
            elif edges:
                tables = {table_of(self._view, target) for target in {edge[0] for edge in edges}}
                yield f"{verb} {count(len(edges), 'edge')} of lineage into {_listed(tables, self._name)}"

    def _graphs(self) -> Iterator[str]:
        for side, verb, to in ((_ADDED, "added", "to"), (_REMOVED, "removed", "from")):
            if graphs := self._in_graphs[side]:
                where = f"the graph {text_of(min(graphs))}" if len(graphs) == 1 else count(len(graphs), "graph")
                yield f"{verb} {count(graphs.total(), 'fact')} {to} {where}"


def _is_routine(subject: Term, predicate: Term) -> bool:
    return subject[0] != "<" or subject in KGL or is_routine(predicate)
