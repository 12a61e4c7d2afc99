"""Which locations the catalog may open.

Any RDF can name one, so only the word of a scan counts. A server opens only those that its operator allowed, less what
the catalog itself stores there. For a warehouse it also reads the local files that the operator has scanned.
"""

from __future__ import annotations

import hashlib
from contextlib import suppress
from pathlib import Path

from kglake.errors import RefusedError
from kglake.kernel.operation import Session
from kglake.kernel.service import Service
from kglake.model.refs import ref_of
from kglake.model.sources import SCANS
from kglake.sources import schemes
from kglake.sources.files import locations
from kglake.store.claims import Claims
from kglake.store.draft import Draft
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.vocabulary import DCAT, KGL

_LOCATING = (KGL.location, DCAT.downloadURL)


def scanned_location(store: Store, resource: Term) -> str | None:
    """Where a scan found a source, a file or a table's folder, whatever else has been said about that since."""
    holders = Claims(Draft(store)).holders(resource)
    found = (o for (p, o), origins in holders.items() if p in _LOCATING and any(it in SCANS for it in origins))
    return min(map(text_of, found), default=None)


def require_scanned(store: Store, resource: Term, name: str | None = None) -> str:
    if (location := scanned_location(store, resource)) is None:
        raise RefusedError(
            f"The location of {name or ref_of(store, resource)} comes from loaded or edited RDF and not from a scan, "
            "so it is not read. Revert that edit, or scan the source with `kglake ingest`."
        )
    return location


def is_allowed(service: Service, location: str) -> bool:
    """Opens no connection."""
    real = _real(location)
    if isinstance(real, Path):
        return any(map(real.is_relative_to, service.readable))
    if not locations.is_remote(real):  # only its plug-in knows what a longer URL would reach
        return real in service.buckets
    return any(locations.is_under(real, each) for each in service.buckets)


def _offer(session: Session, source: Term, location: str) -> Path:
    """It is kept in the cache: no RDF can write there, and a backup must not offer the paths of another machine."""
    name = hashlib.sha256(f"{source} {location}".encode(errors="replace")).hexdigest()
    return session.tenant.home.cache / "offered" / name


def note_offer(session: Session, source: Term, location: str) -> None:
    """A scan by the operator offers its folder. An account's does not, since a client can report any location."""
    if session.account is None and location.startswith("file:"):
        with suppress(OSError):  # the scan is stored, and a warehouse will ask for another
            (path := _offer(session, source, location)).parent.mkdir(parents=True, exist_ok=True)
            path.touch()


def is_offered(session: Session, source: Term, top: str, location: str) -> bool:
    """Whether it lies in a source that the operator has scanned at `top`."""
    if not (top.startswith("file:") and location.startswith("file:") and _offer(session, source, top).exists()):
        return False
    return locations.local_path(location).resolve().is_relative_to(locations.local_path(top).resolve())


def is_own(service: Service, location: str) -> bool:
    """Whether it is in the home or in a content store, which hold the files of every tenant and account."""
    real = _real(location)
    return locations.is_managed(str(real)) or (isinstance(real, Path) and real.is_relative_to(service.home.path))


def own_places(service: Service) -> tuple[Path, ...]:
    """What a scan must be told to skip. It knows a content store by its name."""
    return (service.home.path,)


def _real(location: str) -> Path | str:
    url = schemes.locate(location)
    return locations.local_path(url).resolve() if url.startswith("file:") else url
