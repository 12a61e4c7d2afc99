"""The source plug-in for Iceberg catalogs, through pyiceberg. It reads each table's metadata, and none of its data."""

from __future__ import annotations

import json
import os
import posixpath
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any
from urllib.parse import parse_qsl, quote, unquote, urlencode, urlsplit

from kglake.errors import InvalidInputError, KglakeError, NotFoundError, RefusedError, UnavailableError
from kglake.sources.files import locations
from kglake.sources.files.descriptions import FieldDescription, PartitionedTable, Scan, TableLog, Unreadable
from kglake.sources.files.options import ReadOptions
from kglake.sources.schemes import ScanRequest
from kglake.wording import install_advice, some

if TYPE_CHECKING:
    from pyiceberg.catalog import Catalog

    from kglake.sources.files.table_logs.snapshot import Column

_DRIVERS = {"sqlite": "sqlite", "postgresql": "postgresql+psycopg", "mysql": "mysql+pymysql"}
_REST = ("http", "https")
# These say which catalog is meant. Any other option is used and not stored.
_PLACING_OPTIONS = ("catalog", "warehouse")
_SECONDS, _DEEPEST = 60, 32
_FORMS = (
    "iceberg+https://HOST/PATH, iceberg+sqlite:///FILE, iceberg+postgresql://USER@HOST/DATABASE, "
    "iceberg+mysql://USER@HOST/DATABASE, or iceberg://NAME for a catalog in pyiceberg's configuration"
)


def _parts(url: str) -> tuple[str, str, str, dict[str, str]]:
    """What follows the plus sign, the user with any password, the host with the path, and the options."""
    from kglake.sources.files.profiles.samples import is_secret_name

    scheme, _, rest = url.partition("://")
    kind = scheme.lower().partition("+")[2]
    rest, _, query = rest.partition("?")
    user, _, place = rest.rpartition("@") if kind != "sqlite" else ("", "", rest)
    options = dict(parse_qsl(query))
    # No message repeats the URL, which may hold a secret.
    if any(map(is_secret_name, options)) or "@" in query:
        raise InvalidInputError(
            "a location's options cannot hold a secret or an @, and a ? in a password is written %3F; give secrets "
            "as pyiceberg takes them, such as PYICEBERG_CATALOG__PROD__TOKEN with ?catalog=prod"
        )
    if kind not in ("", *_REST, *_DRIVERS) or not place.strip("/") or (not kind and (user or "/" in place.rstrip("/"))):
        raise InvalidInputError(f"write an Iceberg catalog as {_FORMS}")
    if kind == "sqlite":
        return kind, "", f"/{quote(os.path.abspath(os.path.expanduser(unquote(place.removeprefix('/')))))}", options
    host, slash, path = place.rstrip("/").partition("/")
    return kind, user, host.lower() + slash + quote(unquote(path)), options


def locate(url: str) -> str:
    kind, user, place, options = _parts(url)
    user = user.partition(":")[0] if kind in _DRIVERS else ""
    query = urlencode({key: options[key] for key in _PLACING_OPTIONS if key in options})
    return f"iceberg{'+' * bool(kind)}{kind}://{user}{'@' * bool(user)}{place}{'?' * bool(query)}{query}"


def _properties(url: str) -> tuple[str | None, dict[str, Any]]:
    """The catalog's name if one is given, and pyiceberg's properties for it."""
    from pyiceberg.utils.config import Config

    kind, user, place, options = _parts(url)
    name, config = options.pop("catalog", None) if kind else place, Config()
    configured: dict[str, Any] = dict(config.get_catalog_config(name) or {}) if name else {}
    if not kind:
        if not configured:
            known = ", ".join(config.get_known_catalogs()) or "none"
            raise NotFoundError(f"pyiceberg's configuration has no catalog {place!r}. Its catalogs are: {known}.")
        return name, configured | options
    if kind in _REST:
        credential = {"credential": unquote(user)} if user else {}
        return name, configured | options | credential | {"type": "rest", "uri": f"{kind}://{place}"}
    query = urlencode({key: value for key, value in options.items() if key not in _PLACING_OPTIONS})
    user = ":".join(quote(unquote(each), safe="") for each in user.split(":", 1))
    uri = f"{_DRIVERS[kind]}://{user}{'@' * bool(user)}{place}{'?' * bool(query)}{query}"
    return name, configured | {"type": "sql", "uri": uri}


def _open(name: str | None, properties: dict[str, Any]) -> Catalog:
    from pyiceberg.catalog import CatalogType, infer_catalog_type, load_catalog

    said = properties.get("type")
    kind = CatalogType(said.lower()) if said else infer_catalog_type(name or "", properties)
    if kind == CatalogType.REST:
        return _open_rest(name or "kglake", properties)
    return _open_sql(name, properties) if kind == CatalogType.SQL else load_catalog(name, **properties)


def _open_rest(name: str, properties: dict[str, Any]) -> Catalog:
    from pyiceberg.catalog.rest import RestCatalog

    class Rest(RestCatalog):
        def _config_headers(self, session: Any) -> None:
            """pyiceberg sets no time limit, and asks for credentials to each table's data, which we do not need."""
            super()._config_headers(session)
            session.headers.pop("X-Iceberg-Access-Delegation", None)
            send = session.request

            def request(*arguments: Any, params: dict[str, str] | None = None, **options: Any) -> Any:
                # pyiceberg 0.12 percent-encodes `parent`, and so does requests. A server decodes it once.
                params = {key: unquote(it) if key == "parent" else it for key, it in (params or {}).items()}
                return send(*arguments, params=params, **{"timeout": _SECONDS, **options})

            session.request = request

        def _load_file_io(self, *_: Any, **__: Any) -> Any:
            """No file is opened, so a table's properties have no say in which class is imported for that."""

    return Rest(name, **{"snapshot-loading-mode": "refs", **properties})


def _open_sql(name: str | None, properties: dict[str, Any]) -> Catalog:
    """pyiceberg would otherwise make the database, and its tables."""
    from pyiceberg.catalog.sql import IcebergNamespaceProperties, IcebergTables, SqlCatalog
    from sqlalchemy import make_url, select, union

    url = make_url(properties["uri"])
    if url.get_backend_name() == "sqlite" and not os.path.isfile(url.database or ""):
        raise NotFoundError(f"{url.database} does not exist. An absolute path takes four slashes: iceberg+sqlite:////")
    catalog = SqlCatalog(name or "", **properties | {"init_catalog_tables": "false", "schema_version": "v0"})
    try:
        with catalog.engine.connect() as connection:
            query = union(select(IcebergTables.catalog_name), select(IcebergNamespaceProperties.catalog_name))
            names = sorted(connection.scalars(query))
        fitting = [each for each in names if name is None or each.lower() == name.lower()]
        if names and len(fitting) != 1 and name not in names:
            raise InvalidInputError(
                f"That database has the catalogs {', '.join(names)}. Choose one with ?catalog=NAME."
            )
    except Exception:
        catalog.close()
        raise
    catalog.name = name if name in names else "".join(fitting)
    return catalog


def _secrets(properties: Mapping[str, Any]) -> Iterator[str]:
    from kglake.sources.files.profiles.samples import is_secret_name

    for key, value in properties.items():
        if isinstance(value, Mapping):
            yield from _secrets(value)
        elif key == "uri" and (password := urlsplit(str(value)).password):
            yield from (password, unquote(password))
        elif is_secret_name(key) and value:
            yield from (str(value), str(value).rpartition(":")[2].rpartition(" ")[2])


def _reason(error: Exception, properties: Mapping[str, Any]) -> str:
    """A server may repeat a secret that it was sent."""
    said = str(getattr(error, "orig", None) or error)
    for secret in sorted(filter(None, _secrets(properties)), key=len, reverse=True):
        said = said.replace(secret, "***")
    return locations.printable(" ".join(f"{type(error).__name__}: {said}".split())[:300].rstrip("."))


def scan(request: ScanRequest) -> Scan:
    try:
        from pyiceberg.exceptions import AuthorizationExpiredError, ForbiddenError, OAuthError, UnauthorizedError
    except ImportError:
        raise InvalidInputError(f"Iceberg catalogs need an extra. {install_advice('iceberg')}") from None

    name, properties = _properties(request.url)
    try:
        catalog = _open(name, properties)
        try:
            return _Walk(request, catalog, properties).run()
        finally:
            catalog.close()
    except KglakeError:
        raise
    # Each kind of catalog and each driver has exceptions of its own.
    except Exception as error:
        is_refusal = isinstance(error, AuthorizationExpiredError | ForbiddenError | OAuthError | UnauthorizedError)
        message = f"Cannot read the catalog {request.location}: {_reason(error, properties)}. Nothing was changed."
        raise (RefusedError if is_refusal else UnavailableError)(message) from None


def _path(names: tuple[str, ...]) -> str:
    return "/".join(each.replace("/", "%2F") if each.strip(".") else f"%2E{each[1:]}" for each in names)


class _Walk:
    """A namespace or a table that cannot be read is reported, so that what is known of it stays."""

    def __init__(self, request: ScanRequest, catalog: Catalog, properties: Mapping[str, Any]) -> None:
        self._request, self._catalog, self._properties = request, catalog, properties
        self._unreadable: list[Unreadable] = []

    def run(self) -> Scan:
        request, names, views, tables = self._request, set[tuple[str, ...]](), list[tuple[str, ...]](), []
        namespaces = list(dict.fromkeys(self._catalog.list_namespaces()))
        for namespace in namespaces:  # grows as it is walked
            if not request.is_excluded(_path(namespace)):
                try:
                    names.update(self._catalog.list_tables(namespace))
                    namespaces += self._inside(namespace)
                    views += self._views(namespace)
                except Exception as error:
                    self._note(namespace, error)
        wanted = sorted(each for each in names if not request.is_excluded(_path(each)))
        for done, each in enumerate(wanted, 1):
            try:
                table = self._catalog.load_table(each)
                metadata = json.loads(table.metadata.model_dump_json())
                tables.append(_described(_path(each), metadata, table.metadata_location or ""))
            except Exception as error:
                self._note(each, error)
            if request.progress:
                request.progress(done, len(wanted), _path(each))
        unread = sorted(path for each in views if not request.is_excluded(path := _path(each)))
        said = f"Iceberg views are not cataloged: {some(unread)}. Give their SQL to `kglake import sql` for lineage."
        return Scan(request.location, (), (), tuple(tables), tuple(self._unreadable), warnings=(said,) * bool(unread))

    def _views(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        """Of a SQL catalog, pyiceberg lists none. An account may be allowed the tables and not the views."""
        from pyiceberg.exceptions import RESTError

        if getattr(self._catalog, "_schema_version", None) == "v1":
            from pyiceberg.catalog.sql import IcebergTables
            from sqlalchemy import select

            query = select(IcebergTables.table_name).filter_by(
                catalog_name=self._catalog.name, table_namespace=".".join(namespace), iceberg_type="VIEW"
            )
            with self._catalog.engine.connect() as connection:  # type: ignore[attr-defined]
                return [(*namespace, name) for name in connection.scalars(query)]
        try:
            return self._catalog.list_views(namespace)
        except (NotImplementedError, RESTError):
            return []

    def _inside(self, namespace: tuple[str, ...]) -> list[tuple[str, ...]]:
        """A catalog without nested namespaces refuses the question, or answers it with those at the top."""
        from pyiceberg.exceptions import BadRequestError

        try:
            found = self._catalog.list_namespaces(namespace) if len(namespace) < _DEEPEST else []
        except (BadRequestError, NotImplementedError):
            return []
        return sorted({each for each in found if each[:-1] == namespace})

    def _note(self, names: tuple[str, ...], error: Exception) -> None:
        from requests import ConnectionError, Timeout

        if isinstance(error, ConnectionError | Timeout):  # so would all the others fail, each after its wait
            raise error
        self._unreadable.append(Unreadable(_path(names), _reason(error, self._properties)))


def _described(path: str, metadata: dict[str, Any], metadata_url: str) -> PartitionedTable:
    from kglake.sources.files.table_logs.iceberg import columns_of
    from kglake.sources.files.table_logs.snapshot import LoggedFile, Snapshot
    from kglake.sources.files.table_logs.union import LoggedUnion

    columns, (rows, warnings) = columns_of(metadata), _row_count(metadata)
    # As a table whose one file was not read: it has types and suggested tags, and no figures.
    table, _ = LoggedUnion("", Snapshot("", columns, {"": LoggedFile(rows)})).describe(ReadOptions())
    (schema,) = (each for each in metadata["schemas"] if each["schema-id"] == metadata["current-schema-id"])
    keys, required = schema.get("identifier-field-ids") or (), {it["id"] for it in schema["fields"] if it["required"]}

    def declared(field: FieldDescription, column: Column) -> FieldDescription:
        is_key, is_required = column.field_id in keys, column.field_id in required
        return replace(field, description=column.description, in_primary_key=is_key, not_null=is_required)

    comment = (metadata.get("properties") or {}).get("comment")
    table = replace(table, row_count=rows, fields=tuple(map(declared, table.fields, columns)), description=comment)
    location = _url_of(metadata["location"])
    version = posixpath.relpath(f"/{unquote(_url_of(metadata_url or '/'))}", f"/{unquote(location)}/metadata")
    return PartitionedTable(path, (), (), table, warnings, TableLog("iceberg", version, "", location))


def _row_count(metadata: dict[str, Any]) -> tuple[int | None, tuple[str, ...]]:
    """From the current snapshot's summary, whose counts are optional and include deleted rows."""
    if (current := metadata.get("current-snapshot-id")) in (None, -1):
        return 0, ()
    summary = next((it.get("summary") or {} for it in metadata["snapshots"] if it["snapshot-id"] == current), {})
    counts = {key: int(value) for key, value in summary.items() if str(value).isdecimal()}
    if any(counts.get(f"total-{each}") for each in ("delete-files", "position-deletes", "equality-deletes")):
        return counts.get("total-records"), ("it has delete files, so the row count is an upper bound",)
    return counts.get("total-records"), ()


def _url_of(written: str) -> str:
    """In the spelling of a folder's scan. Iceberg's paths are not percent-encoded."""
    scheme, mark, rest = written.rstrip("/").partition("://")
    if not mark or scheme == "file":
        return "file:///" + quote((rest if mark else scheme.removeprefix("file:")).lstrip("/"))
    authority, slash, path = rest.partition("/")
    if ":" in authority.rpartition("@")[0]:  # keys, as old Hadoop wrote them
        authority = authority.rpartition("@")[2]
    url = f"{scheme}://{quote(authority, safe='@:')}{slash}{quote(path)}"
    return locations.to_url(url) if locations.is_remote(url) else url
