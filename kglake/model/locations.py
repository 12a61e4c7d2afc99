"""Finds what the catalog has at a URL, in whichever spelling: by a scan's location, an alias or an address."""

from __future__ import annotations

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote

from kglake.access.folders import ALIAS
from kglake.errors import InvalidInputError
from kglake.sources.addresses import STORES, Address, address_of, parts_of, spelled, store_spellings
from kglake.sources.files.globs import matches
from kglake.store.marks import Asserted
from kglake.store.series_tables import is_series_table
from kglake.store.terms import EMPTY, Term, Triple, iri, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, EXTERNAL, KGL, RDF

# Where the name of a partition, or a pattern for file names, starts.
_PART = re.compile(r"(?<![:/])/(?=[^/]*(?:[=*?{\[]|%3D))")
_EXTENSION = re.compile(r"(?<=.)\.[^.]+(\.(gz|bz2|zstd?|xz))?$")


class Match(NamedTuple):
    """`evidence` is the location or alias that says so. With `is_part`, the URL names only some of the table."""

    table: Term
    evidence: Triple
    is_part: bool = False


def sql_names(file_name: str) -> set[str]:
    """SQL may leave out a file's extension."""
    return {file_name, _EXTENSION.sub("", file_name)}


def _is_data(view: View, term: Term) -> bool:
    return term not in EXTERNAL and any(view.has(term, RDF.type, kind) for kind in (KGL.Table, KGL.File))


def _in_a_database(view: View, url: str, address: Address) -> Match | None:
    """Of tables whose names differ only in case it is the one that is spelled so. A partition stands for its table."""
    found = [quad[:3] for quad in view.match(None, KGL.databaseAddress, literal(address.key))]
    if len(found) > 1:
        ends = {it: parts_of(text_of(view.object(it[0], KGL.qualifiedName) or EMPTY))[-2:] for it in found}
        written = re.sub(r'["`]', "", url)
        found = [it for it in found if written.endswith(".".join(ends[it]))] or [
            it for it in found if written.endswith(ends[it][-1:])
        ]
    if len(found) != 1:
        return None
    whole = view.object(table, DCT.isPartOf) if view.has(table := found[0][0], RDF.type, KGL.Partition) else None
    return Match(whole or table, found[0], bool(whole))


def _located(view: View, url: str, address: Address) -> Match | None:
    """Producers send a location with or without percent-encoding."""
    if address.is_dotted:
        return _in_a_database(view, url, address)
    written = url.partition("://")[2].partition("/")[2]
    paths = {quote(written, safe=safe) for safe in ("/", "/:", "/:%", "/:%=@&+,;$!*'()")}
    starts = {"/".join(url.split("/", 3)[:3])}
    if address.scheme in STORES:
        paths.add(quote("/".join(address.steps), safe="/%"))
        starts |= store_spellings(address)
    found = []
    for location in {f"{start}/{path}" if path else start for start in starts for path in paths}:
        with suppress(InvalidInputError):  # no scan recorded what is no IRI
            term = iri(location)
            found += [quad[:3] for p in (DCAT.downloadURL, KGL.location) for quad in view.match(None, p, term)]
    matches = (Match(view.object(triple[0], KGL.root) or triple[0], triple) for triple in found)
    return min((each for each in matches if _is_data(view, each.table)), default=None)


def _aliases(view: View, address: Address) -> list[tuple[Triple, tuple[str, ...]]]:
    """Those of the address and of its folders, nearest first, each with the steps that lie below it."""
    return [
        (quad[:3], address.steps[len(place.steps) :])
        for place in ((address, *address.above()) if view.has(p=ALIAS) else ())
        for quad in sorted(view.match(None, ALIAS, literal(place.key)))
        if view.has(quad[0], KGL.path)
    ]


def _below(view: View, holder: Term, url: str, address: Address, steps: tuple[str, ...]) -> list[Term]:
    """A database's names find folders and tables whatever their case and extension."""
    written = url.split("/")[-1 if address.is_dotted else -len(steps) :]
    for names in (steps, written) if steps else ():
        path = literal("/".join([text_of(view.object(holder, KGL.path) or EMPTY), *names]))
        if found := view.subjects(KGL.path, path):
            return found
    found = [holder] if address.is_dotted or not steps else []
    for step in steps:
        parts = (part for each in found for part in Asserted(view).subjects(DCT.isPartOf, each))
        found = [it for it in parts if step in sql_names(text_of(view.object(it, KGL.name) or EMPTY).casefold())]
    return found


def _cataloged_exactly(view: View, url: str) -> Match | None:
    address = address_of(url)
    if found := _located(view, url, address):
        return found
    for alias, steps in _aliases(view, address):
        below = _below(view, alias[0], url, address, steps) if alias[0] not in EXTERNAL else []
        if len(tables := [each for each in below if _is_data(view, each)]) == 1:
            return Match(tables[0], alias)
    return None


def folders_around(path: str) -> list[str]:
    """Those that could be a table, if the path or URL names a partition, a dated file or a pattern. Nearest first."""
    from kglake.sources.files.series import dated_from

    ends = {*(part.start() for part in _PART.finditer(path)), *(start - 1 for start in dated_from(path))}
    return [path[:end] for end in sorted(ends, reverse=True)[:16] if end > 0 and path[end - 1] not in ":/"]


def cataloged(view: View, url: str) -> Match | None:
    """The scanned or uploaded table there. A partition, a data file or a pattern stands for the table it lies in."""
    if found := _cataloged_exactly(view, url):
        table = view.object(found.table, KGL.dataFileOf)
        return Match(table, found.evidence, True) if table else found
    for folder in folders_around(url):
        found = _cataloged_exactly(view, folder) or _scanned_folder(view, folder)
        if found and (table := table_within(view, found.table, unquote(url[len(folder) + 1 :]))):
            return Match(table, found.evidence, True)
    return None


def _scanned_folder(view: View, url: str) -> Match | None:
    """A plain folder has no location of its own, so it is found from that of its source."""
    address = address_of(url)
    for source, _, root, _ in () if address.is_dotted else view.match(p=KGL.root):
        location = view.object(source, KGL.location)
        top = address_of(text_of(location)) if location else None
        if not location or not top or top.key not in (each.key for each in (address, *address.above())):
            continue
        found = [root]
        for step in address.steps[len(top.steps) :]:
            parts = (part for each in found for part in Asserted(view).subjects(DCT.isPartOf, each))
            found = [each for each in parts if _name_in_source(view, each) == unquote(step)]
        if found:
            return Match(found[0], (source, KGL.location, location))
    return None


def _name_in_source(view: View, resource: Term) -> str:
    name = view.object(resource, KGL.sourcePath) or view.object(resource, KGL.name)
    return text_of(name or EMPTY).rpartition("/")[2]


def table_within(view: View, folder: Term, below: str) -> Term | None:
    """The one table that a dated path or a pattern `below` a folder means: a series in it, or the folder itself."""
    from kglake.sources.files.series import series_name

    own = folder if view.has(None, KGL.dataFileOf, folder) else None
    series = filter(is_series_table, view.subjects(KGL.location, None))
    if not (inside := [each for each in series if view.has(each, DCT.isPartOf, folder)]):
        return own
    if not re.search(r"[*?\[]", below):
        name = series_name(below).casefold()
        return next((each for each in inside if _name_in_source(view, each).casefold() == name), own)
    tables, paths = set[Term](), [(folder, ".")]
    for here, path in paths:  # grows as it is walked
        if not view.has(here, RDF.type, KGL.File):
            parts = Asserted(view).subjects(DCT.isPartOf, here)
            paths += [(each, f"{path}/{_name_in_source(view, each)}") for each in parts if path.count("/") < 100]
        elif matches(f"./{below}", path[2:]):
            is_table = view.has(here, RDF.type, KGL.Table)
            tables.update(view.objects(here, KGL.dataFileOf) or [here] * is_table)
    return min(tables) if len(tables) == 1 else None if tables else own


def is_part(view: View, url: str) -> bool:
    return bool((found := cataloged(view, url)) and found.is_part)


def address_in(view: View, resource: Term) -> Address:
    """Of an external table or folder."""
    is_system = view.has(resource, RDF.type, KGL.System) and not view.has(resource, RDF.type, KGL.External)
    return address_of(text_of(view.object(resource, KGL.path) or EMPTY), is_system=is_system)


def redirected(view: View, url: str) -> str:
    """Where it lies now, if an external folder above it was renamed, or has its folder's address as an alias."""
    for (holder, _, _), steps in _aliases(view, address_of(url)):
        if steps and holder in EXTERNAL and view.has(holder, RDF.type, KGL.Directory):
            return address_in(view, holder).below(steps)
    return url


def externals_at(view: View, url: str) -> list[Term]:
    """The external table, object or folder there. Only a home of format 1 can have several."""
    for place in dict.fromkeys((url, redirected(view, url))):
        key = address_of(place).key
        for predicate, value in ((ALIAS, key), (KGL.address, key)):
            holders = view.subjects(predicate, literal(value))
            if found := sorted(each for each in holders if each in EXTERNAL and view.has(each, KGL.path)):
                return found
        if view.has(EXTERNAL[key], KGL.path):  # it has no address until the commit, or it was renamed
            return [EXTERNAL[key]]
    return []


def resource_at(view: View, url: str) -> Term | None:
    """What a REF that is a URL names."""
    url = spelled(url)
    found = _cataloged_exactly(view, url)
    return found.table if found else next(iter(externals_at(view, url)), None)
