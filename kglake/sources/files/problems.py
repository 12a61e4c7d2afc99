"""Keeps cell values out of the errors and warnings that a scan stores.

A library's message may quote the data that it failed on, so none is passed on. It only selects one of ours.
"""

from __future__ import annotations

import re

from kglake.errors import KglakeError
from kglake.sources.files.locations import printable

# The first that is found in an exception's class and message gives the cause.
_CAUSES = {
    r"MemoryError": "it needs more memory than there is",
    r"(?i:encrypt|decrypt)": "it is encrypted; store it without encryption to have it described",
    r"(?i:codec.*not (?:built|available)|need to install|unrecognized codec)": (
        "its compression is not supported here; write it with another, such as gzip"
    ),
    r"NotImplemented": "it uses a type or a feature that is not supported",
    r"(?i:magic bytes|not a zip file|not an orc|not an arrow|is it an avro|file size is|too small|postscript)": (
        "it is cut short, or is of another format; copy or export it again"
    ),
    r"EOFError|(?i:truncated|end.of.stream|unexpected end)": "it is cut short; copy or export it again",
    r"Unicode\w+Error|(?i:invalid utf.?8)": "some of its text is not valid Unicode; export it again as UTF-8",
    r"(?i:integer string conversion)": "it holds a number with too many digits; write that as text",
    r"OverflowError|(?i:out of (?:range|bounds))": "it holds a number or a date that is out of range",
    r"JSONDecodeError": "it is not valid JSON",
}
_OTHER_CAUSE = "it is damaged; copy or export it again"
_OURS = "|".join(map(re.escape, [*_CAUSES.values(), _OTHER_CAUSE]))
# What homes of format 1 stored, and what is left of each without its cells.
_QUOTING = (
    (r"(?<=although all values but )['\"].*['\"](?= are numbers; )", "a few"),
    (r"(?<= row\(s\)), from ['\"].*['\"],(?= were read as a footer)", ""),
    (r"(?<=the row )'.*' (?=at the end (?:was read as a totals row|is no sum))", ""),
    (rf"\A(not a readable \w+ file: )(?!(?:{_OURS})\Z).*", rf"\1{_OTHER_CAUSE}"),
    (r"\A(cannot be read: )(?:could not convert|invalid literal|').*", rf"\1{_OTHER_CAUSE}"),
    (r"(?<=log cannot be read: )(?:it is damaged \(|it gives .* as a (?:name|number of rows)).*", _OTHER_CAUSE),
)


def cause_of(error: BaseException) -> str:
    """Why a library could not read a file, in words that hold nothing of the file."""
    said = f"{type(error).__name__}: {str(error)[:1000]}"
    return next((cause for sign, cause in _CAUSES.items() if re.search(sign, said)), _OTHER_CAUSE)


def explain(error: Exception, kind: str | None) -> str:
    """What to store of a reader's failure on a file of this kind, such as "Parquet"."""
    if isinstance(error, KglakeError):
        return printable(str(error))
    return f"{f'not a readable {kind} file' if kind else 'cannot be read'}: {cause_of(error)}"


def is_outdated(problem: str) -> bool:
    """Whether to read an unchanged file again: its names may be cells or be shifted, or its warning names no row."""
    is_misnamed = "as the header, but resembles the data" in problem or "was read as row names" in problem
    return is_misnamed or "all values but a few are" in without_cells(problem)


def without_cells(problem: str) -> str:
    """A stored `kgl:scanError` or `kgl:scanWarning`, less the cells that it quotes. Today's come back unchanged."""
    for quotation, rest in _QUOTING:
        problem = re.sub(quotation, rest, problem, flags=re.DOTALL)
    return problem
