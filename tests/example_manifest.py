"""Cuts dbt's manifest of the example down to what the example ships, so that a first try needs no dbt.

After a change to the example's models, run `python -m tests.example_manifest`.
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

from kglake.features.apply.example import write_example
from tests.programs import dbt_python

MANIFEST = "analytics/target/manifest.json"
SHIPPED = Path(__file__).parent.parent / "examples/stack" / MANIFEST

_PLACE = dict.fromkeys(("name", "resource_type", "package_name", "database", "schema", "relation_name", "description"))
_PARENTS = {"depends_on": {"nodes": None}}
_CODE = dict.fromkeys(("raw_code", "compiled_code")) | {"config": dict.fromkeys(("materialized", "location"))}
_KEPT = {
    "sources": _PLACE | {"config": {"meta": None}},
    "nodes": _PLACE | _CODE | _PARENTS,
    "exposures": _PLACE | dict.fromkeys(("type", "label", "url")) | {"owner": {"name": None}} | _PARENTS,
}


def _only(value, keys):
    if keys:
        return {key: _only(value[key], inner) for key, inner in keys.items() if value.get(key)}
    return sorted(value) if isinstance(value, list) else value  # dbt lists parents in no fixed order


def excerpt(stack):
    manifest = json.loads((stack / MANIFEST).read_text())
    kept = {part: {id: _only(it, keys) for id, it in sorted(manifest[part].items())} for part, keys in _KEPT.items()}
    return _only(manifest, {"metadata": dict.fromkeys(("dbt_schema_version", "project_name", "adapter_type"))}) | kept


def build(folder):
    """The example, with the files that the real dbt writes."""
    write_example(folder)
    environment = {key: value for key, value in os.environ.items() if not key.startswith(("PYTHON", "DBT_"))}
    command = [dbt_python(), "-I", "-m", "dbt.cli.main", "docs", "generate", "--no-version-check"]
    done = subprocess.run(command, cwd=folder / "analytics", env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return folder


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        SHIPPED.write_text(json.dumps(excerpt(build(Path(scratch))), indent=2) + "\n")
