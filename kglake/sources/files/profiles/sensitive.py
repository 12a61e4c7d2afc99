"""Suggests tags for a field from its name and a sample of its values. The sample is kept only as counts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import get_args

from kglake.sources.files.descriptions import DataType
from kglake.sources.files.profiles.field_names import (
    Strength,
    hints_of,
    is_about_people,
    is_person_key,
    is_version_name,
)
from kglake.sources.files.profiles.identifiers import FORMS, SuggestedTag, forms_of, may_fit, plain_tags
from kglake.sources.files.profiles.people import Look, look_alone, look_of

SAMPLE_SIZE = 50
# Of values that are not empty, no more are looked at to find that many different ones.
SAMPLE_REACH = 250
_FEWEST_BY_CHECKSUM = 5
_SHARES = {"spelling": 0.5, "checksum": 0.8, "name": 0.8}
_WORD_BREAK = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])")
_NAMES: dict[SuggestedTag, str] = {
    "phone": r"(?:\w*phone|tel|tele?fon[eo]?|teléfono|telefoon|mobile?|cell|celular"
    r"|handy|fax|msisdn|whatsapp|电话|手机号?)",
    "card-number": r"(?:(?:credit|debit)?card|cc|ccn|pan|kreditkarten?|tarjeta|carte)",
    "national-id": r"(?:ssn|social ?security|national ?id|sin|social insurance|bsn|cpf|dni|nie|nif|pesel"
    r"|personnummer|身份证号?|nino|ni|national ?insurance|aadhaa?r|rrn|nir|hetu|fødselsnummer|kimlik)",
    "ip-address": r"(?:\w*ip(?: ?v)?|addr|address|adresse|host|dns|gateway|server)",
}
# The word has to end the name, but for these: `phone_home` is a phone, and `phone_calls` is not.
_ENDING = r"(?: ?(?:numbers?|num|nummer|no|nr|home|work|office|mobile|primary|main|day|evening|contact))*"
_LETTERS = re.compile(r"[^\W\d_]{2}")
_COUNTING = re.compile(r"\b(?:total|count|sum|per|with|of|n)\b")
_LOOK_TAGS: dict[Look | None, SuggestedTag] = {"full name": "person-name", "street address": "postal-address"}
_TEXT: frozenset[DataType] = frozenset({"string", "binary", "object", "array", "map", "unknown"})
# The types that a field may have and still be what its name says. The other tags allow any.
_TYPES: dict[SuggestedTag, frozenset[DataType]] = {
    "person-name": _TEXT,
    "postal-address": _TEXT | {"integer"},
    "birth-date": _TEXT | {"date", "datetime", "integer", "number"},
    "ip-address": _TEXT | {"integer"},
    "iban": _TEXT,
    "pay": _TEXT | {"integer", "number"},
    "email": _TEXT,
    "phone": _TEXT | {"integer"},
}
# A shop or a server has an address and a phone too.
_NOT_ONLY_OF_PEOPLE = frozenset({"postal-address", "phone", "email", "ip-address", "iban"})
_IDENTIFYING = frozenset({"person-name", "email", "birth-date", "national-id"})


@dataclass
class Sample:
    """How many values were looked at, and how many of them fit each of the `FORMS` or have each `Look`.

    A map's `fits` also has, as keys, the tags of what it holds.
    """

    size: int = 0
    fits: Counter[str] = field(default_factory=Counter)

    @property
    def is_full(self) -> bool:
        return self.size >= SAMPLE_SIZE

    def add(self, values: Iterable[str]) -> None:
        """Takes the first different values of a batch, until the sample is full."""
        if self.is_full:
            return
        taken = list(dict.fromkeys(islice(values, SAMPLE_REACH)))[: SAMPLE_SIZE - self.size]
        taken = list(filter(None, map(str.strip, taken)))
        self.size += len(taken)
        if may_fit(taken):
            self.fits.update(chain.from_iterable(map(forms_of, taken)))
        if _LETTERS.search("".join(taken)) and (looks := list(filter(None, map(look_of, taken)))):
            self.fits.update(looks)

    def hold(self, tags: Iterable[SuggestedTag]) -> None:
        self.fits.update(f"holds {tag}" for tag in tags)

    def held(self) -> set[SuggestedTag]:
        return {tag for tag in get_args(SuggestedTag) if f"holds {tag}" in self.fits} if self.fits else set()

    def share(self, *looks: Look) -> float:
        return sum(self.fits[look] for look in looks) / max(1, self.size)

    def merge(self, other: Sample) -> None:
        self.size += other.size
        self.fits.update(other.fits)

    def tags(self, name: str, distinct: int | None = None) -> tuple[SuggestedTag, ...]:
        """Those of identifiers. Batches and parts may repeat a value, so a checksum needs enough `distinct` ones."""
        if not self.fits:
            return ()
        found: dict[str, set[SuggestedTag]] = {proof: set() for proof in _SHARES}
        spelled: Counter[SuggestedTag] = Counter()
        for key, count in self.fits.items():
            if (form := FORMS.get(key)) is None or (form.tag == "ip-address" and is_version_name(name)):
                continue
            if form.proof == "spelling":
                spelled[form.tag] += count
                count = spelled[form.tag]
            if count < _SHARES[form.proof] * self.size:
                continue
            is_enough = form.proof == "checksum" and min(count, distinct or count) >= _FEWEST_BY_CHECKSUM
            if form.proof == "spelling" or is_enough or _is_named(name, form.tag):
                found[form.proof].add(form.tag)
        if spelled["phone"] >= _FEWEST_BY_CHECKSUM and self.fits["phone"] >= _SHARES["name"] * self.size:
            found["name"].add("phone")  # national numbers, among which some have a country's code
        return tuple(sorted(found["spelling"] | found["checksum"] or found["name"]))


@dataclass(frozen=True)
class Traits:
    """What is known of a field. Of one that `is_unread`, only a footer or a log was seen."""

    name: str
    data_type: DataType
    sample: Sample
    distinct: int | None = None
    is_unread: bool = False


def suggest(siblings: Sequence[Traits], parent: str = "") -> list[tuple[SuggestedTag, ...]]:
    """The tags of each field of one table or struct. A name that is vague alone, such as `name`, goes by the others."""
    hints = [_hints(each, parent) for each in siblings]
    found = [_own_tags(each, named) for each, named in zip(siblings, hints, strict=True)]
    vague = [(i, tag) for i, named in enumerate(hints) for tag, strength in named if strength == "likely"]
    has_key = bool(vague) and any(is_person_key(each.name) for each in siblings)
    # The person's name comes first, since it settles the others.
    for i, tag in sorted(vague, key=lambda each: each[1] != "person-name"):
        others, sample = {each for tags in found[:i] + found[i + 1 :] for each in tags}, siblings[i].sample
        if tag == "person-name":
            may_be = not sample.size or sample.share("full name", "given name", "proper name") >= 0.5
            is_hinted = bool(others) or any(is_about_people(each.name) for each in siblings)
            is_meant = has_key or bool(others - _NOT_ONLY_OF_PEOPLE) or (may_be and is_hinted)
        else:
            is_meant = has_key or tag in others or not _IDENTIFYING.isdisjoint(others)
        if is_meant and not found[i]:
            found[i].add(tag)
    return [tuple(sorted(tags)) for tags in found]


def personal_tags(value: str) -> set[SuggestedTag]:
    """What one value may be, with no name and no other values to go by."""
    tag = _LOOK_TAGS.get(look_alone(value))
    return plain_tags(value) | ({tag} if tag else set())


def is_sensitive_name(name: str) -> bool:
    """Whether the name alone may get a field a suggestion."""
    return any(strength != "possible" for _, strength in hints_of(name))


def _hints(traits: Traits, parent: str) -> set[tuple[SuggestedTag, Strength]]:
    kind = traits.data_type
    return {(tag, strength) for tag, strength in hints_of(traits.name, parent) if kind in _TYPES.get(tag, {kind})}


def _own_tags(traits: Traits, hints: set[tuple[SuggestedTag, Strength]]) -> set[SuggestedTag]:
    sample = traits.sample
    if not (hints or sample.fits):  # as for most fields
        return set()
    found = {*sample.tags(traits.name, traits.distinct), *sample.held()}
    # Values that are plainly something else outweigh the name: `address` may hold e-mail addresses.
    is_other = bool(found) or sample.share("web address") >= 0.8
    if sample.share("street address") >= 0.5:
        found.add("postal-address")
    elif _holds_names(sample, is_named=any(tag == "person-name" for tag, _ in hints)):
        found.add("person-name")
    for tag, strength in hints:
        is_sure = strength == "sure" and not (is_other and tag in ("person-name", "postal-address"))
        if is_sure or (strength == "possible" and traits.is_unread and tag != "person-name"):
            found.add(tag)
    return found


def _holds_names(sample: Sample, *, is_named: bool) -> bool:
    """Few given names are known, so those need be only some of the values, if the rest have the shape of names."""
    full, given = sample.share("full name"), sample.share("given name")
    if is_named:
        return full + given >= 0.2 or (full > 0 and sample.share("full name", "proper name") >= 0.8)
    has_full = sample.fits["full name"] >= 2 and full >= 0.25 and sample.share("full name", "proper name") >= 0.6
    return has_full or (sample.fits["given name"] >= 3 and given >= 0.5)


def _is_named(name: str, tag: SuggestedTag) -> bool:
    words = " ".join(_WORD_BREAK.sub(" ", name[-100:]).casefold().split())
    return bool(re.search(rf"\b{_NAMES[tag]}{_ENDING}$", words)) and not _COUNTING.search(words)
