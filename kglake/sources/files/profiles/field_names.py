"""Tells from a field's name alone what personal data it may hold.

A name is cut into lower-case words without accents or digits. In the patterns, `_` stands for an optional space, so
`first_name` matches `First Name`, `firstName` and `FIRSTNAME`.
"""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Literal

from kglake.sources.files.profiles.identifiers import SuggestedTag
from kglake.sources.files.profiles.people import without_accents

# "sure" needs nothing more, and "likely" needs other personal fields beside it, or values that fit.
# "possible" always needs values that fit.
Strength = Literal["sure", "likely", "possible"]
_WORD_BREAK = re.compile(r"[\W\d_]+|(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_MOST_WORDS = 7

_PERSON = (
    "(?:(?:person|people|employee|emp|staff|staff_member|worker|customer|cust|client|patient|pt|member|student|pupil"
    "|teacher|applicant|candidate|contact|manager|supervisor|owner|author|doctor|physician|nurse|driver|passenger|guest"
    "|resident|spouse|partner|mother|father|guardian|kin|beneficiary|(?:card|account|policy)?_holder|recipient"
    "|insured|subscriber|donor|voter|player|buyer|borrower|respondent|participant|attendee|volunteer"
    "|kunden?|mitarbeiter(?:in)?|patienten|personen|ansprechpartner|(?:konto)?inhaber|employe|salarie|personne|titulaire"
    "|cliente|empleado|paciente|persona|titular|dipendente|paziente|funcionario|klant|medewerker|klienta|pracownika)s?)"
)
_NAME = "(?:names?|nm|nom|nombres?|nome|naam|namn|navn|nimi)"
_OF = "(?:(?:of|du|de|del|do|da|di|des|van)_(?:the_|la_|l_)?)?"
_ADDRESS = "(?:add?ress?(?:es|en|e)?|addr|adr|anschrift|direccion|domicilio|indirizzo|endereco|morada|osoite)"
_POSTAL = (
    "(?:home|postal|post|mailing|street|billing|bill|shipping|ship|delivery|residential|residence|permanent|current|work"
    "|office|full|wohn|privat|liefer|rechnungs|woon|gatu)"
)
_POSTCODE = (
    "(?:zip(?:_code)?|post(?:al)?_code|plz|postleitzahl|code_postal|codigo_postal|codice_postale|kod_pocztowy"
    "|postnummer)"
)
_NOT_POSTAL = (
    "(?:e_mail|mail|email|mac|ip|ipv|web|website|url|net|network|host|server|remote|local|peer|proxy|gateway|node|bind"
    "|listen|socket|source|src|destination|dest|dst|memory|mem|base|start|end|virtual|hardware|hw|device|bus|register"
    "|wallet|contract|token|bitcoin|btc|eth|cell|internet|bluetooth|inet|has|same|is|correo|electronique|electronico)"
)
_BIRTH = "(?:birth|naissance|nacimiento|nascita|nascimento|urodzenia|narozeni|naiss|nac|nasc)"
# Words that may follow a name's last word without changing what it holds.
_TRAILING = rf"(?:_(?:raw|clean|text|txt|str|value|old|new|orig|original|masked|hash|enc|encrypted|list|{_PERSON}))*$"
# A figure about many people, or a word about the field and not its content.
_FIGURE = (
    "count|counts|cnt|sum|per|pct|percent|percentage|share|ratio|proportion|index|avg|average|mean|median|number of|num"
    "|population|prevalence|incidence|deaths?|mortality|cases|national|by|url|uri|anzahl"
)


@dataclass(frozen=True)
class _Rule:
    """A name fits if `pattern` is found from the start of one of its words, and `unless` is not."""

    tag: SuggestedTag
    strength: Strength
    pattern: str
    unless: str = "(?!)"


_RULES = (
    _Rule(
        "person-name",
        "sure",
        rf"(?:(?:{_PERSON}|user)?_(?:(?:first|last|sur|fore|given|family|middle|maiden|birth|christian|full)_(?:names?|nm)"
        r"|[flm]_name$|(?:vor|nach|familien|geburts|zu)namen?|(?:voor|achter|familie)naam)|middle_initial"
        r"|name_(?:first|last|given|family|middle|full)|prenoms?|nom_de_(?:famille|naissance)|nom_complet|apellidos?"
        r"|(?:nombre|nome)_completo|cognome|sobrenome|apelido|imie|nazwisko|(?:for|efter|etter)na[mv]n|(?:etu|suku)nimi"
        rf"|jmeno|prijmeni|vollstandiger_name|{_PERSON}_(?:s_|legal_|display_)?{_NAME}|{_NAME}_{_OF}{_PERSON}"
        rf"|next_of_kin|contact_person|ansprechpartner|kontoinhaber|(?:card|account)_holder|name_on_card){_TRAILING}",
        r"(?:font|product|item|file|table|column|repo|repository|package|class|country|company|team|plant|species|taxon"
        r"|model|host|domain|path|job|project|instance|device)_(?:family|full)_name|(?:api|oauth|http)_client"
        r"|(?:jdbc|odbc|device|db)_driver|(?:has|is)\b",
    ),
    _Rule("person-name", "likely", rf"^(?:(?:legal|preferred|display|real|nick)_)?{_NAME}$"),
    _Rule("person-name", "possible", rf"(?:{_PERSON}|user(?:_name)?|(?:creat|approv|sign|modifi|updat)ed_by|who)$"),
    _Rule(
        "postal-address",
        "sure",
        rf"(?:(?:{_POSTAL}|{_PERSON})?_{_ADDRESS}(?:_(?:line|ln|zeile|ligne|street|city|town|postale?|{_POSTAL}"
        rf"|{_POSTCODE}|{_OF}(?:{_PERSON}|livraison|facturation|domicile|envio|residenza)|zamieszkania))*"
        r"|street(?:_(?:name|line|and_number|number|no))?|house_(?:number|no|nr)|strasse(?:_(?:und_)?(?:haus)?nr)?"
        r"|hausnummer|straat(?:naam)?|huisnummer|rue|calle|ulica|wohnort|woonplaats|po_box"
        rf"|(?:home|billing|shipping|mailing|delivery)_(?:city|{_POSTCODE})|{_PERSON}_{_POSTCODE}){_TRAILING}",
        rf"{_NOT_POSTAL}_{_ADDRESS}|{_ADDRESS} {_NOT_POSTAL}\b|wall street|(?:{_FIGURE})\b",
    ),
    _Rule("postal-address", "likely", rf"{_POSTCODE}$"),
    _Rule(
        "birth-date",
        "sure",
        rf"(?:{_PERSON}?_(?:d_o_b|yob|birth_(?:date|day|dt|year|yr)|bday|bdate|(?:date|dt|day|year|fecha|fec|data)_{_OF}"
        rf"{_BIRTH})|date_born|born_(?:on|at|date)|geb(?:urts)?_(?:datum|dat|tag|jahr)|geboren(?:_am)?|ne_e?_le"
        r"|geboorte_(?:datum|jaar)|fodelsedatum|foe?dselsdato|syntymaaika|datum_narozeni)(?:_(?:yyyy|mm|dd|iso))*"
        rf"{_TRAILING}",
        rf"(?:{_FIGURE}|has|is)\b",
    ),
    _Rule("birth-date", "likely", rf"^(?:born|{_BIRTH})$"),
    _Rule(
        "ip-address",
        "sure",
        rf"(?:ip_(?:v_)?{_ADDRESS}|{_ADDRESS}_ip|ip_v|remote_addr(?:ess)?|x_forwarded_for|(?:client|remote|source|src"
        rf"|destination|dest|dst|user|host|server|login|signup|last|public|private|visitor|request|{_PERSON})_ip)"
        rf"{_TRAILING}",
        rf"(?:{_FIGURE}|has|is)\b",
    ),
    _Rule("ip-address", "possible", r"ips?$"),
    _Rule(
        "iban",
        "sure",
        rf"(?:\w*(?:bank|konto|account)|{_PERSON})?iban(?:_(?:number|no|nr|code))?{_TRAILING}",
        r"(?:has|is)\b",
    ),
    _Rule(
        "health",
        "sure",
        r"(?:\w*diagnos(?:is|es|e|en|i|ed|tico|a)|icd(?:_code)?|snomed|diseases?|illness(?:es)?|sickness"
        r"|sick_(?:leave|days?|note)|symptoms?|medications?|prescriptions?|allerg(?:y|ies|ie|ien)|alergias?"
        r"|disabilit(?:y|ies)|pregnan(?:t|cy)|hiv(?:_status)?|comorbidit(?:y|ies)|blood_(?:type|group|pressure)|bmi"
        r"|(?:medical|clinical|chronic|psychiatric)_(?:conditions?|history|notes?|records?|status|info|data|leave)"
        r"|mental_health|(?:vaccination|vaccine|smoking)_status|mrn|\w*krankheit(?:en|stage)?|erkrankung(?:en)?"
        r"|krankmeldung|befund|medikamente?|blutgruppe|\w*behinderung|gesundheit(?:szustand|sdaten)?|maladies?"
        r"|pathologies?|groupe_sanguin|etat_de_sante|enfermedad(?:es)?|discapacidad|grupo_sanguineo|medicamentos?"
        r"|malattia|patologia|doenca|ziekte|aandoening|bloedgroep|gezondheid|choroba|sjukdom|diagnos"
        rf"|(?:^|{_PERSON}_)(?:health(?:$|_(?:status|conditions?|notes?|info|information|data|issues?|problems?|records?"
        r"|history|insurance|plan))|(?:medical|sante|salud|salute|saude|diagnostic|diag|dx)(?:_code)?$))\b",
        rf"(?:{_FIGURE}|total|rates?|people|infections|plant|crop|leaf|engine|network|system|error|fault)\b",
    ),
    _Rule("health", "likely", r"^(?:conditions?|treatment|therapy|smoker|drugs?|vaccinated|handicap)$"),
    _Rule(
        "religion",
        "sure",
        r"(?:religi(?:on|ons|one|e|ao|a)|^relig(?:ious)?$|religions(?:zugehoe?rigkeit|bekenntnis)|faith|creed|konfession"
        r"|religious_(?:affiliation|beliefs?|denomination|preference|views?|group|identity|background|community)"
        r"|glaubens?(?:richtung|bekenntnis)?|kirchensteuer|confession|geloof|godsdienst|wyznanie|uskonto)\b",
        rf"(?:{_FIGURE}|total|rates?|good|bad|holidays?)\b",
    ),
    _Rule("religion", "likely", r"^(?:denomination|church|beliefs?)$"),
    _Rule(
        "pay",
        "sure",
        r"(?:\w*salar(?:y|ies)|salaires?|salarios?|salaris|wages?|remunerations?|remuneracion|compensation|payslip"
        r"|(?:base|basic|gross|net|annual|yearly|monthly|weekly|hourly|daily|total|overtime|bonus|home|severance"
        rf"|{_PERSON})_pay|pay_(?:rate|grade|band|scale|amount|per_\w+)|^pay(?:$|_(?:eur|usd|gbp|chf))|hourly_rate"
        rf"|rate_of_pay|(?:annual|yearly|monthly|weekly|hourly|household|family|personal|taxable|{_PERSON})_(?:income|earnings"
        r"|bonus|comp)|(?:base|total)_comp|(?:brutto|netto|jahres|monats|grund)?gehalt|(?:brutto|netto|stunden|monats)?lohn"
        r"|vergue?tung|einkommen|sueldo|stipendio|retribuzione|(?:uur|bruto|netto|maand)loon|wynagrodzenie|pensja|palkka"
        r"|manadslon|^income$)\b",
        r"(?:count|pct|percent|percentage|share|ratio|index|avg|average|mean|median|minimum|living|gap|growth|national"
        r"|deviation|anzahl|url|exposure|temperature)\b|(?:id|date|currency|type|frequency|period|method|unit)$",
    ),
    _Rule("pay", "likely", r"^(?:(?:gross|net)_)?(?:income|earnings|bonus|commission|comp|loon|revenu)(?:_amount)?$"),
    # These four are known by their values. Their names count only where no value was read.
    _Rule("email", "possible", rf"(?:e_mail(?:_{_ADDRESS})?|courriel|correo_electronico)$", r"(?:has|is)\b"),
    _Rule(
        "phone", "possible", r"(?:(?:tele|cell|home|work)?phone|telefoo?n[eo]?|msisdn)(?:_(?:number|nummer|no|nr))?$"
    ),
    _Rule("card-number", "possible", r"(?:(?:credit_|debit_)?card_(?:number|num|no)|credit_card|cc_num(?:ber)?)$"),
    _Rule(
        "national-id",
        "possible",
        r"(?:ssn|social_security|national_(?:id|insurance)|bsn|cpf|pesel)(?:_(?:number|no))?$",
    ),
)
# What tables of people also have.
_ABOUT_PEOPLE = r"(?:gender|sex|age|marital_status|nationality|job_title|hire_date|geschlecht|sexe)$"
_PERSON_KEY = r"(?:(?:employee|emp|staff|patient|student|person)_(?:id|no|number)|personalnummer)$"
_VERSION = r"(?:\w*versions?|ver|build|release|revision|firmware|oid|section|chapter|clause|wbs|outline|ec)\b"
# Words that head a column far more often than they stand in one.
_HEADING = (
    rf"(?:{_NAME}|{_ADDRESS}|{_PERSON}|id|key|code|number|no|nr|title|type|kind|category|class|group|status|description"
    r"|label|value|date|time|year|month|country|city|town|state|region|department|team|company|product|item|comments?"
    r"|notes?|text|role|source|field|column|question|answer|location|language|e_mail|phone|ort|stadt|land|ville|pays)$"
)
# More words that names of fields end in. Some are values too, so these are weaker evidence than a heading.
_LABELS = """
abbreviation abstract account acronym action active activity actor actual after agency album alias amount area article
artist attribute balance batch before billing body book brand branch breed budget campaign capital caption case cause
change channel child chapter col color colour comment component condition content continent coordinate cost count county
course created currency data dataset day default definition degree depth desc dest destination detail device dimension
direction district division document domain dose duration element employer end entity entry error estimate event example
expense factor family feature fee file filename flag folder format frequency from fruit function genre genus grade
height host hour image index indicator industry info input institution invoice job kind lang lat latitude left length
level limit line link list locale lon longitude make manufacturer margin material max maximum mean meaning measure
median message method metric min minimum mode model module movie node num object occupation office operator option order
organisation organization origin output package page parameter parent part password path percent period permission place
plan platform points port position post price priority profit project prompt property province publisher purpose qty
quantity quarter query range rank rate rating reason record ref reference relation remark response result revenue review
right room row rule sale sample school score season section sector segment sentence sequence series service session
setting severity shipping shop site size skill sku slug species speed stage start station step store subject sum summary
supplier symbol synonym system table tag target task tax term test ticker tier timestamp to token topic total
translation unit updated uri url user username uuid val variable vendor version volume website week weight width word
zone abteilung anzahl art artikel bemerkung beschreibung betrag bezeichnung datum farbe firma gruppe jahr kategorie
kosten menge monat nummer preis produkt titel typ umsatz wert annee categorie couleur libelle montant prix produit
quantite titre valeur cantidad categoria ciudad codigo descripcion estado fecha pais precio producto provincia tipo
titulo valor citta codice comune descrizione paese prezzo valore cidade descricao bedrag gemeente omschrijving plaats
soort waarde
"""
_ANY_RULE = "|".join(f"(?:{rule.pattern})" for rule in _RULES)
# A letter as in `x` or `Q1`, `snake_case` and `camelCase`.
_SYMBOL = re.compile(r"[A-Za-z]\d{0,2}|[A-Za-z]\w*_[A-Za-z]+|[a-z]{2,}(?:[A-Z][a-z]+)+")


def words_of(name: str) -> str:
    return _words(name[-100:])


@lru_cache(maxsize=4096)
def _words(name: str) -> str:
    return " ".join(_WORD_BREAK.sub(" ", without_accents(name)).casefold().split())


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern.replace('_', ' ?')})")


def _has(words: str, pattern: str) -> bool:
    return _compiled(pattern).search(words) is not None


@lru_cache(maxsize=4096)
def hints_of(name: str, parent: str = "") -> frozenset[tuple[SuggestedTag, Strength]]:
    """A member is also read after the name of its `parent`, as `customer.name` and `server.address` must be."""
    own = words_of(name)
    if not own or own.count(" ") >= _MOST_WORDS:  # a sentence, such as a statistic's title
        return frozenset()
    whole = f"{words_of(parent)} {own}".strip()
    if not (_has(own, _ANY_RULE) or (parent and _has(whole, _ANY_RULE))):
        return frozenset()
    return frozenset(
        (rule.tag, rule.strength)
        for rule in _RULES
        if (_has(own, rule.pattern) or (parent and _has(whole, rule.pattern))) and not _has(whole, rule.unless)
    )


def is_about_people(name: str) -> bool:
    return _has(words_of(name), _ABOUT_PEOPLE)


def is_role(text: str) -> bool:
    return _has(words_of(text), f"{_PERSON}$")


def is_person_key(name: str) -> bool:
    return _has(words_of(name), _PERSON_KEY)


def is_version_name(name: str) -> bool:
    """Whether `10.2.0.4` under this name is no IP address."""
    return _has(words_of(name), _VERSION)


def is_heading(text: str) -> bool:
    """Whether the text is far more likely a field's name than a value."""
    return _has(words_of(text), _HEADING) or is_about_people(text)


@cache
def _labels() -> frozenset[str]:
    return frozenset(_LABELS.split())


def is_label_word(text: str) -> bool:
    """Whether the text ends in a word that fields are often named by, or in its plural."""
    last = words_of(text.partition("(")[0]).rpartition(" ")[2]
    stems = {last, last.removesuffix("s"), re.sub("ies$", "y", last)}
    return not stems.isdisjoint(_labels()) or any(map(is_heading, {text, *stems})) or bool(hints_of(text))


def is_label(text: str) -> bool:
    """Whether the text is worded or spelled as a field's name."""
    return bool(_SYMBOL.fullmatch(text := text.strip())) or is_label_word(text)
