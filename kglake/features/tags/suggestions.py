"""The tags that are suggested for fields and tables. One that is accepted or dismissed is removed for good."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from kglake.kernel.operation import PAGE_SIZE, Edit, Outcome, Page, Session, check_limit, operation
from kglake.model.concepts import find_concept
from kglake.model.labels import Labels, open_suggestions
from kglake.model.refs import children, ref_of, resolve
from kglake.store.label_index import name_key, names_of
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL


@dataclass(frozen=True)
class Suggestion:
    """A tag that a scan suggests for the field at `ref`, or a classifier for the table there."""

    ref: str
    iri: str
    tag: str


def _within(view: View, resource: Term | None) -> list[Quad]:
    fields = {quad[0] for quad in view.match(p=KGL.suggestedTag)}
    if resource and fields:
        fields &= reachable([resource], lambda it: [*children(view, it), *Asserted(view).objects(it, KGL.hasField)])
    return [(each, KGL.suggestedTag, tag, DEFAULT_GRAPH) for each in fields for tag in open_suggestions(view, each)]


@operation("GET", "/tags/suggestions")
def list_suggestions(
    session: Session, ref: str = "", cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page[Suggestion]:
    """List the suggested tags that are neither accepted nor dismissed: all, or those at or under a resource."""
    check_limit(limit)
    with session.read() as store:
        quads = _within(store, resolve(store, ref) if ref.strip("/") else None)
        found = (Suggestion(ref_of(store, field), text_of(field), text_of(tag)) for field, _, tag, _ in quads)
        keyed = {f"{each.ref}\t{each.tag}\t{each.iri}": each for each in found}
        rest = sorted(key for key in keyed if cursor is None or key > cursor)
        return Page(tuple(keyed[key] for key in rest[:limit]), rest[limit - 1] if len(rest) > limit else None)


def _close(edit: Edit, ref: str, tags: Sequence[str]) -> tuple[list[Quad], str]:
    """Remove the chosen suggestions. Gives them, and their place and names for the commit's message."""
    draft, resource = edit.draft, resolve(edit.draft, ref)
    offered = sorted(_within(draft, resource))
    keys = {tag: set(map(name_key, {tag, *names_of(draft, find_concept(draft, tag).term)})) for tag in tags}
    wanted = set[str]().union(*keys.values())
    chosen = [quad for quad in offered if not tags or name_key(text_of(quad[2])) in wanted]
    place, names = ref_of(draft, resource), {text_of(quad[2]) for quad in chosen}
    missed = sorted(tag.strip() for tag in keys if keys[tag].isdisjoint(map(name_key, names)))
    lacking = [f"suggestion {tag!r}" for tag in missed] if tags or chosen else ["suggestions"]
    edit.warnings += [f"{place} has no open {what}. See `kglake tag suggestions`." for what in lacking]
    edit.claims.remove(chosen)
    return chosen, f"{place}: {', '.join(sorted(names))}"


@operation("POST", "/tags/accept")
def accept_suggestions(session: Session, ref: str, *tags: str, dry_run: bool = False) -> Outcome:
    """Assign the tags that are suggested at or under a resource: all, or only those named."""
    with session.edit() as edit:
        chosen, what = _close(edit, ref, tags)
        labels = Labels(edit.claims)
        edit.claims.add([(field, KGL.tag, labels.tag(text_of(tag)), DEFAULT_GRAPH) for field, _, tag, _ in chosen])
        return edit.commit(f"Accept the tags suggested for {what}", dry_run=dry_run)


@operation("POST", "/tags/dismiss")
def dismiss_suggestions(session: Session, ref: str, *tags: str, dry_run: bool = False) -> Outcome:
    """Reject the tags that are suggested at or under a resource. They are not suggested again."""
    with session.edit() as edit:
        _, what = _close(edit, ref, tags)
        return edit.commit(f"Dismiss the tags suggested for {what}", dry_run=dry_run)
