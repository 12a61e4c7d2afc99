"""Gives Atlas's entities the URLs by which the catalog knows external datasets."""

from __future__ import annotations

import re

from kglake.features.atlas.entities import Entity, Link

_DATABASE = re.compile(r"(hive|spark|rdbms|iceberg)_(?:table|db)")
_DOTTED_COLUMN = re.compile(r"(hive|spark|iceberg)_column")
_SCHEMES = {"postgresql": "postgres", "mssql": "sqlserver", "mariadb": "mysql"}


def _without_cluster(name: str) -> tuple[str, str]:
    found = re.fullmatch(r"(?s)(.+)@([^/@]*)", name)
    return (found[1], found[2]) if found else (name, "")


def _url(text: str) -> str:
    """In a REF, `#` starts the name of a field."""
    return text.replace("#", "%23")


def url_of(entity: Entity) -> str | None:
    """`db.t@prod` in Hive is `hive://prod/db.t`, and what has no better name is `atlas://TYPE/NAME`."""
    if not (qualified := entity.text("qualifiedName")):
        return None
    name, cluster = _without_cluster(qualified)
    if found := _DATABASE.fullmatch(entity.type):
        return _url(f"{found[1]}://{cluster or 'default'}/{name}")
    return _url(f"atlas://{entity.type}/{qualified}")


def location_of(entity: Entity) -> str | None:
    """Of a path or an object in a store. Hooks can lower the case of a qualified name, so `path` comes first."""
    name, cluster = _without_cluster(entity.text("qualifiedName") or "")
    path, bucket = entity.text("path", "url") or name, entity.text("bucketName")
    if found := next((each for each in (path, name) if "://" in each or each.startswith("file:/")), None):
        return _url(found)
    if bucket and (key := entity.text("name")):
        return _url(f"s3://{bucket}/{key.lstrip('/')}")
    if not path.startswith("/"):
        return None
    host = entity.text("nameServiceId", "clusterName") or cluster or "default"
    return _url(f"hdfs://{host}{path}" if entity.type == "hdfs_path" else f"file://{path}")


def address_of(table: Entity, database: Entity, instance: Entity) -> str | None:
    """An RDBMS table as OpenLineage names it."""
    kind, host, names = (
        instance.text("rdbms_type"),
        instance.text("hostname"),
        [database.text("name"), table.text("name")],
    )
    if not (kind and host and all(names)):
        return None
    port = f":{instance.attributes['port']}" if instance.attributes.get("port") else ""
    return _url(f"{_SCHEMES.get(kind.lower(), kind.lower())}://{host}{port}/{names[0]}.{names[1]}")


def implied_name(entity: Entity) -> str | None:
    """For a reference, which has only the qualified name."""
    is_dotted = _DOTTED_COLUMN.fullmatch(entity.type) or entity.type in ("hive_table", "spark_table")
    name = _without_cluster(entity.text("qualifiedName") or "")[0]
    return name.rpartition(".")[2] if is_dotted and name else None


def implied_table(column: Entity) -> Link | None:
    """`db.t.c@prod` is a column of `db.t@prod`."""
    name, cluster = _without_cluster(column.text("qualifiedName") or "")
    if not (found := _DOTTED_COLUMN.fullmatch(column.type)) or "." not in name:
        return None
    return Link(f"{found[1]}_table", None, name.rpartition(".")[0] + f"@{cluster}" * bool(cluster))
