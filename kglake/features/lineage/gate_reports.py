"""The report of `import sql` and `import dbt` for people: as text, and as Markdown for a pull request's comment."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeAlias

from kglake.wording import count

if TYPE_CHECKING:
    from kglake.features.lineage.gate import Broken, ColumnChange
    from kglake.features.lineage.sql.imports import SqlImport

# How a name or any other text from users is written.
Quote: TypeAlias = Callable[[str], str]
# A title, and lines with their depth.
Section: TypeAlias = tuple[str, list[tuple[int, str]]]
# GitHub refuses a comment of more than 65,536 characters.
_LONGEST_COMMENT, _LONGEST_LINE = 60_000, 2000
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")


def _code(text: str) -> str:
    """In a code span nothing is markup, a link or a mention. Its fence is longer than any run of backticks in it."""
    text = _CONTROL.sub(" ", text[:_LONGEST_LINE]).strip() or "?"
    fence = "`" * (max(map(len, re.findall("`+", text)), default=0) + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _owned(owners: tuple[str, ...], quote: Quote) -> str:
    return f"owned by {', '.join(map(quote, owners))}" if owners else "no owner"


def change_in_words(change: ColumnChange, quote: Quote = str) -> str:
    if change.column is None:
        return f"The table {quote(change.table)} is no longer made"
    column, old, new = quote(f"{change.table}#{change.column}"), quote(change.old or ""), quote(change.new or "")
    how = {"dropped": "is dropped", "renamed": f"is renamed to {new}", "retyped": f"changes from {old} to {new}"}
    return f"{column} {how[change.change]}"


def _broken(it: Broken, quote: Quote) -> str:
    names = ", ".join(map(quote, [*filter(None, [it.title]), *it.pipelines]))
    verb = "Breaks" if it.directly else "Then affects"
    kind = "contract on" if it.kind == "contract" else it.kind
    return f"{verb} the {kind} {quote(it.ref)}{f' ({names})' * bool(names)}, {_owned(it.owners, quote)}"


def _sections(report: SqlImport, quote: Quote) -> Iterator[Section]:
    breaking = [
        line
        for change in report.changes
        if change.breaks
        for line in [(0, change_in_words(change, quote)), *((1, _broken(each, quote)) for each in change.breaks)]
    ]
    tagged = [
        (0, f"{quote(each.ref)} gets {', '.join(map(quote, each.tags))}, {_owned(each.owners, quote)}")
        for each in report.newly_sensitive
    ]
    harmless = [(0, change_in_words(each, quote)) for each in report.changes if not each.breaks]
    titled = ("Breaking changes", breaking), ("Newly sensitive", tagged), ("Changes that break nothing", harmless)
    return (each for each in titled if each[1])


def _traced(report: SqlImport, noun: str) -> str:
    traced = f"{count(report.columns, 'column')} of {count(report.tables, 'table')}"
    more = {"exposure": report.exposures, "check": report.checks}
    return " ".join(
        [f"Traced {traced} in {count(report.pipelines, noun)}, with {count(len(report.problems), 'problem')}."]
        + [f"Kept the lineage of {count(report.kept, 'model')} that dbt did not compile."] * bool(report.kept)
        + [f"Read {' and '.join(count(n, it) for it, n in more.items() if n)}."] * any(more.values())
    )


def as_text(report: SqlImport, noun: str) -> Iterator[str]:
    """`noun` is what a pipeline is called. The problems and warnings are not in it, since they go to standard error."""
    for title, lines in _sections(report, str):
        yield f"{title}:"
        yield from (f"{'  ' * (depth + 1)}{line}" for depth, line in lines)
    yield _traced(report, noun)
    if report.failures:
        yield f"Failed: {' and '.join(report.failures)}."


def as_markdown(report: SqlImport, noun: str) -> str:
    """Its first line is the verdict. What does not fit in a comment is counted."""
    verdict = "breaking changes" if any(each.breaks for each in report.changes) else "no breaking changes"
    verdict += f" in what could be traced, and {count(len(report.problems), 'problem')}" * bool(report.problems)
    verdict = f"failed, with {' and '.join(report.failures)}" if report.failures else verdict
    sections = [
        *_sections(report, _code),
        ("Not traced", [(0, f"{_code(each.place)}: {_code(each.reason)}") for each in report.problems]),
        ("Warnings", [(0, _code(each)) for each in report.warnings]),
    ]
    sections = [each for each in sections if each[1]]
    lines = [f"## kglake: {verdict}", "", _traced(report, noun)]
    for title, items in sections:
        lines += ["", f"### {title}", ""]
        room = _LONGEST_COMMENT // len(sections)
        for at, (depth, item) in enumerate(items):
            if (room := room - len(item) - 5) < 0:
                lines.append(f"- and {count(len(items) - at, 'more line')}, which `--format text` lists")
                break
            lines.append(f"{'  ' * depth}- {item}")
    return "\n".join(lines)
