"""Keeps an ordinary account from changing the runs, plans and edges that others recorded."""

from __future__ import annotations

from functools import cache

from kglake.access.guards import LINEAGE
from kglake.access.safeguards import Proposal, withdrawn_in
from kglake.store.claims import Claims
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.plan_edges import EDGES, LINEAGE_ORIGIN, PlanEdges
from kglake.store.terms import DEFAULT_GRAPH, Term, Triple
from kglake.store.vocabulary import EXTERNAL, KGL, PLAN, RDF, RUN, VETOED_GRAPH

_OPENLINEAGE = "<urn:kglake:openlineage:"
_ALIAS = f"{_OPENLINEAGE}alias>"
# What a dataset or a field is found by.
_IDENTITY = frozenset({KGL.path, KGL.name, KGL.hasField, KGL.placeholderIn})
_KINDS = frozenset({KGL.External, KGL.Table, KGL.Field, KGL.PlaceholderField, KGL.Run, KGL.Plan, KGL.Pipeline})
_ASK = "only whoever recorded it, or an admin, may change a run or its lineage"
_BY_HAND = "only runs and imports write that. State an edge as kgl:derivedFrom"


def check(change: Proposal) -> None:
    _check_statements(change)
    _check_records(change)
    _check_edges(change)
    _check_datasets(change)


def _is_identity(p: Term, o: Term) -> bool:
    return p in _IDENTITY or (p == RDF.type and o in _KINDS)


def _check_statements(change: Proposal) -> None:
    """A plan is found by its content, so one that was made up or altered would stand in for another's next run."""
    if change.purpose != "statement":
        return
    base = change.draft.base
    for s, p, o in change.added:
        is_made_up = s.startswith(LINEAGE) and (not base.has(s) or _is_identity(p, o))
        if is_made_up or s in PLAN or p == KGL.followed or p.startswith(_OPENLINEAGE):
            raise change.refusal("state that of", s, _BY_HAND)
    for s, p, _ in change.removed:
        if s in PLAN and p not in EDGES:
            raise change.refusal("change", s, "a plan goes only with its runs. `kglake revert` withdraws one of yours")


def _check_records(change: Proposal) -> None:
    authors, base = change.authors, change.draft.base
    may_change_plan = cache(authors.may_change_plan)
    removed = set(change.removed)
    for s, p, o in (*change.added, *change.removed):
        is_removed = (s, p, o) in removed
        if s in RUN:
            is_allowed = authors.may_change_run(s)
        elif s in PLAN:
            only_adds_edges = p == KGL.supersededFor if is_removed else p in EDGES
            is_allowed = only_adds_edges or may_change_plan(base.object(s, KGL.inPlan) or s)
        elif is_removed and p == KGL.followed:
            is_allowed = authors.may_unfollow(s, o)
        else:
            is_allowed = not is_removed or p != _ALIAS or authors.may_withdraw((s, p, o))
        if not is_allowed:
            raise change.refusal("change", s, _ASK)


def _check_edges(change: Proposal) -> None:
    draft, authors = change.draft, change.authors
    edges = [triple for triple in change.withdrawn if triple[1] in EDGES]
    given, holders = cache(PlanEdges(draft.base).into), cache(Claims(Draft(draft.base)).holders)
    may_change_plan = cache(authors.may_change_plan)
    for s, p, o in edges:
        plans, stated = given(s).get((p, o), ()), holders(s).get((p, o), set()) - {LINEAGE_ORIGIN}
        if change.purpose == "statement":
            is_allowed = all(map(may_change_plan, plans)) and (
                (plans and not stated) or authors.may_withdraw((s, p, o))
            )
        else:  # the plans were judged, and an edge that one still gives is kept
            is_allowed = stated <= Claims(draft).holders(s).get((p, o), set()) or authors.may_withdraw((s, p, o))
        if not is_allowed:
            raise change.refusal(f"remove the edge from {change.name(o)} to", s, _ASK)
    change.lift_vetoes(edges)


def _check_datasets(change: Proposal) -> None:
    """An external dataset or field goes whole, and only when nothing is said of it any more."""
    after = Asserted(change.draft)
    for s, p, o in change.removed:
        if s in EXTERNAL and _is_identity(p, o):
            gone = o if p == KGL.hasField else s
            if after.has(gone) or after.has(o=gone):
                raise change.refusal("change", gone, f"runs or tags still name it, and {_ASK}")


def repair(draft: Draft) -> None:
    """Put back each edge that a plan in force still gives: a hidden one, or one that came after an undone commit."""
    given = cache(PlanEdges(draft).into)

    def is_given(triple: Triple) -> bool:
        s, p, o = triple
        return draft.has(s, RDF.type) and not draft.has(s, p, o, VETOED_GRAPH) and (p, o) in given(s)

    for triple, quads in withdrawn_in(draft).items():
        if triple[1] in EDGES and (*triple, LINEAGE_ORIGIN) in quads and is_given(triple):
            draft.add([(*triple, DEFAULT_GRAPH), (*triple, LINEAGE_ORIGIN)])
