"""The events in a designer's own change: to processes, to requirements and to the warehouse's ontology."""

from __future__ import annotations

from collections.abc import Iterator

from kglake.warehouse.design.links import Links
from kglake.warehouse.events.event import Action, Event, Severity
from kglake.warehouse.impact.hits import Hit


def _definition(links: Links, name: str) -> object:
    design = links.design
    if name not in design.processes:
        return None
    steps, sources = design.processes[name], (design.sources.get(each) for each in sorted(links.flows[name].reads))
    has_query = any(step.operator == "query" for step in steps)
    return steps, [(each.table, each.equivalences) for each in sources if each], has_query and design.prefixes


def _processes(old: Links, new: Links) -> Iterator[Hit]:
    loaded = {term for flow in new.flows.values() for term in flow.concepts | flow.roles}
    for name in sorted(old.flows.keys() | new.flows.keys()):
        if _definition(old, name) != _definition(new, name):
            action: Action = "add" if name not in old.flows else "modify" if name in new.flows else "delete"
            unfed = (old.flows[name].concepts | old.flows[name].roles) - loaded if name in old.flows else set()
            detail = f"nothing else feeds {', '.join(sorted(map(old.design.spell, unfed)))}" if unfed else ""
            construct = "last-process" if unfed and action == "delete" else "process"
            severity: Severity = "breaking" if unfed else "additive" if action == "add" else "harmless"
            process = new.design.process(name)
            yield Hit(Event(action, construct, process, detail=detail), severity, {process: ()}, {name})


def _requirements(old: Links, new: Links) -> Iterator[Hit]:
    earlier, now = old.design.requirements, new.design.requirements
    for name in sorted(earlier.keys() | now.keys()):
        if earlier.get(name) != now.get(name):
            action: Action = "add" if name not in earlier else "modify" if name in now else "delete"
            part = new.design.part("requirement", name)
            yield Hit(Event(action, "requirement", part), "additive" if action == "add" else "harmless", {part: ()})


def _ontology(old: Links, new: Links) -> Iterator[Hit]:
    changed = old.design.ontology ^ new.design.ontology
    if not changed or not old.design.ontology:
        return
    earlier, now = ({s for s, _, _ in links.design.ontology if s[0] == "<"} for links in (old, new))
    # An axiom changes the terms that it feeds, which a class expression does not name.
    named = {term for s, _, o in changed for term in (s, o) if term[0] != '"'}
    fed = {term for links in (old, new) for term in links.flows.feeds.possibly(named)}
    has_expressions = any(each[0] == "_" for each in named)
    for term in sorted({s for s, _, _ in changed if s[0] == "<"}):
        action: Action = "add" if term not in earlier else "modify" if term in now else "delete"
        is_role = any(term in links.flows.feeds.roles for links in (old, new))
        is_cut = action == "delete" or bool(old.flows.feeds.next_named(term) - new.flows.feeds.next_named(term))
        severity: Severity = "breaking" if is_cut else "additive" if action == "add" else "harmless"
        own = {each for links in (old, new) for each in links.flows.feeds.possibly([term])} & fed
        reached = (new.design.concept(each) for each in (fed if has_expressions else own) if each[0] == "<")
        event = Event(action, "role" if is_role else "concept", term, detail="in the ontology")
        yield Hit(event, severity, dict.fromkeys(reached, ()))


def design_hits(old: Links, new: Links) -> list[Hit]:
    return [*_processes(old, new), *_requirements(old, new), *_ontology(old, new)]
