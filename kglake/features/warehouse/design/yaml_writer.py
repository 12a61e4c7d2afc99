"""Writes a design as YAML that reads back as the same design."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import yaml

from kglake.features.warehouse.design.model import Design, Source, Step
from kglake.model.refs import ref_of
from kglake.store.shacl.turtle import to_turtle
from kglake.store.terms import Term, text_of
from kglake.store.view import View


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", data, style="|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def _filled(**values: Any) -> dict[str, Any]:
    return {word: value for word, value in values.items() if value}


def _one_or_list(values: list[str]) -> str | list[str]:
    return values[0] if len(values) == 1 else values


def to_yaml(view: View, design: Design) -> str:
    def spelled(terms: Iterable[Term]) -> list[str]:
        return sorted(map(design.spell, terms))

    def argument(step: Step, key: Term | None, value: Term, table: Term | None) -> str:
        if table and value[0] == "<" and (step.operator == "retrieve" or key == '"key"'):
            return ref_of(view, value).removeprefix(ref_of(view, table) + "#")
        return design.spell(value)

    def steps(listed: tuple[Step, ...]) -> Iterable[Any]:
        table = None
        for step in listed:
            if step.operator == "context":
                table = design.sources.get(text_of(step.operands[0]), Source()).table
            if not step.arguments:
                yield step.operator
            elif step.operator == "filter":
                value = [f"'{text_of(it)}'" if it[0] == '"' else design.spell(it) for it in step.operands[2:]]
                yield {"filter": " ".join([*map(design.spell, step.operands[:2]), *value])}
            elif len(step.operands) == len(step.arguments) and not (table and step.operator == "retrieve"):
                yield {step.operator: _one_or_list(list(map(design.spell, step.operands)))}
            else:
                keyed: dict[str, list[str]] = {}
                for key, term in step.arguments:
                    keyed.setdefault(design.spell(key or term), []).append(argument(step, key, term, table))
                yield {step.operator: {key: _one_or_list(values) for key, values in keyed.items()}}

    said = _filled(
        warehouse=design.name,
        prefixes=design.prefixes,
        facts=spelled(design.facts),
        dimensions=spelled(design.dimensions),
        sources={
            name: _filled(
                kind=source.kind,
                table=source.table and ref_of(view, source.table),
                same=sorted(map(spelled, source.equivalences)),
            )
            for name, source in design.sources.items()
        },
        processes={name: list(steps(each)) for name, each in design.processes.items()},
        requirements={
            name: _filled(title=each.title, query=each.query, concepts=spelled(each.concepts))
            for name, each in design.requirements.items()
        },
        tables={name: _filled(stores=spelled(each.holds), rule=each.rule) for name, each in design.tables.items()},
        rules=design.rules,
        policies=sorted(design.policies),
        ontology=design.ontology and to_turtle(design.ontology),
    )
    return yaml.dump(said, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=120)
