"""Opens an Atlas export ZIP of either layout, within limits. Nothing is extracted to disk."""

from __future__ import annotations

import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from kglake.errors import InvalidInputError
from kglake.settings import Settings
from kglake.store.documents import Document

TYPES, ORDER, INFO = "atlas-typesdef.json", "atlas-export-order.json", "atlas-export-info.json"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, NotImplementedError)


def is_archive(document: Document) -> bool:
    return document.content[:4] in (b"PK\x03\x04", b"PK\x05\x06")


def _escapes(name: str) -> bool:
    return bool(re.match(r"[/\\]|[A-Za-z]:", name)) or ".." in re.split(r"[/\\]", name)


def _is_content(name: str) -> bool:
    """An archive that was unpacked and zipped again has a folder around its files, and its system's own files."""
    return name.lower().endswith(".json") and not any(re.match(r"\.[^/]|__MACOSX$", part) for part in name.split("/"))


def entries(document: Document, settings: Settings, room: float) -> Iterator[Document]:
    """The JSON files in it, which together fit in `room` bytes."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(document.content))
        listed = archive.infolist()
        if escaping := next((each.filename for each in listed if _escapes(each.filename)), None):
            raise InvalidInputError(
                f"{document.name} has an entry whose path leaves the archive: {escaping[:200]!r}. Atlas writes no "
                "such entry, so export it again. Nothing was stored."
            )
        if sum(each.file_size for each in listed) > room:
            raise settings.passed("load_mb", document.name + " unpacks to more than {} MB")
        for each in listed:
            if each.flag_bits & 1:
                raise InvalidInputError(f"{document.name} is encrypted. Zip it again without a password.")
            if each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # Only these two are expanded in bounded steps by `zipfile`, and Java writes no other.
                raise InvalidInputError(f"{document.name} is not compressed with Deflate. Zip it again with that.")
            if _is_content(each.filename):
                with archive.open(each) as entry:
                    # An entry that is longer than it declares is cut here, and fails its checksum.
                    yield Document(f"{document.name}: {each.filename}", entry.read(each.file_size + 1))
    except _DAMAGE as error:
        raise InvalidInputError(
            f"{document.name} is a damaged ZIP: {error}. Export or copy it again. Nothing was stored."
        ) from None
