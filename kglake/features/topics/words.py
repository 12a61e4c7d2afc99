"""The words and phrases in titles and names, which labels are made of."""

from __future__ import annotations

import re
from collections.abc import Iterable
from functools import lru_cache

_LONGEST_TEXT, LONGEST_PHRASE = 300, 28
_EXTENSION = re.compile(r"(?i)(?<=.)\.[a-z][a-z0-9]{1,6}(?:\.(?:gz|bz2|xz|zstd?))?$")
_JOINT = re.compile(r"_+|(?<=[a-z])(?=[A-Z][a-z]|[A-Z]{2})|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[a-z]{3})(?=\d)")
_WORD = re.compile(r"\w+|[^\w\s-]|\s-\s")
_TELLS = re.compile(r"[^\W\d_]{3}|[A-Z]{2}|(?![a-zA-Z])[^\W\d_]")
# A warehouse's layers and the like. The model would take them for a subject.
_FILLERS = frozenset(
    "agg csv data database dataset datasets dim fact fct int mart raw src staging stg table tbl tmp vw".split()  # noqa: SIM905
)
# Words that name no subject: function words of the commonest languages, and what any table could be called.
_STOP_WORDS = frozenset(
    """
    about above according across after against all also among and another any are around based been before being below
    between both but can could did does due during each either etc every for from had has have her his how including
    into its least less many may more most much non nor not off one only onto other others our out over own per same
    different toward towards famous comparing info database characteristics
    several should since some such than that the their them then there these they this those three through two under
    until upon used using various versus very via was were what when where whether which while who whom whose why will
    with within without would you your
    als auf aus bei bis das dem den der des die ein eine einer für gem mit nach oder sowie über und vom von zum zur
    aux avec dans les par pour sur une con del las los para por una della delle een het van voor
    average counts csv data dataset datasets estimates example extent file files final full index indicator level
    levels list mean new number numbers part percent percentage proportion rate rates raw results sample selected set
    share sheet simulated studies study summary table tables total type types value values version year years
    """.split()  # noqa: SIM905
)


def without_extension(name: str) -> str:
    return _EXTENSION.sub("", name)


def spaced(name: str) -> str:
    """`orderLine_items` as `order Line items`."""
    return " ".join(_JOINT.sub(" ", name[:_LONGEST_TEXT]).replace("-", " ").split())


def _is_telling(word: str) -> bool:
    is_long = len(word) > 2 or not word.isascii() or (len(word) == 2 and word.isupper())
    return is_long and word[0].isalpha() and word.lower() not in _STOP_WORDS and word.lower() not in _FILLERS


@lru_cache(maxsize=1 << 16)
def phrases_in(text: str) -> tuple[str, ...]:
    """Runs of one to three telling words, spelled as in the text."""
    found, run = dict[str, None](), list[str]()
    for word in _WORD.findall(_JOINT.sub(" ", text[:_LONGEST_TEXT])):
        run = [*run[-2:], word] if _is_telling(word) and word.lower() not in map(str.lower, run) else []
        for start in range(len(run)):
            if len(phrase := " ".join(run[start:])) <= LONGEST_PHRASE:
                found[phrase] = None
    return tuple(found)


@lru_cache(maxsize=1 << 16)
def stems(text: str) -> frozenset[str]:
    """Crude, but enough to tell that two phrases say the same."""
    return frozenset(word.lower().removesuffix("s")[:6] for word in phrases_in(text) if " " not in word)


def own_phrases(name: str, tags: Iterable[str]) -> set[str]:
    """Those of a table, in lower case."""
    return {phrase.casefold() for text in (name, *tags) for phrase in phrases_in(text)}


def folder_stems(path: str) -> set[frozenset[str]]:
    return set(map(stems, path.split("/")[:-1]))


def in_title_case(phrase: str) -> str:
    return " ".join(word if word == "of" else word[:1].upper() + word[1:] for word in phrase.split())


def plain_name(name: str) -> str:
    """Without fillers. Empty for one such as "0042" or "c1", which has no subject."""
    words = " ".join(word for word in name.split() if word.lower().strip(".,:") not in _FILLERS)
    return words if _TELLS.search(words) else ""


def field_words(names: Iterable[str]) -> str:
    return ", ".join(list(dict.fromkeys(filter(None, (plain_name(spaced(name)) for name in names))))[:12])
