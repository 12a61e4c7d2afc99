"""Reads a rule's text, whichever language it is in, inside a worker."""

from __future__ import annotations

import re

from kglake.errors import InvalidInputError, ParseError
from kglake.features.rules.constructs import read_construct
from kglake.features.rules.shacl_rules import read_shacl_rules
from kglake.reasoning.clauses import Clause
from kglake.reasoning.profile import SWRL
from kglake.settings import Settings
from kglake.store.documents import Document, parse
from kglake.store.draft import Draft
from kglake.store.sparql.lexer import tokenize
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH
from kglake.store.vocabulary import PREFIXES

_MOST_CLAUSES = 100
_SPARQL_WORDS = frozenset({"CONSTRUCT", "SELECT", "ASK", "DESCRIBE", "INSERT", "DELETE", "WHERE"})
# On the first line, so that errors have the right line numbers.
_PREAMBLE = "".join(f"@prefix {prefix}: <{base}> . " for prefix, base in PREFIXES.items())
_SWRL_REFUSAL = "kglake does not run SWRL. Write the rule as CONSTRUCT { its head } WHERE { its body }."


def read_clauses(_: Store, text: str, name: str, settings: Settings) -> list[Clause]:
    """`name` is for messages."""
    try:
        clauses = _clauses(text, name, settings)
        if len(clauses) > _MOST_CLAUSES:
            raise InvalidInputError(f"it has over {_MOST_CLAUSES} pairs of a rule and a target. Split it.")
        for clause in clauses:
            clause.guards()
    except ParseError as error:
        raise ParseError(re.sub(r"^query(?=, line)", lambda _: name, str(error))) from None
    except InvalidInputError as error:
        raise InvalidInputError(f"{name}: {error}") from None
    return clauses


def _clauses(text: str, name: str, settings: Settings) -> list[Clause]:
    tokens = tokenize(text)
    is_turtle = not text.lstrip().startswith(("<?xml", "<rdf:RDF", "{")) and not re.match(r"\s*\[\s*\{", text)
    if not tokens or (is_turtle and any(token.keyword in _SPARQL_WORDS for token in tokens)):
        return [read_construct(text, settings)]
    code = "".join(token.text for token in tokens if token.kind not in ("string", "iri"))
    if ")->" in code or ")→" in code or "DLSafeRule" in code:  # as Protégé and OWL's own syntaxes write it
        raise InvalidInputError(_SWRL_REFUSAL)
    document = Document(name, ((_PREAMBLE + text) if is_turtle else text).encode())
    quads = parse(document, settings, "turtle" if is_turtle else None, DEFAULT_GRAPH, "file:///rule")
    if any(p in SWRL for _, p, _, _ in quads):
        raise InvalidInputError(_SWRL_REFUSAL)
    graph = Draft(Store())
    graph.add([(s, p, o, DEFAULT_GRAPH) for s, p, o, _ in quads])
    return read_shacl_rules(graph, settings)
