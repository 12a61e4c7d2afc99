"""kglake: a data-lake catalog whose record is an RDF graph. Start with `Lake.open`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kglake.errors import (
    ConflictError,
    InvalidInputError,
    KglakeError,
    LimitError,
    NotFoundError,
    ParseError,
    RefusedError,
    ShapeError,
    StorageError,
    UnavailableError,
)

if TYPE_CHECKING:
    from kglake.catalog.fields import FieldChange
    from kglake.catalog.reconcile import Move
    from kglake.catalog.recording import IngestReport
    from kglake.catalog.resources import Entry, Resource
    from kglake.catalog.tags import Tag
    from kglake.lake import Lake
    from kglake.operation import Outcome
    from kglake.rdf.backup import Backup
    from kglake.rdf.check import CheckReport
    from kglake.rdf.library import NamedQuery, Parameter
    from kglake.rdf.results import IRI, QueryResult
    from kglake.scan.descriptions import Dialect
    from kglake.scan.options import ReadOptions
    from kglake.timeline.changes import Change
    from kglake.timeline.diff import Diff, Statement
    from kglake.timeline.explain import Proof, Step
    from kglake.timeline.feed import Event, Feed
    from kglake.timeline.history import Commit
    from kglake.timeline.purge import PurgeReport

__version__ = "0.1.0"

__all__ = [
    "IRI",
    "Backup",
    "Change",
    "CheckReport",
    "Commit",
    "ConflictError",
    "Dialect",
    "Diff",
    "Entry",
    "Event",
    "Feed",
    "FieldChange",
    "IngestReport",
    "InvalidInputError",
    "KglakeError",
    "Lake",
    "LimitError",
    "Move",
    "NamedQuery",
    "NotFoundError",
    "Outcome",
    "Parameter",
    "ParseError",
    "Proof",
    "PurgeReport",
    "QueryResult",
    "ReadOptions",
    "RefusedError",
    "Resource",
    "ShapeError",
    "Statement",
    "Step",
    "StorageError",
    "Tag",
    "UnavailableError",
]

# Imported on first use, so that `import kglake` loads no heavy library.
_MODULES = {
    "catalog.fields": ("FieldChange",),
    "catalog.reconcile": ("Move",),
    "catalog.recording": ("IngestReport",),
    "catalog.resources": ("Entry", "Resource"),
    "catalog.tags": ("Tag",),
    "lake": ("Lake",),
    "operation": ("Outcome",),
    "rdf.backup": ("Backup",),
    "rdf.check": ("CheckReport",),
    "rdf.library": ("NamedQuery", "Parameter"),
    "rdf.results": ("IRI", "QueryResult"),
    "scan.descriptions": ("Dialect",),
    "scan.options": ("ReadOptions",),
    "timeline.changes": ("Change",),
    "timeline.diff": ("Diff", "Statement"),
    "timeline.explain": ("Proof", "Step"),
    "timeline.feed": ("Event", "Feed"),
    "timeline.history": ("Commit",),
    "timeline.purge": ("PurgeReport",),
}


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"kglake.{module}"), name)
    raise AttributeError(f"module 'kglake' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
