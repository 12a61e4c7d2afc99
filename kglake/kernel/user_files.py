"""Reads and writes the files that a caller names, with clear errors."""

from __future__ import annotations

import hashlib
import io
import os
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import ExitStack, nullcontext
from pathlib import Path
from typing import BinaryIO, TypeAlias, cast

from kglake.errors import InvalidInputError, LimitError, NotFoundError, StorageError
from kglake.io.compression import without_suffix
from kglake.io.text import decode
from kglake.kernel.operation import Upload
from kglake.settings import MEGABYTE, Settings
from kglake.store.documents import Document, unpack
from kglake.store.durable import replace_file

PathLike: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = PathLike | bytes | BinaryIO


class _Rest(io.RawIOBase):
    """What is left of a caller's stream. An HTTP client would rewind the stream itself, and trust its size."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream

    def read(self, size: int = -1) -> bytes:
        chunk = self._stream.read(size)
        if not isinstance(chunk, bytes):
            raise InvalidInputError("A stream to upload must give bytes. Open it with the mode 'rb'.")
        return chunk


def open_upload(file: PathLike | tuple[str, Source], stack: ExitStack) -> tuple[Upload, int]:
    """An upload, and its size as far as that is known."""
    if not isinstance(file, str | os.PathLike | tuple):
        raise InvalidInputError("Give each file as an argument of its own: a path, or a name and its content.")
    name, source = file if isinstance(file, tuple) else (os.path.basename(file), file)
    if isinstance(source, bytes):
        return Upload(name, io.BytesIO(source)), len(source)
    if not isinstance(source, str | os.PathLike):
        return Upload(name, cast(BinaryIO, _Rest(source))), 0
    try:
        stream = stack.enter_context(open(os.path.expanduser(source), "rb"))  # noqa: SIM115
    except FileNotFoundError:
        raise NotFoundError(f"There is no file {source}.") from None
    except IsADirectoryError:
        raise InvalidInputError(f"{source} is a folder. Copy one with `kglake file replicate`.") from None
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"{source} cannot be read: {error}.") from None
    size = os.fstat(stream.fileno()).st_size  # a pipe has none
    return Upload(name, stream if size else cast(BinaryIO, _Rest(stream))), size


def verified(chunks: Iterable[bytes], sha256: str | None, ref: str) -> Iterator[bytes]:
    digest = hashlib.sha256()
    for chunk in chunks:
        digest.update(chunk)
        yield chunk
    if sha256 and digest.hexdigest() != sha256:
        raise StorageError(f"The content of {ref} does not match its checksum. Try again, or restore a backup.")


def read_document(source: PathLike | BinaryIO, settings: Settings, encoding: str | None = None) -> Document:
    """With an `encoding`, the content becomes UTF-8 with a mark, which leaves its reader nothing to detect."""
    name = (
        os.path.abspath(os.path.expanduser(source))
        if isinstance(source, str | os.PathLike)
        else str(getattr(source, "name", "input"))
    )
    limit, content = settings.load_mb * MEGABYTE, io.BytesIO()
    try:
        with open(name, "rb") if isinstance(source, str | os.PathLike) else nullcontext(source) as file:
            while content.tell() <= limit and (chunk := file.read(MEGABYTE)):
                content.write(chunk)
    except MemoryError:
        raise LimitError(f"{name} does not fit in memory. Divide it into smaller files.") from None
    except FileNotFoundError:
        raise NotFoundError(f"There is no file {name}.") from None
    except OSError as error:
        raise InvalidInputError(f"{name} cannot be read: {error.strerror}.") from None
    if content.tell() > limit:
        raise settings.passed("load_mb", name + " is larger than {} MB")
    document = Document(name.encode(errors="replace").decode(), content.getvalue())
    if encoding is None:
        return document
    text = decode(unpack(document, settings, limit).content, document.name, encoding)
    return Document(document.name, text.encode("utf-8-sig"))


def extension_of(path: PathLike) -> str:
    return Path(path).suffix[1:].lower()


def files_in(folder: Path, extensions: Collection[str]) -> list[Path]:
    """At any depth, compressed or not, and not hidden."""
    found = [
        path
        for path in sorted(folder.rglob("*"))
        if extension_of(without_suffix(path.name)) in extensions and path.is_file()
        if not any(part.startswith(".") for part in path.relative_to(folder).parts)
    ]
    if not found:
        raise NotFoundError(
            f"{folder} holds no file that ends in .{', .'.join(extensions)}. Name the files themselves."
        )
    return found


def read_documents(
    paths: tuple[PathLike | BinaryIO, ...], extensions: Collection[str], settings: Settings, encoding: str | None = None
) -> list[Document]:
    if not paths:
        raise InvalidInputError("Name at least one file or folder.")
    documents, size = [], 0
    for path in paths:
        if isinstance(path, str) and re.match(r"https?://", path):
            raise InvalidInputError(f"kglake fetches nothing. Download {path}, and import the file.")
        folder = Path(path).expanduser() if isinstance(path, str | os.PathLike) else None
        for file in files_in(folder, extensions) if folder and folder.is_dir() else [path]:
            documents.append(read_document(file, settings, encoding))
            if (size := size + len(documents[-1].content)) > settings.load_mb * MEGABYTE:
                raise settings.passed("load_mb", "The files to import are larger than {} MB")
    return documents


def write_chunks(output: PathLike | BinaryIO, chunks: Iterable[bytes]) -> None:
    """A file named by its path is replaced whole or not at all."""
    if isinstance(output, io.TextIOBase):
        raise InvalidInputError("A stream to write to must take bytes. Open it with the mode 'wb'.")
    if not isinstance(output, str | os.PathLike):
        output.writelines(chunks)
        return
    path = Path(output).expanduser()
    try:
        if path.exists() and not path.is_file():
            with path.open("wb") as device:
                device.writelines(chunks)
        else:
            replace_file(path.resolve(), chunks)
    except OSError as error:
        raise InvalidInputError(f"{path} cannot be written: {error.strerror}.") from None
