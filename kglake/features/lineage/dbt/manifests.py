"""Reads the files that dbt writes: manifest.json, catalog.json, run_results.json and sources.json."""

from __future__ import annotations

import hashlib
import json
import math
import posixpath
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, TypeAlias

from kglake.errors import InvalidInputError
from kglake.features.lineage.sql.values import Name
from kglake.model.annotations import Annotation
from kglake.model.properties import PropertyValue
from kglake.model.refs import fold

Entry: TypeAlias = dict[str, Any]
BUILT = ("model", "snapshot")
_TABLES = (*BUILT, "seed", "source")
# By the word in its schema's address, each kind of file and the member that it must have.
_FILES = {
    "manifest": ("nodes", dict),
    "catalog": ("nodes", dict),
    "run-results": ("results", list),
    "sources": ("results", list),
}
_PASTED = re.compile(r"(?is)\s*\S+\s+as\s*\((.*)\)\s*")
_SNAPSHOT_COLUMNS = ("dbt_scd_id", "dbt_updated_at", "dbt_valid_from", "dbt_valid_to")


@dataclass(frozen=True)
class Node:
    """A model, snapshot, seed or source. `said` has what is said of the table itself under None.

    `columns` are the warehouse's, with their types, and `declared` has the types that the project states, by folded
    name. `location` is the path or URL of the file that holds its rows. `digest` stands for its code before compiling.
    `added` are the columns that dbt adds to a snapshot, each with the expressions that it is made from. With
    `keeps_columns`, a column that its SQL no longer makes stays in its table.
    """

    id: str
    kind: str
    materialized: str
    is_enabled: bool
    name: Name
    relation: str
    location: str
    sql: str
    digest: str
    parents: tuple[str, ...]
    columns: Mapping[str, str]
    declared: Mapping[str, str]
    added: Mapping[str, tuple[str, ...]]
    keeps_columns: bool
    said: Mapping[str | None, Annotation]

    @property
    def is_built(self) -> bool:
        return self.kind in BUILT


@dataclass(frozen=True)
class Exposure:
    """`parents` are the nodes that it reads, directly or through metrics."""

    id: str
    package: str
    name: str
    type: str
    url: str
    is_enabled: bool
    parents: tuple[str, ...]
    said: Annotation


@dataclass(frozen=True)
class DataTest:
    """It is about the nodes in `tested`, and reads its `parents`. A relationship leads to their `other_column`."""

    id: str
    name: str
    metric: str
    tested: tuple[str, ...]
    column: str
    parents: tuple[str, ...]
    other_column: str


@dataclass(frozen=True)
class Project:
    """`root` is its folder, if that is known. `results` are the contents of run_results.json and sources.json.

    A catalog that `is_current` is no older than the manifest.
    """

    name: str
    adapter: str
    root: str
    nodes: Mapping[str, Node]
    exposures: tuple[Exposure, ...]
    tests: tuple[DataTest, ...]
    results: tuple[Entry, ...]
    is_current: bool


def mapping(value: Any) -> Entry:
    return value if isinstance(value, dict) else {}


def text(value: Any) -> str:
    return value.encode(errors="replace").decode() if isinstance(value, str) else ""


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _texts(value: Any) -> list[str]:
    return [found for each in _listed(value) if (found := text(each))]


def time_of(value: Any) -> datetime | None:
    try:
        time = datetime.fromisoformat(text(value))
        return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None


def _by_kind(texts: Mapping[str, str]) -> dict[str, dict[str, Entry]]:
    found: dict[str, dict[str, Entry]] = {kind: {} for kind in _FILES}
    for file, written in texts.items():
        try:
            content = mapping(json.loads(written))
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(f"{file} is not JSON that can be read: {error}. Nothing was stored.") from None
        version = text(mapping(content.get("metadata")).get("dbt_schema_version"))
        kind = next((each for each in _FILES if f"/{each}/" in version), None)
        if kind is None or not isinstance(content.get(_FILES[kind][0]), _FILES[kind][1]):
            raise InvalidInputError(
                f"{file} is neither dbt's manifest.json nor its catalog.json, run_results.json or sources.json. "
                "Nothing was stored."
            )
        found[kind][file] = content
    if len(found["manifest"]) != 1 or len(found["catalog"]) > 1:
        raise InvalidInputError("Give one manifest.json, and at most one catalog.json. Nothing was stored.")
    return found


def read_project(texts: Mapping[str, str]) -> Project:
    found = _by_kind(texts)
    (file, content), catalog = next(iter(found["manifest"].items())), next(iter(found["catalog"].values()), {})
    manifest, seen = _Manifest(content), _entries(catalog, "nodes", "sources")
    made, listed = (time_of(mapping(each.get("metadata")).get("generated_at")) for each in (content, catalog))
    roots = [text(each.get("root_path")) for each in manifest.entries.values() if manifest.is_own(each)]
    folder = posixpath.dirname(file)
    return Project(
        manifest.project,
        text(content["metadata"].get("adapter_type")),
        posixpath.dirname(folder) if posixpath.basename(folder) == "target" else max(roots, default=""),
        {id: manifest.node(id, entry, seen.get(id, {})) for id, entry in manifest.of_kind(*_TABLES)},
        tuple(manifest.exposure(id, entry) for id, entry in manifest.of_kind("exposure")),
        tuple(_test(id, entry) for id, entry in manifest.of_kind("test", "unit_test") if id in manifest.enabled),
        (*found["run-results"].values(), *found["sources"].values()),
        is_current=bool(catalog) and not (made and listed and listed < made),
    )


def _entries(content: Entry, *sections: str) -> dict[str, Entry]:
    return {text(id): mapping(each) for section in sections for id, each in mapping(content.get(section)).items()}


def _needs(entry: Entry, kind: str = "nodes") -> tuple[str, ...]:
    return tuple(_texts(mapping(entry.get("depends_on")).get(kind)))


class _Manifest:
    def __init__(self, content: Entry) -> None:
        metadata = content["metadata"]
        self.project = text(metadata.get("project_name")) or text(metadata.get("project_id"))
        self.enabled = _entries(content, "nodes", "sources", "exposures", "unit_tests")
        disabled = {
            text(id): mapping(it) for id, all in mapping(content.get("disabled")).items() for it in _listed(all)
        }
        self.entries = disabled | self.enabled
        self._metrics = _entries(content, "metrics", "semantic_models", "saved_queries")
        self._macros = {id: each for id, each in _entries(content, "macros").items() if self.is_own(each)}
        self._groups = {text(each.get("name")): each for each in _entries(content, "groups").values()}
        # dbt pastes the SQL of an ephemeral model into those that use it, and need not keep it on the model itself.
        pasted = (mapping(it) for each in self.enabled.values() for it in _listed(each.get("extra_ctes")))
        self._pasted = {
            text(it.get("id")): found[1] for it in pasted if (found := _PASTED.fullmatch(text(it.get("sql"))))
        }

    def is_own(self, entry: Entry) -> bool:
        return entry.get("package_name") == self.project

    def of_kind(self, *kinds: str) -> list[tuple[str, Entry]]:
        return [(id, each) for id, each in self.entries.items() if each.get("resource_type") in kinds]

    def node(self, id: str, entry: Entry, seen: Entry) -> Node:
        config, kind = mapping(entry.get("config")), entry["resource_type"]
        table = text(entry.get("identifier") or entry.get("alias") or entry.get("name")) or id
        placed = [
            (each["index"] if isinstance(each.get("index"), int) else 0, text(each.get("name") or key), each)
            for key, value in mapping(seen.get("columns")).items()
            if (each := mapping(value))
        ]
        documented = {
            name: mapping(each)
            for key, each in mapping(entry.get("columns")).items()
            if (name := text(mapping(each).get("name") or key).strip('"`'))
        }
        said: dict[str | None, Annotation] = {None: self._said(id, entry)}
        said.update((name, self._said(f"{id}, column {name}", each)) for name, each in documented.items())
        sql = text(entry.get("compiled_code") or entry.get("compiled_sql")) or self._pasted.get(id, "")
        materialized = text(config.get("materialized"))
        is_growing = materialized == "incremental" and config.get("on_schema_change") != "sync_all_columns"
        return Node(
            id,
            kind,
            materialized,
            is_enabled=id in self.enabled,
            name=(*_texts([entry.get("database"), entry.get("schema")]), table),
            relation=text(entry.get("relation_name")),
            location=_location(entry, config, table),
            sql=sql if entry.get("language", "sql") == "sql" and id in self.enabled else "",
            digest=self._digest(entry),
            parents=_needs(entry),
            columns={name: text(it.get("type")) for _, name, it in sorted(placed, key=lambda it: it[0]) if name},
            declared={fold(name): found for name, it in documented.items() if (found := text(it.get("data_type")))},
            added=_snapshot_columns(config) if kind == "snapshot" else {},
            keeps_columns=kind == "snapshot" or is_growing,
            said=said,
        )

    def _digest(self, entry: Entry) -> str:
        """Of its code, the project's own macros that this calls, and its parents. Empty if the manifest has no code."""
        code = text(entry.get("raw_code") or entry.get("raw_sql") or mapping(entry.get("checksum")).get("checksum"))
        macros = sorted(_reached(_needs(entry, "macros"), self._macros, "macros") & self._macros.keys())
        parts = [code, *(text(self._macros[id].get("macro_sql")) for id in macros), *sorted(set(_needs(entry)))]
        return hashlib.sha256("\0".join(parts).replace("\r\n", "\n").encode()).hexdigest()[:24] if code else ""

    def exposure(self, id: str, entry: Entry) -> Exposure:
        said, owner = self._said(id, entry), mapping(entry.get("owner"))
        facts = {"type": entry.get("type"), "maturity": entry.get("maturity"), "owner_email": owner.get("email")}
        said = replace(
            said,
            title=text(entry.get("label")).strip() or None,
            owners=(*said.owners, *_owners(entry.get("owner"))),
            properties={key: ", ".join(_texts(it)) for key, it in facts.items() if _texts(it)} | dict(said.properties),
        )
        return Exposure(
            id,
            package=text(entry.get("package_name")) or self.project or "dbt",
            name=text(entry.get("name")) or id,
            type=text(entry.get("type")).lower(),
            url=text(entry.get("url")).strip(),
            is_enabled=id in self.enabled,
            parents=tuple(sorted(_reached(_needs(entry), self._metrics, "nodes") - self._metrics.keys())),
            said=said,
        )

    def _said(self, place: str, entry: Entry) -> Annotation:
        config = mapping(entry.get("config"))
        meta = mapping(entry.get("source_meta")) | mapping(config.get("meta")) | mapping(entry.get("meta"))
        group = text(entry.get("group") or config.get("group"))
        owners = [*_owners(meta.get("owner")), *_owners(group), *_owners(self._groups.get(group, {}).get("owner"))]
        ending = time_of(text(entry.get("deprecation_date"))[:10])  # the day as written, in the project's time zone
        return Annotation(
            place,
            description=text(entry.get("description")).strip() or None,
            tags=(*_texts(entry.get("tags")), *_texts(config.get("tags"))),
            owners=tuple(owners),
            deprecated_on=ending.date() if ending else None,
            properties={key: _property(value) for key, value in meta.items() if value is not None},
        )


def _reached(starts: Iterable[str], entries: Mapping[str, Entry], kind: str) -> set[str]:
    """These, and all that the ones among `entries` depend on."""
    queue = list(found := set(starts))
    for id in queue:  # grows as it is walked
        new = set(_needs(entries.get(id, {}), kind)) - found
        found |= new
        queue += new
    return found


def _owners(value: Any) -> list[str]:
    """From a name, from a mapping with a name or else e-mail addresses, or from a list of those."""
    names = (it.get("name") or it.get("email") if isinstance(it, dict) else it for it in _listed(value))
    return [name.strip() for each in names for name in _texts(each) if name.strip()]


def _property(value: Any) -> PropertyValue:
    is_plain = isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value))
    return value if is_plain else json.dumps(value, ensure_ascii=False, sort_keys=True)


def _location(entry: Entry, config: Entry, table: str) -> str:
    """dbt-duckdb's default is in its macro `external_location`. A manifest does not give the profile's root."""
    if entry["resource_type"] == "seed":
        return text(entry.get("original_file_path")).replace("\\", "/")
    if config.get("materialized") == "external":
        options = {key.lower(): value for key, value in mapping(config.get("options")).items()}
        ending = text(config.get("format") or options.get("format")).lower() or "parquet"
        return text(config.get("location")) or (table if options.get("partition_by") else f"{table}.{ending}")
    if root := text(config.get("location_root")):  # Spark and Databricks
        return f"{root.rstrip('/')}/{table}"
    return text(mapping(entry.get("external")).get("location") or config.get("external_location"))


def _snapshot_columns(config: Entry) -> dict[str, tuple[str, ...]]:
    names = mapping(config.get("snapshot_meta_column_names"))
    time = tuple(_texts(config.get("updated_at")))
    made = dict.fromkeys(_SNAPSHOT_COLUMNS, time) | {"dbt_scd_id": (*_texts(config.get("unique_key")), *time)}
    made |= {"dbt_is_deleted": ()} if config.get("hard_deletes") == "new_record" else {}
    return {text(names.get(name)) or name: sources for name, sources in made.items()}


def _test(id: str, entry: Entry) -> DataTest:
    """A test that is attached to no node, as one of a source or one written as SQL, is about all that it reads."""
    metadata, parents = mapping(entry.get("test_metadata")), _needs(entry)
    arguments, is_unit = mapping(metadata.get("kwargs")), entry["resource_type"] == "unit_test"
    tested = tuple(_texts(entry.get("attached_node"))) or (parents[:1] if is_unit else parents)
    if len(tested) > 1 and (named := re.findall(r"""['"]([^'"]+)['"]""", text(arguments.get("model")))):
        tested = tuple(each for each in tested if each.endswith("." + ".".join(named))) or tested
    return DataTest(
        id,
        name=text(entry.get("name")) or id,
        metric=text(metadata.get("name")) or ("unit_test" if is_unit else "sql"),
        tested=tested,
        column=text(entry.get("column_name") or arguments.get("column_name")).strip('"`'),
        parents=parents,
        other_column=text(arguments.get("field")).strip('"`'),
    )
