"""The commands for lineage, runs, and the tags that follow them."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kglake.cli.long_lists import Paging, paged
from kglake.cli.output import print_json, print_outcome, print_rows, print_table, remark, report, say, warn
from kglake.cli.target import lake_command, lake_group, open_lake, time_option

if TYPE_CHECKING:
    from kglake.features.lineage.names import Operation
    from kglake.features.lineage.walks import Impacted

run = lake_group("run", help="List and show pipelines' runs.")
block = lake_group("block", help="Keep fields and tables from inheriting tags.")
since_option = time_option("--since", "Only runs that began then or later.")
until_option = time_option("--until", "Only runs that began before then.")


@lake_command("lineage")
@click.option("--upstream", is_flag=True, help="Only what it comes from.")
@click.option("--downstream", is_flag=True, help="Only what it leads to.")
@click.option("--depth", type=click.IntRange(min=1), metavar="N", help="At most so many edges away.")
@click.option("--run", metavar="ID", help="Only by this run.")
@since_option
@until_option
@click.option("--format", type=click.Choice(["tree", "json", "mermaid", "dot"]), default="tree", help="[default: tree]")
def lineage(ref: str, upstream: bool, downstream: bool, format: str, as_json: bool, **limits: Any) -> None:
    """Show what a table or field comes from and leads to."""
    from kglake.features.lineage import renditions

    direction: Any = "both" if upstream == downstream else "upstream" if upstream else "downstream"
    found = open_lake().lineage(ref, direction=direction, **limits)
    if as_json or format == "json":
        print_json(found)
        return
    graphs = {"mermaid": renditions.mermaid, "dot": renditions.dot}
    for line in graphs[format](found) if format in graphs else renditions.tree(found, direction):
        say(line)
    if found.truncated or not found.edges:
        remark("There is more beyond that." if found.truncated else "It has no such lineage.")


@lake_command("impact")
@click.option("--fail-if-any", is_flag=True, help="Exit with status 1 if anything is downstream, as for a CI job.")
def impact(ref: str, fail_if_any: bool, as_json: bool) -> None:
    """List what is downstream of a resource, with its owners."""
    from kglake.features.lineage.blind_spots import mentions

    lake = open_lake()
    found = lake.impact(ref)
    print_rows(
        found,
        as_json,
        ("depth", "ref", "how", "owners"),
        lambda each: (each.depth, each.ref, _how(each), each.owners),
    )
    warn(mentions(lake.blind_spots(ref)))
    if found and fail_if_any:
        raise SystemExit(1)


def _how(each: Impacted) -> str:
    state = ", gone" if each.gone else ", broken: it reads what is gone" if each.broken else ""
    return ("indirect" if each.indirect else "values") + state


def _in_pipeline(operation: Operation) -> str:
    return " in ".join(filter(None, (operation.name, operation.pipeline)))


@lake_command("why")
def why(ref: str, tag: str, as_json: bool) -> None:
    """Say how a field came by a tag, or what stopped it."""
    from kglake.features.lineage.blind_spots import mentions

    found = open_lake().why(ref, tag)
    report(found, as_json, f"{found.ref} {'has' if found.has_tag else 'does not have'} {found.tag}. {found.reason}")
    if len(found.path) > 1 and not as_json:
        rows = (
            (hop.ref + " (gone)" * hop.gone, tuple(map(_in_pipeline, hop.operations)), hop.runs) for hop in found.path
        )
        print_table(("field", "by", "runs"), rows, "  ")
    warn(mentions(found.blind_spots))


@lake_command("ls", run)
@click.option("--pipeline", metavar="NAME", help="Only those of this pipeline.")
@since_option
@until_option
@paged
def list_runs(ref: str | None, paging: Paging, as_json: bool, **filters: Any) -> None:
    """List runs, or those that used or made REF."""
    with paging.page(lambda limit: open_lake().runs.ls(ref, limit=limit, **filters)) as runs:
        print_rows(
            runs,
            as_json,
            ("id", "pipeline", "status", "started", "made"),
            lambda it: (it.id, it.pipeline, it.status, it.started and it.started.replace(microsecond=0), it.generated),
        )


@lake_command("show", run)
def show_run(id: str, as_json: bool) -> None:
    """Show a run with its operations."""
    found = open_lake().runs.show(id)
    failure = f" ({found.failure})" if found.failure else ""
    report(found, as_json, f"{found.pipeline}: {found.status or 'no status'}{failure}")
    if as_json:
        return
    times = (("started", found.started), ("ended", found.ended))
    facts: list[tuple[str, object]] = [(label, time.replace(microsecond=0)) for label, time in times if time]
    if facts := [*facts, *(("used", it) for it in found.used), *(("made", it) for it in found.generated)]:
        print_table(None, facts, "  ")
    if found.operations:
        say("")
        rows = (
            (it.stage, it.name, it.inputs + tuple(map("{} (indirect)".format, it.indirect)), it.outputs, it.description)
            for it in found.operations
        )
        print_table(("stage", "operation", "inputs", "outputs", "description"), rows, "  ")


@lake_command("add", block)
@click.option("--reason", required=True, help="Why, for whoever asks.")
def add_block(ref: str, tag: str, reason: str, as_json: bool) -> None:
    """Keep a field from inheriting a tag, and those under it."""
    print_outcome(open_lake().blocks.add(ref, tag, reason), as_json)


@lake_command("remove", block)
def remove_block(ref: str, tag: str, as_json: bool) -> None:
    """Let a field inherit a tag again."""
    print_outcome(open_lake().blocks.remove(ref, tag), as_json)


@lake_command("masking", block)
@click.argument("effect", type=click.Choice(["clears", "keeps"]))
def masking(tag: str, effect: str, as_json: bool) -> None:
    """Say whether a step that masks or hashes a field clears a tag."""
    print_outcome(open_lake().blocks.masking(tag, clears=effect == "clears"), as_json)
