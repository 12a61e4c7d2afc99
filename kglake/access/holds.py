"""Keeps a scanned resource restricted when it leaves a restricted folder, until an admin releases it.

A hold is a placement that kglake made. It follows from a draft, and so from a scan, a rename, a revert or raw RDF.
"""

from __future__ import annotations

from collections.abc import Iterator
from shlex import quote

from kglake.access.guards import set_access
from kglake.access.likeness import Likeness, guard_before, is_scanned, lineage, path_of, unit_of
from kglake.store.draft import Draft
from kglake.store.history import once_had
from kglake.store.marks import Asserted
from kglake.store.terms import Term, literal
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, DCT, EXTERNAL, KGL, RDF, REMOVED_GRAPH

_SHOWN = 20


def is_held(view: View, resource: Term) -> bool:
    return view.has(resource, KGL.awaitsRelease, g=ACCESS_GRAPH)


def own_guard(view: View, resource: Term) -> Term | None:
    """Of a scanned resource that was itself placed, or is held."""
    said = view.describe(resource, ACCESS_GRAPH)
    return resource if said[KGL.heldBy] else min(said[KGL.governedBy], default=None)


def to_release(view: View, resource: Term) -> list[Term]:
    """The resource if an admin placed it, and otherwise all that is held at it or below it."""
    if own_guard(view, resource) and not is_held(view, resource):
        return [resource]
    held = view.subjects(KGL.awaitsRelease, None, ACCESS_GRAPH)
    return [each for each in held if resource in lineage(view, each)]


def placed_above(view: View, resource: Term) -> Term | None:
    """The nearest folder or table above it that was placed, or is held."""
    return next((each for each in lineage(view, resource)[1:] if own_guard(view, each)), None)


def hold_moved(draft: Draft) -> list[str]:
    """Hold what the draft moves out from under its guard, before the guards are settled. Gives the warnings."""
    if not _has_placements(draft.base):
        return []
    holds, arrived, moved = _Holds(draft), set[Term](), set[Term]()
    for s, p, _, g in draft.added:
        if p in (KGL.path, DCT.isPartOf, KGL.dataFileOf) and not g and (is_scanned(s) or s in EXTERNAL):
            arrived.add(s)
            moved.update([s] if p != KGL.path else ())
    for resource in sorted(arrived, key=lambda each: path_of(draft, each)):  # a folder before what it holds
        if (was := guard_before(draft, resource)) and resource in moved:
            holds.follow(resource, was)
        elif was:
            holds.mention(resource)
        elif (guards := set(_guards_of_path(draft, resource))) and not own_guard(draft, resource):
            holds.hold(resource, guards, "is at the path of something restricted, and is restricted too")
    return holds.warnings()


def hold_alike(draft: Draft) -> list[str]:
    """Hold what a scan takes for new, and may be a restricted file under another name. Gives the warnings.

    They do not name that file, which may be hidden from whoever scans.
    """
    if not _has_placements(draft.base):
        return []
    holds, likeness = _Holds(draft), Likeness(draft)
    for file in likeness.new_content():
        unit, guard = unit_of(draft, file), holds.guard_of(file)
        likeness.account_for(twins := likeness.twins(file))
        if twins and {None, guard}.isdisjoint(twins.values()):
            found, target = twins, file if guard else unit
            guards, why = set(twins.values()), "holds the content of a restricted file, and is restricted too"
        elif not twins and (found := likeness.lookalikes(unit, guard)) and guard not in found.values():
            # It may just as well be new, and then belongs to the readers of its folder alone.
            target, guards = unit, {guard, *found.values()}
            why = "looks like a restricted file that was moved and changed, and is restricted too"
            if not any(
                draft.has(each, KGL.path) or draft.has(each, KGL.isAccountedFor, g=REMOVED_GRAPH) for each in found
            ):
                why = (
                    "may be a restricted table that is gone (see `kglake lost ls`; new tables are held until "
                    "`kglake lost dismiss` names it), and is restricted too"
                )
        else:
            continue
        if not own_guard(draft, target):
            holds.hold(likeness.moved_folder(target, min(found)), set(filter(None, guards)), why)
    return holds.warnings()


def _has_placements(view: View) -> bool:
    return view.has(p=KGL.governedBy, g=ACCESS_GRAPH) or view.has(p=KGL.awaitsRelease, g=ACCESS_GRAPH)


def _guards_of_path(draft: Draft, resource: Term) -> Iterator[Term]:
    """Those of a placed resource whose path it takes over. A folder's path stays restricted after the folder moves."""
    path = literal(path_of(draft, resource))
    formers = draft.base.subjects(KGL.path, path)
    if draft.has(resource, RDF.type, KGL.Directory):
        formers += once_had(draft.base, KGL.path, path)
    return filter(None, (own_guard(draft.base, each) for each in formers if each != resource and is_scanned(each)))


class _Holds:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        self._said: dict[Term, str] = {}

    def guard_of(self, resource: Term) -> Term | None:
        """The one that it would get, as the draft stands."""
        return next(filter(None, (own_guard(self._draft, each) for each in lineage(self._draft, resource))), None)

    def follow(self, resource: Term, was: Term) -> None:
        draft, unit = self._draft, unit_of(self._draft, resource)
        parent = Asserted(draft).object(resource, DCT.isPartOf)
        if unit != resource and not self.guard_of(unit):
            self.hold(unit, {was}, "has a restricted file among its parts, and is restricted too")
        if is_held(draft, resource) and parent and self.guard_of(parent) == was:
            set_access(draft, resource, [])  # it is back
        elif self.guard_of(resource) != was and not own_guard(draft, resource):
            # Unless its bytes are the same, it may as well be new, and belong to the readers of its new folder.
            sums = [(p, o) for p in (KGL.sha256, KGL.etag) for o in draft.objects(resource, p)]
            is_guess = not all(draft.base.has(resource, *each) for each in sums)
            guards = {was, self.guard_of(resource) or was} if is_guess else {was}
            self.hold(resource, guards, "was moved out of a restricted folder, and stays restricted")
        else:
            self.mention(resource)

    def mention(self, resource: Term) -> None:
        """Of a placed folder or file that has a new path, and takes its placement along."""
        draft = self._draft
        if own_guard(draft, resource) and draft.base.has(resource, DCT.isPartOf):
            self._said.setdefault(resource, "was moved, and stays restricted")

    def hold(self, resource: Term, guards: set[Term], why: str) -> None:
        """No directory has just the readers that several share, so between those it is left to an owner alone."""
        guard = min(guards)
        owner = self._draft.object(guard, KGL.heldBy, ACCESS_GRAPH)
        is_alone = len(guards) > 1 or is_scanned(guard)
        placement = (KGL.heldBy, owner) if is_alone and owner else (KGL.governedBy, guard)
        set_access(self._draft, resource, [placement, (KGL.awaitsRelease, literal(True))])
        self._said[resource] = why

    def warnings(self) -> list[str]:
        paths = sorted((path_of(self._draft, each), why) for each, why in self._said.items())
        lines = [f"{path} {why} until an admin runs `kglake access release {quote(path)}`." for path, why in paths]
        more = f"{len(lines) - _SHOWN:,} more stay restricted. `kglake access release` also takes their folder."
        return lines[:_SHOWN] + [more] * (len(lines) > _SHOWN)
