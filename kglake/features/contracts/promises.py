"""What the contracts on a table promise of its columns, for the gate that judges a change to them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import sqlglot

from kglake.errors import ParseError
from kglake.features.contracts.bindings import FieldFinder, bound_tables, document_of
from kglake.features.contracts.rules import KINDS, Path, Rule, rules_of
from kglake.features.lineage.column_types import ColumnType, column_type
from kglake.model.contracts import contracts_on
from kglake.model.refs import fold
from kglake.model.tables import fields_of
from kglake.store.terms import Term
from kglake.store.view import View


@dataclass(frozen=True)
class Promise:
    """That a table or a field stays. It may have to stay of one of these `kinds` of type, or of a `physical_type`."""

    contract: Term
    about: Term
    kinds: tuple[str, ...] = ()
    physical_type: str | None = None

    def allows(self, new: ColumnType, dialect: str | None) -> bool:
        if self.physical_type and (promised := column_type(self.physical_type, dialect)).family != "unknown":
            return not promised.differs_from(new)
        is_whole = new.name == "DECIMAL" and len(new.details) > 0 and new.details[1:] in ((), ("0",))
        return not self.kinds or new.family in (*self.kinds, "unknown") or (is_whole and "integer" in self.kinds)


def promises_on(view: View, table: Term) -> Iterator[Promise]:
    fields = FieldFinder(view)
    for contract in contracts_on(view, table):
        yield Promise(contract, table)
        try:
            document = document_of(view, contract)
        except ParseError:  # which its check reports
            continue
        names = {name for name, each in bound_tables(view, contract, document).items() if each == table}
        for rule in rules_of(document):
            paths: list[Path] = [rule.path, *rule.columns] if rule.table in names else []
            paths += rule.other[1] if rule.other and rule.other[0] in names else ()
            for field in filter(None, (fields.at(table, path) for path in paths)):
                is_own = bool(rule.path and rule.path[-1])  # and not the type of its items
                kinds = KINDS[str(rule.logical_type)] if rule.metric == "type" and is_own else ()
                kinds += ("datetime", "time") if kinds and rule.argument else ()
                yield Promise(
                    contract, field, kinds, rule.argument if rule.metric == "physicalType" and is_own else None
                )
            if rule.table in names and (read := _columns_in(rule)):
                yield from (Promise(contract, it.iri) for it in fields_of(view, table) if fold(it.source_name) in read)


def _columns_in(rule: Rule) -> set[str]:
    """The names in its query, if it has one."""
    try:
        tokens = sqlglot.tokenize(rule.argument) if rule.metric == "sql" and not rule.hindrance else []
    except sqlglot.errors.SqlglotError:
        return set()
    names = (it for it, after in zip(tokens, [*tokens[1:], None], strict=False) if not after or after.text != "(")
    return {fold(each.text) for each in names if each.token_type != sqlglot.TokenType.STRING}
