"""Tells what the catalog knows for itself from what it only heard from a system, and so must not echo."""

from __future__ import annotations

from kglake.features.lineage.names import is_in_flight
from kglake.model.remotes import origin_of
from kglake.store.terms import Term, encode
from kglake.store.view import View, reachable
from kglake.store.vocabulary import EXTERNAL, KGL, ORIGIN, ORIGINS_GRAPH, PIPELINE, RDF, SKOS

_ROLES = {KGL.derivedFrom: KGL.input, KGL.influencedBy: KGL.indirectInput}
_PEOPLE = ORIGIN["people"]


def pipeline_prefix(system: str) -> str:
    """A namespace is encoded, so no other pipeline's IRI has a second colon here."""
    return f"{PIPELINE['remote'][:-1]}:{system}/"


def pipeline_of(system: str, id: str) -> Term:
    return Term(f"{pipeline_prefix(system)}{encode(id)}>")


class Own:
    """With `echoes`, as for an export, what was heard counts as known."""

    def __init__(self, view: View, system: str, *, echoes: bool = False) -> None:
        self._view, self._origin, self._pipelines = view, origin_of(system), pipeline_prefix(system)
        self._echoes = echoes

    def is_heard(self, s: Term, p: Term, o: Term) -> bool:
        """Whether the system alone asserts this triple."""
        if self._echoes:
            return False
        graphs = {quad[3] for quad in self._view.match(s, p, o, None)} - {""}
        return (graphs or {self._view.object(s, KGL.keptBy, ORIGINS_GRAPH) or _PEOPLE}) == {self._origin}

    def is_theirs(self, resource: Term) -> bool:
        """Whether it is outside the lake, and the system told of it."""
        view = self._view
        return resource in EXTERNAL and (
            view.has(resource, KGL.keptBy, self._origin, ORIGINS_GRAPH) or view.has(resource, RDF.type, g=self._origin)
        )

    def knows_tag(self, tag: Term) -> bool:
        """Whether anyone but the system gives this tag, or puts another under it."""
        uses = ((s, p) for p in (KGL.tag, SKOS.broader) for s in self._view.subjects(p, tag))
        return any(not self.is_heard(s, p, tag) for s, p in uses)

    def implied(self, tags: set[Term]) -> set[Term]:
        """These, and those above them in the system's own hierarchy."""
        view = self._view
        return reachable(
            tags, lambda it: [o for o in view.objects(it, SKOS.broader) if self.is_heard(it, SKOS.broader, o)]
        )

    def is_carried(self, target: Term, tag: Term) -> bool:
        """Whether the tag reaches the target only from the system's own tags, along the system's own lineage."""
        view, queue, seen = self._view, [target], {target}
        for here in queue:  # grows as it is walked
            assigned = set(view.objects(here, KGL.tag))
            heard = {each for each in assigned if self.is_heard(here, KGL.tag, each)}
            is_theirs = tag in self.implied(heard)
            giving = assigned - heard if is_theirs else assigned
            if tag in reachable(giving, lambda it: view.objects(it, SKOS.broader)):
                return False
            sources = [it for it in view.objects(here, KGL.derivedFrom) if view.has(it, KGL.effectiveTag, tag)]
            if not (is_theirs or sources) or not all(self._is_heard_edge(here, KGL.derivedFrom, it) for it in sources):
                return False
            queue += set(sources) - seen
            seen.update(sources)
        return True

    def _is_heard_edge(self, target: Term, edge: Term, source: Term) -> bool:
        view = self._view
        steps = [step for step in view.subjects(KGL.output, target) if view.has(step, _ROLES[edge], source)]
        pipelines = [
            each
            for step in steps
            for plan in view.objects(step, KGL.inPlan)
            for each in view.objects(plan, KGL.pipeline)
        ]
        is_theirs = bool(pipelines) and all(each.startswith(self._pipelines) for each in pipelines)
        return is_theirs and not view.has(target, edge, source, _PEOPLE)

    def sources(self, target: Term) -> tuple[set[Term], set[Term]]:
        """What it is derived from and influenced by, looking through the fields that exist only in flight."""
        found: tuple[set[Term], set[Term]] = (set(), set())
        queue = [(target, False)]
        seen = set(queue)
        for here, was_indirect in queue:  # grows as it is walked
            for edge in _ROLES:
                is_indirect = was_indirect or edge == KGL.influencedBy
                for source in self._view.objects(here, edge):
                    if not is_in_flight(source):
                        if self._echoes or not self._is_heard_edge(here, edge, source):
                            found[is_indirect].add(source)
                    elif (source, is_indirect) not in seen:
                        seen.add((source, is_indirect))
                        queue.append((source, is_indirect))
        return found
