"""Suggests tags for a field from a sample of its values. The sample is kept only as counts."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from kglake.scan.profiling.identifiers import FORMS, SuggestedTag, forms_of, may_fit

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
}
# The word has to end the name, but for these: `phone_home` is a phone, and `phone_calls` is not.
_ENDING = r"(?: ?(?:numbers?|num|nummer|no|nr|home|work|office|mobile|primary|main|day|evening|contact))*"
_COUNTING = re.compile(r"\b(?:total|count|sum|per|with|of|n)\b")


@dataclass
class Sample:
    """How many values were looked at, and how many of them fit each of the `FORMS`."""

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
            self.fits.update(key for value in taken for key in forms_of(value))

    def merge(self, other: Sample) -> None:
        self.size += other.size
        self.fits.update(other.fits)

    def tags(self, name: str, distinct: int | None = None) -> tuple[SuggestedTag, ...]:
        """Batches and parts may repeat a value, so a checksum also needs enough `distinct` ones."""
        if not self.fits:
            return ()
        found: dict[str, set[SuggestedTag]] = {proof: set() for proof in _SHARES}
        spelled: Counter[SuggestedTag] = Counter()
        for key, count in self.fits.items():
            form = FORMS[key]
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


def _is_named(name: str, tag: SuggestedTag) -> bool:
    words = " ".join(_WORD_BREAK.sub(" ", name[-100:]).casefold().split())
    return bool(re.search(rf"\b{_NAMES[tag]}{_ENDING}$", words)) and not _COUNTING.search(words)
