"""Guesses the encoding of text that is not UTF-8."""

from __future__ import annotations

import re

# The last branch is Czech read as Western: Italian and French have ì and ù only at the end of a word.
_UNLIKE_WESTERN = re.compile(
    r"[^\x00-\x7f]{4,}|[\x81\x8d\x8f\x90\x9d]|(?<=[a-z])[¡-¬¯±³¶¸¹¼-¿ƒ†‡ˆ‰‹˜›Ÿ„](?=[a-z])|[ìù](?=[a-z])"
)
_WESTERN_ALPHABETS = ("äöüß", "àâçéèêëîïôùûœ", "áéíñóúü", "áâãàçéêíóôõú", "åäöæøé")
_CENTRAL_ALPHABETS = ("ąćęłńóśźż", "áčďéěíňóřšťúůýž", "áäčďéíĺľňóôŕšťúýž", "čćđšž")
_ALPHABETS = {
    "cp1252": _WESTERN_ALPHABETS,
    "cp1250": _CENTRAL_ALPHABETS,
    "iso8859_2": _CENTRAL_ALPHABETS,
    "cp1254": ("âçğıİîöşûü",),
    "cp1257": ("ąčęėįšųūž", "āčēģīķļņšūž"),
    "cp850": _WESTERN_ALPHABETS,
    "mac_roman": _WESTERN_ALPHABETS,
}
_LIKELY_ENCODINGS = [
    "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "koi8_r", "cp850", "mac_roman",
    "cp932", "euc_jp", "gb18030", "big5", "cp949",
]  # fmt: skip
_ASCII = bytes(range(128))
_FEWEST_LETTERS = 3


def looks_western(text: str, odd_bytes: int) -> bool:
    """Whether `text`, which was read as Windows-1252, seems right."""
    unlike = sum(map(len, _UNLIKE_WESTERN.findall(text)))
    # Turkish ğ, ı and ş come out as Icelandic letters, but without the accented vowels of Icelandic.
    if not any(vowel in text for vowel in "áíóúæ"):
        unlike += sum(map(text.count, "ðýþÝÞ"))
    return unlike * 10 < odd_bytes


def guess_encoding(sample: bytes, odd_bytes: int) -> str | None:
    """None if nothing fits better than Windows-1252."""
    odd = sample.translate(None, _ASCII)
    # Latin encodings differ in too few bytes for statistics, but only the right one spells a single alphabet.
    for encoding, alphabets in _ALPHABETS.items() if len(set(odd)) >= _FEWEST_LETTERS else ():
        letters = odd.decode(encoding, "replace")
        if any(sum(map(letters.count, {*alphabet, *alphabet.upper()})) >= 0.95 * len(odd) for alphabet in alphabets):
            return None if encoding == "cp1252" else encoding
    # A few odd bytes in a long text are too little to tell encodings apart.
    if odd_bytes * 100 <= len(sample):
        return None
    from charset_normalizer import from_bytes

    best = from_bytes(sample[: sample.rfind(b"\n") + 1] or sample, cp_isolation=_LIKELY_ENCODINGS).best()
    return best.encoding if best else None
