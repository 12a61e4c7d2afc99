"""Finds the tables that a data point describes, and the data points that describe a table.

A data point describes the table that it is derived from, and the one that lies at its download or access URL. A dataset
also describes the tables of its distributions.
"""

from __future__ import annotations

from kglake.features.datapoints.hierarchy import kind_of
from kglake.store.terms import Term
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, KGL, PROV

# Each `view` here is without inferred triples.

_TO_A_TABLE = (PROV.wasDerivedFrom, DCAT.downloadURL, DCAT.accessURL)
_LOCATING = (DCAT.downloadURL, KGL.location)


def tables_of(view: View, point: Term) -> set[Term]:
    """Files and folders count too."""
    describing = (point, *view.objects(point, DCAT.distribution))
    named = {o for each in describing for p in _TO_A_TABLE for o in view.objects(each, p) if o[0] == "<"}
    located = {s for url in named for p in _LOCATING for s in view.subjects(p, url)}
    return {each for each in named | located if view.has(each, KGL.path)}


def points_of(view: View, table: Term) -> set[Term]:
    names = (table, *(url for p in _LOCATING for url in view.objects(table, p)))
    found = {s for name in names for p in _TO_A_TABLE for s in view.subjects(p, name)}
    found |= {dataset for each in found for dataset in view.subjects(DCAT.distribution, each)}
    return {each for each in found if kind_of(view, each)}
