"""Tier rules. They are the operator's, and lie in the graph that no account sees, since they can name any path."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.errors import InvalidInputError, LimitError, NotFoundError
from kglake.features.tiers.stores import TIERS
from kglake.features.uploads.records import Tier
from kglake.kernel.operation import Session, operation
from kglake.model.concepts import find_concept
from kglake.model.facts import Facts
from kglake.model.labels import check_text, clean_label
from kglake.store.terms import literal
from kglake.store.view import View
from kglake.store.vocabulary import CONTENT_GRAPH, KGL, RDF, Namespace

_RULE = Namespace("urn:kglake:tier-rule:")
_MOST_DAYS, _MOST_RULES = 36_500, 1000


@dataclass(frozen=True)
class TierRule:
    """It covers the files at or under `path` that have `tag`. What is None is no condition.

    Such a file belongs in `tier` once its content is `age_days` old, and was neither read nor written for `idle_days`.
    """

    name: str
    tier: Tier
    path: str | None = None
    tag: str | None = None
    age_days: int | None = None
    idle_days: int | None = None


def rules_of(view: View) -> tuple[TierRule, ...]:
    found = []
    for term in view.subjects(RDF.type, KGL.TierRule, CONTENT_GRAPH):
        get = Facts(view, term, CONTENT_GRAPH).get
        scope, days = (get(KGL.coversPath), get(KGL.coversTag)), (get(KGL.ageDays, int), get(KGL.idleDays, int))
        found.append(TierRule(_RULE(term), get(KGL.targetTier), *scope, *days))
    return tuple(sorted(found, key=lambda rule: rule.name))


def _check(rule: TierRule) -> None:
    days = [each for each in (rule.age_days, rule.idle_days) if each is not None]
    if rule.tier not in TIERS:
        raise InvalidInputError(f"{rule.tier!r} is not a tier. Choose one of: {', '.join(TIERS)}.")
    if not all(type(each) is int and 0 <= each <= _MOST_DAYS for each in days):
        raise InvalidInputError(f"A rule's days are whole numbers from 0 to {_MOST_DAYS:,}.")
    if rule.tier == "hot" and days:
        raise InvalidInputError("A hot rule keeps its files hot for good, so it takes no days.")
    if rule.tier != "hot" and not days:
        raise InvalidInputError(
            f"Say when a file turns {rule.tier}: give its age, its idle days or both. 0 is at once."
        )


def clean_path(path: str | None) -> str | None:
    return check_text(path, "A path").strip("/") or None if path else None


@operation("POST", "/tiers/set", role="operator")
def set_tier_rule(
    session: Session,
    name: str,
    tier: Tier,
    *,
    path: str | None = None,
    tag: str | None = None,
    age_days: int | None = None,
    idle_days: int | None = None,
) -> TierRule:
    """Add a tier rule, or replace the one of that name. Nothing moves until the plan is applied."""
    # An empty path, as from a variable that is not set, would cover every file, and a URL or an IRI none.
    if path is not None and (not path.strip("/ ") or "://" in path or path.startswith("urn:kglake:")):
        raise InvalidInputError("A rule's path is one that `kglake ls` shows. To cover all files, give no path.")
    tag = None if tag is None else clean_label(tag, "A tag")
    rule = TierRule(clean_label(name, "A rule's name"), tier, clean_path(path), tag, age_days, idle_days)
    _check(rule)
    said = {
        KGL.targetTier: tier, KGL.coversPath: rule.path, KGL.coversTag: tag, KGL.ageDays: age_days,
        KGL.idleDays: idle_days,
    }  # fmt: skip
    pairs = [(RDF.type, KGL.TierRule), *((p, literal(value)) for p, value in said.items() if value is not None)]
    if tag:
        session.look(None, find_concept, tag)  # which refuses an ambiguous name
    with session.edit_whole() as edit:
        edit.draft.remove(edit.draft.match(term := _RULE[rule.name], g=CONTENT_GRAPH))
        if len(edit.draft.subjects(RDF.type, KGL.TierRule, CONTENT_GRAPH)) >= _MOST_RULES:
            raise LimitError(f"There can be at most {_MOST_RULES:,} tier rules. Remove some, or scope one by a tag.")
        edit.draft.add([(term, p, o, CONTENT_GRAPH) for p, o in pairs])
        edit.commit(f"Set the tier rule {rule.name}")
    return rule


@operation("POST", "/tiers/remove", role="operator")
def remove_tier_rule(session: Session, name: str) -> TierRule:
    """Remove a tier rule. The next plan brings back what only it kept warm or cold."""
    name = clean_label(name, "A rule's name")
    with session.edit_whole() as edit:
        rule = next((each for each in rules_of(edit.draft) if each.name == name), None)
        if rule is None:
            raise NotFoundError(f"There is no tier rule {name!r}. `kglake tier ls` lists them.")
        edit.draft.remove(edit.draft.match(_RULE[name], g=CONTENT_GRAPH))
        edit.commit(f"Remove the tier rule {name}")
    return rule


@operation("GET", "/tiers", role="operator")
def list_tier_rules(session: Session) -> tuple[TierRule, ...]:
    """List the tier rules, by name."""
    with session.read() as view:
        return rules_of(view)
