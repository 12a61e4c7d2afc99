"""The IRIs of resources, which spell the names that they had first."""

from __future__ import annotations

from kglake.store.draft import Draft
from kglake.store.terms import Term, encode
from kglake.store.vocabulary import REMOVED_GRAPH

RESOURCE = "urn:kglake:resource:"


def mint(draft: Draft, spelled: str, taken: set[Term]) -> Term:
    """A new IRI that spells a name. An IRI outlasts the name, so a newcomer to that name gets a number as well."""
    term, number = Term(f"<{spelled}>"), 1
    while term in taken or _is_in_use(draft, term):
        number += 1
        term = Term(f"<{spelled};{number}>")
    taken.add(term)
    return term


def _is_in_use(draft: Draft, term: Term) -> bool:
    return not draft.is_unknown(term) and any(quad[3] in ("", REMOVED_GRAPH) for quad in draft.about(term))


def path_iri(path: str) -> str:
    return RESOURCE + "/".join(map(encode, path.split("/")))


def field_iri(parent: Term, name: str) -> str:
    return f"{parent[1:-1]}{'/' if '#' in parent else '#'}{encode(name)}"
