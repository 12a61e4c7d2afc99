"""The changes that policies make to a design."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from kglake.features.warehouse.design.grammar import flows_into
from kglake.features.warehouse.design.mentions import resolved
from kglake.features.warehouse.design.model import Construct, Design, Step
from kglake.store.terms import Term, literal, text_of

_MAKERS = ("extract", "query", "union", "synchronize")


def copied(design: Design) -> Design:
    return replace(
        design, sources={**design.sources}, processes={**design.processes}, requirements={**design.requirements}
    )


def extend(design: Design, construct: Construct, requirements: Iterable[str]) -> None:
    for name in set(requirements).intersection(design.requirements):
        need = design.requirements[name]
        design.requirements[name] = replace(need, parameters=need.parameters | {construct})


def _replace_parameter(design: Design, source: str, old: Term, new: Term | None) -> None:
    for name, need in design.requirements.items():
        if (source, old) in need.parameters:
            parameters = (need.parameters - {(source, old)}) | ({(source, new)} if new else set())
            design.requirements[name] = replace(need, parameters=frozenset(parameters))
    pairs = [[new if each == old else each for each in pair] for pair in design.sources[source].equivalences]
    same = frozenset((min(one, other), max(one, other)) for one, other in pairs if one and other and one != other)
    design.sources[source] = replace(design.sources[source], equivalences=same)


def _in_context(steps: tuple[Step, ...], source: str) -> Iterable[tuple[Step, bool]]:
    context = None
    for step in steps:
        context = text_of(step.operands[0]) if step.operator == "context" else context
        yield step, context == source and step.operator in ("extract", "retrieve", "query")


def rename(design: Design, source: str, old: Term, new: Term) -> None:
    """What the warehouse calls it stays as it is."""

    def renamed(step: Step) -> Step:
        if step.operator == "query":
            text = text_of(step.operands[0])
            for token, term in reversed(list(resolved(text, design.prefixes))):
                text = text[: token.start] + new + text[token.end :] if term == old else text
            return Step("query", ((None, literal(text)),))
        keeps_name = step.operator == "retrieve"
        return Step(
            step.operator,
            tuple(
                (key or (old if keeps_name else None), new) if it == old else (key, it) for key, it in step.arguments
            ),
        )

    for name, steps in design.processes.items():
        design.processes[name] = tuple(renamed(step) if reads else step for step, reads in _in_context(steps, source))
    _replace_parameter(design, source, old, new)


def remove_term(design: Design, source: str, term: Term) -> None:
    """Takes it out of the steps that read it. A table without its key has no rows to give, and a query stays."""
    table = design.sources[source].table
    for name, steps in list(design.processes.items()):
        read = [(step, reads and step.operator != "query") for step, reads in _in_context(steps, source)]
        is_lost = table and (table == term or any(reads and term in step.all("key") for step, reads in read))
        kept = []
        for step, reads in read:
            arguments = tuple(each for each in step.arguments if each[1] != term) if reads else step.arguments
            if not (reads and is_lost) and (arguments or not step.arguments):
                kept.append(Step(step.operator, arguments))
        if name in design.processes and tuple(kept) != steps:
            _set_steps(design, name, kept)
    _replace_parameter(design, source, term, None)


def _set_steps(design: Design, name: str, steps: list[Step]) -> None:
    design.processes[name] = tuple(steps)
    if not any(step.operator in _MAKERS for step in steps):
        remove_process(design, name)


def remove_process(design: Design, name: str) -> None:
    design.processes.pop(name, None)
    for other in list(design.processes):
        steps = design.processes.get(other, ())
        if any(name in flows_into(step) for step in steps):
            unions = (
                Step("union", tuple(it for it in step.arguments if it[1] != literal(name)))
                if step.operator == "union"
                else step
                for step in steps
            )
            kept = [it for it in unions if name not in flows_into(it) and (it.arguments or it.operator != "union")]
            _set_steps(design, other, kept)


def put_back(design: Design, earlier: Design, process: str) -> None:
    """A process whose deletion waits, with what it needs."""
    queue = [process]
    for name in queue:  # grows as it is walked
        if name not in design.processes:
            design.processes[name] = steps = earlier.processes[name]
            queue += [other for step in steps for other in flows_into(step)]
            for source in (text_of(step.operands[0]) for step in steps if step.operator == "context"):
                if source in earlier.sources:
                    design.sources.setdefault(source, earlier.sources[source])
