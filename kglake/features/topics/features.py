"""An inventory as vectors: the attributes that the navigation model sees, and a subject for each table."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from kglake.discovery.navigation.inputs import Floats, Inputs, normalised
from kglake.features.topics.inventory import Inventory, InventoryField, InventoryTable
from kglake.features.topics.vectors import Vectors
from kglake.features.topics.words import spaced
from kglake.sources.files.profiles.sketch import MOST_TEXTS
from kglake.store.terms import Term

# How much each says about a table's subject. A file's name says less than a title.
_TITLE, _NAME, _FIELDS, _VALUES = 1.0, 0.3, 0.3, 0.1


@dataclass(frozen=True, eq=False)
class Features:
    """Tables are numbered as in the inventory. An attribute is a text field, or else a table that has none."""

    inputs: Inputs
    attributes: list[Term]
    tags: list[str]
    untagged_subjects: Floats  # as if no table had a tag


def _field_names(fields: list[InventoryField]) -> list[str]:
    return list(dict.fromkeys(filter(None, (spaced(field.name) for field in fields))))[:MOST_TEXTS]


def _attributes(table: InventoryTable, fields: list[InventoryField]) -> list[tuple[Term, list[str], int, set[str]]]:
    """Each one's resource, texts, number of values and tags."""
    found = [
        (field.iri, values, max(field.distinct, len(values)), {*table.tags, *field.tags})
        for field in fields
        if (values := list(field.texts))
    ]
    names = [*[table.name] * bool(_weight_of_name(table)), *_field_names(fields)[:7]] or ["numbers"]
    return found or [(table.iri, names, len(names), set(table.tags))]


def _weight_of_name(table: InventoryTable) -> float:
    """The model finds a subject in any text, but a file's number or date has none."""
    return _TITLE if table.title else _NAME * any(map(str.isalpha, table.name))


def features_of(inventory: Inventory, vectors: Vectors) -> Features:
    """The inventory must not be empty."""
    tables = inventory.tables
    each_table = list(map(_attributes, tables, inventory.fields))
    owners = np.repeat(np.arange(len(tables)), list(map(len, each_table)))
    iris, texts, counts, tagged = zip(*(each for found in each_table for each in found), strict=True)
    tags = {tag: number for number, tag in enumerate(sorted(set().union(*tagged)))}
    pairs = [(row, tags[tag]) for row, own in enumerate(tagged) for tag in own]
    inputs = Inputs.of(vectors.topics(texts), counts, owners, [row for row, _ in pairs], [tag for _, tag in pairs])

    def embedded(phrases: list[list[str]]) -> Floats:
        return normalised(vectors.topics([[", ".join(each)] if each else [] for each in phrases]))

    values = np.zeros((len(tables), vectors.model.size), np.float32)
    np.add.at(values, owners, inputs.queries)
    weights = np.array([[_weight_of_name(table)] for table in tables], np.float32)
    plain = (
        weights * embedded([[table.name] for table in tables])
        + _FIELDS * embedded([_field_names(fields)[:12] for fields in inventory.fields])
        + _VALUES * normalised(values)
    )
    return Features(inputs, list(iris), list(tags), normalised(plain))
