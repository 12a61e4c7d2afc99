"""Compiles the policies in a schema's YAML to SHACL Core, and reads them back from the shapes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import yaml

from kglake.features.schemas.keys import KINDS
from kglake.io.yaml import is_blank
from kglake.model.agents import find_agent
from kglake.model.yaml_nodes import YamlReader
from kglake.store.label_index import LABELS
from kglake.store.store import Store
from kglake.store.terms import Term, Triple, literal, text_of
from kglake.store.twins import concepts_named
from kglake.store.view import View
from kglake.store.vocabulary import DCT, KGL, PROP, PROV, RDF, RDFS, SH

# A term, a list, or a blank node with what is said of it.
Tree: TypeAlias = "Term | list[Tree] | dict[Term, Tree]"

_WORDS = ("description", "applies_to", "when", "needs", "never", "severity")
_CONDITIONS = ("tag", "zone", "status", "owner", "under", "source_system", "environment", "property", "has", "source")
_KINDS = {"tables": "a table", "fields": "a field", "files": "a file", "directories": "a directory"}
_SEVERITIES = {"violation": SH.Violation, "warning": SH.Warning}
_STATUSES = {"certified": KGL.Certified, "deprecated": KGL.Deprecated}
_PLACES = {
    "zone": (KGL.zone, "lies in the zone"),
    "source_system": (KGL.sourceSystem, "comes from the system"),
    "environment": (KGL.environment, "lies in the environment"),
}
_HAVING = ("owner", "description", "title", "tag", "status", "source")
_BARE_VERBS = {"has": "have", "lies": "lie", "comes": "come", "is": "be"}
_ONE = literal(1)


@dataclass(frozen=True)
class Policy:
    """`demands` say in words what it asks. One that `refuses` stops a person's edit; any other only reports."""

    name: str
    description: str | None
    demands: tuple[str, ...]
    refuses: bool


class Mention(NamedTuple):
    """A name in a policy, with the word of its condition."""

    word: str
    name: str


class _Condition(NamedTuple):
    shape: dict[Term, Tree]
    words: str


def policies_of(shapes: View) -> tuple[Policy, ...]:
    parts = defaultdict(list)
    for shape, _, name, _ in shapes.match(p=KGL.policyName):
        parts[text_of(name)].append(shape)

    def said(name: str, p: Term) -> list[str]:
        return sorted(text_of(each) for shape in parts[name] for each in shapes.objects(shape, p))

    return tuple(
        Policy(
            name,
            next(iter(said(name, SH.description)), None),
            tuple(said(name, SH.message)),
            not any(shapes.has(shape, SH.severity, SH.Warning) for shape in parts[name]),
        )
        for name in sorted(parts)
    )


def _either(*paths: Tree) -> Tree:
    return {SH.alternativePath: list(paths)}


def _any(path: Tree) -> dict[Term, Tree]:
    return {SH.path: path, SH.minCount: _ONE}


def _some(path: Tree, shape: dict[Term, Tree]) -> dict[Term, Tree]:
    return {SH.path: path, SH.qualifiedValueShape: shape, SH.qualifiedMinCount: _ONE}


def _with_source(shape: dict[Term, Tree], kind: str) -> dict[Term, Tree]:
    """A table is also a source if only one of its fields, partitions or files is."""
    direct = _some({SH.oneOrMorePath: (edge := _path("source", kind))}, shape)
    if kind == "fields":
        return direct
    upstream: Tree = {SH.zeroOrMorePath: _either(KGL.derivedFrom, PROV.wasDerivedFrom, KGL.hasField)}
    holders: Tree = {SH.zeroOrMorePath: _either({SH.inversePath: KGL.hasField}, DCT.isPartOf)}
    return {SH["or"]: [direct, _some([upstream, edge, holders], {SH["class"]: KGL.Table, **shape})]}


def _spelled_as(names: list[str], before: str = "", after: str = "$") -> dict[Term, Tree]:
    """In any letter case and spacing, as names are everywhere else."""
    choices = "|".join(r"\s+".join(map(re.escape, name.split())) for name in names)
    return {SH.pattern: literal(f"^{before}({choices}){after}"), SH.flags: literal("i")}


def _labelled(path: Tree, labels: Tree, space: str, names: list[str]) -> dict[Term, Tree]:
    """By label and not by IRI, so that it holds for a concept that is made, loaded or merged later."""
    names = [name[1:-1] if re.fullmatch("<.*>", name) else name for name in names]
    return _some([path, {SH.zeroOrOnePath: labels}], _spelled_as(names, f"({space})?"))


class PolicyReader(YamlReader):
    def __init__(self, name: str, fresh: Iterator[Term], mentions: list[Mention]) -> None:
        super().__init__(name)
        self._fresh, self._mentions = fresh, mentions

    def policies(self, node: yaml.Node, kinds: list[str]) -> Iterator[Triple]:
        """Each thing that a policy needs or forbids is a shape of its own, and so a breach of its own."""
        for name, body in self._mapping(node, "policies").items():
            said = self._mapping(body, f"the policy {name!r}", _WORDS)
            if any(key.value in ("when", "needs", "never") and is_blank(value) for key, value in body.value):
                raise self._wrong(body, f"a part of the policy {name!r} has no value. Write it as in `needs: owner`.")
            if not said.keys() & {"needs", "never"}:
                raise self._wrong(body, f"the policy {name!r} asks for nothing. Add `needs:` or `never:`.")
            head: dict[Term, Tree] = {RDF.type: SH.NodeShape, KGL.policyName: literal(name)}
            if "description" in said:
                head[SH.description] = literal(self._text(said["description"], "description"))
            if "severity" in said:
                head[SH.severity] = _SEVERITIES[self._choice(said["severity"], "a severity", _SEVERITIES)]
            own = [self._choice(it, "what a policy applies to", _KINDS) for it in self._each(said.get("applies_to"))]
            if unfit := [kind for kind in own or kinds if kind not in _KINDS]:
                raise self._wrong(body, f"a policy cannot apply to {unfit[0]}. Give it an applies_to of its own.")
            for kind in dict.fromkeys(own or kinds):
                for shape in self._shapes(said, kind, but_tables=kind == "files" and "tables" in (own or kinds)):
                    yield from self._triples(next(self._fresh), head | {SH.targetClass: KINDS[kind]} | shape)

    def _shapes(self, said: dict[str, yaml.Node], kind: str, *, but_tables: bool) -> Iterator[dict[Term, Tree]]:
        """A file that is a table is bound once, as a table, if the policy binds both."""
        when = self._conditions(said["when"], kind) if "when" in said else []
        bound = _KINDS[kind] + f" that {' and '.join(each.words for each in when)}" * bool(when)
        for word, must in (("needs", "must"), ("never", "must not")):
            for shape, words in self._conditions(said[word], kind) if word in said else ():
                verb, _, rest = words.partition(" ")
                choices: list[Tree] = [{SH["class"]: KGL.Table}] if but_tables else []
                choices += [{SH["not"]: each.shape} for each in when]
                choices.append(shape if word == "needs" else {SH["not"]: shape})
                yield {SH["or"]: choices, SH.message: literal(f"{bound} {must} {_BARE_VERBS[verb]} {rest}")}

    def _each(self, node: yaml.Node | None) -> list[yaml.Node]:
        if isinstance(node, yaml.SequenceNode) and not node.value:
            raise self._wrong(node, "the list is empty. Give one or more values, such as [a, b].")
        return [] if node is None else list(node.value) if isinstance(node, yaml.SequenceNode) else [node]

    def _names(self, node: yaml.Node, what: str) -> list[str]:
        names = [" ".join(self._text(each, what).split()) for each in self._each(node)]
        if not all(names):
            raise self._wrong(node, f"{what} is empty.")
        return names

    def _conditions(self, node: yaml.Node, kind: str) -> list[_Condition]:
        """A word or a list of words is short for `has:`."""
        if not isinstance(node, yaml.MappingNode):
            return [self._having(each, kind) for each in self._each(node)]
        said = self._mapping(node, "a policy's conditions", _CONDITIONS)
        if len(said) < len(node.value) or not said:
            raise self._wrong(node, "a condition has no value. Write it as in `tag: pii`.")
        return [condition for word, value in said.items() for condition in self._condition(word, value, kind)]

    def _condition(self, word: str, node: yaml.Node, kind: str) -> Iterator[_Condition]:
        if word == "has":
            yield from (self._having(each, kind) for each in self._each(node))
        elif word == "source":
            inner = self._conditions(node, kind)
            words = f"has a source that {' and '.join(each.words for each in inner)}"
            every: dict[Term, Tree] = {SH["and"]: [each.shape for each in inner]}
            yield _Condition(_with_source(every, kind), words)
        elif word == "property":
            if not (keys := self._mapping(node, "property")):
                raise self._wrong(node, "a condition has no value. Write it as in `property: {country: DE}`.")
            for key, value in keys.items():
                values = [] if is_blank(value) else self._names(value, f"a value of {key!r}")
                shape = _some(PROP[key], _spelled_as(values)) if values else _any(PROP[key])
                yield _Condition(shape, f"has {key} {' or '.join(values)}" if values else f"has the key {key}")
        else:
            yield self._named(word, node, kind)

    def _named(self, word: str, node: yaml.Node, kind: str) -> _Condition:
        names = self._names(node, f"a {word}")
        listed, path = " or ".join(names), _path(word, kind)
        if word == "status":
            if wrong := [each for each in self._each(node) if self._text(each, word).lower() not in _STATUSES]:
                self._choice(wrong[0], "a status", _STATUSES)
            statuses: list[Tree] = [_STATUSES[name.lower()] for name in names]
            return _Condition(_some(path, {SH["in"]: statuses}), f"is {listed.lower()}")
        self._mentions += [Mention(word, name) for name in names]
        if word == "tag":
            return _Condition(_labelled(path, _either(*LABELS), "urn:kglake:tag:", names), f"has the tag {listed}")
        if word == "owner":
            shape = _labelled(path, _either(RDFS.label, KGL.joinedName), "urn:kglake:agent:", names)
            return _Condition(shape, f"is owned by {listed}")
        if word == "under":
            shape = _spelled_as([name.strip("/") for name in names], after="(/|$)")
            return _Condition(_some(path, shape), f"lies under {listed}")
        return _Condition(_some(path, _spelled_as(names)), f"{_PLACES[word][1]} {listed}")

    def _having(self, node: yaml.Node, kind: str) -> _Condition:
        word = self._choice(node, "something that a resource can have", _HAVING)
        path, words = _path(word, kind), f"has {'an' if word == 'owner' else 'a'} {word}"
        if word in ("description", "title"):
            return _Condition(_some(path, {SH.pattern: literal(r"\S")}), words)
        return _Condition(_any(path), words)

    def _triples(self, subject: Term, tree: dict[Term, Tree]) -> Iterator[Triple]:
        for p, value in tree.items():
            if isinstance(value, list):
                value = {RDF.first: value[0], RDF.rest: value[1:] or RDF.nil}
            if isinstance(value, dict):
                yield subject, p, (node := next(self._fresh))
                yield from self._triples(node, value)
            else:
                yield subject, p, value


def _path(word: str, kind: str) -> Tree:
    """A field lies where its table does, and has its status. What has no owner of its own has its folder's.

    A table, a workbook or a folder has the tags of all that is in it, such as a partition's files.
    """
    to_table: list[Tree] = [{SH.zeroOrMorePath: {SH.inversePath: KGL.hasField}}] if kind == "fields" else []
    if word == "tag":
        tags = _either(KGL.effectiveTag, KGL.holdsTag)
        return tags if kind == "fields" else [{SH.zeroOrMorePath: {SH.inversePath: DCT.isPartOf}}, tags]
    if word == "owner":
        return [*to_table, {SH.zeroOrMorePath: DCT.isPartOf}, KGL.owner]
    if word == "source":  # a file that a job made has only the second
        return KGL.derivedFrom if kind == "fields" else _either(KGL.derivedFrom, PROV.wasDerivedFrom)
    if word in ("description", "title"):
        return DCT[word]
    p = KGL.tableStatus if word == "status" else KGL.path if word == "under" else _PLACES[word][0]
    return [*to_table, p] if to_table else p


def unknown_names(store: Store, mentions: list[Mention]) -> list[str]:
    """Warnings, since a policy with a misspelled name would never apply, or always."""

    def is_known(word: str, name: str) -> bool:
        if word == "tag":
            return bool(concepts_named(store, name))
        if word == "owner":
            return any(store.has(None, KGL.owner, each) for each in find_agent(store, name).terms)
        if word == "under":
            return store.has(None, KGL.path, literal(name.strip("/")))
        return any(store.has(None, _PLACES[word][0], literal(each)) for each in (name, name.lower()))

    return [
        f"Nothing in the catalog has the {'path' if word == 'under' else word} {name!r} yet. Is it spelled right?"
        for word, name in dict.fromkeys(mentions)
        if not is_known(word, name)
    ]
