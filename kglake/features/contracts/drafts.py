"""Writes a contract from what the catalog knows of a table. It has names, types and counts, and so no cell's value."""

from __future__ import annotations

import re
import uuid
from collections import Counter
from typing import Any

import yaml

from kglake.access.sensitivity import is_sensitive
from kglake.features.contracts.bindings import tables_in
from kglake.features.contracts.rules import KINDS
from kglake.kernel.operation import Session, operation
from kglake.model.facts import Facts
from kglake.model.labels import label_of
from kglake.model.locations import sql_names
from kglake.model.owners import Owners
from kglake.model.refs import name_of, ref_of, resolve
from kglake.model.tables import Field, fields_of
from kglake.sources.files.profiles.samples import is_key_name
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL

_DEEPEST = 12
_LOGICAL = {kind: name for name, kinds in reversed(KINDS.items()) for kind in kinds}


def _said(**keys: Any) -> dict[str, Any]:
    return {key: value for key, value in keys.items() if value or key == "name"}


def _properties(view: View, holder: Term, rows: int | None, depth: int = 0) -> list[dict[str, Any]]:
    fields = [each for each in fields_of(view, holder) if not each.is_gone]
    fields = [each for each in fields if each.position] or fields
    return [_property(view, each, rows, depth) for each in fields] if depth < _DEEPEST else []


def _property(view: View, field: Field, rows: int | None, depth: int) -> dict[str, Any]:
    """Only a key is taken to be unique, since any column of a small table can be so by chance."""
    facts, kind = Facts(view, field.iri), _LOGICAL.get(field.data_type or "")
    nulls, distinct = facts.get(KGL.nullCount, int), facts.get(KGL.distinctCount, int)
    is_distinct = rows and rows > 1 and distinct == rows and not facts.get(KGL.distinctIsEstimate, bool)
    is_key = facts.get(KGL.inPrimaryKey, bool) and not nulls  # SQLite lets a key be null
    sensitive = sorted(label_of(view, each) for each in facts.values[KGL.tag] if is_sensitive(view, each))[:1]
    members = _properties(view, field.iri, None, depth + 1) if field.data_type in ("object", "array") else []
    native = facts.get(KGL.nativeType)
    markers = sorted(map(text_of, facts.values[KGL.nullMarker])) if kind not in (None, "string") else []
    missing = {"metric": "missingValues", "arguments": {"missingValues": [None, *markers]}}
    return _said(
        name=field.name,
        physicalName=field.source_name != field.name and field.source_name,
        description=facts.get(DCT.description),
        logicalType=kind,
        physicalType=not depth and view.has(view.subjects(KGL.hasField, field.iri)[0], KGL.qualifiedName) and native,
        primaryKey=is_key,
        required=facts.get(KGL.notNull, bool) or bool(rows and nulls == 0),
        unique=bool(is_distinct and not is_key and kind in ("integer", "string") and is_key_name(field.name)),
        partitioned=facts.get(KGL.isPartitionKey, bool),
        classification="".join(sensitive),
        tags=[each for each in facts.labels(KGL.tag) if each not in sensitive],
        properties=members if kind == "object" else None,
        items=members and kind == "array" and {"logicalType": "object", "properties": members},
        quality=markers and [{"type": "library", **missing, "mustBeLessThan": 100, "unit": "percent"}],
    )


def _object(view: View, table: Term, name: str, path: str | None) -> dict[str, Any]:
    facts = Facts(view, table)
    rows = None if facts.get(KGL.rowCountIsEstimate, bool) else facts.get(KGL.rowCount, int)
    return _said(
        name=name,
        physicalName=path != name and path,
        businessName=facts.get(DCT.title),
        description=facts.get(DCT.description),
        logicalType="object",
        tags=list(facts.labels(KGL.tag)),
        properties=_properties(view, table, rows),
        quality=rows and [{"type": "library", "metric": "rowCount", "mustBeGreaterThan": 0}],
    )


def _plain_name(path: str) -> str:
    """One that SQL can use without quotes."""
    return re.sub(r"\W+", "_", min(sql_names(path), key=len)).strip("_") or "data"


@operation("GET", "/contracts/draft")
def draft_contract(session: Session, ref: str) -> str:
    """Write a contract in YAML that a table, or each table in a folder, meets as of its last scan."""
    with session.read() as view:
        target, objects, uses = resolve(view, ref), [], Counter[str]()
        for path, table in tables_in(view, target).items():
            uses[name := _plain_name(path)] += 1
            name = name if uses[name] == 1 else f"{name}__{uses[name]}"
            objects.append(_object(view, table, name, None if table == target else path))
        members = [{"username": each, "role": "owner"} for each in Owners(view).names(target)]
        document = _said(
            apiVersion="v3.1.0",
            kind="DataContract",
            id=str(uuid.uuid5(uuid.NAMESPACE_URL, ref_of(view, target))),
            name=_plain_name(name_of(view, target)),
            version="1.0.0",
            status="draft",
            team=members and {"members": members},
            schema=objects,
        )
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=120)
