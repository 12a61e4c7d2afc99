"""Turns dbt's tests, builds and checks of freshness into the results of checks."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Any

from kglake.features.lineage.dbt.manifests import Entry, Project, mapping, text, time_of
from kglake.model.checks import CheckResult, CheckStatus
from kglake.wording import count

_STATUSES: dict[str, CheckStatus] = {
    "pass": "passed", "warn": "warned", "fail": "failed", "error": "error", "runtime error": "error",
}  # fmt: skip
_OF_BUILDS: dict[str, CheckStatus] = {"success": "passed", "error": "failed", "partial success": "failed"}
# Other commands, such as `compile` and `docs generate`, write "success" for all that they compiled.
_RUNNING = ("build", "retry", "run", "seed", "snapshot", "test", "")
_LONGEST_AGE = 1e10


@dataclass(frozen=True)
class NodeCheck:
    """A check of one node. It also reads the `others`, and in those the `other_column`."""

    id: str
    node: str
    result: CheckResult
    column: str = ""
    others: tuple[str, ...] = ()
    other_column: str = ""


def checks_of(project: Project, by: str) -> Iterator[NodeCheck]:
    """Each test without a result, and then all results. dbt's messages are left out, since they can quote data."""
    tests = {
        test.id: [
            NodeCheck(
                test.id,
                node,
                CheckResult(test.name, by, test.metric),
                test.column,
                tuple(each for each in test.parents if each != node and each in project.nodes),
                test.other_column,
            )
            for node in test.tested
            if node in project.nodes
        ]
        for test in project.tests
    }
    yield from (check for checks in tests.values() for check in checks)
    for content in project.results:
        metadata, arguments = content["metadata"], mapping(content.get("args"))
        is_freshness = "/sources/" in metadata["dbt_schema_version"]
        has_run = text(arguments.get("which")) in _RUNNING
        for entry in map(mapping, content["results"]):
            id, said = text(entry.get("unique_id")), text(entry.get("status")).lower()
            times = [time_of(mapping(each).get("completed_at")) for each in _timings(entry)]
            time = max(filter(None, times), default=time_of(metadata.get("generated_at")))
            if is_freshness and id in project.nodes and said in _STATUSES:
                yield NodeCheck(id, id, replace(_freshness(entry, said, by), time=time))
            elif has_run and id in tests and said in _STATUSES:
                rows = _number(entry.get("failures")) if _STATUSES[said] != "error" else None
                detail = f"{count(int(rows), 'row')} failed" if rows else None
                for check in tests[id]:
                    result = replace(check.result, status=_STATUSES[said], time=time, value=rows, detail=detail)
                    yield replace(check, result=result)
            elif has_run and not is_freshness and id in project.nodes and said in _OF_BUILDS:
                yield NodeCheck(id, id, CheckResult("build", by, "build", _OF_BUILDS[said], time))


def _timings(entry: Entry) -> list[Any]:
    return found if isinstance(found := entry.get("timing"), list) else []


def _number(value: Any) -> float | None:
    return float(value) if type(value) in (int, float) and abs(value) < 1e18 and math.isfinite(value) else None


def _freshness(entry: Entry, said: str, by: str) -> CheckResult:
    """Here dbt's `error` means that the data is too old. The value is its age in seconds."""
    status: CheckStatus = "failed" if said == "error" else _STATUSES[said]
    age = _number(entry.get("max_loaded_at_time_ago_in_s"))
    if age is None or abs(age) > _LONGEST_AGE:
        return CheckResult("freshness", by, "freshness", status)
    detail = f"the newest row was {timedelta(seconds=max(0, round(age)))} old"
    return CheckResult("freshness", by, "freshness", status, value=round(age), detail=detail)
