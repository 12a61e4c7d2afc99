"""Notes who stated a triple where the log cannot tell, in a graph for each account.

The log credits the commit that brought a triple. That is wrong for a tag that a second account assigns too, and for one
that a merge moved. A block or a concept's label is noted if an ordinary account made it, since it then counts for less.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from kglake.access.authors import Authors, is_claim
from kglake.access.protection import named
from kglake.access.sensitivity import sensitive_among
from kglake.errors import LimitError
from kglake.reasoning.reasoner import Reasoner, stops_in
from kglake.settings import Settings
from kglake.store.claims import ASSIGNER, PEOPLE, STATED, Claims
from kglake.store.draft import Draft, copy_of
from kglake.store.label_index import LABELS
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, Triple
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, KGL, PLAN, SKOS, TAG

# What can bring a sensitive tag up to a block.
_BRINGING = frozenset({KGL.tag, KGL.effectiveTag, KGL.derivedFrom, KGL.maskedFor, SKOS.broader, SKOS.narrower, *LABELS})


def _noted(view: View, triple: Triple) -> set[str]:
    return {ASSIGNER(quad[3]) for quad in view.match(*triple, None) if quad[3] in ASSIGNER}


def _is_claimed(draft: Draft, triple: Triple) -> bool:
    """A label counts only if a person gave it, since one that was imported names no tag."""
    if triple[1] == SKOS.prefLabel:
        return PEOPLE in Claims(draft).holders(triple[0]).get(triple[1:], ())
    return Asserted(draft).has(*triple) or any(quad[3] and is_claim(quad) for quad in draft.match(*triple, None))


def _moved_triples(draft: Draft) -> defaultdict[Triple, list[Triple]]:
    """Each tag or block that a merge made, with those that it was made from."""

    def now(term: Term) -> Term:
        ends = reachable([term], lambda each: [draft.moved[each]] if each in draft.moved else [])
        return min(ends.difference(draft.moved), default=term)

    found = defaultdict(list)
    for s, p, o in {quad[:3] for quad in draft.removed if quad[1] in STATED and is_claim(quad)} if draft.moved else ():
        if (new := (now(s), p, now(o))) != (s, p, o) and _is_claimed(Draft(draft.base), (s, p, o)):
            found[new].append((s, p, o))
    return found


def note_assigners(draft: Draft, authors: Authors) -> None:
    """Bring the notes up to a draft that was allowed."""
    base, actor, moved = Draft(draft.base), authors.actor, _moved_triples(draft)
    changed = [quad for side in (draft.added, draft.removed) for quad in side if quad[1] in STATED]
    touched = {quad[:3] for quad in changed if quad[3] in ASSIGNER or is_claim(quad)}
    for triple in touched | draft.stated | set(moved):
        s, p, _ = triple
        if (p == KGL.tag or not authors.is_limited) and triple not in moved and not draft.base.has(*triple, None):
            continue  # it is new, and the log tells
        was, now = _noted(base, triple), _noted(draft, triple)
        is_old, is_stated = _is_claimed(base, triple), triple in draft.stated and triple not in moved
        # Only a revert touches the notes. By that an ordinary account withdraws no statement but its own.
        kept = now | (was - {actor}) if authors.is_limited else now
        if not _is_claimed(draft, triple):
            wanted = set[str]()
        elif p != KGL.tag:
            sources = [_noted(base, each) for each in moved.get(triple, []) + [triple] * is_old]
            if (
                s in PLAN
                or (s in TAG and p == SKOS.prefLabel)
                or not all(sources)
                or (is_stated and not authors.is_limited)
            ):
                wanted = set()
            else:
                wanted = kept.union(*sources, [actor] if authors.is_limited and not sources else [])
        elif is_stated or now != was or triple in moved:
            before = authors.of(triple) if is_old else set()
            wanted = (before - was).union(kept, *map(authors.of, moved.get(triple, ())), [actor] * is_stated)
            if wanted == (before if is_old else {actor}) and now == was and triple not in moved:
                continue
        else:
            continue
        draft.remove([(*triple, ASSIGNER[name]) for name in now - wanted])
        draft.add([(*triple, ASSIGNER[name]) for name in wanted - now])


def lift_overtaken_blocks(draft: Draft, authors: Authors) -> list[str]:
    """An ordinary account's block ends when it would stop a sensitive tag that someone else assigned, or a rule gives.

    Gives what to tell the actor.
    """
    if not draft or not draft.base.has(p=KGL.stops):
        return []
    has_rules = draft.has(p=KGL.ruleClause)
    if not has_rules and not (
        any(quad[1] in _BRINGING for quad in draft.added) or any(quad[1] == KGL.stops for quad in draft.removed)
    ):
        return []
    blocks, notes = {quad[:3] for quad in draft.match(p=KGL.stops, g=None) if quad[3] in ASSIGNER}, []

    def next_overtaken() -> Triple | None:
        by_people = next((it for it in sorted(blocks) if _is_overtaken(draft, authors, it)), None)
        return by_people or (min(_stopping_rules(draft, blocks), default=None) if has_rules and blocks else None)

    while overtaken := next_overtaken():
        blocks.remove(overtaken)
        (field, _, tag), makers, claims = overtaken, _noted(draft, overtaken), Claims(draft)
        notes.append(
            f"The block of {named(draft, tag)} on {named(draft, field)} by {', '.join(sorted(makers))} is lifted, "
            "since it would stop a sensitive tag that someone else assigned. An admin can block it again."
        )
        for reason in [it for it in draft.objects(field, KGL.block) if draft.has(it, DCT.subject, tag)]:
            claims.remove([(field, KGL.block, reason, DEFAULT_GRAPH), *Asserted(draft).match(reason)], veto=False)
        claims.remove([(*overtaken, DEFAULT_GRAPH)], veto=False)
        draft.remove([(*overtaken, ASSIGNER[name]) for name in makers])
    return notes


def _is_overtaken(draft: Draft, authors: Authors, block: Triple) -> bool:
    makers = _noted(draft, block)

    def is_anothers(triple: Triple) -> bool:
        noted = _noted(draft, triple)
        if noted == _noted(draft.base, triple):
            noted = authors.of(triple) if draft.base.has(*triple) else noted or {authors.actor}
        is_restated = any(quad in draft.added and is_claim(quad) for quad in draft.match(*triple, None))
        return not noted or not noted <= makers or (is_restated and authors.actor not in makers and not draft.moved)

    return any(
        Asserted(draft).has(holder, KGL.effectiveTag, tag)
        or (draft.has(holder, KGL.tag, tag) and is_anothers((holder, KGL.tag, tag)))
        for holder, tag in _upstream(draft, block)
    )


def _upstream(draft: Draft, block: Triple) -> Iterator[Pair]:
    """Each sensitive tag that a block stops, with each field from which it could come."""
    (field, _, blocked), stops = block, stops_in(draft, DEFAULT_GRAPH)
    for tag in sensitive_among(draft, blocked) if draft.has(*block) else ():

        def sources(each: Term, tag: Term = tag) -> list[Term]:
            return draft.objects(each, KGL.derivedFrom) if each == field or stops.lets_tag(each, tag) else []

        yield from ((holder, tag) for holder in reachable([field], sources) - {field})


def _stopping_rules(draft: Draft, blocks: set[Triple]) -> Iterator[Triple]:
    """The blocks that a sensitive tag would still reach without the assignments upstream, which are their makers'."""
    if not (stopped := {it: tags for it in blocks if draft.has(*it) and (tags := sensitive_among(draft, it[2]))}):
        return
    trial = copy_of(draft)
    trial.retract_quads([(s, KGL.tag, tag, DEFAULT_GRAPH) for it in stopped for s, tag in _upstream(draft, it)])
    try:
        Reasoner(Settings()).infer(trial)
    except LimitError:
        return  # the next commit looks again
    for block, tags in stopped.items():
        sources = trial.objects(block[0], KGL.derivedFrom)
        if any(tags.intersection(trial.objects(each, KGL.effectiveTag)) for each in sources):
            yield block
