"""Tells whoever scans, loads or edits a source that this breaks a warehouse."""

from __future__ import annotations

from collections.abc import Iterator

from kglake.errors import KglakeError
from kglake.kernel.operation import Session
from kglake.store.vocabulary import KGL, RDF


def notices(session: Session, commit: str) -> Iterator[str]:
    with session.read() as view:
        if not view.has(None, RDF.type, KGL.Warehouse):
            return
    # Here, since most catalogs have no warehouse and these are slow to load.
    from kglake.features.warehouse.follower import reached_by
    from kglake.features.warehouse.views import warehouse_impact

    with session.lease.hold() as states, states.read() as view:
        names = reached_by(states, view, commit)
    for name in names:
        see = f"See `kglake warehouse impact {name}`."
        try:
            report = warehouse_impact(session, name)
        except KglakeError as error:  # the commit stands
            yield f"The impact on the warehouse {name} is not known. {error}"
            continue
        if report.severity == "breaking":
            broken = [it.name for it in report.affected if (it.kind, it.severity) == ("requirement", "breaking")]
            causes = [f"{event}." for event in report.events if event.severity == "breaking"][:3] or report.warnings[:3]
            at_stake = f" Requirements at stake: {', '.join(broken)}." if broken else ""
            yield f"This breaks the warehouse {name}: {' '.join(causes)}{at_stake} {see}"
        elif report.is_untried:
            yield f"This changes a source of the warehouse {name}, whose requirements could not be tried. {see}"
