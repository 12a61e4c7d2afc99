"""Reads request bodies within limits, chooses media types, and sends results."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import BinaryIO, cast
from urllib.parse import quote

from flask import Response, request

from kglake.errors import KglakeError
from kglake.kernel.operation import Upload
from kglake.settings import MEGABYTE, Settings
from kglake.store.documents import Document
from kglake.store.sparql.pool import WARNING_HEADER, Download

# What a client may ask for, and what it then gets. The first is the default.
TABLE_TYPES = {
    "application/sparql-results+json": "application/sparql-results+json",
    "application/sparql-results+xml": "application/sparql-results+xml",
    "text/csv": "text/csv",
    "text/tab-separated-values": "text/tab-separated-values",
    "application/json": "application/sparql-results+json",
    "application/xml": "application/sparql-results+xml",
    "text/xml": "application/sparql-results+xml",
}
GRAPH_TYPES = {
    "text/turtle": "text/turtle",
    "application/n-triples": "application/n-triples",
    "application/rdf+xml": "application/rdf+xml",
    "application/ld+json": "application/ld+json",
    "application/n-quads": "application/n-quads",
    "application/trig": "application/trig",
    "application/x-turtle": "text/turtle",
    "text/n3": "text/turtle",
    "text/plain": "application/n-triples",
    "application/json": "application/ld+json",
    "application/xml": "application/rdf+xml",
    "text/xml": "application/rdf+xml",
}


class CutOffError(Exception):
    """Makes the WSGI server drop the connection before the last chunk, so the client knows that it has only part."""


def negotiate(offers: Mapping[str, str]) -> str | None:
    """The type that the client likes best. For each offer, the most specific range that covers it counts."""
    ranges = {}
    for order, (name, quality) in enumerate(request.accept_mimetypes):
        ranges[name.partition(";")[0].strip().lower()] = (quality, -order)
    if not ranges:
        return next(iter(offers.values()))
    best, chosen = (0.0, 0), None
    for offer, served in offers.items():
        rank = ranges.get(offer)
        if rank is None and offer == served:
            rank = ranges.get(offer.partition("/")[0] + "/*") or ranges.get("*/*")
        if rank and rank > best:
            best, chosen = rank, served
    return chosen


def check_size(settings: Settings, name: str, factor: int = 1) -> None:
    if (request.content_length or 0) > getattr(settings, name) * MEGABYTE * factor:
        raise settings.passed(name, "The request is larger than {} MB")


def uploaded_files() -> list[Document]:
    return [Document(file.filename or key, file.read()) for key, file in request.files.items(multi=True)]


def streamed_files() -> list[Upload]:
    return [Upload(file.filename or key, cast(BinaryIO, file.stream)) for key, file in request.files.items(multi=True)]


def with_warnings(response: Response, warnings: Sequence[str]) -> Response:
    """In headers, which are cut to fit the 4 KB that a proxy such as nginx takes by default."""
    room = 3000
    for number, warning in enumerate(warnings):
        if room < 200:
            response.headers.add(WARNING_HEADER, f"{len(warnings) - number} more warnings are left out.")
            break
        half = room // 24  # a character can take twelve once it is encoded
        text = quote(warning, safe=" :'", errors="replace")
        if len(text) > room:
            text = quote(f"{warning[:half]} ... {warning[-half:]}", safe=" :'", errors="replace")
        response.headers.add(WARNING_HEADER, text)
        room -= len(text) + len(WARNING_HEADER)
    return response


def send(download: Download) -> Response:
    def chunks() -> Iterator[bytes]:
        try:
            yield from download.chunks
        except KglakeError as error:
            yield f"\n\nkglake: THIS RESULT IS INCOMPLETE. {error}\n".encode()
            raise CutOffError from None

    # Werkzeug would add a charset to some types that have no such parameter.
    charset = "; charset=utf-8" if download.media_type.startswith("text/") else ""
    response = Response(chunks(), content_type=download.media_type + charset)
    if download.size is not None:
        response.content_length = download.size
    response.vary.add("Accept")
    with_warnings(response, download.warnings)
    if download.name is not None:
        response.headers["Content-Disposition"] = f"attachment; filename*=UTF-8''{quote(download.name, safe='')}"
        response.accept_ranges = "bytes"
    if download.sha256:
        response.set_etag(download.sha256)
    if download.whole is not None and download.size:
        response.status_code = 206
        response.headers["Content-Range"] = (
            f"bytes {download.start}-{download.start + download.size - 1}/{download.whole}"
        )
    return response
