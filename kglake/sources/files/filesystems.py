"""Gives the file system of a location, and puts the failures of its client in plain words."""

from __future__ import annotations

import errno
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kglake.errors import InvalidInputError, KglakeError
from kglake.sources.files import locations
from kglake.wording import install_advice

_EXTRAS = {"s3": "s3", "gs": "gcs", "az": "azure", "abfs": "azure", "abfss": "azure", "hdfs": "hdfs"}
_BAD_CREDENTIALS = frozenset({
    "ExpiredToken", "ExpiredTokenException", "TokenRefreshRequired", "InvalidToken", "InvalidTokenId",
    "InvalidAccessKeyId", "SignatureDoesNotMatch", "RequestTimeTooSkewed",
})  # fmt: skip
_CREDENTIAL_ERRORS = ("Credential", "Authentication", "RefreshError", "SSO", "TokenRetrieval", "ProfileNotFound")
_CONNECTION_ERRORS = ("Connect", "Timeout", "SSLError", "ServiceRequestError")

_clients: dict[tuple[object, ...], Any] = {}
_making = threading.Lock()


class StoreDownError(OSError):
    """The credentials or the connection failed, so a request for any other object would fail too."""


def file_system(url: str) -> tuple[Any, str]:
    """The fsspec file system of a local or remote location, and what that calls it. It caches no listing.

    Only the scheme and the bucket choose the client. Its endpoint and credentials come from the environment.
    """
    import fsspec

    if not locations.is_remote(url):
        return fsspec.filesystem("file"), str(locations.local_path(url))
    scheme, authority, key = locations.remote_parts(url)
    # A client holds the connections of one process, and the credentials that the environment gave when it was made.
    settings = frozenset((name, os.environ[name]) for name in os.environ if name.startswith(("AWS_", "AZURE_")))
    identity = os.getpid(), scheme, authority if scheme == "hdfs" else authority.partition("@")[2], settings
    with _making:
        if (system := _clients.get(identity)) is None:
            system = _clients[identity] = _client(scheme, authority)
    return system, f"/{key}" if scheme == "hdfs" else f"{authority.partition('@')[0]}/{key}".removesuffix("/")


def _client(scheme: str, authority: str) -> Any:
    import fsspec

    try:
        kind = fsspec.get_filesystem_class("abfs" if _EXTRAS[scheme] == "azure" else scheme)
    except (ImportError, ValueError):
        raise InvalidInputError(f"{scheme}:// locations need an extra. {install_advice(_EXTRAS[scheme])}") from None
    with plain_failures():
        named = kind._get_kwargs_from_urls(f"{scheme}://{authority}/")
        return kind(**named, use_listings_cache=False, skip_instance_cache=True)


@contextmanager
def plain_failures() -> Iterator[None]:
    """Whatever a store's client raises becomes an OSError, whose `strerror` can be shown."""
    try:
        yield
    except (KglakeError, StoreDownError):
        raise
    # Each client has exceptions of its own, and fsspec translates only some of them.
    except Exception as error:
        plain = _plain(error)
        if isinstance(plain, StoreDownError):
            _clients.clear()  # so that the next try finds renewed credentials
        raise plain from error


def _plain(error: Exception) -> OSError:
    said = " ".join(str(getattr(error, "strerror", None) or error).split())[:300].rstrip(".") or type(error).__name__
    answer = getattr(error.__cause__ or error, "response", None)
    code = answer.get("Error", {}).get("Code") if isinstance(answer, dict) else None
    kinds = " ".join(kind.__name__ for each in (error, error.__cause__) for kind in type(each).__mro__)
    if code in _BAD_CREDENTIALS or getattr(error, "code", None) == 401 or any(x in kinds for x in _CREDENTIAL_ERRORS):
        return StoreDownError(errno.EACCES, f"the credentials are missing, wrong or expired ({said})")
    if code in ("400", "403"):  # The answer to a HEAD request has no body, which would name the cause.
        return StoreDownError(errno.EACCES, f"the store refused it; the credentials may be wrong or expired ({said})")
    if any(each in kinds for each in _CONNECTION_ERRORS):
        return StoreDownError(errno.EIO, f"the store does not answer ({said})")
    if isinstance(error, FileNotFoundError):
        return FileNotFoundError(errno.ENOENT, f"the {'bucket' if code == 'NoSuchBucket' else 'object'} does not exist")
    return OSError(errno.EACCES if isinstance(error, PermissionError) else errno.EIO, locations.printable(said))
