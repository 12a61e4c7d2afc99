"""`validate`: checks a graph against shapes that are not installed, and gives SHACL's report."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kglake.errors import InvalidInputError, LimitError, NotFoundError
from kglake.features.schemas.documents import read_all_shapes, vet_queries
from kglake.kernel.operation import Session, operation
from kglake.settings import MEGABYTE, Settings
from kglake.store.documents import Document
from kglake.store.public_iris import PublicIris
from kglake.store.shacl.data_graphs import worker_reading
from kglake.store.shacl.findings import Finding, name_in, own_messages, path_name, wording
from kglake.store.shacl.registry import Shapes
from kglake.store.shacl.turtle import to_turtle
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, Triple, iri, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import RDF, SH, shorten

# About what a result takes as JSON and as Turtle together.
_RESULT_BYTES = 1_500


@dataclass(frozen=True)
class ValidationResult:
    """`focus`, `value`, `shape` and `component` are spelled as in N-Triples, and `path` as in SPARQL.

    `ref` names the focus node for people. `severity` is Violation, Warning, Info or an IRI. `paths` are the ways
    through the graph that bring it about.
    """

    ref: str
    message: str
    severity: str
    focus: str
    path: str | None
    value: str | None
    shape: str
    component: str
    paths: tuple[str, ...]


@dataclass(frozen=True)
class ValidationReport:
    """It `conforms` only if there is no result at all. `violations` counts those that are no Warning or Info.

    `turtle` is the standard `sh:ValidationReport`. `warnings` are about the shapes themselves.
    """

    conforms: bool
    violations: int
    results: tuple[ValidationResult, ...]
    turtle: str
    warnings: tuple[str, ...]


@operation("POST", "/validate", writes=False)
def validate(session: Session, shapes: Sequence[Document], graph: str = "default") -> ValidationReport:
    """Check the catalog with its inferences, or a named graph, against the SHACL shapes in RDF files."""
    if not shapes:
        raise InvalidInputError("Give one or more files of shapes.")
    target = DEFAULT_GRAPH if graph == "default" else PublicIris.of(session.settings).stored(iri(graph))
    return session.pool.validate(_validate, list(shapes), target, session.settings)


def _validate(store: Store, documents: list[Document], graph: Term, settings: Settings) -> ValidationReport:
    from kglake.store.shacl.trails import Trails  # it needs pySHACL, which is slow to import

    if graph and not store.has(g=graph):
        raise NotFoundError(f"There is no graph {graph}. Load one with `kglake load FILE --graph IRI`.")
    shapes, name, warnings = read_all_shapes(documents, settings)
    found: list[tuple[Term, Finding]] = []
    with worker_reading(store, graph=graph) as data:
        vet_queries(store, shapes.triples, name, settings)
        if not (focus := shapes.targets.everywhere(data)):
            warnings.append("No shape's target is in the graph, so nothing was checked.")
        try:
            for node, finding in shapes.examiner.findings(data, focus):
                found.append((finding.at or node, finding._replace(at=Term(""))))
                if len(found) * _RESULT_BYTES > settings.result_mb * MEGABYTE:
                    raise settings.passed("result_mb", "The report is larger than {} MB")
        except InvalidInputError as error:
            raise InvalidInputError(f"{name}: {error}") from None
        except RecursionError:
            raise LimitError(f"{name}: a recursive shape leads too far. Try sh:oneOrMorePath.") from None
        found.sort()
        trails = Trails(shapes.examiner, data)
        results = [_result(shapes, data, node, finding, trails.of(node, finding)) for node, finding in found]
    turtle = to_turtle(set(_report(shapes.view, found, results)))
    violations = sum(finding.binds for _, finding in found)
    ordered = tuple(sorted(results, key=lambda each: (each.ref, each.message)))
    return ValidationReport(not found, violations, ordered, turtle, tuple(warnings))


def _result(shapes: Shapes, data: View, node: Term, finding: Finding, paths: tuple[str, ...]) -> ValidationResult:
    return ValidationResult(
        ref=name_in(data, node),
        message=wording(shapes.view, data, finding),
        severity=SH(finding.severity) if finding.severity in SH else text_of(finding.severity),
        focus=node,
        path=path_name(shapes.view, finding.path, shorten) or None,
        value=finding.value or None,
        shape=finding.shape,
        component=finding.component,
        paths=paths,
    )


def _report(shapes: View, found: list[tuple[Term, Finding]], results: list[ValidationResult]) -> Iterator[Triple]:
    report = Term("_:report")
    yield from ((report, RDF.type, SH.ValidationReport), (report, SH.conforms, literal(not found)))
    for number, ((node, finding), told) in enumerate(zip(found, results, strict=True)):
        result = Term(f"_:result{number:09}")
        path = Term(f"{finding.path}r{number}") if finding.path[:1] == "_" else finding.path
        said = {
            RDF.type: SH.ValidationResult, SH.focusNode: node, SH.resultPath: path, SH.value: finding.value,
            SH.sourceShape: finding.shape, SH.sourceConstraintComponent: finding.component,
            SH.sourceConstraint: finding.constraint, SH.resultSeverity: finding.severity,
        }  # fmt: skip
        yield report, SH.result, result
        yield from ((result, p, o) for p, o in said.items() if o)
        yield from ((result, SH.resultMessage, it) for it in own_messages(shapes, finding) or [literal(told.message)])
        if path != finding.path:  # each result has a copy of its own, which is then written in place
            for part in reachable([finding.path], lambda it: (o for _, o in _form(shapes, it) if o[0] == "_")):
                for p, o in _form(shapes, part):
                    yield Term(f"{part}r{number}"), p, Term(f"{o}r{number}") if o[0] == "_" else o


def _form(shapes: View, path: Term) -> list[Pair]:
    """What makes a node a part of a path. A list is a sequence, whatever else is said of it."""
    said = [(p, o) for _, p, o, _ in shapes.match(path)]
    return [pair for pair in said if pair[0] in (RDF.first, RDF.rest)] or [pair for pair in said if pair[0] in SH]
