"""Recognises one value as an e-mail or IP address, an IBAN, or a phone, card or national id number."""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import cycle
from typing import Literal

SuggestedTag = Literal[
    "email", "phone", "card-number", "national-id", "iban", "ip-address", "person-name", "postal-address", "birth-date",
    "health", "religion", "pay",
]  # fmt: skip
_LONGEST = 254


@dataclass(frozen=True)
class Form:
    """One way to write an identifier. `check` is given the value's digits and letters.

    Its `proof` is its `spelling`, which little else has; a `checksum`, which other numbers pass by chance, so that it
    takes several values or the field's name; or only the field's `name`.
    """

    tag: SuggestedTag
    proof: Literal["spelling", "checksum", "name"]
    pattern: str
    check: Callable[[str], bool] = bool


def _weighted(digits: str, weights: Iterable[int]) -> int:
    return sum(int(digit) * weight for digit, weight in zip(digits, weights, strict=False))


def _luhn(digits: str) -> bool:
    return (sum(map(int, digits[::-2])) + sum(int("0246813579"[int(digit)]) for digit in digits[-2::-2])) % 10 == 0


# Visa, Mastercard, Mir, American Express, Diners Club, JCB, Discover, UnionPay and Maestro.
_ISSUED = re.compile(
    r"4\d{12}(?:\d{3}){0,2}|(?:5[1-5]\d\d|222[1-9]|22[3-9]\d|2[3-6]\d\d|27[01]\d|2720|220[0-4])\d{12}|3[47]\d{13}"
    r"|3(?:0[0-5]|[689]\d)\d{11}|(?:352[89]|35[3-8]\d|6011|64[4-9]\d|6[25]\d\d)\d{12,15}"
    r"|(?:5018|5020|5038|5893|6304|6759|676[1-3]|6390|0604)\d{8,15}|(?:2131|1800)\d{11}"
)


def _is_card(digits: str) -> bool:
    return bool(_ISSUED.fullmatch(digits)) and _luhn(digits)


def _is_ssn(digits: str) -> bool:
    return "001" <= digits[:3] < "900" and digits[:3] != "666" and digits[3:5] != "00" and digits[5:] != "0000"


def _is_cpf(digits: str) -> bool:
    return len(set(digits)) > 1 and all(
        _weighted(digits, range(n + 1, 1, -1)) * 10 % 11 % 10 == int(digits[n]) for n in (9, 10)
    )


def _is_dni(code: str) -> bool:
    return "TRWAGMYFPDXBNJZSQVHLCKE"[int(code[:-1].translate(str.maketrans("XYZ", "012"))) % 23] == code[-1]


def _is_resident_id(code: str) -> bool:
    return "10X98765432"[_weighted(code[:17], (2 ** (17 - i) for i in range(17))) % 11] == code[17]


def _is_pesel(digits: str) -> bool:
    return (_weighted(digits[:10], cycle((1, 3, 7, 9))) + int(digits[10])) % 10 == 0


def _is_bsn(digits: str) -> bool:
    return _weighted(digits, (9, 8, 7, 6, 5, 4, 3, 2, -1)) % 11 == 0


def _is_nir(code: str) -> bool:
    return 97 - int(code[:13].replace("2A", "19").replace("2B", "18")) % 97 == int(code[13:])


def _is_hetu(code: str) -> bool:
    return "0123456789ABCDEFHJKLMNPRSTUVWXY"[int(code[:6] + code[-4:-1]) % 31] == code[-1]


def _is_birth_number(digits: str) -> bool:
    checks = (3, 7, 6, 1, 8, 9, 4, 5, 2, 1), (5, 4, 3, 2, 7, 6, 5, 4, 3, 2, 1)
    return all(_weighted(digits, weights) % 11 == 0 for weights in checks)


def _is_kimlik(digits: str) -> bool:
    return _weighted(digits[:9], cycle((7, -1))) % 10 == int(digits[9]) and (
        sum(map(int, digits[:10])) % 10 == int(digits[10])
    )


def _is_dialled(code: str) -> bool:
    return 7 <= len(re.split("[A-Z]", code)[0].removeprefix("00")) <= 15


def _is_iban(code: str) -> bool:
    """ISO 13616: with its first four characters moved to the end and letters as 10 to 35, it is 1 modulo 97."""
    return 15 <= len(code) <= 34 and int("".join(str(int(each, 36)) for each in code[4:] + code[:4])) % 97 == 1


_DAY = r"(?:0[1-9]|[12]\d|3[01])"
_MONTH_DAY = rf"(?:0[1-9]|1[0-2]){_DAY}"
_DAY_MONTH = rf"{_DAY}(?:0[1-9]|1[0-2])"
_FISCAL_CODE = r"[A-Z]{6}[0-9]{2}[A-EHLMPR-T][0-7][0-9][A-Z][0-9]{3}[A-Z]"
_NINO = r"[A-Z]{2}(?: ?[0-9]{2}){3} ?[A-Z]"
_EXTENSION = r"(?:,? ?(?:X|EXT\.?) ?\d{1,6})?"
_NO_DATE_OR_AMOUNT = (
    rf"(?!(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{{4}}|(?:19|20)\d\d(?:{_MONTH_DAY}|[-/](?:19|20)\d\d)"
    r"|\+?\d{1,3}\.\d{1,8}|\d+\.\d{1,3}|\+\d{1,3}(?: \d{3}){1,2})$)"
)
_NUMBERS = {
    "card in groups": Form("card-number", "spelling", r"\d{4}([ -])\d{4,6}(?:\1\d{1,5}){1,3}", _is_card),
    "card": Form("card-number", "checksum", r"\d{12,19}", _is_card),
    "US SSN in groups": Form("national-id", "spelling", r"\d{3}-\d\d-\d{4}", _is_ssn),
    "US SSN": Form("national-id", "name", r"\d{3} ?\d\d ?\d{4}", _is_ssn),
    "Brazilian CPF in groups": Form("national-id", "spelling", r"\d{3}\.\d{3}\.\d{3}-\d\d", _is_cpf),
    "Brazilian CPF": Form("national-id", "checksum", r"\d{11}", _is_cpf),
    "Spanish DNI or NIE": Form("national-id", "checksum", r"(?:\d|[XYZ]-?)\d{7}-?[A-Z]", _is_dni),
    "Chinese resident id": Form(
        "national-id", "checksum", rf"[1-8]\d{{5}}(?:19|20)\d\d{_MONTH_DAY}\d{{3}}[\dX]", _is_resident_id
    ),
    "Polish PESEL": Form("national-id", "checksum", rf"\d\d(?:[02][1-9]|[13][0-2]){_DAY}\d{{5}}", _is_pesel),
    "Swedish personnummer": Form(
        "national-id", "checksum", rf"(?:19|20)?\d\d{_MONTH_DAY}[-+]\d{{4}}", lambda digits: _luhn(digits[-10:])
    ),
    "Swiss AHV number": Form(
        "national-id", "spelling", r"756\.\d{4}\.\d{4}\.\d\d", lambda digits: _weighted(digits, cycle((1, 3))) % 10 == 0
    ),
    "French NIR": Form("national-id", "checksum", r"[12] ?\d\d ?\d\d ?(?:\d\d|2[AB])(?: ?\d{3}){2} ?\d\d", _is_nir),
    "Finnish HETU": Form("national-id", "checksum", rf"{_DAY_MONTH}\d\d[-+A]\d{{3}}[0-9A-Y]", _is_hetu),
    "Norwegian birth number": Form("national-id", "checksum", rf"{_DAY_MONTH}\d\d ?\d{{5}}", _is_birth_number),
    "Turkish kimlik number": Form("national-id", "checksum", r"[1-9]\d{10}", _is_kimlik),
    "Italian codice fiscale": Form("national-id", "spelling", _FISCAL_CODE),
    "British NINO": Form("national-id", "name", _NINO),
    "Korean RRN": Form("national-id", "name", rf"\d\d{_MONTH_DAY}-[1-8]\d{{6}}"),
    "Indian Aadhaar": Form("national-id", "name", r"[2-9]\d{3}[ -]?\d{4}[ -]?\d{4}"),
    # Company numbers, such as the French SIREN, have nine digits and the same checks.
    "Canadian SIN": Form("national-id", "name", r"[1-79]\d\d[ -]?\d{3}[ -]?\d{3}", _luhn),
    "Dutch BSN": Form("national-id", "name", r"\d{9}", _is_bsn),
    "international phone": Form(
        "phone",
        "spelling",
        rf"(?!\+\d+\.\d+$|\+\d{{1,9}}$){_NO_DATE_OR_AMOUNT}\(?\+[1-9](?:[ ()./-]{{0,3}}\d){{7,15}}{_EXTENSION}",
        _is_dialled,
    ),
    "North American phone": Form(
        "phone",
        "spelling",
        rf"(?:1[ .-]?)?(?:\([2-9]\d\d\)[ -]?[2-9]\d\d[ .-]?|[2-9]\d\d([.-])[2-9]\d\d\1)\d{{4}}{_EXTENSION}",
    ),
    "phone": Form(
        "phone", "name", rf"{_NO_DATE_OR_AMOUNT}\(?\+?\d(?:[ ()./-]{{0,3}}\d){{6,16}}{_EXTENSION}", _is_dialled
    ),
}
_ADDRESS = r"[\w.%+'=&-]{1,64}@(?:[^\W_][\w-]{0,62}\.){1,8}(?!(?:png|jpe?g|gif|svg|webp|pdf)\b)[^\W\d_]{2,24}"
_MAILBOX = rf"(?:(?:mailto:)?{_ADDRESS}|[^<>@]{{0,80}}<{_ADDRESS}>)"
# A creditor reference starts with RF, and has the same checksum.
_IBAN = r"(?i:(?:IBAN:? ?)?(?!RF)([A-Z]{2}[0-9]{2}(?:[ \u00a0.-]?[A-Z0-9]){11,30}))"
_IPV4 = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}"
_IPV6 = r"(?=[0-9A-Fa-f:]*::|(?:[0-9A-Fa-f]+:){6})[0-9A-Fa-f:.]{2,45}"
# With a port, a zone or a prefix length, or first in a list, as proxies write it.
_IP = (
    rf"(?:({_IPV4})(?::[0-9]{{1,5}})?|({_IPV6})(?:%\w+)?|\[({_IPV6})\](?::[0-9]{{1,5}})?)"
    r"(?:/[0-9]{1,3})?(?:, ?[0-9a-f.:]{7,})*"
)
FORMS = {
    "email": Form("email", "spelling", rf"(?i){_MAILBOX}(?:[,;| ]+{_MAILBOX})*"),
    "IBAN": Form("iban", "spelling", _IBAN, _is_iban),
    "IP address": Form("ip-address", "spelling", _IP),
    "IP address or version": Form("ip-address", "name", _IP),
    **_NUMBERS,
}

# What every number has, less decimals and ISO dates, which are common enough to be worth ruling out early.
_OUTLINE = (
    r"(?!(?:0|[1-9][0-9]*)\.(?:[1-9]|0[0-9])[0-9]*$|[0-9]{4}-[0-9]{2}-[0-9]{2}$)"
    r"(?:[(+0-9XYZ][-+0-9 ()./,]{6,30}[A-Za-z]{0,3}[. 0-9]{0,8}"
    rf"|[0-9]{{6}}A[0-9]{{3}}[A-Y]|[12][0-9 ]{{5,8}}[AB][0-9 ]{{8,11}}|{_FISCAL_CODE}|{_NINO})$"
)
_NUMBER_OUTLINE = re.compile(_OUTLINE)
# Only an IPv6 address can be shorter than seven characters.
_LINE_OUTLINE = re.compile(rf"\n(?=.{{7}}|.*:)(?:{_OUTLINE}|(?:{_IBAN}|{_IP})$)", re.MULTILINE)
_IBAN_OR_IP = re.compile(f"{_IBAN}|{_IP}")
_PUNCTUATION = re.compile(r"[^0-9A-Z]")


def may_fit(values: list[str]) -> bool:
    """False if `forms_of` would find nothing in any of the values. It takes one search for them all."""
    joined = "\n" + "\n".join(values)
    return "@" in joined or _LINE_OUTLINE.search(joined) is not None


def forms_of(value: str) -> list[str]:
    """The keys in `FORMS` that a trimmed value fits."""
    if "@" in value:
        return ["email"] if len(value) <= _LONGEST and re.fullmatch(FORMS["email"].pattern, value) else []
    if found := _IBAN_OR_IP.fullmatch(value):
        iban, *addresses = found.groups("")
        if iban and _is_iban(_PUNCTUATION.sub("", iban.upper())):
            return ["IBAN"]
        if forms := _ip_forms("".join(addresses)):
            return forms
    if not _NUMBER_OUTLINE.fullmatch(value):
        return []
    # A column of digits with gaps is often saved as floats.
    value = value.upper().removesuffix(".0")
    code = _PUNCTUATION.sub("", value)
    return [key for key, pattern in _number_patterns() if pattern.fullmatch(value) and _NUMBERS[key].check(code)]


@cache
def _number_patterns() -> list[tuple[str, re.Pattern[str]]]:
    """Compiled when first needed, since many files hold no such number."""
    return [(key, re.compile(form.pattern)) for key, form in _NUMBERS.items()]


def _ip_forms(text: str) -> list[str]:
    try:
        address = ipaddress.ip_address(text)
    except ValueError:
        return []
    if address.version == 6:
        # Eight pairs of digits are a long hardware address.
        return ["IP address"] if address.packed.strip(b"\0") and set(map(len, text.split(":"))) != {2} else []
    # A version has small numbers, but for the last.
    first, *others, _ = address.packed
    return ["IP address" if first >= 10 or max(others) >= 32 else "IP address or version"]


def plain_tags(value: str) -> set[SuggestedTag]:
    """What a value may be without a field's name to say so."""
    return {FORMS[key].tag for key in forms_of(value.strip()) if FORMS[key].proof != "name"}
