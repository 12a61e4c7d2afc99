"""Reduces the many ways to write where a table is to one address. Any text has an address.

The forms follow OpenLineage's naming conventions (website/docs/spec/naming.md), JDBC and SQLAlchemy.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from ipaddress import IPv6Address
from urllib.parse import unquote

_SYNONYMS = {
    "s3a": "s3", "s3n": "s3", "gcs": "gs", "abfs": "abfss", "wasb": "abfss", "wasbs": "abfss", "az": "abfss",
    "postgresql": "postgres", "mssql": "sqlserver", "mariadb": "mysql", "hive2": "hive", "athena": "awsathena",
    "mongodb+srv": "mongodb", "cratedb": "crate", "ibm_db_sa": "db2", "teradatasql": "teradata",
}  # fmt: skip
STORES = frozenset({"file", "s3", "gs", "hdfs", "abfss", "dbfs"})
# These name a table by dotted names that ignore case. The number is how many a full name has.
DATABASES = {
    **dict.fromkeys(("mysql", "hive", "spark", "iceberg", "teradata", "cassandra", "clickhouse", "oceanbase"), 2),
    **dict.fromkeys((
        "postgres", "sqlserver", "oracle", "redshift", "snowflake", "bigquery", "trino", "presto", "db2", "crate",
        "awsathena", "databricks", "unitycatalog", "fabric-warehouse", "spanner", "duckdb", "sqlite", "sql", "dbt",
    ), 3),
}  # fmt: skip
# The namespaces of SQL whose system is not known.
ANY_SYSTEM = ("sql", "dbt")
_DEFAULT_PORTS = {
    "postgres": (5432,), "mysql": (3306,), "sqlserver": (1433,), "fabric-warehouse": (1433,), "oracle": (1521,),
    "redshift": (5439,), "db2": (50000,), "teradata": (1025,), "cassandra": (9042,), "mongodb": (27017,),
    "kafka": (9092,), "hdfs": (8020,), "hive": (9083, 10000), "clickhouse": (8123, 9000), "trino": (8080, 443),
    "presto": (8080, 443), "snowflake": (443,), "awsathena": (443,), "databricks": (443,), "http": (80,),
    "https": (443,),
}  # fmt: skip
_DEEPEST = 32

_LOCAL = re.compile(r"file:(?://localhost(?=/|$)|//(?=/|$)|(?!//))/*", re.IGNORECASE)
_JDBC = re.compile(r"(?i)^jdbc:(?:jtds:)?")
_ORACLE = re.compile(r"(?i)^oracle:(?:thin|oci):[^@]*@(?://)?([^:/]+(?::[0-9]+)?)[:/]?")
_OPTIONS = re.compile(r"[?;][\w .-]+=[^#]*|;+$")
_OPTION = re.compile(r"[?;&]([\w .-]+)=([^;&]+)")
# The drivers' options that say where a table is.
_PLACING_OPTIONS = {
    **dict.fromkeys(("host", "servername"), "host"), **dict.fromkeys(("port", "portnumber", "dbs_port"), "port"),
    **dict.fromkeys(("databasename", "database", "dbname", "db", "initial catalog", "service_name"), "database"),
    **dict.fromkeys(("catalog", "conncatalog", "projectid"), "catalog"), "instancename": "instance",
    **dict.fromkeys(("schema", "currentschema", "connschema"), "schema"),
}  # fmt: skip
_PASSWORD = re.compile(r"^[^/@:]*:[^/]*@")
_NAME = re.compile(r'(?:"[^"]*"|`[^`]*`|\[[^\]]*\]|\\.|[^.])+', re.DOTALL)
_DATA_FILE = re.compile(r"(?i)[^.]+\.(?:[ct]sv|parquet|orc|avro|xlsx|(?:nd)?jsonl?)(?:\.(?:gz|bz2|zstd?|xz))?")


@dataclass(frozen=True)
class Address:
    """`steps` lead from the system down to the table. SQL and dbt often give no `host`."""

    scheme: str
    host: str
    steps: tuple[str, ...]
    is_dotted: bool

    @cached_property
    def key(self) -> str:
        """The one spelling. A system without a host is its scheme and a colon."""
        name = ("." if self.is_dotted else "/").join(self.steps)
        if not name:
            return f"{self.scheme}://{self.host}" if self.host else f"{self.scheme}:"
        return f"{self.scheme}://{name}" if self.is_dotted and not self.host else f"{self.scheme}://{self.host}/{name}"

    @property
    def is_in_a_database(self) -> bool:
        return self.scheme in DATABASES

    def above(self) -> Iterator[Address]:
        """The folders that hold it, nearest first, ending with its system."""
        for end in reversed(range(min(len(self.steps), _DEEPEST))):
            if not end or self.steps[end - 1]:
                yield replace(self, steps=self.steps[:end])

    def below(self, steps: tuple[str, ...]) -> str:
        return replace(self, steps=self.steps + steps).key


def _scheme(text: str) -> str:
    """Without SQLAlchemy's driver, as in `postgresql+psycopg`."""
    product = _SYNONYMS.get(head := text.partition("+")[0], head)
    return product if product in DATABASES else _SYNONYMS.get(text, text)


def _without_jdbc(url: str) -> str:
    url = _ORACLE.sub(r"oracle://\1/", bare := _JDBC.sub("", url))
    if re.match(r"(?i)teradata:|db2:", url):  # these set their options off in other ways
        return re.sub(r"[/:,](?=\w+=)", ";", url)
    url = re.sub(r"(?i)^bigquery://https://[^;]*", "bigquery://", url)
    return re.sub(r"^(\w+):(?!//)", r"\1://", url) if bare == url and "://" not in url else url


def _without_options(url: str) -> str:
    """Options can hold a password. Those that say where a table is become part of the host, or steps."""
    scheme, mark, rest = url.partition("://")
    if _scheme(scheme.lower()) in STORES or scheme.lower() in ("http", "https"):
        return url
    if not (options := _OPTIONS.search(rest)):
        return url
    said = {_PLACING_OPTIONS.get(key.lower()): value for key, value in _OPTION.findall(options[0])}
    host, _, path = rest[: options.start()].rstrip("/").partition("/")
    host += "" if host.rpartition("@")[2] else said.get("host", "").replace("/", "%2F")
    host += f"\\{said['instance']}" if "instance" in said and "\\" not in host else ""
    host += f":{said['port']}" if "port" in said and ":" not in host else ""
    steps = [said.get("catalog", ""), path or said.get("database", ""), said.get("schema", "")]
    steps = [path] if "." in path or "/" in path else [each for each in steps if each]
    return scheme + mark + "/".join([host, *steps]) + rest[options.end() :]


def _joined(namespace: str, name: str) -> str:
    return (
        f"{namespace.rstrip('/')}/{name}" if namespace.partition("://")[2] else f"{namespace.split('://')[0]}://{name}"
    )


@lru_cache(maxsize=4096)
def url_of(namespace: str, name: str) -> str:
    """The URL of a name in a namespace, as OpenLineage and `import sql` give them."""
    if name.startswith("file:/") or ("://" in name and _scheme(name.partition("://")[0].lower()) in STORES):
        return spelled(name)
    if namespace.lower() == "file" or _LOCAL.match(namespace):
        return spelled(f"file:///{_LOCAL.sub('', namespace + ':' * (':' not in namespace), 1)}/{name.strip('/')}")
    namespace = _without_jdbc(namespace) if _JDBC.match(namespace) or _ORACLE.match(namespace) else namespace
    return spelled(_joined(_without_options(namespace), name.strip("/")))


@lru_cache(maxsize=4096)
def spelled(url: str) -> str:
    """As a REF: much as it was written, but without a password or options, and with one form of `file:` and S3."""
    if local := _LOCAL.match(url):
        return f"file:///{url[local.end() :].strip('/') or '.'}"
    if _JDBC.match(url) or _ORACLE.match(url):
        url = _without_jdbc(url)
    scheme, mark, rest = url.partition("://")
    if not mark:
        return url
    scheme, rest = re.sub(r"^s3[an]$", "s3", scheme.lower()), _PASSWORD.sub("", rest)
    if _OPTIONS.search(rest.partition("/")[0]) or _scheme(scheme) in DATABASES:
        # The name follows the options, as when a namespace and a name were joined.
        place, slash, name = rest.rpartition("/")
        is_named = _OPTIONS.search(place) and "=" not in name
        rest = _without_options(f"{scheme}://{place if is_named else rest}").partition("://")[2]
        rest += slash + name if is_named else ""
    return f"{scheme}://{rest.rstrip('/') or '.'}"


def _host(scheme: str, text: str) -> str:
    """Several hosts, as of Kafka's brokers, are sorted."""
    if scheme == "abfss":
        return re.sub(r"\.blob\.(?=core\.|fabric\.)", ".dfs.", text.lower())
    if (
        scheme not in STORES
        and scheme not in DATABASES
        and scheme not in _DEFAULT_PORTS
        and not re.search("[.:]", text)
    ):
        return text  # a producer's own namespace, where this need not be a host
    hosts = set()
    for each in re.sub(r",(?=[0-9]+$)", ":", text.rpartition("@")[2].lower()).split(","):
        found = re.fullmatch(r"(?s)(.*?)\.?(?::([0-9]{1,5}))?", each.strip())
        assert found
        name, port = found[1].removesuffix(".snowflakecomputing.com"), int(found[2] or 0)
        if name.startswith("["):
            with suppress(ValueError):
                name = f"[{IPv6Address(name[1:-1])}]"
        hosts.add(f"{name}:{port}" if port and port not in _DEFAULT_PORTS.get(scheme, ()) else name)
    return ",".join(sorted(hosts))


def _names(text: str) -> tuple[str, ...]:
    """Those of a dotted SQL name, without their quotes."""
    text = unicodedata.normalize("NFC", text).casefold()
    if _DATA_FILE.fullmatch(text):
        return (text,)
    return tuple(each[1:-1] if each[0] + each[-1] in ('""', "``", "[]") else each for each in _NAME.findall(text))


@lru_cache(maxsize=4096)
def address_of(url: str, *, is_system: bool = False) -> Address:
    """Without a path, `postgres://a.b` is the table b in the schema a, unless it `is_system`."""
    if url.endswith(":") and "://" not in url:
        return Address(scheme := _scheme(url[:-1].lower()), "", (), scheme != "file")
    scheme, _, rest = spelled(url).replace("#", "%23").partition("://")
    scheme, (authority, slash, path) = _scheme(scheme), rest.partition("/")
    is_database = scheme in DATABASES
    if not (slash or is_system or scheme in STORES or re.search(r":[0-9]+$|^\[.*:.*\]$", authority)):
        return Address(scheme, "", _names(rest) if is_database else tuple(rest.split(".")), True)
    if scheme in ("duckdb", "sqlite") and slash:  # the host is a file
        host, _, table = rest.casefold().rpartition("/")
        return Address(scheme, host, _names(table), True)
    if not is_database:
        if scheme in STORES:  # these three keep their escapes, or one address would become another
            path = unquote(re.sub("%(25|23|2[Ff])", lambda it: "%25" + it[1].upper(), path))
        elif scheme == "collibra":  # its full names join a database, a schema and a table so
            path = path.replace(">", "/")
        elif scheme == "mongodb":  # the first dot ends the database's name
            path = re.sub(r"^([^./]+)\.(?=.)", r"\1/", path)
        return Address(scheme, _host(scheme, authority), tuple(path.split("/")) if path else (), False)
    *opened, name = map(_names, path.split("/"))
    above, full = tuple(each for names in opened for each in names), DATABASES[scheme]
    # A name that says its own schema or database overrides what the connection opened.
    if len(above) < full and scheme not in ANY_SYSTEM:
        above = above[: max(0, full - len(name))]
    return Address(scheme, _host(scheme, authority), above + name, True)


def key_of(url: str) -> str:
    return address_of(url).key


def qualified(names: Sequence[str]) -> str:
    """A table's exact names, in the quotes of standard SQL."""
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def parts_of(qualified_name: str) -> tuple[str, ...]:
    return tuple(each.replace('""', '"') for each in re.findall(r'"((?:[^"]|"")*)"', qualified_name))


def store_spellings(address: Address) -> set[str]:
    """The schemes and hosts under which a scan may have recorded a location in this store."""
    schemes = {address.scheme, *(each for each, scheme in _SYNONYMS.items() if scheme == address.scheme)}
    hosts = {address.host, address.host.replace(".dfs.", ".blob.")}
    hosts.update(f"{address.host}:{port}" for port in _DEFAULT_PORTS.get(address.scheme, ()))
    return {f"{scheme}://{host}" for scheme in schemes for host in hosts}
