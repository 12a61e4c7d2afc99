"""The one inference that a view shows without its proof: a tag that a visible field inherits from a hidden one."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping

from kglake.store.delta import fold_in
from kglake.store.draft import Draft
from kglake.store.log import Record
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL

_DECIDING = frozenset({KGL.derivedFrom, KGL.effectiveTag})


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
        fields = _affected(whole, hides, changed)
    return _inherited(whole, hides, fields)


def from_hidden_at(whole: Store, later: Iterable[Record], hides: Callable[[Term], bool]) -> dict[Term, set[Term]]:
    """Those tags before the `later` commits, of each field that these can have affected."""
    gone, come, changed = set[Quad](), set[Quad](), set[Term]()
    for record in later:
        removed, added = ({it for it in side if it[1] in _DECIDING and not it[3]} for side in record.patch().quads())
        changed.update(quad[0] for quad in removed | added)
        fold_in(gone, come, removed, added)
    past = Draft(whole)
    past.remove_stored(come)
    past.add_new(gone)
    return _inherited(past, hides, _affected(past, hides, changed))


def _affected(whole: View, hides: Callable[[Term], bool], changed: Iterable[Term]) -> set[Term]:
    return {it for term in changed for it in (whole.subjects(KGL.derivedFrom, term) if hides(term) else [term])}


def _inherited(whole: View, hides: Callable[[Term], bool], fields: set[Term]) -> dict[Term, set[Term]]:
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
