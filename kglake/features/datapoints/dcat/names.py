"""Gives blank data points IRIs that the next version of the file gives them again, so that they keep their tags."""

from __future__ import annotations

import hashlib
import re

from kglake.features.datapoints.dcat.documents import RELATIVE
from kglake.features.datapoints.dcat.graph import Graph
from kglake.features.datapoints.dcat.notes import Notes
from kglake.features.datapoints.hierarchy import data_points, kind_of
from kglake.features.datapoints.terms import DATAPOINT, DataPointKind
from kglake.store.terms import NO_TERM, Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT

_UNIVERSAL = re.compile(r"(?i)\w+://.+|urn:.+|(doi:)?10\.\d+/.+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


def digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]


def first(view: View, subject: Term, *predicates: Term) -> str:
    values = (min((o for o in view.objects(subject, p) if o[0] != "_"), default=None) for p in predicates)
    return next((text_of(value).strip() for value in values if value), "")


def is_universal(identifier: str) -> bool:
    """Whether no other portal would use it for something else, as it might `1`."""
    return _UNIVERSAL.fullmatch(identifier) is not None


def _rank(graph: Graph, point: Term, kind: DataPointKind) -> tuple[bool, bool]:
    """Distributions are named after their datasets, and a mere mention after the description."""
    return kind == "distribution", not graph.has(point, DCT.title)


def name_points(graph: Graph, scope: str, notes: Notes) -> None:
    """A dataset goes by its identifier within the `scope` of its portal, and a distribution by its dataset and URL."""
    blank = {point: kind for point, kind in data_points(graph).items() if point[0] == "_"}
    holders = {o: s for s, _, o, _ in reversed(graph.match(p=DCAT.distribution))}
    is_lone = sum(kind in ("repository", "catalog") for kind in blank.values()) == 1
    names: dict[Term, Term] = {}
    known = {o: s for s, _, o, _ in graph.match(p=DCT.identifier) if s[0] == "<"}
    taken: dict[str, int] = {}
    for point, kind in sorted(blank.items(), key=lambda item: _rank(graph, *item)):
        identifier, title = first(graph, point, DCT.identifier), first(graph, point, DCT.title)
        twin = known.setdefault(graph.object(point, DCT.identifier) or point, point)
        if (
            twin != point
            and kind == kind_of(graph, twin) != "distribution"
            and title in ("", first(graph, twin, DCT.title))
        ):
            names[point] = names.get(twin, twin)  # described twice, as under its catalog and under a service
            continue
        own = identifier or (point if point.startswith(RELATIVE) else "")
        if kind == "distribution":
            holder = names.get(holders.get(point, NO_TERM), holders.get(point, scope))
            key = digest(holder, own or first(graph, point, DCAT.downloadURL, DCAT.accessURL) or title)
        elif kind in ("repository", "catalog"):
            key = digest(scope, "catalog", "" if is_lone else own or title)
        else:
            key = digest("" if is_universal(identifier) else scope, kind, own or title)
            if not own:
                notes.add(f"a {kind} has no IRI or identifier, so it goes by its title", title)
            elif key in taken:
                notes.add("kept apart data points that share an identifier", identifier)
        if key in taken:
            key = digest(key, title, first(graph, point, DCAT.mediaType))
        taken[key] = taken.get(key, 0) + 1
        names[point] = DATAPOINT[key if taken[key] == 1 else digest(key, taken[key])]
    graph.rename(names)
