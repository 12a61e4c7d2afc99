"""Converts between what a person calls a location and its one canonical URL."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from kglake.errors import InvalidInputError

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_FILE_URL = re.compile(r"file:(?://([^/]*))?(/.*|)", re.IGNORECASE | re.DOTALL)
_STORES = {
    "s3": "s3", "s3a": "s3", "s3n": "s3", "gs": "gs", "gcs": "gs", "az": "az", "abfs": "abfs", "abfss": "abfss",
    "hdfs": "hdfs",
}  # fmt: skip
_BUCKET = r"[A-Za-z0-9][A-Za-z0-9._-]*"
_CONTAINER = rf"{_BUCKET}(?:@[a-z0-9]+\.(?:dfs|blob)\.core\.windows\.net)?"
_AUTHORITIES = {"s3": _BUCKET, "gs": _BUCKET, "hdfs": rf"(?:{_BUCKET}(?::[0-9]{{1,5}})?)?"}
_CHAINED = re.compile(r"(?:^[a-z]+|://.*)::[a-z][a-z0-9]*(?:://|::)", re.IGNORECASE | re.DOTALL)
_SIGNED = re.compile(r"\?(?:.*&)?(?:sig|signature|x-amz-[a-z-]+|x-goog-[a-z-]+|awsaccesskeyid)=", re.IGNORECASE)

CONTENT_FOLDER = "kglake-content-"
_IN_CONTENT_FOLDER = re.compile(rf"(?:^|[/\\]){CONTENT_FOLDER}[0-9a-f]{{16}}(?:[/\\]|$)", re.IGNORECASE)


def to_url(location: str) -> str:
    """The absolute, percent-encoded URL of a local path, a `file:` URL or a store's URL. It need not exist.

    Symbolic links are not resolved, so a source keeps its URL when a link is pointed elsewhere.
    """
    if _CHAINED.search(location):
        raise InvalidInputError(
            "a chain of URLs, joined by ::, cannot be read; give one URL, such as s3://bucket/sales"
        )
    if is_remote(location):
        scheme, authority, key = remote_parts(location)
        return child_url(f"{scheme}://{authority}", key)
    return Path(os.path.abspath(local_path(location))).as_uri()


def is_remote(location: str) -> bool:
    """Whether it is a URL of an object store or of HDFS."""
    return (match := _SCHEME.match(location)) is not None and match[1].lower() in _STORES


def remote_parts(url: str) -> tuple[str, str, str]:
    """The scheme, the bucket or host, and the decoded key. `#` and `?` belong to the key."""
    scheme, _, rest = url.partition("://")
    scheme, (authority, _, path) = _STORES[scheme.lower()], rest.partition("/")
    is_named = re.fullmatch(_AUTHORITIES.get(scheme, _CONTAINER), authority)
    # No message repeats the URL, which may hold a secret. A secret key may hold a slash.
    if _SIGNED.search(path) or (not is_named and "@" in rest):
        raise InvalidInputError(
            "a location cannot hold credentials; give them in the environment, as the store's tools do"
        )
    if not is_named:
        form = {"hdfs": "HOST:PORT/PATH"}.get(scheme, "BUCKET/PREFIX")
        raise InvalidInputError(f"write the location as {scheme}://{form}; an endpoint is given in the environment")
    try:
        key = unquote_to_bytes(path.rstrip("/")).decode()
    except UnicodeError:
        raise InvalidInputError("the location is not UTF-8 once decoded; write a % in a key as %25") from None
    if key and not is_plain_key(key):
        raise InvalidInputError("a location cannot have a NUL, `?versionId=`, or a segment that is empty, . or ..")
    return scheme, authority, key


def is_plain_key(key: str) -> bool:
    """Whether clients and proxies all take it for the same object. s3fs cuts a key at `?versionId=`."""
    return {"", ".", ".."}.isdisjoint(key.split("/")) and "\0" not in key and "?versionId=" not in key


def is_under(url: str, folder: str) -> bool:
    """Of two canonical URLs of stores."""
    return f"{url}/".startswith(f"{folder}/")


def is_managed(location: str) -> bool:
    """Whether a canonical URL or a real path is in the folder where a home keeps the files of all its accounts.

    The name tells, since the settings do not name a former store, nor that of the home that a backup came from.
    """
    return _IN_CONTENT_FOLDER.search(location) is not None


def local_path(url: str) -> Path:
    """The path that a `file:` URL names. Other schemes raise InvalidInputError."""
    if not url:
        raise InvalidInputError("the location is empty; give a folder or a file")
    if match := _FILE_URL.fullmatch(url):
        if (match[1] or "localhost").lower() != "localhost":
            raise InvalidInputError(f"{printable(url)} names another host; write a local file as file:///path")
        path = os.fsdecode(unquote_to_bytes(os.fsencode(match[2]))) or "/"
        if os.name == "nt" and path[2:3] == ":":
            path = path[1:]
    elif match := _SCHEME.match(url):
        raise InvalidInputError(
            f"cannot read {match[1]}:// locations; give a local path, or a URL with file, s3, gs, az, abfs or hdfs"
        )
    else:
        path = url if os.path.lexists(url) else os.path.expanduser(url)
    if "\0" in path:
        raise InvalidInputError("a location cannot hold a NUL character")
    return Path(path)


def exists(url: str) -> bool:
    return os.path.exists(local_path(url))


def child_url(url: str, relative: str) -> str:
    """The URL of the scan path `relative` under `url`."""
    if not relative:
        return url
    return (url if url.endswith("://") else url.removesuffix("/")) + "/" + quote(relative, errors="surrogateescape")


def last_segment(url: str) -> str:
    """The decoded name of the folder or file, which is empty for a root."""
    return unquote_to_bytes(url.rpartition("/")[2]).decode("utf-8", "backslashreplace")


def printable(name: str) -> str:
    r"""A name from the operating system as valid Unicode: bytes that are not UTF-8 become `\xNN`."""
    try:
        return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    except UnicodeEncodeError:
        return name.encode("utf-8", "backslashreplace").decode()
