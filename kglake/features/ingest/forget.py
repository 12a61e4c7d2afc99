"""`forget`: take a source out of the catalog. Its files are not touched, and its history stays."""

from __future__ import annotations

from kglake.access.reservations import reservation
from kglake.errors import NotFoundError
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.labels import Labels
from kglake.model.removed import unbury, unplace
from kglake.model.sources import Source, source_named, sources
from kglake.model.tree import stored_tree
from kglake.sources.files.caches import PROFILES
from kglake.store.marks import Asserted
from kglake.store.shacl.registry import Registry, drop
from kglake.store.terms import text_of
from kglake.store.vocabulary import DCAT, KGL


def erase_source(edit: Edit, source: Source) -> None:
    """Remove its resources, present and gone, with all that was said about them and every link to them."""
    draft = edit.draft
    # By the tree as well as by keeper, since a source that came from a dump has none.
    queue = [node.iri for node in stored_tree(draft.base, source)]
    resources = set(queue)
    for resource in queue:  # grows as it is walked
        fields = set(Asserted(draft.base).objects(resource, KGL.hasField)) - resources
        resources |= fields
        queue += fields
    resources.update(edit.claims.kept_by(source.origin()), [source.iri])
    for resource in resources:
        edit.claims.erase(resource)
        unbury(draft, resource)
    for directory in resources.intersection(Registry(draft.base).rules()):
        drop(draft, directory)
    links = [quad for resource in resources for quad in draft.base.match(o=resource) if quad[0] not in resources]
    # A warehouse keeps its design, and has the loss reviewed at its next sync.
    edit.claims.remove([quad for quad in links if not reservation(draft.base, quad)], veto=False)
    unplace(draft, resources)


@operation("POST", "/forget", role="admin")
def forget(session: Session, source: str, *, dry_run: bool = False) -> Outcome:
    """Remove a source and all that was said about its resources from the catalog."""
    with session.edit() as edit:
        found = source_named(edit.draft, source.strip("/"))
        if found is None:
            names = ", ".join(each.name for each in sources(edit.draft)) or "none"
            raise NotFoundError(
                f"There is no source {source!r}. The sources are: {names}. To drop part of one, use ingest --exclude."
            )
        erase_source(edit, found)
        Labels(edit.claims).tidy()
        parts = [s for s, p, _, g in edit.draft.removed if p == KGL.dataFileOf and not g]
        urls = [text_of(url) for part in parts for url in edit.draft.base.objects(part, DCAT.downloadURL)]
        outcome = edit.commit(f"Forget {found.name}", dry_run=dry_run)
    if urls and not dry_run:
        from kglake.sources.files.part_cache import PartCache

        PartCache(session.tenant.home.cache / PROFILES).drop(urls)
    return outcome
