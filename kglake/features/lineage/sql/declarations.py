"""Stores what DDL declares, as the claims of each script, and marks what is dropped as gone."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Set

from kglake.errors import KglakeError
from kglake.features.lineage.sql.projects import origin_of
from kglake.features.lineage.sql.values import Declared, Table, Topic
from kglake.features.lineage.sql.versions import Versions
from kglake.kernel.operation import Edit
from kglake.model.labels import check_text
from kglake.model.table_writer import TableWriter
from kglake.model.tables import fields_of
from kglake.store.marks import Asserted
from kglake.store.plan_edges import table_of
from kglake.store.terms import Pair, Term, literal
from kglake.store.vocabulary import DCT, EXTERNAL, KGL, ORIGIN, RDF

_PREDICATES: dict[Topic, Term] = {
    "made": RDF.type,
    "type": KGL.nativeType,
    "kind": KGL.dataType,
    "comment": DCT.description,
    "key": KGL.inPrimaryKey,
    "references": KGL.references,
}
_OF_A_SCRIPT = ORIGIN["sql-"][:-1]


class Declarations:
    """`find` gives the table, or with a name the field, that the catalog has."""

    def __init__(
        self, edit: Edit, writer: TableWriter, find: Callable[[Table, str], Term | None], versions: Versions
    ) -> None:
        self._edit, self._claims, self._view = edit, edit.claims, Asserted(edit.draft)
        self._writer, self._find, self._versions = writer, find, versions

    def store(self, declared: Declared, pipelines: Mapping[str, Term]) -> None:
        """Each script replaces what it declared before, and what other scripts declared on the same topics.

        Nothing is taken back about a table that an untraced statement names.
        """
        origins = {name: origin_of(pipeline) for name, pipeline in pipelines.items()}
        said = {origin: defaultdict[Term, list[Pair]](list) for origin in origins.values()}
        topics = defaultdict[Term, set[Term]](set)
        for table, columns in declared.facts.items():
            for column, facts in columns.items():
                for topic, (name, value) in facts.items() if (subject := self._find(table, column)) else ():
                    if subject and (subject in EXTERNAL or topic == "comment"):  # a scan knows its own types
                        topics[subject].add(_PREDICATES[topic])
                        said[origins[name]][subject] += self._pairs(declared, topic, value)
        for subject, predicates in topics.items():
            self._take_over(subject, predicates - {RDF.type}, set(said))
        left = set[Term]()
        for origin, subjects in said.items():
            for subject in sorted(self._claims.annotated_by(origin).difference(subjects)):
                if subject in topics or table_of(self._view, subject) not in self._versions.in_doubt:
                    self._claims.annotate(origin, subject, [])
                    left |= {subject} - topics.keys()
        for origin, subjects in said.items():
            for subject, pairs in subjects.items():
                self._claims.annotate(origin, subject, pairs)
        for term in sorted(each for each in left if each in EXTERNAL and "#" not in each):
            is_declared = any(each.startswith(_OF_A_SCRIPT) for each in self._claims.origins(term))
            is_written = self._versions.is_named(term, KGL.output)
            if self._view.has(term, RDF.type, KGL.Table) and not (is_declared or is_written):
                self._writer.set_gone(term, True)

    def _take_over(self, subject: Term, predicates: Set[Term], own: Set[Term]) -> None:
        if not predicates or not self._edit.draft.base.has(subject):
            return
        holders = self._claims.holders(subject)
        for origin in {it for each in holders.values() for it in each if it.startswith(_OF_A_SCRIPT)}:
            kept = [pair for pair, origins in holders.items() if origin in origins and pair[0] not in predicates]
            self._claims.annotate(origin, subject, [] if origin in own else kept)

    def _pairs(self, declared: Declared, topic: Topic, value: object) -> Iterator[Pair]:
        if topic == "made":
            yield RDF.type, KGL.Table
        elif isinstance(value, tuple):
            for table, column in value:
                found = self._find(table, column) if isinstance(column, str) else self._key(declared, table, column)
                yield from [(KGL.references, found)] if found else []
        elif isinstance(value, str):
            try:
                yield _PREDICATES[topic], literal(check_text(value, "A comment or type"))
            except KglakeError as error:
                self._edit.warnings.append(f"{error} It is left out.")
        elif value:
            yield _PREDICATES[topic], literal(True)

    def _key(self, declared: Declared, table: Table, at: int) -> Term | None:
        """That column of a table's primary key."""
        names = [name for name, facts in declared.facts.get(table, {}).items() if facts.get("key", ("", None))[1]]
        keys = [self._find(table, each) for each in names]
        if not keys and (term := self._find(table, "")):
            keys = [each.iri for each in fields_of(self._view, term) if self._view.has(each.iri, KGL.inPrimaryKey)]
        return keys[at] if at < len(keys) else None
