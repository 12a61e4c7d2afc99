"""Turns clauses into a BM25 query. It starts strict, and forgives more for as long as nothing matches."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from tantivy import Occur, Query, Searcher

from kglake import wording
from kglake.errors import InvalidInputError
from kglake.features.search.engine import CELLS, SCHEMA, WEIGHTS, any_of, count, exactly, pair, starting, stem, unscored
from kglake.features.search.language import Pair, Words
from kglake.features.search.words import differ_in_ending, one_edit_from, words_of

_SMALL_WORDS = frozenset("a an and are as at by for from in is of on or per the to with".split())  # noqa: SIM905
_SHORTEST_MENDED, _LONGEST_MENDED, _MOST_MENDINGS, _MOST_COMPLETIONS = 3, 30, 8, 16
_MOST_FORMS, _MOST_OWNERS = 200, 100_000
_MENDED, _RELATED = 0.7, 0.4
# How much a word gains from being in further places than its best one.
_ALSO = 0.3
# What the score of a table with this status, and those of its fields, are multiplied by.
_BY_STATUS = {"certified": 1.5, "deprecated": 0.4}


@dataclass(frozen=True)
class Attempt:
    """`wanted` has, for each clause, the words that it accepts. `notes` tell the person what was forgiven."""

    query: Query
    wanted: tuple[tuple[Words, tuple[str, ...]], ...]
    notes: tuple[str, ...]


class Matcher:
    """`related` are further words that may stand for a word. Without `sees_cells`, sampled values find nothing."""

    def __init__(
        self,
        searcher: Searcher,
        clauses: Sequence[Words | Pair],
        related: Mapping[str, Sequence[str]],
        sees_cells: bool = True,
    ) -> None:
        self._searcher, self._related = searcher, related
        self._pairs = [each for each in clauses if isinstance(each, Pair)]
        self._owners = {each: self._owners_named(each) for each in self._pairs if each.key == "owner"}
        self._words = [each for each in clauses if isinstance(each, Words) and not each.is_negated]
        self._unwanted = [each for each in clauses if isinstance(each, Words) and each.is_negated]
        if not sees_cells and any(each.key == "value" for each in self._pairs):
            raise InvalidInputError("An assistant cannot search cell values. Search for a name or a tag instead.")
        self._places = {name: weight for name, weight in WEIGHTS.items() if sees_cells or name not in CELLS}
        self._spellings = "words" if sees_cells else "labels"
        # Beside a filter, a field is also found by the words of its table. Otherwise it would repeat each table's hit.
        self._weights = self._places | ({"table": 0.2} if any(not each.is_negated for each in self._pairs) else {})

    def strict(self) -> Query:
        return self._attempt({}).query

    def attempts(self) -> Iterator[Attempt]:
        """Mend the words that are nowhere; then every word; then ask for any word, and not for all."""
        loose = [each.whole for each in self._words if each.whole and not each.is_prefix and len(each.words) == 1]
        mended = {word: self._near(word, inflected=True) for word in loose if not self._is_known(word)}
        yield self._attempt(mended)
        if len(self._words) > 1:
            more = {word: near for word in loose if word not in mended and (near := self._near(word))}
            if more:
                yield self._attempt(mended | more, told=mended, note="No hit has these very words, so near ones count.")
            yield self._attempt(mended, needs_all=False, note="No hit has all the words. These have some.")

    def _is_known(self, word: str) -> bool:
        root = stem(word)
        fields = [name for name in self._places if self._searcher.doc_freq(name, root)]
        return word in _SMALL_WORDS or any(
            self._searcher.search(exactly(it, root), 1, count=False).hits for it in fields
        )

    def _near(self, word: str, *, inflected: bool = False) -> list[str]:
        """The words one typo away, those of metadata and the common ones first, and then their `inflected` forms."""
        if not _SHORTEST_MENDED <= len(word) <= _LONGEST_MENDED or word.isdigit():
            return []
        searcher, edits = self._searcher, one_edit_from(word)
        near = self._commonest_first(each for each in edits if searcher.doc_freq(self._spellings, each))
        roots = set(map(stem, edits)).difference(map(stem, near)) if inflected else ()
        known = (root for root in roots if any(searcher.doc_freq(place, root) for place in self._places))
        forms = self._commonest_first(form for root in known for form in self._forms(root, edits))
        return [*near, *forms][:_MOST_MENDINGS]

    def _forms(self, root: str, edits: Iterable[str]) -> list[str]:
        """The catalog's commonest inflection of the edits with this stem. It may lack the stem's last letter."""
        found = self._searcher.terms_with_prefix(self._spellings, root[: max(3, len(root) - 1)], limit=_MOST_FORMS)
        meant, forms = [it for it in edits if stem(it) == root], (word for word, _ in found if stem(word) == root)
        return self._commonest_first(it for it in forms if any(differ_in_ending(it, each) for each in meant))[:1]

    def _commonest_first(self, words: Iterable[str]) -> list[str]:
        fields = ("labels", self._spellings)
        counts = {it: [count(self._searcher, exactly(field, it)) for field in fields] for it in sorted(words)}
        return [it for it in sorted(counts, key=counts.__getitem__, reverse=True) if counts[it][1]]

    def _owners_named(self, wanted: Pair) -> list[str]:
        """The owners whose names have all its words."""
        searcher, words = self._searcher, words_of(wanted.value)
        if not words:
            return []

        def fits(name: str) -> bool:
            has = words_of(name)
            ends = any(each.startswith(words[-1]) for each in has) if wanted.is_prefix else words[-1] in has
            return ends and set(words[:-1]) <= set(has)

        found = searcher.terms_with_prefix("pairs", pair("owner", ""), limit=_MOST_OWNERS)
        names = sorted(filter(fits, (term.partition("\t")[2] for term, _ in found)))
        return [name for name in names if count(searcher, exactly("pairs", pair("owner", name)))]

    def _anywhere(self, words: Sequence[str], weight: float = 1.0) -> Query:
        roots: list[str | tuple[int, str]] = list(map(stem, words))
        found = [
            Query.boost_query(
                Query.phrase_query(SCHEMA, name, roots) if len(roots) > 1 else exactly(name, stem(words[0])),
                boost * weight,
            )
            for name, boost in self._weights.items()
            if self._searcher.doc_freq(name, roots[0])
        ]
        return Query.disjunction_max_query(found, _ALSO) if found else Query.empty_query()

    def _clause(self, clause: Words, mended: Sequence[str] = ()) -> Query:
        options, whole = [self._anywhere(clause.words)], clause.whole or ""
        if whole and len(clause.words) > 1:
            options.append(self._anywhere([whole]))
        if clause.is_prefix:
            common = self._searcher.terms_with_prefix("labels", whole, limit=_MOST_COMPLETIONS)
            options += [self._anywhere([word], _MENDED) for word, _ in common]
            options.append(Query.const_score_query(starting(self._spellings, whole), 0.01))
            if len(clause.words) > 1:
                last = Words(clause.words[-1:], clause.words[-1], is_prefix=True)
                options.append(self._anywhere(clause.words[:-1]).and_must_match(self._clause(last)))
        options += [self._anywhere([word], _MENDED) for word in mended]
        options += [self._anywhere([word], _RELATED) for word in self._related.get(whole, ())]
        return Query.disjunction_max_query(options) if len(options) > 1 else options[0]

    def _by_status(self, clauses: list[tuple[Occur, Query]]) -> Query:
        marks = {it: exactly("status", it) for it in _BY_STATUS if self._searcher.doc_freq("status", it)}
        plain = Query.boolean_query([*clauses, *((Occur.MustNot, each) for each in marks.values())])
        marked = [
            Query.boost_query(Query.boolean_query([*clauses, (Occur.Must, unscored(mark))]), _BY_STATUS[status])
            for status, mark in marks.items()
        ]
        return any_of([plain, *marked]) if marked else plain

    def _attempt(
        self,
        mended: Mapping[str, Sequence[str]],
        *,
        told: Mapping[str, Sequence[str]] | None = None,
        needs_all: bool = True,
        note: str | None = None,
    ) -> Attempt:
        needed = [each for each in self._words if each.whole not in _SMALL_WORDS or each.is_prefix] or self._words
        queries = {each: self._clause(each, mended.get(each.whole or "", ())) for each in self._words}
        musts = [queries[each] for each in needed]
        clauses = [(Occur.Must, each) for each in (musts if needs_all else [any_of(musts)])]
        clauses += [(Occur.Should, query) for each, query in queries.items() if each not in needed]
        clauses += [(Occur.MustNot, self._clause(each)) for each in self._unwanted]
        for each in self._pairs:
            query = (starting if each.is_prefix else exactly)("pairs", pair(each.key, each.value))
            # An owner's whole name means that owner alone, as it does in a facet.
            if (names := self._owners.get(each)) and (each.is_prefix or each.value not in names):
                query = any_of([query, *(exactly("pairs", pair("owner", name)) for name in names)])
            clauses.append((Occur.MustNot, query) if each.is_negated else (Occur.Must, unscored(query)))
        if not self._words:
            tables = Query.const_score_query(exactly("kind", "table"), 1.0)
            clauses += [(Occur.Must, Query.const_score_query(Query.all_query(), 0.01)), (Occur.Should, tables)]
        notes = [
            f"Nothing has {word!r}. Searched for {' or '.join(map(repr, near[:3]))}{' and others' * (len(near) > 3)}."
            for word, near in (mended if told is None else told).items()
            if near
        ]
        notes += [
            f"Several owners have {each.value!r} in their names: {wording.some(names)}. "
            + ("Only the one with just that name counts." if each.value in names else "They all count.")
            for each, names in self._owners.items()
            if len(names) > 1 and not each.is_prefix
        ]
        wanted = tuple(
            (each, (*each.words, whole, *mended.get(whole, ()), *self._related.get(whole, ())))
            for each in needed
            for whole in [each.whole or each.words[0]]
        )
        return Attempt(self._by_status(clauses), wanted, (*notes, *([note] if note else [])))
