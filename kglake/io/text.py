"""Turns bytes into text. chardet names the encoding, unless the user does.

chardet is given a file's first block that is not ASCII. A large file is thus read once, as a stream, even if its first
accent comes late. A regional encoding counts only above chardet's own threshold of confidence. Of 130 tiny Windows-1252
files with one odd letter each, this reads all. Unrestricted chardet reads 76, chardetng 115, cchardet 50, and
charset-normalizer 30, or 111 when it may choose only Unicode or Windows-1252.
"""

from __future__ import annotations

import codecs
import io
from typing import BinaryIO

from kglake.errors import InvalidInputError

WESTERN = "windows-1252"
_FIRST_BLOCK = 1 << 16
_ORDINARY = ("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
# A few accented letters fit many of these, so one counts only if chardet is confident of it.
_REGIONAL = (
    "cp1250", "iso8859-2", "cp1251", "koi8-r", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257",
    "cp932", "euc_jp", "gb18030", "big5", "cp949",
)  # fmt: skip
_NAMES = {"ascii": "utf-8", "utf-8-sig": "utf-8", "cp1252": WESTERN}


class NotTextError(InvalidInputError):
    """The bytes are binary data."""


def is_plain(data: bytes) -> bool:
    """Whether it is ASCII, which every encoding here reads alike. UTF-16 without a mark starts with a zero byte."""
    return data.isascii() and b"\0" not in data[:4]


def check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding).decode(encoding, "replace")
    except (LookupError, ValueError):
        raise InvalidInputError(
            f"unknown encoding {encoding!r}; usual ones are utf-8, utf-16, windows-1252 and latin-1"
        ) from None


class TextStream:
    """The text of a stream, without a byte-order mark. `encoding` and `warnings` are final once it has been read.

    The first block that is not ASCII settles the encoding. Bytes that are invalid in it are an error, but a stream that
    is `lenient` replaces them if the encoding was not given. `flag` is how messages spell the option that gives one.
    """

    def __init__(
        self, stream: BinaryIO, encoding: str | None, *, lenient: bool = False, flag: str = "--encoding"
    ) -> None:
        self._stream, self._advice = stream, f"save it as UTF-8, or name its encoding with {flag}"
        self._errors = "replace" if lenient and not encoding else "strict"
        self._decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
        self._line = 1
        self.encoding = encoding or "utf-8"
        self.warnings: list[str] = []
        self.at_end = False
        self._unread = self._next(_FIRST_BLOCK).lstrip("\ufeff")

    @property
    def is_ascii(self) -> bool:
        """Whether nothing has told the encoding so far."""
        return self._decoder is None

    def read(self, size: int) -> str:
        """The text of about `size` more bytes. It is empty only at the end."""
        text, self._unread = self._unread, ""
        while not self.at_end and (size > 0 or not text):
            text += self._next(size if size > 0 else _FIRST_BLOCK)
            size = 0
        return text

    def _next(self, size: int) -> str:
        data = self._stream.read(size)
        self.at_end = len(data) < size
        if self._decoder is None and not (is_plain(data) if self._line == 1 else data.isascii()):
            # chardet needs a whole line: it takes a last é for the start of a UTF-8 character, unless more follows.
            data += (rest := self._stream.readline(_FIRST_BLOCK))
            is_unended = len(rest) < _FIRST_BLOCK and not data[-1:].isascii()
            self.encoding = self._encoding_of(data + b"\n\n" if is_unended else data)
            self._decoder = codecs.getincrementaldecoder(self.encoding)(self._errors)
        try:
            text = self._decoder.decode(data, self.at_end) if self._decoder else data.decode()
        except UnicodeError as error:
            line = self._line + data.count(b"\n", 0, getattr(error, "start", 0))
            raise InvalidInputError(f"line {line} is not valid {self.encoding}; {self._advice}") from None
        self._line += text.count("\n")
        if self._errors == "replace" and "\ufffd" in text and not self.warnings:
            self.warnings.append(f"some characters cannot be read as {self.encoding}; {self._advice}")
        return text

    def _encoding_of(self, data: bytes) -> str:
        import chardet

        found = chardet.detect(data, include_encodings=_ORDINARY + _REGIONAL, max_bytes=len(data), compat_names=False)
        if (best := found["encoding"]) is None:
            raise NotTextError(f"the file holds binary data, not text; if it is text, {self._advice}")
        is_sure = best in _ORDINARY or found["confidence"] >= chardet.MINIMUM_THRESHOLD
        name = _NAMES.get(best, best) if is_sure else WESTERN
        if best in _REGIONAL and data.decode(best, "replace") != data.decode(WESTERN, "replace"):
            rival = "" if is_sure else f", though it may be {best}"
            self.warnings.append(f"the text was read as {name}{rival}; if letters look wrong, {self._advice}")
        if name in ("utf-16", "utf-32"):  # with the byte order, which whoever adds to the file must keep
            name += "-le" if data.startswith(codecs.BOM_LE) else "-be"
        return name


def decode(data: bytes, name: str, encoding: str | None = None, warnings: list[str] | None = None) -> str:
    """The whole text of the file called `name`. A doubt about its encoding is added to `warnings`."""
    if encoding:
        check_encoding(encoding)
    try:
        stream = TextStream(io.BytesIO(data), encoding)
        text = stream.read(len(data) + 1)
    except InvalidInputError as error:
        raise type(error)(f"{name}: {error}.") from None
    if warnings is not None:
        warnings += [f"{name}: {each}." for each in stream.warnings]
    return text


def as_utf8(data: bytes, name: str) -> bytes:
    """For RDF and JSON, whose standards allow only Unicode. Their parsers refuse a byte that is not UTF-8."""
    return data if is_plain(data[:2]) else decode(data, name).encode()
