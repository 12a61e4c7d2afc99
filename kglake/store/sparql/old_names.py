"""Lets a query name a resource by its public IRI, and a tag or an owner by an IRI that was merged into another.

A merged tag's IRI is followed by its name as the query is read. A stored alias would be visible to all accounts, and an
inferred `kgl:tag` would be counted twice.
"""

from __future__ import annotations

import re
from contextlib import suppress
from urllib.parse import urljoin

from kglake.store.public_iris import PublicIris
from kglake.store.sparql.lexer import closing_brace, tokenize
from kglake.store.store import Store
from kglake.store.terms import Term
from kglake.store.twins import present_term

# The lexer also takes the middle of `?a<1&&?b>2` for an IRI. The catalog's names escape such signs.
_RELATIVE = re.compile(r"(?![a-zA-Z][\w+.-]*:)[^?$&,()]*")


def with_stored_iris(iris: PublicIris, text: str) -> str:
    """A declaration stays as it is, since its IRI may end anywhere. The names that use it are spelled out."""
    if not iris.url or iris.url not in text:
        return text
    tokens, prefixes, pieces, at, base = tokenize(text), dict[str, str](), [], 0, ""

    def absolute(name: str) -> str:
        with suppress(ValueError):  # the parser will say what is wrong with it
            return urljoin(base, name) if base and _RELATIVE.fullmatch(name) else name
        return name

    for index, token in enumerate(tokens):
        prefix, colon, local = token.text.partition(":")
        if "PREFIX" in (tokens[index - 1].keyword, tokens[index - 2].keyword):
            if token.kind == "iri":  # the added letter keeps a closing #, which urljoin would drop
                prefixes[tokens[index - 1].text[:-1]] = absolute(token.text[1:-1] + "x")[:-1]
        elif token.kind == "iri" and tokens[index - 1].keyword == "BASE":
            base = absolute(token.text[1:-1])
        elif token.kind == "iri" or (token.kind == "word" and colon and prefix in prefixes):
            name = absolute(token.text[1:-1]) if token.kind == "iri" else prefixes[prefix] + local.replace("\\", "")
            term = Term(f"<{name}>")
            if (stored := iris.stored(term)) != term:
                pieces += [text[at : token.start], stored]
                at = token.end
    return "".join(pieces) + text[at:]


def with_present_names(store: Store, text: str) -> str:
    """Only the default graph was rewritten by the merge, so what asks about a named graph, such as history, stays."""
    text = with_stored_iris(store.iris, text)
    if "urn:kglake:" not in text:
        return text
    tokens, prefixes, pieces, at, skipped = tokenize(text), dict[str, str](), [], 0, -1
    for index, token in enumerate(tokens):
        prefix, _, local = token.text.partition(":")
        if token.keyword in ("FROM", "WITH", "USING"):
            return text
        if token.text == "{" and index > skipped and tokens[index - 2].keyword == "GRAPH":
            skipped = closing_brace(tokens, index)
        elif token.kind == "iri" and tokens[index - 2].keyword == "PREFIX":
            prefixes[tokens[index - 1].text[:-1]] = token.text[1:-1]
        elif index > skipped and (token.kind == "iri" or (token.kind == "word" and local and prefix in prefixes)):
            term = Term(token.text if token.kind == "iri" else f"<{prefixes[prefix]}{local}>")
            if "\\" not in term and (present := present_term(store, term)) != term:
                pieces += [text[at : token.start], present]
                at = token.end
    return "".join(pieces) + text[at:]
