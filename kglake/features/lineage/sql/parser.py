"""Splits a script into statements and parses each alone, so that a bad one costs only itself."""

from __future__ import annotations

import logging
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect, Dialects
from sqlglot.errors import ParseError, TokenError
from sqlglot.tokens import Token, TokenType  # type: ignore[attr-defined]

from kglake.errors import InvalidInputError
from kglake.features.lineage.sql.forms import known_form, single_actions, without_options
from kglake.features.lineage.sql.statements import pieces, plain
from kglake.features.lineage.sql.values import Name

logging.getLogger("sqlglot").addHandler(logging.NullHandler())  # what it would warn of is in the report

_DEEPEST = 200
_NESTING = {TokenType.L_PAREN: 1, TokenType.L_BRACKET: 1, TokenType.R_PAREN: -1, TokenType.R_BRACKET: -1}
_HARMLESS = re.compile(
    # Not if it holds a statement that writes, as after a forgotten semicolon.
    r"(?i)(?!(?!EXPLAIN|COMMENT|SHOW).+\b((INSERT|MERGE) INTO|CREATE (OR REPLACE )?(TABLE|VIEW) \S+ ?(AS\b|\()))"
    r"((RESET|SHOW|GRANT|REVOKE|VACUUM|ANALYZE|OPTIMIZE|COMMENT|REFRESH|PRINT)\b|END( \w+)?$"
    r"|SET\b(?!.*\bSELECT\b)|DROP\b(?! (TABLE|VIEW)\b)|USE (ROLE|WAREHOUSE|SECONDARY)\b"
    r"|EXPLAIN\b(?!.*\bANALY[SZ]E\b.*\b(INSERT|UPDATE|MERGE|CREATE)\b)"
    r"|(UN)?LOCK\b|MSCK\b|CLUSTER\b|REINDEX\b|CHECKPOINT\b|INSTALL\b|LOAD\s+\w+$|TRUNCATE\b|START\b"
    r"|CREATE\s+(UNIQUE\s+)?((NON)?CLUSTERED\s+)?INDEX\b"
    r"|(CREATE|ALTER)\s+(SCHEMA|DATABASE)\b(?!.*\b(CLONE|RENAME|SWAP)\b)"
    r"|(CREATE|ALTER)\s+(ROLE|USER|EXTENSION|SEQUENCE|TYPE|DOMAIN|AGGREGATE|POLICY|INDEX)\b"
    r"|ALTER\s+TABLE\b.*\b((EN|DIS)ABLE (TRIGGER|KEYS|ROW|RULE|CONSTRAINT)|REPLICA IDENTITY|ADD GENERATED"
    r"|SET STATISTICS|CHECK CONSTRAINT|(DETACH|DROP|TRUNCATE) PARTITION)\b"
    r"|ALTER\s+(SESSION|SEQUENCE|ROLE|USER|DEFAULT|WAREHOUSE)\b|ALTER\b.*\bOWNER TO\b"
    r"|ALTER TABLE \S+ (ALGORITHM|LOCK)\b)"
)
_RARE = {
    "SET_CONFIG",
    "OUTFILE",
    "CLONE",
    "STREAM",
    "SYNONYM",
    "TASK",
    "PIVOT",
    "UNPIVOT",
}  # the words of a SELECT or CREATE in `forms`
_TEMPLATE = re.compile(r"\{\{|\$[{(]")
SHARED_TEMPORARY = ("tempdb", "global")
_FORMATS = ("csv", "json", "parquet", "orc", "avro", "delta", "text")
_READER = re.compile(r"(?i)read_?(csv|json|ndjson|parquet|xlsx|avro|files)\w*|(parquet|delta|iceberg)_scan")
DIALECTS = sorted(each.value for each in Dialects if each.value)


def dialect_named(name: str | None) -> Dialect:
    if name and name.lower() not in DIALECTS:
        raise InvalidInputError(f"{name!r} is not a SQL dialect. Choose one of: {', '.join(DIALECTS)}.")
    return Dialect.get_or_raise(name.lower() if name else None)


def name_of_dialect(dialect: Dialect) -> str:
    return type(dialect).__name__.lower().removesuffix("dialect")


def argument(node: exp.Expr, name: str) -> list[exp.Expr]:
    """Some are spelled with a trailing underscore in newer versions of sqlglot."""
    found = node.args.get(name) or node.args.get(f"{name}_")
    return found if isinstance(found, list) else [found] if isinstance(found, exp.Expr) else []


def name_of_table(table: exp.Table) -> Name:
    """Empty if it is a function's result. A file's is its path. T-SQL's temporary tables keep their mark."""
    if isinstance(table.this, exp.Parameter):
        return (f"@{table.this.name}",)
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
    if table.this.args.get("global_"):  # ##name
        return (*SHARED_TEMPORARY, last)
    if table.catalog and not table.db:  # sales..orders
        above = [table.catalog, "dbo"]
    return (*above, "#" * bool(table.this.args.get("temporary")) + last) if last else ()


def explain(error: Exception) -> str:
    if isinstance(error, RecursionError):
        return "It is nested too deeply."
    if isinstance(error, ParseError) and error.errors:
        first = error.errors[0]
        reason = re.sub(r" but got <Token.*| for <class.*", "", str(first["description"]), flags=re.DOTALL)
        return f"It cannot be parsed near {str(first['highlight'])[:40]!r}: {reason.rstrip('.')}."
    return f"It cannot be read: {str(error).rstrip('.') or type(error).__name__}."


def statements(
    text: str, dialect: Dialect, note: Callable[[int, str], None], unparsed: dict[int, str] | None = None
) -> Iterator[tuple[int, exp.Expr]]:
    """Each statement with its line. `note` is told the line of each that cannot be parsed, and why.

    `unparsed` gathers the texts of those, by line.
    """
    unparsed = {} if unparsed is None else unparsed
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
                if _has_placeholder(group, text):
                    raise ValueError("what a template's placeholder stands for is not known")
            except Exception as error:  # sqlglot raises more than its own errors on odd input
                note(line, explain(error))
                unparsed[line] = f"{unparsed.get(line, '')} {_spelled(group, text)}"
        if not is_broken:
            return
        stop = tokens[-1].end + 1 if tokens else 0
        start = unfinished[0].start if unfinished else len(text) - len(text[stop:].lstrip())
        end, at = text.find(";", stop) + 1 or len(text), line + text.count("\n", seen, start)
        note(at, "It has a quote or comment that does not end, or a bad literal.")
        unparsed[at] = text[start:end]
        text, line = text[end:], line + text.count("\n", seen, end)


def _has_placeholder(tokens: list[Token], text: str) -> bool:
    """Such as `${schema}.t`, which parses as a name. One in a string is only a value."""
    if not _TEMPLATE.search(text, tokens[0].start, tokens[-1].end + 1):
        return False
    code = (each for each in tokens if not each.token_type.name.endswith("STRING"))
    return any(_TEMPLATE.match(text, each.start + (each.token_type == TokenType.IDENTIFIER)) for each in code)


def _parse(tokens: list[Token], text: str, dialect: Dialect) -> list[exp.Expr]:
    depth = 0
    for token in tokens:
        if (depth := depth + _NESTING.get(token.token_type, 0)) > _DEEPEST:
            raise RecursionError
    if tokens[0].token_type == TokenType.CREATE and tokens[-1].token_type == TokenType.ALIAS:
        raise ValueError("of a function or procedure, only the statements in its body are traced")
    first = tokens[0].text.upper().partition(" ")[0]
    is_query = first in ("INSERT", "WITH", "UPDATE", "MERGE") or (
        first in ("SELECT", "CREATE") and not any(token.text.upper() in _RARE for token in tokens)
    )
    if not is_query and (known := known_form(_spelled(tokens, text), dialect)) is not None:
        return known
    try:
        trees = [tree for tree in dialect.parser().parse(tokens, text) if tree]
        if first == "ALTER" and isinstance(trees[0], exp.Command) and single_actions(_spelled(tokens, text)):
            raise ValueError("one harmless action does not speak for the others")
        return _understood(trees, tokens[0].text)
    except (ParseError, ValueError):
        if actions := single_actions(_spelled(tokens, text)):
            return [tree for each in actions for tree in _parse(dialect.tokenize(each), each, dialect)]
        if _HARMLESS.match(spelled := _spelled(tokens, text)):
            return []
        for simpler in without_options(spelled):
            with suppress(ParseError, ValueError):
                return _understood([tree for tree in dialect.parse(simpler) if tree], first)
        raise


def _spelled(tokens: list[Token], text: str) -> str:
    """Without comments, and with single spaces."""
    if len(tokens) == 2 and tokens[1].token_type == TokenType.STRING:  # sqlglot keeps a command's rest as one token
        return " ".join(f"{tokens[0].text} {tokens[1].text}".split())
    ends = (tokens[0].start, *(each.end + 1 for each in tokens))
    return "".join(" " * (it.start > end) + text[it.start : it.end + 1] for end, it in zip(ends, tokens, strict=False))


def _understood(trees: list[exp.Expr], first: str) -> list[exp.Expr]:
    for tree in trees:
        is_command = isinstance(tree, exp.Command)
        words = " ".join((f"{tree.name} {tree.text('expression')}" if is_command else first).split())
        if (is_command and not _HARMLESS.match(words)) or isinstance(tree, exp.Alias | exp.Column | exp.Binary):
            raise ValueError(f"no statement that begins {words[:40]!r} is understood")
    return trees
