"""Following a table, a field, a folder or a tag."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from kglake.errors import InvalidInputError, NotFoundError, RefusedError
from kglake.features.alerts.destinations import GRAPH, read_destinations, read_whole
from kglake.features.alerts.recipients import Followed, Routes, followed_terms, is_known
from kglake.features.health.findings import find_scope
from kglake.kernel.operation import PAGE_SIZE, Page, Session, check_limit, offset_of, operation
from kglake.model.concepts import find_concept
from kglake.model.contacts import party_of
from kglake.model.labels import clean_label, label_of
from kglake.model.refs import ref_of
from kglake.store.label_index import name_key
from kglake.store.store import Store
from kglake.store.terms import Quad
from kglake.store.view import View
from kglake.store.vocabulary import KGL, TAG, Namespace

_FOLLOWER = Namespace("urn:kglake:follower:")


@dataclass(frozen=True)
class Follow:
    """`name` is a REF, or a tag's label."""

    follower: str
    kind: Literal["resource", "tag"]
    name: str

    def __str__(self) -> str:
        return f"{self.follower} follows {'the tag ' * (self.kind == 'tag')}{self.name}"


@dataclass(frozen=True)
class FollowOutcome:
    """`follow` is spelled as `ls` spells it. It `is_changed` unless things were so already."""

    follow: Follow
    is_changed: bool
    commit: str | None
    warnings: tuple[str, ...] = ()


def read_follows(whole: View) -> list[Followed]:
    quads = (quad for p in (KGL.follows, KGL.followsTag) for quad in whole.match(p=p, g=GRAPH))
    return [Followed(_FOLLOWER(s), o, p == KGL.followsTag) for s, p, o, _ in quads]


def _quad(follow: Followed) -> Quad:
    return _FOLLOWER[follow.name], KGL.followsTag if follow.is_tag else KGL.follows, follow.term, GRAPH


def _shown(view: Store, follow: Followed) -> Follow:
    if follow.is_tag:
        return Follow(follow.name, "tag", label_of(view, follow.term))
    return Follow(follow.name, "resource", ref_of(view, follow.term))


def speaks_for(session: Session, name: str) -> bool:
    account = session.account
    return not account or account.is_admin or name == account.name or name in account.groups


def _follower(session: Session, view: Store, name: str | None) -> str:
    if not name and session.user and not session.account:
        raise InvalidInputError("The operator gets no alerts. Name the follower (--follower).")
    name = party_of(session, view, clean_label(name or session.actor, "A follower's name")).name
    if not speaks_for(session, name):
        raise RefusedError("You may follow for yourself and for your groups. Only an admin may for others.")
    return name


def _wanted(view: Store, follower: str, ref: str | None, tag: str | None) -> Followed:
    if ref and not tag:
        return Followed(follower, find_scope(view, ref), False)
    if tag and not ref:
        return Followed(follower, find_concept(view, clean_label(tag, "A tag")).term, True)
    raise InvalidInputError("Give either a REF or a tag (--tag).")


def _like(session: Session, view: Store, follows: list[Followed], wanted: Followed) -> Iterator[Followed]:
    """Those that have come to mean the same, by a join of owners or a merge of tables or tags."""
    for each in follows:
        if each.is_tag == wanted.is_tag and wanted.term in followed_terms(view, each):
            yield from [each] * (name_key(party_of(session, view, each.name).name) == name_key(wanted.name))


@operation("POST", "/follows/add")
def add_follow(
    session: Session,
    ref: str | None = None,
    *,
    tag: str | None = None,
    follower: str | None = None,
    dry_run: bool = False,
) -> FollowOutcome:
    """Get the alerts of a table, a field, all in a folder, or all that has a tag, as their owners do."""
    with session.edit_whole() as edit:
        follows, destinations = read_follows(edit.draft), read_destinations(edit.draft)
        with session.read() as view:
            wanted = _wanted(view, _follower(session, view, follower), ref, tag)
            if party_of(session, view, wanted.name).kind == "removed":
                raise NotFoundError(f"{wanted.name} was removed, and is sent nothing.")
            is_new, shown = not any(_like(session, view, follows, wanted)), _shown(view, wanted)
            warnings = [f"Nothing has the tag {tag} yet."] * (wanted.is_tag and not view.has(wanted.term))
            if not Routes(session, view, destinations).of(wanted.name):
                warnings.append(
                    f"Nothing can be sent to {wanted.name} yet, since it has no e-mail address and no destination."
                )
        edit.draft.add([_quad(wanted)] * is_new)
        outcome = edit.commit(f"Follow a {'tag' if tag else 'resource'}", dry_run=dry_run)
        return FollowOutcome(shown, is_new, outcome.commit, tuple(warnings) * is_new)


@operation("POST", "/follows/remove")
def remove_follow(
    session: Session,
    ref: str | None = None,
    *,
    tag: str | None = None,
    follower: str | None = None,
    dry_run: bool = False,
) -> FollowOutcome:
    """Stop following something. An owner still gets its alerts."""
    with session.edit_whole() as edit:
        with session.read() as view:
            wanted = _wanted(view, _follower(session, view, follower), ref, tag)
            found, shown = list(_like(session, view, read_follows(edit.draft), wanted)), _shown(view, wanted)
        if not found:
            raise NotFoundError(f"{wanted.name} does not follow {(ref or tag or '')[:200]!r}. See `kglake follow ls`.")
        edit.draft.remove(list(map(_quad, found)))
        outcome = edit.commit(f"Stop following a {'tag' if tag else 'resource'}", dry_run=dry_run)
        return FollowOutcome(shown, True, outcome.commit)


@operation("GET", "/follows")
def list_follows(session: Session, cursor: str | None = None, limit: int = PAGE_SIZE) -> Page[Follow]:
    """List what you and your groups follow. An admin gets what everyone follows."""
    check_limit(limit)
    with read_whole(session) as whole:
        follows = read_follows(whole)
    found = set()
    with session.read() as view:
        for each in follows:
            name, term = party_of(session, view, each.name).name, followed_terms(view, each)[0]
            # A tag that nothing visible has may be a secret of whoever follows it.
            is_own_word = term in TAG and (not session.account or name == session.account.name)
            if speaks_for(session, name) and (is_own_word or is_known(view, term)):
                found.add(_shown(view, Followed(name, term, each.is_tag)))
    rest = list(enumerate(sorted(found, key=lambda it: (it.follower, it.kind, it.name)), 1))[offset_of(cursor) :]
    return Page.of(rest, limit, lambda row: row[1], lambda row: str(row[0]))
