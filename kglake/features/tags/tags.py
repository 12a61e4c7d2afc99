"""Tags, and their hierarchy."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from kglake.errors import ConflictError
from kglake.kernel.operation import PAGE_SIZE, Edit, Outcome, Page, Session, check_limit, operation
from kglake.model.concepts import concept_of, find_concept
from kglake.model.labels import Labels, label_of
from kglake.model.names import remove_named, require_some, split_tags
from kglake.model.refs import ref_of, resolve_even_gone
from kglake.model.titles import first_text
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, text_of
from kglake.store.view import reachable
from kglake.store.vocabulary import KGL, NEVER_TAGS, SKOS


@dataclass(frozen=True)
class Tag:
    """`count` is the number of resources that it is assigned to."""

    label: str
    iri: str
    count: int
    broader: tuple[str, ...]
    definition: str | None = None


def _named(edit: Edit, texts: tuple[str, ...], split: bool, held: Collection[Term] = ()) -> tuple[str, ...]:
    if split:
        texts = tuple(tag for text in texts for tag in split_tags(edit.draft, text, held, edit.warnings))
    require_some(texts, "tag")
    return texts


@operation("POST", "/tags/add")
def add_tags(session: Session, ref: str, *tags: str, split: bool = False) -> Outcome:
    """Assign tags to a resource. A tag is made when it is first named.

    With `split`, each text is a list as a person types it, such as "finance, gdpr".
    """
    with session.edit() as edit:
        tags = _named(edit, tags, split)
        for tag in tags if not split else ():
            if len(split_tags(edit.draft, tag)) > 1:
                edit.warnings.append(f"{tag!r} is taken as one tag. If it is a list, give each tag by itself.")
        resource, labels = resolve_even_gone(edit.draft, ref), Labels(edit.claims)
        edit.claims.add([(resource, KGL.tag, labels.tag(tag), DEFAULT_GRAPH) for tag in tags])
        return edit.commit(f"Tag {ref_of(edit.draft, resource)}: {', '.join(tags)}")


@operation("POST", "/tags/remove")
def remove_tags(session: Session, ref: str, *tags: str, split: bool = False) -> Outcome:
    """Take tags off a resource, whoever assigned them. A tags file that had them does not put them back.

    With `split`, each text is a list as a person types it, unless the resource has a tag of just that name.
    """
    with session.edit() as edit:
        resource = resolve_even_gone(edit.draft, ref)
        tags = _named(edit, tags, split, edit.draft.objects(resource, KGL.tag))
        remove_named(edit, resource, KGL.tag, tags, "tag")
        return edit.commit(f"Untag {ref_of(edit.draft, resource)}: {', '.join(tags)}")


@operation("POST", "/tags/nest", role="admin")
def nest_tag(session: Session, tag: str, broader: str) -> Outcome:
    """Place a tag under a broader one. A tag can have several, and cannot end up under itself."""
    with session.edit() as edit:
        labels = Labels(edit.claims)
        narrow, broad = labels.tag(tag), labels.tag(broader)
        if narrow in reachable([broad], lambda each: edit.draft.objects(each, SKOS.broader)):
            raise ConflictError(f"{tag!r} cannot go under {broader!r}, since it would end up under itself.")
        edit.claims.add([(narrow, SKOS.broader, broad, DEFAULT_GRAPH)])
        return edit.commit(f"Nest the tag {tag} under {broader}")


@operation("POST", "/tags/unnest", role="admin")
def unnest_tag(session: Session, tag: str, broader: str) -> Outcome:
    """Take a tag out from under a broader one."""
    with session.edit() as edit:
        nested = {each for each in edit.draft.subjects(SKOS.broader, None) if not each.startswith(NEVER_TAGS)}
        if (narrow := find_concept(edit.draft, tag, nested).term) in nested:
            above = find_concept(edit.draft, broader, edit.draft.objects(narrow, SKOS.broader)).terms
            edit.claims.remove([(each, SKOS.narrower, narrow, DEFAULT_GRAPH) for each in above])
            remove_named(edit, narrow, SKOS.broader, [broader], "broader tag")
        else:
            edit.warnings.append(f"{tag!r} has no broader tag.")
        return edit.commit(f"Unnest the tag {tag} from {broader}")


@operation("GET", "/tags")
def list_tags(session: Session, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[Tag]:
    """List the tags, by label."""
    check_limit(limit)
    with session.read() as store:
        return page_of_tags(store, all_tags(store), cursor, limit)


def all_tags(store: Store) -> set[Term]:
    return {quad[2] for quad in store.match(p=KGL.tag)}.union(store.subjects(SKOS.inScheme, KGL.Tags))


def page_of_tags(
    store: Store, terms: Iterable[Term], cursor: str | None, limit: int, order: Callable[[str], str] = str
) -> Page[Tag]:
    """`order` gives what a label is sorted by."""

    def tag(key: str) -> Tag:
        concept = keyed[key]
        return Tag(
            concept.label,
            text_of(concept.term),
            len({each for term in concept.terms for each in store.subjects(KGL.tag, term)}),
            tuple(sorted(label_of(store, broad) for broad in store.objects(concept.term, SKOS.broader))),
            first_text(store, concept.term, SKOS.definition),
        )

    keyed = {f"{order(each.label)}\t{each.term}": each for each in (concept_of(store, it) for it in terms)}
    return Page.of(sorted(key for key in keyed if cursor is None or key > cursor), limit, tag, str)
