"""Metadata schemas and policies, the directories that they bind, and validation by any shapes."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "schemas.* validate"},
    values={
        "breaches": "NonConforming OwnedBreach",
        "keys": "SchemaKey",
        "policies": "Policy",
        "schemas": "Schema",
        "validation": "ValidationReport ValidationResult",
    },
    commands={"commands": "schema validate"},
    migrations=["migration"],
    pages=["pages"],
    sections={"sections": "schemas"},
    jobs={"govern": "schema validate"},
)
