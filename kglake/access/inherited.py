"""The one inference that a view shows without its proof: a tag that a hidden field or rule gives to what is visible."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import AbstractContextManager
from itertools import filterfalse

from kglake.store.delta import fold_in
from kglake.store.draft import Draft, copy_of
from kglake.store.log import Log
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL

_DECIDING = frozenset({KGL.derivedFrom, KGL.effectiveTag, KGL.ruleClause})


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


class Rewind:
    """The catalog's tags, edges and rules as they were at an offset of its log. Later commits `changed` these terms."""

    def __init__(self, log: Log, offset: int) -> None:
        self._log, self._read_to = log, offset
        self._gone, self._come, self.changed = set[Quad](), set[Quad](), set[Term]()

    def of(self, whole: Store, end: int) -> View:
        """`whole` is the state at the offset `end`."""
        for record in self._log.records(self._read_to, end) if end > self._read_to else ():
            sides = ({it for it in side if it[1] in _DECIDING and not it[3]} for side in record.patch().quads())
            removed, added = sides
            self.changed.update(quad[0] for quad in removed | added)
            fold_in(self._gone, self._come, removed, added)
        self._read_to, past = end, Draft(whole)
        past.remove_stored(self._come)
        past.add_new(self._gone)
        return past


def from_hidden_in(past: View, hides: Callable[[Term], bool], changed: Iterable[Term]) -> dict[Term, set[Term]]:
    """Those tags in a past state, of each field that the terms which have `changed` since can have affected."""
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


def with_ruled_tags(
    draft: Draft,
    finish: Callable[[Draft], None],
    catalog: Callable[[], AbstractContextManager[View]],
    hides: Callable[[Term], bool],
    doubted: Collection[Term] | None,
) -> Draft:
    """A finished copy of a change to a view, after which the view lacks no tag that the `catalog` has on what it shows.

    A rule can rest on anything, so the tags of hidden proofs are found by comparing. That is done for what loses a tag
    by the change, and for the `doubted` resources, or with None for all.
    """
    owed = list[Quad]()
    while True:
        trial = copy_of(draft)
        trial.add(owed)
        finish(trial)
        with catalog() as whole:
            if doubted is None:
                tagged = whole.match(p=KGL.effectiveTag)
            else:
                losers = {quad[0] for quad in trial.removed if quad[1] == KGL.effectiveTag}
                tagged = [
                    it for each in filterfalse(hides, {*doubted, *losers}) for it in whole.match(each, KGL.effectiveTag)
                ]
        held = set(trial.match(p=KGL.effectiveTag)) if doubted is None else ()
        lacking = (it for it in tagged if it not in held and not (hides(it[0]) or hides(it[2]) or trial.has(*it)))
        if not (missing := {(resource, tag) for resource, _, tag, _ in lacking if trial.has(resource)}):
            return trial
        # What lies downstream of another then inherits the tag, and so keeps its path.
        first = [
            (s, tag) for s, tag in missing if not any((it, tag) in missing for it in trial.objects(s, KGL.derivedFrom))
        ]
        owed += [(resource, KGL.tagFromHidden, tag, DEFAULT_GRAPH) for resource, tag in first or missing]
