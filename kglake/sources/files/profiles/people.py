"""Recognises text as a person's name or a postal address. Neither has a checksum, so a column decides, not a value."""

from __future__ import annotations

import re
from functools import cache
from typing import Literal
from unicodedata import normalize

# A "full name" starts with a common given name or a title. A "proper name" only has the shape of one.
Look = Literal["full name", "given name", "proper name", "street address", "web address"]
_LONGEST = 160
_LETTERS = str.maketrans({"ß": "ss", "ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "æ": "ae", "Æ": "Ae", "ı": "i", "’": "'"})
_ACCENT = re.compile("[\u0300-\u036f]")

# Without accents. Those that are as often a place, a month or a plain word are left out.
_GIVEN_NAMES = """
aaron abdul abigail ada adam adrian adriana agata agnes agnieszka ahmad ahmed aisha akira alain alan albert alberto
alejandra alejandro aleksander aleksandra alessandra alessandro alex alexander alexandra alexandre alexei alfonso alfred
ali alice alicia alison alvaro amanda amelia amelie amina amir amit amy ana anders andre andrea andreas andrei andres
andrew andrzej andy angela angelika angelo anil anita anja anke ann anna anne annette annie annika anthony antoine anton
antonia antonio antti arjun arne arthur ashley astrid axel ayse barbara barry bart beata beate beatrice beatriz ben
benjamin bernard bernd beth betty beverly bianca bill birgit bjorn bob boris brad bram brandon brenda brian brigitte
bruce bruno bryan camila camille carl carla carlo carlos carmen carol caroline carolyn catarina catherine cecile celine
chantal charles charlie charlotte cheryl chiara chloe chris christian christina christine christoph christophe
christopher cindy claire clara claude claudia claudio colin craig cristina cynthia daan dan daniel daniela danielle
danny dave david davide deborah debra deepak denis denise dennis derek diana diane diego dieter dirk dmitri dolores
dominik dominique donald donna doris dorota dorothy doug douglas dylan eddie edith eduardo edward elena eleanor elif
elisa elisabeth elizabeth elke ella ellen elzbieta emil emilia emilie emily emma emre enrique eric erica erik erika erin
ernst esther ethan eugene eva eve evelyn ewa fabian fabio fatima fatma federico felipe felix femke fernanda fernando
filip fiona frances francesca francesco francis francisco franco francois francoise frank franz fred frederic frederick
fredrik friedrich fritz gabriel gabriela gabriele gary georg george georges gerald gerard gerhard gianni giorgio
giovanna giovanni gisela giulia giuseppe gloria gordon grace graham greg gregory greta grzegorz guillaume gunnar gunter
gustav hamza hana hanna hannah hans harald harold harry hassan heather hedy heidi heike heinrich heinz helen helena
helene helga helmut hendrik henk henri henrik henry hiroshi holger horst howard hugo ian ibrahim ida igor ilse ines
ingrid irene irina isaac isabel isabella isabelle ivan ivana jack jacob jacqueline jacques jaime jakob jakub james jamie
jan jana jane janet janice jason javier jean jeff jeffrey jennifer jenny jens jeremy jeroen jerry jerzy jesse jessica
jill jim jimmy jiri joan joana joanna joanne joao joe joel johan johann johanna johannes john jon jonas jonathan joost
jorg jorge jose josef joseph josh joshua joyce juan judith judy juha julia julian julie julien juergen jurgen justin
karen karim karin karl katarzyna kate katharina katherine kathleen kathryn kathy katie katja katrin keith kelly ken
kenji kenneth kerstin kevin khalid kim klaus kristin kristina krzysztof kurt kyle larry lars laura lauren laurent
lawrence lea leila lena leo leon leonardo leonie li liam lily linda linus lisa lorenzo lotte louis louise luc luca lucas
lucia lucie lucy luigi luis luisa lukas lukasz luke maarten magdalena magnus malgorzata manfred manon manuel manuela
marc marcel marcin marco marcos marcus marek margaret maria mariam mariana marianne marie marilyn mario marion mark
marko markus marta martha martin martina mary mateo mateusz mathieu mats matt matteo matthew matthias maurice max
maximilian megan mehmet mei melanie melissa mia michael michal michel michele michelle miguel mikael mike mikhail mikko
miriam mohamed mohammad mohammed monica monika monique muhammad mustafa nadia nancy natalia natalie nathalie nathan neil
nicholas nick nicola nicolas nicole niels nils nina noah nora norman nuno olaf ole olga oliver olivia olivier omar oscar
otto pablo pamela paola paolo pascal patricia patrick paul paula pauline paulo pavel pawel pedro peggy pekka peter petr
petra philip philipp philippe phillip pierre pieter pietro pilar piotr pooja priya rachel rafael rahul rainer raj rajesh
ralf ralph ramon raquel raul ravi raymond rebecca renate rene ricardo riccardo richard rick rita rob robert roberta
roberto rodrigo roger roland rolf ron ronald rosa rosalind roy ruben rudolf rui russell ruth ryan sabine sabrina sally
salvatore sam samantha samir samuel sandra sanjay sanne sara sarah scott sean sebastian sebastien sergei sergio sharon
shirley silvia simon simone sofia sonia sonja sophia sophie soren stanislaw stefan stefanie stefano stephan stephane
stephanie stephen steve steven stuart sunil susan susana susanne sven svetlana sylvia sylvie takashi tanja tatiana ted
teresa terry theo theresa thierry thijs thomas tiago tim timo timothy tina tobias todd tom tomas tomasz tony tracy trent
tyler ulrich ulrike ursula ute uwe valentina valerie vanessa vera veronica veronique victor viktor vincent vincenzo
vladimir walter wayne wei wendy werner wilhelm willem william wim wojciech wolfgang xavier yan yasmin yuki yusuf yves
yvonne zachary zeynep zoe zofia
"""
_TITLES = frozenset({"mr", "mrs", "ms", "miss", "mx", "dr", "prof", "sir", "herr", "frau", "mme", "mlle", "sra", "dhr"})
_PARTICLES = frozenset({
    "al", "bin", "da", "das", "de", "del", "della", "den", "der", "di", "do", "dos", "du", "el", "la", "le", "ten",
    "ter", "van", "von", "y", "zu", "jr", "sr", "ii", "iii",
})  # fmt: skip
# What is named after a person, and is none.
_THINGS = frozenset({
    "inc", "ltd", "llc", "plc", "gmbh", "ag", "sa", "bv", "co", "corp", "corporation", "company", "group", "holdings",
    "bank", "store", "shop", "hotel", "club", "school", "academy", "college", "university", "institute", "hospital",
    "center", "centre", "museum", "library", "foundation", "airport", "station", "stadium", "bridge", "county", "city",
    "district", "island", "islands", "river", "creek", "falls", "valley", "bay", "street", "road", "avenue", "square",
    "the", "of", "and", "north", "south", "east", "new", "san", "santa", "saint", "st", "united", "republic",
})  # fmt: skip
# `Max Speed` and `Bill Amount` are no people.
_ALSO_WORD = re.compile(r"(?i:max|mark|bill|jan|grace|frank|dr|ms|mr|mx|miss|prof)(?: \w+)?")
_NAME = re.compile(r"[^\W\d_](?:[^\W\d_]|['.-])*(?:,? (?:[^\W\d_]|['.-])+){0,4}")
_WORD = r"[\w.'-]+"
_STREET = re.compile(
    rf"(?:^|, ?|\b(?:flat|apt|unit|suite)\.? ?\w+ )\d{{1,5}}[a-z]?(?:[-/]\d+)?,? (?:(?:{_WORD} ){{1,4}}"
    r"(?:street|st|road|rd|avenue|ave|lane|ln|drive|dr|boulevard|blvd|court|ct|place|pl|way|close|crescent|terrace"
    r"|square|gardens|grove|row|mews|parkway|pkwy|highway|hwy|circle|trail)\.?(?:$|,| #| [ns]?[ew]?(?:,|$)"
    r"| (?:apt|suite|unit)\b| .*\d)"
    r"|(?:bis |ter )?(?:rue|avenue|av\.|boulevard|bd|chemin|impasse|allee|quai|route de|place d\w+) \w)"
    r"|\w(?:[ -]?(?:strasse|str\.?|weg|platz|gasse|allee|damm|ufer)|straat|laan|gracht|plein|kade|gatan|vagen|vej|gade"
    r"|veien|gata|katu) ?\d{1,4} ?[a-z]?(?:$|[,/-]| \d{4})"
    r"|^(?:calle|c/|avenida|avda\.|av\.|paseo|plaza|carrer|via|viale|piazza|corso|rua|travessa|praca|ul\.|ulica|aleja)"
    rf" (?:{_WORD},? ){{1,5}}(?:no?\.? ?)?\d{{1,4}}\b"
    r"|^(?:p\.? ?o\.? box|postfach|postbus) \d"
    r"|[a-z] \d{1,4} ?[a-z]?, ?(?:\d{4,5}(?: ?[a-z]{2})?|\d\d-\d{3}|\d{3} \d\d) [a-z]{2}"
    r"|\d .*[a-z],? [a-z]{2} \d{5}(?:-\d{4})?$|[a-z]{3}, .*\b[a-z]{1,2}\d[a-z\d]? \d[a-z]{2}$"
)
_WEB = re.compile(r"\w+://\S+|www\.\S+|0x[0-9a-f]{8,}|[0-9a-f]{2}(?:[:-][0-9a-f]{2}){5,7}|[\w.-]+:\d{2,5}")
_DIGIT = re.compile(r"\d")


def without_accents(text: str) -> str:
    return text if text.isascii() else _ACCENT.sub("", normalize("NFKD", text.translate(_LETTERS)))


@cache
def _given_names() -> frozenset[str]:
    return frozenset(_GIVEN_NAMES.split())


def look_of(value: str) -> Look | None:
    """What a trimmed value may be."""
    if len(value) > _LONGEST or not any(map(str.isalpha, value)):
        return None
    value = ", ".join(without_accents(value).splitlines())
    if _NAME.fullmatch(value):
        return _look_of_name(value)
    if " " in value:
        return "street address" if _DIGIT.search(value) and _STREET.search(value.lower()) else None
    return "web address" if _WEB.fullmatch(value.lower()) else None


def look_alone(value: str) -> Look | None:
    """As `look_of`, for text that has no column to confirm it, and may be a label."""
    look = look_of(value := value.strip())
    if look in ("full name", "given name") and _ALSO_WORD.fullmatch(value):
        return "proper name" if look == "full name" else None
    return look


def _look_of_name(value: str) -> Look | None:
    family, _, given = value.rpartition(",")
    words = [word.rstrip(".") for word in f"{given} {family}".split()]
    lower = [word.lower() for word in words]
    if len(words) == 1:
        return "given name" if lower[0] in _given_names() else None
    if not _THINGS.isdisjoint(lower):
        return None
    is_proper = all(word[:1].isupper() or word in _PARTICLES for word in words)
    first = lower[0].partition("-")[0]
    if (first in _given_names() or first in _TITLES) and (is_proper or (len(words) == 2 and value.islower())):
        return "full name"
    return "proper name" if is_proper else None
