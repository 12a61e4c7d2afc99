"""Reads the tables in a ZIP archive. No member is ever written under its own name."""

from __future__ import annotations

import io
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import BinaryIO, cast

from kglake.errors import InvalidInputError, PluginError
from kglake.io.compression import compression_of, open_compressed
from kglake.sources.files import formats
from kglake.sources.files.data_file import DataFile
from kglake.sources.files.folders import LITTER
from kglake.sources.files.limits import ArchiveLimitError, Unpacked
from kglake.sources.files.locations import printable
from kglake.sources.files.problems import explain

_IS_ENCRYPTED, _IS_UTF8 = 0x1, 0x800  # among a member's flags
_BLOCK = 1 << 20
_MOST_LISTED = 20


def read_archive(file: DataFile) -> Iterator[formats.Table]:
    """Each table is named after its member. A member that cannot be read is a warning, and the others are read."""
    if file.unpacked is None:
        file = replace(file, unpacked=Unpacked(stored=file.stream.seek(0, io.SEEK_END)))
    assert file.unpacked
    faults: list[str] = []
    taken: set[str] = set()
    with zipfile.ZipFile(file.stream) as archive:
        members = sorted(filter(_is_data, archive.infolist()), key=lambda member: member.filename)
        file.unpacked.add(files=len(members), size=sum(member.file_size for member in members if _has_reader(member)))
        for member in members:
            name = _name_of(member)
            try:
                tables = _tables(file, archive, member)
            except (ArchiveLimitError, PluginError):
                raise
            except Exception as error:  # Parsers of damaged files raise nearly any exception.
                faults.append(f"{name}: {explain(error, formats.format_by_name(name).title)}")
                continue
            for table in tables:
                yield replace(table, sheet=_unique(table.sheet or name, taken))
    if len(faults) > _MOST_LISTED:
        faults[_MOST_LISTED:] = [f"{len(faults) - _MOST_LISTED:,} more files in the archive cannot be read"]
    if faults and not taken:  # so that the tables of an earlier scan stay
        raise InvalidInputError("; ".join(faults))
    file.warnings.extend(faults or ([] if taken else ["the archive holds no table"]))


def _name_of(member: zipfile.ZipInfo) -> str:
    """Some Windows programs part folders with backslashes, and macOS writes UTF-8 without saying so."""
    name = member.filename
    if not member.flag_bits & _IS_UTF8:
        with suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return printable(name.replace("\\", "/").removeprefix("./"))


def _has_reader(member: zipfile.ZipInfo) -> bool:
    return formats.format_by_name(_name_of(member).rpartition("/")[2]).reader is not None


def _is_data(member: zipfile.ZipInfo) -> bool:
    segments = _name_of(member).split("/")
    return not any(map(LITTER.fullmatch, segments)) and (_has_reader(member) or formats.is_unopened(segments[-1]))


def _tables(file: DataFile, archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> list[formats.Table]:
    assert file.unpacked
    if not _has_reader(member):
        raise InvalidInputError(formats.UNOPENED)
    if member.flag_bits & _IS_ENCRYPTED:
        raise InvalidInputError("it has a password; pack it without one")
    # zipfile puts no bound on what one block of bzip2 or LZMA expands to.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise InvalidInputError("its compression is not supported; pack it with the usual one, Deflate")
    # Most readers seek, which within an archive means unpacking again from the start.
    with archive.open(member) as packed, tempfile.TemporaryFile() as copy:
        content = cast(BinaryIO, packed)
        compression = compression_of(content.read(formats.MAGIC_BYTES))
        content.seek(0)
        content = open_compressed(content, compression) if compression else content
        while block := content.read(_BLOCK):
            file.unpacked.add(size=len(block) if compression else 0)
            copy.write(block)
        copy.seek(0)
        if compression_of(head := copy.read(formats.MAGIC_BYTES)):
            raise InvalidInputError("it is compressed twice; compress it once")
        if head.startswith(formats.ZIP_MAGIC) and formats.format_by_name(member.filename).reader != "zip":  # a workbook
            file.unpacked.add(size=sum(each.file_size for each in zipfile.ZipFile(copy).infolist()))
        copy.seek(0)
        return list(file.member(_name_of(member), cast(BinaryIO, copy)))


def _unique(name: str, taken: set[str]) -> str:
    """A table's path has `_` for each `/`, so that two members could otherwise share one."""
    unique, number = name, 1
    while (path := unique.replace("/", "_")) in taken:
        unique = f"{name} ({(number := number + 1)})"
    taken.add(path)
    return unique
