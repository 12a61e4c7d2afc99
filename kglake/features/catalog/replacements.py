"""Stores annotations under a name, in place of those that were stored under it before."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kglake import wording
from kglake.errors import KglakeError
from kglake.kernel.operation import Outcome, Session, operation
from kglake.model.annotations import Annotation, capped, statements_of
from kglake.model.key_types import KeyTypes
from kglake.model.labels import Labels, clean_label
from kglake.model.refs import ref_of, resolve_even_gone
from kglake.store.literals import rewritten
from kglake.store.remains import is_gone
from kglake.store.terms import Pair, Term
from kglake.store.vocabulary import KGL, ORIGIN


@dataclass(frozen=True)
class Replaced(Outcome):
    """`unknown` has a message for each row that could not be applied."""

    unknown: tuple[str, ...] = ()


@operation("POST", "/annotate/replace", role="admin")
def replace_annotations(
    session: Session, name: str, annotations: Sequence[Annotation], dry_run: bool = False
) -> Replaced:
    """Replace the annotations that were stored under this name. What people added or removed stays so.

    While a row cannot be applied, no other resource loses anything, since that row may be a misspelling of it.
    """
    origin = ORIGIN["annotations:" + clean_label(name, "A name")]
    with session.edit() as edit:
        draft, claims, labels, types = edit.draft, edit.claims, Labels(edit.claims), KeyTypes(edit.draft.base)
        said, gone, problems = defaultdict[Term, list[Pair]](list), set[Term](), list[str]()
        for row in annotations:
            try:
                if is_gone(draft.base, resource := resolve_even_gone(draft.base, row.ref)):
                    gone.add(resource)
                    continue
                joining, replacing = statements_of(labels, types, resource, row)
            except KglakeError as error:
                problems.append(f"{row.place}: {error}" if row.place else str(error))
                continue
            stored = rewritten(list(replacing.values()))  # claims compare terms
            said[resource] += [*joining, *((p, stored.get(o, o)) for p, o in replacing.items())]
            if table := draft.object(resource, KGL.dataFileOf):  # lineage leads from the table, and not from its parts
                said[table] += [pair for pair in joining if pair[0] == KGL.tag]
        for resource in sorted(said.keys() | (set() if problems else claims.annotated_by(origin) - gone)):
            claims.annotate(origin, resource, said[resource])
        if overruled := [it for it in said if not all(draft.has(it, p, o) for p, o in said[it])]:
            names = wording.some(sorted(ref_of(draft, each) for each in overruled))
            edit.warnings.append(f"For these, what someone else stated or removed holds: {names}.")
        if gone:
            edit.warnings.append(f"These are gone: {wording.some(sorted(ref_of(draft, each) for each in gone))}.")
        labels.tidy()
        outcome = edit.commit(f"{'Apply' if annotations else 'Withdraw'} the {name}", dry_run=dry_run, observed=True)
    return Replaced(**vars(outcome), unknown=tuple(capped(problems)))
