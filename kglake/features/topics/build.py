"""Organizes a catalog. The home is free while that is worked out, and the result is one commit."""

from __future__ import annotations

import secrets
from collections import defaultdict
from datetime import UTC, datetime
from pathlib import PurePath

from kglake.cluster.connection import connected
from kglake.discovery.navigation import Dimension, Organization, leaf
from kglake.errors import ConflictError
from kglake.features.topics.features import Features, features_of
from kglake.features.topics.glossary import all_entries
from kglake.features.topics.inventory import Inventory, take_inventory
from kglake.features.topics.meanings import Meanings
from kglake.features.topics.rebuild import Rebuild
from kglake.features.topics.reports import Method, OrganizeReport
from kglake.features.topics.scores import organize_and_score, scored
from kglake.features.topics.settings import TopicSettings
from kglake.features.topics.state_triples import ORGANIZATION
from kglake.features.topics.states import states_of
from kglake.features.topics.topic_triples import quads_of
from kglake.features.topics.tree import Node, build_tree
from kglake.features.topics.vectors import Vectors
from kglake.kernel.operation import Session
from kglake.store.declarations import declare_used, tidy
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, Value, literal
from kglake.store.view import View
from kglake.store.vocabulary import AGENT, KGL, PROV, RDF, SKOS


def epoch_of(session: Session) -> str:
    with session.tenant.lease.hold() as repository:
        return repository.head.epoch


def refuse_purged(session: Session, epoch: str) -> None:
    """What was worked out before a purge may hold the purged value."""
    if epoch_of(session) != epoch:
        raise ConflictError("Nothing was stored, since the catalog was purged meanwhile. Run the command again.")


def some_tables(session: Session) -> Inventory:
    inventory = take_inventory(session)
    if not inventory.tables:
        raise ConflictError("The catalog has no tables. Add some with `kglake ingest`.")
    return inventory


def build(
    session: Session, method: Method, dimensions: int, seed: int, dry_run: bool, scheduler: str | None
) -> OrganizeReport:
    epoch, inventory = epoch_of(session), some_tables(session)
    with connected(scheduler, session.settings) as cluster:
        tables, vectors = inventory.tables, Vectors.of(session, download=True, cluster=cluster)
        features = features_of(inventory, vectors)
        organization, scores = organize_and_score(features.inputs, method, dimensions, seed, cluster)
        with session.read() as store:
            glossary = all_entries(store)
        meanings = Meanings(inventory, glossary, vectors)
        rebuild = Rebuild(session, tables)
        root = build_tree(meanings, rebuild.root)
    rebuild.keep_iris()
    scores["topics"] = scored("topics", features.inputs, _as_organization(root, features))

    scheme, model = ORGANIZATION[secrets.token_hex(8)], session.settings.of(TopicSettings).embedding_model
    values: dict[Term, Value] = {
        PROV.generatedAtTime: datetime.now(UTC),
        KGL.method: method,
        KGL.seed: seed,
        KGL.dimensions: len(organization.dimensions),
        KGL.embeddingModel: PurePath(model).name if PurePath(model).is_absolute() else model,
        KGL.effectiveness: scores[method].effectiveness,
        KGL.successProbability: scores[method].success_probability,
        KGL.treeEffectiveness: scores["topics"].effectiveness,
        KGL.clusteringEffectiveness: scores["clustering"].effectiveness,
        KGL.flatEffectiveness: scores["flat"].effectiveness,
    }
    said = [(RDF.type, KGL.Organization), (RDF.type, SKOS.ConceptScheme), (PROV.wasAttributedTo, AGENT[session.actor])]
    said += [*((p, literal(value)) for p, value in values.items()), *((KGL.drawsOn, table.iri) for table in tables)]
    quads = {(scheme, p, o, DEFAULT_GRAPH) for p, o in said} | {
        (KGL.Topics, PROV.wasDerivedFrom, scheme, DEFAULT_GRAPH)
    }
    quads.update(states_of(organization, features, tables).quads(scheme))

    commit = None if dry_run else _store(session, quads, rebuild, epoch)
    untagged = sum(not table.tags for table in tables)
    advice = f"{untagged:,} of {len(tables):,} tables have no tag. `kglake tag suggest` proposes some."
    warnings = inventory.warnings + ((advice,) if len(tables) > untagged > len(tables) / 5 else ())
    topics = [node for node in root.walk()[1:] if node.covered()]
    top, kept = tuple(it.label for it in root.narrower if it.label and it in topics), sum(bool(it.iri) for it in topics)
    return OrganizeReport(commit, len(tables), len(topics), kept, top, tuple(scores.values()), warnings)


def _store(session: Session, quads: set[Quad], rebuild: Rebuild, epoch: str) -> str | None:
    """It edits the whole catalog, since the last organization may be another admin's, and hidden from this one."""
    with session.edit_whole() as edit:
        refuse_purged(session, epoch)
        draft = edit.draft
        quads = quads | rebuild.quads(draft.base)
        # A table can have gone meanwhile.
        gone = {each for each in {o for _, p, o, _ in quads if p == KGL.member} if not draft.base.has(each, RDF.type)}
        quads = {quad for quad in quads if quad[2] not in gone or quad[1] in (KGL.drawsOn, KGL.shownBy)}
        old = _stored(draft.base)
        draft.remove(old - quads)
        draft.assert_quads(quads - old)
        declare_used(edit.claims)
        tidy(edit.claims)
        return edit.commit("Organize the lake").commit


def _stored(view: View) -> set[Quad]:
    quads = quads_of(view, [KGL.Topics, *view.subjects(SKOS.inScheme, KGL.Topics)])
    quads.update(view.match(KGL.Topics, PROV.wasDerivedFrom))
    for scheme in (each for each in view.subjects(RDF.type, KGL.Organization) if each in ORGANIZATION):
        quads.update(Asserted(view).match(scheme), view.match(g=scheme))
    return quads


def _as_organization(root: Node, features: Features) -> Organization:
    """A table is a state over its attributes."""
    children = defaultdict[str, list[str]](list)
    for row, table in enumerate(features.inputs.table.tolist()):
        children[f"table {table}"].append(leaf(row))
    names = {node: f"topic {number}" for number, node in enumerate(root.walk()) if node.covered()}
    for node, name in names.items():
        children[name] = [*filter(None, map(names.get, node.narrower)), *(f"table {row}" for row in node.tables)]
    return Organization((Dimension(names[root], dict(children)),))
