"""Blind spots: what could not be read, traced, resolved or decided, and so may make an answer too short."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Literal, TypeAlias

from kglake.access.sensitivity import with_narrower
from kglake.errors import InvalidInputError
from kglake.features.lineage.names import is_in_flight, name_end
from kglake.kernel.operation import Session, operation
from kglake.model.concepts import Concept, find_concept
from kglake.model.facts import Facts
from kglake.model.labels import open_suggestions
from kglake.model.owners import Owners
from kglake.model.refs import resolve_even_gone
from kglake.store.known_tags import SENSITIVE_LABELS
from kglake.store.label_index import name_key, names_of
from kglake.store.plan_edges import table_of
from kglake.store.remains import is_gone
from kglake.store.store import Store
from kglake.store.terms import Term, is_literal, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCAT, DCT, EXTERNAL, KGL, PROV, RDF, RDFS, SKOS
from kglake.wording import count

Kind: TypeAlias = Literal["unreadable", "opaque", "untraced", "unresolved", "undecided"]
_NOUNS: dict[Kind, str] = {
    "unreadable": "unreadable file",
    "opaque": "opaque file",
    "untraced": "untraced step",
    "unresolved": "unresolved name",
    "undecided": "undecided suggestion",
}
_GENERAL = frozenset({"pii", "sensitive"})
# A scan suggests these. Each says what a field holds, so a suggestion of one has no bearing on another.
_SUGGESTED = frozenset(SENSITIVE_LABELS) - _GENERAL
_MOST_MENTIONED = 10


@dataclass(frozen=True)
class BlindSpot:
    """`place` is the REF of the resource `iri`, or without one a tag, or a place in a script or a dbt project.

    It `touches` an answer if it lies on that answer's lineage. Any other may hide data that nobody has tagged yet.
    """

    kind: Kind
    place: str
    reason: str
    touches: bool
    owners: tuple[str, ...] = ()
    iri: str | None = None


class Survey:
    """The blind spots of one state of the catalog. It remembers what it has read."""

    def __init__(self, view: Store) -> None:
        self._view, self.owners = view, Owners(view)
        self.table_of = cache(partial(table_of, view))
        self._traced_into = cache(self._tables_traced_into)

    def of_tag(self, concept: Concept) -> tuple[BlindSpot, ...]:
        """All in the catalog that could hide the tag."""
        view = self._view
        holders = {self.table_of(it) for term in concept.terms for it in view.subjects(KGL.effectiveTag, term)}
        near = reachable(holders, lambda it: [*self.untraced_from(it), *self._parts(it)])
        fieldless = set(view.subjects(RDF.type, KGL.File)).difference(view.subjects(RDF.type, KGL.Table))
        found = [
            spot
            for each in fieldless.union(view.subjects(KGL.scanError, None), view.subjects(RDF.type, KGL.External))
            for spot in (*self._unread(each, each in near), *self._unscanned(each, each in near))
        ]
        found += self._statements(near, everywhere=True)
        found += (self._copy(it, made) for it in near for made in self.untraced_from(it))
        found += (self._placeholder(it, table in near) for it, _, table, _ in view.match(p=KGL.placeholderIn))
        found += self._suggestions(set(view.subjects(KGL.suggestedTag, None)), concept, near)
        found += self._unnested(concept)
        return _ordered(found)

    def downstream(self, start: Term) -> tuple[BlindSpot, ...]:
        """Those that may hide something that comes from a resource, or from anything in it."""
        view = self._view
        ends = reachable(
            reachable([start], lambda it: view.objects(it, KGL.hasField) + view.subjects(DCT.isPartOf, it)),
            lambda it: view.subjects(KGL.derivedFrom, it) + view.subjects(KGL.influencedBy, it),
        )
        near = reachable(map(self.table_of, ends), lambda it: [*self.untraced_from(it), *self._parts(it)])
        found = [spot for each in near for spot in self._unread(each, True)]
        found += self._statements(near, everywhere=False)
        found += (self._copy(it, made) for it in near for made in self.untraced_from(it))
        found += (self._placeholder(it, True) for table in near for it in view.subjects(KGL.placeholderIn, table))
        return _ordered(found)

    def upstream(self, start: Term, concept: Concept) -> tuple[BlindSpot, ...]:
        """Those that may hide a way by which a resource has the tag."""
        view = self._view
        ends = reachable(
            reachable([start], lambda it: view.objects(it, KGL.hasField)),
            lambda it: _sources(view, it, KGL.derivedFrom),
        )
        near = reachable(map(self.table_of, ends), lambda it: [*self._untraced_into(it), *self._parts(it)])
        found = [spot for each in near for spot in (*self._unread(each, True), *self._unscanned(each, True))]
        found += self._statements(near, everywhere=False)
        found += (self._copy(source, it) for it in near for source in self._untraced_into(it))
        found += (self._placeholder(it, True) for it in ends if view.has(it, KGL.placeholderIn))
        found += self._suggestions(ends, concept, near)
        found += self._unnested(concept, ends)
        return _ordered(found)

    def untraced_from(self, table: Term) -> list[Term]:
        """The tables and files that were made from this one, where nothing says which of its columns they took."""
        made = {it for edge in (KGL.derivedFrom, PROV.wasDerivedFrom) for it in self._view.subjects(edge, table)}
        return [each for each in made if self._is_untraced(table, each)]

    def _untraced_into(self, table: Term) -> list[Term]:
        sources = _sources(self._view, table, KGL.derivedFrom, PROV.wasDerivedFrom)
        return [each for each in sources if self._is_untraced(each, table)]

    def _is_untraced(self, source: Term, made: Term) -> bool:
        view = self._view
        if not all(view.has(it, RDF.type, KGL.Table) or view.has(it, RDF.type, KGL.File) for it in (source, made)):
            return False
        source, made = (view.object(it, KGL.dataFileOf) or it for it in (source, made))
        return source != made and source not in self._traced_into(made)

    def _tables_traced_into(self, table: Term) -> set[Term]:
        """Those from which a field of this table has an edge, directly or through fields that are in no table."""
        view = self._view
        own = reachable([table], lambda it: view.objects(it, KGL.hasField) + view.subjects(KGL.placeholderIn, it))
        own.remove(table)

        def sources(end: Term) -> list[Term]:
            is_between = end in own or is_in_flight(end) or _is_temporary(view, self.table_of(end))
            return _sources(view, end, KGL.derivedFrom, KGL.influencedBy) if is_between else []

        return {self.table_of(each) for each in reachable(own, sources) - own if self.table_of(each) != each}

    def _parts(self, table: Term) -> list[Term]:
        return self._view.subjects(KGL.dataFileOf, table)

    def _at(self, kind: Kind, resource: Term, reason: str, touches: bool) -> BlindSpot:
        place = name_end(self._view, resource)
        return BlindSpot(kind, place, reason, touches, self.owners.names(resource), text_of(resource))

    def _unread(self, resource: Term, touches: bool) -> Iterator[BlindSpot]:
        view = self._view
        if error := view.object(resource, KGL.scanError):
            yield self._at("unreadable", resource, text_of(error), touches)
        elif view.has(resource, RDF.type, KGL.File) and not (
            view.has(resource, RDF.type, KGL.Table)
            or view.has(resource, KGL.dataFileOf)
            or view.has(None, DCT.isPartOf, resource)  # a workbook with sheets
            or view.has(resource, DCAT.byteSize, literal(0))
            or view.has(resource, KGL.status, literal("deleted"))
        ):
            yield self._at("opaque", resource, "no table was read from it, so what it holds is not known", touches)

    def _unscanned(self, table: Term, is_near: bool) -> Iterator[BlindSpot]:
        """An external table that lineage does not write. If it is read, it may be a tagged one by another name."""
        view = self._view
        if table not in EXTERNAL or not view.has(table, RDF.type, KGL.Table) or _is_temporary(view, table):
            return
        if view.has(table, KGL.gone) and not is_near:
            return
        if not (view.has(table, KGL.derivedFrom) or view.has(None, KGL.output, table) or self._traced_into(table)):
            reason = "no scan has found this table, and nothing says where its data comes from"
            yield self._at("unresolved", table, reason, is_near or view.has(None, KGL.derivedFrom, table))

    def _placeholder(self, field: Term, touches: bool) -> BlindSpot:
        return self._at("unresolved", field, "lineage names this column, and its table does not have it", touches)

    def _copy(self, source: Term, made: Term) -> BlindSpot:
        reason = f"it is made from {name_end(self._view, source)}, and nothing says from which columns"
        return self._at("untraced", made, reason, True)

    def _statements(self, near: set[Term], *, everywhere: bool) -> Iterator[BlindSpot]:
        """A statement of which no table is known may read or write any."""
        for step in self._view.subjects(KGL.operationKind, literal("untraced")):
            facts = Facts(self._view, step)
            tables = facts.values[KGL.input]
            touches = not tables or not near.isdisjoint(tables)
            if (touches or everywhere) and any(
                self._view.has(None, KGL.followed, it) for it in facts.values[KGL.inPlan]
            ):
                owners = tuple(sorted({name for table in tables for name in self.owners.names(table)}))
                yield BlindSpot("untraced", facts.get(RDFS.label) or "", facts.get(RDFS.comment) or "", touches, owners)

    def _unnested(self, concept: Concept, among: Container[Term] | None = None) -> Iterator[BlindSpot]:
        """The tags that scans suggest for personal data count as `pii` only once someone has put them under it."""
        view = self._view
        for name in sorted(_SUGGESTED) if name_key(concept.label) in _GENERAL else ():
            terms = find_concept(view, name).terms
            fields = {
                each
                for term in terms
                for each in view.subjects(KGL.effectiveTag, term)
                if (among is None or each in among) and not is_in_flight(each) and not is_gone(view, each)
            }
            if fields and set(concept.terms).isdisjoint(reachable(terms, lambda it: view.objects(it, SKOS.broader))):
                left = [it for it in fields if not any(view.has(it, KGL.effectiveTag, tag) for tag in concept.terms)]
                names = ", ".join(sorted(name_end(view, each) for each in sorted(left)[:3]))
                reason = (
                    f"it is not under {concept.label}, so this answer leaves out {count(len(left), 'resource')} that "
                    f"it is on, such as {names}. `kglake tag nest {name} {concept.label}` puts it there"
                )
                yield from [BlindSpot("undecided", f"the tag {name}", reason, True)] * bool(left)

    def _suggestions(self, fields: Iterable[Term], concept: Concept, near: set[Term]) -> Iterator[BlindSpot]:
        """One that is not under the tag is still listed for a tag such as `pii`, whose hierarchy may be incomplete."""
        view = self._view
        under = {each for term in concept.terms for each in with_narrower(view, term)}
        keys = set(map(name_key, [concept.label, *(name for each in under for name in names_of(view, each))]))
        for field in fields:
            names = list(map(text_of, open_suggestions(view, field)))
            if not names or any(view.has(field, KGL.effectiveTag, term) for term in concept.terms):
                continue
            for name in names:
                if (is_under := name_key(name) in keys) or name_key(concept.label) not in _SUGGESTED:
                    reason = f"the tag {name} is suggested, and is neither accepted nor dismissed"
                    is_near = name_key(concept.label) in SENSITIVE_LABELS and self.table_of(field) in near
                    yield self._at("undecided", field, reason, is_under or is_near)


def _sources(view: View, end: Term, *edges: Term) -> list[Term]:
    return [each for edge in edges for each in view.objects(end, edge) if not is_literal(each)]


def _is_temporary(view: View, table: Term) -> bool:
    """A script's temporary tables are the external ones that are in no folder."""
    return table in EXTERNAL and view.has(table, RDF.type, KGL.Table) and not view.has(table, DCT.isPartOf)


def _ordered(spots: Iterable[BlindSpot]) -> tuple[BlindSpot, ...]:
    kinds = list(_NOUNS)
    return tuple(sorted(set(spots), key=lambda it: (not it.touches, kinds.index(it.kind), it.place, it.reason)))


def tally(spots: Iterable[BlindSpot]) -> str:
    """Such as `2 unreadable files, 1 unresolved name`."""
    counts = Counter(each.kind for each in spots)
    return ", ".join(count(counts[kind], noun) for kind, noun in _NOUNS.items() if counts[kind])


def mentions(spots: Sequence[BlindSpot]) -> list[str]:
    """Warnings to go with an answer: the first that touch it by name, and the others as counts."""
    named = [each for each in spots if each.touches][:_MOST_MENTIONED]
    lines = [f"Blind spot ({each.kind}): {each.place}: {each.reason.rstrip('.')}." for each in named]
    if others := spots[len(named) :]:
        lines.append(f"{'More' if named else 'Other'} blind spots: {tally(others)}. `kglake report TAG` lists them.")
    return lines


@operation("GET", "/blind-spots")
def blind_spots(
    session: Session, ref: str | None = None, *, tag: str | None = None, at: str | None = None
) -> tuple[BlindSpot, ...]:
    """List what may make an answer too short: `impact` for a REF, `why` for a REF and a tag, or where a tag is."""
    if ref is None and tag is None:
        raise InvalidInputError("Give a REF, a tag or both.")
    return session.look(at, _found, ref, tag)


def _found(view: Store, ref: str | None, tag: str | None) -> tuple[BlindSpot, ...]:
    survey, start = Survey(view), None if ref is None else resolve_even_gone(view, ref)
    if start and tag is None:
        return survey.downstream(start)
    concept = find_concept(view, tag or "")
    return survey.upstream(start, concept) if start else survey.of_tag(concept)
