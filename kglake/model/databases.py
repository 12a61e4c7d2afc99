"""Where a cataloged table is in its database, and the foreign keys that join it to others."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.errors import RefusedError
from kglake.model.refs import ref_of
from kglake.model.sources import SCANS, sources
from kglake.sources.addresses import parts_of
from kglake.store.claims import Claims
from kglake.store.draft import Draft
from kglake.store.store import Store
from kglake.store.terms import Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCAT, DCT, KGL


@dataclass(frozen=True)
class DatabaseTable:
    """`location` has no password, and is for `sources.databases.connections.connected`. `names` end in the table's."""

    location: str
    names: tuple[str, ...]


def database_table(store: Store, table: Term) -> DatabaseTable | None:
    """None unless it is in a database. Any RDF can name a server or a table, so only the word of a scan counts."""
    if not store.has(table, KGL.qualifiedName):
        return None
    claims, keeper = Claims(Draft(store)), Claims(Draft(store)).keeper(table)

    def scanned(resource: Term | None, predicate: Term) -> str | None:
        holders = claims.holders(resource).items() if resource and keeper in SCANS else ()
        return min((text_of(o) for (p, o), origins in holders if p == predicate and keeper in origins), default=None)

    source = next((each.iri for each in sources(store) if each.origin() == keeper), None)
    file = store.object(table, DCT.isPartOf) if store.has(table, KGL.sheet) else None
    location = scanned(file, DCAT.downloadURL) if file else scanned(source, KGL.location)
    if not location or not (name := scanned(table, KGL.qualifiedName)):
        raise RefusedError(
            f"{ref_of(store, table)} is not read, since no scan that you may see says where its database is. "
            "Scan it with `kglake ingest`."
        )
    return DatabaseTable(location, parts_of(name))


def foreign_keys(view: View, resource: Term) -> list[tuple[Term, Term]]:
    """Each field that refers to another, with that one, where either of them is this field or in this table."""
    if not view.has(p=KGL.references):
        return []
    own = reachable([resource], lambda it: view.objects(it, KGL.hasField))
    quads = (quad for it in own for quad in (*view.match(it, KGL.references), *view.match(None, KGL.references, it)))
    return sorted(
        {(s, o) for s, _, o, _ in quads if view.has(None, KGL.hasField, s) and view.has(None, KGL.hasField, o)}
    )
