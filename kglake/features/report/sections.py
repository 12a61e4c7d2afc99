"""A report as a summary and titled tables of text, which every format but JSON shows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from kglake.features.lineage.blind_spots import tally
from kglake.features.report.findings import TagHolder, TagReport
from kglake.wording import count


@dataclass(frozen=True)
class Row:
    """The first cell names the resource `iri`, if there is one. The cell of owners opens with `owners`."""

    iri: str | None
    cells: tuple[str, ...]
    owners: tuple[str, ...]


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    header: tuple[str, ...]
    rows: Sequence[Row]


def summary(report: TagReport) -> list[tuple[str, str]]:
    lists = {"field": report.fields, "table": report.tables, "file": report.files, "dashboard": report.dashboards}
    counts = [count(len(each), noun) for noun, each in lists.items()]
    unowned = sum(not each.owners for each in report.tables)
    return [
        ("Tag", report.tag + f", with {', '.join(report.narrower)}" * bool(report.narrower)),
        ("As of", report.at or (f"commit {report.commit}" if report.commit else "an empty catalog")),
        ("Held by", ", ".join(counts + [count(len(report.others), "other resource")] * bool(report.others))),
        ("Without an owner", count(unowned, "table")),
        ("Blocked at", count(len(report.blocks), "field" if all("#" in it.iri for it in report.blocks) else "place")),
        ("Could not be seen", tally(report.blind_spots) or "nothing"),
    ]


def _owners(names: tuple[str, ...], named_on: str | None = None) -> str:
    return ", ".join(names) + f" (from {named_on})" * bool(named_on) or "no owner"


def _path(holder: TagHolder) -> str:
    first, rest, skipped = holder.path[:1], holder.path[1:], holder.steps + 1 - len(holder.path)
    return " → ".join([*first, *[f"({skipped:,} more)"] * (skipped > 0), *rest]) if rest else ""


def _holders(key: str, title: str, holders: Sequence[TagHolder], *columns: str) -> Section:
    def row(it: TagHolder) -> Row:
        cells = {
            "kind": it.kind,
            "title": it.title or "",
            "tags": ", ".join(it.tags),
            "owners": _owners(it.owners, it.owners_from),
            "evidence": it.evidence + f" Last run: {', '.join(it.runs)}." * bool(it.runs),
            "path": _path(it),
            "location": it.location or "",
        }
        return Row(it.iri, (it.ref, *(cells[each] for each in columns)), it.owners)

    return Section(key, title, ("ref", *columns), list(map(row, holders)))


def sections(report: TagReport) -> list[Section]:
    usual = "tags", "owners", "evidence"
    blocks = [
        Row(it.iri, (it.ref, _owners(it.owners), ", ".join(it.sources), it.reason), it.owners) for it in report.blocks
    ]
    spots = [
        Row(it.iri, (it.place, it.kind, "yes" if it.touches else "no", _owners(it.owners), it.reason), it.owners)
        for it in report.blind_spots
    ]
    others = [_holders("others", "Other resources", report.others, "kind", *usual, "path")] * bool(report.others)
    return [
        _holders("fields", "Fields", report.fields, *usual, "path"),
        _holders("tables", "Tables", report.tables, *usual),
        _holders("files", "Files", report.files, "tags", "owners", "location", "evidence"),
        _holders("dashboards", "Dashboards", report.dashboards, "title", "kind", *usual, "location", "path"),
        *others,
        Section("blocks", "Blocks", ("ref", "owners", "stops it from", "reason"), blocks),
        Section("blind-spots", "Could not be seen", ("place", "kind", "touches the tag", "owners", "reason"), spots),
    ]
