"""The section `contracts` of `kglake.yaml`."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import replace

from kglake.features.catalog.resources import show
from kglake.features.contracts.api import SECONDS, Contracts
from kglake.features.contracts.contracts import list_contracts, remove_contract
from kglake.kernel.sections import Applied, FileEntry, Seconds, Section, TimedEntry, named_entries


class ContractEntry(FileEntry, TimedEntry):
    check: bool = False
    """Whether to check the data too. A rule that fails then fails the entry."""
    timeout: Seconds = SECONDS
    """The time that each statement of the check gets."""


class ContractSection(Section, key="contracts"):
    """Data contracts, each in a file, by the table or folder that they are set on."""

    model = named_entries(ContractEntry, "file")
    order = 85
    names_resources = True

    def present(self) -> Collection[str]:
        return [each.ref for each in self.run(list_contracts)]

    def apply(self, key: str, entry: ContractEntry) -> Applied:
        contracts, path, ref = Contracts(self.context.connection), self.path(entry.file), self.run(show, key).ref
        done = self.replacing(ref, lambda dry_run: contracts.set(ref, path, encoding=entry.encoding, dry_run=dry_run))
        if not entry.check or self.dry_run:
            return done
        reports = contracts.check(ref, timeout=entry.timeout)
        faults = (it for report in reports for it in report.results if it.status in ("failed", "error"))
        errors = tuple(f"{each.name}: {each.detail}" for each in faults)
        return replace(
            done, errors=errors, warnings=(*done.warnings, *(it for each in reports for it in each.warnings))
        )

    def remove(self, thing: str) -> Applied:
        return Applied.of(self.run(remove_contract, thing, dry_run=self.dry_run))
