"""What a scan needs so that files can become the parts of one table, or leave it, and keep what was said of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from kglake.access.sampled import put_sample
from kglake.features.lineage.blocks import lift_block
from kglake.features.lineage.openlineage.datasets import Datasets
from kglake.kernel.operation import Edit
from kglake.model import statements
from kglake.model.labels import label_of
from kglake.model.refs import ref_of
from kglake.model.removed import unplace
from kglake.model.tables import fields_of
from kglake.model.tree import Node
from kglake.sources.files.descriptions import KnownSeries
from kglake.sources.files.series import series_of
from kglake.store.marks import Asserted
from kglake.store.series_tables import series_table_of
from kglake.store.terms import DEFAULT_GRAPH, Term
from kglake.store.view import View
from kglake.store.vocabulary import ACCESS_GRAPH, KGL, RDF, SKOS


def known_series(view: View, nodes: Sequence[Node]) -> KnownSeries:
    """From a source's stored tree."""
    by_iri, tables, columns = {node.iri: node for node in nodes}, dict[str, str](), dict[str, tuple[str, ...]]()
    names = cache(lambda holder: tuple(field.source_name for field in fields_of(view, holder)))
    for node in nodes:
        if node.kind == "file" and (series := series_of(node.source_path)):
            holder = by_iri.get(min(node.facts[KGL.dataFileOf], default=node.iri), node)
            if holder is not node and (holder.source_path == series.folder or series_table_of(view, node.iri)):
                tables[holder.source_path] = node.source_path
            else:
                columns[node.source_path] = names(holder.iri)
    guarded = {each for p in (KGL.governedBy, KGL.heldBy) for each in view.subjects(p, None, ACCESS_GRAPH)}
    apart = (node.source_path for node in nodes if node.iri in guarded and not node.facts[KGL.dataFileOf])
    return KnownSeries(tables, columns, tuple(apart))


def _namesakes(before: View, old: Term, now: View, new: Term) -> Iterator[tuple[Term, Term]]:
    """Each field that `old` had, however nested, with the field of `new` that its source calls the same."""
    free = defaultdict[str, list[Term]](list)
    for field in fields_of(now, new):
        free[field.source_name].append(field.iri)
    for field in fields_of(before, old):
        if free[field.source_name]:
            yield field.iri, (twin := free[field.source_name].pop(0))
            yield from _namesakes(before, field.iri, now, twin)


class Merger:
    """Gives a table the tags, owners and lineage of its parts that were tables. Call `finish` once all have joined."""

    def __init__(self, edit: Edit, origin: Term) -> None:
        self._edit, self._origin = edit, origin
        self._before, self._now = Asserted(edit.draft.base), Asserted(edit.draft)
        self.moved: dict[Term, Term] = {}

    def join(self, table: Term, formers: Sequence[Term], *, is_new: bool) -> None:
        """The `formers` keep their own tags and owners. A new table gets the owners that they all have."""
        claims, before = self._edit.claims, self._before
        for former in formers:
            self.moved.update(pair for pair in _namesakes(before, former, self._now, table) if pair[0] != pair[1])
            claims.add([(table, KGL.tag, tag, DEFAULT_GRAPH) for tag in before.objects(former, KGL.tag)])
        if is_new and not self._now.has(table, KGL.owner):
            shared = set.intersection(*(set(before.objects(former, KGL.owner)) for former in formers))
            claims.add([(table, KGL.owner, owner, DEFAULT_GRAPH) for owner in sorted(shared)])

    def leave(self, table: Term, part: Term) -> None:
        """A part that is a table of its own from now on keeps the tags that its columns had, inherited ones too."""
        base, pairs = self._edit.draft.base, _namesakes(self._before, table, self._now, part)
        for old, new in (pair for pair in pairs if pair[0] != pair[1]):
            tags = set(base.objects(old, KGL.effectiveTag))
            tags -= {above for tag in tags for above in base.objects(tag, SKOS.broader) if above != tag}
            self._edit.claims.add([(new, KGL.tag, tag, DEFAULT_GRAPH) for tag in sorted(tags)])

    def finish(self) -> None:
        if not self.moved:
            return
        claims, twins = self._edit.claims, defaultdict[Term, list[Term]](list)
        for old, new in self.moved.items():
            twins[new].append(old)
            claims.describe(self._origin, old, [], lambda pair: pair[0] in statements.FIELD or pair[0] == RDF.type)
            put_sample(self._edit.draft, old, ())
        unplace(self._edit.draft, self.moved)
        (datasets := Datasets(self._edit)).move(self.moved)
        datasets.finish()
        for field, olds in twins.items():
            self._lift_blocks(field, [field, *olds])

    def _lift_blocks(self, field: Term, olds: list[Term]) -> None:
        """A block on one file's column must not take the tag off the other files' values."""
        base = self._edit.draft.base
        for tag in self._now.objects(field, KGL.stops):
            if any(base.has(old, KGL.effectiveTag, tag) and not base.has(old, KGL.stops, tag) for old in olds):
                lift_block(self._edit, field, tag)
                self._edit.claims.remove([(field, KGL.stops, tag, DEFAULT_GRAPH)], veto=False)
                self._edit.warnings.append(
                    f"{ref_of(self._now, field)} no longer blocks {label_of(base, tag)}, since some of its files have "
                    "that tag. `kglake block add` blocks it for all of them."
                )
