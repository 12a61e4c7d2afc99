"""Finds the statements in a script that is written for a database's own client, such as psql or sqlcmd."""

from __future__ import annotations

import re
from collections.abc import Iterator

from sqlglot.dialects.dialect import Dialect
from sqlglot.tokens import Token, TokenType  # type: ignore[attr-defined]

# Each keeps the lineage of what it matches. All but the first are what sqlglot cannot parse.
_REWRITES = [
    (r"^COPY\b[^;\n]*\bFROM stdin\b[^;\n]*;(?s:.*?)(?:^\\\.$|\Z)", ";"),
    (r"^[ \t]*\\copy\b(.*)", r"COPY\1;"),
    (r"^[ \t]*\\[a-z]+\b.*", ""),
    (r"\bBEGIN(?=\s+(?:CREATE|INSERT|MERGE|UPDATE)\b)", ";"),
    (r"\bWITH\s+(?:NO\s+)?DATA(?=\s*(?:;|\Z))", ""),
    (r"(^|;)[ \t]*REPLACE\s+(?:(?:LOW_PRIORITY|DELAYED)\s+)?INTO\b", r"\1INSERT INTO"),
    (r"\bOVERRIDING\s+(?:SYSTEM|USER)\s+VALUE\b", ""),
]
# sqlglot takes all from PRINT to the next semicolon for one token.
_TRANSACT = [(r"^[ \t]*GO(?:[ \t]+\d+)?[ \t]*(?:--.*)?$", ";"), (r"\bPRINT(?=\s*(?:N?'|[@(])|\s+\w+\()", "RETURN")]
_TRANSACT += [(r"(?<![\w.@\]])([\w.]+|\[[^\]\n]{1,128}\])[ \t]*([-+*/])=", r"\1 = 0 \2")]  # a += b
_SQL_PLUS = (
    r"^[ \t]*(?:/[ \t]*|(?:PROMPT|SPOOL|WHENEVER)[ \t]+(?![ \t,=]|AS\b|N?VARCHAR|CLOB\b).*"
    r"|SET[ \t]+(?:SERVEROUTPUT|ECHO|DEFINE|FEEDBACK|VERIFY|TIMING|HEADING|TERMOUT|(?:LINE|PAGE)SIZE)[ \t]+\w.*)$"
)
_DELIMITED = re.compile(r"(?ims)^[ \t]*DELIMITER[ \t]+([^\s;]\S*)(.*?)(?=^[ \t]*DELIMITER\b|\Z)")
# mysqldump writes its views in comments that only MySQL runs.
_MYSQL = [(r"/\*M?!\d{5,6}\s((?s:.*?))\*/", r"\1"), (r"^[ \t]*DELIMITER[ \t]+\S+", ";")]
_OWN = {"MySQL": _MYSQL, "TSQL": _TRANSACT, "Fabric": _TRANSACT, "Oracle": [(_SQL_PLUS, ";")]}

_CONTROL = {"BEGIN", "END", "IF", "ELSE", "WHILE", "RETURN", "THROW", "RAISERROR", "COMMIT", "ROLLBACK"}
_OPENERS = _CONTROL | {"CREATE", "DECLARE", "TRUNCATE", "USE", "GRANT", "EXEC", "EXECUTE"}
_CHANGES = {"INSERT", "UPDATE", "DELETE", "MERGE"}
_QUOTED = {TokenType.STRING, TokenType.NATIONAL_STRING, TokenType.IDENTIFIER}


def plain(text: str, dialect: Dialect) -> str:
    """Without what only the client reads. Lines keep their numbers."""
    text = re.sub(r"\r\n?", "\n", text)
    if type(dialect).__name__ == "MySQL":
        text = _DELIMITED.sub(lambda it: re.sub(rf"(?m){re.escape(it[1])}(?=[ \t]*(?:--.*)?$)", ";", it[2]), text)
    for pattern, new in (*_REWRITES, *_OWN.get(type(dialect).__name__, _MYSQL[:1] * ("/*!5" in text))):
        text = _rewritten(text, pattern, new)
    return text


def _rewritten(text: str, pattern: str, new: str) -> str:
    def replaced(found: re.Match[str]) -> str:
        kept = found.expand(new)
        return kept + "\n" * (found[0].count("\n") - kept.count("\n"))

    return re.sub(pattern, replaced, text, flags=re.IGNORECASE | re.MULTILINE)


def pieces(tokens: list[Token], dialect: Dialect) -> Iterator[list[Token]]:
    """The statements among tokens that have no semicolon, which T-SQL does not need. Its control flow is left out."""
    if _OWN.get(type(dialect).__name__) is not _TRANSACT:
        yield tokens
        return
    start, depth, lead, last, seen = 0, 0, "", "", set[str]()
    for at, token in enumerate(tokens):
        word = "" if token.token_type in _QUOTED or last in (".", "@", "#") else token.text.upper().partition(" ")[0]
        if not depth:
            if at and _opens(word, last, lead, seen):
                yield from [tokens[start:at]] * (lead not in _CONTROL)
                start, seen = at, set()
            lead = word if at == start else lead
            seen.add(word)
        depth = max(0, depth + (word in ("(", "CASE")) - (word in (")", "END")))
        last = word
    yield from [tokens[start:]] * (lead not in _CONTROL)


def _opens(word: str, last: str, lead: str, seen: set[str]) -> bool:
    """Whether a word begins a statement, after one that began with `lead` and has the words `seen`."""
    if lead in ("GRANT", "REVOKE", "DENY") and not seen & {"TO", "FROM"}:
        return False
    if word == "WITH":
        return lead in _CONTROL or lead == "SET"
    if word in _CHANGES and lead == "SET":
        return True
    if word in _CHANGES:
        is_awaited = lead == "WITH" and not seen & {"SELECT", *_CHANGES}
        return not is_awaited and last not in ("THEN", "ON", "FOR", "AFTER", "OF", ",", "INNER", "BULK")
    if word == "SELECT":
        takes_query = lead in ("INSERT", "WITH") or (lead in ("CREATE", "ALTER") and "AS" in seen)
        is_awaited = takes_query and not seen & {"SELECT", "VALUES"}
        return not is_awaited and last not in ("UNION", "ALL", "EXCEPT", "INTERSECT", "FOR")
    if word == "SET":
        return lead != "ALTER" and last not in _CHANGES and ("UPDATE" not in seen or "SET" in seen)
    if word in ("ALTER", "DROP"):
        return last != "OR" and lead != "ALTER"
    if word == "IF":
        return last not in ("TABLE", "VIEW", "PROCEDURE", "PROC", "FUNCTION", "INDEX", "SCHEMA", "COLUMN", "CONSTRAINT")
    return word in _OPENERS and not (lead == "INSERT" and word.startswith("EXEC"))
