"""Adding, updating and removing data points by hand."""

from __future__ import annotations

import secrets
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from kglake.errors import ConflictError, InvalidInputError
from kglake.features.datapoints import hierarchy
from kglake.features.datapoints.spellings import read_url
from kglake.features.datapoints.terms import CLASSES, DATAPOINT, FOAF, HELD_BY, HOLDS, DataPointKind
from kglake.features.datapoints.values import DATES, KEYS, SINGLE, Node, read_value
from kglake.kernel.operation import Edit, Outcome, Session, operation
from kglake.model.labels import Labels, check_text
from kglake.model.properties import PropertyValue, put_properties, set_value
from kglake.model.refs import resolve
from kglake.model.titles import title_of
from kglake.store.blank_nodes import fresh_blank_node
from kglake.store.literals import rewritten
from kglake.store.marks import Asserted
from kglake.store.terms import DEFAULT_GRAPH, Term, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, PROV, RDF

Metadata: TypeAlias = Mapping[str, str | int | Sequence[str] | None]


@dataclass(frozen=True)
class DataPointOutcome(Outcome):
    """What a write did, and the IRI of the data point that it added."""

    iri: str = ""


@operation("POST", "/datapoints/add")
def add_datapoint(
    session: Session,
    kind: DataPointKind,
    title: str,
    parent: str | None = None,
    metadata: Metadata | None = None,
    properties: Mapping[str, PropertyValue] | None = None,
) -> DataPointOutcome:
    """Make a data point, with standard `metadata` and custom `properties`. A distribution needs a `parent`."""
    hierarchy.check_kind(kind)
    if kind == "distribution" and not parent:
        raise InvalidInputError("A distribution belongs to a dataset. Name that as its parent (--parent).")
    if "title" in (metadata or {}):
        raise InvalidInputError("The title is given twice. Leave it out of the metadata.")
    with session.edit() as edit:
        point = DATAPOINT[secrets.token_hex(12)]
        edit.claims.add([(point, RDF.type, each, DEFAULT_GRAPH) for each in CLASSES[kind]])
        _change(edit, point, parent, {"title": title, **(metadata or {})}, properties or {})
        return DataPointOutcome(**vars(edit.commit(f"Add the {kind} {title}")), iri=text_of(point))


@operation("POST", "/datapoints/update")
def update_datapoint(
    session: Session,
    name: str,
    parent: str | None = None,
    metadata: Metadata | None = None,
    properties: Mapping[str, PropertyValue | None] | None = None,
) -> Outcome:
    """Replace the values of some keys, or move a data point to another `parent`. Null or empty text removes."""
    keys = [*(["parent"] if parent is not None else []), *(metadata or {}), *(properties or {})]
    if not keys:
        raise InvalidInputError("Give a parent, metadata or properties to change.")
    with session.edit() as edit:
        view = Asserted(edit.draft)
        point = hierarchy.resolve_point(view, name)
        _change(edit, point, parent, metadata or {}, properties or {})
        Labels(edit.claims).tidy()
        title = title_of(view, point)
        return edit.commit(f"Update the {hierarchy.kind_of(view, point)} {title}: {', '.join(keys)}")


@operation("POST", "/datapoints/remove")
def remove_datapoint(session: Session, name: str, *, recursive: bool = False, dry_run: bool = False) -> Outcome:
    """Remove a data point and the links to it; with `recursive`, also what only it holds. No import brings it back."""
    with session.edit() as edit:
        view = Asserted(edit.draft)
        point = hierarchy.resolve_point(view, name)
        what = f"{hierarchy.kind_of(view, point)} {title_of(view, point)}"
        below = hierarchy.with_members(view, [point]) - {point}
        shared = [each for each in below if hierarchy.parents(view, each) - below - {point}]
        doomed = {point} | below - hierarchy.with_members(view, shared)
        if len(doomed) > 1 and not recursive:
            raise ConflictError(
                f"The {what} holds {len(doomed) - 1:,} more data point{'s' * (len(doomed) > 2)}. "
                "Move them, or pass --recursive to remove them too."
            )
        doomed |= {
            record
            for each in doomed
            for record in view.subjects(FOAF.primaryTopic, each)
            if view.has(record, RDF.type, DCAT.CatalogRecord)
        }
        quads = [quad for each in doomed for quad in (*view.match(each), *view.match(o=each))]
        edit.claims.remove(quads)
        _sweep(edit, [quad[2] for quad in quads])
        Labels(edit.claims).tidy()
        return edit.commit(f"Remove the {what}", dry_run=dry_run)


def _change(
    edit: Edit, point: Term, parent: str | None, metadata: Metadata, properties: Mapping[str, PropertyValue | None]
) -> None:
    if parent is not None:
        _place(edit, point, parent)
    for key, given in metadata.items():
        if key not in KEYS:
            raise InvalidInputError(
                f"{key!r} is not standard metadata. Make it a property (--property), or choose from: {', '.join(KEYS)}."
            )
        values = given if isinstance(given, list | tuple) else [] if given is None else [given]
        texts = [check_text(str(each), f"The {key}") for each in values if str(each).strip()]
        if key == "title" and not texts:
            raise InvalidInputError("A data point needs a title that is not empty.")
        if len(texts) > 1 and KEYS[key] in SINGLE:
            raise InvalidInputError(f"A data point has one {key}, not {len(texts)}.")
        _replace(edit, point, KEYS[key], [_node(edit.draft, point, key, text) for text in dict.fromkeys(texts)])
    labels = Labels(edit.claims)
    kept = {key: value for key, value in properties.items() if value is not None and value != ""}
    for key in properties.keys() - kept.keys():
        set_value(edit, point, labels.key(key), None)
    put_properties(edit, point, kept)
    labels.tidy()


def _place(edit: Edit, point: Term, name: str) -> None:
    view = Asserted(edit.draft)
    kind, links = hierarchy.kind_of(view, point), []
    if name:
        if kind not in HELD_BY:
            raise InvalidInputError("A repository is the top level, and has no parent.")
        parent, (link, allowed) = hierarchy.resolve_point(view, name), HELD_BY[kind]
        if (found := hierarchy.kind_of(view, parent)) not in allowed:
            raise InvalidInputError(f"The parent of a {kind} is a {' or '.join(allowed)}, and {name!r} is a {found}.")
        if parent in hierarchy.with_members(view, [point]):
            raise ConflictError(f"The {kind} cannot go under {name!r}, since it would end up under itself.")
        links = [(parent, link, point, DEFAULT_GRAPH)]
    elif kind == "distribution":
        raise InvalidInputError("A distribution belongs to a dataset. Name another as its parent, or remove it.")
    edit.claims.remove([quad for quad in view.match(o=point) if quad[1] in HOLDS and quad not in links])
    edit.claims.add(links)


def _node(draft: View, point: Term, key: str, text: str) -> Node:
    view, predicate = Asserted(draft), KEYS[key]
    if predicate == PROV.wasDerivedFrom:
        return hierarchy.find(view, text) or read_url(text.strip()) or resolve(draft, text)
    if predicate == DCAT.inSeries:
        if hierarchy.kind_of(view, series := hierarchy.resolve_point(view, text)) != "series":
            raise InvalidInputError(f"{text!r} is not a series. Make one with `kglake datapoint add series TITLE`.")
        return series
    node = read_value(predicate, text)
    if node is None:
        expected = "a date such as 2024-03-31" if predicate in DATES else "a URL such as https://example.org/a.csv"
        expected = "a number of bytes" if predicate == DCAT.byteSize else expected
        raise InvalidInputError(f"The {key} must be {expected}, not {text[:200]!r}.")
    if predicate == DCT.identifier and any(
        other != point and hierarchy.kind_of(view, other) for other in view.subjects(predicate, Term(str(node)))
    ):
        raise ConflictError(f"Another data point has the identifier {text!r}. Choose another, or update that one.")
    return node


def _replace(edit: Edit, point: Term, predicate: Term, nodes: list[Node]) -> None:
    """A blank node that already says what is wanted stays, so that saying the same again changes nothing."""
    view = Asserted(edit.draft)
    old, new = view.objects(point, predicate), []
    described = {frozenset(quad[1:3] for quad in view.match(each)): each for each in old if each[0] == "_"}
    for node in nodes:
        if isinstance(node, str):
            new.append(rewritten([node]).get(node, node))
        else:
            new.append(blank := described.get(frozenset(node)) or fresh_blank_node())
            edit.claims.add([(blank, p, o, DEFAULT_GRAPH) for p, o in node])
    edit.claims.remove([(point, predicate, each, DEFAULT_GRAPH) for each in old if each not in new])
    edit.claims.add([(point, predicate, each, DEFAULT_GRAPH) for each in new])
    _sweep(edit, old)


def _sweep(edit: Edit, values: Iterable[Term]) -> None:
    """Remove the blank nodes among and below these that nothing links to any more."""
    view, queue = Asserted(edit.draft), list(values)
    while queue:
        node = queue.pop()
        if node[0] == "_" and not view.has(o=node) and not hierarchy.kind_of(view, node):
            queue += [quad[2] for quad in view.match(node)]
            edit.claims.erase(node)
