"""The types that kglake adds to Atlas. Its own file types have no columns, and `Table` is not built in."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import Any, TypeAlias

Json: TypeAlias = dict[str, Any]

RESOURCE, UNIT, FILE, TABLE, FIELD = (f"kglake_{name}" for name in ("resource", "dataset", "file", "table", "field"))
PROCESS, COLUMN_LINEAGE = "kglake_process", "kglake_column_lineage"
GLOSSARY, TERM = "AtlasGlossary", "AtlasGlossaryTerm"
# The description by which an import knows our glossary and its terms.
OF_TAGS = "Made by kglake, for its tags."
KINDS = ("enumDefs", "structDefs", "classificationDefs", "entityDefs", "relationshipDefs", "businessMetadataDefs")
_TEXTS = "array<string>"


def _attribute(name: str, kind: str) -> Json:
    """Optional, since an update of a type cannot add one that is mandatory."""
    cardinality = "LIST" if kind == _TEXTS else "SINGLE"
    return {"name": name, "typeName": kind, "cardinality": cardinality, "isOptional": True, "isUnique": False}


def _type(name: str, description: str, **more: Any) -> Json:
    return {"name": name, "description": description, "typeVersion": "1.0", "serviceType": "kglake", **more}


def _entity(name: str, parent: str, description: str, options: Json | None = None, **attributes: str) -> Json:
    definitions = [_attribute(*each) for each in attributes.items()]
    return _type(name, description, superTypes=[parent], attributeDefs=definitions, options=options or {})


def _holding(name: str, category: str, holder: str, members: str, back: str) -> Json:
    return _type(
        name,
        f"The {members} of a {holder}.",
        relationshipCategory=category,
        propagateTags="NONE",
        endDef1={"type": holder, "name": members, "cardinality": "SET", "isContainer": True},
        endDef2={"type": FIELD, "name": back, "cardinality": "SINGLE", "isContainer": False},
    )


def definitions() -> dict[str, list[Json]]:
    columns = {"schemaElementsAttribute": "columns"}
    shown = {"schemaAttributes": json.dumps(["name", "description", "dataType", "position"])}
    return {
        "entityDefs": [
            _entity(
                RESOURCE,
                "DataSet",
                "Something in a kglake catalog. kglakeMarks lists the tags that kglake put on it.",
                None,
                **dict.fromkeys(["kglakeIri", "kglakeRef", "kglakeProperties"], "string"),
                **dict.fromkeys(["kglakeKinds", "kglakeMarks", "owners", "inheritedTags", "stoppedTags"], _TEXTS),
            ),
            _entity(
                UNIT,
                RESOURCE,
                "A file or a table.",
                location="string",
                mediaType="string",
                size="long",
                modifiedTime="date",
                rowCount="long",
            ),
            _entity(FILE, UNIT, "A file that is not a table.", columns),
            _entity(TABLE, UNIT, "A table: a file, a sheet or a partitioned folder.", columns),
            _entity(
                FIELD, RESOURCE, "A field of a table.", shown, position="int", dataType="string", nativeType="string"
            ),
            _entity(PROCESS, "Process", "Its output is derived from its inputs, or influenced.", dependency="string"),
            _entity(COLUMN_LINEAGE, PROCESS, "Lineage into one field."),
        ],
        "relationshipDefs": [
            _holding("kglake_dataset_columns", "COMPOSITION", UNIT, "columns", "table"),
            _holding("kglake_field_members", "AGGREGATION", FIELD, "members", "parent"),
        ],
    }


def tag_options(catalog: str, broader: Sequence[str]) -> Json:
    """The hierarchy is kept in options, since a supertype can never be taken off again."""
    return {"kglakeCatalog": catalog, "kglakeBroader": json.dumps(list(broader))}


def classification_type(name: str, tag: str, catalog: str, broader: Sequence[str]) -> Json:
    options = tag_options(catalog, broader)
    return _type(name, f"The kglake tag {tag}", superTypes=[], attributeDefs=[], options=options)
