"""The commands that keep a home safe."""

from __future__ import annotations

import click

from kglake.cli.output import remark, report, say, warn
from kglake.cli.target import lake_command, open_lake
from kglake.wording import count, size


@lake_command("check")
@click.option("--repair", is_flag=True, help="First make the store and the inferences again from the commit log.")
@click.option("--full", is_flag=True, help="Also compare the inferences with owlrl's, and content with its checksums.")
def check(repair: bool, full: bool, as_json: bool) -> None:
    """Verify the commit log, the store, the inferences, the shapes and managed content.

    The exit status is 1 if there is a problem or an inconsistency.
    """
    lake = open_lake()
    if lake.home and not lake.home.exists():
        remark(f"There is no home at {lake.home} yet.")
    found = lake.check(full=full, repair=repair)
    for problem in () if as_json else (*found.problems, *found.inconsistencies):
        say(problem)
    verdict = "No problems." if found.ok else "There are problems."
    report(found, as_json, f"Checked {count(found.commits, 'commit')} and {count(found.triples, 'triple')}. {verdict}")
    if not found.ok:
        raise SystemExit(1)


@lake_command("backup")
@click.argument("destination", metavar="DEST")
@click.option("--incomplete", is_flag=True, help="Leave out content that is lost, damaged or out of reach.")
def backup(destination: str, incomplete: bool, as_json: bool) -> None:
    """Write the whole record, history, accounts and content included, to a new folder.

    It fails, and leaves nothing, if any managed content cannot be read.
    """
    saved = open_lake().backup(destination, incomplete=incomplete)
    warn(saved.warnings)
    held = f"{count(saved.commits, 'commit')} and {count(saved.files, 'managed file')}"
    report(saved, as_json, f"Backed up {held} ({size(saved.size)}) to {saved.path}.")


@lake_command("restore")
@click.option("--force", is_flag=True, help="Replace the catalog that the home holds now.")
def restore(source: str, force: bool, dry_run: bool, as_json: bool) -> None:
    """Make the home hold what a backup holds."""
    saved = open_lake().restore(source, force=force, dry_run=dry_run)
    warn(saved.warnings)
    verb = "Would restore" if dry_run else "Restored"
    report(saved, as_json, f"{verb} {count(saved.commits, 'commit')} from {saved.path}.")
