"""Tells templates what the viewer may do, so that no page offers a form that the write path would refuse."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from urllib.parse import urlsplit

from flask import request

from kglake.access import tag_rights
from kglake.access.authors import Authors
from kglake.access.rule import Verdict
from kglake.errors import KglakeError
from kglake.model.labels import label_of
from kglake.model.refs import resolve
from kglake.model.rights import UNRESTRICTED, verdict_on
from kglake.store.terms import Term
from kglake.store.vocabulary import KGL
from kglake.web.hooks import PUBLIC_PATHS, SCOPES, section
from kglake.web.pages.frame import is_read_only, viewer

pages = section("offers")


@pages.app_template_global()
def may_post(address: str) -> bool:
    """Whether the viewer's token may send a form there. The macro `form` asks, so this holds for every form."""
    path = urlsplit(address).path
    return path in PUBLIC_PATHS or not is_read_only() or "read" in SCOPES.get(path, ())


def _verdict(ref: str) -> Verdict:
    if is_read_only() or request.args.get("at"):
        return Verdict("", "nothing can be changed from here")
    session = viewer()
    if session.account:
        with suppress(KglakeError), session.read() as view:
            return verdict_on(session, view, resolve(view, ref))
    return UNRESTRICTED


@pages.app_template_global()
def may_change(ref: str) -> bool:
    """Whether the viewer may write to this resource. Nobody may in a past state."""
    return "w" in _verdict(ref).rights


@pages.app_template_global()
def may_manage(ref: str) -> bool:
    """Whether the viewer owns it, or is an admin with every right on it."""
    return _verdict(ref).manages


def _may_take(rule: Callable[..., bool], iri: str, name: str) -> bool:
    """A sensitive tag is taken away only by an admin, or by whoever assigned it. The viewer may write to `iri`."""
    session, resource = viewer(), Term(f"<{iri}>")
    if not session.account or session.account.is_admin:
        return True
    with session.read() as view:
        tags = [each for each in view.objects(resource, KGL.effectiveTag) if label_of(view, each) == name]
    with session.tenant.lease.hold() as repository, repository.read() as whole:
        authors = Authors(repository, whole, session.actor, "user")
        return all(rule(whole, session.account, authors, resource, each) for each in tags)


@pages.app_template_global()
def may_untag(iri: str, tag: str) -> bool:
    return _may_take(tag_rights.may_remove, iri, tag)


@pages.app_template_global()
def may_block(iri: str, tag: str) -> bool:
    return _may_take(tag_rights.may_block, iri, tag)
