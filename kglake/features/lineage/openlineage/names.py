"""Spells a dataset's name as one URL, and finds what the catalog has there."""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import quote

from kglake.errors import InvalidInputError
from kglake.features.lineage.openlineage.notes import OL
from kglake.model.externals import external_path
from kglake.sources.files import locations
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, EXTERNAL, KGL, RDF

_STORES = ("file:", "s3:", "gs:", "hdfs:", "abfss:", "wasbs:", "dbfs:")
# Where the name of a partition, or a pattern for file names, starts.
_PART = re.compile(r"(?<![:/])/(?=[^/]*(?:[=*?{\[]|%3D))")
_LOCAL = re.compile(r"file:(?://localhost(?=/|$)|//(?=/|$)|(?!//))/*", re.IGNORECASE)


def canonical(url: str) -> str:
    """Without a password, and with one spelling of `file:` and of S3."""
    if local := _LOCAL.match(url):
        return f"file:///{url[local.end() :].rstrip('/') or '.'}"
    scheme, mark, rest = url.partition("://")
    rest = re.sub(r"^[^/@:]*:[^/@]*@", "", rest).rstrip("/")
    return re.sub(r"^s3[an]$", "s3", scheme.lower()) + mark + (rest or ".") if mark else url


def url_of(namespace: str, name: str) -> str:
    if name.startswith(("file:/", "s3://", "s3a://", "s3n://")):
        return canonical(name)
    if namespace.lower() == "file" or _LOCAL.match(namespace):
        return canonical(f"file:///{_LOCAL.sub('', namespace + ':' * (':' not in namespace), 1)}/{name.strip('/')}")
    return canonical(external_path(namespace, name))


def preference(url: str) -> tuple[bool, int, str]:
    """An external dataset goes by the least of its names: a location before a name such as `db.table`."""
    return not url.startswith(_STORES), url.rpartition("/")[2].count("."), url


def _is_data(view: View, term: Term) -> bool:
    return term not in EXTERNAL and any(view.has(term, RDF.type, kind) for kind in (KGL.Table, KGL.File))


def located(view: View, url: str) -> Term | None:
    """The table or file at this location, which producers send with or without percent-encoding."""
    if not re.match(r"[a-z][a-z0-9+.-]*://", url):
        return None
    spellings = {quote(url, safe=safe) for safe in ("/:", "/:%", "/:%=@&+,;$!*'()")}
    spellings |= {each.replace("s3:", "s3a:", 1) for each in spellings if each.startswith("s3:")}
    if locations.is_remote(url):
        for each in (url, url.replace("%", "%25")):
            with suppress(InvalidInputError):
                spellings.add(locations.to_url(each))
    found = [
        view.object(subject, KGL.root) or subject
        for each in spellings
        if not re.search(r"%(?![0-9A-Fa-f]{2})", each)
        for predicate in (DCAT.downloadURL, KGL.location)
        for subject in view.subjects(predicate, Term(f"<{each}>"))
    ]
    return min((each for each in found if _is_data(view, each)), default=None)


def cataloged(view: View, url: str) -> Term | None:
    """A partition, a data file or a pattern for some of them stands for its table, which has the fields."""
    if found := _named(view, url):
        return view.object(found, KGL.dataFileOf) or found
    above = (_named(view, url[: part.start()]) for part in list(_PART.finditer(url))[:16])
    return next((each for each in above if each and view.has(None, KGL.dataFileOf, each)), None)


def is_part(view: View, url: str) -> bool:
    """Whether it names only some of a cataloged table."""
    return cataloged(view, url) != _named(view, url)


def _named(view: View, url: str) -> Term | None:
    """By its location, its alias, or the alias of a directory above it."""
    if found := located(view, url):
        return found
    for end in [len(url), *reversed([slash.start() for slash in re.finditer("(?<![:/])/", url)])][:64]:
        for holder in sorted(view.subjects(OL.alias, literal(url[:end]))):
            if holder not in EXTERNAL and (path := view.object(holder, KGL.path)):
                for each in sorted(view.subjects(KGL.path, literal(text_of(path) + url[end:]))):
                    if _is_data(view, each):
                        return each
    return None


def aliases(view: View, dataset: Term) -> list[str]:
    return sorted(map(text_of, view.objects(dataset, OL.alias)))
