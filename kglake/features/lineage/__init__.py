"""Pipelines, their runs and operations, and the lineage of tables and fields that follows from those."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={
        "api": "runs.* blocks.* run lineage impact why blind_spots",
        "import_api": "imports.openlineage imports.unresolved imports.alias imports.sql imports.dbt",
    },
    values={
        "blind_spots": "BlindSpot",
        "declarations": "FieldRef",
        "gate": "Broken ColumnChange NewlySensitive",
        "job": "Run",
        "names": "Operation",
        "openlineage.imports": "OpenLineageImport UnresolvedDataset",
        "recorder": "FieldMetadata",
        "runs": "RunRecord",
        "sql.imports": "SqlImport",
        "sql.values": "SqlProblem",
        "walks": "Impacted Lineage LineageEdge LineageNode",
        "why": "Hop TagReason",
    },
    commands={"commands": "lineage impact why run block", "import_commands": "import"},
    inferences=["nested_tags"],
    checks=["rights"],
    repairs=["rights"],
    migrations=["openlineage.adoption"],
    pages=["pages", "dashboards", "openlineage.routes"],
    sections={"sections": "sql dbt"},
    jobs={"everyday": "import lineage impact", "govern": "why run block"},
)
