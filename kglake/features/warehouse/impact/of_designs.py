"""The events in a designer's own change: to processes, to requirements and to the warehouse's ontology."""

from __future__ import annotations

from collections.abc import Iterator

from kglake.features.warehouse.design.links import Links
from kglake.features.warehouse.design.mentions import resolved
from kglake.features.warehouse.design.model import ITSELF
from kglake.features.warehouse.events.event import Action, Event, Severity
from kglake.features.warehouse.impact.hits import Hit
from kglake.store.terms import Pair, text_of
from kglake.store.vocabulary import RDF


def _written(links: Links, name: str) -> object:
    design = links.design
    if name not in design.processes:
        return None
    queries = (design.sparql(text_of(it.operands[0])) for it in design.processes[name] if it.operator == "query")
    tables = [design.sources[each].table for each in sorted(links.flows[name].reads) if each != ITSELF]
    return design.processes[name], tables, [[term for _, term in resolved(each, {})] for each in queries]


def _equivalences(links: Links, name: str) -> set[Pair]:
    sources = links.flows[name].reads.keys() - {ITSELF} if name in links.flows else set()
    return {pair for each in sources for pair in links.design.sources[each].equivalences}


def _processes(old: Links, new: Links) -> Iterator[Hit]:
    loaded = {term for flow in new.flows.values() for term in flow.concepts | flow.roles}
    for name in sorted(old.flows.keys() | new.flows.keys()):
        is_rewritten = _written(old, name) != _written(new, name)
        equated = frozenset(term for pair in _equivalences(old, name) ^ _equivalences(new, name) for term in pair)
        if is_rewritten or equated:
            action: Action = "add" if name not in old.flows else "modify" if name in new.flows else "delete"
            unfed = (old.flows[name].concepts | old.flows[name].roles) - loaded if name in old.flows else set()
            detail = f"nothing else feeds {', '.join(sorted(map(old.design.spell, unfed)))}" if unfed else ""
            construct = "last-process" if unfed and action == "delete" else "process"
            severity: Severity = "breaking" if unfed else "additive" if action == "add" else "harmless"
            process = new.design.process(name)
            event = Event(action, construct, process, detail=detail, kinds=equated)
            yield Hit(event, severity, {process: ()}, {name}, is_rewrite=is_rewritten and action == "modify")


def _requirements(old: Links, new: Links) -> Iterator[Hit]:
    earlier, now = old.design.requirements, new.design.requirements
    for name in sorted(earlier.keys() | now.keys()):
        if earlier.get(name) != now.get(name):
            action: Action = "add" if name not in earlier else "modify" if name in now else "delete"
            part = new.design.part("requirement", name)
            yield Hit(Event(action, "requirement", part), "additive" if action == "add" else "harmless", {part: ()})


def _ontology(old: Links, new: Links) -> Iterator[Hit]:
    changed = old.design.ontology ^ new.design.ontology
    if not changed or not (old.design.ontology or old.flows):
        return
    earlier, now = ({s for s, _, _ in links.design.ontology if s[0] == "<"} for links in (old, new))
    # An axiom changes the terms that it feeds, which a class expression does not name.
    named = {term for s, _, o in changed for term in (s, o) if term[0] != '"'}
    fed = {term for links in (old, new) for term in links.flows.feeds.possibly(named)}
    has_expressions = any(each[0] == "_" for each in named)
    subjects = {s for s, _, _ in changed if s[0] == "<"}
    of_expressions = {o for _, p, o in changed if o[0] == "<" and p != RDF.type and o != RDF.nil}
    for term in sorted(subjects or of_expressions):
        is_modified = not subjects or (term in earlier and term in now)
        action: Action = "modify" if is_modified else "add" if term in now else "delete"
        is_role = any(term in links.flows.feeds.roles for links in (old, new))
        is_cut = action == "delete" or bool(old.flows.feeds.next_named(term) - new.flows.feeds.next_named(term))
        severity: Severity = "breaking" if is_cut else "additive" if action == "add" else "harmless"
        own = {each for links in (old, new) for each in links.flows.feeds.possibly([term])} & fed
        reached = (new.design.concept(each) for each in (fed if has_expressions else own) if each[0] == "<")
        event = Event(action, "role" if is_role else "concept", term, detail="in the ontology")
        yield Hit(event, severity, dict.fromkeys(reached, ()))


def design_hits(old: Links, new: Links) -> list[Hit]:
    return [*_processes(old, new), *_requirements(old, new), *_ontology(old, new)]
