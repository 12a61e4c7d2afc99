"""Splits a script into statements and parses each alone, so that a bad one costs only itself."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, Dialects
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokens import Token, TokenType  # type: ignore[attr-defined]

from kglake.errors import InvalidInputError
from kglake.features.lineage.sql.statements import pieces, plain
from kglake.features.lineage.sql.values import Name

logging.getLogger("sqlglot").addHandler(logging.NullHandler())  # what it would warn of is in the report

_DEEPEST = 200
_NESTING = {TokenType.L_PAREN: 1, TokenType.L_BRACKET: 1, TokenType.R_PAREN: -1, TokenType.R_BRACKET: -1}
_HARMLESS = re.compile(
    r"(?i)(SET|RESET|SHOW|GRANT|REVOKE|VACUUM|ANALYZE|OPTIMIZE|COMMENT|DROP|EXPLAIN|REFRESH|PRINT|END|USE)\b"
    r"|CREATE\s+(UNIQUE\s+)?(INDEX|SCHEMA|DATABASE|ROLE|USER|EXTENSION|SEQUENCE|TYPE)\b"
    r"|ALTER\s+(SESSION|SEQUENCE|ROLE|USER|DEFAULT|WAREHOUSE)\b|ALTER\b.*\bOWNER TO\b"
)
_FORMATS = ("csv", "json", "parquet", "orc", "avro", "delta", "text")
_READER = re.compile(r"(?i)read_?(csv|json|ndjson|parquet|xlsx|avro|files)\w*|(parquet|delta|iceberg)_scan")
DIALECTS = sorted(each.value for each in Dialects if each.value)


def dialect_named(name: str | None) -> Dialect:
    if name and name.lower() not in DIALECTS:
        raise InvalidInputError(f"{name!r} is not a SQL dialect. Choose one of: {', '.join(DIALECTS)}.")
    return Dialect.get_or_raise(name.lower() if name else None)


def name_of_table(table: exp.Table) -> Name:
    """Empty if it is a function's result. A file's is its path. T-SQL's temporary tables keep their mark."""
    if table.this and table.this.key == "dynamicidentifier" and table.this.this.is_string:
        return tuple(part.strip('"') for part in table.this.name.split("."))
    if isinstance(table.this, exp.Func):
        reader = table.this.name if isinstance(table.this, exp.Anonymous) else table.this.key
        path = next(table.this.iter_expressions(), None) if _READER.fullmatch(reader) else None
        if isinstance(path, exp.Array) and len(path.expressions) == 1:
            path = path.expressions[0]
        return (path.name,) if path and path.is_string and path.name else ()
    if not isinstance(table.this, exp.Identifier | exp.Dot):
        return ()
    if table.db.lower() in _FORMATS and "/" in table.name:
        return (table.name,)
    *above, last = (part.name for part in table.parts)
    return (*above, "#" * bool(table.this.args.get("temporary")) + last) if last else ()


def explain(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "It is nested too deeply."
    if isinstance(error, ParseError) and error.errors:
        first = error.errors[0]
        reason = re.sub(r" but got <Token.*| for <class.*", "", str(first["description"]), flags=re.DOTALL)
        return f"It cannot be parsed near {str(first['highlight'])[:40]!r}: {reason.rstrip('.')}."
    return f"It cannot be read: {str(error).rstrip('.') or type(error).__name__}."


def statements(text: str, dialect: Dialect, note: Callable[[int, str], None]) -> Iterator[tuple[int, exp.Expr]]:
    """Each statement with its line. `note` is told the line of each that cannot be parsed, and why."""
    text, line = plain(text, dialect), 1
    while text:
        tokenizer, is_broken = dialect.tokenizer(), False
        try:
            tokens = tokenizer.tokenize(text)
        except TokenError:
            tokens, is_broken = tokenizer.tokens, True
        groups: list[list[Token]] = [[]]
        for token in tokens:
            if token.token_type == TokenType.SEMICOLON:
                groups.append([])
            else:
                groups[-1].append(token)
        unfinished, seen = groups.pop() if is_broken else [], 0
        for group in (piece for each in groups if each for piece in pieces(each, dialect)):
            line, seen = line + text.count("\n", seen, group[0].start), max(seen, group[0].start)
            try:
                yield from ((line, tree) for tree in _parse(group, text, dialect))
            except Exception as error:  # sqlglot raises more than its own errors on odd input
                note(line, explain(error))
        if not is_broken:
            return
        stop = tokens[-1].end + 1 if tokens else 0
        start = unfinished[0].start if unfinished else len(text) - len(text[stop:].lstrip())
        note(line + text.count("\n", seen, start), "It has a quote or comment that does not end, or a bad literal.")
        end = text.find(";", stop) + 1 or len(text)
        text, line = text[end:], line + text.count("\n", seen, end)


def _parse(tokens: list[Token], text: str, dialect: Dialect) -> list[exp.Expr]:
    depth = 0
    for token in tokens:
        if (depth := depth + _NESTING.get(token.token_type, 0)) > _DEEPEST:
            raise RecursionError
    if tokens[0].token_type == TokenType.CREATE and tokens[-1].token_type == TokenType.ALIAS:
        raise ValueError("of a function or procedure, only the statements in its body are traced")
    trees = [tree for tree in dialect.parser().parse(tokens, text) if tree]
    for tree in trees:
        is_command = isinstance(tree, exp.Command)
        words = " ".join((f"{tree.name} {tree.text('expression')}" if is_command else tokens[0].text).split())
        if (is_command and not _HARMLESS.match(words)) or isinstance(tree, exp.Alias | exp.Column | exp.Binary):
            raise ValueError(f"no statement that begins {words[:40]!r} is understood")
    return trees
