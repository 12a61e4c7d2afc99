"""Reads a design from YAML."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping

import yaml

from kglake.errors import InvalidInputError
from kglake.features.warehouse.design import grammar
from kglake.features.warehouse.design.model import ITSELF, Argument, Design, PhysicalTable, Requirement, Source, Step
from kglake.features.warehouse.design.rdf import cataloged_in
from kglake.features.warehouse.policies import read_policy
from kglake.io.text import decode
from kglake.io.yaml import compose, is_blank
from kglake.model.labels import check_text, clean_label
from kglake.model.refs import Resolver, ref_of, resolve
from kglake.model.yaml_nodes import YamlReader
from kglake.settings import Settings
from kglake.store.documents import Document, parse_all
from kglake.store.literals import normalise
from kglake.store.terms import DEFAULT_GRAPH, Term, iri, literal
from kglake.store.view import View
from kglake.store.vocabulary import KGL, PREFIXES, RDF

_WORDS = (
    "warehouse", "prefixes", "ontology", "facts", "dimensions", "sources", "processes", "requirements", "tables",
    "rules", "policies",
)  # fmt: skip


def _is_file_name(text: str) -> bool:
    return not re.search(r"[\n{<]|\s\.\s*$", text)


class DesignReader(YamlReader):
    def __init__(self, document: Document) -> None:
        super().__init__(document.name)
        self.warnings: list[str] = []
        if (root := compose(self._text_in(document), document.name)) is None:
            raise InvalidInputError(f"{document.name} is empty. A design starts with `warehouse: NAME`.")
        self._root, self._prefixes = root, dict(PREFIXES)
        self._said = self._mapping(root, "a design", _WORDS)

    def _text_in(self, document: Document) -> str:
        return decode(document.content, document.name, warnings=self.warnings)

    def _items(self, node: yaml.Node | None) -> list[yaml.Node]:
        return [] if node is None or is_blank(node) else node.value if isinstance(node, yaml.SequenceNode) else [node]

    def _named(self, word: str) -> dict[str, yaml.Node]:
        return self._mapping(self._said[word], word) if word in self._said else {}

    def _requirement(self, node: yaml.Node) -> dict[str, yaml.Node]:
        if isinstance(node, yaml.ScalarNode):
            return {"query": node}
        return self._mapping(node, "a requirement", ("title", "query", "concepts"))

    def files(self) -> list[str]:
        """The names, as they are written, of the files that hold its ontology and queries."""
        queries = [self._requirement(each).get("query") for each in self._named("requirements").values()]
        texts = [self._text(each, "this") for each in (*self._items(self._said.get("ontology")), *queries) if each]
        return list(dict.fromkeys(filter(_is_file_name, texts)))

    def _attribute(self, text: str) -> Term:
        prefix, colon, name = text.partition(":")
        if text.startswith("<") and text.endswith(">") and len(text) > 2:
            return iri(text[1:-1])
        if colon and prefix in self._prefixes:
            return iri(self._prefixes[prefix] + name)
        if re.match(r"https?://|urn:", text):
            return iri(text)
        if colon and re.fullmatch(r"[A-Za-z][\w-]*:\S+", text):
            raise InvalidInputError(f"the prefix {prefix}: is not declared. Add it under `prefixes:`.")
        return literal(check_text(text, "A value"))

    def _term(self, node: yaml.Node) -> Term:
        with self._at(node):
            if (term := self._attribute(text := self._text(node, "a term")))[0] != "<":
                raise InvalidInputError(f"{text[:100]!r} is no IRI. Write one as prefix:name or as <https://…>.")
            return term

    def _terms(self, node: yaml.Node | None) -> frozenset[Term]:
        return frozenset(map(self._term, self._items(node)))

    def design(self, view: View, files: Mapping[str, Document], settings: Settings) -> Design:
        said, self._view = self._said, view

        def file(node: yaml.Node) -> Document | None:
            if not _is_file_name(name := self._text(node, "this")):
                return None
            if name not in files:
                raise self._wrong(node, f"the file {name!r} was not sent with the design.")
            return files[name]

        if "warehouse" not in said:
            raise self._wrong(self._root, "give the warehouse a name, as `warehouse: NAME`.")
        design = Design(clean_label(self._text(said["warehouse"], "the name"), "A warehouse's name"))
        self._read_before = cataloged_in(view, design)
        for prefix, node in sorted(self._named("prefixes").items()):
            with self._at(node):
                if not re.fullmatch(r"[A-Za-z][\w-]*", prefix):
                    raise InvalidInputError(f"{prefix!r} cannot be a prefix. Use letters and digits.")
                design.prefixes[prefix] = self._prefixes[prefix] = iri(self._text(node, "a prefix").strip("<>"))[1:-1]
        head = "".join(f"@prefix {prefix}: <{base}> . " for prefix, base in self._prefixes.items())
        documents = [
            file(each) or Document("the ontology.ttl", (head + self._text(each, "the ontology")).encode())
            for each in self._items(said.get("ontology"))
        ]
        design.ontology = frozenset(
            it[:3] for it in normalise(parse_all(documents, settings, None, DEFAULT_GRAPH, None))
        )
        design.facts, design.dimensions = self._terms(said.get("facts")), self._terms(said.get("dimensions"))
        design.sources = {name: self._source(name, node) for name, node in self._named("sources").items()}
        design.processes = {name: self._steps(design, node) for name, node in self._named("processes").items()}
        design.requirements = {name: self._need(node, file) for name, node in self._named("requirements").items()}
        design.rules = {name: self._text(node, "a rule") for name, node in self._named("rules").items()}
        for name, node in self._named("tables").items():
            is_short = not isinstance(node, yaml.MappingNode)
            table = {"stores": node} if is_short else self._mapping(node, "a table", ("stores", "rule"))
            rule = self._choice(table["rule"], "one of the rules", design.rules) if "rule" in table else None
            design.tables[name] = PhysicalTable(self._terms(table.get("stores")), rule)
        for node in self._items(said.get("policies")):
            with self._at(node):
                design.policies |= {str(read_policy(self._text(node, "a policy")))}
        return design

    def _need(self, node: yaml.Node, file: Callable[[yaml.Node], Document | None]) -> Requirement:
        said, query = self._requirement(node), None
        if "query" in said:
            query = (
                self._text_in(document) if (document := file(said["query"])) else self._text(said["query"], "a query")
            )
        elif "concepts" not in said:
            raise self._wrong(node, "a requirement needs a query, or the concepts that it is about.")
        title = self._text(said["title"], "a title") if "title" in said else None
        return Requirement(title or None, query and check_text(query, "A query"), self._terms(said.get("concepts")))

    def _source(self, name: str, node: yaml.Node) -> Source:
        if name == ITSELF:
            raise self._wrong(node, f"`context: {ITSELF}` reads the warehouse itself. Give this source another name.")
        said = {} if is_blank(node) else {"kind": node}
        said = (
            self._mapping(node, "a source", ("kind", "table", "same")) if isinstance(node, yaml.MappingNode) else said
        )
        is_external = "kind" in said and self._choice(said["kind"], "a kind", ("internal", "external")) == "external"
        table = None
        if "table" in said:
            with self._at(said["table"]):
                ref = self._text(said["table"], "a table")
                table = Resolver(self._view).find(ref) or self._read_before.get(ref) or resolve(self._view, ref)
                if not self._view.has(table, RDF.type, KGL.Table) and table != self._read_before.get(ref):
                    raise InvalidInputError(f"{ref} is not a table.")
        groups = [sorted(self._terms(each)) for each in self._items(said.get("same"))]
        if any(len(group) < 2 for group in groups):
            raise self._wrong(said["same"], "list equivalent terms together, as `same: [[ex:Book, dbo:Book]]`.")
        same = frozenset((group[0], other) for group in groups for other in group[1:])
        return Source("external" if is_external else "internal", table, same)

    def _steps(self, design: Design, node: yaml.Node) -> tuple[Step, ...]:
        steps, table = [], None
        for each in self._items(node):
            with self._at(each):
                if isinstance(each, yaml.ScalarNode):
                    step = Step(self._choice(each, "an operator", grammar.OPERATORS))
                elif isinstance(each, yaml.MappingNode) and len(each.value) == 1:
                    operator = self._choice(each.value[0][0], "an operator", grammar.OPERATORS)
                    step = Step(operator, tuple(self._arguments(operator, each.value[0][1], table)))
                else:
                    raise InvalidInputError("write each step on a line of its own, as `- OPERATOR: ...`.")
                grammar.check_step(step)
                if step.operator == "context":
                    table = design.sources.get(self._text(each.value[0][1], "a source"), Source()).table
            steps.append(step)
        if not steps:
            raise self._wrong(node, "a process needs steps.")
        return tuple(steps)

    def _arguments(self, operator: str, node: yaml.Node, table: Term | None) -> Iterator[Argument]:
        signature = grammar.OPERATORS[operator]
        if isinstance(node, yaml.MappingNode):
            for word, values in self._mapping(node, operator).items():
                key = literal(word) if word in signature.words else self._attribute(word)
                kind = signature.words.get(word, signature.assigns or "text")
                yield from ((key, self._value(each, kind, table)) for each in self._items(values))
        elif operator == "filter":
            attribute, *rest = self._text(node, "a filter").split(None, 2) or [""]
            yield from ((None, each) for each in (self._attribute(attribute), *map(literal, rest[:1])))
            for value in rest[1:]:
                quoted = re.fullmatch(r"""(["'])(.*)\1""", value, re.DOTALL)
                is_term = not quoted and rest[0] in ("=", "!=")
                yield None, self._attribute(value) if is_term else literal(quoted[2] if quoted else value)
        elif operator == "retrieve" and table:
            for each in self._items(node):
                yield literal(self._text(each, "a field")), self._value(each, "column", table)
        else:
            yield from ((None, self._value(each, signature.operands or "text", table)) for each in self._items(node))

    def _value(self, node: yaml.Node, kind: grammar.Kind, table: Term | None) -> Term:
        text = check_text(self._text(node, "an argument"), "An argument")
        if kind == "column" and table:
            ref = f"{ref_of(self._view, table)}#{text}"
            if field := Resolver(self._view).field(table, text) or self._read_before.get(ref):
                return field
            raise self._wrong(node, f"the table has no field {text[:100]!r}. `kglake show` lists them.")
        if kind in ("term", "column"):
            return self._term(node)
        if kind == "template":
            return literal(grammar.PLACEHOLDER.sub(self._placeholder, text))
        return self._attribute(text) if kind == "attribute" else literal(text)

    def _placeholder(self, found: re.Match[str]) -> str:
        attribute = self._attribute(found[1])
        return f"{{{attribute}}}" if attribute[0] == "<" else found[0]
