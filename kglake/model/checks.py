"""The results of checks on tables: one kind, whichever tool made them. The terms are in `ontology/checks.ttl`.

A check keeps only its newest result in the default graph, so a daily run adds nothing to what queries read. The history
has the earlier ones.
"""

from __future__ import annotations

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from time import time
from typing import Literal, TypeAlias, cast, get_args

from kglake.kernel.operation import Edit
from kglake.model.facts import Facts
from kglake.model.refs import ref_of
from kglake.store.literals import normalise
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, literal
from kglake.store.view import View
from kglake.store.vocabulary import DCT, DQV, KGL, PROV, RDF, RDFS, Namespace

CHECK, METRIC = Namespace("urn:kglake:check:"), Namespace("urn:kglake:metric:")
CheckStatus: TypeAlias = Literal["failed", "error", "warned", "not run", "passed"]  # the worst first
_STATUSES: tuple[CheckStatus, ...] = get_args(CheckStatus)
_CLOCK_SKEW = 300
FAILED = literal("failed")
# What people say of a finding. A mute outlasts it, and an acknowledgement does not.
ACKNOWLEDGEMENT, MUTE = (KGL.acknowledgedBy, KGL.acknowledgementNote), (KGL.mutedBy, KGL.mutedUntil, KGL.muteNote)


@dataclass(frozen=True)
class CheckResult:
    """The newest result of one check. `by` is what makes the check, and `metric` its kind, such as `not_null`.

    `value` is what was measured, such as the rows that failed, and `detail` says that in words. `field` is the REF of
    the field that it is about, if any. With the status `error`, the check itself could not be finished. `expected` and
    `seen` are short texts, such as "22 to 40 rows" and "1 row".
    """

    name: str
    by: str
    metric: str
    status: CheckStatus = "not run"
    time: datetime | None = None
    value: float | None = None
    detail: str | None = None
    field: str | None = None
    expected: str | None = None
    seen: str | None = None


@dataclass(frozen=True)
class Check:
    """A result to store, with what it is about. It shows only to those who see all of that."""

    id: str
    table: Term
    result: CheckResult
    field: Term | None = None
    compared_with: tuple[Term, ...] = ()


def read_result(view: View, result: Term) -> CheckResult:
    facts = Facts(view, result)
    status, metric = facts.get(KGL.checkStatus), min(facts.values[DQV.isMeasurementOf], default=None)
    fields = [each for each in facts.values[KGL.checkedField] if each[0] == "<"]
    return CheckResult(
        name=facts.get(RDFS.label) or "",
        by=facts.get(KGL.checkedBy) or "",
        metric=METRIC(metric) if metric and metric in METRIC else "",
        status=cast(CheckStatus, status) if status in _STATUSES else "not run",
        time=facts.get(PROV.generatedAtTime, datetime),
        value=facts.number(DQV.value),
        detail=facts.get(RDFS.comment),
        field=ref_of(view, min(fields)) if fields else None,
        expected=facts.get(KGL.expected),
        seen=facts.get(KGL.seen),
    )


def results_on(view: View, resource: Term) -> list[Term]:
    """Those of a table and its fields, or of one field."""
    return [each for p in (DQV.computedOn, KGL.checkedField) for each in view.subjects(p, resource) if each in CHECK]


def check_results(view: View, resource: Term) -> tuple[CheckResult, ...]:
    return worst_first(read_result(view, each) for each in results_on(view, resource))


def worst_first(results: Iterable[CheckResult]) -> tuple[CheckResult, ...]:
    return tuple(sorted(results, key=lambda each: (_STATUSES.index(each.status), each.name, each.by)))


class CheckWriter:
    """Keeps the newest result of each check that one tool makes. Earlier results are in the history.

    `stored` has the tool's results by their ids and tables: all of them, or only those `on` one table.
    """

    def __init__(self, edit: Edit, by: str, on: Term | None = None) -> None:
        self._claims, self._view, self._by = edit.claims, Asserted(edit.draft), by
        found = self._view.subjects(DQV.computedOn, on) if on else self._view.subjects(KGL.checkedBy, literal(by))
        self.stored = {
            (facts.get(DCT.identifier), table): each
            for each in sorted(found)
            if each in CHECK
            for facts in [Facts(self._view, each)]
            if facts.get(KGL.checkedBy) == by
            for table in facts.values[DQV.computedOn] or [each]
        }

    def put(self, check: Check, *, is_newest: bool = False) -> Term:
        """Unless it `is_newest`, a result that is older than the stored one, or has no time, leaves that as it is."""
        result, term = check.result, self.stored.get((check.id, check.table))
        old = read_result(self._view, term) if term and not is_newest else None
        if old and old.time and _is_outdated(result, old.time):
            result = replace(old, name=result.name, metric=result.metric)
        spelled = "\n".join([self._by, check.id, check.table, check.field or "", *sorted(check.compared_with)])
        term = term or CHECK[hashlib.sha256(spelled.encode()).hexdigest()[:24]]
        new = set(normalise([(term, p, o, DEFAULT_GRAPH) for p, o in self._statements(check, result)]))
        lasting = (*MUTE, *(() if result.status == "passed" else ACKNOWLEDGEMENT))
        present = {quad for quad in self._view.match(term) if quad[1] not in lasting}
        self._claims.remove(present - new, veto=False)
        self._claims.add(new - present)
        self.stored[check.id, check.table] = term
        return term

    def _statements(self, check: Check, result: CheckResult) -> list[Pair]:
        values = {
            DCT.identifier: check.id,
            RDFS.label: result.name,
            KGL.checkedBy: self._by,
            KGL.checkStatus: result.status,
            PROV.generatedAtTime: result.time,
            DQV.value: int(result.value) if result.value is not None and result.value % 1 == 0 else result.value,
            RDFS.comment: result.detail,
            KGL.expected: result.expected,
            KGL.seen: result.seen,
        }
        return [
            (RDF.type, KGL.CheckResult),
            (RDF.type, DQV.QualityMeasurement),
            (DQV.computedOn, check.table),
            (DQV.isMeasurementOf, METRIC[result.metric]),
            *([(KGL.checkedField, check.field)] if check.field else []),
            *((KGL.comparedWith, each) for each in check.compared_with),
            *((p, literal(value)) for p, value in values.items() if value is not None),
        ]

    def remove(self, results: Iterable[Term]) -> None:
        gone = set(results)
        for each in gone:
            self._claims.erase(each)
        self.stored = {key: each for key, each in self.stored.items() if each not in gone}


def _is_outdated(result: CheckResult, stored: datetime) -> bool:
    """A stored time that is far in the future would block every later result. Raw RDF can give one without a zone."""
    if not result.time:
        return True
    return (
        result.time.timestamp() < stored.timestamp()
        and not result.time.timestamp() < time() + _CLOCK_SKEW < stored.timestamp()
    )
