"""Warehouses, and the changes of their sources."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "warehouses.*"},
    values={
        "decisions": "Review",
        "events.summary": "ChangeEvents SchemaEvent",
        "impact.traces": "Affected",
        "reports": "ProcessRun RequirementCheck WarehouseEvent WarehouseReport",
        "views": "EtlProcess Warehouse WarehouseCheck",
    },
    commands={"commands": "warehouse"},
    pages=["pages"],
    notices=["notices"],
    jobs={"data": "warehouse"},
)
