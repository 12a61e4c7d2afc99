"""The lake's layout: zones, the snapshots, increments and partitions of its tables, and compaction."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "layout.* compact"},
    values={
        "compaction": "Compaction",
        "findings": "LayoutFinding",
        "patterns": "LayoutRules",
        "tables": "TableFile TableLayout TableLoad ZoneCount ZonedTable",
    },
    commands={"commands": "layout compact"},
    inferences=["placements"],
    pages=["pages"],
    sections={"sections": "layout"},
    jobs={"data": "layout compact"},
)
