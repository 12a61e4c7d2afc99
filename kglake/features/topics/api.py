"""`lake.exports.skos`, `lake.tags.suggest`, `lake.topics`, `lake.organize` and `lake.browse`."""

from __future__ import annotations

from typing import BinaryIO

from kglake.features.topics import browse, curation, operations
from kglake.features.topics import suggestions as enriching
from kglake.features.topics.reports import Method, TaxonomyScore
from kglake.features.topics.skos import SkosExport, export_skos
from kglake.features.topics.suggestions import MOST_GIVEN, SuggestReport
from kglake.kernel.calls import Calls, forward, listing
from kglake.kernel.operation import gather
from kglake.kernel.user_files import PathLike, read_documents, write_chunks
from kglake.lake import Lake
from kglake.model.rdf_exports import Syntax, syntax_of


class Exports(Calls, under="exports"):
    def skos(self, output: PathLike | BinaryIO, *, format: Syntax | None = None) -> SkosExport:
        """Write the topics and the optimised graph as SKOS. The syntax goes by the extension, or is Turtle."""
        document = self._run(export_skos, format or syntax_of(output))
        write_chunks(output, [document.content.encode()])
        return document.report


class Tags(Calls, under="tags"):
    def suggest(self, *, source: Lake | None = None, dry_run: bool = False) -> SuggestReport:
        """Suggest tags for the tables that have none, learned from this lake's tables or from the `source` lake's."""
        examples = None
        if source is not None:
            read = source._connection.run
            examples = gather(lambda cursor, size: read(enriching.list_tag_examples, cursor, size), MOST_GIVEN)
        return self._run(enriching.suggest_tags, examples, dry_run)


class Topics(Calls, under="topics"):
    of = forward(browse.topics_of)
    update = forward(operations.update_topics)
    rename = forward(curation.rename_topic)
    merge = forward(curation.merge_topic)
    move = forward(curation.move_topic)
    place = forward(curation.place_tables)
    release = forward(curation.release_topic)
    tables = listing(browse.list_topic_tables)

    def score(self, *paths: PathLike | BinaryIO, seed: int = 0, method: Method = "annealing") -> TaxonomyScore:
        """Score a SKOS taxonomy of the lake's tags beside the optimiser and the baselines. Nothing is stored."""
        documents = read_documents(paths, ["ttl", "nt", "rdf", "xml", "jsonld"], self._settings)
        return self._run(operations.score_taxonomy, documents, seed, method)


class Organization(Calls):
    organize = forward(operations.organize)
    browse = forward(browse.browse)
