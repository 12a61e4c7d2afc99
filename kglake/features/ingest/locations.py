"""Which locations the catalog may open.

Any RDF can name one, so only the word of a scan counts. A server opens only those that its operator allowed, less what
the catalog itself stores there.
"""

from __future__ import annotations

from pathlib import Path

from kglake.errors import RefusedError
from kglake.kernel.service import Service
from kglake.model.refs import ref_of
from kglake.sources import schemes
from kglake.sources.files import locations
from kglake.store.claims import Claims
from kglake.store.draft import Draft
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.vocabulary import DCAT, KGL, Namespace

_SCANS = Namespace("urn:kglake:origin:scan:")
_LOCATING = (KGL.location, DCAT.downloadURL)


def scanned_location(store: Store, resource: Term) -> str | None:
    """Where a scan found a source, a file or a table's folder, whatever else has been said about that since."""
    holders = Claims(Draft(store)).holders(resource)
    found = (o for (p, o), origins in holders.items() if p in _LOCATING and any(it in _SCANS for it in origins))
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
