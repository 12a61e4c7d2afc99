"""The facets that are read, and the statements that the descriptive ones amount to."""

# ruff: noqa: RUF012  (pydantic copies the defaults)

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from pydantic import Field

from kglake.features.lineage.openlineage.events import Name, Named, Part, Run
from kglake.model.labels import LONGEST_LABEL, LONGEST_TEXT, Labels
from kglake.store.terms import Pair, literal
from kglake.store.vocabulary import DCT, KGL, PROP


class Column(Part):
    name: Name
    type: str = ""
    description: str = ""
    fields: list[Column] = []


class Schema(Part):
    fields: list[Column] = []


class Documentation(Part):
    description: str = ""


class Sql(Part):
    query: str


class Owner(Part):
    name: Name


class Ownership(Part):
    owners: list[Owner] = []


class Tag(Part):
    key: Name
    value: str | bool | int = ""
    field: str = Field(default="", max_length=2000)


class Tags(Part):
    tags: list[Tag] = []


class Statistics(Part):
    row_count: int | None = None
    size: int | None = None
    file_count: int | None = None


class ColumnMetrics(Part):
    null_count: int | None = None
    distinct_count: int | None = None
    count: float | None = None
    sum: float | None = None
    min: float | None = None
    max: float | None = None


class Metrics(Part):
    row_count: int | None = None
    bytes: int | None = None
    file_count: int | None = None
    column_metrics: dict[Name, ColumnMetrics] = {}


class Assertion(Part):
    assertion: str
    success: bool
    column: str = Field(default="", max_length=2000)
    name: str = ""
    severity: str = ""


class Assertions(Part):
    assertions: list[Assertion] = []


class Lifecycle(Part):
    lifecycle_state_change: Name
    previous_identifier: Named | None = Field(default=None, exclude=True)


class Symlinks(Part):
    identifiers: list[Named] = []


class Parent(Part):
    run: Run
    job: Named


class Transformation(Part):
    type: str = "DIRECT"
    subtype: str = ""
    description: str = ""
    masking: bool = False


class Source(Part):
    """A dataset, one of its fields, or a job."""

    type: str = "DATASET"
    namespace: Name | None = None
    name: Name | None = None
    field: str = Field(default="", max_length=2000)
    transformations: list[Transformation] = []


class FieldLineage(Part):
    inputs: list[Source] = []
    input_fields: list[Source] = []
    transformation_type: str = ""
    transformation_description: str = ""


class Lineage(Source):
    """The facet `lineage` or `columnLineage` of a dataset, or an entry in a job's."""

    inputs: list[Source] | None = None
    dataset: list[Source] = []
    fields: dict[Name, FieldLineage] = {}


class JobLineage(Part):
    entries: list[Lineage] = []


OF_RUNS: dict[str, type[Part]] = {"tags": Tags}
OF_JOBS: dict[str, type[Part]] = OF_RUNS | {"documentation": Documentation, "ownership": Ownership}
# A job's SQL spells the names of tables, so it goes on a run or in a plan, which are hidden with those tables.
OF_QUERIES: dict[str, type[Part]] = {"sql": Sql}
OF_DATASETS: dict[str, type[Part]] = OF_RUNS | {
    "documentation": Documentation, "ownership": Ownership, "schema": Schema, "lifecycleStateChange": Lifecycle,
    "outputStatistics": Statistics, "inputStatistics": Statistics, "dataQualityMetrics": Metrics,
    "dataQualityAssertions": Assertions,
}  # fmt: skip
_MODELS = OF_JOBS | OF_QUERIES | OF_DATASETS


def _flat(columns: Sequence[Column], above: str = "") -> Iterator[tuple[str, Column]]:
    for column in columns:
        yield above + column.name, column
        yield from _flat(column.fields, f"{above}{column.name}.")


def columns_in(facet: Part) -> list[str]:
    match facet:
        case Schema():
            return [name for name, _ in _flat(facet.fields)]
        case Tags():
            return [tag.field for tag in facet.tags if tag.field]
        case Metrics():
            return list(facet.column_metrics)
    return []


def _properties(facet: str, values: Mapping[str, Any]) -> list[Pair]:
    return [(PROP[f"{facet}.{key}"], literal(value)) for key, value in values.items() if value not in (None, "")]


def _description(text: str) -> list[Pair]:
    return [(DCT.description, literal(text[:LONGEST_TEXT]))] if text.strip() else []


def _label(text: str) -> str:
    return text.strip()[: LONGEST_LABEL // 2]


def statements(facets: Mapping[str, Any], labels: Labels, *, is_external: bool) -> dict[str, list[Pair]]:
    """By the name of the field that they are about, which is empty for the dataset, job or run itself."""
    said = defaultdict[str, list[Pair]](list)
    for name, content in sorted(facets.items()):
        match facet := _MODELS[name].model_validate(content) if name in _MODELS and content else None:
            case Schema():
                for position, (path, column) in enumerate(dict(_flat(facet.fields)).items(), 1):
                    said[path] += _description(column.description)
                    if is_external:
                        said[path].append((KGL.position, literal(position)))
                        said[path] += [(KGL.nativeType, literal(column.type))] if column.type else []
            case Documentation():
                said[""] += _description(facet.description)
            case Sql():
                said[""] += _properties(name, {"query": facet.query[:LONGEST_TEXT]})
            case Ownership():
                said[""] += [(KGL.owner, labels.owner(_label(owner.name))) for owner in facet.owners]
            case Tags():
                for tag in facet.tags:
                    # Airflow sends each of a DAG's tags with the same word as its key and its value.
                    is_word = str(tag.value).strip().casefold() in ("", "true", tag.key.strip().casefold())
                    text = tag.key if is_word else f"{tag.key}:{tag.value}"
                    said[tag.field].append((KGL.tag, labels.tag(_label(text))))
            case Statistics():
                values = facet.model_dump(by_alias=True)
                if name == "outputStatistics" and (rows := values.pop("rowCount")) is not None:
                    said[""].append((KGL.rowsWritten, literal(rows)))
                said[""] += _properties(name, values)
            case Metrics():
                said[""] += _properties(name, facet.model_dump(by_alias=True, exclude={"column_metrics"}))
                for path, metrics in facet.column_metrics.items():
                    said[path] += _properties(name, metrics.model_dump(by_alias=True))
            case Assertions() if facet.assertions:
                failed = [
                    each.assertion + (f"({each.column})" if each.column else "")
                    for each in facet.assertions
                    if not each.success
                ]
                counts = {"passed": len(facet.assertions) - len(failed), "failed": len(failed)}
                said[""] += _properties(name, counts | {"failures": ", ".join(failed)[:LONGEST_TEXT]})
            case Lifecycle():
                said[""] += _properties(name, {"state": facet.lifecycle_state_change})
    return said
