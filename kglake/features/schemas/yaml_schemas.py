"""Compiles a schema's YAML to SHACL. Every scalar is read as text, so `no` and `01` mean what their key's type says."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count

import yaml

from kglake.errors import InvalidInputError
from kglake.features.schemas.keys import EXEMPT, KINDS, TYPES
from kglake.features.schemas.policies import Mention, PolicyReader
from kglake.io.yaml import compose, is_blank
from kglake.model.key_types import parse
from kglake.model.yaml_nodes import YamlReader
from kglake.store.shacl.patterns import matcher
from kglake.store.terms import Term, Triple, literal, text_of, value_of
from kglake.store.vocabulary import KGL, PROP, RDF, SH, XSD

_WORDS = ("type", "required", "allowed", "pattern", "min", "max", "description")


def compile_yaml(text: str, name: str, mentions: list[Mention], *, is_rule: bool) -> Iterator[Triple]:
    """Lazily, since aliases can make a few lines stand for very many triples. Its policies add to `mentions`."""
    if (root := compose(text, name)) is None:
        raise InvalidInputError(f"{name} is empty. A schema lists its keys under `keys:`, or has `policies:`.")
    return _Compiler(name).schema(root, mentions, is_rule=is_rule)


class _Compiler(YamlReader):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._fresh = (Term(f"_:n{number}") for number in count())

    def _value(self, node: yaml.Node, what: str, kind: str) -> Term:
        text = self._text(node, what)
        if not (value := parse(text, TYPES[kind])):
            raise self._wrong(node, f"{what} must be of the type {kind}, and {text[:100]!r} is not.")
        return value

    def _list(self, subject: Term, p: Term, items: list[Term]) -> Iterator[Triple]:
        for item in items:
            cell = next(self._fresh)
            yield from ((subject, p, cell), (cell, RDF.first, item))
            subject, p = Term(cell), RDF.rest
        yield subject, p, RDF.nil

    def schema(self, root: yaml.Node, mentions: list[Mention], *, is_rule: bool) -> Iterator[Triple]:
        said = self._mapping(root, "a schema", ("applies_to", "keys", "policies", "description"))
        kinds = []
        if given := said.get("applies_to"):
            what, words = ("what a rule applies to", ["files"]) if is_rule else ("a kind of resource", list(KINDS))
            listed = (given.value if isinstance(given, yaml.SequenceNode) else None) or [given]
            kinds = [self._choice(kind, what, words) for kind in listed]
        keys = self._mapping(said["keys"], "keys") if "keys" in said else {}
        if "policies" in said and self._mapping(said["policies"], "policies"):
            reader = PolicyReader(self._name, self._fresh, mentions)
            yield from reader.policies(said["policies"], kinds or ["files" if is_rule else "tables"])
            if not keys:
                return
        if not keys:
            raise self._wrong(root, "there are no keys. List them, indented, under `keys:`, or add `policies:`.")
        shape, classes = next(self._fresh), [KINDS[kind] for kind in kinds or ["files"]]
        yield shape, RDF.type, SH.NodeShape
        if "description" in said:
            yield shape, SH.description, self._value(said["description"], "description", "string")
        for kind in classes:
            yield shape, SH.targetClass, kind
            if kind in EXEMPT and EXEMPT[kind] not in classes:
                yield shape, KGL.exemptClass, EXEMPT[kind]
        for order, (name, node) in enumerate(keys.items(), 1):
            key = next(self._fresh)
            yield from ((shape, SH.property, key), (key, SH.path, PROP[name]), (key, SH.order, literal(order)))
            yield from self._key(Term(key), name, node)

    def _key(self, shape: Term, name: str, node: yaml.Node) -> Iterator[Triple]:
        if isinstance(node, yaml.ScalarNode):
            said: dict[str, yaml.Node] = {} if is_blank(node) else {"type": node}
        else:
            said = self._mapping(node, f"the key {name!r}", _WORDS)
        kind = self._choice(said["type"], "a type", TYPES) if "type" in said else "string"
        yield shape, SH.maxCount, literal(1)
        if len(TYPES[kind]) == 1:
            yield shape, SH.datatype, TYPES[kind][0]
        else:
            choices = {next(self._fresh): datatype for datatype in TYPES[kind]}
            yield from ((choice, SH.datatype, datatype) for choice, datatype in choices.items())
            yield from self._list(shape, SH["or"], list(choices))
        if "required" in said and value_of(self._value(said["required"], "required", "boolean")):
            yield shape, SH.minCount, literal(1)
            if TYPES[kind] == (XSD.string,) and not said.keys() & {"allowed", "pattern"}:
                yield shape, SH.minLength, literal(1)
        if "description" in said:
            yield shape, SH.description, self._value(said["description"], "description", "string")
        if allowed := said.get("allowed"):
            if not isinstance(allowed, yaml.SequenceNode) or not allowed.value:
                raise self._wrong(allowed, "allowed takes a list of one or more values, such as [a, b].")
            values = [self._value(each, f"each allowed value of {name!r}", kind) for each in allowed.value]
            yield from self._list(shape, SH["in"], list(dict.fromkeys(values)))
        if "pattern" in said:
            pattern = self._value(said["pattern"], "a pattern", "string")
            with self._at(said["pattern"]):
                matcher(text_of(pattern))
            yield shape, SH.pattern, pattern
        bounds = []
        for word, p in (("min", SH.minInclusive), ("max", SH.maxInclusive)):
            if word in said:
                if kind in ("string", "boolean"):
                    raise self._wrong(said[word], f"{word} needs the type integer, number, date or datetime.")
                bounds.append(self._value(said[word], f"the {word} of {name!r}", kind))
                yield shape, p, bounds[-1]
        if len(bounds) == 2 and value_of(bounds[0]) > value_of(bounds[1]):  # type: ignore[operator]
            raise self._wrong(said["min"], f"the min of {name!r} is above its max, so no value would fit.")
