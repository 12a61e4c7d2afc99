"""Runs a contract's rules where its tables are, in the caller's process."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

from kglake.errors import InvalidInputError, KglakeError, LimitError
from kglake.features.contracts.contracts import Verdict
from kglake.features.contracts.engines import Data, Engines
from kglake.features.contracts.measures import Measure, Settled, measure, values_at, zone_of
from kglake.features.contracts.odcs import Document
from kglake.features.contracts.rules import Rule, Step, objects_of, rules_of
from kglake.kernel.operation import Runner
from kglake.model.checks import CheckStatus
from kglake.model.refs import fold
from kglake.wording import count

# PostgreSQL allows 1,664 columns in a result, and SQLite 2,000.
_MOST_AGGREGATES = 500
_NEED_NO_ROWS = ("table", "present", "type", "rowCount")


class Checker:
    """`tables` has the REF of each schema object that is bound. `messages` may quote cells, so they are not stored."""

    def __init__(self, run: Runner, document: Document, tables: Mapping[str, str], seconds: float) -> None:
        self._run, self._document, self._tables, self._seconds = run, document, tables, seconds
        self._rules = rules_of(document)
        self._data: dict[str, Data | KglakeError] = {}
        self._verdicts: dict[str, Verdict] = {}
        self.messages: dict[str, str] = {}

    def check(self, names: Collection[str]) -> list[Verdict]:
        """Those of the rules on these schema objects."""
        # Tables are held together only if a rule may read several.
        are_joined = any(each.other or each.metric == "sql" for each in self._rules)
        for group in [names] if are_joined else [[name] for name in names]:
            with ExitStack() as stack:
                self._engines, self._data = Engines(self._run, stack, self._seconds), {}
                for name in group:
                    self._check_table(name)
        return [self._verdicts[each.id] for each in self._rules if each.id in self._verdicts]

    def _open(self, name: str) -> Data:
        if name not in self._data:
            rules = [each for each in self._rules if each.table == name and not each.hindrance]
            paths = [it for each in rules if each.metric not in _NEED_NO_ROWS for it in (each.path, *each.columns)]
            paths += [each.path for each in rules if len(each.path) > 1]
            paths += [it for each in self._rules if each.other and each.other[0] == name for it in each.other[1]]
            has_sql = any(each.metric == "sql" for each in self._rules)
            needed: list[Step] | None = None if has_sql else [each[0] for each in paths if each]
            try:
                self._data[name] = self._engines.open(self._tables[name], rules, needed)
            except KglakeError as error:
                self._data[name] = error
        if isinstance(found := self._data[name], KglakeError):
            raise found
        return found

    def _settle(self, rule: Rule, status: CheckStatus, seen: str | None = None, value: float | None = None) -> None:
        status = "warned" if status == "failed" and rule.is_mild else status
        self._verdicts[rule.id] = Verdict(rule.id, status, value, seen)
        if rule.is_at_an_end(value):
            self.messages[rule.id] = f"{seen}, which counts as between though it is an end of the range"

    def _fail(self, rule: Rule, error: KglakeError) -> None:
        if isinstance(error, LimitError) and "took over" in str(error):
            self._settle(rule, "error", f"it took over {self._seconds:g} s")
        else:
            self._settle(rule, "error", "it ended in an error, which `kglake contract check` shows")
            self.messages[rule.id] = str(error).removeprefix("duckdb:///memory: ")

    def _check_table(self, name: str) -> None:
        first, *rules = (each for each in self._rules if each.table == name)
        try:
            data = self._open(name) if name in self._tables else None
        except KglakeError as error:
            data = None
            self._fail(first, error)
        if data is None:
            if first.id not in self._verdicts:
                self._settle(first, "failed", "no cataloged table is bound to it")
            for rule in rules:
                self._settle(rule, "not run", rule.hindrance or "its table was not read")
            return
        batches = defaultdict[str, list[tuple[Rule, Measure]]](list)
        for rule in (first, *rules):
            try:
                if rule.hindrance:
                    raise Settled("not run", rule.hindrance)
                if rule.metric == "sql":
                    self._run_sql(rule, data)
                elif rule.metric == "freshness" and not rule.path:
                    if data.modified is None:
                        raise Settled("not run", "it needs an element: the column that has the times")
                    self._judge_age(rule, data.modified)
                else:
                    found = measure(rule, data, lambda other: self._beside(data, other))
                    batches[found.source].append((rule, found))
            except Settled as settled:
                self._settle(rule, settled.status, settled.seen)
            except KglakeError as error:
                self._fail(rule, error)
        for source, batch in batches.items():
            for start in range(0, len(batch), _MOST_AGGREGATES):
                self._run_batch(data, source, batch[start : start + _MOST_AGGREGATES])
        data.database.release()

    def _beside(self, data: Data, name: str) -> Data:
        if name not in self._tables:
            raise Settled("not run", f"no table is bound to {name}. Set the contract on the folder of its tables")
        if (other := self._open(name)).database is not data.database:
            raise Settled("not run", f"{name} is not in the same database")
        return other

    def _select(self, data: Data, aggregates: Sequence[str], source: str) -> tuple[Any, ...]:
        sql = f"SELECT {', '.join(aggregates)} FROM {source}"
        if (dialect := data.database.dialect) != "duckdb":
            import sqlglot

            try:
                (sql,) = sqlglot.transpile(sql, "duckdb", dialect)
            except (sqlglot.errors.SqlglotError, ValueError) as error:
                raise InvalidInputError(f"It cannot be put in the SQL of {dialect}: {error}") from None
        return data.database.rows(sql)[0]

    def _run_batch(self, data: Data, source: str, batch: Sequence[tuple[Rule, Measure]]) -> None:
        """One pass over the rows measures all of them. If that fails, its halves tell which rule is at fault."""
        try:
            rows, *values = self._select(data, ["COUNT(*)", *(each.aggregate for _, each in batch)], source)
            if (whole := batch[0][1].whole) and any(rule.is_percent for rule, _ in batch):
                (rows,) = self._select(data, ["COUNT(*)"], whole)
        except KglakeError as error:
            is_shared = len(batch) == 1 or isinstance(error, LimitError)
            for rule, _ in batch if is_shared else ():
                self._fail(rule, error)
            for half in () if is_shared else (batch[: len(batch) // 2], batch[len(batch) // 2 :]):
                self._run_batch(data, source, half)
            return
        for (rule, _), value in zip(batch, values, strict=True):
            if rule.metric == "freshness":
                self._judge_age(rule, value)
                continue
            seen = count(int(value), "repeated value" if rule.metric == "duplicateValues" else "row")
            if rule.is_percent:
                value = round(100 * int(value) / rows, 6) if rows else 0
                seen = f"{value:.4g}% ({seen})"
            self._settle(rule, "passed" if rule.allows(float(value)) else "failed", seen, float(value))

    def _judge_age(self, rule: Rule, newest: object) -> None:
        """The age is not stored, since it would give a cell's value away. A day counts from its start."""
        try:
            newest = datetime.fromisoformat(newest) if isinstance(newest, str) else newest
            newest = datetime.combine(newest, time()) if type(newest) is date else newest
            if not isinstance(newest, datetime):
                raise Settled("failed", "it holds no time")
            age = datetime.now(UTC) - (newest if newest.tzinfo else newest.replace(tzinfo=zone_of(rule.zone)))
        except ValueError:
            self._settle(rule, "not run", "its values are not times in ISO 8601")
        except Settled as settled:
            self._settle(rule, settled.status, settled.seen)
        else:
            is_fresh = rule.allows(age.total_seconds())
            self._settle(rule, "passed" if is_fresh else "failed", None if is_fresh else "older data")
            self.messages[rule.id] = f"the newest is {timedelta(seconds=max(0, round(age.total_seconds())))} old"

    def _run_sql(self, rule: Rule, data: Data) -> None:
        from kglake.features.contracts.queries import confine

        objects = objects_of(self._document)

        def own(schema: str, name: str) -> tuple[str, ...]:
            for each in sorted(objects, key=lambda it: it.name != rule.table):
                *folders, last = self._tables.get(each.name, "").split("/")
                names = {each.name, each.stored_name, last, last.partition(".")[0]}
                schemas = {"", *folders[-1:], *(it.schema_name or "" for it in self._document.servers)}
                is_named = fold(name) in map(fold, names) and fold(schema) in {
                    *map(fold, schemas),
                    *map(fold, data.names[:-1]),
                }
                if is_named or fold(f"{schema}.{name}") in map(fold, names):
                    return self._beside(data, each.name).names
            raise InvalidInputError(
                f"it reads {'.'.join(filter(None, (schema, name)))[:200]}, which is not one of the contract's tables"
            )

        column = values_at(data, rule.path).column.name if len(rule.path) == 1 else None
        try:
            query = confine(rule.argument, data.database.dialect, rule.table, column, own, data.is_sealed)
        except InvalidInputError as error:
            if error in self._data.values():
                raise
            raise Settled("error", str(error)) from None
        rows = data.database.rows(query.sql)
        if len(rows) > 1 or (rows and len(rows[0]) > 1):
            raise Settled("error", "its query must give one value")
        value = rows[0][0] if rows else None
        if value is None or (isinstance(value, float) and math.isnan(value)):
            raise Settled("failed", "its query gave no value")
        value = float(value) if isinstance(value, int | float | Decimal) else str(value)
        try:
            status: CheckStatus = "passed" if rule.allows(value) else "failed"
        except TypeError:
            raise Settled("error", "of its query's value and its bound, one is text and the other a number") from None
        shown = f"{value:,.12g}" if isinstance(value, float) else value[:200]
        self._settle(rule, status, None if status == "passed" else "another value")
        if query.is_count and isinstance(value, float):
            self._verdicts[rule.id] = replace(self._verdicts[rule.id], value=value, seen=shown)
        else:
            self.messages[rule.id] = f"its query gave {shown}"
