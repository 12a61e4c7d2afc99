"""Sorts what a scan or an upload changes by the table that it concerns."""

from __future__ import annotations

from collections import defaultdict

from kglake.store.draft import Draft
from kglake.store.plan_edges import table_of
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import DCT, EXTERNAL, KGL, RDF

_OF_A_LOAD = frozenset({DCT.modified, KGL.rowCount, KGL.sha256, KGL.etag, KGL.logDigest})
_OF_A_FIELD = frozenset({KGL.nullCount, KGL.dataType, KGL.nativeType, KGL.name})
_READ = _OF_A_LOAD | _OF_A_FIELD | {KGL.dataFileOf, KGL.scanError, KGL.hasField, RDF.type}


class Before(View):
    """The catalog without the draft. The scan has read all about what it changes, so that is not looked up again."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft

    def match(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> list[Quad]:
        if not (s and p):
            return self._draft.base.match(s, p, o, g)
        return [it for it in self._draft.stored_about(s) if it[1] == p and o in (None, it[2]) and g in (None, it[3])]

    def has(
        self, s: Term | None = None, p: Term | None = None, o: Term | None = None, g: Term | None = DEFAULT_GRAPH
    ) -> bool:
        return bool(self.match(s, p, o, g))


class Changes:
    """What a draft changes of the tables that the catalog had or has had, by table."""

    def __init__(self, draft: Draft) -> None:
        self.loaded: set[Term] = set()
        self.parts, self.fields = defaultdict[Term, set[Term]](set), defaultdict[Term, set[Term]](set)
        changed = defaultdict[Term, set[Term]](set)
        for s, p, o, g in (*draft.removed, *draft.added):
            if p in _READ and not g and s not in EXTERNAL and (p != RDF.type or o == KGL.Table):
                changed[s].add(p)
        base, known = Before(draft), {each: stored for each in changed if (stored := draft.stored_about(each))}
        self.tables = {each for each in known if (each, RDF.type, KGL.Table, "") in known[each]}
        self.tables.update(each for each in known if RDF.type in changed[each])
        for each, predicates in changed.items():
            is_load = not predicates.isdisjoint(_OF_A_LOAD)
            if each in self.tables:
                self.loaded.update([each] if is_load else ())
            elif "#" in each and each in known and not predicates.isdisjoint(_OF_A_FIELD):
                spelled = Term(f"{each.partition('#')[0]}>")
                is_own = spelled in self.tables and (spelled, KGL.hasField, each, "") in known[spelled]
                table = spelled if is_own else table_of(draft, each)
                self.fields[table].add(each)
            elif is_load or KGL.dataFileOf in predicates:
                self._note_file(draft, each, each in known)
        self.loaded.update(self.parts)
        self.tables.update(each for each in (*self.loaded, *self.fields) if base.has(each, RDF.type, KGL.Table))

    def _note_file(self, draft: Draft, file: Term, is_known: bool) -> None:
        """A part of a table, or a workbook of several."""
        before = draft.base.objects(file, KGL.dataFileOf) if is_known else []
        for table in (tables := {*draft.objects(file, KGL.dataFileOf), *before}):
            self.parts[table].add(file)
        if is_known and not tables:
            self.loaded.update(draft.base.subjects(DCT.isPartOf, file))
