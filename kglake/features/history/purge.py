"""`purge`: erase a value, or the samples that are no longer served, from the catalog and every byte of its home.

It replaces the value and deletes no triple. Each commit thus stays valid, and so do history, shapes and inferences.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, replace

from kglake.access.sampled import unquoted
from kglake.errors import ConflictError, InvalidInputError
from kglake.features.history.redaction import Redactor
from kglake.kernel.operation import Session, operation
from kglake.kernel.tenant import Tenant
from kglake.sources.files.caches import empty_scan_caches
from kglake.store.log import encode_record
from kglake.store.patch import Patch
from kglake.store.terms import Quad, Term
from kglake.store.view import View
from kglake.store.vocabulary import KGL, SAMPLES_GRAPH, SKETCHES_GRAPH

_SHOWN = 20
_ELSEWHERE = (
    "Backups and dumps made before now still hold the value: replace them. So may the lake's own files, whose names "
    "and headers the next scan reads again, and the content of managed files, until they are deleted."
)
_SKETCHES = "`similar` and `organize` lack the sketches of each source's values until its next `kglake ingest`."
_IN_BACKUPS = "Backups made before now still hold the samples: replace them. Dumps may hold the warnings."


@dataclass(frozen=True)
class PurgeReport:
    """`commits` were rewritten, and `occurrences` counts the different texts and IRIs that held the value.

    Only a dry run lists `examples` of those. A purge of samples counts samples and warnings, and lists none.
    """

    commit: str | None
    commits: int
    occurrences: int
    examples: tuple[str, ...]
    warnings: tuple[str, ...]


@operation("POST", "/purge", role="operator")
def purge(
    session: Session, value: str | None = None, force: bool = False, dry_run: bool = False, samples: bool = False
) -> PurgeReport:
    """Replace a value by a random token in every literal, IRI, message and actor's name of every commit.

    This cannot be undone, so it needs `force` if the value also occurs inside longer words. With `samples` and no
    value, erase from every tenant's log the samples that are no longer served, and the cells that old warnings quote.
    """
    if samples == (value is not None):
        raise InvalidInputError("Give either a value to purge, or --samples.")
    if value is not None:
        return _purge_value(session, value, force=force, dry_run=dry_run)
    reports = {each.name: _purge_samples(session, each, dry_run=dry_run) for each in session.service.tenants()}
    commit = reports[session.tenant.name].commit or next(filter(None, (it.commit for it in reports.values())), None)
    commits, count = sum(it.commits for it in reports.values()), sum(it.occurrences for it in reports.values())
    return PurgeReport(commit, commits, count, (), (_IN_BACKUPS,) if commits else ())


def _purge_samples(session: Session, tenant: Tenant, *, dry_run: bool) -> PurgeReport:
    with tenant.lease.hold() as repository, repository.write() as draft:
        eraser, records, rewritten, commit = Eraser(draft.base), [], 0, None
        for record in repository.log.records(end=repository.head.offset):
            clean = eraser.patch(patch := record.patch())
            records.append(encode_record(record.header, clean))
            rewritten += clean != patch
        if not dry_run:
            empty_scan_caches(tenant.home.cache)
        if rewritten and not dry_run:
            session.service.workers.stop_idle()
            tenant.drop_views()
            with tenant.sketches.spared():
                repository.rewrite(records)
            commit = repository.infer_afresh(session.actor, "Purge samples")
        return PurgeReport(commit, rewritten, len(eraser.erased), (), ())


def _purge_value(session: Session, value: str, *, force: bool, dry_run: bool) -> PurgeReport:
    redactor = Redactor(value)
    roll = session.service.roll()
    for user in roll.users.values() if roll else ():
        if user.tenant == session.tenant.name and not user.is_removed and Redactor(value).text(user.name) != user.name:
            raise ConflictError(f"The value is in the name of the account {user.name}. Remove that account first.")
    with session.tenant.lease.hold() as repository, repository.write() as draft:
        records, rewritten = [], 0
        for record in repository.log.records(end=repository.head.offset):
            patch, header = record.patch(), record.header
            clean = Patch.of(*(map(redactor.quad, side) for side in patch.quads()))
            cleaned = replace(header, actor=redactor.text(header.actor), message=redactor.text(header.message))
            records.append(encode_record(cleaned, clean))
            rewritten += (clean, cleaned) != (patch, header)
        count, warnings = len(redactor.changed), [_ELSEWHERE]
        if redactor.left:
            terms = ", ".join(sorted(redactor.left)[:5])
            warnings.append(f"The value stays in IRIs of standard vocabularies, which are never changed: {terms}.")
        if redactor.within_words and not force:
            examples = ", ".join(repr(text[:80]) for text in sorted(redactor.within_words)[:5])
            warnings.append(f"The value also occurs inside longer words, as in {examples}. --force purges those too.")
            if not dry_run:
                raise ConflictError(f"Nothing was changed. {warnings[-1]}")
        if dry_run:
            return PurgeReport(None, rewritten, count, tuple(sorted(redactor.changed)[:_SHOWN]), tuple(warnings))
        # An interrupted scan may have read the value, and a sketch may hold it, even if the graph never has.
        for home in (session.service.home, session.tenant.home):
            empty_scan_caches(home.cache)
        session.tenant.sketches.empty()
        lost = [_SKETCHES] * draft.base.has(g=SKETCHES_GRAPH)
        if not rewritten:
            notes = warnings[1:] or ["The value is nowhere in the catalog or its history."]
            return PurgeReport(None, 0, 0, (), (*notes, *lost))
        session.service.workers.stop_idle()
        session.tenant.drop_views()
        repository.rewrite(records)
        # A number that became text can change what follows.
        commit = repository.infer_afresh(redactor.text(session.actor), "Purge a value")
        return PurgeReport(commit, rewritten, count, (), (*warnings, *lost))


class Eraser:
    """Takes out of a log the samples that the catalog no longer has, and the cells that old warnings quote.

    It is given every patch in order, and each stays a net difference. `erased` has the texts that held cells.
    """

    def __init__(self, present: View) -> None:
        self._served = set(present.match(g=SAMPLES_GRAPH))
        self._problems = Counter[Quad]()  # two warnings can be the same once they quote nothing
        self.erased: set[Term] = set()

    def patch(self, patch: Patch) -> Patch:
        removed, added, steps = list[Quad](), list[Quad](), Counter[Quad]()
        sides = patch.quads()
        for side, kept, step in zip(sides, (removed, added), (-1, 1), strict=True):
            for quad in side:
                if quad[3] == SAMPLES_GRAPH and quad not in self._served:
                    self.erased.add(quad[2])
                elif quad[1] in (KGL.scanWarning, KGL.scanError):
                    steps[clean := unquoted(quad)] += step
                    self.erased.update({quad[2]} - {clean[2]})
                else:
                    kept.append(quad)
        for quad, step in steps.items():
            was_there = self._problems[quad] > 0
            self._problems[quad] += step
            if was_there != (self._problems[quad] > 0):
                (removed if was_there else added).append(quad)
        return patch if (set(removed), set(added)) == tuple(map(set, sides)) else Patch.of(removed, added)
