"""People's blocks on tags, and whether masking clears a tag."""

from __future__ import annotations

from kglake.errors import InvalidInputError
from kglake.features.lineage.names import name_end
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.concepts import concept_of, find_concept
from kglake.model.labels import Labels, check_text
from kglake.model.properties import set_value
from kglake.model.refs import resolve
from kglake.store.blank_nodes import fresh_blank_node
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term, literal
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, RDF, RDFS


def block_of(view: View, field: Term, tag: Term) -> Term | None:
    return next((each for each in view.objects(field, KGL.block) if view.has(each, DCT.subject, tag)), None)


def lift_block(edit: Edit, field: Term, tag: Term) -> None:
    if block := block_of(edit.draft, field, tag):
        edit.claims.remove([(field, KGL.block, block, DEFAULT_GRAPH), *Asserted(edit.draft).match(block)], veto=False)


@operation("POST", "/blocks/add")
def block_tag(session: Session, ref: str, tag: str, reason: str) -> Outcome:
    """Keep a field from inheriting a tag, and those under it. What is downstream loses it too."""
    if not reason.strip():
        raise InvalidInputError("Give a reason, for whoever asks why the tag is missing.")
    with session.edit() as edit:
        draft, field = edit.draft, resolve(edit.draft, ref)
        terms = concept_of(draft, Labels(edit.claims).tag(tag)).terms
        for term in terms:
            lift_block(edit, field, term)
            block, text = fresh_blank_node(), literal(check_text(reason, "A reason"))
            said = [(field, KGL.stops, term), (field, KGL.block, block), (block, RDF.type, KGL.Block)]
            said += [(block, DCT.subject, term), (block, RDFS.comment, text)]
            edit.claims.add([(*triple, DEFAULT_GRAPH) for triple in said])
        if any(Asserted(draft).has(field, KGL.tag, term) for term in terms):
            edit.warnings.append(f"{ref} has {tag} assigned, and keeps it. `kglake tag remove` takes that off.")
        elif not any(draft.has(field, KGL.effectiveTag, it) or draft.base.has(field, KGL.stops, it) for it in terms):
            edit.warnings.append(f"{ref} does not have {tag!r} now. The block holds if that tag comes.")
        return edit.commit(f"Block {tag} on {name_end(edit.draft, field)}")


@operation("POST", "/blocks/remove")
def unblock_tag(session: Session, ref: str, tag: str) -> Outcome:
    """Let a field inherit a tag again."""
    with session.edit() as edit:
        field = resolve(edit.draft, ref)
        stopped = edit.draft.objects(field, KGL.stops)
        if not (terms := [it for it in find_concept(edit.draft, tag, stopped).terms if it in stopped]):
            edit.warnings.append(f"{ref} does not block {tag!r}.")
        for term in terms:
            lift_block(edit, field, term)
            edit.claims.remove([(field, KGL.stops, term, DEFAULT_GRAPH)], veto=False)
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
