"""Recognises data points, walks their hierarchy, and finds the one that a person names."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.datapoints.spellings import mended_iri
from kglake.features.datapoints.terms import CLASSES, HOLDS, DataPointKind
from kglake.model.refs import choose, fold
from kglake.store.marks import inferred_graph
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, term_of, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import DCT, RDF

# Each `view` here is without inferred triples, by which every scanned table is a dataset.


def kind_of(view: View, resource: Term) -> DataPointKind | None:
    types = set(view.objects(resource, RDF.type))
    return next((kind for kind, classes in CLASSES.items() if types.issuperset(classes)), None)


def check_kind(kind: str) -> None:
    if kind not in CLASSES:
        raise InvalidInputError(f"{kind!r} is not a kind of data point. Choose one of: {', '.join(CLASSES)}.")


def data_points(view: View) -> dict[Term, DataPointKind]:
    found: dict[Term, DataPointKind] = {}
    for kind, (first, *others) in CLASSES.items():
        for each in view.subjects(RDF.type, Term(first)):
            if all(view.has(each, RDF.type, Term(other)) for other in others):
                found.setdefault(each, kind)
    return found


def asserted_points(store: Store) -> Sequence[Term]:
    """By SPARQL, which skips the tables that are inferred to be datasets without decoding them."""
    marks, classes = inferred_graph(DEFAULT_GRAPH), sorted({each[0] for each in CLASSES.values()})

    def find() -> list[Term]:
        queries = (f"SELECT ?s {{ ?s a {each} MINUS {{ GRAPH {marks} {{ ?s a {each} }} }} }}" for each in classes)
        return [term_of(row[0]) for query in queries for row in store.select_by_subject(query)]

    return store.lists.get("data points", classes, find, is_costly=True)


def parents(view: View, resource: Term) -> set[Term]:
    return {parent for link in HOLDS for parent in view.subjects(link, resource)}


def members(view: View, resource: Term) -> set[Term]:
    return {member for link in HOLDS for member in view.objects(resource, link) if kind_of(view, member)}


def with_members(view: View, tops: Iterable[Term]) -> set[Term]:
    return reachable(tops, lambda each: members(view, each))


def as_term(name: str) -> Term | None:
    if name.startswith("_:"):  # raw RDF can make a blank node a data point
        return Term(name) if name[2:].isalnum() and name.isascii() else None
    return mended_iri(name[1:-1] if name.startswith("<") and name.endswith(">") else name)


def find(view: View, name: str) -> Term | None:
    """By IRI, else by identifier, else by title."""
    if (term := as_term(view.iris.stored_name(name))) and kind_of(view, term):
        return term
    points = data_points(view)
    for predicate in (DCT.identifier, DCT.title):
        named = {(text_of(o).strip(), s) for s, _, o, _ in view.match(p=predicate) if s in points}
        # One entry a data point, since its titles in two languages may differ only in case.
        alike = {s: text for text, s in sorted(named, key=lambda each: each[0] == name.strip()) if _same(text, name)}
        if found := choose(name.strip(), [(text, s) for s, text in alike.items()], text_of):
            return found
    return None


def _same(text: str, name: str) -> bool:
    return fold(text) == fold(name.strip())


def resolve_point(view: View, name: str) -> Term:
    found = find(view, name)
    if found is None:
        raise NotFoundError(
            f"No data point has the IRI, identifier or title {name!r}. Search with `kglake datapoint ls TEXT`."
        )
    return found
