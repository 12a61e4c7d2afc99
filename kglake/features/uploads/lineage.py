"""Gives an uploaded or registered table the lineage that named it before it was there."""

from __future__ import annotations

from kglake.access.folders import ALIAS
from kglake.access.likeness import lineage
from kglake.features.lineage.openlineage.adoption import adopt
from kglake.features.uploads.places import Place
from kglake.kernel.operation import Edit, Session
from kglake.store.terms import Term


def adopt_uploaded(session: Session, edit: Edit, place: Place | None) -> None:
    """A file that is uploaded to a `place` has a URL only through an alias. A registered one always has."""
    draft = edit.draft
    has_url = not place or any(draft.has(each, ALIAS) for each in lineage(draft, place.iri))
    with session.read() as view:

        def sees(term: Term) -> bool:
            return view.has(term) or not draft.base.has(term)

        adopt(session, edit, sees, located=has_url)
