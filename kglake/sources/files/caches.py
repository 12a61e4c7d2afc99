"""Where scans keep what they have read, and the seal that keeps the cell values there out of clear text.

The key lies in the cache's folder, and only its owner may read it. So the seal keeps values from whatever searches or
indexes the disk, and not from that owner. The standard library has no cipher: SHAKE-256 gives the key stream, and
an HMAC of the content is both its nonce and its checksum (the SIV construction of Rogaway and Shrimpton, 2006).
"""

from __future__ import annotations

import hashlib
import hmac
import os
import secrets
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

PROFILES, JOURNALS, TREES = "profiles", "journals", "trees"
KEY_FILE = ".key"
_KEY_BYTES, _TAG_BYTES = 64, 16


def user_cache() -> Path:
    """For a caller whose catalog is on a server."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "kglake"


def empty_scan_caches(cache: Path) -> None:
    for name in (PROFILES, JOURNALS, TREES):
        shutil.rmtree(cache / name, ignore_errors=True)


class Seal:
    """A key that is lost or damaged is made anew, and then nothing that was sealed before opens."""

    def __init__(self, folder: Path) -> None:
        self._file, self._key = folder / KEY_FILE, b""

    def _read_key(self) -> bool:
        if len(self._key) != _KEY_BYTES:
            with suppress(OSError):
                self._key = self._file.read_bytes()
        return len(self._key) == _KEY_BYTES

    def _make_key(self) -> None:
        self._file.parent.mkdir(parents=True, exist_ok=True)
        descriptor, staged = tempfile.mkstemp(prefix=KEY_FILE, dir=self._file.parent)
        self._key = secrets.token_bytes(_KEY_BYTES)
        with open(descriptor, "wb") as file:
            file.write(self._key)
        os.replace(staged, self._file)

    def close(self, content: bytes, context: bytes) -> bytes:
        """It opens only with the same `context`. Raises OSError if there is no key and none can be stored."""
        if not self._read_key():
            self._make_key()
        tag = self._tag(content, context)
        return tag + self._masked(content, tag)

    def open(self, sealed: bytes, context: bytes) -> bytes | None:
        """None if it is damaged, or has another key or context."""
        if not self._read_key():
            return None
        tag = sealed[:_TAG_BYTES]
        content = self._masked(sealed[_TAG_BYTES:], tag)
        return content if hmac.compare_digest(tag, self._tag(content, context)) else None

    def _tag(self, content: bytes, context: bytes) -> bytes:
        return hmac.digest(self._key[:32], len(context).to_bytes(8) + context + content, "sha256")[:_TAG_BYTES]

    def _masked(self, data: bytes, nonce: bytes) -> bytes:
        stream = hashlib.shake_256(self._key[32:] + nonce).digest(len(data))
        return (int.from_bytes(data) ^ int.from_bytes(stream)).to_bytes(len(data))
