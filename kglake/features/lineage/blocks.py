"""People's blocks on tags, and whether masking clears a tag."""

from __future__ import annotations

from kglake.errors import InvalidInputError
from kglake.features.lineage.names import name_end
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.labels import Labels, check_text, label_of
from kglake.model.properties import set_value
from kglake.model.refs import choose, resolve
from kglake.store.blank_nodes import fresh_blank_node
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, RDF, RDFS, SKOS, TAG


def block_of(view: View, field: Term, tag: Term) -> Term | None:
    return next((each for each in view.objects(field, KGL.block) if view.has(each, DCT.subject, tag)), None)


def _lift(edit: Edit, field: Term, tag: Term) -> None:
    if block := block_of(edit.draft, field, tag):
        edit.claims.remove([(field, KGL.block, block, DEFAULT_GRAPH), *Asserted(edit.draft).match(block)], veto=False)


@operation("POST", "/blocks/add")
def block_tag(session: Session, ref: str, tag: str, reason: str) -> Outcome:
    """Keep a field from inheriting a tag, and those under it. What is downstream loses it too."""
    if not reason.strip():
        raise InvalidInputError("Give a reason, for whoever asks why the tag is missing.")
    with session.edit() as edit:
        field, concept, block = resolve(edit.draft, ref), Labels(edit.claims).tag(tag), fresh_blank_node()
        _lift(edit, field, concept)
        pairs = [(RDF.type, KGL.Block), (DCT.subject, concept), (RDFS.comment, literal(check_text(reason, "A reason")))]
        edit.claims.add(
            [
                (field, KGL.stops, concept, DEFAULT_GRAPH),
                (field, KGL.block, block, DEFAULT_GRAPH),
                *((block, p, o, DEFAULT_GRAPH) for p, o in pairs),
            ]
        )
        if Asserted(edit.draft).has(field, KGL.tag, concept):
            edit.warnings.append(f"{ref} has {tag} assigned, and keeps it. `kglake tag remove` takes that off.")
        elif not edit.draft.has(field, KGL.effectiveTag, concept) and not edit.draft.base.has(
            field, KGL.stops, concept
        ):
            edit.warnings.append(f"{ref} does not have {tag!r} now. The block holds if that tag comes.")
        return edit.commit(f"Block {tag} on {name_end(edit.draft, field)}")


@operation("POST", "/blocks/remove")
def unblock_tag(session: Session, ref: str, tag: str) -> Outcome:
    """Let a field inherit a tag again."""
    with session.edit() as edit:
        field, concept = resolve(edit.draft, ref), find_tag(edit.draft, tag)
        if not edit.draft.has(field, KGL.stops, concept):
            edit.warnings.append(f"{ref} does not block {tag!r}.")
        _lift(edit, field, concept)
        edit.claims.remove([(field, KGL.stops, concept, DEFAULT_GRAPH)], veto=False)
        Labels(edit.claims).tidy()
        return edit.commit(f"Unblock {tag} on {name_end(edit.draft, field)}")


@operation("POST", "/blocks/masking", role="admin")
def set_masking(session: Session, tag: str, *, clears: bool) -> Outcome:
    """Say whether a step that masks or hashes a field clears this tag. By default none does."""
    with session.edit() as edit:
        labels = Labels(edit.claims)
        set_value(edit, labels.tag(tag), KGL.clearedByMasking, literal(True) if clears else None)
        labels.tidy()
        return edit.commit(f"Masking {'clears' if clears else 'keeps'} the tag {tag}")


def find_tag(view: View, label: str) -> Term:
    if exact := view.subjects(SKOS.prefLabel, literal(label)):
        return min(exact, key=lambda each: (not view.has(None, KGL.effectiveTag, each), each))
    named = [(label_of(view, each), each) for each in view.subjects(SKOS.inScheme, KGL.Tags)]
    return choose(label, named, text_of) or TAG[label]
