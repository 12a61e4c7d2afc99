"""Refuses a change that breaks the built-in shapes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

from kglake.errors import ShapeError
from kglake.store.builtin import shapes
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.shacl.data_graphs import Reading
from kglake.store.shacl.findings import Finding, expectation, own_messages
from kglake.store.shacl.focus import Focus, Targets, changed_triples
from kglake.store.shacl.paths import read_path
from kglake.store.terms import Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import SH, shorten

if TYPE_CHECKING:
    from kglake.store.shacl.examiner import Examiner

_SHOWN = 10


@dataclass(frozen=True, order=True)
class Violation:
    resource: str
    property: str
    expected: str
    found: str

    def __str__(self) -> str:
        return f"{self.resource}, property {self.property}: expected {self.expected}; found {self.found}"


@cache
def _targets() -> Targets:
    return Targets(shapes(), subclasses=False)


@cache
def _examiner() -> Examiner:
    from kglake.store.shacl.examiner import Examiner  # rdflib and pySHACL take half a second to import

    return Examiner(shapes(), _targets())


def _judge(view: View, focus: Focus) -> list[Violation]:
    found = _examiner().findings(Reading(view), focus) if focus else ()
    return sorted({_violation(finding.at or node, finding) for node, finding in found})


def _violation(node: Term, finding: Finding) -> Violation:
    path = read_path(shapes(), finding.path) if finding.path else None
    while path and path.parts:
        path = path.parts[0]
    expected = next(map(text_of, own_messages(shapes(), finding)), None) or expectation(shapes(), finding.shape)
    lacking = "more than one" if finding.component == SH.MaxCountConstraintComponent else "none"
    found = shorten(finding.value)[:200] if finding.value else lacking
    return Violation(shorten(node), shorten(Term(path.form)) if path else "(itself)", expected, found)


def violations(view: View) -> list[Violation]:
    """Every violation among the asserted triples of the default graph."""
    view = Asserted(view)
    return _judge(view, _targets().everywhere(view))


def enforce(draft: Draft) -> None:
    view = Asserted(draft)
    found = _judge(view, _targets().affected(view, changed_triples(draft)))
    if found:
        lines = [f"  {violation}" for violation in found[:_SHOWN]]
        if len(found) > _SHOWN:
            lines.append(f"  and {len(found) - _SHOWN} more")
        raise ShapeError("\n".join(["Nothing was stored, because the change breaks the catalog's shapes:", *lines]))
