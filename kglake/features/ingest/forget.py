"""Takes a source, or an external table or folder, out of the catalog. Its history stays."""

from __future__ import annotations

from collections.abc import Iterable

from kglake.access.reservations import reservation
from kglake.errors import NotFoundError
from kglake.features.health.measurements import erase_measurements
from kglake.features.ingest.databases import drop_views
from kglake.features.ingest.listings import withdraw_listings
from kglake.kernel.notices import with_notices
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.checks import results_on
from kglake.model.contracts import CONTRACT, erase_contract
from kglake.model.labels import Labels
from kglake.model.refs import Resolver, children, ref_of
from kglake.model.removed import retire_node, retire_source, retired_sources, unbury, unplace
from kglake.model.sources import Source, source_named, sources
from kglake.model.table_writer import TableWriter
from kglake.model.tree import stored_tree
from kglake.sources.files.caches import PROFILES
from kglake.store.marks import Asserted
from kglake.store.shacl.registry import Registry, drop
from kglake.store.terms import DEFAULT_GRAPH, Term, literal, text_of
from kglake.store.view import reachable
from kglake.store.vocabulary import DCAT, DQV, EXTERNAL, KGL, PLAN


def erase_source(edit: Edit, source: Source) -> None:
    """Its resources, present and gone. By the tree as well as by keeper, since a source from a dump has none."""
    nodes = [node.iri for node in stored_tree(edit.draft.base, source)]
    drop_views(edit, source.iri, set(), None)
    withdraw_listings(edit, source)
    _erase(edit, {*nodes, *edit.claims.kept_by(source.origin()), source.iri}, nodes)


def _erase(edit: Edit, resources: set[Term], tables: Iterable[Term]) -> None:
    """Remove these, and the tables' fields, with all that was said about them and every link to them."""
    draft = edit.draft
    resources |= reachable(tables, lambda each: Asserted(draft.base).objects(each, KGL.hasField))
    for contract, _, target, _ in draft.base.match(p=KGL.contractOn):
        if target in resources and contract in CONTRACT:
            erase_contract(edit.claims, contract)
    if draft.base.has(p=DQV.computedOn):
        resources |= {result for each in resources for result in results_on(draft.base, each)}
    erase_measurements(draft, resources)
    for resource in resources:
        edit.claims.erase(resource)
        unbury(draft, resource)
    for directory in resources.intersection(Registry(draft.base).rules()):
        drop(draft, directory)
    links = [quad for resource in resources for quad in draft.base.match(o=resource) if quad[0] not in resources]
    # A warehouse keeps its design, and has the loss reviewed at its next sync.
    edit.claims.remove([quad for quad in links if not reservation(draft.base, quad)], veto=False)
    plans = {plan for s, _, _, _ in links if s in PLAN for plan in draft.objects(s, KGL.inPlan)}
    edit.claims.add([(plan, KGL.lostEnds, literal(True), DEFAULT_GRAPH) for plan in plans])
    unplace(draft, resources)


@operation("POST", "/forget", role="admin")
@with_notices
def forget(session: Session, source: str, *, dry_run: bool = False) -> Outcome:
    """Remove a source, or an external table or folder, from the catalog, with all that was said about it."""
    with session.edit() as edit:
        found = source_named(edit.draft, source.strip("/"))
        found = found or next((it for it in retired_sources(edit.draft) if it.name == source.strip("/")), None)
        external = None if found else Resolver(edit.draft).path(source)
        if external and external in EXTERNAL:
            name, below = ref_of(edit.draft, external), reachable([external], lambda it: children(edit.draft, it))
            _erase(edit, set(), below)
            Labels(edit.claims).tidy()
            return edit.commit(f"Forget {name}", dry_run=dry_run)
        if found is None:
            names = ", ".join(each.name for each in sources(edit.draft)) or "none"
            raise NotFoundError(
                f"There is no source {source!r}. The sources are: {names}. To drop part of one, use ingest --exclude."
            )
        erase_source(edit, found)
        Labels(edit.claims).tidy()
        return _commit(session, edit, f"Forget {found.name}", dry_run)


@operation("POST", "/ingest/withdraw", role="admin")
@with_notices
def withdraw_source(session: Session, name: str, dry_run: bool = False) -> Outcome:
    """Remove a source as if a scan had found all of it gone. What people said of it holds again if it comes back."""
    with session.edit() as edit:
        if not (source := source_named(edit.draft, name, exactly=True)):
            raise NotFoundError(f"There is no source {name!r}.")
        writer = TableWriter(edit, source.origin())
        for node in stored_tree(edit.draft.base, source):
            writer.retire_fields(node.iri, Asserted(edit.draft).objects(node.iri, KGL.hasField))
            retire_node(edit.claims, source, node)
        withdraw_listings(edit, source)
        retire_source(edit.claims, source)
        return _commit(session, edit, f"Withdraw the source {name}", dry_run, observed=True)


def _commit(session: Session, edit: Edit, message: str, dry_run: bool, *, observed: bool = False) -> Outcome:
    """It also drops what the cache has of the files that went."""
    parts = [s for s, p, _, g in edit.draft.removed if p == KGL.dataFileOf and not g]
    urls = [text_of(url) for part in parts for url in edit.draft.base.objects(part, DCAT.downloadURL)]
    outcome = edit.commit(message, dry_run=dry_run, observed=observed)
    if urls and not dry_run:
        from kglake.sources.files.part_cache import PartCache

        PartCache(session.tenant.home.cache / PROFILES).drop(urls)
    return outcome
