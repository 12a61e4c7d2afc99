"""Scores an existing SKOS taxonomy as an organization of the lake's tags (Nargesian et al., section 5.4.1)."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from graphlib import CycleError, TopologicalSorter

import numpy as np

from kglake.discovery.navigation import Dimension, Inputs, Organization, leaf
from kglake.errors import InvalidInputError
from kglake.features.topics.build import some_tables
from kglake.features.topics.features import features_of
from kglake.features.topics.reports import Method, TaxonomyScore
from kglake.features.topics.scores import organize_and_score, scored
from kglake.features.topics.vectors import Vectors
from kglake.kernel.operation import Session
from kglake.model.refs import fold
from kglake.store.documents import Document, parse_all
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, is_literal, text_of
from kglake.store.vocabulary import RDF, RDFS, SKOS, TAG

_LABELS = frozenset({SKOS.prefLabel, SKOS.altLabel, SKOS.hiddenLabel, RDFS.label})
_XL = "<http://www.w3.org/2008/05/skos-xl#"


def _read(quads: list[Quad]) -> tuple[dict[Term, set[Term]], dict[str, set[Term]]]:
    """Each concept's narrower ones, and the concepts that go by each name."""
    narrower: dict[Term, set[Term]] = {}
    for s, p, o, _ in quads:
        if p in (SKOS.broader, SKOS.narrower) and not is_literal(o):
            narrow, broad = (s, o) if p == SKOS.broader else (o, s)
            narrower.setdefault(narrow, set())
            narrower.setdefault(broad, set()).update({narrow} - {broad})
        elif (p, o) == (RDF.type, SKOS.Concept) or p in (SKOS.inScheme, SKOS.topConceptOf):
            narrower.setdefault(s, set())
    forms = {s: o for s, p, o, _ in quads if p == f"{_XL}literalForm>"}
    named = defaultdict[str, set[Term]](set)
    for s, p, o, _ in quads:
        if s in narrower and (label := o if p in _LABELS else forms.get(o) if p.startswith(_XL) else None):
            named[fold(text_of(label).strip())].add(s)
    for concept in filter(TAG.__contains__, narrower):
        named[fold(TAG(concept))].add(concept)
    return narrower, named


def score_taxonomy(session: Session, files: Sequence[Document], method: Method, seed: int) -> TaxonomyScore:
    narrower, named = _read(parse_all(list(files), session.settings, None, DEFAULT_GRAPH, None))
    if not narrower:
        raise InvalidInputError("The taxonomy has no SKOS concepts. Give a file that uses skos:broader.")
    try:
        upwards = list(TopologicalSorter({each: sorted(narrower[each]) for each in sorted(narrower)}).static_order())
    except CycleError as error:
        raise InvalidInputError(f"The taxonomy has a cycle: {' '.join(error.args[1][:10])}. Take a link out.") from None
    inventory = some_tables(session)
    features = features_of(inventory, Vectors.of(session, download=True))
    whole = features.inputs
    matched = [number for number, tag in enumerate(features.tags) if fold(tag) in named]
    if not matched:
        raise InvalidInputError(
            "No concept of the taxonomy has one of the lake's tags as a label. See `kglake tag ls`."
        )
    pairs = np.isin(whole.tag_index, matched)
    rows, renumbered = np.unique(whole.tag_attribute[pairs], return_inverse=True)
    inputs = Inputs.of(whole.vectors[rows], whole.counts[rows], whole.table[rows], renumbered, whole.tag_index[pairs])

    leaves = defaultdict[Term, set[int]](set)
    for tag, attributes in inputs.tags.items():
        for concept in named[fold(features.tags[tag])]:
            leaves[concept].update(attributes.tolist())
    children: dict[str, list[str]] = {}
    for concept in upwards:
        below, own = sorted(filter(children.__contains__, narrower[concept])), list(map(leaf, sorted(leaves[concept])))
        if below and own:  # its own attributes are one choice, as a tag's are in the other organizations
            children[f"own {concept}"], own = own, [f"own {concept}"]
        if below or own:
            children[concept] = below + own
    children["top"] = sorted(set(children).difference(*children.values()))
    theirs = scored("taxonomy", inputs, Organization((Dimension("top", children),)))
    ours = organize_and_score(inputs, method, 1, seed)[1].values()
    tables = len(set(inputs.table.tolist()))
    return TaxonomyScore(len(narrower), len(matched), tables, (theirs, *ours), inventory.warnings)
