"""Stores a traced dbt project: its plans, what it says of its tables, its exposures and its checks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from kglake import wording
from kglake.access.folders import ALIAS
from kglake.errors import KglakeError
from kglake.features.lineage.column_types import column_type
from kglake.features.lineage.dbt.earlier import Earlier
from kglake.features.lineage.dbt.exposures import Exposures
from kglake.features.lineage.dbt.leftovers import Evidence, Leftovers, is_read
from kglake.features.lineage.dbt.manifests import BUILT, Node, Project
from kglake.features.lineage.dbt.models import Traced, is_whole
from kglake.features.lineage.dbt.results import checks_of
from kglake.features.lineage.openlineage.adoption import Adoption
from kglake.features.lineage.sql.recorder import Recorder
from kglake.features.lineage.sql.values import Findings
from kglake.kernel.operation import Edit, Session
from kglake.model.annotations import Annotation, statements_of
from kglake.model.checks import Check, CheckWriter
from kglake.model.key_types import KeyTypes
from kglake.model.labels import Labels, label_of
from kglake.model.refs import fold, ref_of
from kglake.model.rights import verdict_on
from kglake.model.tables import fields_of
from kglake.sources.addresses import key_of
from kglake.store.marks import Asserted
from kglake.store.plan_edges import table_of
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, literal
from kglake.store.vocabulary import EXTERNAL, KGL, ORIGIN


class ProjectRecorder(Recorder):
    """`checks` counts the checks that it has stored."""

    def __init__(
        self, session: Session, edit: Edit, namespace: str, findings: Findings, project: Project, traced: Traced
    ) -> None:
        super().__init__(edit, namespace, findings)
        self._session, self._project, self._traced, self._draft = session, project, traced, edit.draft
        self._earlier, self._labels = Earlier(edit.draft.base, namespace), Labels(edit.claims, observed=True)
        self._key_types = KeyTypes(edit.draft)
        self.checks = 0

    def _origin(self, part: str = "") -> Term:
        return ORIGIN[f"dbt{part}-{self._namespace}-{self._project.name}"]

    def table_of_node(self, id: str) -> Term | None:
        return self._table(table) if (table := self._traced.places.tables.get(id)) else None

    def withdraw_aliases(self) -> None:
        """Call it first: the name of a model that is no longer a file, or is another one, leads to the old file."""
        places, view = self._traced.places, Asserted(self._draft)
        for url, table in [
            *((url, None) for url in places.former),
            *((url, places.term(id)) for id, url in places.relations.items()),
        ]:
            held = view.match(None, ALIAS, literal(key_of(url)))
            self._edit.claims.remove([quad for quad in held if quad[0] != table], veto=False)

    def record(self, dialect: str | None) -> None:
        """Call it once the models follow their plans."""
        kept = self._keep_leftovers()
        self._describe(kept)
        self._set_types(dialect)
        exposures = Exposures(self._edit, self._origin("+exposures"), self._namespace, self._writer)
        exposures.record(self._project.exposures, self.table_of_node, self._statements)
        self._record_checks()
        self._labels.tidy()

    def finish(self) -> None:
        """A model that is a file is also found by its name in SQL, under which the catalog may have had it."""
        files = [(table, url) for id, url in self._traced.places.relations.items() if (table := self.table_of_node(id))]
        new = [(table, url) for table, url in files if not self._draft.has(table, ALIAS, literal(key_of(url)))]
        for table, url in new:
            self._tables.alias(table, [url])
        self._writer.finish()
        if new:
            adoption = Adoption(self._edit)
            adoption.take_located(self._session)
            adoption.finish()
        super().finish()

    def _keep_leftovers(self) -> set[Term]:
        """Gives the fields and tables that are no longer made, and whose lineage stays."""
        nodes, traced, doubted = self._project.nodes, self._traced, {each.place for each in self._findings.problems}
        models = {
            self._earlier.pipeline(id): self._evidence(nodes[id], id in doubted)
            for id in self._findings.pipelines
            if nodes[id].is_built
        }
        for pipeline in self._departed():
            self._writer.follow(pipeline, [])
            self._set_digest(pipeline, "")
            models[pipeline] = Evidence()
        for id in traced.compiled:
            self._set_digest(self._earlier.pipeline(id), nodes[id].digest)
        uncompiled = (id for id in traced.places.tables if nodes[id].is_built and id not in traced.compiled)
        leftovers = Leftovers(self._draft, self._writer, set(filter(None, map(self.table_of_node, uncompiled))))
        leftovers.keep(models)
        return leftovers.outputs

    def _departed(self) -> Iterator[Term]:
        """The pipelines of the project's models that the manifest lists neither as enabled nor as disabled."""
        draft, listed = self._draft, set(map(self._earlier.pipeline, self._project.nodes))
        openings = tuple(f"{kind}.{self._project.name}." for kind in (*BUILT, "seed"))
        for pipeline in sorted(set(draft.subjects(KGL.namespace, literal(self._namespace))) - listed):
            if label_of(draft, pipeline).startswith(openings):
                yield pipeline

    def _set_digest(self, pipeline: Term, digest: str) -> None:
        new = {(pipeline, KGL.codeDigest, literal(digest), DEFAULT_GRAPH)} if digest else set()
        if (old := set(self._draft.match(pipeline, KGL.codeDigest))) != new:
            self._edit.claims.remove(old - new, veto=False)
            self._edit.claims.add(new - old)

    def _evidence(self, node: Node, has_problems: bool) -> Evidence:
        table = self.table_of_node(node.id)
        if not table or node.id not in self._traced.compiled:
            return Evidence(table)
        result, fields = self._findings.pipelines[node.id][0].result, fields_of(self._draft, table)
        made, listed = {fold(name) for name, _ in result.columns}, set(map(fold, node.columns))
        present = {each.iri for each in fields if {fold(each.name), fold(each.source_name)} & made}
        is_listed = self._project.is_current and listed
        return Evidence(
            table,
            present if is_whole(result) else None,
            is_compiled=True,
            is_partial=has_problems,
            is_same=node.digest in self._earlier.digests(node.id),
            held={it.iri for it in fields if node.keeps_columns and (not is_listed or fold(it.name) in listed)},
        )

    def _statements(self, subject: Term, row: Annotation) -> list[Pair]:
        try:
            joining, replacing = statements_of(self._labels, self._key_types, subject, row)
        except KglakeError as error:
            self._findings.note(row.ref, f"Its description, tags, owners and meta are left out. {error}")
            return []
        self._draft.stated.update((subject, p, o) for p, o in joining if p == KGL.tag)
        return [*joining, *replacing.items()]

    def _describe(self, kept: set[Term]) -> None:
        """Replace all that the project says of tables and columns. What people said or removed stays so.

        So does what it said of a disabled node, and of what has left it while something still holds its data.
        """
        claims, draft, said = self._edit.claims, self._draft, defaultdict[Term, list[Pair]](list)
        for table, column, row in self._findings.said:
            is_empty = not (row.description or row.tags or row.owners or row.properties or row.deprecated_on)
            if not is_empty and (subject := self._field(table, column) if column else self._table(table)):
                said[subject] += self._statements(subject, row)
        enabled, disabled = (
            {self.table_of_node(id) for id, node in self._project.nodes.items() if node.is_enabled == state}
            for state in (True, False)
        )

        def stays(subject: Term) -> bool:
            if (table := table_of(draft, subject)) not in enabled:
                return table in disabled or is_read(draft, subject)
            return subject in kept or (draft.has(subject, KGL.gone) and is_read(draft, subject))

        origin = self._origin()
        for subject in sorted(claims.annotated_by(origin).union(said)):
            if subject in said or not stays(subject):
                claims.annotate(origin, subject, said[subject])

    def _set_types(self, dialect: str | None) -> None:
        """Of external tables, since a scan has read the others. A type stays until a newer one is known."""
        origin = self._origin("+types")
        for id, types in self._traced.types.items():
            table = self.table_of_node(id) if types else None
            for field in fields_of(self._draft, table) if table and table in EXTERNAL else ():
                if (native := types.get(fold(field.name))) and not self._draft.has(
                    field.iri, KGL.nativeType, literal(native)
                ):
                    family = column_type(native, dialect).family
                    pairs = [(KGL.nativeType, literal(native)), (KGL.dataType, literal(family))]
                    self._edit.claims.annotate(origin, field.iri, pairs[: 1 + (family != "unknown")])

    def _record_checks(self) -> None:
        """A test that has left the project loses its result. That of a build or of freshness stays with its node."""
        by = f"dbt project {self._project.name}"
        writer, present, refused = CheckWriter(self._edit, by), set[Term](), set[Term]()
        for each in checks_of(self._project, by):
            if not (table := self.table_of_node(each.node)):
                continue
            if not self._may_write(table):
                refused.add(table)
                continue
            others = list(filter(None, map(self.table_of_node, each.others)))
            others += [field for other in others if (field := self._tables.member(other, each.other_column))]
            field = self._tables.member(table, each.column) if each.column else None
            present.add(writer.put(Check(each.id, table, each.result, field, tuple(others))))
        nodes, tables = self._project.nodes, set(map(self.table_of_node, self._project.nodes))
        writer.remove(
            result
            for (id, table), result in writer.stored.items()
            if result not in present and not (id in nodes and table in tables) and self._may_write(table)
        )
        self.checks = len(present)
        if refused:
            names = wording.some(sorted(ref_of(self._draft, each) for each in refused))
            self._edit.warnings.append(f"The checks of {names} are left out, since you may not write there.")

    def _may_write(self, table: Term) -> bool:
        return "w" in verdict_on(self._session, self._draft, table).rights
