"""Reads the rules of SHACL Advanced Features into clauses, inside a worker: one for each rule and target."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from itertools import count

from kglake.errors import InvalidInputError
from kglake.features.rules.constructs import read_construct
from kglake.reasoning.clauses import Clause
from kglake.settings import Settings
from kglake.store.terms import Term, Triple, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import OWL, RDF, RDFS, SH, shorten

_THIS = Term("?this")
_TRUE = literal(True)
_LONGEST_PATH = 10


def read_shacl_rules(graph: View, settings: Settings) -> list[Clause]:
    if not graph.has(p=SH.rule):
        raise InvalidInputError("it has no sh:rule. A rule is a SHACL rule, or a SPARQL CONSTRUCT.")
    clauses = []
    for shape, _, rule, _ in sorted(graph.match(p=SH.rule)):
        if graph.has(shape, SH.deactivated, _TRUE) or graph.has(rule, SH.deactivated, _TRUE):
            continue
        if graph.has(rule, SH.condition):
            raise InvalidInputError(
                "a rule cannot have a sh:condition, since a shape can ask what is absent. State the condition as "
                "triple patterns in a sh:SPARQLRule."
            )
        if query := graph.object(rule, SH.construct):
            clause = read_construct(_prologue(graph, rule) + text_of(query), settings)
        elif graph.has(rule, SH.predicate):
            clause = _triple_rule(graph, rule)
        else:
            raise InvalidInputError("a sh:rule must be a sh:SPARQLRule with a sh:construct, or a sh:TripleRule.")
        clauses += _aimed(graph, shape, clause)
    if not clauses:
        raise InvalidInputError("all its rules are deactivated. To stop a rule, run `kglake rule remove`.")
    return clauses


def _prologue(graph: View, rule: Term) -> str:
    """On one line, so that errors have the query's own line numbers."""
    holders = reachable(graph.objects(rule, SH.prefixes), lambda each: graph.objects(each, OWL.imports))
    return "".join(
        f"PREFIX {text_of(prefix)}: <{text_of(namespace)}> "
        for holder in sorted(holders)
        for each in graph.objects(holder, SH.declare)
        for prefix in graph.objects(each, SH.prefix)
        for namespace in graph.objects(each, SH.namespace)
    )


def _aimed(graph: View, shape: Term, clause: Clause) -> list[Clause]:
    if graph.has(shape, SH.target):
        raise InvalidInputError("a rule cannot have a sh:target. Use sh:targetClass, and triple patterns for the rest.")
    other = Term("?_target")
    is_class = any(graph.has(shape, RDF.type, kind) for kind in (RDFS.Class, OWL.Class))
    patterns = [
        *((_THIS, RDF.type, each) for each in graph.objects(shape, SH.targetClass) + [shape] * is_class),
        *((_THIS, each, other) for each in graph.objects(shape, SH.targetSubjectsOf)),
        *((other, each, _THIS) for each in graph.objects(shape, SH.targetObjectsOf)),
    ]
    aimed = [replace(clause, body=(pattern, *clause.body)) for pattern in patterns]
    aimed += [clause.with_values({_THIS: node}) for node in graph.objects(shape, SH.targetNode)]
    if not aimed:
        raise InvalidInputError(f"the shape {shorten(shape)} has no target. Add one, such as sh:targetClass kgl:Table.")
    return aimed


def _triple_rule(graph: View, rule: Term) -> Clause:
    body: list[Triple] = []
    unused = (Term(f"?_{number}") for number in count(1))

    def value(role: Term) -> Term:
        if len(nodes := graph.objects(rule, role)) != 1:
            raise InvalidInputError(f"a sh:TripleRule needs exactly one {shorten(role)}.")
        if nodes[0][0] != "_":
            return _THIS if nodes[0] == SH.this else nodes[0]
        said = graph.match(nodes[0])
        if [quad[1] for quad in said] != [SH.path]:
            raise InvalidInputError(f"the {shorten(role)} of a rule must be sh:this, a constant or [ sh:path ... ].")
        here = _THIS
        for predicate, is_forwards in _steps(graph, said[0][2]):
            there = next(unused)
            body.append((here, predicate, there) if is_forwards else (there, predicate, here))
            here = there
        return here

    head = value(SH.subject), value(SH.predicate), value(SH.object)
    return Clause((head,), tuple(body))


def _steps(graph: View, path: Term, depth: int = 0) -> Iterator[tuple[Term, bool]]:
    """Each property of a path, and whether it is followed forwards."""
    first, rest, inverse = (graph.object(path, each) for each in (RDF.first, RDF.rest, SH.inversePath))
    if path[0] == "<":
        yield from [] if path == RDF.nil else [(path, True)]
    elif depth < _LONGEST_PATH and first and rest:
        yield from (*_steps(graph, first, depth + 1), *_steps(graph, rest, depth + 1))
    elif depth < _LONGEST_PATH and inverse:
        yield from ((each, not is_forwards) for each, is_forwards in reversed([*_steps(graph, inverse, depth + 1)]))
    else:
        raise InvalidInputError(f"a rule's path is a property, an inverse, or a sequence of up to {_LONGEST_PATH}.")
