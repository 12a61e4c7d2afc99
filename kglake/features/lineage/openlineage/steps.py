"""Turns the lineage facet of one output into the steps of a plan."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator

from kglake.features.lineage.openlineage.datasets import Datasets
from kglake.features.lineage.openlineage.facets import Lineage, Source, Transformation
from kglake.model.labels import LONGEST_TEXT
from kglake.model.plans import InFlight, PlanStep
from kglake.sources.addresses import url_of
from kglake.store.terms import Term, literal
from kglake.store.vocabulary import KGL

DECLARED = "declare"  # the kind of a step that names all the inputs of a table


def _ends(datasets: Datasets, sources: Iterable[Source]) -> Iterator[tuple[Source, Term, Term]]:
    """Each source that is no job, with its table, and its field if it names one."""
    for source in sources:
        if source.type.upper() != "JOB" and source.namespace and source.name:
            table = datasets.find(url_of(source.namespace, source.name))
            field = datasets.input_field(table, source.field) if source.field else None
            yield source if field else source.model_copy(update={"field": ""}), table, field or table


def _is_indirect(how: Transformation) -> bool:
    return how.type.upper() == "INDIRECT"


def steps_into(datasets: Datasets, table: Term, lineage: Lineage) -> list[PlanStep]:
    steps, direct, indirect = list[PlanStep](), set[Term](), set[Term]()
    whole = list(_ends(datasets, lineage.dataset))
    influences = {end for source, _, end in whole if source.field}
    indirect.update(each for _, each, _ in whole)
    for source, each, end in _ends(datasets, lineage.inputs or ()):
        is_indirect = bool(source.transformations) and all(map(_is_indirect, source.transformations))
        (indirect if is_indirect else direct).add(each)
        influences.update([end] if source.field else [])
    outputs = {name: datasets.field(table, name) for name in lineage.fields}
    if influences and outputs:
        steps.append(PlanStep("select rows", "filter", (), tuple(outputs.values()), tuple(influences)))
    for number, (name, column) in enumerate(sorted(lineage.fields.items()), 1):
        old = column.transformation_type.upper()
        unsaid = Transformation(
            subtype=old if old == "IDENTITY" else "",
            description=column.transformation_description,
            masking=old == "MASKED",
        )
        groups = defaultdict[tuple[bool, str, bool, str], list[Term]](list)
        for source, each, end in _ends(datasets, (*column.inputs, *column.input_fields)):
            for how in source.transformations or [unsaid]:
                (indirect if _is_indirect(how) else direct).add(each)
                kind = how.subtype.strip().lower()[:100] or ("influence" if _is_indirect(how) else "transformation")
                if source.field:
                    groups[_is_indirect(how), kind, how.masking, how.description[:LONGEST_TEXT]].append(end)
        for index, ((is_indirect, kind, masks, text), ends) in enumerate(sorted(groups.items()), 1):
            inputs, made, about = tuple(ends), (outputs[name],), text or None
            if is_indirect:
                steps.append(PlanStep(kind, kind, (), made, inputs, description=about))
            elif masks:
                masked = InFlight(f"mask {number}.{index}", name)
                says = ((KGL.masks, literal(True)),)
                steps.append(PlanStep(masked.operation, "mask", inputs, (masked,), description=about, says=says))
                steps.append(PlanStep("write", "write", (masked,), made))
            else:
                steps.append(PlanStep(kind, kind, inputs, made, (), kind == "identity", about))
    if lineage.inputs is not None:
        steps.append(PlanStep("write", DECLARED, tuple(direct), (table,), tuple(indirect - direct)))
    elif direct or indirect:
        steps.append(PlanStep("write", "write", tuple(direct), (table,), tuple(indirect - direct)))
    return steps
