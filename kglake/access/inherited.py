"""The one inference that a view shows without its proof: a tag that a visible field inherits from a hidden one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from kglake.graph.draft import Draft
from kglake.graph.store import Store
from kglake.graph.terms import DEFAULT_GRAPH, Term
from kglake.graph.vocabulary import KGL


def from_hidden(
    whole: Store, view: Store, hides: Callable[[Term], bool], changed: Iterable[Term] | None
) -> dict[Term, set[Term]]:
    """Those tags of each field that the `changed` terms can affect, or with None of every field."""
    if not whole.has(p=KGL.derivedFrom) and not view.has(p=KGL.tagFromHidden):
        return {}
    if changed is None:
        edges = whole.pairs(None, KGL.derivedFrom, None, DEFAULT_GRAPH, None) or ()
        fields = {field for field, source in edges if hides(source)}.union(view.subjects(KGL.tagFromHidden, None))
    else:
        fields = {it for term in changed for it in (whole.subjects(KGL.derivedFrom, term) if hides(term) else [term])}
    found: dict[Term, set[Term]] = {}
    for field in fields:
        sources = [] if hides(field) else list(filter(hides, whole.objects(field, KGL.derivedFrom)))
        offered = {tag for source in sources for tag in whole.objects(source, KGL.effectiveTag) if not hides(tag)}
        found[field] = offered and offered.intersection(whole.objects(field, KGL.effectiveTag))
    return found


def put_inherited(draft: Draft, tags: Mapping[Term, set[Term]]) -> None:
    has_any = draft.base.has(p=KGL.tagFromHidden) if tags else False
    for field, wanted in tags.items():
        held = set(draft.base.objects(field, KGL.tagFromHidden)) if has_any else set()
        draft.remove_stored((field, KGL.tagFromHidden, tag, DEFAULT_GRAPH) for tag in held - wanted)
        draft.add_new([(field, KGL.tagFromHidden, tag, DEFAULT_GRAPH) for tag in wanted - held])
