"""Which locations the catalog may open. Any RDF can name one, so only the word of a scan counts."""

from __future__ import annotations

from kglake.errors import RefusedError
from kglake.model.refs import ref_of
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
