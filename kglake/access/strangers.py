"""Takes the names and places that data points gave a concept off it, when an admin's load makes it a tag."""

from __future__ import annotations

from kglake import wording
from kglake.store.claims import ASSIGNER, PEOPLE, Claims
from kglake.store.draft import Draft
from kglake.store.label_index import LABELS
from kglake.store.marks import Asserted
from kglake.store.terms import Quad, Term, text_of
from kglake.store.twins import is_concept
from kglake.store.vocabulary import SKOS, TAG


def remove_strangers(draft: Draft) -> list[str]:
    """They could capture a name, or keep the tag from following lineage. Gives what to tell the actor."""
    claims, before = Claims(draft), Claims(Draft(draft.base))
    named = {s for s, p, _ in draft.stated if p == SKOS.prefLabel}
    known = (it for it in named if it not in TAG and draft.base.has(it) and not is_concept(draft.base, it))

    def strangers(term: Term) -> list[Quad]:
        now, then = claims.holders(term), before.holders(term)
        said = [quad for quad in Asserted(draft).match(term) if quad[1] in (*LABELS, SKOS.broader)]
        old = [quad for quad in said if quad not in draft.added and quad[:3] not in draft.stated]
        return [
            quad
            for quad in old
            if now.get(quad[1:3]) == then.get(quad[1:3])
            if PEOPLE not in now.get(quad[1:3], ()) or any(it[3] in ASSIGNER for it in draft.match(*quad[:3], None))
        ]

    found = [quad for term in known if is_concept(draft, term) for quad in strangers(term)]
    claims.remove(found)
    names = sorted({text_of(quad[0]) for quad in found})
    return [f"What others had said of these before they were tags is removed: {wording.some(names)}."] if names else []
