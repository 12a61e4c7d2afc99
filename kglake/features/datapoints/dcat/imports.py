"""`import dcat`: stores portals' catalogs as data points, replacing what earlier versions of them said."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import filterfalse
from typing import Any, BinaryIO

from kglake.access.loose_rdf import is_admins
from kglake.access.tag_rights import is_tag
from kglake.errors import InvalidInputError
from kglake.features.datapoints.dcat.documents import read_graph
from kglake.features.datapoints.dcat.graph import Graph, Notes, short
from kglake.features.datapoints.dcat.origins import HydraPage, Origins, held_by, name_points, named_origin, take_page
from kglake.features.datapoints.dcat.repairs import repair
from kglake.features.datapoints.hierarchy import data_points, kind_of
from kglake.features.datapoints.terms import FILES, HOLDS, LAKE, DataPointKind, objection
from kglake.features.datapoints.values import SINGLE
from kglake.kernel.calls import Calls
from kglake.kernel.operation import Outcome, Session, operation
from kglake.kernel.user_files import PathLike, read_documents
from kglake.model.labels import clean_label
from kglake.model.rdf_exports import EXTENSIONS
from kglake.model.titles import title_of
from kglake.settings import Settings
from kglake.store.claims import Claims
from kglake.store.collector import collector_paused
from kglake.store.declarations import declare_used, tidy
from kglake.store.documents import Document, unpack_all
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.terms import Term, Triple, text_of
from kglake.store.view import View
from kglake.store.vocabulary import DCAT, DCT, KGL, PROP, RDF, REMOVED_GRAPH, TAG

_STRUCTURE = (*HOLDS, DCAT.record, DCT.isPartOf)


@dataclass(frozen=True)
class DcatImport(Outcome):
    """The counts are of the data points taken in. `gone` counts those that the files no longer hold."""

    catalogs: int = 0
    datasets: int = 0
    distributions: int = 0
    services: int = 0
    gone: int = 0


def tally(points: dict[Term, DataPointKind]) -> dict[str, Any]:
    kinds = Counter(points.values())
    return {
        "catalogs": kinds["repository"] + kinds["catalog"],
        "datasets": kinds["dataset"] + kinds["series"],
        "distributions": kinds["distribution"],
        "services": kinds["service"],
    }


@dataclass(frozen=True)
class _File:
    name: str
    graph: Graph
    page: HydraPage | None
    notes: Notes


@operation("POST", "/import/dcat")
def import_dcat(
    session: Session, files: Sequence[Document], source: str | None = None, dry_run: bool = False
) -> DcatImport:
    """Import DCAT as one commit: RDF/XML, Turtle, JSON-LD or data.json, compressed or not. Faults are mended.

    A file replaces what its earlier version said. With `source`, the files replace all that was imported by that name.
    """
    source = None if source is None else clean_label(source, "A source's name")
    everything = _read(files, session.settings)
    read = [file for file in everything if file.graph.facts]
    if not read:
        raise InvalidInputError(
            f"There is no DCAT catalog, dataset or service in {_names(files) or 'no files'}. Nothing was stored. "
            "To store other RDF, use `kglake load`."
        )
    with session.edit() as edit:
        claims, points = edit.claims, dict[Term, DataPointKind]()
        base = Draft(edit.draft.base)

        def is_not_for_the_account(term: Term) -> bool:
            return edit.authors.is_limited and term[0] == "<" and (is_admins(base, term) or is_tag(base, term))

        if source:
            origins = [named_origin(source)] * len(read)
        else:
            origins = Origins(claims).choose([(file.name, file.graph, file.page) for file in read])
        said: dict[Term, Graph] = defaultdict(Graph)
        for file, origin in zip(read, origins, strict=True):
            name_points(file.graph, origin.scope, file.notes)
            _leave_alone(file.graph, claims, origin.term, file.notes)
            if kept_by_admins := set(filter(is_not_for_the_account, file.graph.facts)):
                file.notes.add(
                    "left out what it says of resources that only admins change", text_of(min(kept_by_admins))
                )
                file.graph.keep(file.graph.facts.keys() - kept_by_admins)
            file.graph.settle()
            points |= data_points(file.graph)
            for triple in file.graph.triples():
                said[origin.term].add(*triple)
        dropped = {
            each for origin, graph in said.items() for each in _restate(claims, origin, graph, is_not_for_the_account)
        }
        before, after = Asserted(edit.draft.base), Asserted(edit.draft)
        gone, notes = [each for each in sorted(dropped) if kind_of(before, each) and not kind_of(after, each)], Notes()
        for each in gone:
            notes.add("Removed a data point that its portal no longer lists", title_of(before, each))
        declare_used(claims)
        tidy(claims)
        edit.warnings += [*(line for file in everything for line in file.notes.lines()), *notes.lines()]
        outcome = edit.commit(f"Import DCAT from {_names(files)}", dry_run=dry_run, trusted=False, observed=True)
        return DcatImport(**vars(outcome), **tally(points), gone=len(gone))


def _names(files: Sequence[Document]) -> str:
    return ", ".join(file.name.rpartition("/")[2] for file in files)


@collector_paused()
def _read(documents: Sequence[Document], settings: Settings) -> list[_File]:
    files = []
    for document in unpack_all(dict.fromkeys(documents), settings):
        notes = Notes(f"{_names([document])}: ")
        graph, is_plain = read_graph(document, settings, notes)
        repair(graph, notes, is_plain=is_plain)
        page = take_page(graph)
        _screen(graph, notes)
        files.append(_File(document.name, graph, page, notes))
    pages = {file.page.url for file in files if file.page}
    followed = {file.page.previous for file in files if file.page}
    for file in files:
        if file.page and file.page.next and file.page.next not in pages and file.page.url not in followed - {""}:
            file.notes.add("kglake fetches nothing, so download the next page and import it too", file.page.next)
    return files


def _screen(graph: Graph, notes: Notes) -> None:
    graph.keep({subject for subject in graph.facts if subject not in TAG})  # our own export describes its themes
    for triple in graph.triples():
        if term := objection(triple):
            notes.add(f"left out {short(term)[:80]}, which an import may not state")
            graph.remove(*triple)
    points = data_points(graph)
    if not points:
        notes.add("skipped, since it holds no DCAT")
    for point, kind in points.items():
        for wanted in (DCT.title, DCT.description) if kind in ("dataset", "series") else ():
            if not graph.has(point, wanted):
                notes.add(f"a {kind} has no {short(wanted)}", title_of(graph, point).removeprefix(point))
    kept = graph.reach(_roots(graph))
    for subject in graph.facts:
        if subject not in kept and subject[0] == "<" and points:
            notes.add("left out a resource that no data point is linked with", text_of(subject))
    graph.keep(kept)


def _roots(graph: Graph) -> set[Term]:
    """The data points, and what is about one, such as a record or a quality measurement."""
    points = data_points(graph)
    return {*points, *(s for s, _, o in graph.triples() if o in points)}


def _is_cataloged(view: View, term: Term) -> bool:
    """Whether it is a file, table or field of this lake, present or gone, or the distribution that one exports as."""
    term = Term(term.replace(";distribution>", ">"))
    marks = (KGL.path, KGL.name, KGL.root)
    return term.startswith(FILES) and (view.has(term, g=REMOVED_GRAPH) or any(view.has(term, p) for p in marks))


def _leave_alone(graph: Graph, claims: Claims, origin: Term, notes: Notes) -> None:
    """Take out what scans describe, what a person removed and, from a kglake export, what is here already."""
    view, is_export = Asserted(claims.draft.base), LAKE in graph.facts
    named = [subject for subject in graph.facts if subject[0] == "<"]
    alone = {term for triple in graph.triples() for term in triple[::2] if _is_cataloged(view, term)}
    alone |= {each for each in named if each.startswith(FILES) and not kind_of(graph, each)}
    if is_export:
        alone |= {s for s in named if s != LAKE and view.has(s, RDF.type) and origin not in claims.origins(s)}
    removed = {each for each in named if claims.is_vetoed(each)}
    points = data_points(graph)
    for each in sorted(points.keys() & (alone | removed)):
        why = "a person removed" if each in removed else "this catalog already describes"
        notes.add(f"left out a data point that {why}", title_of(graph, each))
    if not alone and not removed:
        return

    def holds(triple: Triple) -> bool:
        return triple[1] in HOLDS and triple[2] not in removed

    # What is new in a removed catalog stays out too, unless something else holds it.
    orphans = graph.reach(removed, holds)
    orphans -= graph.reach(points.keys() - orphans, holds)
    removed |= {each for each in orphans if not view.has(each, RDF.type)}
    for s, p, o in graph.triples():
        if s in alone or s in removed or o in removed or (o in alone and p in _STRUCTURE):
            graph.remove(s, p, o)
    if not any(graph.has(LAKE, link) for link in HOLDS):
        graph.keep(graph.facts.keys() - {LAKE})
    graph.keep(graph.reach(_roots(graph)))


def _yields(predicate: Term) -> bool:
    return predicate in SINGLE or predicate in PROP or predicate in (DCT.title, DCT.description)


def _restate(claims: Claims, origin: Term, graph: Graph, is_spared: Callable[[Term], bool]) -> set[Term]:
    """Make the graph all that the origin says. Gives the subjects that it has stopped describing."""
    earlier, linked = set(filterfalse(is_spared, held_by(claims, origin))), {o for _, _, o in graph.triples()}
    queue = [subject for subject in graph.facts if subject[0] == "<" or subject not in linked]
    stated = set(queue)
    for subject in queue:  # grows as it is walked, by the blank nodes whose link no person has removed
        pairs = [quad[1:3] for quad in graph.match(subject)]
        claims.restate(origin, subject, pairs, _yields)
        below = {o for p, o in pairs if o[0] == "_" and o not in stated and claims.draft.has(subject, p, o)}
        stated |= below
        queue += below
    for subject in earlier - stated:
        claims.restate(origin, subject, [], _yields)
    return earlier - stated


class Imports(Calls, under="imports"):
    def dcat(
        self, *paths: PathLike | BinaryIO, source: str | None = None, encoding: str | None = None, dry_run: bool = False
    ) -> DcatImport:
        """Import DCAT files, or folders of them, as one commit. Each replaces what its earlier version said.

        With `source`, they together replace all that was imported under that name.
        """
        documents = read_documents(paths, [*EXTENSIONS, "n3", "nq", "trig"], self._settings, encoding)
        return self._run(import_dcat, documents, source, dry_run)
