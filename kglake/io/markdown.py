"""Reads descriptions and definitions as Markdown, and gives them as safe HTML or as plain text.

Most of them come from databases and spreadsheets, and were never meant as Markdown. So where CommonMark would swallow
signs that belong to a name, a formula or a pattern, those stay as they were typed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

_SAFE_ADDRESS = re.compile(r"https?://|mailto:|/(?![/\\]|%5C)", re.IGNORECASE)
# What may stand before emphasis, at its start, and after it. Scripts without spaces between words are not ASCII.
_AROUND_SINGLE = r"""[\s(\["']|[^\x00-\x7f]""", r"[^)\],./_]", r"[^0-9A-Za-z(/_]"
_AROUND_DOUBLE = r"[^0-9A-Za-z)\]_]", r"[^)\],./]", r"[^0-9A-Za-z(_]"
_HEADINGS_ABOVE = 2  # the page's title and that of a card


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        return bool(_SAFE_ADDRESS.match(url))


def _text_at(tokens: Sequence[Token], at: int) -> str:
    return tokens[at].content if 0 <= at < len(tokens) and tokens[at].type == "text" else ""


def _is_emphasis(tokens: Sequence[Token], start: int, end: int) -> bool:
    """Not in `price*qty*tax`, `count(*) or max(*)` and `*.csv or data.*`, nor in a name such as `__init__`."""
    signs = _text_at(tokens, start - 1)[-1:], _text_at(tokens, start + 1)[:1], _text_at(tokens, end + 1)[:1]
    around = _AROUND_SINGLE if tokens[start].type == "em_open" else _AROUND_DOUBLE
    if any(sign and not re.match(allowed, sign) for sign, allowed in zip(signs, around, strict=True)):
        return False
    return tokens[start].markup[0] == "*" or end > start + 2 or " " in _text_at(tokens, start + 1)


def _keep_signs(state: StateCore) -> None:
    for tokens in (block.children or [] for block in state.tokens):
        opened: list[int] = []
        for at, token in enumerate(tokens):
            if token.type in ("em_open", "strong_open"):
                opened.append(at)
            elif token.type in ("em_close", "strong_close") and not _is_emphasis(tokens, start := opened.pop(), at):
                tokens[start] = tokens[at] = Token("text", "", 0, content=token.markup)


def _fit_the_page(state: StateCore) -> None:
    """An image becomes a link, since loading it would tell its host who reads. The page's policy allows no `style`."""
    for block in state.tokens:
        if block.type in ("heading_open", "heading_close"):
            block.tag = f"h{min(int(block.tag[1]) + _HEADINGS_ABOVE, 6)}"
        if style := block.attrs.pop("style", None):
            block.attrSet("class", str(style).replace("text-align:", "align-"))
        if block.children:
            block.children = list(_without_images(block.children))
            for token in block.children:
                if token.type == "link_open":
                    token.attrSet("rel", "noreferrer nofollow")


def _without_images(tokens: Sequence[Token]) -> Iterator[Token]:
    links_open = 0
    for token in tokens:
        links_open += token.nesting * (token.tag == "a")
        if token.type != "image":
            yield token
            continue
        address = str(token.attrs["src"])
        text = Token("text", "", 0, content=token.content or address)
        link = Token("link_open", "a", 1, {"href": address}), text, Token("link_close", "a", -1)
        yield from [text] if links_open else link


# Without `escape`, the backslashes of a path or a pattern stay. Without `reference`, so does a line like `[id]: /x`.
_PARSER = _Parser("js-default", {"html": False, "breaks": True, "linkify": True, "maxNesting": 20})
_PARSER.disable(["escape", "reference"])
_PARSER.core.ruler.push("keep_signs", _keep_signs)
_PARSER.core.ruler.push("fit_the_page", _fit_the_page)
assert _PARSER.linkify
_PARSER.linkify.set({"fuzzy_link": False})  # or `orders.py` would be a site


def _parsed(text: str) -> list[Token]:
    """One line is a sentence, even if it opens as a heading or a quotation does: `# of orders`, `> 0 if refunded`."""
    if "\n" in text.strip():
        return _PARSER.parse(text)
    return [Token("paragraph_open", "p", 1), *_PARSER.parseInline(text.strip()), Token("paragraph_close", "p", -1)]


@lru_cache(maxsize=32)
def as_html(text: str) -> str:
    return str(_PARSER.renderer.render(_parsed(text), _PARSER.options, {}))


@lru_cache(maxsize=256)
def as_plain(text: str) -> str:
    """Its words on one line, without the markup."""
    pieces: list[str] = []
    for block in _parsed(text):
        pieces += [" " if "break" in it.type else it.content for it in block.children or [block]] + [" "]
    return " ".join("".join(pieces).split())
