"""The values that a scan or an upload sampled from a text field."""

from __future__ import annotations

from kglake.access.sampled import sampled_values
from kglake.graph.terms import Term, literal
from kglake.graph.view import View
from kglake.graph.vocabulary import KGL

_TEXT = literal("string")


def sample_of(view: View, field: Term) -> tuple[str, ...]:
    """Up to 100 distinct values, of which any prefix is a uniform sample. None of a sensitive field, or of no text."""
    values = sampled_values(view, field)
    return values if values and view.has(field, KGL.dataType, _TEXT) else ()
