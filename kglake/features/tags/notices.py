"""Says that a thesaurus which was written to a named graph gives no tags until it is imported."""

from __future__ import annotations

from collections.abc import Iterator

from kglake.kernel.operation import Session
from kglake.store.terms import text_of
from kglake.store.vocabulary import SKOS, is_system_graph


def notices(session: Session, commit: str) -> Iterator[str]:
    with session.lease.hold() as states, states.read() as view:
        named = (each for each in view.graphs() if each and not is_system_graph(each))
        if not (thesauri := {each for each in named if view.has(p=SKOS.prefLabel, g=each)}):
            return
        entry = states.index.commit(commit, states.head.offset)
        delta = states.between(entry.start, entry.end)
    for graph in sorted(thesauri & {g for side in (delta.added, delta.removed) for _, p, _, g in side if p in SKOS}):
        yield (
            f"The concepts in {graph} are tags only as an admin last imported them, with "
            f"`kglake import glossary --graph {text_of(graph)}`."
        )
