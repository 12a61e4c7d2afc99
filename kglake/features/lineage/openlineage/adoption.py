"""Moves lineage onto the tables and fields that the catalog has gained since. Nothing here commits."""

from __future__ import annotations

from kglake.features.lineage.openlineage.datasets import Datasets
from kglake.features.lineage.openlineage.names import aliases, cataloged
from kglake.features.lineage.openlineage.notes import OL
from kglake.kernel.operation import Edit
from kglake.store.plan_edges import table_of
from kglake.store.vocabulary import EXTERNAL, KGL, RDF


def adopt_datasets(edit: Edit) -> None:
    """Merge each external dataset into the table that is now at its location, or has its path."""
    draft, datasets, is_changed = edit.draft, Datasets(edit), False
    for each in sorted(draft.subjects(RDF.type, KGL.External)):
        names = [EXTERNAL(each), *aliases(draft, each)] if each in EXTERNAL else []
        paths = draft.objects(each, KGL.path) if names else []
        namesakes = [other for path in paths for other in draft.subjects(KGL.path, path) if other not in EXTERNAL]
        if table := next(filter(None, (*namesakes, *(cataloged(draft, url) for url in names))), None):
            datasets.merge(each, table)
            is_changed = True
    if is_changed:
        datasets.finish()


def adopt_fields(edit: Edit) -> None:
    """Give the fields that this edit adds what their placeholders have, and what facets said of them."""
    draft = edit.draft
    if not draft.base.has(p=KGL.placeholderIn) and not draft.base.has(p=OL.note):
        return
    parents = {s for s, p, _, g in draft.added if p == KGL.hasField and not g and s not in EXTERNAL}
    grown = {table_of(draft, each) for each in parents}
    if tables := [each for each in grown if draft.has(each, OL.note) or draft.has(None, KGL.placeholderIn, each)]:
        datasets = Datasets(edit)
        for table in sorted(tables):
            datasets.take_fields(table)
        datasets.finish()
