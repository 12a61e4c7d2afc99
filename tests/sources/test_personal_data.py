"""Tags suggested for names, addresses, birth dates, IP addresses, IBANs, health, religion and pay."""

import json

import fastavro
import openpyxl
import pyarrow as pa
import pytest
from pyarrow import orc, parquet

from kglake.sources.files.options import ReadOptions
from kglake.sources.files.scanner import scan
from tests.sources.test_suggestions import as_csv, suggested

NAMES = {
    "person-name": "first_name,Last Name,SURNAME,givenName,FULLNAME,fname,cust_nm,EmployeeName,Name of patient,Vorname,"
    "Kundenname,Prénom,nom_client,Apellidos,cognome,achternaam,Nazwisko,Förnamn,project_manager_name,CardHolder",
    "postal-address": "address,Home Address,ADDRESS_LINE_1,addr2,street,billingAddress,shipping_zip,Straße,Anschrift,"
    "adresse_de_livraison,Dirección,indirizzo,Endereço,adres,HOMEADDRESS",
    "birth-date": "dob,D.O.B.,Date of Birth,birthDate,birthday,BIRTH_DT,patient_dob,year_of_birth,Geburtsdatum,"
    "Geb.-Datum,date_de_naissance,fecha_nacimiento,data di nascita,geboortedatum,Date of birth (YYYY-MM-DD)",
    "ip-address": "ip_address,IPAddress,clientIP,remote_addr,IPv4,last_login_ip,IP-Adresse,adresse_ip",
    "iban": "iban,IBAN No,customer_iban,bankIban",
    "health": "diagnosis,Primary Diagnosis,diagnosis_code,ICD10,medical_condition,health,health_status,HIV status,"
    "allergies,blood_type,disability,medication,Diagnose,Krankheit,maladie,diagnóstico,patient_health",
    "religion": "religion,Religious Affiliation,faith,Konfession,religión,geloof,Religionszugehörigkeit",
    "pay": "salary,Annual Salary (EUR),basePay,pay,pay_rate,hourly_wage,total_compensation,income,Gehalt,Bruttolohn,"
    "salaire_brut,sueldo,stipendio,salaris",
    None: "name,product_name,country_name,file_name,hostname,username,font_family_name,mac_address,email_address,"
    "ipAddressCount,wallet_address,version,payment_id,pay_date,payload,paypal,salary_currency,median_income,net_income,"
    "health_check_url,service_health,healthy,birth_rate,births,place_of_birth,zip,city,ship,description,tip,condition,"
    "treatment,disease_prevalence,good_faith,liban,has_address,Deaths from diseases of the heart in the year before",
}
IBANS = ["DE89370400440532013000", "GB82 WEST 1234 5698 7654 32", "nl91abna0417164300"]
STAFF = {
    "Name": ["Zebulon Quixote", "Ottoline Vantongeren", "Barnaby Fizzlewick"],
    "Home Address": ["14 Marmalade Lane", "7 Quince Road", "221b Medlar Street"],
    "DOB": ["1971-03-14", "1984-11-23", "1990-07-30"],
    "client_ip": ["203.0.113.77", "198.51.100.23", "2001:db8::ff00:42"],
    "IBAN": IBANS,
    "Diagnosis": ["Xeroderma", "Kuru", "Pellagra"],
    "Religion": ["Zoroastrian", "Mandaean", "Quaker"],
    "Salary": ["51234", "62345", "73456"],
    "Desk": ["window", "corner", "door"],
}
TAGS = ["person-name", "postal-address", "birth-date", "ip-address", "iban", "health", "religion", "pay"]
EXPECTED = dict(zip(STAFF, [*((tag,) for tag in TAGS), ()], strict=True))
ROWS = [dict(zip(STAFF, row, strict=True)) for row in zip(*STAFF.values(), strict=True)]


@pytest.fixture
def tags(read):
    """The suggestions for each column."""
    return lambda **columns: suggested(
        read(
            json.dumps([dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]), "t.json"
        ).tables[0]
    )


@pytest.mark.parametrize("tag", NAMES)
def test_a_name_is_enough(tags, tag):
    names = NAMES[tag].split(",")
    assert {name: tags(**{name: ["q"]})[name] for name in names} == dict.fromkeys(names, (tag,) if tag else ())


@pytest.mark.parametrize(
    ("name", "values", "tag"),
    [
        ("x", ["Ada Lovelace", "Jürgen von Müller", "Xiu Oyelaran"], "person-name"),
        ("x", ["LOVELACE, ADA", "Hopper, Grace B."], "person-name"),
        ("x", ["Anna", "Pierre", "José", "Oluwaseun"], "person-name"),
        ("name", ["Ada Lovelace"], "person-name"),
        ("name", ["Blue Widget", "Red Gadget", "Steel Bolt"], None),
        ("x", ["New York", "Buenos Aires", "San Jose", "Sofia", "George Town"], None),
        ("x", ["John Muir School", "Robert Bosch GmbH", "Henry Ford Museum"], None),
        ("x", ["12 High Street", "1600 Example Ave NW, Springfield, IL 62704", "Flat 2, 9 Mill Rd"], "postal-address"),
        ("x", ["Hauptstraße 5, 10115 Berlin", "Kerkstraat 12a", "Storgatan 3"], "postal-address"),
        ("x", ["12 rue de la Paix", "Via Roma 10", "Calle Mayor, 5"], "postal-address"),
        ("x", ["2 way switch", "3 lane highway closed", "1st place"], None),
        ("address", ["a@example.org", "b@example.org"], "email"),
        ("address", ["10.0.0.1", "10.0.0.2"], "ip-address"),
        ("address", ["https://example.org/a", "00:1a:2b:3c:4d:5e"], None),
        ("x", ["192.168.0.1:8080", "172.16.0.0/12", "203.0.113.9, 10.0.0.1"], "ip-address"),
        ("x", ["2001:db8::1", "::1", "[fe80::1]:443", "2001:0db8:85a3:0000:0000:8a2e:0370:7334"], "ip-address"),
        ("ip", ["1.2.3.4", "8.8.8.8"], "ip-address"),
        ("ip", [6.1, 7.0], None),
        ("x", ["1.2.3.4", "2.0.1.17"], None),
        ("appVersion", ["10.2.0.4", "11.0.0.1"], None),
        ("x", ["300.1.1.1", "12:30:45", "00:1a:2b:3c:4d:5e", "std::vector"], None),
        ("x", IBANS, "iban"),
        ("x", ["DE89370400440532013001", "RF18539007547034"], None),
        ("first_name", [True, False], None),
    ],
)
def test_values_suggest_and_overrule(tags, name, values, tag):
    assert tags(**{name: values}) == {name: (tag,) if tag else ()}


def test_a_vague_name_goes_by_the_other_fields(tags):
    vague = {"name": ["Zebulon"], "zip": ["10115"], "condition": ["poor"], "bonus": [5]}
    assert not any(tags(**vague, sku=[1]).values())
    assert list(tags(**vague, dob=["1990-01-31"]).values()) == [
        ("person-name",), ("postal-address",), ("health",), ("pay",), ("birth-date",),
    ]  # fmt: skip


def test_a_member_is_read_with_its_parents_name(read):
    row = {"customer": {"name": "q"}, "product": {"name": "q"}, "server": {"address": "q"}, "birth": {"date": "q"}}
    fields = read(json.dumps([row | {"address": {"city": "q", "note": "q"}}]), "t.json", samples=True).tables[0].fields
    assert [each.fields[0].suggested_tags for each in fields] == [
        ("person-name",), (), (), ("birth-date",), ("postal-address",),
    ]  # fmt: skip
    assert (fields[1].fields[0].sample, fields[-1].fields[1].sample) == (("q",), ())


@pytest.mark.parametrize("options", [ReadOptions(), ReadOptions(samples=True), ReadOptions(profile=False)])
def test_every_format_suggests_the_same_and_samples_none_of_them(write, options):
    folder = write("t.csv", as_csv(ROWS)).parent
    write("t.jsonl", "\n".join(map(json.dumps, ROWS)))
    parquet.write_table(pa.table(STAFF), folder / "t.parquet")
    orc.write_table(pa.table(STAFF), folder / "t.orc")
    schema = {"type": "record", "name": "t", "fields": [{"name": name, "type": "string"} for name in STAFF]}
    with (folder / "t.avro").open("wb") as file:
        fastavro.writer(file, schema, ROWS)
    book = openpyxl.Workbook()
    for row in [STAFF, *(row.values() for row in ROWS)]:
        book.active.append(list(row))
    book.save(folder / "t.xlsx")
    tables = [file.tables[0] for file in scan(str(folder), options=[options]).files]
    assert list(map(suggested, tables)) == [EXPECTED] * 6
    assert not any(field.sample for table in tables for field in table.fields[:-1])
    assert not options.samples or all(table.fields[-1].sample for table in tables)


def test_where_only_a_footer_is_read_identifiers_go_by_name(write):
    path = write("t.parquet", b"")
    parquet.write_table(pa.table({name: ["q"] for name in ("E-Mail", "phone_no", "ssn", "ip", "cell")}), path)
    found = [scan(str(path), options=[ReadOptions(profile=each)]).files[0].tables[0] for each in (False, True)]
    assert list(suggested(found[0]).values()) == [("email",), ("phone",), ("national-id",), ("ip-address",), ()]
    assert not any(suggested(found[1]).values())


def test_an_upload_gets_them(lake, write):
    lake.files.upload(write("staff.csv", as_csv(ROWS)))
    assert sorted(each.tag for each in lake.tags.suggestions()) == sorted(TAGS)
