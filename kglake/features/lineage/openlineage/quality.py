"""Hands what an event measured and asserted of a dataset to the watch, and to the results of checks."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from datetime import datetime

from kglake.features.health.runs import watch_run
from kglake.features.lineage.openlineage.facets import Assertion, Assertions, Metrics
from kglake.kernel.operation import Edit
from kglake.model.checks import Check, CheckResult, CheckStatus, CheckWriter
from kglake.model.labels import LONGEST_LABEL
from kglake.store.terms import Term

_BY = "OpenLineage"


def _status(assertions: list[Assertion]) -> CheckStatus:
    severities = {each.severity.strip().lower() for each in assertions if not each.success}
    return "passed" if not severities else "warned" if severities <= {"warn", "warning"} else "failed"


def record_assertions(
    edit: Edit, table: Term, facet: Assertions, time: datetime, field_of: Callable[[str], Term | None]
) -> None:
    """Each keeps its newest verdict, whichever job sends it. `expected` and `actual` may quote cells."""
    alike = defaultdict[tuple[str, str, str], list[Assertion]](list)
    for each in facet.assertions:
        alike[each.assertion[:LONGEST_LABEL], each.name[:LONGEST_LABEL], each.column].append(each)
    writer = CheckWriter(edit, _BY, on=table)
    for (kind, name, column), assertions in alike.items():
        field = field_of(column) if column else None
        label = (name or kind) + (f" of {column}" if column and not field else "")
        result = CheckResult(label, _BY, kind or "assertion", _status(assertions), time)
        writer.put(Check(f"{kind}({column.casefold()}) {name}".strip(), table, result, field))


def record_metrics(
    edit: Edit, table: Term, facet: Metrics, time: datetime, field_of: Callable[[str], Term | None]
) -> None:
    counted = {name: each.null_count for name, each in facet.column_metrics.items() if each.null_count is not None}
    nulls = {field: number for name, number in counted.items() if (field := field_of(name))}
    if facet.row_count is not None:
        watch_run(edit, table, "checked", time, facet.row_count, nulls)
