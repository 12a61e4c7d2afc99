"""Names a document's blank nodes after what it says about them, so that loading it twice adds nothing.

They stay blank, because Skolem IRIs would break `isBlank`, `DESCRIBE` and the graph store protocol. The store is
written through Oxigraph's API, which keeps the labels.
"""

from __future__ import annotations

import hashlib
import re
import secrets
from collections import Counter, defaultdict

from kglake.store.terms import Quad, Term

# A label of this form came from a dump, and keeps naming the same node.
_OURS = re.compile(r"_:k[0-9a-f]{24}")


def fresh_blank_node() -> Term:
    return Term(f"_:k{secrets.token_hex(12)}")


def is_settled(term: Term) -> bool:
    return term[:1] != "_" or _OURS.fullmatch(term) is not None


def settle(quads: list[Quad], twins: Counter[str] | None = None) -> list[Quad]:
    """Relabel by a hash of each connected group of blank nodes. Editing one group leaves the others as they were.

    `twins` counts the groups that say the same, so that those of one load stay apart.
    """
    loose = [quad for quad in quads if "_" in (quad[0][0], quad[2][0], quad[3][:1]) and not all(map(is_settled, quad))]
    if not loose:
        return quads
    leader: dict[Term, Term] = {}

    def find(node: Term) -> Term:
        while leader.setdefault(node, node) != node:
            leader[node] = leader[leader[node]]
            node = leader[node]
        return node

    members = [[term for term in quad if not is_settled(term)] for quad in loose]
    for first, *others in members:
        for other in others:
            leader[find(other)] = find(first)
    groups: dict[Term, list[Quad]] = defaultdict(list)
    for quad, nodes in zip(loose, members, strict=True):
        groups[find(nodes[0])].append(quad)

    labels: dict[Term, Term] = {}
    twins = Counter() if twins is None else twins
    for group in groups.values():
        numbers: dict[Term, int] = {}
        rows = [
            " ".join(term if is_settled(term) else f"_:{numbers.setdefault(term, len(numbers))}" for term in quad)
            for quad in group
        ]
        digest = hashlib.sha256("\n".join(sorted(rows)).encode()).hexdigest()
        twins[digest] += 1
        for node, number in numbers.items():
            labels[node] = Term("_:k" + hashlib.sha256(f"{digest} {twins[digest]} {number}".encode()).hexdigest()[:24])
    return [(labels.get(s, s), p, labels.get(o, o), labels.get(g, g)) for s, p, o, g in quads]
