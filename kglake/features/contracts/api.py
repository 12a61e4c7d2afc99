"""`lake.contracts`."""

from __future__ import annotations

import os
from dataclasses import replace
from datetime import UTC, datetime
from typing import BinaryIO

from kglake.errors import InvalidInputError, ParseError, RefusedError
from kglake.features.contracts import contracts
from kglake.features.contracts.contracts import Binding, ContractReport, result_of, status_of
from kglake.features.contracts.drafts import draft_contract
from kglake.features.contracts.odcs import read_contract
from kglake.features.contracts.rules import label, rules_of
from kglake.frozen import ResultList
from kglake.io.text import decode
from kglake.kernel.calls import Calls, forward
from kglake.kernel.operation import Outcome
from kglake.kernel.user_files import PathLike, read_document
from kglake.model.checks import CheckResult, worst_first

SECONDS, _MOST_SECONDS = 60, 86_400


class Contracts(Calls, under="contracts"):
    draft = forward(draft_contract)
    ls = forward(contracts.list_contracts)
    show = forward(contracts.show_contract)
    remove = forward(contracts.remove_contract)

    def set(
        self, ref: str, source: PathLike | BinaryIO, *, encoding: str | None = None, dry_run: bool = False
    ) -> Outcome:
        """Bind a contract to a table, or to the tables in a folder. `source` is a file, or the contract's text."""
        if isinstance(source, str) and any(mark in source for mark in "{\n") and not os.path.exists(source):
            return self._run(contracts.set_contract, ref, source, dry_run=dry_run)
        document, doubts = read_document(source, self._settings), list[str]()
        text = decode(document.content, name := os.path.basename(document.name), encoding, doubts)
        outcome = self._run(contracts.set_contract, ref, text, name, dry_run)
        return replace(outcome, warnings=(*doubts, *outcome.warnings))

    def check(
        self, ref: str | None = None, *, timeout: float = SECONDS, dry_run: bool = False
    ) -> ResultList[ContractReport]:
        """Check all contracts, or those on a table or in a folder, with your own credentials, and store the results.

        Each statement gets `timeout` seconds.
        """
        if not 0 < timeout <= _MOST_SECONDS:
            raise InvalidInputError(f"The time limit must be over 0 and at most {_MOST_SECONDS:,} seconds.")
        return ResultList(self._check(each, timeout, dry_run) for each in self._run(contracts.contract_bindings, ref))

    def _check(self, binding: Binding, seconds: float, dry_run: bool) -> ContractReport:
        from kglake.features.contracts.checker import Checker

        try:
            document = read_contract(binding.text)
        except ParseError as error:
            fault = CheckResult(
                "the contract can be read", f"contract {binding.name}", "contract", "error", detail=str(error)
            )
            return ContractReport(binding.ref, binding.name, "error", (fault,))
        checker = Checker(self._run, document, binding.tables, seconds)
        verdicts, rules, results = checker.check(binding.asked), {each.id: each for each in rules_of(document)}, []
        for verdict in verdicts:
            rule, message = rules[verdict.rule], checker.messages.get(verdict.rule)
            result = result_of(rule, binding.name, verdict, datetime.now(UTC))
            if message:
                result = replace(
                    result, detail=f"{message}, and must be {result.expected}" if result.expected else message
                )
            table = binding.tables.get(rule.table)
            results.append(replace(result, field=f"{table}#{label(rule.path)}" if table and rule.path else None))
        report = ContractReport(binding.ref, binding.name, status_of(results), worst_first(results))
        if dry_run:
            return report
        try:
            outcome = self._run(contracts.record_verdicts, binding.iri, verdicts)
        except RefusedError as error:
            return replace(report, warnings=(f"The results were not stored. {error}",))
        return replace(report, commit=outcome.commit, warnings=outcome.warnings)
