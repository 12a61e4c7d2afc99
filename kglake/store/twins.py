"""Says which terms a tag's or an owner's name stands for, and merges twins: terms that stand for the same.

Twins are not always merged. An account that names a tag in another spelling than a hidden resource has must not learn
of that one, so both stay until an admin says something of the tag, which shows it to all.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from contextlib import suppress

from kglake.errors import InvalidInputError
from kglake.store.claims import ASSIGNER, PEOPLE, Claims
from kglake.store.declarations import declaration, is_declaration, tidy, used_by
from kglake.store.draft import Draft
from kglake.store.label_index import LABELS, name_key, names_of, preferred_label
from kglake.store.marks import Asserted, marked_graph
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Term, iri, literal, text_of
from kglake.store.vocabulary import (
    AGENT,
    GUARDS_GRAPH,
    HISTORY_GRAPH,
    KGL,
    NEVER_TAGS,
    PROV,
    RDF,
    SKOS,
    TAG,
    Namespace,
    is_system_graph,
)

_NESTING = (SKOS.broader, SKOS.narrower)
_MEANINGS = frozenset({*LABELS, *_NESTING, KGL.clearedByMasking, SKOS.definition, SKOS.inScheme, KGL.followsLineage})


def is_concept(view: Store | Draft, term: Term) -> bool:
    """Whether a name may lead to it: it is a tag already, or a concept that an admin loaded.

    Any account can bring concepts with a data point, and must not capture a name by that.
    """
    if term[0] != "<" or term.startswith(NEVER_TAGS) or not view.has(term, RDF.type, SKOS.Concept):
        return False
    if term in TAG:
        return True
    if view.has(term, g=GUARDS_GRAPH) or not (labels := view.objects(term, SKOS.prefLabel)):
        return False
    if view.has(term, SKOS.inScheme, KGL.Tags) or view.has(None, KGL.tag, term):
        return True
    holders = Claims(view if isinstance(view, Draft) else Draft(view)).holders(term)
    return any(
        PEOPLE in holders.get((SKOS.prefLabel, label), ())
        and not any(quad[3] in ASSIGNER for quad in view.match(term, SKOS.prefLabel, label, None))
        for label in labels
    )


def as_iri(name: str) -> Term | None:
    with suppress(InvalidInputError):
        return iri(name[1:-1] if name.startswith("<") and name.endswith(">") else name) if ":" in name else None
    return None


def _indexed(view: Store | Draft, key: str) -> frozenset[Term]:
    store = view.base if isinstance(view, Draft) else view
    return store.labels.get(store, key)


def _is_public(view: Store | Draft, term: Term) -> bool:
    """Whether every account sees it, whatever it is assigned to."""
    if term not in TAG:
        return term not in AGENT
    said = Asserted(view)
    return any(quad[1] in _MEANINGS and not is_declaration(quad) for quad in said.match(term)) or any(
        is_concept(view, each) for link in _NESTING for each in said.subjects(link, term)
    )


def spelled_like(view: Store | Draft, space: Namespace, name: str) -> list[Term]:
    """The tags or the agents whose IRIs spell this name. The one to use comes first."""
    key, before = name_key(name), view.base if isinstance(view, Draft) else view
    kind = SKOS.Concept if space is TAG else PROV.Agent
    found = [it for it in _indexed(view, key) if it in space and name_key(space(it)) == key]
    if len(found := [each for each in found if view.has(each, RDF.type, kind)]) > 1:
        found.sort(key=lambda it: (not _is_public(view, it), not before.has(it, RDF.type, kind), space(it) != key, it))
    return found


def joined_to(view: Store | Draft, name: str) -> Term | None:
    """The owner that an admin has said this name stands for."""
    return min((it for it in view.subjects(KGL.joinedName, literal(name_key(name))) if it in AGENT), default=None)


def agents_named(view: Store | Draft, name: str) -> list[Term]:
    """The agents that this name stands for. The one to use comes first."""
    joined, spelled = joined_to(view, name), spelled_like(view, AGENT, name)
    return [joined, *spelled_like(view, AGENT, AGENT(joined)), *spelled] if joined else spelled


def concepts_named(view: Store | Draft, name: str) -> list[list[Term]]:
    """Each concept that has this IRI or label, as its terms. The one to use comes first, and its twins follow."""
    given = as_iri(view.iris.stored_name(name))
    if given and given in TAG:
        return [tags] if (tags := spelled_like(view, TAG, TAG(given))) else concepts_named(view, TAG(given))
    key, tags = name_key(name), spelled_like(view, TAG, name)
    if given and is_concept(view, given):
        return [[given, *tags]]
    # A thesaurus may place its concepts under one that another file defines.
    if given and any(is_concept(view, each) for each in view.subjects(SKOS.broader, given)):
        return [[given, *tags]]
    others = [it for it in sorted(_indexed(view, key).difference(tags)) if is_concept(view, it)]
    others = [it for it in others if key in map(name_key, names_of(view, it))]
    if len(others) == 1:
        return [others + tags]
    return [[each] for each in others] + [tags] * bool(tags)


def present_term(view: Store | Draft, term: Term) -> Term:
    """The tag or the agent that this IRI was merged into, or else the same."""
    if not (term in TAG or term in AGENT) or view.has(term, RDF.type):
        return term
    found = concepts_named(view, term) if term in TAG else [agents_named(view, AGENT(term))]
    return found[0][0] if len(found) == 1 and found[0] else term


def reuse_known(draft: Draft) -> None:
    """Where raw RDF names a new tag or owner that the catalog has in another spelling, put that one in its place."""
    new = {it for it in used_by(draft.added) if (it in TAG or it in AGENT) and not draft.base.has(it, RDF.type)}
    if new:
        draft.base.labels.learn(quad for quad in draft.added if quad[1] in LABELS)
        draft.base.labels.learn(quad for term in new for quad in declaration(term))
    for term in sorted(new):
        found = concepts_named(draft, TAG(term)) if term in TAG else [agents_named(draft, AGENT(term))]
        if len(found) == 1 and found[0] and found[0][0] != term:
            _merge(draft, term, found[0][0])


def merge_into_public(draft: Draft) -> list[str]:
    """Merge the twins of the concepts whose labels or places the draft changes. Gives what to tell the actor."""
    said = [quad for side in (draft.added, draft.removed) for quad in side if quad[1] in _MEANINGS and not quad[3]]
    said = [quad for quad in said if not is_declaration(quad) and not quad[0].startswith(NEVER_TAGS)]
    if not said or not draft.finds(None, SKOS.inScheme, KGL.Tags, bool):
        return []
    draft.base.labels.learn(said)
    names = {text_of(o) for _, p, o, _ in said if p in LABELS}.union(text_of(quad[0]) for quad in said)
    names.update(TAG(term) for quad in said for term in quad[::2] if term in TAG)
    return _merge_named(draft, names, lambda kept: _is_public(draft, kept))


def merge_all(draft: Draft) -> None:
    """Format 1 kept each spelling apart, and made tags beside a thesaurus."""
    _merge_named(draft, {TAG(it) for it in draft.subjects(RDF.type, SKOS.Concept) if it in TAG}, lambda _: True)
    for name in sorted({AGENT(it) for it in draft.subjects(RDF.type, PROV.Agent) if it in AGENT}):
        agents = spelled_like(draft, AGENT, name)
        for twin in agents[1:]:
            _merge(draft, twin, agents[0])


def _merge_named(draft: Draft, names: Iterable[str], may_keep: Callable[[Term], bool]) -> list[str]:
    notes = []
    for name in sorted(name for name in names if spelled_like(draft, TAG, name)):
        (kept, *twins), *rivals = concepts_named(draft, name)
        for twin in twins if not rivals and may_keep(kept) else ():
            notes.append(f"The tag {TAG(twin)!r} is now {preferred_label(draft, kept)!r}, {kept}.")
            _merge(draft, twin, kept)
    return notes


def _merge(draft: Draft, twin: Term, kept: Term) -> None:
    claims = Claims(draft)
    if twin in AGENT:  # which may also be an account, whose uploads and rights are its own
        claims.redirect(twin, kept, KGL.owner)
    else:
        claims.remove(declaration(twin), veto=False)
        claims.redirect(twin, kept)
        claims.hand_over(twin, kept, {SKOS.prefLabel: SKOS.altLabel})
        claims.remove([(kept, link, kept, DEFAULT_GRAPH) for link in _NESTING], veto=False)
        claims.erase(twin)
        for s, p, o, g in draft.match(o=twin, g=None):  # such as a schema that asks for the tag
            if is_system_graph(g) and g != HISTORY_GRAPH and g not in ASSIGNER and marked_graph(g) is None:
                draft.remove([(s, p, o, g)])
                draft.add([(s, p, kept, g)])
        draft.moved[twin] = kept
    tidy(claims, [twin])
