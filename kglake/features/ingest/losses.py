"""Names what a scan lost that something was said of, and offers what may have taken its place.

`kglake rename` takes an offer up, and `kglake lost dismiss` turns it down.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from shlex import quote

from kglake import wording
from kglake.access.likeness import awaited_tables, columns_of, is_scanned
from kglake.errors import InvalidInputError
from kglake.features.ingest.evidence import are_alike, shared_words
from kglake.kernel.operation import PAGE_SIZE, Edit, Outcome, Page, Session, check_limit, operation
from kglake.model.labels import label_of
from kglake.model.refs import Resolver, fold, name_of, ref_of, resolve
from kglake.model.rights import require_manager
from kglake.model.tables import fields_of
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.plan_edges import EDGES
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, GUARDS_GRAPH, KGL, ORIGIN, PROP, RDF, REMOVED_GRAPH

_MOST_OFFERS, _MOST_WARNINGS = 3, 20
# A scan that finds more new tables than this is no place to look for one by eye.
_MOST_NEW_TABLES = 1000
_SAID = {KGL.owner: "owners", DCT.title: "a title", DCT.description: "a description", KGL.block: "blocks"}
_DECISIONS = (KGL.mayBeNow, KGL.isAccountedFor)
_DECLARED = "<urn:kglake:origin:declared:"


@dataclass(frozen=True)
class Loss:
    """A table or a field that its source no longer has. `tags` include those of its fields.

    `said` names what else it had, such as owners. `candidates` are the REFs of what may be it under a new name.
    While one `is_awaited`, new tables of its source are restricted as it was.
    """

    ref: str
    tags: tuple[str, ...]
    said: tuple[str, ...]
    candidates: tuple[str, ...]
    is_awaited: bool = False

    @property
    def had(self) -> str:
        tags = [f"the tag{'s' * (len(self.tags) > 1)} {wording.some(self.tags)}"] if self.tags else []
        return ", ".join([*tags, *self.said])


def _loss(view: View, gone: Term, is_awaited: bool = False) -> Loss:
    parts = reachable([gone], lambda each: view.subjects(KGL.formerlyIn, each, REMOVED_GRAPH))
    quads = (quad for part in parts for quad in view.match(part, g=None))
    claims = {(p, o) for _, p, o, g in quads if g in ORIGIN and not g.startswith(_DECLARED)}
    said = {_SAID.get(p, "properties") for p, _ in claims if p in _SAID or p in PROP}
    if any(p in EDGES for p, _ in claims) or any(view.has(None, edge, part) for edge in EDGES for part in parts):
        said.add("lineage")
    tags = tuple(sorted({label_of(view, o) for p, o in claims if p == KGL.tag}))
    offered = (each for each in view.objects(gone, KGL.mayBeNow, REMOVED_GRAPH) if view.has(each, KGL.name))
    return Loss(
        ref_of(view, gone), tags, tuple(sorted(said)), tuple(sorted(ref_of(view, it) for it in offered)), is_awaited
    )


def offer_matches(edit: Edit, source: Term) -> list[Loss]:
    """For what a scan's draft loses, and for the tables that went earlier and are like one that it finds."""
    draft = edit.draft
    went = {s for s, p, _, g in draft.added if g == REMOVED_GRAPH and p == KGL.formerlyIn}
    type_of, kinds = RDF.type, (KGL.Table, KGL.Field)
    come = {s for s, p, o, g in draft.added if p == type_of and o in kinds and not g}
    _warn_of_old_names(edit, come)
    has_gone = bool(come) and draft.base.has(None, KGL.removedFrom, source, REMOVED_GRAPH)
    if not went and not has_gone:
        return []
    tables = {_whole(draft, each) for each in come if "#" not in each and not draft.base.has(each, KGL.path)}
    columns = {each: columns_of(draft, each) for each in sorted(tables)} if len(tables) <= _MOST_NEW_TABLES else {}
    earlier = draft.base.subjects(KGL.removedFrom, source, REMOVED_GRAPH) if columns else []
    undecided = (each for each in earlier if not any(draft.has(each, p, g=REMOVED_GRAPH) for p in _DECISIONS))
    losses = []
    for gone in sorted({*went, *undecided}):
        holder = draft.object(gone, KGL.formerlyIn, REMOVED_GRAPH)
        if holder is None:  # it is back
            continue
        if "#" in gone:
            if not draft.has(holder, KGL.hasField):  # it went with its table, or its file is now a part of one
                continue
            candidates = _fields_like(draft, gone, holder, come)
        elif draft.has(holder, RDF.type, KGL.File, REMOVED_GRAPH) or not (own := columns_of(draft.base, gone)):
            continue
        else:
            candidates = _tables_like(draft, gone, own, columns, has_just_gone=gone in went)
        if (gone in went or candidates) and _loss(draft, gone).had:
            _offer(draft, gone, candidates)
            losses.append(_loss(draft, gone))
    _warn(edit, losses)
    return losses


def _warn_of_old_names(edit: Edit, come: Iterable[Term]) -> None:
    """A new field's IRI is numbered if a renamed one still has the IRI that its name spells."""
    draft = edit.draft
    for field in sorted(each for each in come if "#" in each and ";" in each.rpartition("#")[2]):
        first = Term(f"{field.rpartition(';')[0]}>")
        is_renamed = name_of(draft, first) != name_of(draft, field) and not draft.has(field, KGL.columnId)
        if is_renamed and (tags := sorted(label_of(draft, each) for each in draft.objects(first, KGL.tag))):
            edit.warnings.append(
                f"{ref_of(draft, field)} is new, and has no tags. The field that had its name is now "
                f"{ref_of(draft, first)}, with {wording.some(tags)}. Tag the new one too if it holds the same."
            )


def offer_fields(edit: Edit, table: Term, newcomers: Collection[Term]) -> None:
    """After a person has said that two tables are one: for the fields of the earlier that found no namesake."""
    draft, losses = edit.draft, []
    for gone in sorted(draft.subjects(KGL.formerlyIn, table, REMOVED_GRAPH)):
        if "#" in gone and _loss(draft, gone).had:
            _offer(draft, gone, _fields_like(draft, gone, table, newcomers))
            losses.append(_loss(draft, gone))
    _warn(edit, losses)


def _offer(draft: Draft, gone: Term, candidates: Iterable[Term]) -> None:
    draft.add([(gone, KGL.mayBeNow, each, REMOVED_GRAPH) for each in candidates])


def _whole(draft: Draft, table: Term) -> Term:
    """The workbook of a sheet, if that is new too."""
    above = Asserted(draft).object(table, DCT.isPartOf)
    return above if above and draft.has(above, RDF.type, KGL.File) and not draft.base.has(above, KGL.path) else table


def _fields_like(draft: Draft, gone: Term, holder: Term, come: Collection[Term]) -> list[Term]:
    """A namesake in another case, or else the new fields: by the words that they share, then by nearness."""
    fields, name = fields_of(draft, holder), name_of(draft, gone)
    place = draft.object(gone, KGL.position, REMOVED_GRAPH)
    at = int(text_of(place)) if place else 0
    new = sorted((each for each in fields if each.iri in come), key=lambda each: abs((each.position or 0) - at))
    new.sort(key=lambda each: -shared_words(name, each.name))
    return [each.iri for each in [it for it in fields if fold(it.name) == fold(name)] or new][:_MOST_OFFERS]


def _tables_like(
    draft: Draft, gone: Term, own: frozenset[str], new: dict[Term, frozenset[str]], *, has_just_gone: bool
) -> list[Term]:
    """Those with most of its columns. If it has just gone, one shared column is enough, or being the only new table."""
    is_file = draft.has(gone, RDF.type, KGL.File, REMOVED_GRAPH)
    found = [
        (-len(own & columns), table)
        for table, columns in new.items()
        if (are_alike(own, columns) or (has_just_gone and (own & columns or len(new) == 1)))
        and draft.has(table, RDF.type, KGL.File) == is_file
    ]
    return [table for _, table in sorted(found)[:_MOST_OFFERS]]


def _warn(edit: Edit, losses: list[Loss]) -> None:
    offered = [each for each in losses if each.candidates]
    for loss in offered[:_MOST_WARNINGS]:
        commands = " or ".join(f"`kglake rename {quote(loss.ref)} {quote(each)}`" for each in loss.candidates)
        edit.warnings.append(f"{loss.ref} is gone, and had {loss.had}. If it only has a new name, run {commands}.")
    if len(offered) > _MOST_WARNINGS:
        edit.warnings.append(
            f"{len(offered) - _MOST_WARNINGS:,} more may have a new name. `kglake lost ls` lists them."
        )


def _offered_at(view: View, resource: Term) -> Iterator[Term]:
    """What may now be this resource, or one of its fields."""
    if view.has(p=KGL.mayBeNow, g=REMOVED_GRAPH):
        for each in reachable([resource], lambda it: view.objects(it, KGL.hasField)):
            yield from view.subjects(KGL.mayBeNow, each, REMOVED_GRAPH)


@operation("GET", "/lost")
def list_losses(
    session: Session, ref: str | None = None, cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page[Loss]:
    """List what scans lost and a person should look at, or only what may now be the table or field `ref`."""
    check_limit(limit)
    with session.read() as view:
        awaited = set() if ref else set(awaited_tables(view))
        gone = _offered_at(view, resolve(view, ref)) if ref else view.subjects(KGL.mayBeNow, None, REMOVED_GRAPH)
        found = (_loss(view, each, each in awaited) for each in {*gone, *awaited})
        rest = (each for each in found if (each.candidates or each.is_awaited) and each.ref > (cursor or ""))
        return Page.of(sorted(rest, key=lambda each: each.ref), limit, lambda each: each, lambda each: each.ref)


@operation("POST", "/lost/dismiss", role="admin")
def dismiss_loss(session: Session, ref: str) -> Outcome:
    """Say that a table or field that a scan lost is gone for good, and has no new name."""
    with session.edit() as edit:
        draft = edit.draft
        gone = Resolver(draft.base, gone=True).resolve(ref)
        if not is_scanned(gone) or not draft.has(gone, KGL.formerlyIn, g=REMOVED_GRAPH):
            raise InvalidInputError(f"{ref} is not something that a scan lost. `kglake lost ls` lists those.")
        if "#" not in gone and draft.has(gone, KGL.guardedBy, g=GUARDS_GRAPH):
            require_manager(session, draft, gone, "stop waiting for")
        draft.remove(draft.match(gone, KGL.mayBeNow, g=REMOVED_GRAPH))
        draft.add([(gone, KGL.isAccountedFor, literal(True), REMOVED_GRAPH)])
        return edit.commit(f"Say that {ref_of(draft, gone)} is gone for good")
