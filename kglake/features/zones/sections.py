"""The section `layout` of `kglake.yaml`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

from pydantic import Field

from kglake.features.zones.path_patterns import spelled
from kglake.features.zones.patterns import add_rules, layout_rules, remove_rules
from kglake.kernel.sections import Applied, Entry, Section, Text, Texts

_PATTERN, _ALIAS = "pattern ", "alias "


class _Layout(Entry):
    patterns: Texts = ()
    """Such as '{source}/{zone}/{table}', in quotes."""
    aliases: dict[Text, Text] = Field(default_factory=dict)
    """The zone of other folder names, as in `landing: raw`."""


class LayoutSection(Section, key="layout"):
    """The path patterns that name a resource's zone, source system and table."""

    model = _Layout
    order = 10

    @classmethod
    def entries(cls, value: _Layout) -> Mapping[str, Any]:
        return {"": value} if value.patterns or value.aliases else {}

    def present(self) -> Collection[str]:
        rules = self.run(layout_rules)
        return [*(_PATTERN + each for each in rules.patterns), *(_ALIAS + each for each in rules.aliases)]

    def apply(self, key: str, entry: _Layout) -> Applied:
        for folder, zone in entry.aliases.items():  # an alias replaces the one that its folder had
            self.refuse_replacing(
                _ALIAS + folder.lower(), partial(self.run, add_rules, aliases={folder: zone}, dry_run=True)
            )
        outcome = self.run(add_rules, *entry.patterns, aliases=entry.aliases, dry_run=self.dry_run)
        holds = *(_PATTERN + spelled(each) for each in entry.patterns), *(_ALIAS + it.lower() for it in entry.aliases)
        return Applied.of(outcome, holds=holds)

    def remove(self, thing: str) -> Applied:
        names = [thing.partition(" ")[2]]
        patterns, aliases = (names, []) if thing.startswith(_PATTERN) else ([], names)
        return Applied.of(self.run(remove_rules, patterns, aliases, self.dry_run))
