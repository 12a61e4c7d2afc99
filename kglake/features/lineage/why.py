"""`why`: how a field came by a tag, or what stopped it."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from itertools import pairwise

from kglake import wording
from kglake.features.lineage.blind_spots import BlindSpot, Survey
from kglake.features.lineage.blocks import block_of, is_of_table
from kglake.features.lineage.names import Operation, is_in_flight, name_end, operations_of, steps_between
from kglake.kernel.operation import Session, operation
from kglake.model.concepts import find_concept
from kglake.model.facts import Facts
from kglake.model.labels import label_of
from kglake.model.refs import resolve_even_gone
from kglake.model.runs import runs_by_time
from kglake.reasoning.reasoner import rule_behind, stops_in
from kglake.store.claims import ASSIGNER
from kglake.store.history import commit_time
from kglake.store.marks import Asserted
from kglake.store.members import Members, is_field
from kglake.store.remains import is_gone
from kglake.store.store import Store
from kglake.store.terms import Term, Triple, text_of
from kglake.store.view import View, breadth_first, reachable
from kglake.store.vocabulary import AGENT, HISTORY_GRAPH, KGL, PROV, RDFS, RUN, SKOS

_MOST_RUNS = 5


@dataclass(frozen=True)
class Hop:
    """A field on a tag's way, with the operations and the latest runs that lead to it from the one before.

    `iri` is None for a field that exists only within a run. One that is `gone` is no longer in its source.
    """

    ref: str
    operations: tuple[Operation, ...] = ()
    runs: tuple[str, ...] = ()
    iri: str | None = None
    gone: bool = False


@dataclass(frozen=True)
class TagReason:
    """`path` starts where the tag, or the narrower one `assigned`, was assigned, `by` that actor.

    If the tag was stopped, the path ends at the field that stopped it. `reason` says it all in words. `blind_spots`
    lie upstream, and may hide another way.
    """

    ref: str
    tag: str
    has_tag: bool
    reason: str
    path: tuple[Hop, ...] = ()
    assigned: str | None = None
    by: str | None = None
    blind_spots: tuple[BlindSpot, ...] = ()


def who_said(view: View, subject: Term, predicate: Term, value: Term) -> str | None:
    """The actor of the last commit that gave it this value, unless that was a merge or several assigned it."""
    if noted := sorted(
        ASSIGNER(quad[3]) for quad in view.match(subject, predicate, value, None) if quad[3] in ASSIGNER
    ):
        return " and ".join(filter(None, noted))
    records = (view.describe(each, HISTORY_GRAPH) for each in view.subjects(KGL.resource, subject, HISTORY_GRAPH))
    commits = [it[KGL.inCommit][0] for it in records if predicate in it[KGL.property] and value in it[KGL.newValue]]
    last = max(commits, key=lambda commit: str(commit_time(view, commit)), default=None)
    return AGENT(view.objects(last, PROV.wasAssociatedWith, HISTORY_GRAPH)[0]) if last else None


def rule_giving(view: Store, resource: Term, tags: Collection[Term]) -> tuple[str, Term] | None:
    """The name of an admin's rule that gives it one of these tags, and that tag, unless someone assigned one too."""
    if not view.has(p=KGL.ruleClause) or any(it in tags for it in Asserted(view).objects(resource, KGL.tag)):
        return None
    had = [(resource, p, tag) for p in (KGL.tag, KGL.effectiveTag) for tag in sorted(view.objects(resource, p))]
    return next(((rule, it[2]) for it in had if it[2] in tags and (rule := rule_behind(view, it))), None)


def _hops(view: Store, fields: list[Term]) -> tuple[Hop, ...]:
    hops = [Hop(name_end(view, fields[0]))]
    for source, target in pairwise(fields):
        steps = steps_between(view, source, target)
        plans = {plan for step in steps for plan in step.values[KGL.inPlan]}
        runs = runs_by_time(view, [(KGL.followed, plan) for plan in plans])
        latest = [run for _, run in reversed(runs[-_MOST_RUNS:])]
        hops.append(Hop(name_end(view, target), operations_of(view, steps), tuple(map(RUN, latest))))
    return tuple(
        hop if is_in_flight(it) else replace(hop, iri=text_of(it), gone=is_gone(view, it))
        for hop, it in zip(hops, fields, strict=True)
    )


def _search(start: Term, onward: Callable[[Term], list[Term]], is_goal: Callable[[Term], bool]) -> list[Term]:
    """A shortest way from a goal back to the start, or none."""
    came_from = {}
    for here, before in breadth_first(start, lambda each: sorted(onward(each))):
        came_from[here] = before
        if is_goal(here):
            way = [here]
            while way[-1] != start:
                way.append(came_from[way[-1]])
            return way
    return []


@operation("GET", "/why")
def why_tag(session: Session, ref: str, tag: str) -> TagReason:
    """Say how a resource came by a tag, with the path, the runs and who assigned it, or what stopped the tag."""
    with session.read() as view:
        field = resolve_even_gone(view, ref)
        near = [*view.objects(field, KGL.effectiveTag), *view.objects(field, KGL.stops)]
        concept = find_concept(view, tag, near)
        reason = _reason(view, field, min(concept.terms, key=lambda it: [*near, it].index(it)))
        if gone := list(
            dict.fromkeys([*(it.ref for it in reason.path if it.gone), *[reason.ref] * is_gone(view, field)])
        ):
            said = f"{wording.some(gone)} {'is' if len(gone) == 1 else 'are'} gone"
            held = ", and what was made from that data keeps the tag" * (reason.has_tag and gone != [reason.ref])
            reason = replace(reason, reason=f"{reason.reason} {said}{held}.")
        return replace(reason, blind_spots=Survey(view).upstream(field, concept))


def _reason(view: Store, field: Term, concept: Term) -> TagReason:
    stops, members = stops_in(view, Term("")), Members.of(view)
    name, tag = name_end(view, field), label_of(view, concept)
    under = reachable([concept], lambda each: view.subjects(SKOS.broader, each))

    def carried(end: Term, predicate: Term = KGL.effectiveTag) -> set[Term]:
        return under.intersection(view.objects(end, predicate))

    def givers(end: Term) -> list[Term]:
        """Its sources, and the fields that it lies in and that were assigned the tag."""
        return view.objects(end, KGL.derivedFrom) + [it for it in members.around(end) if carried(it, KGL.tag)]

    def carriers(end: Term) -> list[Term]:
        """Those from which it gets the tag, or one under it."""
        around = members.around(end)
        causes = {it: stops.stop_at if it in around else stops.cause for it in givers(end)}
        return [it for it, cause in causes.items() if not all(cause(end, each) for each in carried(it))]

    def from_origin(end: Term) -> list[Term]:
        way = _search(end, carriers, lambda it: bool(carried(it, KGL.tag)))
        way = way or _search(end, carriers, lambda it: bool(carried(it, KGL.tagFromHidden)))
        return way or _search(end, carriers, lambda it: bool(rule_giving(view, it, under)))

    def stopper(end: Term) -> bool:
        sources = givers(end)
        return not stops.lets_tag(end, concept) and any(view.has(it, KGL.effectiveTag, concept) for it in sources)

    has_tag, ending = view.has(field, KGL.effectiveTag, concept), ""
    way = from_origin(field) if has_tag else []
    if not has_tag:
        at = _search(field, lambda it: view.objects(it, KGL.derivedFrom), stopper)[:1]
        if not at:
            return TagReason(name, tag, False, _absent(view, field, concept, stops.stop_at(field, concept)))
        source = min(it for it in givers(at[0]) if view.has(it, KGL.effectiveTag, concept))
        way = [*(from_origin(source) or [source]), *at]
        ending = " " + stop_reason(view, at[0], stops.cause(at[0], concept))
    if not way:
        return TagReason(name, tag, True, "It follows from an axiom. `kglake explain` gives the proof.")
    origin, assigned = name_end(view, way[0]), min(carried(way[0], KGL.tag), default=None)
    if ruled := rule_giving(view, way[0], under):
        rule, label = ruled[0], label_of(view, ruled[1])
        what = label if ruled[1] == concept else f"{label}, which is under {tag},"
        return TagReason(
            name, tag, has_tag, f"The rule {rule} gives {what} to {origin}.{ending}", _hops(view, way), label
        )
    if assigned is None:
        return TagReason(
            name, tag, has_tag, f"{origin} has {tag} from a source you cannot see.{ending}", _hops(view, way)
        )
    label, by = label_of(view, assigned), who_said(view, way[0], KGL.tag, assigned)
    what = label if assigned == concept else f"{label}, which is under {tag},"
    return TagReason(
        name, tag, has_tag, f"{by or 'Someone'} assigned {what} to {origin}.{ending}", _hops(view, way), label, by
    )


def _absent(view: View, resource: Term, tag: Term, stop: Triple | None) -> str:
    label = label_of(view, tag)
    reason = f"Neither {name_end(view, resource)} nor anything that its values come from has {label}."
    if not view.has(tag):
        return f"{reason} There is no such tag: `kglake tag ls` lists them."
    fields = reachable([resource], lambda each: view.objects(each, KGL.hasField))
    inner = min((each for each in fields if view.has(each, KGL.effectiveTag, tag)), default=None)
    if stop and block_of(view, resource, stop[2]):
        # The tag may well come to a table's fields, and be stopped there.
        opening = f"Its field {name_end(view, inner)} has {label}. " if inner else f"{reason} " * is_field(resource)
        return opening + stop_reason(view, resource, stop)
    return f"{reason} Its field {name_end(view, inner)} has it." if inner else reason


def stop_reason(view: View, field: Term, cause: Triple | None) -> str:
    assert cause
    name, (subject, predicate, value) = name_end(view, field), cause
    if predicate == KGL.followsLineage:
        return f"{label_of(view, subject)} does not follow lineage, so it does not reach {name}."
    if predicate == KGL.clearedByMasking:
        return f"{name} is masked, and masking clears {label_of(view, subject)}."
    if block := block_of(view, field, value):
        by, reason = who_said(view, field, KGL.stops, value) or "Someone", Facts(view, block).get(RDFS.comment)
        where = f"{name}, with its whole table" if is_of_table(view, field, value) else name
        return f"{by} blocked {label_of(view, value)} on {where}: {reason}"
    return f"The step that makes {name} stops {'it' if value == KGL.AllMetadata else label_of(view, value)}."
