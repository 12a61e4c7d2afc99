"""Stores a project's exposures: the dashboards, reports and other uses in which its lineage ends."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from urllib.parse import quote

from kglake.errors import InvalidInputError
from kglake.features.lineage.dbt.manifests import Exposure
from kglake.kernel.operation import Edit
from kglake.model.annotations import Annotation
from kglake.model.labels import LONGEST_LABEL
from kglake.model.plans import PlanStep, PlanWriter
from kglake.model.table_writer import TableWriter
from kglake.model.tables import fields_of
from kglake.sources.addresses import key_of
from kglake.store.plan_edges import SHOWING
from kglake.store.terms import Pair, Term, iri
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, EXTERNAL, KGL, PIPELINE

_CLASSES = {"dashboard": KGL.Dashboard, "analysis": KGL.Report, "notebook": KGL.Report}


def _url(exposure: Exposure) -> str:
    package, name = (each[:LONGEST_LABEL].replace("/", "-") for each in (exposure.package, exposure.name))
    return f"exposure://{package}/{name}"


def _link(url: str) -> list[Pair]:
    """Only an address on the web, since a page shows it as a link."""
    with suppress(InvalidInputError):
        if url.lower().startswith(("http://", "https://")):
            return [(DCAT.landingPage, iri(quote(url, safe="%/:?#[]@!$&'()*+,;=")))]
    return []


def _readable(view: View, table: Term) -> Iterator[Term]:
    """dbt does not say which columns an exposure uses, so it reads all that may still hold data."""
    yield table
    yield from view.subjects(KGL.placeholderIn, table)
    yield from (it.iri for it in fields_of(view, table) if not it.is_gone or view.has(it.iri, KGL.derivedFrom))


class Exposures:
    """`origin` asserts all that is said of them, so one that leaves the project goes. What people said waits for it."""

    def __init__(self, edit: Edit, origin: Term, namespace: str, plans: PlanWriter) -> None:
        self._edit, self._origin, self._namespace, self._plans = edit, origin, namespace, plans
        self._writer = TableWriter(edit, origin)

    def record(
        self,
        exposures: Sequence[Exposure],
        table_of_node: Callable[[str], Term | None],
        statements: Callable[[Term, Annotation], list[Pair]],
    ) -> None:
        """One that is disabled stays as it was."""
        claims, draft, writer = self._edit.claims, self._edit.draft, self._writer
        gone = {*claims.kept_by(self._origin), *claims.annotated_by(self._origin)}
        for exposure in exposures:
            url = _url(exposure)
            term = writer.holder(url)
            gone.discard(term)
            if not exposure.is_enabled:
                continue
            term = term or writer.place(EXTERNAL[key_of(url)], [url], url)
            gone.discard(term)
            classes = [KGL.Exposure, *filter(None, [_CLASSES.get(exposure.type)])]
            said = statements(term, exposure.said)
            writer.restate(term, [*writer.outline(term, classes, None, {}), *_link(exposure.url), *said])
            tables = sorted(filter(None, map(table_of_node, exposure.parents)))
            inputs = tuple(each for table in tables for each in _readable(draft, table))
            pipeline = self._plans.pipeline(exposure.id[-LONGEST_LABEL:], self._namespace)
            step = PlanStep(f"show in {exposure.name}"[:LONGEST_LABEL], SHOWING, inputs, (term,))
            self._plans.follow(pipeline, [self._plans.plan(pipeline, [step])] if inputs else [])
            if set(draft.objects(term, KGL.derivedFrom)).difference(inputs):  # as a column that came and went since
                self._plans.review(term)
        for term in sorted(gone):
            plans = {plan for step in draft.subjects(KGL.output, term) for plan in draft.objects(step, KGL.inPlan)}
            for pipeline in {each for plan in plans for each in draft.subjects(KGL.followed, plan) if each in PIPELINE}:
                self._plans.follow(pipeline, [])
            self._plans.finish()
            writer.restate(term, [])
