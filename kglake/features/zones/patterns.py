"""The operations that change the path patterns and the aliases of zones, and show them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from kglake.errors import InvalidInputError, LimitError, NotFoundError
from kglake.features.zones.path_patterns import ZONES, Pattern, Patterns, spelled
from kglake.features.zones.placements import patterns_among
from kglake.frozen import FrozenDict
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.sources import check_name
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL

_MOST = 100


@dataclass(frozen=True)
class LayoutRules:
    """`patterns` are in the order in which they are tried. `aliases` gives the zone of other folder names."""

    patterns: tuple[str, ...]
    aliases: Mapping[str, str]

    def __post_init__(self) -> None:
        object.__setattr__(self, "aliases", FrozenDict(self.aliases))


def patterns_of(view: View) -> Patterns:
    return patterns_among(quad[1:3] for quad in Asserted(view).match(KGL.Layout))


def check_zone(zone: str, folders: Mapping[str, str]) -> str:
    if zone.lower() not in folders:
        raise InvalidInputError(f"{zone[:80]!r} is not a zone. Choose one of: {', '.join(ZONES)}.")
    return folders[zone.lower()]


def _said(predicate: Term, text: str) -> Quad:
    return KGL.Layout, predicate, literal(text), DEFAULT_GRAPH


def _aliases_of(edit: Edit, folder: str) -> list[Quad]:
    held = edit.draft.match(KGL.Layout, KGL.zoneAlias)
    return [quad for quad in held if text_of(quad[2]).rpartition("=")[0].lower() == folder.lower()]


def _check_count(number: int) -> None:
    if not number:
        raise InvalidInputError("Give a pattern, such as bucket-per-source, or an alias.")
    if number > _MOST:
        raise LimitError(f"A layout can have at most {_MOST} patterns and aliases. Use placeholders to need fewer.")


@operation("GET", "/layout/rules")
def layout_rules(session: Session) -> LayoutRules:
    """Give the path patterns, and the aliases of zones."""
    with session.read() as view:
        patterns = patterns_of(view)
    aliases = {folder: zone for folder, zone in patterns.folders.items() if folder not in ZONES}
    return LayoutRules(tuple(each.text for each in patterns.all), aliases)


@operation("POST", "/layout/add", role="admin")
def add_rules(
    session: Session, *patterns: str, aliases: Mapping[str, str] | None = None, dry_run: bool = False
) -> Outcome:
    """Add path patterns, or `bucket-per-source` or `bucket-per-table`. `aliases` gives folder names their zones."""
    aliases, zones = aliases or {}, {zone: zone for zone in ZONES}
    _check_count(len(patterns) + len(aliases))
    texts = [Pattern(spelled(each), zones).text for each in patterns]
    with session.edit() as edit:
        edit.claims.add([_said(KGL.pathPattern, text) for text in texts])
        for folder, zone in aliases.items():
            if check_name(folder, "An alias").lower() in ZONES:
                raise InvalidInputError(f"{folder} is a zone itself. Write an alias as FOLDER=ZONE, like landing=raw.")
            edit.claims.remove(_aliases_of(edit, folder), veto=False)
            edit.claims.add([_said(KGL.zoneAlias, f"{folder.lower()}={check_zone(zone, zones)}")])
        _check_count(len(edit.draft.match(KGL.Layout)))
        named = [*texts, *(f"{folder}={zone}" for folder, zone in aliases.items())]
        return edit.commit(f"Add to the layout: {', '.join(named)}", dry_run=dry_run)


@operation("POST", "/layout/remove", role="admin")
def remove_rules(
    session: Session, patterns: Sequence[str] = (), aliases: Sequence[str] = (), dry_run: bool = False
) -> Outcome:
    """Remove path patterns, and the aliases of these folder names. No file is touched."""
    _check_count(len(patterns) + len(aliases))
    with session.edit() as edit:
        held = edit.draft.match(KGL.Layout, KGL.pathPattern)
        found = {it: [quad for quad in held if text_of(quad[2]) in (it, spelled(it))] for it in patterns}
        found |= {it: _aliases_of(edit, it) or _aliases_of(edit, it.rpartition("=")[0]) for it in aliases}
        for name, quads in found.items():
            if not quads:
                raise NotFoundError(f"The layout has no {name[:200]!r}. `kglake layout rules` lists what it has.")
            edit.claims.remove(quads, veto=False)
        return edit.commit(f"Remove from the layout: {', '.join(found)}", dry_run=dry_run)
