"""`changeset diff`: the changeset that leads from one dump or state to another, and its spelling as files."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import quote

from kglake.errors import InvalidInputError
from kglake.features.changesets.memory import graph_of
from kglake.kernel.operation import Session, operation
from kglake.store.documents import Document, parse_all
from kglake.store.literals import normalise
from kglake.store.patch import Patch, to_nquads
from kglake.store.terms import DEFAULT_GRAPH, Quad


@dataclass(frozen=True)
class ChangesetDiff:
    """Each triple is a sorted line of N-Triples, or of N-Quads if a dump has it in a named graph."""

    added: tuple[str, ...]
    removed: tuple[str, ...]


def diff_of(added: Iterable[Quad], removed: Iterable[Quad]) -> ChangesetDiff:
    return ChangesetDiff(*(tuple(to_nquads(sorted(side)).decode().split("\n")[:-1]) for side in (added, removed)))


@operation("POST", "/changesets/diff", writes=False)
def diff_dumps(session: Session, files: Sequence[Document], source: str | None = None) -> ChangesetDiff:
    """Compare two RDF files, the old and then the new. Blank nodes are named as in the `source`'s mirror."""
    if len(files) != 2:
        raise InvalidInputError(f"Send two files, the old dump and then the new, and not {len(files)}.")
    graph = graph_of(source)
    base = "file:///" + quote(files[0].name.lstrip("/"))  # one for both, or every relative IRI would differ
    old, new = (set(normalise(parse_all([file], session.settings, None, graph, base))) for file in files)
    if graph:
        old, new = ({(s, p, o, DEFAULT_GRAPH) for s, p, o, _ in side} for side in (old, new))
    return diff_of(new - old, old - new)


def _patch(diff: ChangesetDiff) -> Patch:
    return Patch(*("".join(f"{line}\n" for line in side).encode() for side in (diff.removed, diff.added)))


def as_patch(diff: ChangesetDiff) -> bytes:
    return _patch(diff).to_rdf_patch()


def as_files(diff: ChangesetDiff) -> dict[str, bytes]:
    patch = _patch(diff)
    extension = "nq" if any(quad[3] for side in patch.quads() for quad in side) else "nt"
    return {f"removed.{extension}": patch.removed, f"added.{extension}": patch.added}
