"""The commands that find resources by their words, and fields by their values."""

from __future__ import annotations

from itertools import groupby
from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import print_json, print_rows, print_table, remark, warn
from kglake.cli.target import lake_command, open_lake
from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.search.results import Hit

_LIMIT = click.IntRange(1, 1000)


@lake_command("search")
@click.argument("text", nargs=-1)
@click.option("--topic", help="Only in the tables of this topic.")
@click.option("--facets", is_flag=True, help="Count the hits by kind, tag, owner, format, source, type and status.")
@click.option("--semantic", is_flag=True, help="Also search for words that mean nearly the same.")
@click.option("--complete", is_flag=True, help="List the ways to complete the last word or filter.")
@click.option("--limit", type=_LIMIT, default=20, show_default=True, metavar="N", help="How many to list.")
@click.option("--cursor", metavar="CURSOR", help="Go on where an earlier page ended.")
def search(text: tuple[str, ...], facets: bool, complete: bool, limit: int, as_json: bool, **options: Any) -> None:
    """Find tables, files, fields, terms and data points.

    TEXT takes words, "phrases", prefix*, filters such as tag:pii, and -word. Put -- before a TEXT that starts with -.
    """
    lake, typed = open_lake(), " ".join(text)
    if complete:
        print_rows(lake.complete(typed, limit=limit), as_json, ("text", "count"), lambda it: (it.text, it.count))
        return
    found = lake.search(typed, limit=limit, **options)
    warn(found.warnings)
    if as_json:
        print_json(found)
        return
    if facets and found.total:
        print_table(("filter", "hits"), ((each.filter, each.count) for each in found.facets))
    elif found.hits:
        rows = ((it.ref, _kind(it), it.title, _why(it)) for it in found.hits)
        print_table(("ref", "kind", "title", "found in"), rows)
    more = f" The next page is at --cursor {found.next_cursor}." if found.next_cursor and not facets else ""
    remark(f"{count(found.total, 'hit')}.{more}")


def _kind(hit: Hit) -> str:
    marks = ", ".join(filter(None, (hit.status, hit.health)))
    return f"{hit.kind} ({marks})" if marks else hit.kind


def _why(hit: Hit) -> str:
    def spell(place: str, text: str, field: str | None) -> str:
        if place in ("title", "name", "path", "table") and not field:
            return place
        short = " ".join(text.split())
        return f"{place} {short[:60]}{'…' * (len(short) > 60)}" + (f" (#{field})" if field and place != "field" else "")

    return "; ".join(text for text, _ in groupby(spell(it.place, it.text, it.field) for it in hit.highlights))


@lake_command("similar")
@click.option("--topics/--no-topics", default=True, help="Whether to compare topics too, which needs the model.")
@click.option("--limit", type=_LIMIT, default=10, show_default=True, metavar="N", help="How many to list of each sort.")
def similar(ref: str, topics: bool, limit: int, as_json: bool) -> None:
    """List the fields of other tables that share a foreign key, values or a topic with a field or a table."""
    found = open_lake().similar(ref, topics=topics, limit=limit)
    warn(found.warnings)
    rows = [
        (each.field.rpartition("#")[2], "foreign key" if each.is_foreign_key else by, f"{each.score:.2f}", each.ref)
        for by, fields in (("values", found.joinable), ("topic", found.topical))
        for each in fields
    ]
    if as_json:
        print_json(found)
    elif rows:
        print_table(("field", "by", "score", "similar field"), rows)
    else:
        remark("No similar field was found.")
