"""Writes shapes as Turtle that people can read, with blank nodes and lists in place."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection

from kglake.store.terms import Term, Triple, datatype_of, text_of
from kglake.store.vocabulary import PREFIXES, RDF, SH, XSD, shorten

_DEEPEST = 30


def to_turtle(triples: Collection[Triple]) -> str:
    left: dict[Term, dict[Term, list[Term]]] = defaultdict(lambda: defaultdict(list))
    for s, p, o in sorted(triples, key=lambda triple: (triple[1] not in (RDF.type, SH.path), triple)):
        left[s][p].append(o)
    uses, prefixes = Counter(o for _, _, o in triples), set()

    def is_inline(node: Term) -> bool:
        return node[0] == "_" and uses[node] == 1 and node in left

    def members(node: Term) -> list[Term] | None:
        cells = []
        while is_inline(node) and {p: len(each) for p, each in left[node].items()} == {RDF.first: 1, RDF.rest: 1}:
            cells.append(node)
            node = left[node][RDF.rest][0]
        return [left.pop(cell)[RDF.first][0] for cell in cells] if node == RDF.nil else None

    def spell(term: Term, depth: int) -> str:
        if depth < _DEEPEST and is_inline(term):
            if items := members(term):
                return f"( {' '.join(spell(item, depth + 1) for item in items)} )"
            return f"[ {about(term, depth + 1)} ]"
        if datatype_of(term) in (XSD.integer, XSD.boolean) and re.fullmatch(r"-?[0-9]+|true|false", text_of(term)):
            return text_of(term)
        short = shorten(term)
        name = short.rpartition("^^")[2]
        if short == term or not re.fullmatch(r"\w+:\w[\w%-]*", name, re.ASCII):
            return term
        prefixes.add(name.partition(":")[0])
        return short

    def about(subject: Term, depth: int) -> str:
        said = (
            f"{'a' if p == RDF.type else spell(p, depth)} {spell(o, depth)}"
            for p, values in left.pop(subject).items()
            for o in values
        )
        return (" ; " if depth else " ;\n  ").join(said)

    blocks = []
    for subject in sorted(left, key=lambda node: (is_inline(node), node)):
        if subject in left:
            name = spell(subject, _DEEPEST) if subject[0] == "<" or uses[subject] else "[]"
            blocks.append(f"{name} {about(subject, 0)} .\n")
    head = "".join(f"@prefix {prefix}: <{PREFIXES[prefix]}> .\n" for prefix in sorted(prefixes))
    return "\n".join([head, *blocks])
