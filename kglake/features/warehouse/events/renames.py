"""Pairs a deletion with an addition where one is likely the other under a new name. A doubtful pair stays apart."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from difflib import SequenceMatcher

from kglake.features.warehouse.events.event import Event
from kglake.store.terms import Pair, Term
from kglake.store.vocabulary import RDF, RDFS

Changed = Mapping[Term, tuple[set[Pair], set[Pair]]]

_SIMILAR_NAMES = 0.8
_MOST_COMPARISONS = 100_000


def local_name(term: Term) -> str:
    return re.split(r"[#/:]", term[:-1].rstrip("/#"))[-1]


def _split(events: list[Event]) -> tuple[list[Term], list[Term]]:
    deleted, added = ([it.subject for it in events if it.action == action] for action in ("delete", "add"))
    return deleted, added


def _one_to_one(pairs: set[Pair]) -> dict[Term, Term]:
    olds, news = Counter(old for old, _ in pairs), Counter(new for _, new in pairs)
    return {old: new for old, new in pairs if olds[old] == news[new] == 1}


def renamed_instances(events: list[Event], changed: Changed) -> dict[Term, Term]:
    """The new one has just the triples that the old one had, and more than one."""
    deleted, added = _split([event for event in events if event.construct == "instance"])
    gone, come = (defaultdict[frozenset[Pair], list[Term]](list) for _ in range(2))
    for side, subjects, by_triples in ((0, deleted, gone), (1, added if deleted else [], come)):
        for subject in subjects:
            by_triples[frozenset(changed[subject][side])].append(subject)
    return {old[0]: come[it][0] for it, old in gone.items() if len(it) > 1 and len(old) == len(come[it]) == 1}


def _takeovers(construct: str, deleted: set[Term], added: set[Term], changed: Mapping[str, Changed]) -> set[Pair]:
    """The pairs in which the new term has over half of the uses that the old one lost."""
    uses, moves = Counter[Term](), Counter[Pair]()
    for lost, gained in (each for level in ("instance", "annotation") for each in changed[level].values()):
        if construct == "concept":
            olds, news = ([(o, p) for p, o in side if p == RDF.type] for side in (lost, gained))
        else:
            olds, news = list(lost), list(gained)
        for old, value in (each for each in olds if each[0] in deleted):
            uses[old] += 1
            moves.update((old, new) for new, other in news if new in added and other == value)
    return {pair for pair, count in moves.items() if count * 2 > uses[pair[0]]}


def renamed_terms(events: list[Event], changed: Mapping[str, Changed]) -> dict[Term, Term]:
    """It took over the old one's uses, or it is defined as that was and has its label or nearly its name."""
    deleted, added = _split(events)
    if not deleted or not added:
        return {}
    construct = next(event.construct for event in events if event.action == "delete")
    found = _one_to_one(_takeovers(construct, set(deleted), set(added), changed))

    def labels(term: Term, side: int) -> set[Term]:
        return {o for p, o in changed["annotation"].get(term, (set(), set()))[side] if p == RDFS.label}

    def is_alike(old: Term, new: Term) -> bool:
        if (definition := changed[construct][old][0]) != changed[construct][new][1]:
            return False
        names = local_name(old).lower(), local_name(new).lower()
        is_near = len(definition) > 1 and SequenceMatcher(None, *names).ratio() >= _SIMILAR_NAMES
        return is_near or names[0] == names[1] or bool(labels(old, 0) & labels(new, 1))

    olds, news = set(deleted) - set(found), set(added) - set(found.values())
    if len(olds) * len(news) > _MOST_COMPARISONS:
        return found
    return found | _one_to_one({(old, new) for old in olds for new in news if is_alike(old, new)})
