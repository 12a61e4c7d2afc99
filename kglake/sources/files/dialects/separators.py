"""Detects how text is split into cells, and splits it."""

from __future__ import annotations

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, tee
from typing import TYPE_CHECKING

from kglake.sources.files.dialects.rows import Row, is_blank, is_value, look
from kglake.sources.files.limits import MAX_ROW_CHARS
from kglake.sources.files.options import NO_QUOTE, ReadOptions
from kglake.sources.files.profiles.field_names import is_label

if TYPE_CHECKING:
    from _csv import Reader

# In order of preference: the rarer a character is in ordinary text, the more its presence means. Hive writes \x01.
DELIMITERS = "\t\x01;,|"
_SAMPLE_ROWS = 120
SAMPLE_CHARS = 1 << 18
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*[\r\n]', re.IGNORECASE)
_LOG_TIME = re.compile(r"\d\d:\d\d:\d\d,\d{3}[ \]]")
# R's write.table quotes each name and puts spaces between them.
_SPACED_NAMES = re.compile(r'"[^"\r\n]*"(?: "[^"\r\n]+")+[\r\n]')
_BADLY_SPLIT = re.compile(r'[\t;\x01]|^\s*"[^"]*$|^[^"]*"$')
_ALL_QUOTED = re.compile(r'"[^"]*"(?:[^"]"[^"]*")*\r?')

# The limit is shared by the process, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), 4 * MAX_ROW_CHARS))


@dataclass(frozen=True)
class Syntax:
    """`padded` means that spaces come between a delimiter and an opening quote."""

    delimiter: str = ","
    quote: str | None = '"'
    escape: str | None = None
    padded: bool = False

    def reader(self, lines: Iterable[str], *, strict: bool = False) -> Reader:
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quotechar=self.quote,
            quoting=csv.QUOTE_MINIMAL if self.quote else csv.QUOTE_NONE,
            escapechar=self.escape,
            skipinitialspace=self.padded,
            strict=strict,
        )

    def spans(self, lines: Iterable[str], *, strict: bool = False) -> Iterator[tuple[int, list[str], Row]]:
        """Each row, after the number of its first line and the lines that it takes."""
        lines, behind = tee(lines)
        reader, done = self.reader(lines, strict=strict), 0
        for row in reader:
            yield done + 1, list(islice(behind, reader.line_num - done)), row
            done = reader.line_num

    def has_stray_quote(self, lines: list[str]) -> bool:
        """Whether only a misplaced quote makes one row of these lines."""
        try:
            if len(lines) > 1:
                list(self.reader(lines, strict=True))
        except csv.Error:
            return True
        return False


def lines_of(text: str) -> io.StringIO:
    return io.StringIO(text, newline="")


def declared_delimiter(text: str) -> str | None:
    """The delimiter that a first line such as `sep=;` names for Excel."""
    match = _SEP_LINE.match(text)
    return match[1] if match else None


def detect_syntax(text: str, options: ReadOptions, own: str | None = ",") -> tuple[Syntax, list[str]]:
    """The syntax that splits the start of `text` most evenly. `own` is the delimiter of the file's extension.

    That one is used whenever it makes a clean rectangle.
    """
    usual = own or ","
    text = text.lstrip("\r\n")[:SAMPLE_CHARS]
    if delimiter := options.delimiter or declared_delimiter(text):
        return syntax_for(text, delimiter, options), []
    if _SPACED_NAMES.match(text) and is_clearly_delimited(text, spaced := syntax_for(text, " ", options)):
        return spaced, []
    candidates = [syntax_for(text, mark, options) for mark in DELIMITERS if mark in text and mark != options.quote]
    if len(candidates) == 1 and len(next(candidates[0].reader(lines_of(text[:4096])))) > 1:
        return candidates[0], []
    rectangles = [syntax for syntax in candidates if len(candidates) > 1 and _is_rectangle(text, syntax)]
    if named := next((syntax for syntax in rectangles if syntax.delimiter == own), None):
        rivals = [syntax for syntax in rectangles if syntax != named]
        if own == "," and (other := next((it for it in rivals if _has_only_decimal_commas(text, it)), None)):
            return other, [_both_fit(other, named)]
        return named, [_both_fit(named, rival) for rival in rivals[:1] if own == ","]
    scores = {syntax: _score(sample_rows(text, syntax), syntax.delimiter) for syntax in candidates}
    ranked = sorted(candidates, key=lambda syntax: (-scores[syntax], syntax.delimiter != usual))
    if not ranked or scores[ranked[0]] == 0:
        if " " in text and _is_matrix(
            sample_rows(text, spaced := replace(syntax_for(text, " ", options), padded=True))
        ):
            return spaced, []
        unused = (mark for mark in usual + DELIMITERS if mark != options.quote)
        for mark in unused:
            syntax = syntax_for(text, mark, options)
            if all(len(row) <= 1 for row in sample_rows(text, syntax)):
                return syntax, []
        return syntax_for(text, usual if usual != options.quote else ";", options), []
    best = ranked[0]
    if len(ranked) > 1 and scores[ranked[1]] == scores[best]:
        return best, [_both_fit(best, ranked[1])]
    return best, []


def _both_fit(used: Syntax, other: Syntax) -> str:
    return (
        f"both {used.delimiter!r} and {other.delimiter!r} split the rows evenly, and {used.delimiter!r} "
        "was used; settle it with --delimiter"
    )


def _is_rectangle(text: str, syntax: Syntax) -> bool:
    """Whether all rows have the same number of cells, apart from comments, and titles or notes without a delimiter."""
    rows = sample_rows(text, syntax)
    table = [i for i, row in enumerate(rows) if len(row) > 1 or not _is_remark(row[0])]
    widths = {len(row) for row in rows[table[0] : table[-1] + 1]} if table else set()
    return len(table) > 1 and len(widths) == 1 and widths != {1} and _is_cleanly_quoted(text, syntax)


def _is_remark(line: str) -> bool:
    return line.startswith("#") or not any(mark in line for mark in DELIMITERS)


def _is_cleanly_quoted(text: str, syntax: Syntax) -> bool:
    """Not so if the delimiter cuts through quoted cells, as the commas in `1;"a,b"` do."""
    others = re.escape(DELIMITERS.replace(syntax.delimiter, ""))
    first = (row[0] for row in sample_rows(text, syntax)[:2])
    is_cut = all(re.search(f'[{others}]"[^"]*$', cell) for cell in first)
    return _is_well_quoted(text, syntax if syntax.quote else Syntax(syntax.delimiter)) and not is_cut


def _has_only_decimal_commas(text: str, syntax: Syntax) -> bool:
    """As in `1,5;2,25`, which is even under commas only because each row has as many fractions.

    A name may have a comma only as prose does, as in `price, net`. Any other comma there parts two names.
    """
    names, *rows = sample_rows(text, syntax)
    cells = [name.replace(", ", "") for name in names] + [cell for row in rows for cell in row]
    return all(look(cell) == "number" for cell in cells if "," in cell)


def is_like_r(text: str, syntax: Syntax) -> bool:
    """Whether R's `write.table` may have written it: with spaces or tabs, or with each row's first cell in quotes."""
    lines = text[:SAMPLE_CHARS].split("\n", 4)[:3]
    is_quoted = all(line.startswith('"') for line in lines) and not _ALL_QUOTED.fullmatch(lines[-1])
    return is_quoted or syntax.delimiter in " \t"


def syntax_for(text: str, delimiter: str, options: ReadOptions) -> Syntax:
    """Detects the quoting, given the delimiter."""
    if options.quote == NO_QUOTE:
        return Syntax(delimiter, None)
    quote = options.quote or ("'" if _is_single_quoted(text, delimiter) else '"')
    syntax = Syntax(delimiter, quote)
    if quote not in text:
        return replace(syntax, padded=delimiter == " ")
    if re.search(f"{re.escape(delimiter)} +{re.escape(quote)}", text):
        padded = replace(syntax, padded=True)
        if sample_rows(text, padded) != sample_rows(text, syntax) and _evenness(text, padded) >= _evenness(
            text, syntax
        ):
            syntax = padded
    if _is_well_quoted(text, syntax):
        return syntax
    if f"\\{quote}" in text and _is_well_quoted(text, escaped := replace(syntax, escape="\\")):
        return escaped
    unquoted = Syntax(delimiter, None)
    if not options.quote and _evenness(text, unquoted) == 1:
        merges_lines = len(sample_rows(text, syntax)) < len(sample_rows(text, unquoted))
        if merges_lines or _evenness(text, syntax) < 1:
            return unquoted
    return syntax


def sample_rows(text: str, syntax: Syntax) -> list[Row]:
    rows = [row for row in islice(syntax.reader(lines_of(text)), _SAMPLE_ROWS) if not is_blank(row)]
    # The last row of a cut sample may be cut too.
    return rows[:-1] if len(text) >= SAMPLE_CHARS and len(rows) > 1 else rows


def is_clearly_delimited(text: str, syntax: Syntax) -> bool:
    """Whether text of unknown purpose is a table, and not prose, a log or code that happens to hold commas."""
    if syntax.delimiter == "," and _LOG_TIME.search(text, 0, 200):
        return False
    rows = sample_rows(text, syntax)
    width, count = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    if width < 2 or count < (2 if width > 2 else 3) or count < 0.8 * len(rows):
        return False
    even = [row for row in rows if len(row) == width]
    if sum(any(row[i].strip() for row in even) for i in range(width)) < 2:
        return False
    if any(all(is_value(row[i]) for row in even[1:]) for i in range(width)):
        return True
    is_prose = syntax.delimiter in ",;" and sum(row[1].startswith(" ") for row in even) > count / 2
    return not is_prose and count >= 3 and all(len(name) <= 40 and not is_value(name[:10]) for name in even[0])


def _is_matrix(rows: list[Row]) -> bool:
    """Whether rows that were split at spaces are columns of numbers, and not one of grouped digits or of phones."""
    rows = [[cell for cell in row if cell] for row in rows if not row[0].startswith("#")]
    body = rows[1:]
    if len(body) < 2 or len(set(map(len, rows))) > 1 or len(rows[0]) < 2:
        return False
    if any(look(cell) not in ("number", "marker") for row in body for cell in row[:30]):
        return False
    has_fractions = any("." in cell for row in body for cell in row[:-1])
    has_names = len(rows[0]) > 3 and not any(map(is_value, rows[0]))
    return has_fractions or (has_names and not all(is_value(" ".join(row)) for row in body))


def _is_single_quoted(text: str, delimiter: str) -> bool:
    if "'" not in text or delimiter == "'":
        return False
    start = text[:8192]
    edge = re.escape(delimiter) + r"\r\n"
    single, double = (re.search(f"{q}(?<![^{edge}]{q})[^{q}\\r\\n]*{q}(?![^{edge}])", start) for q in "'\"")
    return bool(single) and not double and _is_well_quoted(text, Syntax(delimiter, "'"))


def _is_well_quoted(text: str, syntax: Syntax) -> bool:
    try:
        list(islice(syntax.reader(lines_of(text), strict=True), _SAMPLE_ROWS))
    except csv.Error as error:
        return "end of data" in str(error) and len(text) >= SAMPLE_CHARS
    return True


def _evenness(text: str, syntax: Syntax) -> float:
    rows = sample_rows(text, syntax)
    return max(Counter(map(len, rows)).values()) / len(rows) if rows else 0


def _score(rows: list[Row], delimiter: str) -> float:
    """How well a delimiter splits the rows. It is 0 if they are better read as one column."""
    rows = [row for row in rows if not row[0].startswith("#")] or rows
    split = [row for row in rows if len(row) > 1]
    if not split:
        return 0
    width, count = Counter(map(len, split)).most_common(1)[0]
    if len(rows[0]) == 1:
        if delimiter == "," and all(is_value(",".join(row)) for row in split):
            return 0
        # A heading above text that has the delimiter, such as `genres` above `Action|Comedy`, is no title.
        is_text = not any(is_value(cell) for row in split for cell in row)
        if is_text and len(rows[1]) > 1 and is_label(rows[0][0]) and not any(map(is_label, rows[1])):
            return 0
        # Under a title the table is one unbroken run of rows. In a single column, delimiters come and go.
        run = [i for i, row in enumerate(rows) if len(row) > 1]
        if len(split) < 2 or len(split) < 0.8 * (run[-1] - run[0] + 1) or count < len(split) / 2:
            return 0
    cells = [cell for row in split[:3] + split[-3:] for cell in row[:30]]
    badly_split = sum(_BADLY_SPLIT.search(cell) is not None for cell in cells) / len(cells)
    evenness = (count + len(split)) / (2 * len(rows))
    return evenness * (1 - badly_split / 2) * (1 - 0.05 / width)
