"""Works out what a SPARQL update would change, on a worker's private copy of the store.

Oxigraph's own `update` reports no difference, so each operation's pattern runs as a SELECT and its templates are
filled in here (SPARQL 1.1 Update, section 4.3).
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import pyoxigraph as ox

from kglake.errors import ConflictError, InvalidInputError
from kglake.settings import MEGABYTE, Settings
from kglake.store.blank_nodes import fresh_blank_node, is_settled
from kglake.store.literals import normalise
from kglake.store.patch import Patch
from kglake.store.sparql.evaluation import dataset_arguments
from kglake.store.sparql.lexer import Token, closing_brace
from kglake.store.sparql.matches import Matches
from kglake.store.sparql.messages import Difference, Update
from kglake.store.sparql.old_names import with_present_names
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, from_oxigraph, term_of, to_oxigraph
from kglake.store.unknown_terms import unknown_terms
from kglake.store.vocabulary import PREFIXES, is_system_graph

_VARIABLE = "<urn:kglake:variable:"


def derive(store: Store, update: Update, settings: Settings, matches: Matches) -> Difference:
    """The store ends as it began."""
    tokens = update.sparql.vet(settings)
    if (text := with_present_names(store, update.sparql.text)) != update.sparql.text:
        update = replace(update, sparql=replace(update.sparql, text=text))
        tokens = update.sparql.vet(settings)
    difference = _Derivation(store, update, settings, matches).run(tokens)
    return replace(difference, warnings=(*unknown_terms(tokens), *matches.warnings))


def _operations(tokens: list[Token]) -> Iterator[list[Token]]:
    start = index = 0
    while index < len(tokens):
        if tokens[index].text == "{":
            index = closing_brace(tokens, index)
        elif tokens[index].text == ";":
            yield tokens[start:index]
            start = index + 1
        index += 1
    yield tokens[start:]


class _Derivation:
    def __init__(self, store: Store, update: Update, settings: Settings, matches: Matches) -> None:
        self._store, self._update, self._settings, self._matches = store, update, settings, matches
        self._text = update.sparql.text
        self._declarations: dict[str, None] = {}
        self._room = settings.result_mb * MEGABYTE

    def run(self, tokens: list[Token]) -> Difference:
        last_word: dict[Quad, str] = {}
        was_present: dict[Quad, bool] = {}
        pending: tuple[list[Quad], list[Quad]] = [], []
        try:
            for operation in _operations(tokens):
                operation = self._checked(operation)
                if not operation:
                    continue
                # Only now, because the last operation need not be applied and undone.
                for quad in {*pending[0], *pending[1]}.difference(was_present):
                    was_present[quad] = self._store.has(*quad)
                self._store.apply(Patch.of(*pending))
                self._matches.is_outdated |= any(pending)
                wholesale = operation[0].keyword not in ("WITH", "INSERT", "DELETE")
                pending = self._manage_graphs(operation) if wholesale else self._modify(operation)
                last_word.update(dict.fromkeys(pending[0], "cleared" if wholesale else "removed"))
                last_word.update(dict.fromkeys(pending[1], "added"))
        finally:
            absent = [quad for quad, present in was_present.items() if not present]
            self._store.apply(Patch.of(absent, was_present.keys() - absent))
        sides: dict[str, list[Quad]] = {"added": [], "removed": [], "cleared": []}
        for quad, side in last_word.items():
            sides[side].append(quad)
        return Difference(sides["added"], sides["removed"], sides["cleared"])

    def _checked(self, tokens: list[Token]) -> list[Token]:
        """An operation without its prologue. Oxigraph takes a prologue only at the start, so each is checked alone."""
        if tokens:
            self._update.sparql.check_part(self._prologue, tokens[0].start, tokens[-1].end)
        while tokens and tokens[0].kind == "word" and tokens[0].keyword.startswith(("PREFIX", "BASE")):
            end = next(index for index, token in enumerate(tokens) if token.kind == "iri")
            declaration = self._text[tokens[0].start : tokens[end].end]
            self._declarations.pop(declaration, None)  # clients repeat them before every operation
            self._declarations[declaration] = None
            tokens = tokens[end + 1 :]
        return tokens

    @property
    def _prologue(self) -> str:
        return "".join(f"{declaration}\n" for declaration in self._declarations)

    def _query(self, store: ox.Store, text: str, **dataset: Any) -> Any:
        base, functions = self._update.sparql.base, self._matches.functions
        return store.query(
            self._prologue + text, base_iri=base, prefixes=PREFIXES, custom_functions=functions, **dataset
        )

    def _iri(self, token: Token) -> Term:
        if token.kind != "iri" and ":" not in token.text:
            raise self._unspaced(token)
        return Term(str(next(self._query(ox.Store(), f"SELECT ?g {{ VALUES ?g {{ {token.text} }} }}"))[0]))

    def _unspaced(self, token: Token) -> InvalidInputError:
        return InvalidInputError(f"Put a space around each keyword of the update, near {token.text[:60]}.")

    def _manage_graphs(self, tokens: list[Token]) -> tuple[list[Quad], list[Quad]]:
        verb, silent = tokens[0].keyword, any(token.keyword == "SILENT" for token in tokens)
        named = [graph for graph in self._store.graphs() if not is_system_graph(graph)]
        groups = {"DEFAULT": [DEFAULT_GRAPH], "NAMED": named, "ALL": [DEFAULT_GRAPH, *named]}
        graphs = [
            graph
            for token in tokens[1:]
            if token.keyword not in ("SILENT", "GRAPH", "TO")
            for graph in (groups[token.keyword] if token.keyword in groups else [self._iri(token)])
        ]
        if verb in ("CLEAR", "DROP"):
            return [quad for graph in graphs for quad in self._store.match(g=graph)], []
        if verb == "CREATE":
            if not silent and self._store.has(g=graphs[0]):
                raise ConflictError(f"The graph {graphs[0]} already exists. Use CREATE SILENT to allow that.")
            return [], []
        if verb not in ("ADD", "COPY", "MOVE"):
            raise self._unspaced(tokens[0])
        source, target = graphs
        quads = self._store.match(g=source)
        if source and not quads and not silent:
            raise ConflictError(f"There is no graph {source} to {verb.lower()}. Nothing was changed.")
        if source == target or (source and not quads):
            return [], []
        removed = (self._store.match(g=target) if verb != "ADD" else []) + (quads if verb == "MOVE" else [])
        return removed, [(s, p, o, target) for s, p, o, _ in quads]

    def _modify(self, tokens: list[Token]) -> tuple[list[Quad], list[Quad]]:
        graph, using, pattern, verb, index = DEFAULT_GRAPH, "", None, "", 0
        templates: dict[str, list[Token]] = {"DELETE": [], "INSERT": []}
        while index < len(tokens):
            token = tokens[index]
            if token.keyword in templates:
                verb = token.keyword
            elif token.keyword == "WITH":
                index += 1
                graph = self._iri(tokens[index])
            elif token.keyword == "USING":
                is_named = tokens[index + 1].keyword == "NAMED"
                index += 1 + is_named
                using += f" FROM {'NAMED ' * is_named}{self._iri(tokens[index])}"
            elif token.text == "{":
                end = closing_brace(tokens, index)
                if tokens[index - 1].keyword == "WHERE":
                    pattern = self._text[token.start : tokens[end].end]
                if tokens[index - 1].keyword != "WHERE" or index == 2:  # DELETE WHERE is its own template
                    templates[verb] = tokens[index : end + 1]
                index = end
            elif token.keyword not in ("DATA", "WHERE"):
                raise self._unspaced(token)
            index += 1
        deleted, inserted = (self._template(templates[name], graph) for name in ("DELETE", "INSERT"))
        removed: set[Quad] = set()
        added: set[Quad] = set()
        computed: dict[Term, Term] = defaultdict(fresh_blank_node)
        for solution in self._solutions(pattern, using, graph):
            for name, term in solution.items():
                if not is_settled(term):  # made by BNODE()
                    solution[name] = computed[term]
            self._fill(deleted, solution, removed)
            self._fill(inserted, solution, added)
        return list(normalise(removed)), list(normalise(added))

    def _solutions(self, pattern: str | None, using: str, graph: Term) -> Iterator[dict[Term, Term]]:
        if pattern is None:
            yield {}
            return
        dataset = dataset_arguments(self._update.dataset)
        if dataset and (using or graph):
            raise InvalidInputError("An update cannot have both USING or WITH and the protocol's dataset parameters.")
        if graph and not using:
            dataset = {"default_graph": to_oxigraph(graph)}
        solutions = self._query(self._store.oxigraph, f"SELECT *{using} WHERE {pattern}", **dataset)
        names = [Term(f"{_VARIABLE}{variable.value}>") for variable in solutions.variables]
        for solution in solutions:
            yield {
                name: Term(f"<<( {term} )>>") if isinstance(term, ox.Triple) else term_of(term)
                for name, term in zip(names, solution, strict=True)
                if term is not None
            }

    def _template(self, tokens: list[Token], graph: Term) -> list[Quad]:
        """Oxigraph parses the template for us, as data in which each variable is a special IRI."""
        if not tokens:
            return []
        pieces, at = [], tokens[0].start
        for token in tokens:
            if token.kind == "variable":
                pieces += [self._text[at : token.start], f"{_VARIABLE}{token.text[1:]}>"]
                at = token.end
        scratch = ox.Store()
        data = "".join(pieces) + self._text[at : tokens[-1].end]
        try:
            scratch.update(f"{self._prologue}INSERT DATA {data}", base_iri=self._update.sparql.base, prefixes=PREFIXES)
        except SyntaxError:
            raise InvalidInputError(
                "A template of the update has a literal as a subject. Nothing was changed."
            ) from None
        if any(isinstance(quad.object, ox.Triple) for quad in scratch):
            raise InvalidInputError("The update holds RDF 1.2 triple terms, which kglake does not store.")
        return [(s, p, o, g or graph) for s, p, o, g in map(from_oxigraph, scratch)]

    def _fill(self, template: list[Quad], solution: Mapping[Term, Term], kept: set[Quad]) -> None:
        fresh: dict[Term, Term] = defaultdict(fresh_blank_node)
        for quad in template:
            s, p, o, g = (fresh[term] if term[:1] == "_" else solution.get(term, term) for term in quad)
            if any(term.startswith(_VARIABLE) for term in (s, p, o, g)) or s[0] == '"' or p[0] != "<" or g[:1] == '"':
                continue  # the standard skips a triple that is unbound or illegal
            if any(term.startswith("<<") for term in (s, p, o, g)):
                raise InvalidInputError("The update makes RDF 1.2 triple terms, which kglake does not store.")
            if (s, p, o, g) not in kept:
                kept.add((s, p, o, g))
                self._room -= len(s) + len(p) + len(o) + len(g)
                if self._room < 0:
                    raise self._settings.passed("result_mb", "The update changes more than {} MB. Nothing was changed")
