"""`lake.topics`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import BinaryIO

from kglake.features.topics import browse, operations
from kglake.features.topics.browse import Topic, TopicTable
from kglake.features.topics.reports import Method, TaxonomyScore, TopicUpdate
from kglake.kernel.operation import Runner, gather
from kglake.kernel.user_files import PathLike, read_documents
from kglake.settings import Settings


@dataclass(frozen=True)
class Topics:
    _run: Runner
    _settings: Settings

    def tables(self, topic: str = "", *, limit: int | None = None) -> tuple[TopicTable, ...]:
        """All the tables in a topic and under it, by title."""
        return gather(lambda cursor, size: self._run(browse.list_topic_tables, topic, cursor, size), limit)

    def of(self, ref: str) -> tuple[Topic, ...]:
        """The topics that a table is under, from the broadest to its own."""
        return self._run(browse.topics_of, ref)

    def update(self, *, dry_run: bool = False) -> TopicUpdate:
        """Store the topics of new tables without a rebuild, and say whether the lake has drifted enough for one."""
        return self._run(operations.update_topics, dry_run)

    def score(self, *paths: PathLike | BinaryIO, seed: int = 0, method: Method = "annealing") -> TaxonomyScore:
        """Score a SKOS taxonomy of the lake's tags beside the optimiser and the baselines. Nothing is stored."""
        documents = read_documents(paths, ["ttl", "nt", "rdf", "xml", "jsonld"], self._settings)
        return self._run(operations.score_taxonomy, documents, seed, method)
