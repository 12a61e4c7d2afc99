"""Reads the statements that sqlglot does not parse, as the plainer ones that move the same data."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

from sqlglot import exp
from sqlglot.dialects.dialect import Dialect

_PART = r"""(?:"[^"]+"|`[^`]+`|\[[^\]]+\]|[\w$#-]+)"""
NAME = rf"{_PART}(?:\s?\.+\s?{_PART})*"
_ALTER = rf"ALTER (?:MATERIALIZED VIEW|VIEW|(?:FOREIGN |DYNAMIC )?TABLE) (?:IF EXISTS )?(?:ONLY )?(?P<a>{NAME})"
_LIST = r"(?:\s?\((?P<columns>[^()]*)\))?"
_PATH = r"N?['\"](?P<path>[^'\"]+)['\"]"


def _table_of(parts: list[str]) -> exp.Table:
    return exp.Table(**dict(zip(("this", "db", "catalog"), map(exp.to_identifier, reversed(parts)), strict=False)))


class Form:
    """One match, with the ways to say what it does."""

    def __init__(self, found: re.Match[str], dialect: Dialect) -> None:
        self._found, self._dialect = found.groupdict(""), dialect

    def table(self, key: str) -> exp.Table:
        return exp.to_table(self._found[key], dialect=self._dialect)

    def sql(self, template: str) -> list[exp.Expr]:
        return [each for each in self._dialect.parse(template.format(**self._found)) if each]

    def move(self, source: str, target: str) -> list[exp.Expr]:
        insert = exp.Insert(this=self.table(target), source=self.table(source), by_name=True)
        insert.meta["kind"] = "exchange"
        return [insert]

    def exchange(self) -> list[exp.Expr]:
        is_one_way = type(self._dialect).__name__ in ("Hive", "Spark", "Spark2", "Databricks")
        return self.move("b", "a") + ([] if is_one_way else self.move("a", "b"))

    def swap(self) -> list[exp.Expr]:
        return [exp.Alter(this=self.table("a"), kind="TABLE", actions=[exp.SwapTable(this=self.table("b"))])]

    def _renamed(self, old: exp.Table, new: exp.Table) -> exp.Expr:
        return exp.Alter(this=old, kind="TABLE", actions=[exp.AlterRename(this=new)])

    def rename(self) -> list[exp.Expr]:
        return [self._renamed(self.table("a"), self.table("b"))]

    def renames(self) -> list[exp.Expr]:
        pairs = re.findall(rf"(?i)({NAME}) TO ({NAME})", self._found["pairs"])
        return [self._renamed(*(exp.to_table(each, dialect=self._dialect) for each in pair)) for pair in pairs]

    def transfer(self) -> list[exp.Expr]:
        return [self._renamed(self.table("a"), exp.Table(this=self.table("a").this, db=self.table("schema").this))]

    def rename_column(self) -> list[exp.Expr]:
        *table, old = (part.name for part in self.table("a").parts)
        action = exp.RenameColumn(this=exp.column(old), to=exp.column(self.table("b").name))
        return [exp.Alter(this=_table_of(table), kind="TABLE", actions=[action])]

    def load(self) -> list[exp.Expr]:
        listed = [each.split()[0].strip('`"[]') for each in self._found.get("columns", "").split(",") if each.strip()]
        if self._found.get("computed") or any(each.startswith("@") for each in listed):
            raise ValueError("columns that are loaded through variables are not traced")
        target = exp.Schema(this=self.table("a"), expressions=[exp.to_identifier(each) for each in listed])
        paths = re.findall(r"['\"]([^'\"]+)['\"]", self._found.get("paths", "")) or [self._found["path"]]
        return [exp.Copy(this=target.copy(), kind=True, files=[exp.Literal.string(each)]) for each in paths]

    def unload(self, template: str) -> list[exp.Expr]:
        return [exp.Copy(this=self.sql(template)[0], kind=False, files=[exp.Literal.string(self._found["path"])])]

    def unload_quoted(self) -> list[exp.Expr]:
        self._found["query"] = self._found["query"].replace("''", "'").replace("\\'", "'")
        return self.unload("{query}")

    def describe(self) -> list[exp.Expr]:
        """SQL Server keeps comments as extended properties."""
        texts = [each.replace("''", "'") for each in re.findall(r"'((?:[^']|'')*)'", self._found["arguments"])]
        key, text, *levels = texts
        if key != "MS_Description" or [each.upper() for each in levels[4::2]] not in ([], ["COLUMN"]) or not levels[3:]:
            return []
        named = exp.column(levels[5], levels[3], levels[1]) if levels[5:] else _table_of(levels[1::2])
        return [exp.Comment(this=named, kind="COLUMN" if levels[5:] else "TABLE", expression=exp.Literal.string(text))]

    def search_path(self) -> list[exp.Expr]:
        names = [each.strip("\"' ") for each in self._found["schemas"].split(",")]
        kept = [each for each in names if each.lower() not in ("", "$user", "pg_catalog", "pg_temp", "default")]
        return [exp.Use(kind=exp.var("PATH"), expressions=[_table_of(it.split(".")) for it in kept])]


_FORMS: list[tuple[str, Callable[[Form], list[exp.Expr]]]] = [
    (
        r"SET (?:SESSION |LOCAL )?(?:search_path\s?(?:TO|=)|(?:CURRENT )?SCHEMA\s?=?)\s?(?P<schemas>.*)",
        Form.search_path,
    ),
    (r"SET @@dataset_id\s?=\s?(?P<schemas>\S+)", Form.search_path),
    (r"RESET (?:search_path|ALL)(?P<schemas>)", Form.search_path),
    (r"SELECT (?:pg_catalog\.)?set_config\s?\('search_path',\s?'(?P<schemas>[^']*)'.*", Form.search_path),
    (r"ALTER SESSION SET CURRENT_SCHEMA\s?=\s?(?P<schemas>\S+)", Form.search_path),
    (rf"RENAME (?:TABLES? )?(?P<pairs>{NAME} TO .*)", Form.renames),
    (rf"{_ALTER} RENAME (?:TO|AS) (?P<b>{NAME})", Form.rename),
    (rf"{_ALTER} SET SCHEMA (?P<schema>{NAME})", Form.transfer),
    (rf"ALTER SCHEMA (?P<schema>{NAME}) TRANSFER (?:OBJECT\s?::\s?)?(?P<a>{NAME})", Form.transfer),
    (r"EXEC\w* (?:sys\.)?sp_rename [^']*'(?P<a>[^']+)',[^']*'(?P<b>[^']+)',[^']*'COLUMN'", Form.rename_column),
    (r"EXEC\w* (?:sys\.)?sp_rename [^']*'(?P<a>[^']+)',[^']*'(?P<b>[^']+)'(?:,[^']*'OBJECT')?", Form.rename),
    (r"EXEC\w* (?:sys\.)?sp_(?:add|update)extendedproperty (?P<arguments>.*)", Form.describe),
    (rf"EXCHANGE TABLES (?P<a>{NAME}) AND (?P<b>{NAME}).*", Form.swap),
    (rf"{_ALTER} EXCHANGE (?:SUB)?PARTITION.* WITH TABLE (?P<b>{NAME}).*", Form.exchange),
    (rf"{_ALTER} (?:APPEND|(?:ATTACH|REPLACE) PARTITION \S+) FROM (?P<b>{NAME}).*", lambda it: it.move("b", "a")),
    (rf"{_ALTER} ATTACH PARTITION (?P<b>{NAME}) (?:FOR|DEFAULT)\b.*", Form.exchange),
    (rf"{_ALTER} INHERIT (?P<b>{NAME})", lambda it: it.move("a", "b")),
    (
        r"CREATE (?:OR REPLACE |OR ALTER )?TASK .*? AS (?P<rest>(?:INSERT|MERGE|UPDATE|CREATE|COPY) .*)",
        lambda it: it.sql("{rest}"),
    ),
    (
        r"(?P<head>CREATE [^(]*? AS) (?P<query>(?:UN)?PIVOT .*)",
        lambda it: it.sql("{head} SELECT * FROM ({query})"),
    ),
    (rf"{_ALTER} (?:SWITCH|MOVE PARTITION)\b.*? TO (?:TABLE )?(?P<b>{NAME}).*", lambda it: it.move("a", "b")),
    (
        rf"CREATE (?:OR REPLACE )?(?:SNAPSHOT )?TABLE (?:IF NOT EXISTS )?(?P<a>{NAME}) (?:DEEP |SHALLOW )?CLONE "
        rf"(?P<b>{NAME}).*",
        lambda it: it.sql("CREATE TABLE {a} AS SELECT * FROM {b}"),
    ),
    (
        rf"CREATE (?:OR REPLACE )?(?:PUBLIC )?(?:STREAM|SYNONYM) (?:IF NOT EXISTS )?(?P<a>{NAME}) "
        rf"(?:ON TABLE|ON VIEW|FOR) (?P<b>{NAME}).*",
        lambda it: it.sql("CREATE VIEW {a} AS SELECT * FROM {b}"),
    ),
    (rf"LOAD DATA .*?INPATH {_PATH} (?:OVERWRITE )?INTO TABLE (?P<a>{NAME}).*", Form.load),
    (
        rf"LOAD DATA .*?INFILE {_PATH} .*?INTO TABLE (?P<a>{NAME})(?: PARTITION\s?\([^()]*\))?"
        rf"(?:'(?:[^'\\]|\\.)*'|[^('])*?{_LIST}(?P<computed> SET \S+\s?=.*)?",
        Form.load,
    ),
    (rf"LOAD DATA (?:INTO|OVERWRITE) (?P<a>{NAME}){_LIST} .*\buris\s?=\s?\[(?P<paths>[^\]]+)\].*", Form.load),
    (rf"BULK INSERT (?P<a>{NAME}) FROM {_PATH}.*", Form.load),
    (rf"UNLOAD\s?\(\s?'(?P<query>.*)'\s?\) TO {_PATH}.*", Form.unload_quoted),
    (rf"UNLOAD\s?\((?P<query>.*)\) TO {_PATH}.*", lambda it: it.unload("{query}")),
    (rf"EXPORT DATA .*?\buri\s?=\s?{_PATH}.*?\)\s?AS (?P<query>.*)", lambda it: it.unload("{query}")),
    (
        rf"(?P<query>SELECT .*) INTO OUTFILE {_PATH}(?:.*?(?P<rest> FROM .*)|.*)",
        lambda it: it.unload("{query}{rest}"),
    ),
    (
        r"ALTER (?:MATERIALIZED|FOREIGN|DYNAMIC) (?P<rest>(?:VIEW|TABLE) .* RENAME .*)",
        lambda it: it.sql("ALTER {rest}"),
    ),
    (r"REPLACE (?P<rest>(?:TABLE|VIEW) .*)", lambda it: it.sql("CREATE OR REPLACE {rest}")),
    (r"REPLACE (?:LOW_PRIORITY |DELAYED )?(?P<rest>.*)", lambda it: it.sql("INSERT INTO {rest}")),
    (rf"{_ALTER} MODIFY\s?\((?P<columns>.*)\)", lambda it: it.sql("ALTER TABLE {a} ADD ({columns})")),
    (r"COMMENT ON (?P<what>(?:TABLE|VIEW|COLUMN) .*) IS NULL", lambda it: it.sql("COMMENT ON {what} IS ''")),
]
_COMPILED = [(re.compile(pattern, re.IGNORECASE | re.DOTALL), read) for pattern, read in _FORMS]
_CREATE = re.compile(
    rf"(?is)CREATE (?P<replace>OR (?:REPLACE|ALTER) )?(?P<modifiers>[^(]*?)\b(?P<kind>TABLE|VIEW) "
    rf"(?P<name>(?:IF NOT EXISTS )?{NAME})(?P<rest>.*)"
)
_QUERY = re.compile(
    r"(?is)\bAS\s?(?P<query>[(\s]*(?:SELECT|WITH)\b.*?)"
    r"(?: WITH (?:(?:CASCADED |LOCAL )?CHECK OPTION|READ ONLY|NO SCHEMA BINDING)(?: CONSTRAINT \S+)?)?$"
)
_KEY = re.compile(
    rf"(?is){_ALTER} (?:WITH \w+ )?ADD (?P<key>(?:CONSTRAINT {NAME} )?(?:PRIMARY KEY|UNIQUE|FOREIGN KEY)[^(]*\([^()]*\)"
    rf"(?:\s?REFERENCES {NAME}(?:\s?\([^()]*\))?)?)[^,]*$"
)
_LONGEST = 20_000  # the patterns backtrack, and longer statements are queries and rows


def known_form(text: str, dialect: Dialect) -> list[exp.Expr] | None:
    """`text` is one statement, without comments and with single spaces."""
    for pattern, read in _COMPILED if len(text) < _LONGEST else ():
        if found := pattern.fullmatch(text):
            return read(Form(found, dialect))
    return None


def single_actions(text: str) -> list[str]:
    """An ALTER TABLE with several actions as one statement for each. Empty for any other statement."""
    if not (head := re.match(rf"(?i){_ALTER} ", text)):
        return []
    marks = (
        r"(?i)'[^']*'|[()]|,(?= ?(?:ADD|ALTER|DROP|RENAME|CHANGE|MODIFY|OWNER|ENABLE|DISABLE|REPLICA|ALGORITHM|LOCK)\b)"
    )
    depth, cuts = 0, [head.end() - 1]
    for mark in re.finditer(marks, text):
        depth += (mark[0] == "(") - (mark[0] == ")")
        cuts += [mark.start()] * (mark[0] == "," and not depth)
    parts = zip(cuts, [*cuts[1:], len(text)], strict=True)
    return [head[0] + text[start + 1 : end].strip() for start, end in parts] if cuts[1:] else []


def without_options(text: str) -> Iterator[str]:
    """A CREATE of a table or view, or an added key, without the storage clauses of which each database has its own."""
    if key := _KEY.match(text):
        yield f"ALTER TABLE {key['a']} ADD {key['key']}"
    if not (found := _CREATE.fullmatch(text)) or re.search(
        r"(?i)TRIGGER|FUNC|PROC|TYPE|PUBLI|CREATE", found["modifiers"]
    ):
        return
    temporary = "TEMPORARY " * bool(re.search(r"(?i)\b(TEMP|TEMPORARY|VOLATILE)\b", found["modifiers"]))
    head = f"CREATE {'OR REPLACE ' * bool(found['replace'])}{temporary}{found['kind']} {found['name']}"
    rest, listed, depth = found["rest"].strip(), "", 0
    for bracket in re.finditer(r"'[^']*'|[()]", rest) if rest.startswith("(") else ():
        if not (depth := depth + (bracket[0] == "(") - (bracket[0] == ")")):
            listed, rest = rest[: bracket.end()], rest[bracket.end() :]
            break
    if query := _QUERY.search(rest):
        yield f"{head} {listed} AS {query['query']}"
    elif listed and not re.search(r"(?i)\b(SELECT|LOCATION|INHERITS)\b", rest):
        plain = re.sub(r"(?i)\sWITH\s?\([^()]*\)(\s?ON \S+\b\]?)?|\sUSING INDEX\b[^,()]*|\sENABLE\b", "", listed)
        yield f"{head} {plain}"
