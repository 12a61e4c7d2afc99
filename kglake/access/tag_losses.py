"""Says which fields a change takes a sensitive tag off, and why.

It works from the commit's patch. So every write reports its losses, and history needs no second record that a view
would have to filter.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, partial

from kglake import wording
from kglake.access.protection import named
from kglake.access.sensitivity import is_sensitive
from kglake.store.label_index import LABELS, name_key, names_of, preferred_label
from kglake.store.members import Members
from kglake.store.remains import heirs_of, is_gone
from kglake.store.terms import EMPTY, Quad, Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import EXTERNAL, KGL, ORIGIN, PLAN, RDF, REMOVED_GRAPH, SKOS

_MOST_FIELDS, _MOST_SENTENCES = 50, 50
_KINDS = (KGL.Field, KGL.PlaceholderField, KGL.Table, KGL.File, KGL.Directory)


@dataclass(frozen=True)
class TagLoss:
    """`text` names the first of the `resources`, which lost the same tags for the same reason."""

    resources: frozenset[Term]
    text: str


def may_lose_tags(removed: Iterable[Quad], added: Iterable[Quad]) -> bool:
    gone = (KGL.gone, KGL.formerlyIn)
    return any(quad[1] == KGL.effectiveTag for quad in removed) or any(quad[1] in gone for quad in added)


def tag_losses(before: View, removed: Collection[Quad], added: Collection[Quad]) -> list[TagLoss]:
    """Of a change with its inferences. It names only what is in these quads or in `before`, which may be a view."""
    return _Losses(before, removed, added).all() if may_lose_tags(removed, added) else []


def sentences(losses: list[TagLoss]) -> list[str]:
    rest = frozenset[Term]().union(*(each.resources for each in losses[_MOST_SENTENCES:]))
    more = [f"{len(rest):,} more lose a sensitive tag. `kglake diff --inferred` lists them."] if rest else []
    return [each.text for each in losses[:_MOST_SENTENCES]] + more


def _by_predicate(quads: Iterable[Quad]) -> defaultdict[Term, defaultdict[Term, set[Term]]]:
    """The values by predicate and subject, in the default graph."""
    found = defaultdict[Term, defaultdict[Term, set[Term]]](lambda: defaultdict(set))
    for s, p, o, g in quads:
        if not g:
            found[p][s].add(o)
    return found


class _Losses:
    def __init__(self, before: View, removed: Collection[Quad], added: Collection[Quad]) -> None:
        self._before, self._removed, self._added = before, _by_predicate(removed), _by_predicate(added)
        self._is_sensitive, self._name = cache(partial(is_sensitive, before)), cache(partial(named, before))
        self._members = Members.of(before)
        self._unclaimed = {quad[0] for quad in removed if quad[3] in ORIGIN}
        self._erased = {s for s, kinds in self._removed[RDF.type].items() if not kinds.isdisjoint(_KINDS)}
        self._buried = {s for s, p, _, g in added if (p, g) == (KGL.formerlyIn, REMOVED_GRAPH)}
        self._gone = self._buried | reachable(self._added[KGL.gone], lambda it: before.objects(it, KGL.hasField))

    def all(self) -> list[TagLoss]:
        losers = defaultdict[Term, set[Term]](set)
        for resource, tags in self._removed[KGL.effectiveTag].items():
            for tag in filter(self._is_sensitive, tags):
                losers[tag].add(resource)
        for resource in self._buried:  # one that keeps its tags for a hidden heir must not be told apart
            tags = set(filter(self._is_sensitive, self._before.objects(resource, KGL.effectiveTag)))
            for tag in tags if tags and not heirs_of(self._before, resource, going=self._gone) else ():
                losers[tag].add(resource)
        groups = defaultdict[tuple[str, frozenset[Term]], set[Term]](set)
        for tag in (each for each in losers if not self._is_merged(each)):
            for reason, resources in self._by_reason(tag, losers[tag]).items():
                if shown := frozenset(each for each in resources if self._is_worth_telling(each, tag)):
                    groups[reason, shown].add(tag)
        losses = [
            TagLoss(shown, f"{self._list(shown)} {_verb('lose', shown)} {self._labels(tags)}, because {reason}.")
            for (reason, shown), tags in groups.items()
        ]
        return sorted([*losses, *self._departures(losers)], key=lambda each: each.text)

    def _list(self, resources: Collection[Term]) -> str:
        first = sorted(map(self._name, sorted(resources)[:_MOST_FIELDS]))
        return ", ".join(first) + (f" and {len(resources) - len(first):,} more" if len(resources) > len(first) else "")

    def _labels(self, tags: Iterable[Term]) -> str:
        return wording.some(sorted(preferred_label(self._before, each) or self._name(each) for each in tags))

    def _departures(self, losers: dict[Term, set[Term]]) -> Iterator[TagLoss]:
        """What is gone and stays on record with its tags is no longer listed under them."""
        for resource in sorted(self._gone):
            tags = filter(self._is_sensitive, self._before.objects(resource, KGL.effectiveTag))
            if not (kept := {tag for tag in tags if resource not in losers.get(tag, ())}):
                continue
            text = f"{self._name(resource)} is gone, and had {self._labels(kept)}."
            heirs = heirs_of(self._before, resource, [KGL.derivedFrom], self._gone)
            heirs = {it for it in heirs if all(self._keeps(it, tag) for tag in kept)}
            if heirs:
                holds = "it still holds" if len(heirs) == 1 else "they still hold"
                text += f" {self._list(heirs)} {_verb('keep', heirs)} {self._labels(kept)}, since {holds} that data."
            yield TagLoss(frozenset({resource}), text)

    def _keeps(self, resource: Term, tag: Term) -> bool:
        is_lost = tag in self._removed[KGL.effectiveTag].get(resource, ())
        return not is_lost and self._before.has(resource, KGL.effectiveTag, tag)

    def _is_merged(self, tag: Term) -> bool:
        """Whether another tag takes its place, under its name."""
        labels = {o for p in LABELS for s, values in self._added[p].items() if s != tag for o in values}
        names = set(map(name_key, names_of(self._before, tag))) if labels else set()
        return tag in self._removed[RDF.type] and any(name_key(text_of(each)) in names for each in labels)

    def _is_worth_telling(self, resource: Term, tag: Term) -> bool:
        """Not of a field in flight, one merged into a namesake, or one long gone whose data nothing holds any more."""
        if resource in self._erased:
            return resource in self._gone or (self._own_name(resource), tag) not in self._gained
        is_dormant = resource in self._removed[KGL.tag] or resource in self._removed[KGL.derivedFrom]
        if is_dormant and resource not in self._unclaimed and resource not in EXTERNAL:
            return resource not in PLAN and not is_gone(self._before, resource)
        return resource not in PLAN

    def _own_name(self, resource: Term) -> str:
        name = self._before.object(resource, KGL.name) or min(self._added[KGL.name].get(resource, [EMPTY]))
        return text_of(name).casefold() if name != EMPTY else self._name(resource).rpartition("#")[2].casefold()

    @cached_property
    def _gained(self) -> set[tuple[str, Term]]:
        return {(self._own_name(each), tag) for each, tags in self._added[KGL.effectiveTag].items() for tag in tags}

    def _by_reason(self, tag: Term, losers: set[Term]) -> dict[str, list[Term]]:
        """What merely inherited the tag loses it for the reason of the nearest field that has one of its own."""
        reasons = {each: reason for each in sorted(losers) if (reason := self._own_reason(each, tag))}
        queue = list(reasons)
        for here in queue if len(reasons) < len(losers) else ():  # grows as it is walked
            inside = self._members.inside(here) if here in self._removed[KGL.tag] else ()
            for there in (*self._before.subjects(KGL.derivedFrom, here), *inside):
                if there in losers and there not in reasons:
                    reasons[there] = reasons[here]
                    queue.append(there)
        groups, other = defaultdict[str, list[Term]](list), self._other_reason(tag, losers.difference(reasons))
        for each in losers:
            groups[reasons.get(each, other)].append(each)
        return groups

    def _own_reason(self, resource: Term, tag: Term) -> str | None:
        before, added, removed = self._before, self._added, self._removed
        if resource in self._gone:
            return "the source no longer has that data"
        if resource in self._erased:
            return "of a removal from the catalog"
        if resource in PLAN:
            return None
        if tag in reachable(removed[KGL.tag].get(resource, ()), lambda it: before.objects(it, SKOS.broader)):
            return "the tag was taken off " + ("there" if self._is_alone(resource) else self._name(resource))
        if resource in added[KGL.stops] or resource in added[KGL.masks] or resource in removed[KGL.passes]:
            return f"the tag is now stopped at {self._name(resource)}"
        cut = [it for it in removed[KGL.derivedFrom].get(resource, ()) if self._had(it, tag)]
        if not cut:
            return None
        ends = reachable(cut, lambda it: before.objects(it, KGL.derivedFrom) if it in PLAN else [])
        sources = [each for each in ends if each not in PLAN and self._had(each, tag)]
        if resource in added[KGL.derivedFrom] and (stopped := self._stopped_on_the_way(resource, sources)):
            return f"a step between {self._list(stopped)} and {self._name(resource)} now stops the tag"
        return f"{self._name(resource)} no longer comes from {self._list(sources) or 'the step that added the tag'}"

    def _had(self, resource: Term, tag: Term) -> bool:
        is_lost = tag in self._removed[KGL.effectiveTag].get(resource, ())
        return is_lost or self._before.has(resource, KGL.effectiveTag, tag)

    def _stopped_on_the_way(self, resource: Term, sources: list[Term]) -> set[Term]:
        """Those of its old sources from which it still comes, by new steps."""
        edges = self._added[KGL.derivedFrom]
        steps = reachable(edges[resource], lambda it: edges.get(it, ()) if it in PLAN else ())
        return steps.intersection(sources)

    def _is_alone(self, resource: Term) -> bool:
        """Those that pass a tag to nothing share one reason, so that untagging many takes one sentence."""
        return not self._before.has(None, KGL.derivedFrom, resource) and not self._members.inside(resource)

    def _other_reason(self, tag: Term, resources: set[Term]) -> str:
        if self._added[KGL.followsLineage] or self._removed[KGL.followsLineage]:
            return "the tag no longer follows lineage"
        if self._removed[SKOS.broader] or self._added[SKOS.broader]:
            return "the hierarchy of tags has changed"
        if self._added[KGL.clearedByMasking]:
            return "masking now clears the tag"
        if any(self._before.has(each, KGL.tagFromHidden, tag) for each in resources):
            return "the tag no longer comes from a source that you cannot see"
        return "the lineage or the statement that the tag followed from has changed"


def _verb(verb: str, subjects: Collection[Term]) -> str:
    return verb + "s" * (len(subjects) == 1)
