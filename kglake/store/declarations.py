"""Tags, agents, keys, relations and personal spaces: resources that are declared for as long as something uses them."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain

from kglake.store.claims import Claims
from kglake.store.draft import Draft
from kglake.store.marks import Asserted, inferred_graph, mark_of
from kglake.store.terms import DEFAULT_GRAPH, Quad, Term, literal, places_of
from kglake.store.vocabulary import AGENT, KGL, ORIGIN, PROP, PROV, RDF, RDFS, REL, SKOS, SPACE, TAG

DECLARED = tuple(f"<urn:kglake:{kind}:" for kind in ("tag", "agent", "property", "relation", "space"))


def space_path(name: str) -> str:
    """The path of the space that holds a person's own files."""
    return "@" + name.replace("%", "%25").replace("/", "%2F")


def declaration(term: Term) -> set[Quad]:
    if term in TAG:
        pairs = [(RDF.type, SKOS.Concept), (SKOS.prefLabel, literal(TAG(term))), (SKOS.inScheme, KGL.Tags)]
    elif term in AGENT:
        pairs = [(RDF.type, PROV.Agent), (RDFS.label, literal(AGENT(term)))]
    elif term in PROP:
        pairs = [(RDF.type, KGL.Property), (RDFS.label, literal(PROP(term)))]
    elif term in REL:
        pairs = [(RDF.type, KGL.Relation), (RDFS.label, literal(REL(term)))]
    else:
        path = literal(space_path(SPACE(term)))
        pairs = [(RDF.type, KGL.Directory), (RDF.type, KGL.Space), (KGL.path, path), (KGL.name, path)]
    return {(term, p, o, DEFAULT_GRAPH) for p, o in pairs}


def is_declaration(quad: Quad) -> bool:
    return not quad[3] and quad[0].startswith(DECLARED) and quad in declaration(quad[0])


def is_use(quad: Quad) -> bool:
    """Dormant claims count, since they may wake."""
    return (not quad[3] or quad[3] in ORIGIN) and not is_declaration(quad)


def used_by(quads: Iterable[Quad]) -> set[Term]:
    return {term for quad in quads for term in quad[:3] if term.startswith(DECLARED) and is_use(quad)}


def is_used(draft: Draft, term: Term) -> bool:
    """Whether any asserted triple names it, apart from its own declaration."""

    def counts(quad: Quad) -> bool:
        return is_use(quad) and not draft.has(*mark_of(quad))

    if term not in TAG:
        return any(draft.finds(s, p, o, counts) for s, p, o in places_of(term))
    # Thousands of fields may inherit a tag, so their inferred triples are not read.
    marks = inferred_graph(DEFAULT_GRAPH)
    endorsed = ((s, p, o, DEFAULT_GRAPH) for s, p, o, g in draft.removed if o == term and g == marks)
    return (
        draft.base.unmarked(term, marks, lambda quad: quad not in draft.removed and counts(quad))
        or any(draft.has(*quad) and counts(quad) for quad in chain(draft.pending(None, None, term), endorsed))
        or draft.finds(None, term, None, counts)
        or draft.finds(term, None, None, counts)
    )


def declare(claims: Claims, term: Term) -> bool:
    """Says whether it was new."""
    claims.draft.stored_about(term)  # which is then read once, however many resources get the term
    is_new = not Asserted(claims.draft).has(term, RDF.type)
    if is_new:
        claims.add(declaration(term))
        claims.draft.base.labels.learn(declaration(term))
    return is_new


def declare_used(claims: Claims) -> None:
    """Declare those that the draft brings into use."""
    for term in used_by(claims.draft.added):
        declare(claims, term)


def tidy(claims: Claims, also: Iterable[Term] = ()) -> None:
    """Remove those that the draft leaves without a use, and any of `also` that has none."""
    draft, terms = claims.draft, used_by(claims.draft.removed).union(also)
    if len(terms) > 1:  # one pass over a large draft serves them all
        assigned = [quad for quad in draft.added if quad[2] in terms and quad[1] == KGL.tag and not quad[3]]
        terms -= {quad[2] for quad in assigned if mark_of(quad) not in draft.added}
    for term in terms:
        if not is_used(draft, term):
            claims.remove(declaration(term), veto=False)
