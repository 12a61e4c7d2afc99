"""Finds the changes to a tag's meaning that weaken a sensitive tag, even while nothing has that tag yet."""

from __future__ import annotations

from kglake.access.sensitivity import is_sensitive, sensitive_names, with_narrower
from kglake.reasoning.propagation import READ_BY_FOLLOWS, Stops
from kglake.reasoning.reasoner import stops_in
from kglake.store.declarations import is_declaration
from kglake.store.draft import Draft
from kglake.store.label_index import LABELS, preferred_label
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term, text_of
from kglake.store.view import reachable
from kglake.store.vocabulary import KGL, NEVER_TAGS, SKOS

# Looking up what is said of one tag costs about as much as reading this many triples in a row.
_TRIPLES_A_TAG = 20
_FEW_TAGS = 20


def _stops_for(draft: Draft, tags: int) -> Stops:
    """To ask whether so many tags follow lineage. For a whole thesaurus, all that bears on it is read at once."""
    most = tags * _TRIPLES_A_TAG
    if tags <= _FEW_TAGS or any(draft.base.has_more_than(most, DEFAULT_GRAPH, p) for p in READ_BY_FOLLOWS):
        return stops_in(draft, DEFAULT_GRAPH)
    return Stops.among([quad[:3] for p in READ_BY_FOLLOWS for quad in Asserted(draft).match(p=p)])


def disarmed(draft: Draft) -> list[str]:
    """A sentence for each sensitive tag that stops following lineage, or loses a name that jobs mask it by."""
    said = [quad for side in (draft.added, draft.removed) for quad in side if quad[1] in READ_BY_FOLLOWS]
    said = [quad for quad in said if not (quad[3] or is_declaration(quad) or quad[0].startswith(NEVER_TAGS))]
    if not said:
        return []
    base, found = draft.base, []
    changed = {o if p == SKOS.narrower else s for s, p, o, _ in said}
    before, after = stops_in(base, DEFAULT_GRAPH), _stops_for(draft, len(changed))

    def label(tag: Term) -> str:
        return repr(preferred_label(draft, tag) or preferred_label(base, tag) or text_of(tag))

    for tag in sorted(reachable(changed, lambda it: draft.subjects(SKOS.broader, it))):
        if after.follows(tag) or not is_sensitive(draft, tag):
            continue
        twins = [twin for twin, kept in draft.moved.items() if kept == tag]
        if any(map(before.follows, [tag, *twins])) or not is_sensitive(base, tag):
            found.append(
                f"{label(tag)} is sensitive and does not follow lineage, so what is made from it is not masked."
            )
    for tag in sorted({quad[0] for quad in said if quad[1] in LABELS and quad in draft.removed}):
        lost = sensitive_names(base, tag) - sensitive_names(draft, draft.moved.get(tag, tag))
        if lost and any(draft.has(None, KGL.tag, each) for each in with_narrower(draft, tag)):
            found.append(
                f"{label(tag)} loses the name {min(lost)!r}, so masking by that name no longer finds its fields."
            )
    return found
