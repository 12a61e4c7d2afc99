"""Brings a catalog of format 1 up to this format, in the first commit that this release makes to it."""

from __future__ import annotations

from kglake.access.assigners import note_assigners
from kglake.access.authors import MIGRATOR, Authors
from kglake.access.copied_grants import inherit_copied_grants
from kglake.access.file_leftovers import clear_file_leftovers
from kglake.access.folders import place_stored_tables
from kglake.access.guards import settle_guards
from kglake.kernel.edit import Edit
from kglake.kernel.features import load
from kglake.store.draft import Draft
from kglake.store.repository import Repository
from kglake.store.twins import merge_all


def migrate(repository: Repository, draft: Draft) -> None:
    """Its samples are left to the step that judges all samples."""
    edit = Edit(repository, draft, Authors(repository, draft.base, MIGRATOR, None))
    inherit_copied_grants(draft)
    clear_file_leftovers(draft)
    place_stored_tables(draft)
    merge_all(draft)
    for module in load("migrations"):
        module.migrate(edit)
    settle_guards(draft)
    draft.stated.clear()
    note_assigners(draft, edit.authors)
