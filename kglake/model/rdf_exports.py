"""Writes an export in the RDF syntax that its caller names, or that its file's extension stands for."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from typing import BinaryIO, Literal, TypeAlias, get_args

import pyoxigraph as ox

from kglake.errors import InvalidInputError
from kglake.kernel.user_files import PathLike, extension_of
from kglake.settings import MEGABYTE, Settings
from kglake.store.documents import SYNTAXES
from kglake.store.public_iris import PublicIris
from kglake.store.terms import Quad, to_oxigraph_quad

Syntax: TypeAlias = Literal["turtle", "ntriples", "rdfxml", "jsonld"]
EXTENSIONS: dict[str, Syntax] = {
    "ttl": "turtle", "nt": "ntriples", "rdf": "rdfxml", "xml": "rdfxml", "jsonld": "jsonld", "json": "jsonld",
}  # fmt: skip
NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def check_syntax(syntax: str, what: str) -> None:
    if syntax not in get_args(Syntax):
        raise InvalidInputError(f"{syntax!r} is not a syntax for {what}. Choose one of: {', '.join(get_args(Syntax))}.")


def syntax_of(output: PathLike | BinaryIO) -> Syntax:
    extension = extension_of(output) if isinstance(output, str | os.PathLike) else ""
    if extension and extension not in EXTENSIONS:
        raise InvalidInputError(
            f"No RDF syntax goes by .{extension}. End the name in .{', .'.join(EXTENSIONS)}, "
            "or give the format (--format)."
        )
    return EXTENSIONS[extension or "ttl"]


def media_type_of(syntax: Syntax) -> str:
    return SYNTAXES[syntax].media_type.partition(";")[0]


def written(quads: Iterable[Quad], syntax: Syntax, prefixes: dict[str, str], settings: Settings) -> tuple[str, bool]:
    """The text with public IRIs, and whether spaces replaced control characters, which XML cannot hold."""
    public = PublicIris.of(settings).public
    quads = ((public(s), public(p), public(o), g) for s, p, o, g in quads)
    data = ox.serialize(map(to_oxigraph_quad, quads), format=SYNTAXES[syntax], prefixes=prefixes)
    text, controls = (data or b"").decode(), 0
    if syntax == "rdfxml":
        text, controls = NOT_XML.subn(" ", text.replace("\r", "&#13;"))
    if len(text) > settings.result_mb * MEGABYTE:
        raise settings.passed("result_mb", "The export is larger than {} MB")
    return text.rstrip("\n") + "\n", bool(controls)
