"""Moves lineage onto the tables and fields that the catalog has gained since. Nothing here commits."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cached_property
from itertools import product

from kglake.errors import RefusedError
from kglake.features.lineage.openlineage.datasets import Datasets
from kglake.features.lineage.openlineage.notes import OL
from kglake.kernel.operation import Edit, Session
from kglake.model.locations import Match, cataloged, externals_at, redirected, sql_names
from kglake.model.refs import fold, ref_of
from kglake.model.tables import Table, Tables, external_tables
from kglake.sources.addresses import address_of, key_of, parts_of
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term, Triple, literal, text_of
from kglake.store.vocabulary import AGENT, DCAT, EXTERNAL, FILE, GUARDS_GRAPH, KGL, RDF

_MOST_PARTS = 4  # of a SQL name


class Adoption:
    """An edit of the whole catalog must say what its actor `sees`. Call `finish` before the commit."""

    def __init__(self, edit: Edit, sees: Callable[[Term], bool] = bool) -> None:
        self._edit, self._draft, self._sees = edit, edit.draft, sees

    @cached_property
    def _datasets(self) -> Datasets:
        return Datasets(self._edit)

    def finish(self) -> None:
        if "_datasets" in vars(self):
            self._datasets.finish()

    def take_fields(self) -> None:
        """Give the fields that this edit adds what their placeholders have, and what facets said of them."""
        draft = self._draft
        if draft.base.has(p=KGL.placeholderIn) or draft.base.has(p=OL.note):
            parents = {s for s, p, _, g in draft.added if p == KGL.hasField and not g and s not in EXTERNAL}
            for table in sorted({table_of(draft, each) for each in parents}):
                if draft.has(table, OL.note) or draft.has(None, KGL.placeholderIn, table):
                    self._datasets.take_fields(table)

    def take_located(self, session: Session, declared: Triple | None = None) -> None:
        """Merge each external table into the one that is now at its location, or has its path.

        An alias that was just `declared` is refused unless all that it names can be merged.
        """
        for table in external_tables(self._draft):
            if not ((found := self._successor(table)) and self._sees(table.iri) and self._draft.has(table.iri)):
                continue
            is_declared = found.evidence == declared
            obstacle = None if is_declared else self._doubt(session, found.evidence)
            if not (obstacle := obstacle or self._datasets.obstacle(table.iri, found.table)):
                self._datasets.merge(table.iri, found.table)
            elif is_declared:
                raise RefusedError(f"Nothing was stored: the alias also names {table.path}, and {obstacle}")
            else:
                self._datasets.keep_apart(table.iri, found.table, obstacle)

    def _successor(self, table: Table) -> Match | None:
        draft = self._draft
        for quad in draft.match(None, KGL.path, literal(table.path)) if "://" not in table.path else ():
            if quad[0] not in EXTERNAL and self._sees(quad[0]):
                return Match(quad[0], quad[:3])
        if not (self._sees(table.iri) and draft.base.has(table.iri, KGL.address)):  # as for a temporary table
            return None
        if found := next((it for url in table.urls if (it := cataloged(draft, url)) and self._sees(it.table)), None):
            return found
        if (moved := redirected(draft, table.path)) != table.path and key_of(moved) != key_of(table.path):
            twin = self._datasets.writer.table(moved)
        else:
            twin = next(iter(externals_at(draft, table.path)), table.iri)
        if twin == table.iri or not self._sees(twin):
            return None
        return Match(twin, (twin, OL.alias, literal(key_of(table.path))))

    def _doubt(self, session: Session, evidence: Triple) -> str | None:
        """An ordinary account's word would otherwise get the rights of whoever scans next."""
        roll, (holder, predicate, _) = session.service.roll(), evidence
        if not roll or predicate not in (OL.alias, DCAT.downloadURL):
            return None
        if predicate == OL.alias:
            authors = self._edit.authors.of(evidence)
        else:
            authors = set(map(AGENT, self._draft.objects(holder, KGL.uploadedBy))) if holder in FILE else set()
        rows = (roll.users.get((session.tenant.name, name)) for name in authors - {session.actor})
        if any(row and row.role == "user" for row in rows):
            return "only an ordinary account says that they are one. An admin's alias can join them."
        return None

    def take_named(self) -> None:
        """Merge each table that SQL named without its place into the one that this edit adds under such a name."""
        draft = self._draft
        # A table of format 1 gets its SQL names only when it is imported again.
        loose = {s for s, p, _, g in draft.added if p == KGL.sqlName and not g and draft.base.has(s, KGL.path)}
        if not loose and not draft.base.has(p=KGL.sqlName):
            return
        new = [(s, text_of(o)) for s, p, o, g in draft.added if p in (KGL.path, KGL.alsoAt) and not g]
        # A folder keeps its path when it becomes a table.
        typed = (s for s, p, o, g in draft.added if (p, o) == (RDF.type, KGL.Table) and not g)
        new += [(s, text_of(path)) for s in typed if s not in EXTERNAL for path in draft.base.objects(s, KGL.path)]
        new = [(s, path) for s, path in new if draft.has(s, RDF.type, KGL.Table) or draft.has(s, KGL.dataFileOf)]
        names = {name for s, path in new for name in _endings(s, path)}
        qualified = (parts_of(text_of(o)) for _, p, o, g in draft.added if p == KGL.qualifiedName and not g)
        names |= {fold("/".join(parts[start:])) for parts in qualified for start in range(len(parts))}
        loose |= {each for name in names for each in draft.subjects(KGL.sqlName, literal(name)) if self._sees(each)}
        tables = Tables(draft, self._sees)
        for table in sorted(
            (Table.read(draft, each) for each in loose), key=lambda it: (-len(it.sql_names[0]), it.iri)
        ):
            found = tables.named(table.sql_names, address_of(table.path).scheme)
            if len(found) > 1:
                paths = ", ".join(path for path, _ in found[:5])
                self._edit.warnings.append(f"{table.path} may be any of {paths}. Say which with `kglake import alias`.")
            elif found and (obstacle := self._obstacle_to_a_name(table.iri, found[0][1])):
                self._datasets.keep_apart(table.iri, found[0][1], obstacle)
            elif found:
                self._datasets.merge(table.iri, found[0][1])
                self._edit.warnings.append(f"{table.path} is taken to be {ref_of(draft, found[0][1])}, by its name.")

    def _obstacle_to_a_name(self, source: Term, target: Term) -> str | None:
        """A name is less sure than a location, so it hides nothing of another account's, and moves nothing hidden."""
        if not self._edit.sees_all_of(source):
            return "you do not see all that is said of the first. An alias can join them."
        is_restricted = any(self._draft.has(each, g=GUARDS_GRAPH) for each in self._datasets.holders_of(target))
        return self._datasets.obstacle(source, target, only_own=is_restricted or target in FILE)


def _endings(table: Term, path: str) -> Iterator[str]:
    """The SQL names that could mean it."""
    if table in EXTERNAL:
        choices = [{step} for step in address_of(path).steps]
    else:
        choices = list(map(sql_names, fold(path).split("/")))
    for length in range(1, min(len(choices), _MOST_PARTS) + 1):
        yield from map("/".join, product(*choices[-length:]))


def adopt(session: Session, edit: Edit, sees: Callable[[Term], bool] = bool, *, located: bool = True) -> None:
    """After a scan or an upload. Without `located`, no new table has a location or an alias."""
    adoption = Adoption(edit, sees)
    adoption.take_fields()
    if located:
        adoption.take_located(session)
    adoption.take_named()
    adoption.finish()


def migrate(edit: Edit) -> None:
    """Format 1 kept each spelling of an external table apart, and of its fields."""
    draft, datasets = edit.draft, Datasets(edit)
    for table in external_tables(draft):
        if address := draft.object(table.iri, KGL.address):
            kept = min(draft.subjects(KGL.address, address))
            if kept != table.iri and not datasets.obstacle(table.iri, kept):
                datasets.merge(table.iri, kept)
            else:
                datasets.join_fields(table.iri)
    datasets.finish()


def adopt_named(edit: Edit) -> None:
    """After an import, which may say in full where a table is."""
    adoption = Adoption(edit)
    adoption.take_named()
    adoption.finish()
