"""Brings a catalog of format 1 up to this format, in the first commit that this release makes to it."""

from __future__ import annotations

from kglake.access.assigners import note_assigners
from kglake.access.authors import Authors
from kglake.access.copied_grants import inherit_copied_grants
from kglake.access.file_leftovers import clear_file_leftovers
from kglake.access.folders import place_stored_tables
from kglake.store.draft import Draft
from kglake.store.home import Home
from kglake.store.log import Log, Position
from kglake.store.log_index import LogIndex
from kglake.store.terms import text_of
from kglake.store.twins import merge_all
from kglake.store.view import View
from kglake.store.vocabulary import HISTORY_GRAPH, KGL, ONTOLOGY_GRAPH


def is_of_format_1(view: View) -> bool:
    """By the catalog itself, since a log may be restored without its format file. Later formats name themselves."""
    fingerprint = view.object(ONTOLOGY_GRAPH, KGL.reasonedWith, HISTORY_GRAPH)
    return "-" not in text_of(fingerprint) if fingerprint else view.has(g=HISTORY_GRAPH)


class _Past:
    """The whole log, which tells who assigned the tags that are merged."""

    def __init__(self, home: Home) -> None:
        self.index, self.head = LogIndex(log := Log(home.log)), Position(log.epoch, home.log.stat().st_size)


def migrate(draft: Draft, home: Home) -> None:
    """Its samples are left to the step that judges all samples."""
    inherit_copied_grants(draft)
    clear_file_leftovers(draft)
    place_stored_tables(draft)
    merge_all(draft)
    draft.stated.clear()
    note_assigners(draft, Authors(_Past(home), draft.base, "kglake", None))
