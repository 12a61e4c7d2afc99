"""Tables and their fields as values, and the resolver that finds a table by its URL or by its name in SQL."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import unquote

from kglake.access.folders import ALIAS
from kglake.model.facts import Facts
from kglake.model.iris import RESOURCE
from kglake.model.locations import cataloged, externals_at, folders_around, sql_names
from kglake.model.refs import fold
from kglake.sources.addresses import ANY_SYSTEM, DATABASES, Address, address_of, parts_of, url_of
from kglake.sources.files.globs import matches
from kglake.store.terms import Term, decode, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, EXTERNAL, KGL, RDF, REMOVED_GRAPH

# SQL in these can name the tables of other systems.
_FEDERATING = (*ANY_SYSTEM, "duckdb", "trino", "presto", "spark", "databricks", "awsathena")


@dataclass(frozen=True)
class Field:
    """`source_name` differs from `name` after a rename. A field that lineage merely named has no `position`."""

    iri: Term
    name: str
    source_name: str
    position: int | None
    data_type: str | None
    is_gone: bool = False


def fields_of(view: View, holder: Term) -> list[Field]:
    """Those of a table, or the members of a nested field, in their order."""
    found = []
    for each in view.objects(holder, KGL.hasField):
        get = Facts(view, each).get
        name = get(KGL.name) or ""
        about = get(KGL.position, int), get(KGL.dataType), bool(get(KGL.gone, bool))
        found.append(Field(each, name, get(KGL.sourceName) or name, *about))
    return sorted(found, key=lambda field: (field.position is None, field.position, field.iri))


@dataclass(frozen=True)
class Table:
    """An external table is one that no scan or upload has found. Its `path` is a URL.

    `sql_names` are those by which SQL named it without saying where it is, the fullest first.
    """

    iri: Term
    path: str
    aliases: tuple[str, ...]
    sql_names: tuple[str, ...]

    @classmethod
    def read(cls, view: View, iri: Term) -> Table:
        paths, aliases, names = (sorted(map(text_of, view.objects(iri, p))) for p in (KGL.path, ALIAS, KGL.sqlName))
        return cls(iri, min(paths, default=""), tuple(aliases), tuple(sorted(names, key=len, reverse=True)))

    @property
    def urls(self) -> tuple[str, ...]:
        return (self.path, *self.aliases) if "://" in self.path else self.aliases


def external_tables(view: View) -> list[Table]:
    """With the other objects that lineage names, such as models."""
    return [Table.read(view, each) for each in sorted(view.subjects(RDF.type, KGL.External)) if each in EXTERNAL]


class Tables:
    """Names are looked up among the tables that were there at the first lookup, and that the caller `sees`."""

    def __init__(self, view: View, sees: Callable[[Term], bool] = bool) -> None:
        self._view, self._sees = view, sees

    def at(self, url: str) -> Term | None:
        """A cataloged table comes before an external one."""
        found = cataloged(self._view, url)
        return found.table if found else next(iter(externals_at(self._view, url)), None)

    def named(self, names: Sequence[str], namespace: str) -> list[tuple[str, Term]]:
        """The paths and tables that a SQL name may mean. Several mean that it is ambiguous.

        `names` are in lower case, with slashes between their parts, the fullest first. Cataloged tables come first,
        also by their parts and their names before a rename. Then come the external ones of which more is known: their
        host, or for plain SQL their system. Last come those that are gone.
        """
        cataloged_by_name, external_by_name = self._by_last_name
        for parts in (name.split("/") for name in names):
            candidates = cataloged_by_name.get(parts[-1], ())
            found = [each for each in candidates if _ends_in(each[0], parts)]
            found += [(path, it) for other, path, it in self._listed.get(parts[-1], ()) if _ends_in(other, parts)]
            found += self._in_databases(parts, names[0].split("/"), namespace)
            if found := [each for each in found if self._is_there(each[1])]:
                return sorted(set(found))
        if found := self._around(names[0]) or self._renamed(names):
            return found
        parts, own = names[0].split("/"), address_of(url_of(namespace, "a.b"))
        found = [
            (path, table)
            for path, table, address in (external_by_name.get(parts[-1], ()) if parts[1:] and not own.host else ())
            if list(address.steps[-len(parts) :]) == parts and _says_more(address, own) and self._is_there(table)
        ]
        if found or not self._gone:
            return sorted(found)
        fitting = ([each for each in self._gone if _ends_in(each[0], name.split("/"))] for name in names)
        return next(filter(None, fitting), [])

    def _in_databases(self, parts: list[str], fullest: list[str], namespace: str) -> list[tuple[str, Term]]:
        """A database's table has a name of its own, so one in another database or system is not taken for it.

        Its path counts too, since a source's name may be all that SQL calls its database.
        """
        found, system = [], address_of(url_of(namespace, "a.b")).scheme
        for names, table in self._by_qualified_name.get(parts[-1], ()):
            facts = Facts(self._view, table)
            if system in DATABASES and system not in (facts.get(KGL.databaseSystem), *_FEDERATING):
                continue
            steps = fold(path := facts.get(KGL.path) or "").split("/")
            tops = sql_names("".join(steps[-2:-1]) if facts.values[KGL.sheet] else steps[0])
            spellings = (names, *((top, *names[-2:]) for top in tops))
            endings = {"/".join(each[start:]) for each in spellings for start in range(len(each))}
            # Only where the system has no databases above its schemas can a name do without its first part.
            if "/".join(fullest if names[2:] else parts) in endings or steps[-len(fullest) :] == fullest:
                found.append((path, table))
        return found

    @cached_property
    def _by_qualified_name(self) -> dict[str, list[tuple[tuple[str, ...], Term]]]:
        """The folded names of each table in a database, and of its partitions, by the last of them."""
        view, by_name = self._view, defaultdict(list)
        for holder, _, name, _ in view.match(p=KGL.qualifiedName):
            whole = view.object(holder, DCT.isPartOf) if view.has(holder, RDF.type, KGL.Partition) else holder
            if whole and (names := parts_of(fold(text_of(name)))):
                by_name[names[-1].rpartition("/")[2]].append((names, whole))
        return by_name

    def matching(self, pattern: str) -> list[Term]:
        """Those with a file that a pattern matches: by its location, or for a relative one by its path's end."""
        if not (wildcard := re.search(r"[*?\[]", pattern)):
            return []
        is_relative = not pattern.startswith(("/", "file:")) and "://" not in pattern
        steps = fold(f"file:{pattern}" if pattern[0] == "/" else pattern).split("/")
        glob = "/".join(["**"] * is_relative + [each for each in steps if each.strip(".")])
        folder, found = fold(pattern[: wildcard.start()]).split("/")[-2:][0].strip("."), set[Term]()
        for by_path in (True, False) if is_relative else (False,):  # a rename in the catalog changes only the path
            for path, location, table in () if found else self._files:
                place = path if by_path else location
                if table not in found and folder in place and matches(glob, place):
                    found.add(table)
        return sorted(filter(self._is_there, found))

    def _renamed(self, names: Sequence[str]) -> list[tuple[str, Term]]:
        """Those that lineage names, and whose locations end in the name. A rename in the catalog changes no SQL."""
        view = self._view
        for parts in (name.split("/") for name in names):
            fitting = (it for location, it in self._by_location.get(parts[-1], ()) if _ends_in(location, parts))
            known = {it for it in fitting if view.has(None, KGL.input, it) or view.has(None, KGL.output, it)}
            if found := sorted((Table.read(view, each).path, each) for each in known if self._is_there(each)):
                return found
        return []

    @cached_property
    def _database_tables(self) -> set[Term]:
        return {quad[0] for quad in self._view.match(p=KGL.qualifiedName)}

    @cached_property
    def _by_location(self) -> dict[str, list[tuple[str, Term]]]:
        """The location of each scanned table, by its last name."""
        by_name, tables = defaultdict(list), set(self._view.subjects(RDF.type, KGL.Table))
        for table, _, url, _ in (quad for p in (DCAT.downloadURL, KGL.location) for quad in self._view.match(p=p)):
            location, is_in_files = unquote(text_of(url)), table in tables and table not in self._database_tables
            for name in sql_names(fold(location).rpartition("/")[2]) if is_in_files else ():
                by_name[name].append((location, table))
        return by_name

    @cached_property
    def _files(self) -> list[tuple[str, str, Term]]:
        """The path and the location, both folded, and the table of each file that is a table or a part of one."""
        found = []
        for file in filter(self._sees, self._view.subjects(RDF.type, KGL.File)):
            facts = Facts(self._view, file)
            if (table := min(facts.values[KGL.dataFileOf], default=file)) != file or facts.values[KGL.hasField]:
                location = re.sub("/+", "/", unquote(facts.get(DCAT.downloadURL) or ""))
                found.append((fold(facts.get(KGL.path) or ""), fold(location), table))
        return found

    def _around(self, name: str) -> list[tuple[str, Term]]:
        """The tables of which it names some files: by a part, a folder or a pattern."""
        view, parts = self._view, name.split("/")
        if not (folders := folders_around(f"./{name}")):
            return []
        tables = {it for path, it in self._parts_by_name.get(parts[-1], ()) if _ends_in(path, parts)}
        # `analytics.events_20260131` is a table of its own, and no file in the folder `analytics`.
        for steps in (folder.split("/")[1:] for folder in folders) if not parts[-1].isidentifier() else ():
            named = (it for path, it in self._by_last_name[0].get("".join(steps[-1:]), ()) if _ends_in(path, steps))
            tables = tables or {it for it in named if view.has(None, KGL.dataFileOf, it)}
        return sorted((Table.read(view, each).path, each) for each in tables if self._is_there(each))

    @cached_property
    def _parts_by_name(self) -> dict[str, list[tuple[str, Term]]]:
        """The path and the table of each file, by its name."""
        by_name = defaultdict(list)
        for path, _, table in self._files:
            for name in sql_names(path.rpartition("/")[2]):
                by_name[name].append((path, table))
        return by_name

    @cached_property
    def _gone(self) -> list[tuple[str, Term]]:
        """Those that a scan found gone or moved and that lineage reads, by the paths that they had.

        SQL that is imported again keeps what came from them.
        """
        view = self._view
        read = (it for it in view.subjects(KGL.removedFrom, None, REMOVED_GRAPH) if view.has(None, KGL.input, it))
        paths = ((path, it) for it in filter(self._sees, read) for path in view.objects(it, KGL.path, REMOVED_GRAPH))
        first = ((decode(it[len(RESOURCE) + 1 : -1]), it) for it in view.subjects(RDF.type, KGL.Table))
        moved = ((path, it) for path, it in first if it.startswith(RESOURCE, 1) and view.has(None, KGL.input, it))
        found = [(path, it) for path, it in moved if self._sees(it) and not view.has(it, KGL.path, literal(path))]
        return sorted([*found, *((text_of(path), table) for path, table in paths)])

    @cached_property
    def _listed(self) -> dict[str, list[tuple[str, str, Term]]]:
        """The tables that a catalog has too: each with its path there and its own, by its last name there."""
        by_name = defaultdict(list)
        for table, _, other, _ in self._view.match(p=KGL.alsoAt):
            entry = text_of(other), Table.read(self._view, table).path, table
            by_name[fold(entry[0]).rpartition("/")[2]].append(entry)
        return by_name

    def _is_there(self, table: Term) -> bool:
        return self._view.has(table, KGL.path) and self._sees(table)

    @cached_property
    def _by_last_name(self) -> tuple[dict[str, list[tuple[str, Term]]], dict[str, list[tuple[str, Term, Address]]]]:
        by_name, external_by_name = defaultdict(list), defaultdict(list)
        for table in self._view.subjects(RDF.type, KGL.Table):
            if table in self._database_tables or not (stored := self._view.object(table, KGL.path)):
                continue
            if (path := text_of(stored)) and table not in EXTERNAL:
                for name in sql_names(fold(path).rpartition("/")[2]):
                    by_name[name].append((path, table))
            elif (address := address_of(path)).is_dotted and address.steps:
                external_by_name[address.steps[-1]].append((path, table, address))
        return by_name, external_by_name


def _ends_in(path: str, parts: list[str]) -> bool:
    segments = fold(path).split("/")[-len(parts) :]
    return len(segments) == len(parts) and all(it in sql_names(each) for it, each in zip(parts, segments, strict=True))


def _says_more(address: Address, own: Address) -> bool:
    if own.scheme in ANY_SYSTEM:
        return address.scheme not in ANY_SYSTEM and address.is_in_a_database
    return address.scheme == own.scheme and bool(address.host)
