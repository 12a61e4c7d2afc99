"""Applies the plan. Each file's content is copied, verified, committed, and only then deleted where it was.

Both locations are in the content store's journal before they matter, and what the catalog does not name is deleted.
A location is never used twice, so a late deletion cannot reach content that has moved back.
"""

from __future__ import annotations

import shutil
from pathlib import Path

from kglake.errors import InvalidInputError, KglakeError, StorageError
from kglake.features.tiers.plan import Due, TierReport, find_due, obstacles, plan_tiers, summed_up
from kglake.features.tiers.stores import TierStore, tier_stores
from kglake.features.uploads.content import ContentStore
from kglake.features.uploads.downloads import explained
from kglake.features.uploads.writer import ManagedFiles
from kglake.kernel.operation import Session, operation
from kglake.model.refs import ref_of
from kglake.settings import MEGABYTE
from kglake.sources.files.objects import sha256_of
from kglake.store.terms import literal
from kglake.store.vocabulary import CONTENT_GRAPH, KGL
from kglake.wording import count

# After so many failures in a row a tier's store is taken to be down, and each further try would wait for it.
_MOST_FAILURES = 5


class _TargetError(StorageError):
    """The store that content was to move to has failed."""


def _is_named(session: Session, location: str) -> bool:
    with session.read() as view:
        return view.has(None, KGL.storedAs, literal(location), CONTENT_GRAPH)


def _put(store: ContentStore, due: Due, target: TierStore, location: str, staged: Path) -> None:
    try:
        store.put(staged, location, target.storage_class)
        with store.open(location) as copy:
            sha256 = sha256_of(copy)
    except (OSError, StorageError) as error:
        is_of_class = target.storage_class and "storageclass" in str(error).lower().replace(" ", "")
        hint = f" Set {target.tier}_class to a class that it has, such as STANDARD." if is_of_class else ""
        raise _TargetError(f"The {target.tier} store failed: {explained(error)}.{hint}") from error
    if sha256 != due.sha256:
        raise _TargetError(f"Its copy in the {target.tier} store does not match its checksum.")


def _fetch(store: ContentStore, due: Due, staged: Path) -> None:
    try:
        with store.open(due.location) as content, staged.open("w+b") as file:
            shutil.copyfileobj(content, file, MEGABYTE)
            sha256 = sha256_of(file)
    except (OSError, StorageError) as error:
        raise StorageError(f"Its content cannot be copied: {explained(error)}.") from error
    if sha256 != due.sha256:
        raise StorageError("Its content is damaged. Restore a backup, or replace the file.")


def _move(session: Session, due: Due, target: TierStore, warnings: list[str]) -> bool:
    """Says whether the content was still in the catalog. By now it can be that of an archived version."""
    store = ContentStore(session)
    with store.staging() as staging:
        staged, location = staging.new_path(""), store.new_location(target.url)
        try:
            _fetch(store, due, staged)
            staging.note([location, due.location])
            _put(store, due, target, location, staged)
        finally:
            staged.unlink(missing_ok=True)  # the folder stays for as long as a store refuses a deletion
        with session.edit_whole() as edit:
            writer, files = ManagedFiles(edit), edit.draft.subjects(KGL.storedAs, literal(due.location), CONTENT_GRAPH)
            for file in files:
                writer.set_content(file, writer.content(file) | {KGL.storedAs: literal(location)})
                writer.say(file, [(KGL.tier, literal(target.tier))])
                writer.log(file, "tier", due.move.size, due.sha256)
            if files:
                writer.commit(f"Move {ref_of(edit.draft, files[0])} to the {target.tier} tier", [])
    if files and staged.parent.exists():
        warnings.append(
            f"The old copy of {due.move.path} could not be deleted. Each later apply or upload tries again."
        )
    return bool(files)


@operation("POST", "/tiers/apply", role="operator")
def apply_tiers(session: Session, path: str | None = None, *, dry_run: bool = False) -> TierReport:
    """Make the moves of the plan, each as one commit. A file that fails stays where it was, and the others go on."""
    if dry_run:
        return plan_tiers(session, path)
    due, warnings = find_due(session, path)
    if refusals := obstacles(session, due):
        raise InvalidInputError(" ".join(["Nothing was moved.", *refusals]))
    stores, moves, errors = tier_stores(session.settings), [], []
    failures, untried, overtaken = dict.fromkeys(stores, 0), 0, 0
    ContentStore(session).sweep()
    for each in due:
        tier = each.move.to_tier
        if failures[tier] >= _MOST_FAILURES:
            untried += 1
            continue
        try:
            is_moved, failures[tier] = _move(session, each, stores[tier], warnings), 0
        except KglakeError as error:
            if _is_named(session, each.location):
                failures[tier] += isinstance(error, _TargetError)
                errors.append(f"{each.move.path} stays {each.move.from_tier}. {error}")
                continue
            is_moved = False
        moves += [each.move] * is_moved
        overtaken += not is_moved
    if untried:
        errors.append(f"Not tried, after {_MOST_FAILURES} failures of a store in a row: {count(untried, 'file')}.")
    if overtaken:
        warnings.append(f"Left out, since they were replaced, deleted or moved meanwhile: {count(overtaken, 'file')}.")
    return summed_up(moves, errors, warnings)
