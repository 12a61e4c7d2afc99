"""Who asserted each triple of the default graph, so that a scan or an import replaces only its own.

An origin is a scan, a tags file, or `PEOPLE` for everything done by hand. Naming the origin of every triple would
triple the store, so each subject has a keeper, the origin that describes it (`PEOPLE` if none is named), and a triple
is the keeper's alone unless copies of it in the origins' own graphs say otherwise. A copy without its triple is
dormant: it was said about a resource that is gone, and holds again if the resource comes back.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

from kglake.store.builtin import single_valued
from kglake.store.draft import Draft
from kglake.store.literals import normalise, respell, rewritten
from kglake.store.marks import Asserted, inferred_graph
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Pair, Quad, Term
from kglake.store.vocabulary import KGL, ORIGIN, ORIGINS_GRAPH, PROP, RDF, SKOS, VETOED_GRAPH, Namespace

PEOPLE = ORIGIN["people"]
# For these properties it also matters which account stated a triple. `access/assigners.py` keeps those graphs.
STATED = frozenset({KGL.tag, KGL.stops, SKOS.prefLabel})
ASSIGNER = Namespace("urn:kglake:assigner:")
_DECLARED = Namespace("urn:kglake:origin:declared:")
_INFERRED = inferred_graph(DEFAULT_GRAPH)
_MANY, _VERY_MANY, _OURS = 16, 1000, "<urn:kglake:"
# Looking for a triple in all graphs at once costs about as much as asking this many of them in turn.
_FEW_GRAPHS = 4


@dataclass
class _Facts:
    """Everything claimed about one subject."""

    keeper: Term = PEOPLE
    holders: dict[Pair, set[Term]] = field(default_factory=dict)
    dormant: dict[Pair, set[Term]] = field(default_factory=dict)
    vetoed: set[Pair] = field(default_factory=set)

    def quads(self, subject: Term) -> set[Quad]:
        quads = {(subject, p, o, VETOED_GRAPH) for p, o in self.vetoed}
        implied = {self.keeper}
        for (p, o), origins in self.holders.items():
            if origins:
                quads.add((subject, p, o, DEFAULT_GRAPH))
                if origins != implied:
                    quads.update((subject, p, o, origin) for origin in origins)
        quads.update((subject, p, o, origin) for (p, o), origins in self.dormant.items() for origin in origins)
        if self.keeper != PEOPLE:
            quads.add((subject, KGL.keptBy, self.keeper, ORIGINS_GRAPH))
        return quads

    def hold(self, pair: Pair, origin: Term) -> None:
        """Claim a triple, unless a person removed it or it would be a second value where one is allowed.

        A database's comment gives way to what any other origin says, so their order does not matter.
        """
        if pair in self.vetoed:
            return
        if pair not in self.holders and _takes_one_value(pair[0]):
            for other, origins in self.holders.items():
                if origins and other[0] == pair[0]:
                    if origin in _DECLARED or not all(each in _DECLARED for each in origins):
                        return
                    origins.clear()
        self.holders.setdefault(pair, set()).add(origin)


def _is_of_a_concept(pair: Pair) -> bool:
    """A person's word makes a concept a tag, even if the data point that keeps it has said the same."""
    return pair[0] in SKOS or pair[1] == SKOS.Concept


def _takes_one_value(predicate: Term) -> bool:
    return predicate in single_valued() or predicate in PROP


def _has_second_value(pairs: Collection[Pair]) -> bool:
    """Of a property that takes only one."""
    if len(dict(pairs)) == len(pairs):
        return False
    counts = Counter(p for p, _ in pairs)
    return any(count > 1 and _takes_one_value(p) for p, count in counts.items())


def _unheard_of(store: Store, predicate: Term, quads: list[Quad]) -> Collection[Quad]:
    """Those of one predicate, for the default graph, that are neither there, nor claimed, nor vetoed."""
    if not store.has(p=predicate, g=None):
        return quads
    if len(quads) >= _VERY_MANY:
        graphs = [DEFAULT_GRAPH, VETOED_GRAPH, *(g for g in store.graphs() if g in ORIGIN)]
        graphs = [g for g in graphs if store.has(p=predicate, g=g)]
        if len(graphs) <= _FEW_GRAPHS:
            said = {found[:3] for g in graphs for found in store.among([(s, p, o, g) for s, p, o, _ in quads])}
            return [quad for quad in quads if quad[:3] not in said]
    return [quad for quad in quads if not store.has(*quad[:3], None)]


class Claims:
    """Edits a draft on behalf of people and of other origins."""

    def __init__(self, draft: Draft) -> None:
        self.draft = draft

    def _read(self, subject: Term) -> _Facts:
        facts, present, inferred = _Facts(), [], set()
        for _, p, o, graph in self.draft.about(subject):
            if graph == DEFAULT_GRAPH:
                present.append((p, o))
            elif graph == _INFERRED:
                inferred.add((p, o))
            elif graph == ORIGINS_GRAPH:
                facts.keeper = o
            elif graph == VETOED_GRAPH:
                facts.vetoed.add((p, o))
            elif graph in ORIGIN:
                facts.dormant.setdefault((p, o), set()).add(graph)
        facts.holders = {pair: facts.dormant.pop(pair, {facts.keeper}) for pair in present if pair not in inferred}
        return facts

    @contextmanager
    def _editing(self, subject: Term, already_read: _Facts | None = None) -> Iterator[_Facts]:
        facts = already_read or self._read(subject)
        before = facts.quads(subject)
        yield facts
        after = facts.quads(subject)
        if gone := before - after:
            self.draft.remove(gone)
        if new := after - before:
            self.draft.assert_quads(new)

    def add(self, quads: Collection[Quad], *, endorse: bool = True) -> None:
        """A person asserts these. With `endorse`, one that an import already holds will outlast that import."""
        respelled = rewritten([quad[2] for quad in quads])
        self.draft.respelled += [quad for quad in quads if quad[2] in respelled] if respelled else []
        self.draft.stated.update(quad[:3] for quad in quads if quad[1] in STATED and not quad[3])
        plain, claimed = self._split(self._add_unheard_of(respell(quads, respelled)))
        self.draft.assert_quads(plain)
        for subject, pairs in claimed.items():
            with self._editing(subject) as facts:
                for pair in pairs:
                    facts.vetoed.discard(pair)
                    origins = facts.holders.setdefault(pair, facts.dormant.pop(pair, set()))
                    if not origins or (_is_of_a_concept(pair) if origins == {facts.keeper} else endorse):
                        origins.add(PEOPLE)

    def _add_unheard_of(self, quads: Collection[Quad]) -> Collection[Quad]:
        """Add what no graph yet says about kept subjects, without reading all about those. Gives the other quads."""
        draft, base = self.draft, self.draft.base
        if len(quads) < _MANY or draft or not base.has(g=ORIGINS_GRAPH):
            return quads
        own, kept, keeper = [quad for quad in quads if not quad[3] and quad[0].startswith(_OURS)], set(), PEOPLE
        for subject in sorted({quad[0] for quad in own}):  # neighbours share a keeper, and a guess is cheap to test
            if base.has(subject, KGL.keptBy, keeper, ORIGINS_GRAPH):
                kept.add(subject)
            elif found := base.object(subject, KGL.keptBy, ORIGINS_GRAPH):
                kept.add(subject)
                keeper = found
        by_predicate = defaultdict(list)
        for quad in own:
            if quad[0] in kept:
                by_predicate[quad[1]].append(quad)
        new = {quad for p, group in by_predicate.items() for quad in _unheard_of(base, p, group)}
        draft.asked_graphs.update(quad[3] for quad in new)
        draft.add_new([*new, *((s, p, o, PEOPLE) for s, p, o, _ in new)])
        return [quad for quad in quads if quad not in new]

    def remove(self, quads: Collection[Quad], *, veto: bool = True) -> None:
        """A person removes these, whoever holds them. With `veto`, only a person can bring them back."""
        quads = normalise(quads)
        plain, claimed = self._split(quads)
        self.draft.asked_removals += quads if veto else []
        self.draft.retract_quads(plain)
        for subject, pairs in claimed.items():
            with self._editing(subject) as facts:
                for pair in pairs:
                    if facts.holders.pop(pair, set()) - {PEOPLE} and veto:
                        facts.vetoed.add(pair)

    def _split(self, quads: Collection[Quad]) -> tuple[list[Quad], dict[Term, list[Pair]]]:
        """Set apart, by subject, the triples whose subject some origin has a say in. They are normalised."""
        self.draft.asked_graphs.update(quad[3] for quad in quads)
        with_claims = {
            subject
            for subject in {quad[0] for quad in quads if not quad[3]}
            if any(g in ORIGIN or g in (ORIGINS_GRAPH, VETOED_GRAPH) for _, _, _, g in self.draft.about(subject))
        }
        plain, claimed = [], defaultdict(list)
        for quad in quads:
            if quad[0] in with_claims and not quad[3]:
                claimed[quad[0]].append(quad[1:3])
            else:
                plain.append(quad)
        return plain, claimed

    def describe(self, origin: Term, subject: Term, pairs: Collection[Pair], scope: Callable[[Pair], bool]) -> None:
        """As the subject's keeper, replace what `origin` says within `scope`.

        A subject that had no keeper, such as one loaded from a dump, is adopted along with what lies in that scope.
        """
        if origin != PEOPLE and self.draft.is_unknown(subject) and not _has_second_value(pairs):
            # No claim or second value is in the way, as for most of what a first scan finds.
            quads = [(subject, p, o, DEFAULT_GRAPH) for p, o in pairs]
            self.draft.add_new([*normalise(quads), (subject, KGL.keptBy, origin, ORIGINS_GRAPH)])
            return
        facts = self._read(subject)
        if facts.keeper == origin and not (facts.dormant or facts.vetoed):
            said, given = {pair for pair, origins in facts.holders.items() if origin in origins}, set(pairs)
            if given <= said and not any(map(scope, said - given)):
                return  # as for most of what a later scan finds
        with self._editing(subject, facts):
            if facts.keeper != origin:
                for pair, origins in facts.holders.items():
                    if scope(pair):
                        origins.discard(facts.keeper)
                facts.keeper = origin
            self._replace(facts, origin, pairs, scope)
            for pair, origins in sorted(facts.dormant.items(), key=lambda item: PEOPLE not in item[1]):
                for holder in origins:
                    facts.hold(pair, holder)
            facts.dormant.clear()

    def wake(self, subject: Term) -> None:
        """Make the dormant claims on a resource hold again, if it is there."""
        if Asserted(self.draft).has(subject):
            self.describe(self.keeper(subject), subject, [], lambda _: False)

    def wake_only(self, subject: Term, predicates: Collection[Term]) -> None:
        """Make some of the dormant claims on a resource hold, though it is gone."""
        with self._editing(subject) as facts:
            for pair in [pair for pair in facts.dormant if pair[0] in predicates]:
                for origin in facts.dormant.pop(pair):
                    facts.hold(pair, origin)

    def lift_vetoes(self, subject: Term, pairs: Collection[Pair]) -> None:
        """Let origins claim these again, though a person removed them."""
        self.draft.remove([(subject, p, o, VETOED_GRAPH) for p, o in pairs])

    def annotate(self, origin: Term, subject: Term, pairs: Iterable[Pair]) -> None:
        """Replace all that `origin` says about a subject which it does not keep."""
        pairs = list(pairs)
        if self._is_unclaimed(origin, subject, pairs):
            self.draft.add_new(normalise([(subject, p, o, g) for p, o in pairs for g in (DEFAULT_GRAPH, origin)]))
            return
        with self._editing(subject) as facts:
            for origins in facts.dormant.values():
                origins.discard(origin)
            self._replace(facts, origin, pairs, lambda _: True)

    def _is_unclaimed(self, origin: Term, subject: Term, pairs: Collection[Pair]) -> bool:
        """Whether the subject is new, and only its keeper has spoken of it, with other properties than these."""
        if origin == PEOPLE or self.draft.stored_about(subject) or _has_second_value(pairs):
            return False
        given = dict(pairs)
        return all(
            o != origin if g == ORIGINS_GRAPH else not g and p not in given for _, p, o, g in self.draft.about(subject)
        )

    def restate(self, origin: Term, subject: Term, pairs: Collection[Pair], yields: Callable[[Term], bool]) -> None:
        """Replace all that `origin` says about a subject that other imports may describe too. The first keeps it.

        It can give a property several values, such as a title in each language, but no new one where people gave a
        value and the property `yields` to them. With its last type the resource is gone, and the rest turns dormant.
        """
        with self._editing(subject) as facts:
            was_typed = any(p == RDF.type for p, _ in facts.holders)
            if pairs and not facts.holders:
                facts.keeper = origin
            elif not pairs and facts.holders and facts.keeper == origin:
                facts.keeper = PEOPLE
            if pairs:
                facts.holders |= facts.dormant
                facts.dormant = {}
            theirs = {p for (p, _), origins in facts.holders.items() if PEOPLE in origins and yields(p)}
            for origins in (*facts.holders.values(), *facts.dormant.values()):
                origins.discard(origin)
            for pair in pairs:
                if pair not in facts.vetoed and (pair[0] not in theirs or pair in facts.holders):
                    facts.holders.setdefault(pair, set()).add(origin)
            if was_typed and not pairs and not any(p == RDF.type and held for (p, _), held in facts.holders.items()):
                facts.dormant |= facts.holders
                facts.holders = {}

    def make_way(self, subject: Term, predicate: Term) -> None:
        """Drop the value that only a source declares, as a database does a comment, since another is coming."""
        with self._editing(subject) as facts:
            for (p, _), origins in facts.holders.items():
                if p == predicate and all(each in _DECLARED for each in origins):
                    origins.clear()

    def holders(self, subject: Term) -> dict[Pair, set[Term]]:
        """Who asserts each triple about a subject."""
        return self._read(subject).holders

    def origins(self, subject: Term) -> set[Term]:
        """Those that have a say in a subject."""
        return {self.keeper(subject), *(quad[3] for quad in self.draft.about(subject) if quad[3] in ORIGIN)}

    @staticmethod
    def _replace(facts: _Facts, origin: Term, pairs: Iterable[Pair], scope: Callable[[Pair], bool]) -> None:
        for pair, origins in facts.holders.items():
            if scope(pair):
                origins.discard(origin)
        for pair in pairs:
            facts.hold(pair, origin)

    def retire(self, subject: Term) -> None:
        """The resource is gone. Its keeper's triples go, and what others said about it turns dormant."""
        with self._editing(subject) as facts:
            for pair, origins in facts.holders.items():
                facts.dormant.setdefault(pair, set()).update(origins - {facts.keeper})
            facts.holders.clear()

    def erase(self, subject: Term) -> None:
        """Remove every triple about a subject, with all claims and vetoes."""
        with self._editing(subject) as facts:
            facts.keeper, facts.holders, facts.dormant, facts.vetoed = PEOPLE, {}, {}, set()

    def merge(self, source: Term, target: Term) -> None:
        """Move all that is said about `source`, and every link to it, over to the retired resource `target`."""
        moved = self._read(source)
        self.erase(source)
        with self._editing(target) as facts:
            kept, facts.dormant, facts.keeper = facts.dormant, {}, moved.keeper
            facts.holders.update(moved.holders)
            facts.vetoed |= moved.vetoed
            for pair, origins in kept.items():
                for origin in origins:
                    facts.hold(pair, origin)
        self.redirect(source, target)
        self.draft.moved[source] = target

    def redirect(self, old: Term, new: Term, predicate: Term | None = None) -> None:
        """Put `new` wherever `old` is a value, or only that of one property. Claims and vetoes go along."""

        def now(pair: Pair) -> Pair:
            return (pair[0], new) if pair[1] == old and predicate in (None, pair[0]) else pair

        naming = self.draft.match(None, predicate, old, None)
        for subject in {s for s, _, _, g in naming if g in (DEFAULT_GRAPH, VETOED_GRAPH) or g in ORIGIN}:
            with self._editing(subject) as facts:
                for held in (facts.holders, facts.dormant):
                    for pair in [pair for pair in held if now(pair) != pair]:
                        held.setdefault(now(pair), set()).update(held.pop(pair))
                facts.vetoed = set(map(now, facts.vetoed)).difference(it for it in facts.holders if it[1] == new)

    def hand_over(self, source: Term, target: Term, renamed: Mapping[Term, Term]) -> None:
        """Say of `target` too what is said of `source`, with the same claims, and some properties `renamed`."""
        said = self.holders(source)
        with self._editing(target) as facts:
            for (p, o), origins in said.items():
                for origin in origins if (p, o) not in facts.holders or p not in renamed else ():
                    facts.hold((renamed.get(p, p), o), origin)

    def drop_absent(self) -> None:
        """Forget the claims and vetoes on subjects that the default graph lacks, as after it was emptied."""
        for subject in {quad[0] for quad in self.draft.match(g=ORIGINS_GRAPH)}:
            if not Asserted(self.draft).has(subject):
                self.erase(subject)

    def keeper(self, subject: Term) -> Term:
        return self.draft.object(subject, KGL.keptBy, ORIGINS_GRAPH) or PEOPLE

    def kept_by(self, origin: Term) -> list[Term]:
        return self.draft.subjects(KGL.keptBy, origin, ORIGINS_GRAPH)

    def annotated_by(self, origin: Term) -> set[Term]:
        return {quad[0] for quad in self.draft.match(g=origin)}

    def is_vetoed(self, subject: Term) -> bool:
        """Whether a person removed the resource itself, and not only some facts about it."""
        return self.draft.has(subject, RDF.type, g=VETOED_GRAPH) and not Asserted(self.draft).has(subject, RDF.type)
