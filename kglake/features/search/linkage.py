"""Links fields by the values that they share and by their topics, as the linkage graph of Nargesian et al. does."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from tantivy import Query, Searcher

from kglake.errors import InvalidInputError
from kglake.features.search.engine import SCHEMA, Stored, best, exactly, key_of, stem
from kglake.features.search.follower import searching
from kglake.features.search.results import Similar, SimilarField
from kglake.features.search.words import words_of
from kglake.features.topics.sketches import sketches_of
from kglake.features.topics.vectors import NoModelError, Vectors
from kglake.kernel.operation import Session
from kglake.model.databases import foreign_keys
from kglake.model.refs import ref_of, resolve
from kglake.sources.files.profiles.distinct import HASH_RANGE
from kglake.sources.files.profiles.sketch import Sketch
from kglake.store.plan_edges import table_of
from kglake.store.terms import Term, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import FILE, KGL, RDF

_MOST_FIELDS, _CANDIDATES, _AT_A_TIME = 100, 100, 200
_LEAST_SHARED, _LEAST_CONTAINED, _LEAST_COSINE = 2, 0.5, 0.7
# An account chooses what it uploads, and must not learn from a match whether another table holds a value or two.
_LEAST_WITH_UPLOAD = 5

_KEY_WORDS = frozenset({"id", "key", "code", "no", "nr", "fk", "pk", "sk"})

_Ranked = tuple[float, SimilarField]


def linked(session: Session, ref: str, limit: int, *, topics: bool) -> Similar:
    with session.read() as store:
        resource = resolve(store, ref)
        ref, members = ref_of(store, resource), reachable([resource], lambda it: store.objects(it, KGL.hasField))
        if not any(store.has(resource, RDF.type, kind) for kind in (KGL.Table, KGL.Field)):
            raise InvalidInputError(f"{ref} is neither a table nor a field. Name one, as in sales.csv#country.")
        keys = _by_keys(store, resource, members)[:limit]
        has_database = store.has(table_of(store, resource), KGL.qualifiedName)
    sketches, warnings = sketches_of(session)
    notes = list(warnings)
    with searching(session) as searcher:
        own = sorted(
            _fields(searcher, {it for it in members if it in sketches and sketches[it].hashes}),
            key=lambda it: (-it.distinct, it.ref),
        )
        if not own:
            why = "Only text and integer keys are sampled, unless they are sensitive or their source forbids it"
            how = "Parquet and ORC in an object store are sampled only on request, with `ingest --profile`"
            how = "A database is sampled only on request, with `ingest --samples`" if has_database else how
            return Similar(keys, (), (*notes, f"{ref} has no sampled values. {why}. {how}."))
        if len(own) > _MOST_FIELDS:
            notes.append(f"Only the {_MOST_FIELDS} fields with the most values were compared.")
            del own[_MOST_FIELDS:]
        beside = best(searcher, exactly("unit", key_of(own[0].unit)), searcher.num_docs)
        others = sorted(sketches.keys() - {each.iri for each in beside})
        joinable = list(_joinable(session, searcher, sketches, own, others, limit))
        topical = list(_topical(session, searcher, sketches, own, others, limit, notes)) if topics else []
    keyed = {(each.field, each.ref) for each in keys}
    joinable = [each for each in joinable if (each[1].field, each[1].ref) not in keyed]
    return Similar(keys + _first(joinable, limit - len(keys)), _first(topical, limit), tuple(notes))


def _by_keys(view: View, resource: Term, members: Collection[Term]) -> tuple[SimilarField, ...]:
    """The fields that its foreign keys lead to, and then those whose keys lead to it."""
    keys = foreign_keys(view, resource)
    found = [
        (is_referred, SimilarField(ref_of(view, own), ref_of(view, other), text_of(other), 1.0, True))
        for is_referred, pairs in ((False, keys), (True, [(target, field) for field, target in keys]))
        for own, other in pairs
        if own in members and other not in members
    ]
    return tuple(dict.fromkeys(each for _, each in sorted(found, key=lambda it: (it[0], it[1].field, it[1].ref))))


def _first(found: list[_Ranked], limit: int) -> tuple[SimilarField, ...]:
    return tuple(each for _, each in sorted(found, key=lambda it: (-it[0], it[1].field, it[1].ref))[:limit])


def _fields(searcher: Searcher, iris: Collection[Term]) -> list[Stored]:
    return best(searcher, Query.term_set_query(SCHEMA, "id", list(map(key_of, iris))), len(iris)) if iris else []


def _hashes(packed: bytes) -> NDArray[np.uint64]:
    return np.frombuffer(packed, "<u8")


def _bounded(field: Stored, sketch: Sketch) -> tuple[set[int], int]:
    """The hashes of its sample, and the hash up to which the sample has every value of the field."""
    hashes = set(_hashes(sketch.hashes).tolist())
    return hashes, max(hashes) if field.distinct > len(hashes) else HASH_RANGE


def _least_shared(session: Session, field: Term, other: Term) -> int:
    return _LEAST_WITH_UPLOAD if session.account and (field in FILE) != (other in FILE) else 0


def _joinable(
    session: Session,
    searcher: Searcher,
    sketches: Mapping[Term, Sketch],
    own: Sequence[Stored],
    others: Sequence[Term],
    limit: int,
) -> Iterator[_Ranked]:
    """A field's candidates are those that share the most hashes with it."""
    packed = [sketches[each].hashes for each in others]
    hashes, owners = _hashes(b"".join(packed)), np.repeat(np.arange(len(others)), [len(it) // 8 for it in packed])
    ours = np.unique(_hashes(b"".join(sketches[each.iri].hashes for each in own)))
    is_shared = ours[np.searchsorted(ours, hashes) % len(ours)] == hashes
    hashes, owners = hashes[is_shared], owners[is_shared]
    for field in own:
        rows, counts = np.unique(owners[np.isin(hashes, _hashes(sketches[field.iri].hashes))], return_counts=True)
        most = np.argsort(-counts, kind="stable")[: max(_CANDIDATES, limit)]
        shares = ((others[row], shared) for row, shared in zip(rows[most].tolist(), counts[most].tolist(), strict=True))
        candidates = [it for it, shared in shares if shared >= (_least_shared(session, field.iri, it) or _LEAST_SHARED)]
        yield from _joins(field, _fields(searcher, candidates), sketches)


def _joins(field: Stored, candidates: Sequence[Stored], sketches: Mapping[Term, Sketch]) -> Iterator[_Ranked]:
    """Up to the lower of two sketches' bounds, both are complete, and so give a fair sample of the overlap."""
    hashes, bound = _bounded(field, sketches[field.iri])
    for other in candidates:
        other_hashes, other_bound = _bounded(other, sketches[other.iri])
        ours, theirs = (sum(it <= min(bound, other_bound) for it in each) for each in (hashes, other_hashes))
        shared = len(hashes & other_hashes)
        if shared < _LEAST_CONTAINED * min(ours, theirs):
            continue
        # Any two counters from 1 overlap, so integers need a word of their names in common too.
        is_named_alike = not _name(field).isdisjoint(_name(other))
        if is_named_alike or not sketches[field.iri].is_digits:
            # Jaccard's index, discounted where it rests on a few values such as yes and no.
            rank = (shared / ours + shared / (ours + theirs - shared)) * shared / (shared + 10) + 0.1 * is_named_alike
            yield rank, SimilarField(field.ref, other.ref, text_of(other.iri), round(shared / ours, 3))


def _name(field: Stored) -> set[str]:
    """The words of a field's name. A bare `id` is that of whatever its table is named for."""
    table, _, name = field.ref.rpartition("#")
    words = set(words_of(name)) - _KEY_WORDS or set(words_of(table.rpartition("/")[2].partition(".")[0]))
    return set(map(stem, words))


def _topical(
    session: Session,
    searcher: Searcher,
    sketches: Mapping[Term, Sketch],
    own: Sequence[Stored],
    others: Sequence[Term],
    limit: int,
    notes: list[str],
) -> Iterator[_Ranked]:
    try:
        vectors = Vectors.of(session)
    except NoModelError as error:
        notes.append(f"Topics were not compared. {error}")
        return

    def directions(fields: Sequence[Term]) -> np.ndarray[tuple[int, ...], np.dtype[np.float32]]:
        rows = vectors.topics([sketches[each].texts for each in fields])
        return np.asarray(rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(1e-12), np.float32)

    if not (ours := directions([each.iri for each in own])).any():
        return
    deadline = time.monotonic() + session.settings.query_seconds
    for start in range(0, len(others), _AT_A_TIME):
        if start and time.monotonic() > deadline:
            notes.append(f"Time ran out after the topics of {start:,} of {len(others):,} fields. Ask again for more.")
            return
        batch = others[start : start + _AT_A_TIME]
        cosines = (ours @ directions(batch).T).round(3)
        near = np.argwhere(cosines >= _LEAST_COSINE).tolist()
        found = {each.iri: each for each in _fields(searcher, {batch[column] for _, column in near})}
        ranked = [
            (score, SimilarField(own[row].ref, other.ref, text_of(other.iri), score))
            for row, column in near
            if (other := found.get(batch[column]))
            if min(own[row].distinct, other.distinct) >= _least_shared(session, own[row].iri, other.iri)
            for score in [round(float(cosines[row, column]), 3)]
        ]
        yield from ((each.score, each) for each in _first(ranked, limit))
