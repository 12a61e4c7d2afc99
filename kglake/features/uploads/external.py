"""Out-of-band files: those that lie elsewhere, and are cataloged by their URL. kglake never stores or serves them."""

from __future__ import annotations

import re
from urllib.parse import quote, unquote, urlsplit

from kglake.errors import ConflictError, InvalidInputError
from kglake.features.ingest.locations import is_allowed, is_own
from kglake.features.uploads.commits import Metadata, adopt_uploaded
from kglake.features.uploads.places import writable_place
from kglake.features.uploads.records import File, as_seen
from kglake.features.uploads.staged import describe
from kglake.features.uploads.writer import ManagedFiles
from kglake.kernel.operation import Session, operation
from kglake.model.properties import put_properties
from kglake.sources.files import locations
from kglake.sources.files.descriptions import FileDescription
from kglake.sources.files.options import ReadOptions
from kglake.store.terms import Term, iri, literal
from kglake.store.vocabulary import CONTENT_GRAPH, DCAT, KGL

_LONGEST_URL = 4096
_DEFAULT_PORTS = {"http": 80, "https": 443, "ftp": 21, "sftp": 22}
_SAME_SCHEMES = {"s3a": "s3", "s3n": "s3", "gcs": "gs"}
_KEPT_AS_IS = "/:@!$&'()*+,;=?%#"


def _identity(url: str) -> str:
    """One spelling for all that RFC 3986, section 6.2, holds to be the same URL."""
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError as error:
        raise InvalidInputError(f"{url[:200]!r} is not a URL: {error}.") from None
    scheme = _SAME_SCHEMES.get(parts.scheme, parts.scheme)
    if len(scheme) < 2 or not (parts.netloc or parts.path) or len(url) > _LONGEST_URL:
        raise InvalidInputError(f"{url[:200]!r} is not a whole URL of at most {_LONGEST_URL} characters.")
    if parts.password is not None:
        raise InvalidInputError("The URL holds a password, which would be stored as it is. Leave that out.")
    host = "" if (scheme, parts.hostname) == ("file", "localhost") else parts.hostname or ""
    # The name before an @ says where a file is in some stores, as Azure's container does.
    host = f"{parts.username}@{host}" if parts.username and scheme not in _DEFAULT_PORTS else host
    segments: list[str] = []
    for segment in unquote(re.sub(r"(?i)%2f", "%252F", parts.path)).removeprefix("/").split("/"):
        segments = segments[:-1] if segment == ".." else segments if segment == "." else [*segments, segment]
    path = "/" + "/".join(segments)
    return f"{scheme}://{host}:{port or _DEFAULT_PORTS.get(scheme, '')}{path}?{parts.query}"


def _described(session: Session, url: str) -> FileDescription | None:
    """The file itself, if it is there and the caller could have the server scan it."""
    service, is_remote = session.service, locations.is_remote(url)
    if not (is_remote or url.lower().startswith(("file:///", "file://localhost/"))) or (
        session.account and not session.account.is_admin
    ):
        return None
    try:
        if not is_allowed(service, url) or is_own(service, url):
            return None
    except InvalidInputError:  # no scan could name it, so it is only registered
        return None
    if not is_remote:
        path = locations.local_path(url).resolve()
        return describe(session, path) if path.is_file() else None
    from kglake.sources.files.files import read_file
    from kglake.sources.files.folders import Entry
    from kglake.sources.files.objects import object_stamp

    try:
        outcome = read_file(Entry("", locations.to_url(url), object_stamp(url)), ReadOptions())
    except FileNotFoundError:
        return None
    return outcome[0] if outcome else None


@operation("POST", "/files/register")
def register(
    session: Session,
    url: str,
    *,
    name: str | None = None,
    directory: str | None = None,
    metadata: Metadata | None = None,
    savepoint: str | None = None,
) -> File:
    """Catalog a file that lies elsewhere. A URL can be registered once, in all tenants together.

    The server reads its size and fields only for an admin, and only within `serve --allow-location`.
    """
    literal(url)  # refuses what is not Unicode
    url = quote(url.strip(), safe=_KEPT_AS_IS + "[]")
    claim, term = literal(_identity(url)), iri(url)
    if name is None:
        name = unquote(urlsplit(url).path.rstrip("/").rpartition("/")[2]).replace("/", "_") or urlsplit(url).netloc
    try:
        found = _described(session, url)
    except OSError as error:
        raise InvalidInputError(f"{url} cannot be read: {error.strerror or error}.") from None
    with session.service.turn_of_all_tenants(), session.edit_whole() as edit:
        with session.read() as view:
            place = writable_place(session, view, directory)
        _refuse_claimed(session, claim)
        writer = ManagedFiles(edit)
        file = writer.make(place, name, savepoint, "external")
        if found:
            writer.describe(file, found)
        writer.say(file, [(DCAT.downloadURL, term)])
        writer.set_content(file, {KGL.claimsURL: claim})
        writer.log(file, "register")
        put_properties(edit, file, metadata or {})
        adopt_uploaded(session, edit, None)
        warnings = writer.commit(f"Register {place.path_of(name, savepoint)}", [file])
    return as_seen(session, file, place.path_of(name, savepoint), "external", warnings)


def _refuse_claimed(session: Session, claim: Term) -> None:
    for tenant in session.service.tenants():
        with tenant.lease.hold() as repository, repository.read() as store:
            if store.has(None, KGL.claimsURL, claim, CONTENT_GRAPH):
                raise ConflictError("That URL is taken: it is already registered.")
