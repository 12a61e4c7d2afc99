"""Converts between what a person calls a location and its one canonical URL."""

from __future__ import annotations

import os
import re
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from kglake.errors import InvalidInputError

_SCHEME = re.compile(r"([A-Za-z][A-Za-z0-9+.-]+)://")
_FILE_URL = re.compile(r"file:(?://([^/]*))?(/.*|)", re.IGNORECASE | re.DOTALL)


def to_url(location: str) -> str:
    """The absolute, percent-encoded URL of a local path or `file:` URL, which need not exist.

    Symbolic links are not resolved, so a source keeps its URL when a link is pointed elsewhere.
    """
    return Path(os.path.abspath(local_path(location))).as_uri()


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
        raise InvalidInputError(f"cannot scan {match[1]}:// locations; give a local path or a file: URL")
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
    return url.removesuffix("/") + "/" + quote(relative, errors="surrogateescape")


def last_segment(url: str) -> str:
    """The decoded name of the folder or file, which is empty for a root."""
    return unquote_to_bytes(url.rpartition("/")[2]).decode("utf-8", "backslashreplace")


def printable(name: str) -> str:
    r"""A name from the operating system as valid Unicode: bytes that are not UTF-8 become `\xNN`."""
    try:
        return name.encode("utf-8", "surrogateescape").decode("utf-8", "backslashreplace")
    except UnicodeEncodeError:
        return name.encode("utf-8", "backslashreplace").decode()
