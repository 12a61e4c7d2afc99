"""The section `rules` of `kglake.yaml`."""

from __future__ import annotations

from collections.abc import Collection

from kglake.features.rules.api import Rules
from kglake.features.rules.rules import list_rules, remove_rule
from kglake.kernel.sections import Applied, FileEntry, Section, named_entries
from kglake.model.labels import clean_label


class RuleSection(Section, key="rules"):
    """Rules of inference by name, each in a file of SPARQL or SHACL."""

    model = named_entries(FileEntry, "file")
    order = 70

    def present(self) -> Collection[str]:
        return [each.name for each in self.run(list_rules)]

    def apply(self, key: str, entry: FileEntry) -> Applied:
        rules, path, name = Rules(self.context.connection), self.path(entry.file), clean_label(key, "A rule's name")
        return self.replacing(name, lambda dry_run: rules.set(name, path, encoding=entry.encoding, dry_run=dry_run))

    def remove(self, thing: str) -> Applied:
        return Applied.of(self.run(remove_rule, thing, dry_run=self.dry_run))
