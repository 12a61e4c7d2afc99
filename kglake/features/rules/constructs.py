"""Reads a SPARQL CONSTRUCT into a clause, inside a worker. Our lexer finds its parts, and Oxigraph parses each."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from itertools import count, pairwise

import pyoxigraph as ox

from kglake.errors import InvalidInputError
from kglake.reasoning.clauses import Clause
from kglake.settings import Settings
from kglake.store.literals import rewritten
from kglake.store.public_iris import PublicIris
from kglake.store.sparql.guard import Sparql
from kglake.store.sparql.lexer import Token, closing_brace
from kglake.store.sparql.old_names import with_stored_iris
from kglake.store.terms import Term, Triple, decode, encode, term_of
from kglake.store.vocabulary import PREFIXES, XSD, shorten

_VARIABLE = "<urn:kglake:variable:"
_LITERAL = re.compile(r"""["'0-9+-]|(true|false)$""")
_NEGATION = "it asks what is absent, and a rule only adds to what is present. A policy can check for what is absent"
_ONE_GRAPH = "a rule reads the default graph and nothing else"
_ALL_MATCHES = "a rule concludes from each match by itself"
_REFUSED = {
    **dict.fromkeys(["OPTIONAL", "MINUS", "EXISTS", "BOUND"], _NEGATION),
    **dict.fromkeys(["GRAPH", "FROM"], _ONE_GRAPH),
    **dict.fromkeys(["SELECT", "GROUP", "HAVING", "ORDER", "LIMIT", "OFFSET", "LATERAL"], _ALL_MATCHES),
    "BIND": "it makes new values, so the rule might never end",
    "UNION": "it has alternatives. Set a rule for each",
    "VALUES": "it is no triple pattern. Write FILTER (?x IN (...))",
}


def read_construct(text: str, settings: Settings) -> Clause:
    text = with_stored_iris(PublicIris.of(settings), text)
    sparql = Sparql(text)
    tokens = sparql.vet(settings)
    start = next((at for at, token in enumerate(tokens) if token.keyword == "CONSTRUCT"), None)
    if start is None:
        raise InvalidInputError("a rule is a SPARQL query of the form CONSTRUCT { ... } WHERE { ... }, or SHACL.")
    sparql.check_part("", 0, len(text))
    for token in tokens:
        if token.keyword in _REFUSED:
            raise InvalidInputError(f"a rule cannot use {token.keyword}, since {_REFUSED[token.keyword]}.")
    openings = [at for at, token in enumerate(tokens) if token.text == "{"]
    groups = [tokens[at + 1 : closing_brace(tokens, at)] for at in openings[:3]]
    inside = set[Token]().union(*groups)
    outside = [token.keyword for token in tokens[start:] if token not in inside]
    if len(groups) != 2 or "".join(outside) not in ("CONSTRUCT{}WHERE{}", "CONSTRUCT{}{}"):
        raise InvalidInputError("a rule is CONSTRUCT { ... } WHERE { ... }, with no braces inside, and nothing after.")
    template, where = groups
    reader = _Reader(text, text[: tokens[start].start])
    head = reader.patterns(template)
    runs, filters = _split(where)
    body = reader.with_variables(pattern for run in runs for pattern in reader.patterns(run))
    expressions = tuple(map(reader.expression, filters))
    return Clause(tuple(head), body, expressions, tuple((name, term) for term, name in reader.constants.items()))


def _split(where: list[Token]) -> tuple[list[list[Token]], list[list[Token]]]:
    """The runs of triple patterns, and the filters between them. A filter ends when its first bracket closes."""
    runs: list[list[Token]] = [[]]
    filters: list[list[Token]] = []
    depth: int | None = None
    for token in where:
        if depth is not None:
            filters[-1].append(token)
            depth += (token.text == "(") - (token.text == ")")
            depth = None if token.text == ")" and not depth else depth
        elif token.keyword == "FILTER":
            depth = 0
            filters.append([])
            runs.append([])
        elif runs[-1] or token.text != ".":
            runs[-1].append(token)
    return runs, filters


class _Reader:
    def __init__(self, text: str, prologue: str) -> None:
        self._text, self._prologue = text, prologue
        self._unused = (Term(f"?_{n}") for n in count(1) if f"?_{n}" not in text and f"$_{n}" not in text)
        self.constants: dict[Term, Term] = {}

    def _spelled(self, tokens: list[Token], others: dict[int, str]) -> str:
        """As they were written, without comments, and with `others` in the place of those that start there."""
        gaps = [False, *(before.end < after.start for before, after in pairwise(tokens))]
        return "".join(" " * gap + others.get(it.start, it.text) for gap, it in zip(gaps, tokens, strict=False))

    def _parsed(self, template: str) -> Iterator[Triple]:
        query = f"{self._prologue} CONSTRUCT {{ {template} }} WHERE {{}}"
        for each in ox.Store().query(query, prefixes=PREFIXES):  # type: ignore[union-attr]
            yield term_of(each.subject), term_of(each.predicate), term_of(each.object)

    def patterns(self, tokens: list[Token]) -> list[Triple]:
        """Read as a template in which each variable is an IRI, so that Oxigraph gives them back as triples."""
        iris = {it.start: f" {_VARIABLE}{encode(it.text[1:])}> " for it in tokens if it.kind == "variable"}
        for before, token in zip([None, *tokens], tokens, strict=False):
            is_subject = before is None or (
                before.text == "." and not (before.end == token.start and token.text.isdigit())
            )
            if is_subject and _LITERAL.match(token.text):  # Oxigraph would drop the triple
                raise InvalidInputError(f"the literal {token.text[:80]} cannot be a subject.")
            if token.text in ("<", "~"):
                raise InvalidInputError("a rule cannot use triple terms.")
        try:
            triples = list(self._parsed(self._spelled(tokens, iris)))
        except SyntaxError:
            raise InvalidInputError(
                "a rule cannot use a property path. Write each step as a triple pattern; for a path of any length, let "
                "a second rule use what the first concludes."
            ) from None
        stored = rewritten([o for _, _, o in triples])

        def restored(term: Term) -> Term:
            return Term(f"?{decode(term[len(_VARIABLE) : -1])}") if term.startswith(_VARIABLE) else term

        return [(restored(s), restored(p), restored(stored.get(o, o))) for s, p, o in triples]

    def with_variables(self, patterns: Iterable[Triple]) -> tuple[Triple, ...]:
        """A blank node in a pattern matches anything."""
        names: dict[Term, Term] = {}

        def named(term: Term) -> Term:
            if term[0] == "_" and term not in names:
                names[term] = next(self._unused)
            return names.get(term, term)

        return tuple((named(s), p, named(o)) for s, p, o in patterns)

    def expression(self, tokens: list[Token]) -> str:
        """With a variable in the place of each string and IRI."""
        others, at = {it.start: f" ?{it.text[1:]} " for it in tokens if it.kind == "variable"}, 0
        while at < len(tokens):
            token, end = tokens[at], at + 1
            if token.kind in ("string", "iri") or (token.kind == "word" and ":" in token.text):
                end += 1 if tokens[end].kind == "language" else 3 if tokens[end].text == "^" else 0
                term = self._term(self._text[token.start : tokens[end - 1].end])
                if tokens[end].text == "(":
                    if term not in XSD:
                        raise InvalidInputError(f"a rule's filter cannot call {shorten(term)}.")
                    name = shorten(term)
                else:
                    name = self.constants.setdefault(term, next(self._unused))
                others |= {each.start: "" for each in tokens[at:end]} | {token.start: f" {name} "}
            at = end
        return " ".join(self._spelled(tokens, others).split())

    def _term(self, text: str) -> Term:
        try:
            return next(self._parsed(f"<urn:s> <urn:p> {text}"))[2]
        except SyntaxError:
            raise InvalidInputError(
                f"a filter cannot be read at {text[:80]}. Put spaces around its operators."
            ) from None
