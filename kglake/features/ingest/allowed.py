"""Which locations a server may open: those that its operator allowed, less what the catalog itself stores there."""

from __future__ import annotations

from pathlib import Path

from kglake.kernel.service import Service
from kglake.sources import schemes
from kglake.sources.files import locations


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
