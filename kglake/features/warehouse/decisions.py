"""The queue of events that wait for a designer, and what was decided."""

from __future__ import annotations

from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, Literal, TypeAlias

from kglake.features.warehouse.design.model import Design
from kglake.features.warehouse.events.event import Event, Severity
from kglake.model.refs import ref_of
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, RDF, RDFS

DecisionState: TypeAlias = Literal["waiting", "approved", "rejected", "superseded"]

_CATALOGED = ("<urn:kglake:resource:", "<urn:kglake:file:", "<urn:kglake:external:")


@dataclass(frozen=True)
class Review:
    """An event that a policy has a designer validate. The processes that it `holds` do not run while it waits.

    If approved, it `empties` some of its `requirements`. In a dry run its `id` is the one that it would get.
    """

    id: int
    state: DecisionState
    summary: str
    severity: Severity
    policy: str
    holds: tuple[str, ...]
    requirements: tuple[str, ...]
    raised: datetime
    decided: datetime | None = None
    decided_by: str | None = None
    reason: str | None = None
    empties: tuple[str, ...] = ()


@dataclass(frozen=True)
class Queued:
    """`synced_after` is the warehouse's mark from before the event.

    A rejection has `lapsed` for the processes that were run or rewritten since.
    """

    review: Review
    event: Event
    synced_after: str | None = None
    lapsed: tuple[str, ...] = ()

    def shown(self, view: View) -> Review:
        """With the present name of its table or field, if its summary lacks that and the reader may know it."""
        name = ref_of(view, self.event.subject) if self.event.subject.startswith(_CATALOGED) else ""
        summary = self.review.summary
        return self.review if name in summary else replace(self.review, summary=f"{summary} ({name})")


def read_queue(view: View, design: Design) -> dict[int, Queued]:
    found = {}
    for node in view.subjects(RDF.type, KGL.Decision):
        said = view.describe(node)
        if design.iri in said[KGL.inWarehouse]:
            texts: dict[Term, Any] = {p: text_of(min(values)) for p, values in said.items() if values}
            lists = (KGL.holds, KGL.concerns, KGL.empties, KGL.lapsedFor)
            holds, needs, empties, lapsed = (tuple(sorted(map(text_of, said[p]))) for p in lists)
            times = [datetime.fromisoformat(texts[p]) if p in texts else None for p in (DCT.created, DCT.modified)]
            assert times[0]
            review = Review(
                int(texts[KGL.position]), texts[KGL.decisionState], texts[RDFS.label], texts[KGL.severity],
                texts[KGL.policy], holds, needs, times[0], times[1], texts.get(KGL.decidedBy), texts.get(RDFS.comment),
                empties,
            )  # fmt: skip
            action, construct = texts[KGL.event].split()
            subject = min(said[KGL.denotes], default="")  # none if it is hidden from the reader
            successor = min(said[KGL.renamedTo], default=None)
            event = Event(action, construct, Term(subject), texts.get(KGL.inSource, ""), successor=successor)
            found[review.id] = Queued(review, event, texts.get(KGL.syncedAfter), lapsed)
    return dict(sorted(found.items()))


def queued_quads(design: Design, queued: Queued) -> set[Quad]:
    review, event = queued.review, queued.event
    values = [
        (KGL.position, review.id), (KGL.decisionState, review.state), (RDFS.label, review.summary),
        (KGL.severity, review.severity), (KGL.policy, review.policy), (DCT.created, review.raised),
        (DCT.modified, review.decided), (KGL.decidedBy, review.decided_by), (RDFS.comment, review.reason),
        (KGL.event, f"{event.action} {event.construct}"), (KGL.inSource, event.source),
        (KGL.syncedAfter, queued.synced_after),
        *((KGL.empties, each) for each in review.empties), *((KGL.lapsedFor, each) for each in queued.lapsed),
        *((KGL.holds, each) for each in review.holds), *((KGL.concerns, each) for each in review.requirements),
    ]  # fmt: skip
    pairs = [(RDF.type, KGL.Decision), (KGL.inWarehouse, design.iri), (KGL.denotes, event.subject)]
    pairs += [(KGL.renamedTo, event.successor)] if event.successor else []
    pairs += [(p, literal(value)) for p, value in values if value]
    return {(design.part("decision", str(review.id)), p, o, DEFAULT_GRAPH) for p, o in pairs}
