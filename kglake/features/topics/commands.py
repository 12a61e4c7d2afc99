"""The commands that organize a lake, browse its topics, and learn its tags."""

from __future__ import annotations

import os
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click
from click.core import ParameterSource

from kglake.cli.exchange import export_file, exports, output_option, syntax_option
from kglake.cli.output import print_json, print_outcome, print_rows, print_table, remark, report, say, warn
from kglake.cli.target import dry_run_option, lake_command, lake_group, open_lake, scheduler_option
from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.tags.commands import tag
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.topics.browse import TopicView
    from kglake.features.topics.reports import NavigationScore
    from kglake.lake import Lake

# The options that go with each way to run `organize`.
_MODES = {
    "vectors": {"output", "dimensions", "seed", "method", "dry_run", "scheduler"},
    "taxonomy": {"seed", "method", "dry_run"},
    "update": {"dry_run"},
    "": {"dimensions", "seed", "method", "dry_run", "scheduler"},
}


def _print_scores(scores: Sequence[NavigationScore]) -> None:
    header = "organization", "effectiveness", "success", "table p10", "states", "depth", "widest"
    chances = (map("{:.4f}".format, (it.effectiveness, it.success_probability, it.table_p10)) for it in scores)
    rows = ((it.name, *each, it.states, it.depth, it.max_branching) for it, each in zip(scores, chances, strict=True))
    print_table(header, rows)


@lake_command("organize")
@click.option(
    "--dimensions", type=click.IntRange(1, 100), default=1, metavar="N", help="Graphs to share the tags out to."
)
@click.option("--seed", type=click.IntRange(0, 2**32), default=0, metavar="N", help="The same seed repeats a result.")
@click.option(
    "--method",
    type=click.Choice(["annealing", "local-search", "clustering", "flat"]),
    default="annealing",
    show_default=True,
    help="The optimiser, or a baseline.",
)
@click.option("--update", is_flag=True, help="Only place new tables, and say whether a rebuild is due.")
@click.option("--taxonomy", metavar="FILE", help="Only score this SKOS taxonomy beside the baselines.")
@click.option("--vectors", metavar="IN.npz", help="Organize these vectors, and not a catalog.")
@click.option("-o", "--output", metavar="OUT.json", help="Where the organization of --vectors goes.")
@scheduler_option
@dry_run_option
def organize(as_json: bool, **given: Any) -> None:
    """Organize the tables into topics, for `kglake browse`.

    The first run downloads the embedding model, and takes longest.
    """
    named = {
        name for name in given if click.get_current_context().get_parameter_source(name) != ParameterSource.DEFAULT
    }
    mode = next((each for each in _MODES if each in named), "")
    if odd := min(named - _MODES[mode] - {mode}, default=None):
        raise click.UsageError(f"--{odd} does not go with --{mode}." if mode else f"--{odd} needs --vectors.")
    settings, dry_run = {name: given[name] for name in _MODES[mode]}, given["dry_run"]
    if mode == "vectors":
        _organize_vectors(given["vectors"], as_json, **settings)
    elif mode == "taxonomy":
        scored = open_lake().topics.score(given["taxonomy"], seed=given["seed"], method=given["method"])
        matched = f"{count(scored.tags, 'tag')} on {count(scored.tables, 'table')}"
        warn(scored.warnings)
        report(scored, as_json, f"The taxonomy's {count(scored.concepts, 'concept')} match {matched}.")
        if not as_json:
            _print_scores(scored.scores)
    elif mode == "update":
        done = open_lake().topics.update(dry_run=dry_run)
        warn(done.warnings)
        drift = "" if done.drift is None else f" The drift is {done.drift:.1%}."
        advice = "A rebuild is due: run `kglake organize`." if done.rebuild else "No rebuild is due."
        report(
            done, as_json, f"{'Would place' if dry_run else 'Placed'} {count(done.placed, 'table')}.{drift} {advice}"
        )
    else:
        lake = open_lake()
        if sys.stderr.isatty():
            remark("Organizing. Embedding the tables for the first time can take minutes.")
        made = lake.organize(**settings)
        warn(made.warnings)
        stored = "Nothing was stored." if dry_run else f"Commit {made.commit}."
        topics = f" in {count(made.topics, 'topic')}, {made.topics - made.kept:,} of them new"
        what = count(made.tables, "table") + (topics if made.topics else ", listed without topics")
        report(made, as_json, f"{'Dry run: ' * dry_run}{what}. {stored}")
        if not as_json:
            _print_scores(made.scores)


def _organize_vectors(
    path: str,
    as_json: bool,
    output: str | None,
    dimensions: int,
    seed: int,
    method: Any,
    dry_run: bool,
    scheduler: str | None,
) -> None:
    from kglake.cluster.connection import connected
    from kglake.discovery import navigation
    from kglake.discovery.navigation.methods import organize_each
    from kglake.features.topics.scores import scored
    from kglake.kernel.settings import read_settings
    from kglake.kernel.user_files import write_chunks

    if not output and not dry_run:
        raise click.UsageError("--vectors needs --output OUT.json.")
    if output and not Path(output).expanduser().parent.is_dir():
        raise InvalidInputError(f"{output} cannot be written: its folder does not exist.")
    inputs = navigation.read_inputs(Path(path).expanduser())
    with connected(scheduler, read_settings()) as cluster:
        made = organize_each(inputs, [method], dimensions, seed, cluster)[method]
    if output and not dry_run:
        write_chunks(sys.stdout.buffer if output == "-" else output, [navigation.to_json(made).encode()])
    if output != "-":
        score = scored(method, inputs, made)
        print_json(score) if as_json else _print_scores([score])


def _print_topic(view: TopicView) -> None:
    trail = " > ".join(each.label for each in (*view.trail, view.topic))
    say(f"{trail} ({count(view.topic.count, 'table')})")
    rows = []
    for each in view.choices:
        within = "; ".join(each.narrower or (table.title or table.ref for table in each.examples))
        rows.append((f"{each.label} ({each.count:,})", within if len(within) <= 60 else within[:59] + "…"))
    print_table(None, ((number, *row) for number, row in enumerate(rows, 1)), "  ")
    tables = enumerate(view.tables, len(rows) + 1)
    print_table(None, ((number, table.ref, table.title) for number, table in tables), "  ")


def _print_outline(lake: Lake, view: TopicView, depth: int, indent: str = "") -> None:
    for each in view.choices:
        say(f"{indent}{each.label} ({each.count:,})")
        if depth > 1 and each.narrower:
            _print_outline(lake, lake.browse(each.iri), depth - 1, indent + "  ")


def _walk(lake: Lake, view: TopicView) -> None:
    _print_topic(view)
    while True:
        click.echo("Number or label, u for up, t for top, q to quit: ", nl=False)
        line = sys.stdin.readline()
        if (answer := line.strip()) == "q" or not line:
            return
        number = int(answer) - 1 if re.fullmatch(r"[1-9][0-9]{0,6}", answer) else None
        try:
            if number is None:
                above = view.trail[-1].iri if view.trail else ""
                here = {each.label.casefold(): each.iri for each in view.choices}
                view = lake.browse(({"u": above, "t": "", "": view.topic.iri} | here).get(answer.casefold(), answer))
            elif number < len(view.choices):
                view = lake.browse(view.choices[number].iri)
            elif number - len(view.choices) < len(view.tables):
                table = lake.show(view.tables[number - len(view.choices)].iri)
                say(f"{table.ref}: " + ", ".join(field.name or "" for field in table.fields))
                continue
            else:
                raise NotFoundError(f"There is no choice {answer}.")
        except (NotFoundError, InvalidInputError) as error:
            remark(str(error))
            continue
        click.echo()
        _print_topic(view)


@lake_command("browse")
@click.argument("topic", default="")
@click.option("--depth", type=click.IntRange(1, 20), metavar="N", help="Print N levels of topics as an outline.")
@click.option("--tables", is_flag=True, help="List all the tables under the topic.")
@click.option("--of", "ref", metavar="REF", help="List the topics of this table.")
def browse(topic: str, depth: int | None, tables: bool, ref: str | None, as_json: bool) -> None:
    """Walk the lake's topics down to its tables.

    In a terminal it asks for each step, and elsewhere it prints one topic. TOPIC is a label, labels with / between,
    or an IRI.
    """
    if bool(depth) + tables + (ref is not None) > 1 or (ref is not None and topic) or (depth and as_json):
        raise click.UsageError("Give one of --depth, --tables and --of. --of takes no TOPIC, and --depth no --json.")
    lake = open_lake()
    if ref is not None:
        print_rows(lake.topics.of(ref), as_json, ("topic", "tables", "iri"), lambda it: (it.label, it.count, it.iri))
    elif tables:
        print_rows(lake.topics.tables(topic), as_json, ("table", "title"), lambda each: (each.ref, each.title))
    elif depth:
        _print_outline(lake, lake.browse(topic), depth)
    elif as_json:
        print_json(lake.browse(topic))
    elif sys.stdin.isatty() and sys.stdout.isatty():
        _walk(lake, lake.browse(topic))
    else:
        _print_topic(lake.browse(topic))


topic_group = lake_group("topic", help="Rename, merge and move topics. The changes outlast `kglake organize`.")


@lake_command("rename", topic_group)
def rename_topic(topic: str, label: str, as_json: bool) -> None:
    """Give a topic another label."""
    print_outcome(open_lake().topics.rename(topic, label), as_json)


@lake_command("merge", topic_group)
def merge_topic(topic: str, into: str, as_json: bool) -> None:
    """Merge a topic into another, which takes its tables and its topics."""
    print_outcome(open_lake().topics.merge(topic, into), as_json)


@lake_command("move", topic_group)
def move_topic(topic: str, under: str, as_json: bool) -> None:
    """Move a topic under another, or with / for UNDER to the top."""
    print_outcome(open_lake().topics.move(topic, under), as_json)


@lake_command("place", topic_group)
def place_tables(topic: str, refs: tuple[str, ...], as_json: bool) -> None:
    """Move tables into a topic."""
    print_outcome(open_lake().topics.place(topic, *refs), as_json)


@lake_command("release", topic_group)
def release_topic(topic: str, as_json: bool) -> None:
    """Let the next `kglake organize` decide again about a topic that was changed."""
    print_outcome(open_lake().topics.release(topic), as_json)


@lake_command("skos", exports)
@output_option
@syntax_option
def export_skos(output: str | None, format: Any, as_json: bool) -> None:
    """Export the topics and the optimised graph as SKOS."""
    file = export_file(output, as_json)
    done = open_lake().exports.skos(file or sys.stdout.buffer, format=format)
    if file:
        report(done, as_json, f"Wrote {count(done.topics, 'topic')} and {count(done.states, 'state')} to {file}.")


@lake_command("suggest", tag)
@click.option("--from", "other", metavar="HOME|URL", help="Learn from that lake, with KGLAKE_FROM_TOKEN if need be.")
def suggest_tags(other: str | None, dry_run: bool, as_json: bool) -> None:
    """Suggest tags for the tables that have none.

    They are learned from the tables that have some, and are no tags until `kglake tag accept`.
    """
    from kglake.lake import Lake

    source, token = None, os.environ.get("KGLAKE_FROM_TOKEN")
    if other is not None:
        is_server = bool(re.match(r"https?://", other))
        if not is_server and not (Path(other).expanduser() / "format.json").is_file():
            raise NotFoundError(f"{other} is not a kglake home. Give the other lake's home folder, or its URL.")
        source = Lake.connect(other, token=token) if is_server else Lake.open(Path(other).expanduser(), token=token)
        click.get_current_context().with_resource(source)
    done = open_lake().tags.suggest(source=source, dry_run=dry_run)
    warn(done.warnings)
    if not as_json and done.suggestions:
        print_table(("table", "suggested"), ((each.ref, each.tag) for each in done.suggestions))
    learned = f"Learned {count(done.tags, 'tag')} from {count(done.examples, 'table')}"
    made = f"{count(len(done.suggestions), 'suggestion')} for {count(done.untagged, 'untagged table')}"
    report(done, as_json, f"{learned}: {made}.{' Nothing was stored.' * dry_run}")
