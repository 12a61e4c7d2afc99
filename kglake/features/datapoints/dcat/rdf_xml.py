"""Reads RDF/XML as portals write it. Oxigraph's parser stops at the first of their many breaches of the grammar."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from itertools import count
from urllib.parse import urljoin
from xml.etree.ElementTree import Element, ParseError, fromstring, tostring

from kglake import errors
from kglake.features.datapoints.dcat.graph import Notes, short
from kglake.features.datapoints.spellings import SCHEME
from kglake.features.datapoints.terms import KNOWN_PREFIXES
from kglake.model.rdf_exports import NOT_XML
from kglake.settings import Settings
from kglake.store.document_checks import NO_LANGUAGE, checked_xml
from kglake.store.terms import Term, Triple, literal
from kglake.store.vocabulary import RDF

_RDF, _XML = "{" + KNOWN_PREFIXES["rdf"] + "}", "{http://www.w3.org/XML/1998/namespace}"
_SYNTAX = ("about", "ID", "nodeID", "resource", "datatype", "parseType")
_AMPERSAND = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|&(#?\w+;)?|<(?=[\s\d=])", re.DOTALL)


def read_xml(name: str, text: str, settings: Settings, notes: Notes) -> list[Triple]:
    """IRIs and language tags are as the file spells them: perhaps relative, and perhaps not valid."""
    data = checked_xml(name, _well_formed(text, notes).encode(), settings, marked=True)
    try:
        root = fromstring(data)
    except ParseError as error:
        raise errors.ParseError(f"{name}: {error}. Nothing was stored.") from None
    reader = _Reader(notes)
    # An OAI-PMH or CSW response has its RDF inside an envelope.
    for top in (tops := list(root.iter(_RDF + "RDF"))):
        for element in reader.children(top):
            reader.node(element, *_scope(top, "", ""))
    if not tops:
        reader.node(root, "", "")
    return reader.triples


def _well_formed(text: str, notes: Notes) -> str:
    entities = {"amp;", "lt;", "gt;", "quot;", "apos;", *(f"{n};" for n in re.findall(r"<!ENTITY\s+(\w+)", text))}

    def escape(found: re.Match[str]) -> str:
        if found[0].startswith("<!") or found[1] in entities:
            return found[0]
        if number := re.fullmatch(r"#([0-9]{1,7});|#x([0-9A-Fa-f]{1,6});", found[1] or ""):
            code = int(number[1] or number[2], 10 if number[1] else 16)
            if code < 0x110000 and not 0xD800 <= code < 0xE000:
                return chr(code) if NOT_XML.match(chr(code)) else found[0]
        notes.add("escaped an & or < that XML does not allow", found[0])
        return html.escape(html.unescape(found[0]))

    text, controls = NOT_XML.subn(" ", _AMPERSAND.sub(escape, text.lstrip()))
    if controls:
        notes.add("put spaces in the place of control characters")
    root = re.search(r"<(?![?!])[\w:.-]+", re.sub(r"(?s)<!--.*?(?:-->|\Z)", lambda found: " " * len(found[0]), text))
    for prefix, base in KNOWN_PREFIXES.items():
        if root and f"<{prefix}:" in text and not re.search(rf"xmlns:{prefix}\s*=", text):
            notes.add("declared a missing prefix", prefix)
            text = f'{text[: root.end()]} xmlns:{prefix}="{base}"{text[root.end() :]}'
    return text


def _term(tag: str) -> Term:
    return Term("<" + tag.removeprefix("{").replace("}", "", 1) + ">")


def _attribute(element: Element, name: str) -> str | None:
    return element.get(_RDF + name, element.get(name))


def _resolved(reference: str, base: str) -> Term:
    if not base or SCHEME.match(reference.strip()):
        return Term(f"<{reference}>")
    try:
        return Term(f"<{urljoin(base, reference.strip())}>")
    except ValueError:
        return Term(f"<{reference}>")


def _scope(element: Element, base: str, language: str) -> tuple[str, str]:
    base = _resolved(element.get(_XML + "base", base), base)[1:-1]
    return base, element.get(_XML + "lang", language).removeprefix(NO_LANGUAGE)


def _text(text: str, language: str) -> Term:
    return Term(literal(text) + ("@" + re.sub(r"[^\w-]", "-", language.strip()) if language.strip() else ""))


def _is_property(element: Element) -> bool:
    """By convention, a class has a capital and a property has none."""
    is_named = any(_attribute(element, name) is not None for name in ("about", "ID"))
    return element.tag.rpartition("}")[2][:1].islower() and not is_named


class _Reader:
    def __init__(self, notes: Notes) -> None:
        self.triples: list[Triple] = []
        self._notes, self._numbers = notes, count()

    def _blank(self) -> Term:
        return Term(f"_:x{next(self._numbers)}")

    def children(self, element: Element) -> Iterator[Element]:
        for text in (element.text, *(child.tail for child in element)):
            if text and text.strip():
                self._notes.add(f"ignored stray text in {short(_term(element.tag))}", text.strip())
        return iter(element)

    def _named(self, element: Element, attribute: str, base: str) -> Term | None:
        if (reference := _attribute(element, attribute)) is not None:
            return _resolved(reference, base)
        return Term(f"_:n{label}") if (label := _attribute(element, "nodeID")) else None

    def node(self, element: Element, base: str, language: str) -> Term:
        base, language = _scope(element, base, language)
        subject = self._named(element, "about", base) or self._named(element, "resource", base)
        if subject is None or subject == "<>":  # templates leave rdf:about empty on many a resource
            subject = _resolved(f"#{name}", base) if (name := _attribute(element, "ID")) else self._blank()
        if element.tag != _RDF + "Description":
            self.triples.append((subject, RDF.type, _term(element.tag)))
        if len(element) == 0 and element.text and element.text.strip():
            self._notes.add(f"took the text in {short(_term(element.tag))} as its label", element.text.strip())
            self.triples.append(
                (subject, Term(f"<{KNOWN_PREFIXES['rdfs']}label>"), _text(element.text.strip(), language))
            )
            element.text = None
        self._describe(subject, element, base, language)
        return subject

    def _attributes(self, subject: Term, element: Element, base: str, language: str) -> None:
        for name, value in _said(element):
            self.triples.append((subject, name, _resolved(value, base) if name == RDF.type else _text(value, language)))

    def _describe(self, subject: Term, element: Element, base: str, language: str) -> None:
        self._attributes(subject, element, base, language)
        places = count(1)
        for child in self.children(element):
            predicate = RDF[f"_{next(places)}"] if child.tag == _RDF + "li" else _term(child.tag)
            self.triples += [(subject, predicate, o) for o in self._values(child, *_scope(child, base, language))]

    def _values(self, element: Element, base: str, language: str) -> list[Term]:
        mode, text, what = _attribute(element, "parseType"), element.text or "", short(_term(element.tag))
        named = self._named(element, "resource", base) or self._named(element, "about", base)
        if mode == "Collection":
            rest = RDF.nil
            for item in reversed([self.node(child, base, language) for child in self.children(element)]):
                self.triples += [(cell := self._blank(), RDF.first, item), (cell, RDF.rest, rest)]
                rest = cell
            return [rest]
        is_markup = len(element) > 0 and all("xhtml" in child.tag or "}" not in child.tag for child in element)
        if mode not in (None, "Resource") or (is_markup and not mode):
            markup = html.escape(text, quote=False) + "".join(tostring(child, "unicode") for child in element)
            return [Term(f"{literal(markup)}^^{RDF.XMLLiteral}")]
        if mode == "Resource" or (len(element) > 0 and all(map(_is_property, element))):
            if not mode:
                self._notes.add(f"supplied the missing node in {what}")
            self._describe(subject := named or self._blank(), element, base, language)
            return [subject]
        if len(element) > 0:
            if len(element) > 1 or named:
                self._notes.add(f"split a {what} that holds several resources")
            return [*filter(None, [named]), *(self.node(child, base, language) for child in self.children(element))]
        if named == "<>" and text.strip():  # an empty rdf:resource, from a template
            named = None
        if named or (_said(element) and not text.strip()):
            self._describe(subject := named or self._blank(), element, base, language)
            return [subject]
        datatype = _attribute(element, "datatype")
        return [Term(f"{literal(text)}^^{_resolved(datatype, base)}") if datatype else _text(text, language)]


def _said(element: Element) -> list[tuple[Term, str]]:
    """The attributes that are properties."""
    return [
        (_term(name), value)
        for name, value in element.items()
        if name[0] == "{" and name.removeprefix(_RDF) not in _SYNTAX and not name.startswith(_XML)
        if "XMLSchema-instance" not in name
    ]
