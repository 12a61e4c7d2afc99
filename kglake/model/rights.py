"""Asks the permission rule, for the commands that edit the whole catalog."""

from __future__ import annotations

from kglake.access.guards import guard_of
from kglake.access.rule import ALL_RIGHTS, VERBS, Verdict, decide
from kglake.errors import RefusedError
from kglake.kernel.operation import Session
from kglake.model.refs import ref_of
from kglake.store.terms import Term
from kglake.store.view import View

UNRESTRICTED = Verdict(ALL_RIGHTS, "the operator holds the home, and may do anything", True)


def verdict_on(session: Session, view: View, resource: Term) -> Verdict:
    return decide(session.account, guard_of(view, resource)) if session.account else UNRESTRICTED


def require(session: Session, view: View, resource: Term, rights: str) -> None:
    """The resource is one that the caller has named, so the refusal may name it too."""
    verdict = verdict_on(session, view, resource)
    for right in rights:
        if right not in verdict.rights:
            raise RefusedError(
                f"{session.actor} may not {VERBS[right]} {ref_of(view, resource)}, since {verdict.reason}."
            )


def require_manager(session: Session, view: View, resource: Term, what: str) -> None:
    verdict = verdict_on(session, view, resource)
    if not verdict.manages:
        raise RefusedError(
            f"{session.actor} may not {what} {ref_of(view, resource)}: that is for its owner and for admins with "
            f"every right on it, and {verdict.reason}."
        )
