"""What search and `similar` give."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from kglake import frames


@dataclass(frozen=True)
class Highlight:
    """A text of a hit, or part of a long one. `spans` are the start and end of each match in it, in code points.

    `place` is title, name, path, description, tag, owner, property, field, value or table; a term's synonym or
    definition; or the meaning of a tag that the hit has. `field` names the field of a table that the text belongs to.
    """

    place: str
    text: str
    spans: tuple[tuple[int, int], ...]
    field: str | None = None


@dataclass(frozen=True)
class Hit:
    """`kind` is table, file, directory, partition, field, term or a kind of data point. `tags` are the effective ones.

    `status` is certified or deprecated, for a table that is so and for its fields. `health` is "failing" or
    "at risk", or None for what is healthy.
    """

    ref: str
    iri: str
    kind: str
    title: str | None
    tags: tuple[str, ...]
    score: float
    highlights: tuple[Highlight, ...]
    status: str | None = None
    health: str | None = None


@dataclass(frozen=True)
class Facet:
    """How many of all the hits have a value. Add `filter` to the text to get only those."""

    key: str
    value: str
    count: int
    filter: str


@dataclass(frozen=True)
class SearchResult:
    """A page of hits, the best first. `total` and `facets` count all the pages."""

    hits: tuple[Hit, ...]
    total: int
    facets: tuple[Facet, ...]
    next_cursor: str | None
    warnings: tuple[str, ...]

    def to_pandas(self) -> Any:
        """A row for each hit of this page."""
        return frames.to_pandas(*frames.rows_of(self.hits, Hit))

    def _repr_html_(self) -> str:
        rows = [(each.ref, each.kind, each.title, each.tags, each.status) for each in self.hits]
        more = [f"There are {self.total:,} hits. Raise `limit`, or pass `next_cursor` as `cursor`."]
        notes = [*self.warnings, *more * bool(self.next_cursor)]
        return frames.to_html(("ref", "kind", "title", "tags", "status"), rows, notes)


@dataclass(frozen=True)
class Completion:
    """The whole text with its last word or filter completed, and how many resources have that completion."""

    text: str
    count: int


@dataclass(frozen=True)
class SimilarField:
    """The field at `ref` resembles `field`, which was asked about. `score` is from 0 to 1.

    If a foreign key leads from either to the other, no values were compared, and the score is 1.
    """

    field: str
    ref: str
    iri: str
    score: float
    is_foreign_key: bool = False


@dataclass(frozen=True)
class Similar:
    """`joinable` fields hold the share `score` of a field's values. For `topical` ones it is their topics' cosine."""

    joinable: tuple[SimilarField, ...]
    topical: tuple[SimilarField, ...]
    warnings: tuple[str, ...]
