"""What breaks the schemas as the catalog stands: by resource, by owner, and how many."""

from __future__ import annotations

import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from kglake.errors import InvalidInputError
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, operation
from kglake.model.owners import Owners
from kglake.model.refs import ref_of, resolve
from kglake.store.label_index import name_key
from kglake.store.shacl.conformance import SchemaProblem, Survey, worded
from kglake.store.shacl.data_graphs import worker_reading
from kglake.store.store import Store
from kglake.store.terms import Quad, Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, KGL

_BATCH = 500

# A resource, after the name of one of its owners if the list is by owner.
_Entry: TypeAlias = tuple[str, Term]


@dataclass(frozen=True)
class NonConforming:
    """A resource that breaks a schema, a rule or the strict mode. Its `owners` are its own, or else its folder's."""

    ref: str
    iri: str
    problems: tuple[SchemaProblem, ...]
    owners: tuple[str, ...] = ()


@dataclass(frozen=True)
class OwnedBreach:
    """`owner` is one of the resource's owners, or None if it has none."""

    owner: str | None
    resource: NonConforming


@operation("GET", "/schemas/check")
def check_schemas(
    session: Session, ref: str | None = None, cursor: str | None = None, limit: int = PAGE_SIZE
) -> Page[NonConforming]:
    """List the resources that do not conform, by IRI: all, or `ref` and what lies in it."""
    page = _page(session, ref, None, False, cursor, limit)
    return Page(tuple(each.resource for each in page.items), page.next_cursor)


@operation("GET", "/schemas/breaches")
def list_breaches(
    session: Session,
    ref: str | None = None,
    *,
    owner: str | None = None,
    cursor: str | None = None,
    limit: int = PAGE_SIZE,
) -> Page[OwnedBreach]:
    """List the resources that do not conform under each of their owners, those without one first, or one `owner`'s."""
    return _page(session, ref, owner, True, cursor, limit)


def _page(
    session: Session, ref: str | None, owner: str | None, by_owner: bool, cursor: str | None, limit: int
) -> Page[OwnedBreach]:
    check_limit(limit)
    seconds = session.settings.validation_seconds / 2
    return session.pool.validate(_breaches, ref, owner, by_owner, _entry_of(cursor), limit, seconds)


def _entry_of(cursor: str | None) -> _Entry:
    try:
        owner, node = json.loads(cursor) if cursor else ("", "")
        return str(owner), Term(str(node))
    except (ValueError, TypeError, RecursionError):
        raise InvalidInputError("The cursor is not one that this list gave. Leave it out for the first page.") from None


def _within(view: View, resource: Term) -> set[Term]:
    return reachable([resource], lambda node: view.subjects(DCT.isPartOf, node) + view.objects(node, KGL.hasField))


def _batches(entries: Sequence[_Entry]) -> Iterator[Sequence[_Entry]]:
    return (entries[start : start + _BATCH] for start in range(0, len(entries), _BATCH))


def _breaches(
    store: Store, ref: str | None, owner: str | None, by_owner: bool, after: _Entry, limit: int, seconds: float
) -> Page[OwnedBreach]:
    """A page ends early when its `seconds` are up, so that a catalog of any size can be gone through."""
    deadline, owners = time.monotonic() + seconds, Owners(store)

    def names(node: Term) -> tuple[str, ...]:
        return owners.names(node) if node[0] != '"' else ()

    with worker_reading(store) as data:
        survey = Survey(store, data, _within(store, resolve(store, ref)) if ref else None)
        entries = [(name, node) for node in survey.nodes for name in (names(node) if by_owner else ()) or [""]]
        entries = sorted(it for it in entries if it > after and (owner is None or name_key(it[0]) == name_key(owner)))
        found: list[tuple[_Entry, OwnedBreach]] = []
        for batch in _batches(entries):
            faults = survey.faults({node for _, node in batch})
            faulty = {fault[0] for fault in faults}
            listed = [entry for entry in batch if entry[1] in faulty][: limit + 1 - len(found)]
            nodes = {node for _, node in listed}
            problems = worded(survey.registry, data, [fault for fault in faults if fault[0] in nodes])
            for name, node in listed:
                resource = NonConforming(ref_of(store, node), text_of(node), tuple(problems[node]), names(node))
                found.append(((name, node), OwnedBreach(name or None, resource)))
            if len(found) > limit:
                return Page(tuple(each for _, each in found[:limit]), json.dumps(found[limit - 1][0]))
            if time.monotonic() > deadline and batch[-1] != entries[-1]:
                return Page(tuple(each for _, each in found), json.dumps(batch[-1]))
        return Page(tuple(each for _, each in found))


def count_breaches(store: Store, removed: list[Quad], added: list[Quad], directory: Term | None) -> int:
    """In a worker: how many resources do not conform after this change of the schemas, in all or in a directory."""
    with worker_reading(store, removed, added) as data:
        survey = Survey(store, data, store.subjects(DCT.isPartOf, directory) if directory else None)
        return len({fault[0] for fault in survey.faults(set(survey.nodes))})
