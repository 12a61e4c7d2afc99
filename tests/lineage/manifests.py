"""Small manifests and other files of dbt, with only the members that a test is about."""

import json


def node(kind, name, schema, sql=None, parents=(), **more):
    entry = {"resource_type": kind, "name": name, "database": "dw", "schema": schema, "compiled_code": sql}
    entry |= {"relation_name": f'"dw"."{schema}"."{name}"', "depends_on": {"nodes": list(parents)}, "raw_code": sql}
    return {f"{kind}.shop.{name}": entry | more}


def uncompiled(nodes):
    return {id: each | {"compiled_code": None} for id, each in nodes.items()}


def exposure(name, *parents, **more):
    entry = {"resource_type": "exposure", "name": name, "type": "dashboard", "owner": {"name": "Sales"}}
    return {f"exposure.shop.{name}": entry | {"depends_on": {"nodes": list(parents)}} | more}


def listed(id, /, **types):
    """An entry of catalog.json."""
    return {id: {"columns": {name: {"index": at, "type": types[name]} for at, name in enumerate(types)}}}


def artifact(files, kind, nodes, sources, *, day=1, **more):
    version = f"https://schemas.getdbt.com/dbt/{kind}/v{12 if kind == 'manifest' else 1}.json"
    metadata = {"dbt_schema_version": version, "adapter_type": "postgres", "project_name": "shop"}
    metadata["generated_at"] = f"2026-01-{day:02}T00:00:00Z"
    content = {"metadata": metadata, "nodes": nodes, "sources": sources, **more}
    return files.write(f"dbt/target/{kind.replace('-', '_')}.json", json.dumps(content))


SOURCE = node("source", "users", "raw", columns={"email": {"tags": ["pii"]}})
FROM_SOURCE = ["source.shop.users"]


def staged(select="id, email", schema="stg", **more):
    return node("model", "people", schema, f'select {select} from "dw"."raw"."users"', FROM_SOURCE, **more)


def mart(select="id, email", schema="mart", staging="stg", **more):
    sql = f'select {select} from "dw"."{staging}"."people"'
    return node("model", "mail", schema, sql, ["model.shop.people"], **more)


def imported(lake, files, nodes, sources=SOURCE, options=None, **more):
    """Imports a manifest, with the other files that are beside it."""
    return lake.imports.dbt(artifact(files, "manifest", nodes, sources, **more).parent, **(options or {}))
