"""Keeps an ordinary account from changing what tags mean, and from taking away another's sensitive tag."""

from __future__ import annotations

from collections.abc import Collection
from functools import cache, partial

from kglake.access.authors import COPIED, Authors, is_claim
from kglake.access.guards import CATALOGED, LINEAGE, guard_of
from kglake.access.loose_rdf import is_admins
from kglake.access.rule import Account, decide
from kglake.access.safeguards import Proposal
from kglake.access.sensitivity import is_sensitive, sensitive_among, with_narrower
from kglake.reasoning.axiom_rules import AXIOM_PREDICATES
from kglake.reasoning.reasoner import Reasoner
from kglake.settings import Settings
from kglake.store.declarations import declaration, is_declaration, is_used
from kglake.store.draft import Draft
from kglake.store.marks import Asserted
from kglake.store.members import Members
from kglake.store.plan_edges import EDGES
from kglake.store.store import Store
from kglake.store.terms import DEFAULT_GRAPH, Pair, Term, Triple
from kglake.store.twins import is_concept
from kglake.store.view import View, reachable
from kglake.store.vocabulary import KGL, PLAN, RDF, RDFS, REMOVED_GRAPH, SKOS, TAG

_TAGGING = (KGL.tag, KGL.effectiveTag)
_ASK = "only an admin, or whoever assigned it, may take a sensitive tag away"


def is_tag(view: View, term: Term) -> bool:
    return term in TAG or view.has(term, SKOS.inScheme, KGL.Tags) or view.has(None, KGL.effectiveTag, term)


def check_tags(change: Proposal, settings: Settings) -> None:
    _check_meanings(change)
    _check_removals(change)
    _check_stops(change)
    _check_names(change)
    _check_gone(change)
    _check_premises(change, settings)


def _check_meanings(change: Proposal) -> None:
    draft, base = change.draft, Draft(change.draft.base)
    for s, p, o in (*change.added, *change.removed):
        if p == SKOS.narrower and (o.startswith("<urn:kglake:") or is_tag(base, o) or is_admins(base, o)):
            raise change.refusal("change the tag", o, "only admins keep tags' labels, hierarchy and masking")
        if s in TAG and is_declaration((s, p, o, DEFAULT_GRAPH)):
            is_allowed = _comes_or_goes_whole(draft, s)
        elif p in (KGL.clearedByMasking, KGL.followsLineage) or (p == SKOS.inScheme and o in (KGL.Tags, KGL.Glossary)):
            is_allowed = False
        elif s.startswith((*CATALOGED, *LINEAGE)):  # a file must not pass for the concept that has a tag's label
            is_allowed = (p, o) != (RDF.type, SKOS.Concept) or not draft.has(s, p, o)
        else:
            is_meaning = p in SKOS or p == KGL.owner or o == SKOS.Concept or (s in TAG and p in (RDF.type, RDFS.label))
            is_allowed = not (is_meaning and is_tag(draft.base, s))
        if not is_allowed:
            raise change.refusal("change the tag", s, "only admins keep tags' labels, hierarchy and masking")
    for _, p, o in change.added:
        if p in _TAGGING and not is_tag(draft.base, o) and not is_concept(draft.base, o):
            raise change.refusal("make a tag of", o, "only admins keep tags' labels, hierarchy and masking")


def _comes_or_goes_whole(draft: Draft, tag: Term) -> bool:
    """Half a declaration would leave a tag without its label."""
    if (tag, RDF.type, SKOS.Concept, DEFAULT_GRAPH) in draft.added:
        return all(draft.has(*quad) for quad in declaration(tag))
    return not Asserted(draft).has(tag) and not is_used(draft, tag)


def _is_own(base: Store, account: Account, authors: Authors, triple: Triple) -> bool:
    """What a file command copied is for the file's owner to withdraw."""
    others = authors.of(triple) - {account.name}
    return not others or (others == {COPIED} and decide(account, guard_of(base, triple[0])).manages)


def may_remove(base: Store, account: Account, authors: Authors, resource: Term, tag: Term) -> bool:
    """Whether an ordinary account that may write to the resource may take this tag off it."""
    return not is_sensitive(base, tag) or _is_own(base, account, authors, (resource, KGL.tag, tag))


def may_block(base: Store, account: Account, authors: Authors, resource: Term, tag: Term) -> bool:
    """Whether such an account may stop the resource from inheriting this tag."""
    reaching = {each for each in sensitive_among(base, tag) if base.has(resource, KGL.effectiveTag, each)}
    return _has_assigned(base, account, authors, resource, reaching)


def _check_removals(change: Proposal) -> None:
    """A record of lineage is evidence, so it is stored, and the tag that it would take off stays."""
    base = change.draft.base
    for (s, p, tag), quads in change.withdrawn.items():
        if p not in _TAGGING or not is_sensitive(base, tag):
            continue
        if _is_own(base, change.account, change.authors, (s, p, tag)):
            change.lift_vetoes([(s, p, tag)])
        elif change.purpose == "lineage":
            change.draft.add([*quads, *(quad for quad in change.draft.removed if quad[0] == tag)])
            change.warnings.append(f"{change.name(s)} keeps the tag {change.name(tag)}: {_ASK}.")
        else:
            raise change.refusal(f"take the tag {change.name(tag)} off", s, _ASK)


def _check_stops(change: Proposal) -> None:
    """A run says what its own steps stop. Anywhere else, a stop takes tags away.

    A sensitive tag must reach what blocks it, or else another part of the same table that blocks it with that.
    """
    base = change.draft.base
    stops = [triple for triple in change.added if triple[1] in (KGL.stops, KGL.masks)]
    table_of, reached, idle = Members.of(base).table, set[Pair](), list[Pair]()
    for s, p, o in (*stops, *(triple for triple in change.removed if triple[1] == KGL.passes)):
        if s in PLAN:
            continue
        if p != KGL.stops or o == KGL.AllMetadata:
            raise change.refusal("stop all tags at", s, _ASK)
        tags = sensitive_among(change.draft, o)
        reaching = {tag for tag in tags if base.has(s, KGL.effectiveTag, tag)}
        if not _has_assigned(base, change.account, change.authors, s, reaching):
            raise change.refusal(f"block the tag {change.name(o)} on", s, _ASK)
        if reaching:
            reached.add((table_of(s), o))
        elif tags:
            idle.append((s, o))
    for s, o in sorted(idle):
        if (table_of(s), o) not in reached:
            raise change.refusal(f"block the tag {change.name(o)} on", s, _ASK)


def _check_names(change: Proposal) -> None:
    """A job finds the columns to mask by their fields' names."""
    draft, base = change.draft, change.draft.base
    for s, p, name in (*change.added, *change.removed):
        if p != KGL.name or not (base.has(s, RDF.type, KGL.Field) and draft.has(s, RDF.type, KGL.Field)):
            continue
        parents = base.subjects(KGL.hasField, s)
        namesakes = [it for each in parents for it in base.objects(each, KGL.hasField) if base.has(it, p, name)]
        fields = reachable([s, *namesakes], lambda each: base.objects(each, KGL.hasField))
        # One that is gone comes back with its tags.
        gone = (it for each in parents for it in base.subjects(KGL.formerlyIn, each, REMOVED_GRAPH))
        dormant = [
            quad for it in gone if base.has(it, p, name, REMOVED_GRAPH) for quad in base.match(it, KGL.tag, g=None)
        ]
        if any(is_claim(quad) and is_sensitive(base, quad[2]) for quad in dormant) or not all(
            _has_assigned(base, change.account, change.authors, each, _sensitive_on(base, each)) for each in fields
        ):
            raise change.refusal("rename", s, f"jobs mask a field by its name, and {_ASK}")


def _check_gone(change: Proposal) -> None:
    """What is gone is no longer listed under its tags. A record of lineage is stored all the same, without that."""
    base = change.draft.base
    for s, p, o in (triple for triple in change.added if triple[1] == KGL.gone):
        fields = reachable([s], lambda each: change.seen.objects(each, KGL.hasField))
        if all(_has_assigned(base, change.account, change.authors, it, _sensitive_on(base, it)) for it in fields):
            continue
        if change.purpose == "statement":
            raise change.refusal("mark as gone", s, _ASK)
        change.draft.remove([quad for quad in change.draft.match(s, p, o, None) if quad in change.draft.added])
        change.warnings.append(f"{change.name(s)} is not marked as gone: {_ASK}.")


def _sensitive_on(view: View, resource: Term) -> set[Term]:
    return set(filter(partial(is_sensitive, view), view.objects(resource, KGL.effectiveTag)))


def _has_assigned(base: Store, account: Account, authors: Authors, resource: Term, tags: Collection[Term]) -> bool:
    """Whether the account alone made every assignment by which the resource has these tags."""
    members = Members.of(base)
    for tag in tags:
        names = with_narrower(base, tag)

        def sources(each: Term, tag: Term = tag) -> list[Term]:
            around = [
                it for it in members.around(each) if not with_narrower(base, tag).isdisjoint(base.objects(it, KGL.tag))
            ]
            return around + [it for it in base.objects(each, KGL.derivedFrom) if base.has(it, KGL.effectiveTag, tag)]

        for holder in reachable([resource], sources):
            assigned = [quad[:3] for p in _TAGGING for quad in Asserted(base).match(holder, p) if quad[2] in names]
            if not (assigned or sources(holder)) or not all(_is_own(base, account, authors, it) for it in assigned):
                return False
    return True


def _check_premises(change: Proposal, settings: Settings) -> None:
    """An admin's axiom or rule can give a tag for any other triple, such as a class, which is then protected too."""
    base = change.draft.base

    @cache
    def is_in_an_axiom(term: Term) -> bool:
        places = (place for p in (*AXIOM_PREDICATES, RDF.first) for place in ((term, p, None), (None, p, term)))
        return term[0] == "<" and any(Asserted(base).has(*place) for place in places)

    has_rules = base.has(p=KGL.ruleClause)

    def may_be_premise(p: Term, o: Term) -> bool:
        """Sensitive tags and edges have checks of their own. A rule can read anything, through what it implies."""
        if p in _TAGGING:
            return has_rules and not is_sensitive(base, o)
        return p not in EDGES and (has_rules or is_in_an_axiom(o if p == RDF.type else p))

    premises = [it for it in change.removed if may_be_premise(*it[1:]) and not change.authors.may_withdraw(it)]
    if not premises:
        return
    # Without the account's own tags and edges, which could stand in for a premise until it withdrew them.
    ends = {term for s, _, o in premises for term in (s, o) if term[0] != '"'}
    said = (quad[:3] for end in ends for p in (*_TAGGING, KGL.derivedFrom) for quad in Asserted(base).match(end, p))
    own = list(filter(change.authors.may_withdraw, said))
    if _lost_without(base, settings, own + premises) - _lost_without(base, settings, own):
        raise change.refusal("change", premises[0][0], f"a sensitive tag rests on that, and {_ASK}")


def _lost_without(base: Store, settings: Settings, triples: list[Triple]) -> set[Pair]:
    trial = Draft(base)
    trial.retract_quads([(*triple, DEFAULT_GRAPH) for triple in triples])
    Reasoner(settings).infer(trial)
    return {(s, o) for s, p, o, g in trial.removed if p == KGL.effectiveTag and not g and is_sensitive(base, o)}
