"""Refuses a change that breaks the built-in shapes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache

from kglake.errors import ShapeError
from kglake.store.builtin import shapes
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.shacl.focus import Targets, changed_triples
from kglake.store.terms import Term
from kglake.store.view import View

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


def _judge(view: View, focus: dict[Term, set[Term]]) -> list[Violation]:
    if not focus:
        return []
    from kglake.store.shacl.judge import judge  # rdflib and pySHACL take half a second to import

    return sorted({Violation(*result) for result in judge(shapes(), view, focus)})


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
