"""People's blocks on tags, and whether masking clears a tag.

A block on a table is stated of each of its fields too. Inference, proofs and permissions then see ordinary blocks. A
field that comes later keeps its tags until someone has looked at it.
"""

from __future__ import annotations

from kglake import wording
from kglake.access.sensitivity import with_narrower
from kglake.errors import InvalidInputError
from kglake.features.lineage.names import name_end
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.concepts import concept_of, find_concept
from kglake.model.labels import Labels, check_text
from kglake.model.properties import set_value
from kglake.model.refs import resolve
from kglake.store.blank_nodes import fresh_blank_node
from kglake.store.marks import Asserted
from kglake.store.members import Members, is_field
from kglake.store.terms import DEFAULT_GRAPH, Term, literal
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, KGL, RDF, RDFS


def block_of(view: View, field: Term, tag: Term) -> Term | None:
    return next((each for each in view.objects(field, KGL.block) if view.has(each, DCT.subject, tag)), None)


def lift_block(edit: Edit, field: Term, tag: Term) -> None:
    if block := block_of(edit.draft, field, tag):
        edit.claims.remove([(field, KGL.block, block, DEFAULT_GRAPH), *Asserted(edit.draft).match(block)], veto=False)


def is_of_table(view: View, field: Term, tag: Term) -> bool:
    """Whether the field's block came with one on its table."""
    block = block_of(view, field, tag)
    return bool(block and view.has(block, KGL.isForWholeTable))


def _fields_of(view: View, table: Term) -> list[Term]:
    """At every depth, with those that only lineage names. None for a field, whose members have edges of their own."""
    if is_field(table):
        return []
    fields = reachable([table], lambda each: view.objects(each, KGL.hasField))
    return sorted(fields.union(view.subjects(KGL.placeholderIn, table)) - {table})


def _put_block(edit: Edit, resource: Term, tag: Term, reason: Term, *, of_table: bool = False) -> None:
    lift_block(edit, resource, tag)
    block = fresh_blank_node()
    said = [(resource, KGL.stops, tag), (resource, KGL.block, block), (block, RDF.type, KGL.Block)]
    said += [(block, DCT.subject, tag), (block, RDFS.comment, reason)]
    said += [(block, KGL.isForWholeTable, literal(True))] * of_table
    edit.claims.add([(*triple, DEFAULT_GRAPH) for triple in said])


@operation("POST", "/blocks/add")
def block_tag(session: Session, ref: str, tag: str, reason: str) -> Outcome:
    """Keep a field, or a table and its fields, from inheriting a tag and those under it. What is downstream loses it.

    A table's block does not cover a field that comes later, which nobody has looked at. Block again to cover that.
    """
    if not reason.strip():
        raise InvalidInputError("Give a reason, for whoever asks why the tag is missing.")
    with session.edit() as edit:
        draft, resource, text = edit.draft, resolve(edit.draft, ref), literal(check_text(reason, "A reason"))
        terms, fields = concept_of(draft, Labels(edit.claims).tag(tag)).terms, _fields_of(draft, resource)
        under = {each for term in terms for each in with_narrower(draft, term)}
        assigned = [it for it in (resource, *fields) if under.intersection(Asserted(draft).objects(it, KGL.tag))]
        # A tag that is assigned to a struct of this table is not inherited, and still covers that struct's members.
        kept = set[Term]().union(*map(Members.of(draft).inside, assigned))
        for term in terms:
            _put_block(edit, resource, term, text)
            for field in fields:
                if field not in kept and (not draft.has(field, KGL.stops, term) or is_of_table(draft, field, term)):
                    _put_block(edit, field, term, text, of_table=True)
        if assigned:
            names = wording.some([name_end(draft, each) for each in assigned])
            has, keeps = ("have", "keep") if assigned[1:] else ("has", "keeps")
            edit.warnings.append(f"{names} {has} {tag} assigned, and {keeps} it. `kglake tag remove` takes that off.")
        elif not fields and not is_field(resource) and draft.has(None, DCT.isPartOf, resource):
            edit.warnings.append(f"The block does not cover what lies in {ref}. Block the tag on each of those tables.")
        elif not any(
            draft.has(each, KGL.effectiveTag, it) or draft.base.has(each, KGL.stops, it)
            for each in (resource, *fields)
            for it in terms
        ):
            edit.warnings.append(f"{ref} does not have {tag!r} now. The block holds if that tag comes.")
        return edit.commit(f"Block {tag} on {name_end(edit.draft, resource)}")


@operation("POST", "/blocks/remove")
def unblock_tag(session: Session, ref: str, tag: str) -> Outcome:
    """Let a field, or a table and its fields, inherit a tag again. A field that was blocked by itself stays so."""
    with session.edit() as edit:
        draft, resource = edit.draft, resolve(edit.draft, ref)
        fields = _fields_of(draft, resource)
        stops = [(resource, it) for it in draft.objects(resource, KGL.stops)]
        stops += [
            (each, it) for each in fields for it in draft.objects(each, KGL.stops) if is_of_table(draft, each, it)
        ]
        terms = find_concept(draft, tag, {it for _, it in stops}).terms
        if not (lifted := [(each, it) for each, it in stops if it in terms]):
            edit.warnings.append(f"{ref} does not block {tag!r}.")
        for each, term in lifted:
            lift_block(edit, each, term)
            edit.claims.remove([(each, KGL.stops, term, DEFAULT_GRAPH)], veto=False)
        if own := [name_end(draft, each) for each in fields if any(block_of(draft, each, it) for it in terms)]:
            edit.warnings.append(f"These fields have blocks of their own, which stay: {wording.some(own)}.")
        Labels(edit.claims).tidy()
        return edit.commit(f"Unblock {tag} on {name_end(draft, resource)}")


@operation("POST", "/blocks/masking", role="admin")
def set_masking(session: Session, tag: str, *, clears: bool) -> Outcome:
    """Say whether a step that masks or hashes a field clears this tag. By default none does."""
    with session.edit() as edit:
        labels = Labels(edit.claims)
        set_value(edit, labels.tag(tag), KGL.clearedByMasking, literal(True) if clears else None)
        labels.tidy()
        return edit.commit(f"Masking {'clears' if clears else 'keeps'} the tag {tag}")
