"""Opens a database for reading only, with the caller's own credentials and a time limit for each statement."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from math import ceil
from pathlib import Path
from typing import TYPE_CHECKING, Any

from kglake.errors import InvalidInputError, KglakeError, LimitError, NotFoundError, RefusedError, UnavailableError
from kglake.sources.databases.urls import IN_A_FILE, DatabaseUrl, parse
from kglake.sources.files.locations import local_path
from kglake.wording import install_advice

if TYPE_CHECKING:
    from sqlalchemy import URL, Connection

PASSWORD_VARIABLE = "KGLAKE_DATABASE_PASSWORD"
Row = tuple[Any, ...]

_CONNECT_SECONDS = 15
_LONGEST_SQLITE_VALUE = 256 << 20
# The extras of pyproject.toml that are not called as the system is.
_EXTRAS = {"postgres": "postgresql", "sqlserver": "mssql"}
_DEFAULT_DRIVERS = {"postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql", "mariadb": "mysql+pymysql"}
_GLOT_DIALECTS = {"sqlserver": "tsql"}
# The first that is found in an exception's class and message counts. Classes and MySQL's codes come before words,
# which may be in another language, or be part of a table's name.
_FAILURES: dict[str, type[KglakeError]] = {
    r"^(?:QueryCanceled|LockNotAvailable|InterruptException|\w+: (?:\((?:1969|3024|1205),|interrupted))": LimitError,
    r"^(?:UndefinedTable|\w+: \((?:1146|1049),)": NotFoundError,
    r"^(?:InsufficientPrivilege|ReadOnlySqlTransaction|\w+: \((?:1044|114[23]|1792),)": RefusedError,
    r"(?i)no such table|not exist|not.found|invalid object name": NotFoundError,
    r"(?i)\b(?:denied|permission|privileges?|read.?only)\b": RefusedError,
    r"(?i)\b(?:timeout|timed out|time limit)\b": LimitError,
}


@dataclass
class Database:
    """An open connection. `name` is that of the database itself, where its system has one above the schemas.

    A statement that fails raises LimitError if its time ran out, NotFoundError if its table is missing, RefusedError if
    it lacks a right or would write, and else UnavailableError. Their messages hold no password, but may quote a cell.
    """

    url: DatabaseUrl
    seconds: float
    driver: Any = field(repr=False)  # a DB-API connection
    name: str | None = None
    quotes: str = '""'
    sqlalchemy: Connection | None = field(default=None, repr=False)
    opening: Sequence[str] = ()  # the statements that begin each transaction
    _is_begun: bool = False

    @property
    def system(self) -> str:
        return self.url.system

    @property
    def dialect(self) -> str:
        return sql_dialect(self.system)

    def quoted(self, *names: str) -> str:
        """A column's name, or the parts of a table's, for a statement."""
        start, end = self.quotes[0], self.quotes[-1]
        return ".".join(start + name.replace(end, end * 2) + end for name in names)

    def table(self, names: Sequence[str]) -> str:
        """The table of this qualified name, for a statement. The connection has already chosen the database."""
        return self.quoted(*names[-2:])

    def rows(self, statement: str, parameters: Sequence[object] = ()) -> list[Row]:
        with self._running() as cursor:
            _execute(cursor, statement, parameters)
            return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def release(self) -> None:
        """End the transaction, and so free its locks. The next statement sees a newer state."""
        if self._is_begun and self.sqlalchemy is not None:
            with suppress(Exception):  # a connection that is lost fails its next statement
                self.driver.rollback()
        self._is_begun = False

    def limit(self, seconds: float) -> None:
        """Allow each statement so much time, and where the system can, no writing."""
        self.seconds, whole, milliseconds = seconds, ceil(seconds), ceil(seconds * 1000)
        self.release()
        match self.system:
            case "postgres":  # for one transaction, since a pooler may give the session to others afterwards
                self.opening = (
                    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY",
                    f"SET LOCAL statement_timeout = {milliseconds}",
                    "SET LOCAL row_security = off",  # so that a policy gives an error, and not too few rows
                    "SET LOCAL synchronize_seqscans = off",  # so that a table's first rows are the same each time
                )
            case "redshift":
                self.driver.readonly = True  # psycopg2 then starts each transaction with BEGIN READ ONLY
                self.opening = (f"SET statement_timeout = {milliseconds}",)
            case "mysql":
                is_mariadb = self.sqlalchemy is not None and getattr(self.sqlalchemy.dialect, "is_mariadb", False)
                limit = f"max_statement_time = {seconds}" if is_mariadb else f"max_execution_time = {milliseconds}"
                self.rows("SET SESSION TRANSACTION READ ONLY")
                self.rows(f"SET SESSION {limit}, lock_wait_timeout = {whole}")
            case "sqlserver":
                with suppress(AttributeError):  # only pyodbc has it
                    self.driver.timeout = whole
            case "snowflake":
                self.rows(f"ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {whole}")
            case "databricks":
                self.rows(f"SET STATEMENT_TIMEOUT = {whole}")
            case "trino":
                self.rows(f"SET SESSION query_max_run_time = '{whole}s'")
        self.release()

    @contextmanager
    def _running(self) -> Iterator[Any]:
        """A server keeps the time limit itself. A database in a file runs in this process, and is interrupted."""
        with ExitStack() as stack, self.failures():
            cursor = self.driver if self.system == "duckdb" else stack.enter_context(closing(self.driver.cursor()))
            if self.system in IN_A_FILE:
                done = threading.Event()
                (watcher := threading.Thread(target=self._interrupt, args=[done], daemon=True)).start()
                stack.callback(watcher.join)
                stack.callback(done.set)
            if not self._is_begun:
                self._is_begun = True
                for statement in self.opening:
                    _execute(cursor, statement, ())
            yield cursor

    def _interrupt(self, done: threading.Event) -> None:
        """Again and again, since an interrupt is lost if the statement has not begun yet."""
        seconds = self.seconds
        while not done.wait(seconds):
            self.driver.interrupt()
            seconds = 0.05

    @contextmanager
    def failures(self) -> Iterator[None]:
        try:
            yield
        except KglakeError:
            raise
        except Exception as error:  # each driver has classes of its own
            self.release()
            said = f"{type(cause := getattr(error, 'orig', error)).__name__}: {cause}"
            kind = next((kind for sign, kind in _FAILURES.items() if re.search(sign, said)), UnavailableError)
            if kind is LimitError:
                raise LimitError(f"{self.url.place} took over {self.seconds:g} s for a statement.") from None
            raise kind(f"{self.url.place}: {_explained(self.url, error)}") from None


def sql_dialect(system: str) -> str:
    """As sqlglot calls it."""
    return _GLOT_DIALECTS.get(system, system)


def _execute(cursor: Any, statement: str, parameters: Sequence[object]) -> None:
    """Without parameters, no driver takes a % in a name for a placeholder."""
    cursor.execute(statement, *([parameters] if parameters else []))


def _explained(url: DatabaseUrl, error: BaseException) -> str:
    variables = (os.environ.get(name, "") for name in (PASSWORD_VARIABLE, "PGPASSWORD", "MYSQL_PWD"))
    text = url.censored(str(getattr(error, "orig", None) or error), *variables)
    return (text.strip().splitlines() or [type(error).__name__])[0][:300].rstrip(".") + "."


@contextmanager
def connected(location: str, seconds: float) -> Iterator[Database]:
    """`location` is a database's URL, or the `file:` URL of a SQLite or DuckDB file."""
    url = None if location.startswith("file:") else parse(location)
    if url is None or url.system in IN_A_FILE:
        path = Path(url.database) if url else local_path(location)
        if not path.is_file():
            raise NotFoundError(f"There is no file {path}." + " An absolute path takes four slashes." * bool(url))
        with opened(path, path.name, seconds) as database:
            yield database
    else:
        with _on_a_server(url, seconds) as database:
            yield database


@contextmanager
def opened(path: Path, file_name: str, seconds: float) -> Iterator[Database]:
    """A SQLite or DuckDB file, whichever it is. Nothing is written to it or beside it, and it can open no other.

    SQLAlchemy is not used. It has no dialect for DuckDB, and respells SQLite's types, which may be any text.
    """
    try:
        with path.open("rb") as file:
            head = file.read(20)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be read: {error.strerror}") from None
    name = file_name.lstrip(".").partition(".")[0] or "db"  # as DuckDB calls a file's database
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if head.startswith(b"SQLite format 3\0") or not head:
            url, driver = DatabaseUrl("sqlite", str(path)), _sqlite(path.resolve(), head, scratch, seconds)
        elif head[8:12] == b"DUCK":
            name += "_db" * (name.lower() in ("main", "temp", "system", "memory"))
            url, driver = DatabaseUrl("duckdb", str(path)), _duckdb(path, name, scratch)
        else:
            raise InvalidInputError("it is neither a SQLite nor a DuckDB database, or it is encrypted")
        yield Database(url, seconds, stack.enter_context(closing(driver)), name)


def _sqlite(path: Path, head: bytes, scratch: Path, seconds: float) -> Any:
    """In WAL mode even a reader makes a -wal and a -shm file (sqlite.org/wal.html), unless it is opened as below."""
    import sqlite3

    mode, log = "mode=ro", Path(f"{path}-wal")
    if head[18:19] == b"\x02":
        if log.exists() and Path(f"{path}-shm").exists():
            mode += "&readonly_shm=1"
        elif log.exists() and log.stat().st_size:
            shutil.copyfile(log, scratch / "copy-wal")
            path = Path(shutil.copyfile(path, scratch / "copy"))
        else:
            mode += "&immutable=1"
    driver = sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, timeout=min(seconds, 5))
    driver.text_factory = lambda content: content.decode(errors="replace")
    driver.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, _LONGEST_SQLITE_VALUE)
    driver.setlimit(sqlite3.SQLITE_LIMIT_ATTACHED, 0)
    return driver


def _duckdb(path: Path, name: str, scratch: Path) -> Any:
    try:
        import duckdb
    except ImportError:
        raise UnavailableError(f"DuckDB files need the duckdb extra. {install_advice('duckdb')}") from None

    settings: dict[str, Any] = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    driver = duckdb.connect(config=settings | {"temp_directory": str(scratch), "memory_limit": "1GB"})
    file, alias = str(path).replace("'", "''"), name.replace('"', '""')
    try:
        driver.execute(f"""ATTACH '{file}' AS "{alias}" (READ_ONLY, TYPE duckdb); USE "{alias}" """)
        driver.execute("SET enable_external_access = false; SET lock_configuration = true")
    except duckdb.Error as error:
        driver.close()
        if re.search(r"(?i)\block\b|handle conflict|already attached", str(error)):
            raise UnavailableError(
                "another program has this DuckDB file open for writing; scan it again later"
            ) from None
        raise InvalidInputError(f"it is damaged, or DuckDB {duckdb.__version__} does not read its version") from None
    return driver


@contextmanager
def _on_a_server(url: DatabaseUrl, seconds: float) -> Iterator[Database]:
    import sqlalchemy as sa

    with ExitStack() as stack:
        try:
            is_odbc = url.scheme in ("mssql", "mssql+pyodbc")  # whose drivers may take read-only as a mere hint
            arguments = {"readonly": True} if is_odbc else {}
            engine = sa.create_engine(_with_credentials(url), poolclass=sa.NullPool, connect_args=arguments)
            connection = stack.enter_context(engine.connect())
        except (ImportError, sa.exc.NoSuchModuleError):
            extra = _EXTRAS.get(url.system, url.system)
            raise UnavailableError(
                f"The driver for {url.scheme}:// is not installed. {install_advice(extra)}"
            ) from None
        except Exception as error:
            reason = _explained(url, error)
            is_denied = re.search(r"(?i)password|denied|authenticat|login", reason)
            advice = f" A password can be given in {PASSWORD_VARIABLE}." * bool(is_denied)
            raise UnavailableError(f"Cannot connect to {url.location}: {reason}{advice}") from None
        preparer, driver = engine.dialect.identifier_preparer, connection.connection.dbapi_connection
        quotes = preparer.initial_quote + preparer.final_quote
        database = Database(url, seconds, driver, _database_name(url), quotes, connection)
        connection.rollback()
        database.limit(seconds)
        if url.system == "postgres":
            database.name = database.rows("SELECT pg_catalog.current_database()")[0][0]
        yield database


def _database_name(url: DatabaseUrl) -> str | None:
    options = dict(url.options)
    if url.system == "bigquery":
        return url.host or None
    return None if url.system == "mysql" else options.get("catalog") or url.database.partition("/")[0] or None


def _with_credentials(url: DatabaseUrl) -> URL:
    """libpq reads PGPASSWORD and ~/.pgpass by itself. PyMySQL does not read their counterparts."""
    from sqlalchemy import URL

    options, password = dict((*url.options, *url.secret_options)), url.password
    user, password = url.user, password or options.pop("password", "") or os.environ.get(PASSWORD_VARIABLE, "")
    if url.system in ("postgres", "mysql"):
        options.setdefault("connect_timeout", str(_CONNECT_SECONDS))
    if url.system == "postgres":
        options.setdefault("application_name", "kglake")
        options.setdefault("client_encoding", "utf8")
    elif url.system == "mysql":
        from pymysql.optionfile import Parser  # type: ignore[import-untyped]

        # PyMySQL would take the file's socket too, and so reach another server than the URL names.
        (own := Parser(strict=False, interpolation=None)).read(Path("~/.my.cnf").expanduser())
        said = {key: own.get("client", key) for key in ("user", "password") if own.has_option("client", key)}
        user, password = (
            user or said.get("user", ""),
            password or os.environ.get("MYSQL_PWD") or said.get("password", ""),
        )
    scheme, host = _DEFAULT_DRIVERS.get(url.scheme, url.scheme), url.host.strip("[]")
    return URL.create(scheme, user or None, password or None, host or None, url.port, url.database or None, options)
