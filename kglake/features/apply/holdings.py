"""The record of what each file has put in the catalog. It is in the catalog, so any machine can apply the file next."""

from __future__ import annotations

import json
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from kglake.kernel.operation import Outcome, Session, operation
from kglake.kernel.sections import Holding
from kglake.store.terms import Quad, Term, literal, text_of
from kglake.store.vocabulary import KGL, Namespace

_GRAPH, _FILE = Term("<urn:kglake:applied>"), Namespace("urn:kglake:applied-file:")


def _quad(holding: Holding) -> Quad:
    return _FILE[holding.file], KGL.holding, literal(json.dumps(asdict(holding), ensure_ascii=False)), _GRAPH


@operation("GET", "/apply/holdings", role="admin")
def list_holdings(session: Session) -> tuple[Holding, ...]:
    """First step of `apply`, which a client runs itself: what the entries of each file have put in the catalog."""
    found = []
    with session.tenant.lease.hold() as repository, repository.read() as store:  # no account's view has the graph
        for quad in store.match(g=_GRAPH):
            with suppress(ValueError, TypeError):  # a purge may have rewritten it
                found.append(Holding(**json.loads(text_of(quad[2]))))
    return tuple(sorted(found))


@operation("POST", "/apply/record", role="admin")
def record_holdings(session: Session, added: Sequence[Holding] = (), removed: Sequence[Holding] = ()) -> Outcome:
    """For `apply`, which a client runs itself: note what an entry has put in the catalog, or no longer holds."""
    with session.edit_whole() as edit:
        edit.draft.remove(list(map(_quad, removed)))
        edit.draft.add(list(map(_quad, added)))
        names = sorted({f"{each.section} of {each.file}" for each in (*added, *removed)})
        return edit.commit(f"Note the {', '.join(names)}")
