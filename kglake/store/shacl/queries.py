"""The constraints of SHACL-SPARQL: their queries, what those read, and how they run on Oxigraph.

pySHACL would run them on rdflib, whose answers are not those of kglake's queries. It also leaves `$value` unbound for
0, false and the empty text, and has no `$shapesGraph`. Only a worker may `vet` or run one.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import product
from typing import Any

import pyoxigraph as ox

from kglake.errors import InvalidInputError
from kglake.settings import Settings
from kglake.store.shacl.focus import ANY, TRUE
from kglake.store.shacl.paths import read_path, spelled
from kglake.store.sparql.guard import Sparql
from kglake.store.sparql.lexer import Token, tokenize
from kglake.store.sparql.old_names import with_present_names
from kglake.store.store import Store
from kglake.store.terms import Term, literal, term_of, text_of, to_oxigraph
from kglake.store.view import View, reachable
from kglake.store.vocabulary import OWL, PREFIXES, RDF, RDFS, SH, shorten

SHAPES_GRAPH = Term("<urn:kglake:shapes-in-use>")
_ABOUT_SHAPES = {"shapesGraph", "currentShape"}
_PLACEHOLDER = re.compile(r"\{[?$](\w+)\}")


@dataclass(frozen=True)
class QueryConstraint:
    """`source` is the value of `sh:sparql`, and is empty for a component. `given` are the variables that never vary."""

    component: Term
    source: Term
    text: str
    is_ask: bool
    prefixes: dict[str, str]
    given: dict[str, Term]
    messages: tuple[Term, ...]

    @cached_property
    def _tokens(self) -> list[Token]:
        return tokenize(self.text)

    @cached_property
    def variables(self) -> set[str]:
        return {token.text[1:] for token in self._tokens if token.kind == "variable"}

    @cached_property
    def _prologue(self) -> str:
        return "".join(f"PREFIX {prefix}: <{base}> " for prefix, base in self.prefixes.items())

    def properties(self) -> set[Term]:
        """Every property that it may read, and more, since classes and values are not told from them. Or `ANY`."""
        tokens, bases = self._tokens, PREFIXES | self.prefixes
        found = {RDF.type for token in tokens if token.text == "a"}
        body = next((index for index, token in enumerate(tokens) if token.text == "{"), 0)
        for index, token in enumerate(tokens):
            prefix, colon, local = token.text.partition(":")
            if token.keyword == "BASE" or (token.kind != "string" and "\\" in token.text):
                return {ANY}
            if token.kind == "iri" and index > 1 and tokens[index - 2].keyword == "PREFIX":
                bases[tokens[index - 1].text[:-1]] = token.text[1:-1]
            elif token.kind == "iri":
                found.add(Term(token.text))
            elif token.kind == "word" and colon and prefix in bases:
                found.add(Term(f"<{bases[prefix]}{local}>"))
            elif body < index < len(tokens) - 2 and _is_open_property(*tokens[index - 1 : index + 3]):
                return {ANY}
        return found

    def vet(self, settings: Settings) -> None:
        """Refuse what no query may do, and what would undo the binding of `$this` (SHACL, appendix A)."""
        Sparql(self._prologue + self.text).vet(settings)
        bound, tokens, depth = self._bound_names, self._tokens, 0
        forms = (token.keyword for token in tokens if token.keyword in ("SELECT", "ASK", "CONSTRUCT", "DESCRIBE"))
        if next(forms, None) != (form := "ASK" if self.is_ask else "SELECT"):
            raise InvalidInputError(f"sh:{form.lower()} takes a query of the form {form}.")
        for index, token in enumerate(tokens):
            depth += (token.text == "{") - (token.text == "}")
            if token.keyword in ("MINUS", "VALUES"):
                raise InvalidInputError(f"a shape's query cannot use {token.keyword}. Use FILTER.")
            if token.text[1:] == "PATH" and token.kind == "variable":
                raise InvalidInputError("only the query of a shape with an sh:path can use $PATH.")
            if token.kind == "variable" and tokens[index - 1].keyword == "AS" and token.text[1:] in bound:
                raise InvalidInputError(f"a shape's query cannot assign {token.text}, which has a value already.")
            if token.keyword == "SELECT" and depth:
                end = next((at for at in range(index, len(tokens)) if tokens[at].text == "{"), index)
                selected = {each.text[1:] for each in tokens[index:end] if each.kind == "variable"}
                if lacking := sorted((bound & {"this", *self.variables}) - _ABOUT_SHAPES - selected):
                    raise InvalidInputError(f"a subquery of a shape must select ${lacking[0]} by name.")
        for text in (self._prologue + self.text, self._bound_text):
            Sparql(text).check_part("", 0, len(text))

    @cached_property
    def _bound_names(self) -> set[str]:
        return {"this", *self.given, *["value"] * self.is_ask}

    @cached_property
    def _bound_text(self) -> str:
        """Functions give the values, which so never become text, and LATERAL hands them to every inner group."""
        names = sorted(self._bound_names & self.variables)
        start = " ".join(f"BIND(<urn:kglake:bound:{name}>() AS ?{name})" for name in names)
        pieces, at, depth = [self._prologue], 0, 0
        for token in self._tokens:
            depth += (token.text == "{") - (token.text == "}")
            if (token.text, depth) in (("{", 1), ("}", 0)):
                pieces += [self.text[at : token.end], f" {start} LATERAL {{ " if depth else " }"]
                at = token.end
        return "".join(pieces) + self.text[at:]

    def solutions(self, store: Store, graph: Term, bindings: dict[str, Term]) -> list[dict[str, Term]]:
        """One for each fault, with all that was bound. An ASK query has one if it answers no."""
        bindings = self.given | bindings
        text = self._bound_text if graph else with_present_names(store, self._bound_text)
        Sparql(text).refuse_fetching()
        functions: Any = {
            ox.NamedNode(f"urn:kglake:bound:{name}"): partial(to_oxigraph, term) for name, term in bindings.items()
        }
        default: Any = to_oxigraph(graph)
        try:
            result: Any = store.oxigraph.query(
                text, prefixes=PREFIXES, default_graph=default, custom_functions=functions
            )
            if self.is_ask:
                return [] if result else [bindings]
            names = [variable.value for variable in result.variables]
            rows = [{name: term_of(row[name]) for name in names if row[name] is not None} for row in result]
        except (RuntimeError, SyntaxError) as error:
            raise InvalidInputError(f"a shape's query cannot be evaluated: {str(error)[:300]}.") from None
        if any(row.get("failure") == TRUE for row in rows):
            raise InvalidInputError(f"a shape's query reported a failure for {shorten(bindings['this'])[:200]}.")
        return [bindings | row for row in rows]

    def messages_for(self, solution: dict[str, Term]) -> tuple[Term, ...]:
        """With the values of the variables in the place of `{?name}` and `{$name}`."""

        def filled(found: re.Match[str]) -> str:
            return text_of(solution[found[1]]) if found[1] in solution else found[0]

        if "message" in solution and "message" not in self.given:
            return (solution["message"],)
        return tuple(
            Term(literal(_PLACEHOLDER.sub(filled, text_of(each))) + each[each.rindex('"') + 1 :])
            for each in self.messages
        )


def _is_open_property(before: Token, token: Token, after: Token, then: Token) -> bool:
    """Whether the token may be a variable in the place of a property, or start a negated set of properties."""

    def is_term(each: Token) -> bool:
        is_name = ":" in each.text or each.text in ("true", "false") or each.text.lstrip("-")[:1].isdigit()
        return each.kind in ("variable", "iri", "string", "language") or (each.kind == "word" and is_name)

    if not (is_term(before) or before.text in (";", "[", "]", ")", "/", "|", "^", "(")):
        return False
    if token.text == "!":
        starts_set = after.text == "(" and (then.text in ("a", "^") or then.kind == "iri" or ":" in then.text)
        return starts_set or after.text in ("a", "^") or (after.kind != "variable" and is_term(after))
    starts_number = after.text in ("+", ".") and then.text[:1].isdigit()
    return token.kind == "variable" and (is_term(after) or after.text in ("[", "(") or starts_number)


def _prefixes(shapes: View, holder: Term) -> dict[str, str]:
    """Those that `sh:prefixes` leads to outrank the other declarations, on which published shapes also rely."""
    own = reachable(shapes.objects(holder, SH.prefixes), lambda each: shapes.objects(each, OWL.imports))
    found = {}
    for _, _, declaration, _ in sorted(shapes.match(p=SH.declare), key=lambda quad: (quad[0] in own, quad)):
        prefix, base = shapes.object(declaration, SH.prefix), shapes.object(declaration, SH.namespace)
        if not prefix or not base:
            raise InvalidInputError("an sh:declare needs an sh:prefix and an sh:namespace.")
        found[text_of(prefix)] = text_of(base)
    return found


def _constraint(shapes: View, shape: Term, holder: Term, component: Term, given: dict[str, Term]) -> QueryConstraint:
    ask = shapes.object(holder, SH.ask) if component != SH.SPARQLConstraintComponent else None
    if not (query := ask or shapes.object(holder, SH.select)):
        raise InvalidInputError("an sh:sparql needs an sh:select, and a validator an sh:select or an sh:ask.")
    text = text_of(query)
    if path := shapes.object(shape, SH.path):
        for token in reversed([each for each in tokenize(text) if each.text in ("$PATH", "?PATH")]):
            text = text[: token.start] + spelled(read_path(shapes, path)) + text[token.end :]
    messages = next(filter(None, (shapes.objects(each, SH.message) for each in (shape, holder, component))), [])
    source = holder if component == SH.SPARQLConstraintComponent else Term("")
    given = given | {"currentShape": shape, "shapesGraph": SHAPES_GRAPH}
    prefixes = _prefixes(shapes, holder)
    return QueryConstraint(component, source, text, bool(ask), prefixes, given, tuple(sorted(messages)))


def query_constraints(shapes: View, shape: Term) -> Iterator[QueryConstraint]:
    """Those of its `sh:sparql`, and one for each use that it makes of a constraint component that the shapes define."""
    facts = shapes.describe(shape)
    for holder in facts[SH.sparql]:
        if not shapes.has(holder, SH.deactivated, TRUE):
            yield _constraint(shapes, shape, holder, SH.SPARQLConstraintComponent, {})
    kinds = reachable([SH.ConstraintComponent], lambda kind: shapes.subjects(RDFS.subClassOf, kind))
    for component in sorted({each for kind in kinds for each in shapes.subjects(RDF.type, kind) if each not in SH}):
        values, is_used = {}, True
        for parameter in shapes.objects(component, SH.parameter):
            p = shapes.object(parameter, SH.path) or Term("")
            if facts[p]:
                values[re.sub(r"(?s).*\W", "", text_of(p))] = facts[p]
            else:
                is_used = is_used and shapes.has(parameter, SH.optional, TRUE)
        kind = SH.propertyValidator if facts[SH.path] else SH.nodeValidator
        validator = shapes.object(component, kind) or shapes.object(component, SH.validator)
        for chosen in product(*values.values()) if values and is_used and validator else ():
            assert validator
            yield _constraint(shapes, shape, validator, component, dict(zip(values, chosen, strict=True)))
