"""Replaces a value wherever it occurs in terms, by a token that cannot be traced back to it.

Different terms stay different, so every commit is still a net difference and every inference still follows.
"""

from __future__ import annotations

import hmac
import re
import secrets
import unicodedata

from kglake.access.graphs import GRAPH_GUARD, graph_content, graph_guard, graph_named_by
from kglake.errors import InvalidInputError
from kglake.features.history.escapes import PERCENTS, REGEX, Reading, escapings_of, readings, unbreakable, widened
from kglake.model.statements import MEDIA_TYPES
from kglake.store.builtin import ontology
from kglake.store.marks import inferred_graph, marked_graph
from kglake.store.terms import (
    Quad,
    Term,
    datatype_of,
    decode,
    encode,
    iri,
    literal,
    text_of,
)
from kglake.store.vocabulary import DCAT, DCT, KGL, PREFIXES, PROV, SH

_SHORTEST, _LONGEST = 3, 1000
_STANDARD = tuple(f"<{base}" for name, base in PREFIXES.items() if name not in ("prop", "rel"))
_OUR_PREFIX = re.compile(
    r"<urn:kglake:(?:(?:origin|pipeline):remote:[a-z]+/?|origin:(?:scan|tags):|(?:file|directory|datapoint|operation|plan):[0-9a-f]+"
    r"|(?:resource|scan|tag|property|relation|agent|pipeline|run|external|space|schema|graph|source|warehouse|inferred"
    r"|tier-rule|assigner):)?"
)
# Measures, in which the value could occur only by chance.
_MEASURED = frozenset({
    PROV.endedAtTime, DCT.modified, DCAT.byteSize, KGL.sha256, KGL.rowCount, KGL.nullCount, KGL.distinctCount,
    KGL.position, KGL.skipRows, KGL.headerRows, KGL.footerRows, KGL.reasonedWith, KGL.dataType,
    DCT.created, KGL.storedAs, KGL.status, KGL.action, KGL.quota, KGL.runStatus, PROV.startedAtTime,
    PROV.generatedAtTime, KGL.seed, KGL.effectiveness, KGL.successProbability, KGL.treeEffectiveness,
    KGL.clusteringEffectiveness, KGL.flatEffectiveness, KGL.changesetPart, KGL.etag, KGL.logDigest,
    KGL.tableFormat, KGL.tableVersion, KGL.tier, KGL.targetTier, KGL.ageDays, KGL.idleDays, KGL.valueFormat,
    KGL.skipColumns, KGL.padded,
})  # fmt: skip
_OUR_IRIS = re.compile(
    r"<urn:kglake:(?:(?:history|ontology|origins|vetoed|removed|inferred|origin:people|origin:files|origin:lineage"
    r"|origin:classifiers|(?:topic|organization):[0-9a-f]+(?:/[0-9a-f]+)?"
    r"|access|guards|content|operations|schemas|changesets|samples|sketches)>|changeset:[0-9a-f]{32}>"
    r"|anonymous:k[0-9a-f]{24}>|commit:[0-9a-f]{16}(?:/\d+)?>)"
)


def _pattern(value: str, *, in_iri: bool) -> re.Pattern[str]:
    """The value as it is spelled, anywhere; and in another case or Unicode form, as a whole word."""

    def spell(text: str, cases: bool) -> str:
        def forms(character: str) -> str:
            characters = {character, character.lower(), character.upper()} if cases else {character}
            spellings = set(map(re.escape, characters))
            # Folder names hold percent escapes too, and their IRIs escape those again.
            spellings |= {
                "(?i:" + "".join(f"%(?:25)*{byte:02X}" for byte in each.encode()) + ")" for each in characters
            }
            return f"(?:{'|'.join(sorted(spellings))})"

        return "".join(map(forms, text))

    forms = sorted({value, unicodedata.normalize("NFC", value), unicodedata.normalize("NFD", value)})
    exact, loose = ("|".join(spell(form, cases) for form in forms) for cases in (False, True))
    start = r"(?:(?<![^\W_])|(?<=%[0-9A-F]{2})|(?<=%25[0-9A-F]{2}))"
    # An escape is skipped whole, so that no match starts in the middle of one.
    return re.compile(rf"(?P<word>{start}(?:{loose})(?![^\W_]))|(?P<part>{exact})" + ("|%[0-9A-Fa-f]{2}" * in_iri))


class Redactor:
    """Remembers what it `changed`, where that was `within_words`, and the standard terms that it `left`."""

    def __init__(self, value: str) -> None:
        literal(value)
        if not _SHORTEST <= len(value.strip()) <= len(value) <= _LONGEST:
            raise InvalidInputError(f"A value to purge must be {_SHORTEST} to {_LONGEST} characters long.")
        ours = [term for quad in ontology() for term in quad[:3] if term[0] == "<"]
        if any(value in text for text in (*ours, *PREFIXES.values(), "purged-")):
            raise InvalidInputError(f"{value!r} is part of kglake's own vocabulary. Give more of the value.")
        self._in_text, self._in_iri = _pattern(value, in_iri=False), _pattern(value, in_iri=True)
        self._value, self._escapings = value, escapings_of(value)
        self._key = secrets.token_bytes(32)
        self._seen: dict[Term, Term] = {}
        self.changed: set[str] = set()
        self.left: set[Term] = set()
        self.within_words: set[str] = set()

    def _token(self, spelled: str, *, in_iri: bool) -> str:
        """The same for a label and the IRI that encodes it, and different for any other spelling."""
        plain = decode(spelled) if in_iri else spelled
        spelling = plain if not in_iri or spelled == encode(plain) else f"\0{spelled}"
        digest = hmac.digest(self._key, spelling.encode(errors="replace"), "sha256")
        return "purged-" + "".join("bcdfghjkmnpqrstv"[byte % 16] for byte in digest[:10])

    def _find(self, text: str, *, in_iri: bool) -> list[tuple[int, int, bool]]:
        """Where the value is, however it is escaped, and whether it is a whole word there."""
        plain = Reading(text)
        outer = Reading(PERCENTS.pattern.sub(PERCENTS.meaning, text), plain, PERCENTS) if in_iri else plain
        places = []
        for reading in readings(outer, self._escapings):
            read, pattern = (plain, self._in_iri) if in_iri and reading is outer else (reading, self._in_text)
            if found := [each for each in pattern.finditer(read.text) if each.lastgroup]:
                spans = read.in_original([each.span() for each in found])
                places += [(*span, each.lastgroup == "word") for span, each in zip(spans, found, strict=True)]
        return places

    def _replace(self, text: str, *, in_iri: bool) -> str:
        if not (places := self._find(text, in_iri=in_iri)):
            return text
        escapes, bare = unbreakable(text)
        merged: list[tuple[int, int, bool]] = []
        for start, end, is_word in sorted((*widened(place[:2], escapes, bare), place[2]) for place in places):
            if merged and start < merged[-1][1]:
                first, last, was_word = merged.pop()
                start, end, is_word = first, max(end, last), is_word or was_word
            merged.append((start, end, is_word))
        self.changed.add(text)
        parts, done, needs_quotes = [], 0, set(bare)
        for start, end, is_word in merged:
            self.within_words.update([] if is_word else [text])
            if (start, end) in needs_quotes:
                token = '"' + self._token(f"\0\0{text[start:end]}", in_iri=False) + '"'
            else:
                token = self._token(text[start:end], in_iri=in_iri)
            parts += [text[done:start], token]
            done = end
        return "".join([*parts, text[done:]])

    def text(self, text: str) -> str:
        return self._replace(text, in_iri=False)

    def _regex(self, text: str) -> str:
        """It then matches the tokens of the names that it matched, so a policy goes on binding what it bound.

        The token of its own spelling is among the choices, so that different expressions stay different.
        """
        reading = Reading(REGEX.pattern.sub(REGEX.meaning, text), Reading(text), REGEX)
        found, after = list(self._in_text.finditer(reading.text)), text
        spans = reading.in_original([each.span() for each in found])
        for each, (start, end) in zip(found[::-1], spans[::-1], strict=True):
            self.changed.add(text)
            self.within_words.update([] if each.lastgroup == "word" else [text])
            tokens = {self._token(it, in_iri=False) for it in (each[0], self._value, text[start:end])}
            after = f"{after[:start]}({'|'.join(sorted(tokens))}){after[end:]}"
        return after

    def term(self, term: Term) -> Term:
        known = self._seen.get(term)
        if known is None:
            known = self._seen[term] = self._term(term)
        return known

    def _term(self, term: Term) -> Term:
        if term[:1] == "<":
            if _OUR_IRIS.fullmatch(term):
                return term
            # These spell a graph's name, and must go on doing so.
            if term in GRAPH_GUARD:
                guard = graph_guard(self.term(graph_named_by(term)))
                return graph_content(guard) if "#" in term else guard
            if graph := marked_graph(term):
                return inferred_graph(self.term(graph))
            if term.startswith((*_STANDARD, f"<{MEDIA_TYPES}")):
                if any(found.lastgroup for found in self._in_iri.finditer(term)):
                    self.left.add(term)
                return term
            kept = _OUR_PREFIX.match(term)
            start = kept.end() if kept else 1
            before = term[start:-1]
            after = self._replace(before, in_iri=True)
            if after == before:
                return term
            return Term(f"{term[:start]}{after}>") if _is_iri(term[1:start] + after) else Term(f"<urn:{encode(after)}>")
        if term[:1] != '"':
            return term
        text, datatype = text_of(term), datatype_of(term)
        after = self.text(text)
        if datatype and after != text and datatype.startswith(_STANDARD):
            return literal(f"{after} ({text_of(datatype).partition('#')[2]})")  # it is no number or date any more
        suffix = f"^^{self.term(datatype)}" if datatype else term[term.rindex('"') + 1 :]
        return Term((literal(after) if after != text else term[: term.rindex('"') + 1]) + suffix)

    def quad(self, quad: Quad) -> Quad:
        s, p, o, g = quad
        is_ours = s.startswith("<urn:kglake:")
        if p == SH.pattern and o.endswith('"'):
            o = literal(self._regex(text_of(o)))
        return self.term(s), self.term(p), o if p in _MEASURED and is_ours else self.term(o), self.term(g)


def _is_iri(text: str) -> bool:
    try:
        iri(text)
    except InvalidInputError:
        return False
    return True
