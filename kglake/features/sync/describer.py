"""Reads the graph as items, within a selection."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cache

from kglake.features.sync.batches import Incoming
from kglake.features.sync.config import Selection
from kglake.features.sync.items import End, Item, Process, Theirs
from kglake.features.sync.own import Own, pipeline_prefix
from kglake.features.sync.records import records_of
from kglake.model.facts import Facts
from kglake.model.labels import label_of
from kglake.model.refs import field_steps, ref_of
from kglake.model.remotes import remote_records
from kglake.model.statements import MEDIA_TYPES
from kglake.store.plan_edges import table_of
from kglake.store.remains import is_gone
from kglake.store.tag_hierarchy import stated_broader
from kglake.store.terms import Term, decode, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCAT, DCT, EXTERNAL, KGL, PROP, RDF, SKOS

DEEPEST = 40
_UNITS = {"file": KGL.File, "table": KGL.Table}
_SAID = frozenset({KGL.tag, KGL.owner, DCT.title, DCT.description})


class Describer:
    """Good for one state of the view. With `echoes`, as for an export, what came from the system is read too."""

    def __init__(self, view: View, selection: Selection, system: str, *, echoes: bool = False) -> None:
        self._view, self._selection, self._system, self._echoes = view, selection, system, echoes
        self._own, self._process = Own(view, system, echoes=echoes), cache(self._find_process)
        self._as_pushed = Describer(view, selection, system) if echoes else None
        self._label = cache(lambda term: label_of(view, term))
        self._has_tag = cache(lambda term: selection.has_tag(self._label(term)))
        self._above = cache(lambda tag: reachable([tag], lambda each: view.objects(each, SKOS.broader)) - {tag})
        self._is_own_tag = cache(self._own.knows_tag)
        self._is_sent, self._end = cache(self._is_unit), cache(self._find_end)

    def _is_unit(self, term: Term) -> bool:
        """A partitioned table stands for its data files."""
        view, kinds = self._view, self._selection.kinds
        is_table = view.has(term, RDF.type, KGL.Table)
        is_kind = "table" in kinds if is_table else "file" in kinds and view.has(term, RDF.type, KGL.File)
        if not is_kind and self._echoes and (is_table or view.has(term, RDF.type, KGL.File)):
            return False
        path = view.object(term, KGL.path) if term[0] == "<" and (is_kind or self._own.is_theirs(term)) else None
        return bool(path and self._selection.has_path(text_of(path))) and not (
            view.has(term, KGL.dataFileOf) or view.has(term, KGL.gone)
        )

    def _theirs(self, term: Term) -> Theirs | None:
        if not self._own.is_theirs(term):
            return None
        if self._echoes:
            said = self._original(term)
            return Theirs(said.key or said.alias or said.id, said.type, said.aliases or ()) if said else None
        records = remote_records(self._view.objects(term, KGL.remoteRecord))
        return next((Theirs(each.id, each.type) for each in records if each.system == self._system), None)

    def _original(self, term: Term, *, ours: bool = False) -> Incoming | None:
        """Where a table and its folder are one resource, the table.

        With `ours`, only the object that a kglake made of it, and only with the tags that others gave that.
        """
        records = records_of(self._view, term, self._system).values()
        found = [record.said for record in records if not ours] + [
            replace(it.said, tags=tuple(tag for tag in it.said.tags or () if tag not in it.echo.tags))
            for it in records
            if ours and it.echo and it.echo.is_ours
        ]
        return min(found, key=lambda said: (said.kind != "table", said.id), default=None)

    def _find_process(self, step: Term) -> Process | None:
        """None unless it can be given whole, since a part of it would replace the whole there."""
        view, prefix, facts = self._view, pipeline_prefix(self._system), self._view.describe(step)
        inputs, outputs = self._ends({*facts[KGL.input], *facts[KGL.indirectInput]}), self._ends({*facts[KGL.output]})
        ends = {end.iri for end in (*inputs, *outputs) if end.theirs}
        for pipeline in [each for plan in facts[KGL.inPlan] for each in view.objects(plan, KGL.pipeline)]:
            if pipeline.startswith(prefix) and (record := view.object(pipeline, KGL.remoteRecord)):
                with suppress(ValueError, KeyError, TypeError):
                    if (kept := json.loads(text_of(record)))["ends"] == len(ends):
                        theirs = Theirs(decode(pipeline[len(prefix) : -1]), kept["type"])
                        return Process(theirs, kept["native"], inputs, outputs)
        return None

    def _find_end(self, term: Term) -> End | None:
        if term[0] != "<" or self._view.has(term, KGL.placeholderIn) or is_gone(self._view, term):
            return None
        unit = table_of(self._view, term)
        if not self._is_sent(unit) or (unit != term and "field" not in self._selection.kinds):
            return None
        theirs = self._theirs(term)
        if bool(theirs) != bool(self._theirs(unit)):
            return None
        is_file = unit == term and not theirs and not self._view.has(term, RDF.type, KGL.Table)
        return End(text_of(term), ref_of(self._view, term), text_of(unit), theirs, is_file)

    def unit(self, term: Term) -> Item | None:
        """None if it is gone, hidden or not selected."""
        if not self._is_sent(term):
            return None
        facts = Facts(self._view, term)
        unit = self._item(term, facts, facts.get(KGL.path), ())
        if not self._as_pushed or not any(item.original for item in unit.walk()):
            return unit
        pushed = self._as_pushed.unit(term)
        return _with_own(unit, {item.iri: replace(item, fields=()) for item in (pushed.walk() if pushed else ())})

    def _fields(self, facts: Facts, ref: str, trail: tuple[Term, ...], are_theirs: bool) -> tuple[Item, ...]:
        if "field" not in self._selection.kinds or len(trail) > DEEPEST:
            return ()
        members = [(each, Facts(self._view, each)) for each in facts.values[KGL.hasField] if each not in trail]
        members = [member for member in members if not member[1].values[KGL.gone]]
        members.sort(key=lambda member: (member[1].get(KGL.position, int) or 0, member[0]))
        steps = field_steps(
            [
                (it.get(KGL.name) or "", it.get(KGL.position, int) or 0, bool(it.values[KGL.hasField]))
                for _, it in members
            ]
        )
        mark = "." if len(trail) > 1 else "#"
        return tuple(
            self._item(each, it, f"{ref}{mark}{step}", trail)
            for (each, it), step in zip(members, steps, strict=True)
            if each[0] == "<" and bool(self._theirs(each)) == are_theirs
        )

    def _forget_heard(self, term: Term, facts: Facts) -> set[Term]:
        """Drop what only the system said. Gives the tags among it."""
        tags = set(facts.values[KGL.tag])
        for p in [p for p in facts.values if p in _SAID or p in PROP]:
            facts.values[p] = [o for o in facts.values[p] if not self._own.is_heard(term, p, o)]
        return tags.difference(facts.values[KGL.tag])

    def _ends(self, terms: set[Term]) -> tuple[End, ...]:
        return tuple(end for each in sorted(terms) if (end := self._end(each)))

    def _labels(self, tags: set[Term]) -> tuple[str, ...]:
        return tuple(sorted({self._label(tag) for tag in tags}))

    def _item(self, term: Term, facts: Facts, ref: str, trail: tuple[Term, ...]) -> Item:
        view, values = self._view, facts.values
        heard = self._forget_heard(term, facts) if values.get(KGL.remoteRecord) else set()
        effective = set(filter(self._has_tag, [*values[KGL.effectiveTag], *values[KGL.tag]]))
        tags, derived, influenced = effective - heard, tuple[End, ...](), tuple[End, ...]()
        if "lineage" in self._selection.kinds and (values[KGL.derivedFrom] or values[KGL.influencedBy]):
            derived, influenced = map(self._ends, self._own.sources(term))
        upstream = {
            tag for end in derived for tag in view.objects(Term(f"<{end.iri}>"), KGL.effectiveTag) if self._has_tag(tag)
        }
        theirs = self._theirs(term) if term in EXTERNAL else None
        original = self._original(term, ours=not theirs) if self._echoes and values.get(KGL.remoteRecord) else None
        steps = sorted(view.subjects(KGL.output, term)) if original and theirs and (derived or influenced) else []
        if (heard or theirs) and not self._echoes:
            own = upstream.union(values[KGL.tag])
            own.update(*map(self._above, own))
            carried = (tag for tag in tags - own if not self._is_own_tag(tag) or self._own.is_carried(term, tag))
            echoes = self._own.implied(heard).union(carried)
            tags -= echoes - own
        implied = upstream.union(*map(self._above, tags))
        media_type = facts.get(DCAT.mediaType)
        return Item(
            iri=text_of(term),
            ref=ref,
            kinds=("field",) if trail else tuple(name for name, kind in _UNITS.items() if kind in values[RDF.type]),
            name=facts.get(KGL.name) or ("" if trail else ref.rpartition("/")[2]),
            parent=text_of(trail[-1]) if trail else None,
            theirs=theirs,
            title=facts.get(DCT.title),
            description=facts.get(DCT.description),
            tags=self._labels(tags),
            inherited=self._labels((tags & implied).difference(values[KGL.tag])),
            stopped=self._labels(upstream - effective),
            owners=facts.labels(KGL.owner),
            properties={key: value for key, value in facts.properties().items() if self._selection.has_property(key)},
            location=facts.get(DCAT.downloadURL) or facts.get(KGL.location) or _url(term, trail),
            media_type=media_type and media_type.removeprefix(MEDIA_TYPES),
            size=facts.get(DCAT.byteSize, int),
            modified=facts.get(DCT.modified, datetime),
            row_count=facts.get(KGL.rowCount, int),
            position=facts.get(KGL.position, int),
            data_type=facts.get(KGL.dataType),
            native_type=facts.get(KGL.nativeType),
            derived_from=derived,
            influenced_by=influenced,
            fields=self._fields(facts, ref, (*trail, term), bool(theirs)),
            original=original,
            processes=tuple(filter(None, map(self._process, steps))),
        )

    def hierarchy(self) -> dict[str, tuple[str, ...]]:
        """Each selected tag that is under another, with the nearest selected ones above it."""
        view, found = self._view, {}

        def onward(tag: Term) -> list[Term]:
            return [] if self._has_tag(tag) else view.objects(tag, SKOS.broader)

        for tag in sorted(set(view.subjects(SKOS.broader, None))):
            if self._has_tag(tag) and (view.has(tag, SKOS.inScheme, KGL.Tags) or view.has(None, KGL.effectiveTag, tag)):
                direct = [it for it in stated_broader(view, tag) if not self._own.is_heard(tag, SKOS.broader, it)]
                if broader := self._labels(set(filter(self._has_tag, reachable(direct, onward))) - {tag}):
                    found[self._label(tag)] = broader
        return found


def _with_own(item: Item, pushed: Mapping[str, Item]) -> Item:
    fields = tuple(_with_own(each, pushed) for each in item.fields)
    return replace(item, fields=fields, own=pushed.get(item.iri) if item.original else None)


def _url(term: Term, trail: tuple[Term, ...]) -> str | None:
    return EXTERNAL(term) if term in EXTERNAL and not trail else None
