"""The commands that work with the catalog's history."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.long_lists import Paging, paged
from kglake.cli.output import print_json, print_outcome, remark, say, warn
from kglake.cli.target import lake_command, open_lake, time_option
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.history.feed import Event
    from kglake.features.history.history import Commit

_CHANGED_SHOWN = 20


def _headline(commit: Commit | Event) -> str:
    return f"{commit.id}  {commit.time:%Y-%m-%dT%H:%M:%SZ}  {commit.actor}  {commit.message}"


@lake_command("history")
@click.option("--by", metavar="ACTOR", help="Only the commits of this person. Part of a name is enough.")
@click.option("--name", metavar="TEXT", help="Only those that changed something with this text in its name.")
@time_option("--since", "Only commits from then on.")
@time_option("--until", "Only commits before then.")
@paged
def history(ref: str | None, paging: Paging, as_json: bool, **filters: Any) -> None:
    """List commits, newest first, and say what each changed.

    With a REF, list those that changed it or its fields. With a REF, --by or --name, also show old and new values.
    """
    with paging.page(lambda limit: open_lake().history(ref, limit=limit, **filters)) as commits:
        if as_json:
            print_json(commits)
        elif commits:
            _print_commits(commits)
        else:
            is_narrowed = ref or any(filters.values()) or paging.number > 1
            remark("There are no such commits." if is_narrowed else "There are no commits yet.")


def _print_commits(commits: Sequence[Commit]) -> None:
    for commit in commits:
        say(_headline(commit))
        for sentence in (*commit.summary, *commit.lost_tags):
            say(f"    {sentence}")
        for change in commit.changes:
            values = [f"-{value}" for value in change.removed] + [f"+{value}" for value in change.added]
            notes = " (inferred)" * change.inferred + (f" (in {change.graph})" if change.graph else "")
            say(f"    {change.ref}  {change.property}: {', '.join(values)}{notes}")
        if commit.more_changes:
            say(f"    and {commit.more_changes:,} more: kglake diff {commit.id}^ {commit.id}")


@lake_command("diff")
@click.option("--inferred", is_flag=True, help="Include inferred triples.")
def diff(old: str, new: str | None, inferred: bool, as_json: bool) -> None:
    """Show the triples by which two states differ.

    A state is a commit, COMMIT^ for just before it, or a time. NEW is the present unless given.
    """
    from kglake.store.vocabulary import shorten

    found = open_lake().diff(old, new, inferred=inferred)
    if as_json:
        print_json(found)
        return
    sides = (
        ("-", found.removed, ""),
        ("+", found.added, ""),
        ("-", found.inferred_removed, "  # inferred"),
        ("+", found.inferred_added, "  # inferred"),
    )
    lines = [
        (each.graph or "", each.subject, each.predicate, sign == "+", f"{sign} {' '.join(map(shorten, terms))} .{note}")
        for sign, side, note in sides
        for each in side
        for terms in [(each.subject, each.predicate, each.object, *([f"<{each.graph}>"] if each.graph else []))]
    ]
    for *_, line in sorted(lines):
        say(line)
    remark(f"{count(len(found.added), 'asserted triple')} added, {len(found.removed):,} removed")


@lake_command("revert")
@click.option("--force", is_flag=True, help="Also undo the later edits that are in the way.")
def revert(commit: str, force: bool, dry_run: bool, as_json: bool) -> None:
    """Undo a commit, as a new commit.

    If later edits are in the way, it names them and changes nothing.
    """
    print_outcome(open_lake().revert(commit, force=force, dry_run=dry_run), as_json, dry_run)


@lake_command("feed")
@click.option("--cursor", help="The cursor from the last call, `start` or `now`. [default: start]")
@click.option("--wait", type=click.FloatRange(0, 1e9), default=0, metavar="SECONDS", help="Wait so long for an event.")
@click.option("--require-change", is_flag=True, help="Exit with status 1 if there is no event.")
def feed(ref: str | None, cursor: str | None, wait: float, require_change: bool, as_json: bool) -> None:
    """List the commits after a cursor, oldest first.

    With a REF, list those that changed it or anything in it. The last line is the cursor for the next call.
    """
    found = open_lake().feed(ref, cursor=cursor, wait=wait)
    if as_json:
        print_json(found)
    else:
        for event in found.events:
            say(_headline(event))
            for each in event.changed[:_CHANGED_SHOWN]:
                say(f"    {each}")
            if (more := len(event.changed) + event.more_changed - _CHANGED_SHOWN) > 0:
                say(f"    and {more:,} more")
        say(found.cursor)
    if require_change and not found.events:
        remark("Nothing has changed since that cursor.")
        raise SystemExit(1)


@lake_command("purge")
@click.option("--samples", is_flag=True, help="In place of a value, erase all samples that are no longer served.")
@click.option("--force", is_flag=True, help="Go on if the value also occurs inside longer words.")
def purge(value: str | None, samples: bool, force: bool, dry_run: bool, as_json: bool) -> None:
    """Erase a value from the catalog and all its history.

    A random token takes its place in every text, name, IRI and commit message. This cannot be undone: try --dry-run.
    """
    report = open_lake().purge(value, samples=samples, force=force, dry_run=dry_run)
    warn(report.warnings)
    if as_json:
        print_json(report)
        return
    for example in report.examples:
        say(f"    {example}")
    found = f"{count(report.occurrences, 'text')} in {count(report.commits, 'commit')}"
    if dry_run:
        say(f"Dry run: {'cell values are' if samples else 'the value is'} in {found}. Nothing was changed.")
    else:
        say(f"Commit {report.commit}: purged from {found}." if report.commit else "Nothing changed.")
