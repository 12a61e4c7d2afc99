"""Sources: the scanned locations, with the options that their scans remember."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass

from kglake.errors import InvalidInputError
from kglake.model.refs import choose
from kglake.sources.files.options import ReadOptions, stored_options
from kglake.store.claims import Claims
from kglake.store.terms import Pair, Term, iri, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL, RDF, Namespace

SCAN = Namespace("urn:kglake:scan:")
SCANS = Namespace("urn:kglake:origin:scan:")  # the origins of what scans assert
_LONGEST_NAME = 255


@dataclass(frozen=True)
class Source:
    iri: Term
    name: str
    location: str
    root: Term | None = None
    exclude: tuple[str, ...] = ()
    options: tuple[ReadOptions, ...] = ()

    def origin(self, kind: str = "scan") -> Term:
        """Who asserts what this source's scans find, or with `tags` what its tags file says."""
        return Term(f"<urn:kglake:origin:{kind}:{self.iri[1:-1].removeprefix('urn:kglake:scan:').replace('#', '%23')}>")

    def store(self, claims: Claims) -> None:
        assert self.root
        pairs: list[Pair] = [(RDF.type, KGL.Source), (KGL.root, self.root), (KGL.location, iri(self.location))]
        pairs += [(KGL.exclude, literal(pattern)) for pattern in self.exclude]
        if self.options:
            given = [{key: value for key, value in asdict(each).items() if value is not None} for each in self.options]
            pairs.append((KGL.readOptions, literal(json.dumps(given, ensure_ascii=False))))
        owned = (RDF.type, KGL.root, KGL.location, KGL.exclude, KGL.readOptions)
        claims.describe(self.origin(), self.iri, pairs, lambda pair: pair[0] in owned)


def check_name(name: str, what: str) -> str:
    if name.strip() in ("", ".", "..") or "/" in name or len(name) > _LONGEST_NAME:
        raise InvalidInputError(f"{what} must be 1 to {_LONGEST_NAME} characters without a slash, not {name[:80]!r}.")
    return name


def check_source_name(name: str) -> None:
    if name.startswith("@"):
        raise InvalidInputError("A name that starts with @ is a person's space. Give the source another.")


def sources(view: View) -> list[Source]:
    found = []
    for source in sorted(view.subjects(RDF.type, KGL.Source)):
        facts = view.describe(source)
        if facts[KGL.root] and facts[KGL.location] and (path := view.object(facts[KGL.root][0], KGL.path)):
            name, exclude = text_of(path), tuple(sorted(map(text_of, facts[KGL.exclude])))
            options = stored_options(text_of(facts[KGL.readOptions][0]), name) if facts[KGL.readOptions] else ()
            found.append(Source(source, name, text_of(facts[KGL.location][0]), facts[KGL.root][0], exclude, options))
    return found


def source_named(view: View, name: str, *, exactly: bool = False) -> Source | None:
    known = {source.iri: source for source in sources(view) if not exactly or source.name == name}
    chosen = choose(name, [(source.name, term) for term, source in known.items()], lambda term: known[term].name)
    return known[chosen] if chosen else None
