"""A design as triples in the catalog. Its ontology is a graph of its own, to keep its axioms out of the catalog."""

from __future__ import annotations

from collections.abc import Iterator

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.design.model import (
    WAREHOUSE,
    Construct,
    Design,
    PhysicalTable,
    Requirement,
    Source,
    Step,
)
from kglake.model.refs import ref_of
from kglake.store.blank_nodes import settle
from kglake.store.marks import Asserted
from kglake.store.shacl.support import did_you_mean
from kglake.store.terms import DEFAULT_GRAPH, EMPTY, Pair, Quad, Term, Triple, iri, literal, text_of
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, PROV, RDF, RDFS

_CLASSES = {
    "source": KGL.WarehouseSource, "source term": KGL.SourceTerm, "process": KGL.EtlProcess,
    "concept": KGL.WarehouseConcept, "role": KGL.WarehouseRole, "instance": KGL.WarehouseInstance,
    "requirement": KGL.Requirement, "table": KGL.PhysicalTable,
}  # fmt: skip
# Said of a design's parts, and no part of the design.
_STATE = frozenset({KGL.etlState, KGL.etlError, KGL.syncedAfter, KGL.emptied})
_OURS = frozenset({RDF.type, RDFS.label, RDFS.comment, PROV.used, RDF.value})
_ANNOTATIONS = frozenset({KGL.tag, KGL.owner})


def warehouse_names(view: View) -> list[str]:
    return sorted(WAREHOUSE(each) for each in view.subjects(RDF.type, KGL.Warehouse) if each in WAREHOUSE)


def require_warehouse(view: View, name: str) -> None:
    if not view.has(WAREHOUSE[name], RDF.type, KGL.Warehouse):
        hint = did_you_mean(name, warehouse_names(view)) or " `kglake warehouse ls` lists them."
        raise NotFoundError(f"There is no warehouse {name[:200]!r}.{hint}")


def find_design(view: View, name: str) -> Design:
    require_warehouse(view, name)
    return read_design(view, WAREHOUSE[name], name)


def read_design(view: View, root: Term, name: str) -> Design:
    """An empty one if there is none. Its parts can have any IRIs, or none."""
    view, design = Asserted(view), Design(name)

    def text(subject: Term, predicate: Term) -> str | None:
        value = view.object(subject, predicate)
        return text_of(value) if value else None

    def ordered(subject: Term, predicate: Term) -> list[Term]:
        return sorted(view.objects(subject, predicate), key=lambda it: (int(text(it, KGL.position) or 0), it))

    def step(node: Term) -> Step:
        arguments = [
            (view.object(it, KGL.key), view.object(it, RDF.value) or EMPTY) for it in ordered(node, KGL.argument)
        ]
        return Step(text(node, KGL.operator) or "", tuple(arguments))

    def denoted(subject: Term, predicate: Term) -> frozenset[Term]:
        return frozenset(view.objects(subject, predicate))

    def construct(node: Term) -> Construct:
        return text(node, RDFS.label) or "", view.object(node, KGL.denotes) or node

    design.prefixes = dict(sorted(text_of(each).partition(": ")[::2] for each in view.objects(root, KGL.prefix)))
    for base in design.prefixes.values():
        iri(base)
    design.policies = frozenset(map(text_of, view.objects(root, KGL.policy)))
    design.ontology = frozenset(quad[:3] for quad in view.match(g=design.part("ontology")))
    seen = set()
    for part in sorted(view.subjects(KGL.inWarehouse, root)):
        said = view.describe(part)
        kinds, label = said[RDF.type], text_of(min(said[RDFS.label], default=EMPTY))
        if KGL.WarehouseSource in kinds:
            pairs = (sorted(view.objects(each, KGL.denotes)) for each in said[KGL.equivalence])
            same = frozenset((terms[0], other) for terms in pairs for other in terms[1:])
            is_external = text(part, KGL.sourceKind) == "external"
            design.sources[label] = Source(
                "external" if is_external else "internal", view.object(part, PROV.used), same
            )
        elif KGL.EtlProcess in kinds:
            design.processes[label] = tuple(map(step, ordered(part, KGL.step)))
        elif KGL.Requirement in kinds:
            parameters = frozenset(map(construct, said[KGL.parameter]))
            texts = text(part, RDFS.comment), text(part, KGL.query)
            design.requirements[label] = Requirement(*texts, denoted(part, KGL.needs), parameters)
        elif KGL.PhysicalTable in kinds:
            rule = next((text(each, RDFS.label) for each in said[KGL.translatedBy]), None)
            design.tables[label] = PhysicalTable(denoted(part, KGL.stores), rule)
        elif KGL.TranslationRule in kinds:
            design.rules[label] = text(part, RDFS.comment) or ""
        else:
            design.facts |= frozenset(said[KGL.denotes] if KGL.Fact in kinds else ())
            design.dimensions |= frozenset(said[KGL.denotes] if KGL.Dimension in kinds else ())
            continue
        if (min(kinds), label) in seen:
            raise InvalidInputError(f"Two parts of one kind have the label {label!r}. Rename one.")
        seen.add((min(kinds), label))
    return design


def _step(process: Term, number: int, step: Step) -> Iterator[Triple]:
    node = Term(f"_:s{number}")
    yield from ((process, KGL.step, node), (node, KGL.position, literal(number)))
    yield node, KGL.operator, literal(step.operator)
    for place, (key, value) in enumerate(step.arguments, 1):
        argument = Term(f"{node}a{place}")
        yield from ((node, KGL.argument, argument), (argument, KGL.position, literal(place)))
        yield from [(argument, RDF.value, value), *([(argument, KGL.key, key)] if key else [])]


def _settled(triples: list[Triple]) -> list[Quad]:
    return settle([(*triple, DEFAULT_GRAPH) for triple in triples])


def design_quads(links: Links) -> set[Quad]:
    design, root = links.design, links.design.iri
    quads: set[Quad] = {(*triple, design.part("ontology")) for triple in design.ontology}

    def say(subject: Term, *pairs: tuple[Term, Term | None]) -> None:
        quads.update((subject, p, o, DEFAULT_GRAPH) for p, o in pairs if o)

    def text(value: str | None) -> Term | None:
        return literal(value) if value else None

    say(root, (RDF.type, KGL.Warehouse), (RDF.type, KGL.ReasonedGraph), (RDFS.label, literal(design.name)))
    say(root, *((KGL.prefix, literal(f"{prefix}: {base}")) for prefix, base in design.prefixes.items()))
    say(root, *((PROV.used, source.table) for source in design.sources.values()))
    say(design.part("ontology"), (KGL.inWarehouse, root))
    say(root, *((KGL.policy, literal(each)) for each in design.policies))
    for part, element in links.elements.items():
        say(part, (RDF.type, _CLASSES[element.kind]), (KGL.inWarehouse, root))
        say(part, (RDFS.label, text(element.name)), (KGL.denotes, element.denotes))
        say(part, *((KGL.tracesTo, each) for each in links.onward.get(part, ())))
    for kind, terms in ((KGL.Fact, design.facts), (KGL.Dimension, design.dimensions)):
        quads.update((design.concept(term), RDF.type, kind, DEFAULT_GRAPH) for term in terms)
    for name, source in design.sources.items():
        say(part := design.part("source", name), (KGL.sourceKind, literal(source.kind)), (PROV.used, source.table))
        for pair in source.equivalences:
            quads.update(
                _settled([(part, KGL.equivalence, Term("_:e")), *((Term("_:e"), KGL.denotes, each) for each in pair)])
            )
    for name, steps in design.processes.items():
        quads.update(_settled([it for at, step in enumerate(steps, 1) for it in _step(design.process(name), at, step)]))
    for name, requirement in design.requirements.items():
        part = design.part("requirement", name)
        say(part, (RDFS.comment, text(requirement.title)), (KGL.query, text(requirement.query)))
        say(part, *((KGL.needs, each) for each in requirement.concepts))
        say(part, *((KGL.parameter, design.construct(*each)) for each in requirement.parameters))
    for name, description in design.rules.items():
        say(part := design.part("rule", name), (RDF.type, KGL.TranslationRule), (KGL.inWarehouse, root))
        say(part, (RDFS.label, literal(name)), (RDFS.comment, text(description)))
    for name, table in design.tables.items():
        say(part := design.part("table", name), *((KGL.stores, each) for each in table.holds))
        say(part, (KGL.translatedBy, design.part("rule", table.rule) if table.rule else None))
    return quads


def design_nodes(view: View, root: Term) -> set[Term]:
    """The warehouse, its parts, and their steps and arguments."""
    parts = {root, *view.subjects(KGL.inWarehouse, root)} - set(view.subjects(RDF.type, KGL.Decision))
    return reachable(
        parts, lambda it: (o for p in (KGL.step, KGL.argument, KGL.equivalence) for o in view.objects(it, p))
    )


def cataloged_in(view: View, design: Design) -> dict[str, Term]:
    """By REF, the tables and fields that its stored design names. They may be gone, while a review of that waits."""
    nodes = design_nodes(view, design.iri) - {design.iri}
    named = {it for node in nodes for p in (PROV.used, RDF.value) for it in view.objects(node, p)}
    return {ref_of(view, it): it for it in named if it.startswith("<urn:kglake:")}


def stored_quads(view: View, design: Design, kept: set[Term]) -> set[Quad]:
    """What `design_quads` replaces. The parts that are `kept` keep their state, and what people said of them."""
    view = Asserted(view)
    nodes = design_nodes(view, design.iri)

    def is_replaced(s: Term, pair: Pair) -> bool:
        p, o = pair
        if (s, p) == (design.iri, PROV.used):
            return False  # its past holds rows of these tables, so their permissions go on guarding it
        if s not in kept:
            return True
        if p == KGL.tracesTo:
            return o in nodes
        return p in _OURS or (p in KGL and p not in _STATE | _ANNOTATIONS)

    found = {quad for node in nodes for quad in view.match(node) if is_replaced(node, quad[1:3])}
    return found.union(view.match(g=design.part("ontology")))
