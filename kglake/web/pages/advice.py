"""Rewords messages for pages. They are written for the shell, and the reader of a page has nowhere to type a flag.

| A message has | A page shows |
|---|---|
| A flag in brackets: `Name its parent (--parent).` | `Name its parent.` |
| A flag as a noun: `Choose another --name.` | `Choose another name.` |
| Other advice with a flag: `Move them, or pass --recursive.` | `Move them.` |
| A command with a flag | The words "the command line" |
| A command that a `Link` stands for | A link to that page |
| Any other command | The command, made to name this catalog |
"""

from __future__ import annotations

import re
from collections.abc import Callable

from markupsafe import Markup

from kglake.web.hooks import LINKS, Link
from kglake.web.pages.commands import CODE, Target

_NAME = r"[a-z]+(?:-[a-z]+)*(?![\w/#-]|\.\w)"
# What is in quotes is a user's text. It matches whole, without the group that a flag's match has.
_QUOTED = "|".join([r"(?<!\w)'[^'\n]{0,300}'(?!\w)", r'(?<!\w)"[^"\n]{0,300}"'])
_FLAG = re.compile(rf"{_QUOTED}|(?<![^\s(`])--({_NAME})")
_IN_BRACKETS = re.compile(rf" \(--{_NAME}\)")
_AS_A_NOUN = re.compile(rf"{_QUOTED}|\b((?:an?|another|its|new|one|the) )--(?={_NAME})")
_SENTENCE_END = re.compile(r"(?<=[^\s.][.?])(?= [A-Z`-])|(?=\n)")
_CLAUSE_END = re.compile(r"(?=, (?:or|and|with) )")
_PLACEHOLDER = re.compile(r" [A-Z]+\b")
_LEFT_OUT = " The command line has an option for this."


def _has_flag(text: str) -> bool:
    return any(found[1] for found in _FLAG.finditer(text))


def _led_by(before: str, place: str) -> tuple[str, str]:
    """The text before a command, and the words for the `place` that is named instead of it."""
    starts_sentence = re.search(r"(^|[.?] |\n)$", before[-2:])
    before = re.sub(r"\b([Rr])un $", lambda found: "Use " if found[1] == "R" else "use ", before)
    return re.sub(r"\bwith $", "on ", before), place.capitalize() if starts_sentence else place


def _without_flagged_commands(message: str) -> str:
    pieces = CODE.split(message)
    for at in range(1, len(pieces), 2):
        if _has_flag(pieces[at]) and not pieces[at].startswith("--"):
            pieces[at - 1 : at + 1] = _led_by(pieces[at - 1], "the command line")
        else:
            pieces[at] = f"`{pieces[at]}`"
    return "".join(pieces)


def _without_flagged_clauses(sentence: str) -> str:
    """A semicolon parts statements. Each is kept up to its first clause with a flag."""
    if not _has_flag(sentence):
        return sentence
    kept = []
    for statement in sentence.removesuffix(".").split("; "):
        clauses = _CLAUSE_END.split(statement)
        kept.append("".join(clauses[: next((at for at, each in enumerate(clauses) if _has_flag(each)), None)]))
    return "; ".join(filter(None, kept)) + "." * sentence.endswith(".") if kept[0] else ""


def without_flags(message: str) -> str:
    """The first clause gives the cause, so it always stays, with any flag in it as plain words."""
    if "--" not in message:
        return message
    message = _AS_A_NOUN.sub(lambda it: it[1] or it[0], _IN_BRACKETS.sub("", _without_flagged_commands(message)))
    first, *others = _SENTENCE_END.split(message)
    cause = _without_flagged_clauses(first) or _FLAG.sub(lambda it: it[1].replace("-", " ") if it[1] else it[0], first)
    kept = [_without_flagged_clauses(each) for each in others]
    return "".join([cause, *kept]) + _LEFT_OUT * (bool(others) and bool(others[-1]) and not kept[-1])


def _page_for(command: str) -> Link | None:
    wanted = _PLACEHOLDER.sub("", command)
    found = (each for slot in LINKS.values() for each in slot if wanted in each.commands)
    return next((each for each in found if not each.when or each.when()), None)


def as_html(message: str, target: Target, name: Callable[[str], str] = str) -> Markup:
    """What stands between backticks is code, as in our docstrings and messages. `name` rewrites the rest."""
    pieces = CODE.split(without_flags(message))
    pieces[::2] = map(name, pieces[::2])
    for at in range(1, len(pieces), 2):
        if link := _page_for(pieces[at]):
            pieces[at - 1], words = _led_by(pieces[at - 1], "the page")
            pieces[at] = Markup('{} <a href="{}">{}</a>').format(words, link.path, link.text)
        else:
            pieces[at] = Markup("<code>{}</code>").format(target.command(pieces[at]))
    return Markup().join(pieces)


def as_text(message: str, target: Target) -> str:
    """For a page's script, which shows no markup."""
    return Markup(re.sub("<[^>]*>", "", as_html(message, target))).unescape()
