"""Makes one table of an Iceberg table that several sources find: a catalog and a folder's scan, or two catalogs.

The folder's scan keeps it, since that knows its files and its values. The catalog's path for it becomes `kgl:alsoAt`. A
resource has only one parent. The catalog's scan writes its own table and then merges it, so the order of the scans does
not matter.
"""

from __future__ import annotations

import posixpath
from collections import defaultdict
from collections.abc import Collection, Iterator
from urllib.parse import quote

from kglake.access.folders import ALIAS
from kglake.access.holds import own_guard
from kglake.access.likeness import is_scanned, lineage
from kglake.access.sampled import put_sample
from kglake.features.health.measurements import erase_measurements
from kglake.features.lineage.openlineage.datasets import Datasets
from kglake.kernel.operation import Edit
from kglake.model.facts import Facts
from kglake.model.refs import ref_of
from kglake.model.removed import unplace
from kglake.model.sources import Source
from kglake.model.tables import fields_of
from kglake.sources.addresses import key_of
from kglake.store.claims import PEOPLE
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, KGL, ORIGIN

_ICEBERG, _NO_DIGEST = literal("iceberg"), literal("")
_EVENTS = ORIGIN["openlineage"]


def withdraw_listings(edit: Edit, source: Source, unread: Collection[str] = ()) -> None:
    """Take back what a catalog said of other sources' tables, but for those at or below the `unread` paths."""
    view, listed = Asserted(edit.draft), source.origin("listed")
    kept = tuple(f"{source.name}/{each}/" for each in unread)
    for table in sorted(edit.claims.annotated_by(listed)):
        if not any(f"{text_of(path)}/".startswith(kept) for path in view.objects(table, KGL.alsoAt, listed)):
            edit.claims.annotate(listed, table, [])
            for each in (table, *view.objects(table, KGL.hasField)):
                edit.claims.annotate(source.origin("declared"), each, [])


def catalog_alias(location: str, path: str) -> list[tuple[Term, Term]]:
    """OpenLineage names a REST catalog's table by the catalog's URL, which does not tell its warehouses apart."""
    url = location.removeprefix("iceberg+")
    is_named = url.startswith(("http://", "https://")) and "?" not in url
    return [(ALIAS, literal(key_of(f"{url}/{path.replace('/', '.')}")))] if is_named else []


def join_listings(edit: Edit) -> dict[Term, Term]:
    """Merge each catalog's table into the other that has its location or its log. Gives where each went."""
    draft, at = edit.draft, defaultdict[tuple[str, str], list[Term]](list)
    if not (listed := set(draft.subjects(KGL.logDigest, _NO_DIGEST))):
        return {}
    for table in filter(is_scanned, draft.subjects(KGL.tableFormat, _ICEBERG)):
        for place in _places(draft, table):
            at[place].append(table)
    datasets, joined = Datasets(edit), dict[Term, Term]()
    # A group that has a folder's table comes first, so that no table is merged into one that is merged later.
    for group in sorted({tuple(it) for it in at.values() if len(it) > 1}, key=lambda it: (listed.issuperset(it), it)):
        tables = {joined.get(each, each) for each in group}
        kept, *others = sorted(tables, key=lambda it: (it in listed, not draft.base.has(it, KGL.path), it))
        for table in filter(listed.__contains__, others):
            if _guard(draft, table) in (None, _guard(draft, kept)):
                _merge(edit, datasets, table, kept)
                joined[table] = kept
            elif not all(draft.base.has(each, KGL.path) for each in (table, kept)):
                datasets.keep_apart(table, kept, "they have different permissions. Place both under one directory.")
    if joined:
        datasets.finish()
    return joined


def _places(view: View, table: Term) -> Iterator[tuple[str, str]]:
    """Its folder, and the folder of its log with its UUID, since tables may share that one.

    Only the second is the same in a catalog and in a scan that knows the table by its `write.data.path`.
    """
    version, field = Facts(view, table).get(KGL.tableVersion) or "", view.object(table, KGL.hasField)
    column_id = field and Facts(view, field).get(KGL.columnId)
    for location in map(text_of, view.objects(table, KGL.location)):
        yield key_of(location), ""
        if column_id:
            scheme, _, path = location.partition("://")
            log = posixpath.normpath(f"{path}/metadata/{quote(posixpath.dirname(version))}")
            yield key_of(f"{scheme}://{log}"), column_id.partition("/")[0]


def _guard(view: View, table: Term) -> Term | None:
    return next(filter(None, (own_guard(view, each) for each in lineage(view, table))), None)


def _twins(view: View, old: Term, new: Term) -> Iterator[tuple[Term, Term]]:
    """Their fields, however nested. The two scans may have seen different versions, so ids come before names."""
    free = fields_of(view, new)
    ids = {each.iri: Facts(view, each.iri).get(KGL.columnId) for each in (*free, *fields_of(view, old))}
    left = []
    for field in fields_of(view, old):
        twin = next((each for each in free if ids[field.iri] and ids[each.iri] == ids[field.iri]), None)
        free = [each for each in free if each is not twin]
        left.append((field, twin))
    for field, twin in left:
        if twin := twin or next((each for each in free if each.source_name == field.source_name), None):
            yield field.iri, twin.iri
            yield from _twins(view, field.iri, twin.iri)


def _merge(edit: Edit, datasets: Datasets, table: Term, kept: Term) -> None:
    claims, view, keeper = edit.claims, Asserted(edit.draft), edit.claims.keeper(table)
    listed, declared = (Term(keeper.replace(":scan:", f":{kind}:", 1)) for kind in ("listed", "declared"))
    moved = {table: kept, **dict(_twins(view, table, kept))}
    parts = reachable([table], lambda each: view.objects(each, KGL.hasField))
    for field in sorted(parts - moved.keys()):  # a column that the folder's scan has yet to find
        origins = {origin for each in claims.holders(field).values() for origin in each} - {keeper, declared}
        if origins or any(p != KGL.hasField for _, p, _, _ in view.match(o=field)):
            moved[field] = datasets.field(kept, ref_of(view, field).removeprefix(f"{ref_of(view, table)}#"))
    held, notes = claims.holders(table), dict(datasets.notes.of(table))
    names = [(KGL.alsoAt, path) for path in view.objects(table, KGL.path)]
    names += [pair for pair, origins in held.items() if pair[0] == ALIAS and keeper in origins]
    aliases = [(kept, *pair, DEFAULT_GRAPH) for pair, origins in held.items() if pair[0] == ALIAS and PEOPLE in origins]
    datasets.notes.forget(table)
    for each in parts:
        claims.annotate(_EVENTS, each, [])  # which the notes say anew
        claims.describe(keeper, each, [], lambda _: True)
        put_sample(edit.draft, each, ())
    for old in (old for old, new in moved.items() if view.has(new, DCT.description)):
        claims.make_way(old, DCT.description)  # or two catalogs' comments would take turns
    unplace(edit.draft, parts)
    erase_measurements(edit.draft, parts)
    datasets.move(moved)
    for each in parts - moved.keys():
        claims.erase(each)
    claims.annotate(listed, kept, [*names, *(pair for pair, by in claims.holders(kept).items() if listed in by)])
    claims.add(aliases)
    datasets.describe(kept, notes)
