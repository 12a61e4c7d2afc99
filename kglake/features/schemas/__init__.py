"""Metadata schemas, and the directories that they bind."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "schemas.*"},
    values={"keys": "SchemaKey", "schemas": "NonConforming Schema"},
    commands={"commands": "schema"},
    pages=["pages"],
)
