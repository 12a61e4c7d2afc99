"""`check`: whether the log, the store, the inferences, the shapes and the managed content are as they should be."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import pyoxigraph as ox

from kglake.errors import StorageError
from kglake.features.uploads.content import ContentStore
from kglake.features.uploads.downloads import explained
from kglake.kernel.operation import Session, operation
from kglake.model.facts import Facts
from kglake.reasoning.built_in import recompute
from kglake.reasoning.feature_rules import given_by_features
from kglake.reasoning.findings import capped, inconsistencies
from kglake.reasoning.proofs import Prover
from kglake.reasoning.reasoner import reasoned_graphs, stored_form
from kglake.settings import Settings
from kglake.sources.files.objects import sha256_of
from kglake.store.builtin import ontology
from kglake.store.collector import collector_paused
from kglake.store.log import Log
from kglake.store.marks import Asserted, inferred_graph
from kglake.store.patch import to_nquads
from kglake.store.shacl.gate import violations
from kglake.store.sparql.messages import Call
from kglake.store.store import Store
from kglake.store.terms import Term, Triple, text_of
from kglake.store.vocabulary import CONTENT_GRAPH, DCAT, KGL, PROP, shorten

_SHOWN = 100
_REPAIR = "Run `kglake check --repair`."


@dataclass(frozen=True)
class CheckReport:
    """`triples` counts those of all graphs. `problems` are faults of the home, and `inconsistencies` of its content."""

    ok: bool
    commits: int
    triples: int
    problems: tuple[str, ...]
    inconsistencies: tuple[str, ...] = ()


@operation("POST", "/check", writes=False, role="operator")
def check(session: Session, *, full: bool = False, repair: bool = False) -> CheckReport:
    """Verify the log, compare the store with it, work the inferences out again, and validate every shape.

    With `full`, also compare the inferences with owlrl's, and managed content with its checksums and not only its
    sizes. With `repair`, first make the store again from the log, and commit any correction of the inferences.
    """
    with session.tenant.lease.hold() as repository:
        if repair:
            repository.rebuild()
            session.service.workers.stop_idle()
            session.tenant.drop_views()
            with repository.write() as draft:
                repository.commit(draft, session.actor, "Repair the inferences", afresh=True)
    audit = Call(_audit, (session.tenant.home.log, session.settings, full), is_audit=True)
    report: CheckReport = session.pool.call(audit)[0]
    lost = capped(_content_problems(session, full=full), _SHOWN, "files like these")
    return replace(report, ok=report.ok and not lost, problems=(*report.problems, *lost))


@collector_paused()
def _audit(store: Store, offset: int, log: Path, settings: Settings, full: bool) -> CheckReport:
    """On a checkpoint, so that writers go on meanwhile."""
    commits, expected = 0, set(to_nquads(ontology()).split(b"\n")[:-1])
    try:
        for record in Log(log).records(end=offset):
            patch = record.patch()
            expected.difference_update(patch.removed.split(b"\n")[:-1])
            expected.update(patch.added.split(b"\n")[:-1])
            commits += 1
    except StorageError as error:
        return CheckReport(False, commits, 0, (str(error),))
    problems: list[str] = []
    clashes: list[str] = []
    try:
        stored = set((store.oxigraph.dump(format=ox.RdfFormat.N_QUADS) or b"").split(b"\n")[:-1])
        for side, words in (
            (expected - stored, "lacks {} triples of"),
            (stored - expected, "has {} triples that are not in"),
        ):
            if side:
                problems.append(
                    f"The store {words.format(len(side))} the log, such as {min(side).decode()[:300]} {_REPAIR}"
                )
        graphs = reasoned_graphs(store)
        for graph in sorted(graphs):
            problems += _check_inferences(store, graph, settings, full, clashes)
        problems += map(str, violations(store))
    except (OSError, RuntimeError) as error:
        problems.append(f"The store cannot be read: {error}. {_REPAIR}")
    shown = capped(problems, _SHOWN, "problems"), capped(clashes, _SHOWN, "inconsistencies")
    return CheckReport(not problems and not clashes, commits, len(expected), *map(tuple, shown))


def _check_inferences(store: Store, graph: Term, settings: Settings, full: bool, clashes: list[str]) -> Iterator[str]:
    asserted = {quad[:3] for quad in Asserted(store).match(g=graph)}
    closure = recompute(asserted, replace(settings, inference_triples=10**9, inference_seconds=1e9))
    clashes += islice(inconsistencies(closure, Prover(closure, asserted.__contains__), asserted, graph), _SHOWN + 1)
    inferred = closure.facts.added - asserted
    plain, marks = stored_form(inferred, graph)
    stored = {quad[:3] for quad in store.match(g=inferred_graph(graph))}
    missing = {mark[:3] for mark in marks} - stored | {quad[:3] for quad in plain} - {
        quad[:3] for quad in store.match(g=graph)
    }
    where = graph or "The default graph"
    yield from _difference(missing, f"{where} lacks {{}} triples that follow", _REPAIR)
    yield from _difference(
        stored - {mark[:3] for mark in marks}, f"{where} has {{}} inferred triples that do not follow", _REPAIR
    )
    if full:
        from kglake.reasoning.oracle import inferred_by_owlrl, is_comparable

        # Lineage, path patterns and rules are no part of OWL, so owlrl is given what follows from them.
        heirs = {s for s, p, _ in asserted | inferred if p in (KGL.derivedFrom, KGL.copiedFrom)}
        inherited = {(s, p, o) for s, p, o in inferred if s in heirs and (p == KGL.effectiveTag or p in PROP)}
        inherited |= given_by_features(asserted) | closure.beyond_owl()
        ours, theirs = set(filter(is_comparable, inferred)) - inherited, inferred_by_owlrl(asserted | inherited)
        advice = "docs/reference/reasoning.md lists the differences that are intended."
        yield from _difference(theirs - ours, f"{where} lacks {{}} triples that owlrl infers", advice)
        yield from _difference(ours - theirs, f"{where} has {{}} triples that owlrl does not infer", advice)


def _difference(triples: Collection[Triple], words: str, advice: str) -> Iterator[str]:
    if triples:
        example = " ".join(map(shorten, min(triples)))[:300]
        yield f"{words.format(len(triples))}, such as {example}. {advice}"


def _content_problems(session: Session, *, full: bool) -> Iterator[str]:
    """The managed files whose content is lost or damaged: by size, or if `full` by checksum."""
    store = ContentStore(session)
    with session.read() as view:
        stored = [(quad, Facts(view, quad[0])) for quad in view.match(p=KGL.storedAs, g=CONTENT_GRAPH)]
    for quad, facts in stored:
        try:
            with store.open(text_of(quad[2])) as file:
                sha256 = sha256_of(file) if full else facts.get(KGL.sha256)
                found = file.seek(0, os.SEEK_END), sha256
            fault = "" if found == (facts.get(DCAT.byteSize, int), facts.get(KGL.sha256)) else "is damaged"
        except (OSError, StorageError) as error:
            fault = f"cannot be read ({explained(error)})"
        if fault:
            with session.read() as view:
                is_current = view.has(*quad)  # and not replaced meanwhile
            if is_current:
                yield f"The content of {facts.get(KGL.path)} {fault}. Restore a backup, or replace the file."
