"""Detects the encoding of a stream of bytes, and reads it as text."""

from __future__ import annotations

import codecs
import re
from typing import BinaryIO

from kglake.errors import InvalidInputError
from kglake.sources.files.dialects.legacy_encodings import guess_encoding, looks_western

_SAMPLE_BYTES = 1 << 16
_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
WESTERN = "windows-1252"
# As browsers do, the five bytes that Windows-1252 leaves out mean what they do in Latin-1.
_WESTERN_TABLE = "".join(bytes([byte]).decode(WESTERN, "ignore") or chr(byte) for byte in range(256))
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")
_CONTROL = re.compile("[\0\x02-\x08\x0e-\x19]")


class TextSource:
    """The text of a stream, without a byte-order mark. `encoding` and `warnings` are final once it has been read."""

    def __init__(self, stream: BinaryIO, encoding: str | None, flag_prefix: str = "--") -> None:
        self._stream = stream
        self._flag = f"{flag_prefix}encoding"
        self._is_given = encoding is not None
        self._has_utf8 = False
        self._has_western = False
        self._lines = 1
        self.warnings: list[str] = []
        self.at_end = False
        sample = stream.read(_SAMPLE_BYTES)
        self.encoding = encoding or self._detect(sample)
        errors = "surrogateescape" if self.encoding == "utf-8" and not self._is_given else "strict"
        self._decoder = codecs.getincrementaldecoder(self.encoding)(errors)
        self._unread = self._decode(sample, len(sample) < _SAMPLE_BYTES).lstrip("\ufeff")
        self.is_binary = len(_CONTROL.findall(self._unread, 0, 4096)) > max(4, min(len(self._unread), 4096) // 20)

    def read(self, size: int) -> str:
        """The text of about `size` more bytes. It is empty only at the end."""
        text, self._unread = self._unread, ""
        while not self.at_end and (size > 0 or not text):
            data = self._stream.read(size if size > 0 else _SAMPLE_BYTES)
            text += self._decode(data, len(data) < (size if size > 0 else _SAMPLE_BYTES))
            size = 0
        return text

    def _detect(self, sample: bytes) -> str:
        for mark, encoding in _BOMS:
            if sample.startswith(mark):
                return encoding
        even, odd = sample[0:2048:2].count(0), sample[1:2048:2].count(0)
        if max(even, odd) > max(1, 8 * min(even, odd), min(len(sample), 2048) // 16):
            return "utf-16-be" if even > odd else "utf-16-le"
        if sample.isascii():
            return "utf-8"
        text = codecs.getincrementaldecoder("utf-8")("surrogateescape").decode(sample)
        invalid = len(_ESCAPED_BYTE.findall(text))
        valid = len(text) - len(text.encode("ascii", "ignore")) - invalid
        if valid >= invalid:
            return "utf-8"
        western = codecs.charmap_decode(sample, "strict", _WESTERN_TABLE)[0]
        if looks_western(western, invalid) or _CONTROL.search(western):
            # Invalid UTF-8 is read as Windows-1252 wherever it turns up, so this needs no decoder of its own.
            return "utf-8"
        return self._guess(sample, invalid)

    def _guess(self, sample: bytes, invalid: int) -> str:
        guess = guess_encoding(sample, invalid)
        self.warnings.append(
            f"the text is not UTF-8, and its encoding is a guess ({guess or WESTERN}); settle it with {self._flag}"
        )
        return guess or "utf-8"

    def _decode(self, data: bytes, final: bool) -> str:
        self.at_end = final
        state = self._decoder.getstate()
        try:
            text = self._decoder.decode(data, final)
        except UnicodeError as error:
            text = self._decode_damaged(data, final, state, error)
        if self._is_given:
            self._lines += text.count("\n")
        elif self._decoder.errors == "surrogateescape" and not text.isascii():
            text = self._repair(text)
        return text

    def _decode_damaged(self, data: bytes, final: bool, state: tuple[bytes, int], error: UnicodeError) -> str:
        if self._is_given:
            line = self._lines + data.count(b"\n", 0, getattr(error, "start", 0))
            raise InvalidInputError(f"line {line} is not valid {self.encoding}; check {self._flag}") from None
        self.warnings.append(f"some bytes are not valid {self.encoding} and were replaced; check {self._flag}")
        self._decoder.setstate(state)
        self._decoder.errors = "replace"
        return self._decoder.decode(data, final)

    def _repair(self, text: str) -> str:
        """Reads the bytes that are not UTF-8 as Windows-1252."""
        try:
            text.encode()
            self._has_utf8 = True
        except UnicodeEncodeError:
            self._has_western = True
            self._has_utf8 = self._has_utf8 or not text.encode("utf-8", "ignore").isascii()
            text = _ESCAPED_BYTE.sub(lambda match: _WESTERN_TABLE[ord(match[0]) - 0xDC00], text)
        self.encoding = "utf-8" if self._has_utf8 else WESTERN
        if self._has_utf8 and self._has_western and not self.warnings:
            self.warnings.append(f"the text mixes UTF-8 with bytes that were read as {WESTERN}; check {self._flag}")
        return text
