"""The commands `apply` and `init`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING

import click

from kglake.cli.output import print_json, print_rounds, remark, report, say
from kglake.cli.target import lake_command, open_lake

if TYPE_CHECKING:
    from kglake.features.apply.rounds import ApplyReport, ApplyStep

_DONE = {
    "add": "added", "change": "changed", "remove": "removed", "release": "released", "keep": "unchanged",
    "fail": "failed",
}  # fmt: skip


def _print_step(step: ApplyStep, as_json: bool) -> None:
    title = step.name if step.name.startswith(f"{step.section} ") else f"{step.section} {step.name}".strip()
    if not as_json:
        say(f"{step.action:8}{title}{f': {step.detail}' * bool(step.detail)}")
    for kind, texts in (("Warning", step.warnings), ("Error", step.errors)):
        for line in (line for text in texts for line in f"{kind}: {title}: {text}".split("\n")):
            remark(line)


def _watch(file: str, as_json: bool) -> None:
    """It prints a step if that changed something, or went otherwise than last time."""
    last: dict[tuple[str, str], tuple[str, ...]] = {}

    def show(done: ApplyReport) -> None:
        for step in done.steps:
            key = step.section, step.name
            if step.action not in ("keep", "fail") or step.commit or not step.section or last.get(key) != step.errors:
                _print_step(step, as_json)
                if as_json:
                    print_json(step)
            last[key] = step.errors

    print_rounds(f"Watching {file}.", open_lake().watch(file), show)


@lake_command("apply")
@click.option("--watch", is_flag=True, help="Go on until Ctrl-C, with each entry at its own interval.")
@click.option("--force", is_flag=True, help="Go on if much would be removed, or something made by hand replaced.")
@click.option("--schema", is_flag=True, help="Print the file's JSON schema, and apply nothing.")
def apply(file: str | None, watch: bool, force: bool, schema: bool, dry_run: bool, as_json: bool) -> None:
    """Make the catalog follow a file, by default ./kglake.yaml.

    What has left the file leaves the catalog, and what people added by hand stays. If an entry fails, the others go on,
    and the exit status is 1.
    """
    if schema:
        from kglake.features.apply.file import json_schema

        return print_json(json_schema())
    if watch and (dry_run or force):
        raise click.UsageError("--watch goes with neither --dry-run nor --force.")
    file = file or "kglake.yaml"
    if watch:
        return _watch(file, as_json)
    done = open_lake().apply(file, force=force, dry_run=dry_run, progress=lambda step: _print_step(step, as_json))
    counts = Counter[str](step.action for step in done.steps)
    summary = ", ".join(f"{counts[action]:,} {word}" for action, word in _DONE.items() if counts[action])
    ending = " Dry run: nothing was stored." if dry_run else ""
    report(done, as_json, f"{done.name}: {summary or 'the file has no entries'}.{ending}")
    raise SystemExit(1 if done.failures else 0)


@lake_command("init")
def init(folder: str | None, as_json: bool) -> None:
    """Write a first kglake.yaml from what a folder holds.

    It looks in FOLDER, or here, for data, databases, dbt projects, SQL and a glossary. It replaces no file.
    """
    from kglake.features.apply.drafts import write_draft

    path, found = write_draft(Path(folder or ".").expanduser())
    what = f"with {', '.join(found)}" if found else "and found nothing to put in it"
    report({"file": str(path), "sections": found}, as_json, f"Wrote {path}, {what}. Next: kglake apply --dry-run")


@lake_command("example")
def example(folder: str | None, as_json: bool) -> None:
    """Write a small shop to try kglake on: a database, files, a dbt project and their kglake.yaml.

    It goes into FOLDER, by default ./example, which must be new or empty.
    """
    from kglake.features.apply.example import write_example

    write_example(path := Path(folder or "example").expanduser())
    report({"folder": str(path)}, as_json, f"Wrote the example to {path}. Next, in that folder: kglake apply")
