"""The rules of inference that features bring as code. They read asserted triples alone, and OWL's rules then go on."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache
from typing import Protocol, cast

from kglake.kernel.features import load, offered
from kglake.reasoning.facts import Facts
from kglake.reasoning.rule import Rule
from kglake.store.draft import Draft
from kglake.store.terms import Term, Triple


class Changes(Protocol):
    """What a draft means for a rule: the inferences that are `gone`, and once those are removed, the `missing`."""

    gone: list[Triple]

    def missing(self, facts: Facts) -> list[Triple]: ...


class FeatureRule(Protocol):
    """A module that a `Feature` lists under `inferences`. `Upkeep` takes a graph's added and removed triples."""

    MEANINGS: Mapping[str, str]
    Upkeep: Callable[[Draft, Term, Collection[Triple], Collection[Triple]], Changes]

    def given_by(self, asserted: Collection[Triple]) -> set[Triple]: ...

    def derivations(self, facts: Facts, triple: Triple) -> Iterator[tuple[Rule, tuple[Triple, ...]]]: ...


@cache
def feature_rules() -> list[FeatureRule]:
    return cast(list[FeatureRule], load("inferences"))


def rule_names() -> list[str]:
    """Their modules' names, without loading them."""
    return sorted(module for modules in offered("inferences").values() for module in modules)


def given_by_features(asserted: Collection[Triple]) -> set[Triple]:
    return {triple for each in feature_rules() for triple in each.given_by(asserted)}
