"""Decides which earlier import a file continues, and gives its blank data points the IRIs that they had there.

File names say little: half of them are data.json. An origin is named `dcat-CATALOG-PATH-CONTENT`, by digests of the
catalog's IRI, and of the first version's path and content. So the claims are the only record that imports need.
"""

from __future__ import annotations

import hashlib
import re
from collections import defaultdict
from dataclasses import dataclass
from functools import cache

from kglake.features.datapoints.dcat.documents import RELATIVE
from kglake.features.datapoints.dcat.graph import Graph, Notes
from kglake.features.datapoints.hierarchy import data_points, kind_of
from kglake.features.datapoints.terms import DATAPOINT, HYDRA, LAKE, DataPointKind
from kglake.features.datapoints.values import shown
from kglake.store.claims import Claims
from kglake.store.marks import Asserted
from kglake.store.terms import NO_TERM, Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, ORIGIN, RDF

_UNIVERSAL = re.compile(r"(?i)\w+://.+|urn:.+|(doi:)?10\.\d+/.+|[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_LISTED = ("series", "dataset", "service")
_NO_CATALOG, _BLANK_CATALOG = "none", "blank"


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
    """Give blank data points IRIs that the next version of the file gives them again, so that they keep their tags.

    A dataset goes by its identifier within the `scope` of its portal, and a distribution by its dataset and URL.
    """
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


@dataclass(frozen=True)
class Origin:
    catalog: str
    path: str
    content: str

    @property
    def term(self) -> Term:
        return ORIGIN[f"dcat-{self.catalog}-{self.path}-{self.content}"]

    @property
    def scope(self) -> str:
        """What identifiers are unique in."""
        return self.content if self.catalog in (_NO_CATALOG, _BLANK_CATALOG) else self.catalog


def named_origin(name: str) -> Origin:
    return Origin(digest("source", name), "named", "")


def held_by(claims: Claims, origin: Term) -> set[Term]:
    return claims.annotated_by(origin).union(claims.kept_by(origin))


@dataclass(frozen=True)
class HydraPage:
    url: str
    previous: str
    next: str


def take_page(graph: Graph) -> HydraPage | None:
    """Remove the paging from a graph, and say which page it is."""
    views = [s for kind in (HYDRA.PartialCollectionView, HYDRA.PagedCollection) for s in graph.subjects(RDF.type, kind)]
    views += [s for link in (HYDRA.next, HYDRA.nextPage, HYDRA.previous) for s in graph.subjects(link, None)]
    page = None
    for view in views[:1]:
        before, after = (first(graph, view, HYDRA[link], HYDRA[f"{link}Page"]) for link in ("previous", "next"))
        page = HydraPage(text_of(view) if view[0] == "<" else "", before, after) if before or after else None
    for s, p, o in graph.triples():
        if p == HYDRA.member and kind_of(graph, s) == "catalog" and kind_of(graph, o) == "dataset":
            graph.add(s, DCAT.dataset, o)
        if p in HYDRA or (p == RDF.type and o in HYDRA):
            graph.remove(s, p, o)
    return page


def _traits(view: View, point: Term, *only: Term) -> set[tuple[Term, str]]:
    telling = only or (DCT.title, DCT.description, DCT.publisher, DCAT.landingPage)
    return {(p, shown(view, o)) for p in telling for o in view.objects(point, p)}


class Origins:
    """Made before an import changes anything. No two of its files continue the same earlier one."""

    def __init__(self, claims: Claims) -> None:
        self._claims, self._view = claims, Asserted(claims.draft.base)
        self._of, self._size = cache(self._origins_of), cache(self._count_listed)

    def _origins_of(self, subject: Term, catalog: str) -> list[Origin]:
        names = [ORIGIN(each).split("-") for each in self._claims.origins(subject)]
        return [Origin(*name[1:]) for name in names if name[:2] == ["dcat", catalog] and name[2] != "page"]

    def _count_listed(self, origin: Origin) -> int:
        return sum(kind_of(self._view, each) in _LISTED for each in held_by(self._claims, origin.term))

    def choose(self, files: list[tuple[str, Graph, HydraPage | None]]) -> list[Origin]:
        """The best matches go first, so that each of several similar files finds its own."""
        fresh, offers = [], []
        for number, (path, graph, page) in enumerate(files):
            origin, scores = self._candidates(digest(path), graph, page)
            fresh.append(origin)
            offers += [(score, -number, each.term, each) for each, score in scores.items()]
        chosen, taken = dict[int, Origin](), set[Origin]()
        for _, place, _, origin in sorted(offers, key=lambda offer: offer[:3], reverse=True):
            if -place not in chosen and origin not in taken:
                chosen[-place] = origin
                taken.add(origin)
        return [chosen.get(number, origin) for number, origin in enumerate(fresh)]

    def _candidates(
        self, path: str, graph: Graph, page: HydraPage | None
    ) -> tuple[Origin, dict[Origin, tuple[float, bool]]]:
        """The origin that a file gets if it is new, and the earlier ones that it may continue, with scores."""
        points = data_points(graph)
        inner = {quad[2] for quad in graph.match(p=DCAT.catalog)}
        tops = sorted(each for each, kind in points.items() if kind in ("repository", "catalog") and each not in inner)
        named = [each for each in tops if each[0] == "<"]
        catalog = digest(named[0]) if named else _BLANK_CATALOG if tops else _NO_CATALOG
        if page:
            portal = catalog if named else digest((page.url or page.next or page.previous).partition("?")[0])
            return Origin(portal, "page", digest(page.url, page.previous)), {}
        listed = [each for each, kind in points.items() if kind in _LISTED]
        content = digest(
            sorted((first(graph, each, DCT.identifier), sorted(_traits(graph, each))) for each in listed or points)
        )
        shared: dict[Origin, set[Term]] = defaultdict(set)
        for top in {*named[:1]} - {LAKE}:  # the exports of all lakes have that one
            shared |= {each: set() for each in self._of(top, catalog) if each.path == path or not listed}
        for point in listed or points:
            for twin, is_sure in self._twins(graph, point):
                publishers = [_traits(graph, point, DCT.publisher), _traits(self._view, twin, DCT.publisher)]
                for origin in self._of(twin, catalog):
                    if is_sure or named or (origin.path == path and not all(publishers)):
                        shared[origin].add(point)
        scores = {}
        for origin, common in shared.items():
            before, size = self._size(origin), len(common) if listed else 0
            # A catalog lists all that it has, so half of the smaller version will do. Loose datasets are a selection.
            enough = 1 if named else min(before, len(listed)) / 2 if tops else before / 2
            if (size and size >= enough) or origin.path == path or not (before or listed):
                scores[origin] = (size / max(before, len(listed), 1), origin.path == path)
        return Origin(catalog, path, content), scores

    def _twins(self, graph: Graph, point: Term) -> list[tuple[Term, bool]]:
        """What in the catalog may be this data point, and whether more than a short identifier says so."""
        if point[0] == "<":
            return [(point, True)]
        key = DCT.identifier if graph.has(point, DCT.identifier) else DCT.title
        traits = {trait for trait in _traits(graph, point) if trait[0] != key}
        return [
            (twin, is_universal(text_of(value)) or not traits or not traits.isdisjoint(_traits(self._view, twin)))
            for value in graph.objects(point, key)
            for twin in self._view.subjects(key, value)[:50]
        ]
