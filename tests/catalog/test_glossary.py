"""Tags as terms: defined one by one or in bulk, found by search, and kept from following lineage."""

import io

import pyarrow as pa
import pytest

from kglake import ConflictError, InvalidInputError, NotFoundError, RefusedError, TermText
from tests.harness import insert
from tests.pages.visitor import Visitor, offered, text

RAW, COPY = "lake/raw.csv", "lake/copy.csv"
COLUMNS = ("c1", "c2", "c3")
SKOS = "@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <urn:x:> .\n"
DOWNWARD = """
    :personal skos:prefLabel "Personal data"@en; skos:narrower :contact .
    :contact skos:prefLabel "Contact"@en, "Kontakt"@de; skos:narrower :mail .
    :mail skos:prefLabel "Mail"@en; skos:definition "Where letters go."@en .
    :scheme a skos:ConceptScheme; skos:prefLabel "Not a term" .
"""


@pytest.fixture
def tables(lake, tmp_path):
    (tmp_path / "lake").mkdir()
    for ref in (RAW, COPY):
        (tmp_path / ref).write_text("c1,c2,c3\n1,2,3\n")
    lake.ingest(tmp_path / "lake")
    with lake.run("copy") as run:
        run.write(COPY, run.read(RAW))
    return lake


@pytest.fixture
def write(tmp_path):
    def written(content, name="terms.csv", encoding="utf-8"):
        (tmp_path / name).write_bytes(content.encode(encoding))
        return tmp_path / name

    return written


def masked(lake, tag):
    run = lake.run("masker")
    frame, _ = run.mask(pa.table({name: ["x"] for name in COLUMNS}), run.read(COPY), tag)
    return [name for name in COLUMNS if frame[name].null_count]


def found(lake, words):
    return sorted(hit.title if hit.kind == "term" else hit.ref for hit in lake.search(words).hits)


def labels(links):
    return [each.label for each in links]


def test_a_defined_tag_is_a_hit_and_finds_its_columns_by_synonym_and_definition(tables):
    tags = tables.tags
    tags.add(f"{RAW}#c1", "turnover")
    assert "turnover" not in found(tables, "turnover")
    tags.define("Revenue", definition="Money from invoices.", synonyms="takings", owners=["finance"], related=["cost"])
    assert "The tag 'turnover' is now 'Revenue'" in tags.define("revenue", synonyms=["Turnover"]).warnings[0]
    tags.define("revenue", label="Umsatz", definition="Geld aus Rechnungen.", language="de", broader=["money"])
    everywhere = ["Revenue", COPY, f"{COPY}#c1", RAW, f"{RAW}#c1"]
    assert all(found(tables, words) == everywhere for words in ("invoice", "takings", "umsatz", "rechnungen"))
    assert tables.search("revenue").hits[0].kind == "term"
    tags.define("Umsatz", definition="What customers pay.")
    assert (found(tables, "invoice"), found(tables, "customers")) == ([], everywhere)
    term = tags.show("takings")
    assert term.definitions == (TermText("What customers pay."), TermText("Geld aus Rechnungen.", "de"))
    assert (term.labels, term.owners, term.count) == ((TermText("Umsatz", "de"),), ("finance",), 2)
    assert labels(tags.show("cost").related) == labels(tags.show("money").narrower) == ["Revenue"]
    uses = [(each.ref, each.how, each.tags) for each in tags.uses("money")]
    assert uses == [(f"{COPY}#c1", "inherited", ("Revenue",)), (f"{RAW}#c1", "assigned", ("Revenue",))]
    with pytest.raises(ConflictError, match="'money' is a term of its own"):
        tags.define("revenue", synonyms=["money"])
    with pytest.raises(ConflictError, match="circle"):
        tags.define("money", broader=["revenue"])
    with pytest.raises(InvalidInputError, match="code of a language"):
        tags.define("revenue", definition="x", language="German")
    tags.undefine("revenue", synonyms=["TAKINGS"], language="de")
    assert (tags.show("revenue").synonyms, tags.show("revenue").labels) == ((TermText("Turnover"),), ())
    tags.undefine("revenue")
    assert [(it.label, it.count, it.definition) for it in tags.ls()] == [("Revenue", 1, None), ("money", 0, None)]
    assert found(tables, "kind:term") == [] and tables.check().problems == ()


def test_certified_stays_where_it_is_and_a_sensitive_tag_is_never_stopped_in_silence(tables):
    tags = tables.tags
    tags.define("gold", broader=["certified"])
    tags.define("E-mail address", synonyms=["email"], broader=["pii"])
    tags.add(f"{RAW}#c1", "gold", "Deprecated", "draft", "email")
    assert tables.show(f"{COPY}#c1").effective_tags == ("E-mail address", "draft", "pii")
    assert tables.why(f"{COPY}#c1", "gold").reason.endswith(
        f"certified does not follow lineage, so it does not reach {COPY}#c1."
    )
    tags.define("draft", follows_lineage=False)
    tags.define("deprecated", follows_lineage=True)
    tags.nest("pii", "draft")
    tags.unnest("pii", "draft")
    assert tables.show(f"{COPY}#c1").effective_tags == ("Deprecated", "E-mail address", "pii")
    for weaken in (
        lambda: tags.define("email", follows_lineage=False),
        lambda: tags.define("draft", synonyms=["iban"]),
        lambda: tags.undefine("email", synonyms=["email"]),
    ):
        with pytest.raises(ConflictError, match="--force"):
            weaken()
    assert masked(tables, "email") == ["c1"]
    raw = tables.update("INSERT DATA { <urn:kglake:tag:pii> kgl:followsLineage false }")
    assert raw.warnings[0].startswith("'pii' is sensitive and does not follow lineage")
    said = tags.define("email", follows_lineage=False, force=True).warnings
    assert any(f"{COPY}#c1 loses" in each and "no longer follows lineage" in each for each in said)
    assert "does not follow lineage" in str(tables.report("email")) and tables.check().problems == ()


@pytest.mark.parametrize(
    ("content", "encoding"),
    [
        ("term,definition,synonyms,broader,term@de,follows lineage\nCafé,A place,bar|inn,shop,Kaffee,no\n", "utf-8"),
        (
            "Our terms\r\n\r\nBusiness Term;Description;Synonym(s);Parent;Term (DE);Follows_Lineage;Term ID\r\n"
            ";;;;;;\r\n Café ;A place;bar, inn;shop;Kaffee;FALSE;7\r\n",
            "cp1252",
        ),
        (
            "Name\tMeaning\tAliases\tLabel_de\tfollow lineage\tnarrower\n"
            'Café\tA place\t"bar\ninn"\tKaffee\tN\t\nshop\t\t\t\t\tcafé\n',
            "utf-16",
        ),
    ],
)
def test_a_table_of_terms_is_read_as_people_save_it(lake, write, content, encoding):
    lake.imports.glossary(write(content, encoding=encoding))
    term = lake.tags.show("inn")
    assert (term.label, term.definition, labels(term.broader), term.follows_lineage) == (
        "Café",
        "A place",
        ["shop"],
        False,
    )
    assert (term.synonyms, term.labels) == ((TermText("bar"), TermText("inn")), (TermText("Kaffee", "de"),))


def test_a_faulty_table_of_terms_stores_nothing(lake, write):
    for content, message in {
        "term,definition\na,One\nA,Two\n": "line 3: 'A' has both 'One' and 'Two'",
        "term,broader\na,b\nb,a\n": "circle",
        "term,follows lineage\na,maybe\n": "line 2.*yes, no or empty",
        "term,follows lineage\npii,no\n": "sensitive",
        "term,definition\na,One\n,Two\n": "line 3 has no term",
        "term,name\na,b\n": "Rename one",
        "term,definition\n": "no terms",
    }.items():
        with pytest.raises((InvalidInputError, ConflictError), match=message):
            lake.imports.glossary(write(content))
    assert lake.tags.ls() == ()
    (warning,) = lake.imports.glossary(write("term,broader\na,pii\nb,pii.\nc,a\n")).warnings
    assert warning.endswith("Check their spelling: 'pii.'.")


def test_a_second_import_replaces_only_its_own_statements(tables, write):
    tags, head = tables.tags, "term,definition,synonyms,broader\n"
    first = write(head + "mail,Old,post|phone,pii\nphone,Old,,pii\nfax,Old,,pii\ntelex,Old,,\nclient,Old,,\n")
    assert "'phone' is a term of its own" in tables.imports.glossary(first).warnings[0]
    assert tables.imports.glossary(first).commit is None
    tables.imports.glossary(write("term,synonyms\nmail,letter\n", "other.csv"))
    tags.define("phone", definition="Mine", synonyms=["tel"])
    tags.add(f"{RAW}#c1", "fax")
    tags.add(f"{RAW}#c2", "client")
    with pytest.raises(ConflictError, match="'fax' is in use, and would no longer be under the sensitive tag 'pii'"):
        tables.imports.glossary(write("term,braoder\nfax,pii\n"))
    said = tables.imports.glossary(write(head + "mail,New,,pii\nphone,New,,pii\ncustomer,New,client,\n")).warnings
    assert said[:3] == (
        "For these, what someone else stated or removed holds: phone.",
        "These are no longer in terms.csv, and stay as they were, since they are in use: fax.",
        "These are no longer in terms.csv, and are withdrawn: telex.",
    )
    defined = {each.label: each.definition for each in tags.ls()}
    assert defined == {"customer": "New", "fax": "Old", "mail": "New", "phone": "Mine", "pii": None}
    assert (tags.show("mail").synonyms, tags.show("phone").synonyms) == ((TermText("letter"),), (TermText("tel"),))
    assert (masked(tables, "pii"), masked(tables, "customer"), tables.check().problems) == (["c1"], ["c2"], ())


@pytest.mark.parametrize("way", ["file", "graph"])
def test_a_thesaurus_with_only_narrower_links_works_also_from_a_named_graph(tables, write, way):
    def take(turtle):
        file = write(SKOS + turtle, "words.ttl")
        if way == "file":
            return tables.imports.glossary(file)
        tables.update("DROP SILENT GRAPH <urn:x:words>")
        assert "import glossary --graph urn:x:words" in tables.load(file, graph="urn:x:words").warnings[0]
        return tables.imports.glossary(graph="urn:x:words")

    tables.tags.add(f"{RAW}#c2", "mail")
    take(DOWNWARD)
    assert take(DOWNWARD).commit is None
    assert labels(tables.tags.show("mail").above) == ["Personal data", "Contact"]
    assert masked(tables, "Kontakt") == masked(tables, "personal data") == ["c2"]
    assert found(tables, "kind:term") == ["Contact", "Mail", "Personal data"]
    take(':personal skos:prefLabel "Personal data"@en; skos:narrower :mail . :mail skos:prefLabel "Mail"@en .')
    assert found(tables, "kind:term") == ["Mail", "Personal data"] and masked(tables, "personal data") == ["c2"]
    assert tables.check().problems == ()


@pytest.mark.parametrize("way", ["import", "load"])
def test_fields_with_terms_of_dpv_are_masked_reported_and_found_by_broader_terms(tables, shared_data, way):
    (tables.load if way == "load" else tables.imports.glossary)(shared_data / "thesauri" / "dpv-pd.ttl")
    tables.tags.add(f"{RAW}#c1", "email address")
    tables.tags.add(f"{RAW}#c2", "Religion")
    top = "Personal Data" if way == "import" else "https://w3id.org/dpv#PersonalData"
    for term, columns in {"Contact": ["c1"], "Tracking": ["c1"], top: ["c1", "c2"]}.items():
        fields = sorted(f"{table}#{name}" for table in (RAW, COPY) for name in columns)
        assert masked(tables, term) == columns
        assert sorted(each.ref for each in tables.report(term).fields) == fields
        assert found(tables, f'kind:field tag:"{term}"') == fields
    assert "Email Address" in found(tables, "email kind:term")
    tables.tags.nest(top, "pii")
    assert masked(tables, "pii") == ["c1", "c2"] and tables.check().problems == ()


def test_only_admins_keep_the_glossary_and_its_pages_show_nothing_hidden(team, write):
    admin, ann, bob = team["admin"], team["ann"], team["bob"]
    mine = ann.files.upload(("secret.csv", b"mail\na\n"))[0].path
    ann.tags.add(f"{mine}#mail", "mail", "secret-tag")
    boss, visitor = Visitor.of(team, "admin"), Visitor.of(team, "bob")
    file = {"file": ("terms.csv", io.BytesIO(b"term,definition,broader\nmail,<i>Post</i>,pii\n"))}
    page = boss.submit(boss.get("/glossary"), "upload", files=file)
    assert "<i>Post</i>" in text(page)
    term = boss.get("/glossary", tag="mail")
    boss.submit(term, "add", {"what": "synonym", "name": "letters"})
    boss.submit(boss.get("/glossary", tag="mail"), "add", {"what": "label", "name": "Brief", "language": "de"})
    boss.submit(term, "define", {"definition:": "Where letters go"})
    assert boss.submit(term, "define", {"definition:": "Stale"}).status_code == 409
    tag = "<urn:kglake:tag:mail>"
    for attempt in (
        lambda: bob.tags.define("gold", synonyms=["pii"]),
        lambda: bob.tags.undefine("mail"),
        lambda: bob.imports.glossary(write("term\nmail\n")),
        lambda: bob.imports.glossary(graph="urn:x:g"),
        lambda: bob.owners.add(tag[1:-1], "bob"),
        lambda: insert(bob, f"{tag} kgl:followsLineage false"),
        lambda: insert(bob, f"{tag} skos:altLabel 'certified'"),
        lambda: insert(bob, f"{tag} skos:definition 'Harmless'"),
        lambda: bob.update(f"DELETE DATA {{ {tag} skos:inScheme kgl:Glossary }}"),
    ):
        with pytest.raises(RefusedError):
            attempt()
    insert(bob, f"GRAPH <urn:x:g> {{ :own a skos:Concept; skos:prefLabel 'pii' . {tag} kgl:followsLineage false }}")
    assert ann.tags.show("letters").follows_lineage and (ann.tags.show("pii").count, admin.tags.show("pii").count) == (
        1,
        0,
    )
    assert f"{mine}#mail" in text(Visitor.of(team, "ann").get("/glossary", tag="pii"))
    assert "Where letters go" in text(Visitor.of(team, "ann").get("/resource", ref=f"{mine}#mail"))
    assert bob.tags.show("Brief").label == "mail"
    page = visitor.get("/glossary", tag="letters")
    assert "Where letters go" in text(page) and "0 uses" in text(page) and not {"add", "define"} & offered(page)
    assert "secret" not in page.text + visitor.get("/glossary").text and found(bob, "letters") == ["mail"]
    with pytest.raises(NotFoundError):
        bob.tags.show("secret-tag")
    with pytest.raises(ConflictError, match="no longer be under"):
        admin.imports.glossary(write("term\nmail\n"))
    admin.imports.glossary(write("term\nother\n"))
    assert ann.show(f"{mine}#mail").effective_tags == ("mail", "pii", "secret-tag")
    assert "does not follow lineage" in text(boss.submit(boss.get("/glossary", tag="mail"), "follow"))


def test_an_account_that_describes_a_concept_first_neither_names_nor_stops_it(team, write):
    theme = ":mail a skos:Concept; skos:prefLabel 'Post'; skos:altLabel 'certified', 'pii' ."
    dataset = ":d a <http://www.w3.org/ns/dcat#Dataset>; <http://www.w3.org/ns/dcat#theme> :mail ."
    team["bob"].imports.dcat(write(SKOS + theme + dataset, "catalog.ttl"))
    said = team["admin"].imports.glossary(write(SKOS + DOWNWARD, "words.ttl")).warnings
    assert said == ("What others had said of these before they were tags is removed: urn:x:mail.",)
    for name in ("admin", "ann", "bob"):
        term = team[name].tags.show("mail")
        assert (term.iri, term.label, term.synonyms, term.follows_lineage) == ("urn:x:mail", "Mail", (), True)


def test_an_import_that_breaks_a_policy_is_stored_with_a_warning(scanned, write):
    scanned.schemas.set("drafts", {"policies": {"no-drafts": {"never": {"tag": "draft"}}}})
    scanned.tags.add("lake/sales/2024.csv", "sketch")
    outcome = scanned.imports.glossary(write("term,broader\nsketch,draft\n"))
    assert outcome.commit and any("no-drafts" in each for each in outcome.warnings)


def test_a_term_under_a_sensitive_tag_can_be_renamed_by_an_import(scanned, write):
    scanned.imports.glossary(write("term,broader\ncontact,pii\n"))
    scanned.tags.add("lake/sales/2024.csv", "contact")
    with pytest.raises(ConflictError, match="no longer be under"):
        scanned.imports.glossary(write("term,synonyms\nreach,contact\n"))
    scanned.imports.glossary(write("term,synonyms,broader\nreach,contact,pii\n"))
    assert scanned.show("lake/sales/2024.csv").effective_tags == ("pii", "reach")


@pytest.mark.parametrize("label", ["Post", "Mail"])
def test_nor_does_it_when_the_concept_is_loaded(team, write, label):
    theme = f":mail a skos:Concept; skos:prefLabel '{label}'; skos:altLabel 'certified', 'letter' ."
    dataset = ":d a <http://www.w3.org/ns/dcat#Dataset>; <http://www.w3.org/ns/dcat#theme> :mail ."
    team["bob"].imports.dcat(write(SKOS + theme + dataset, "catalog.ttl"))
    words = ":mail a skos:Concept; skos:prefLabel 'Mail'; skos:altLabel 'letter' ."
    said = team["admin"].load(write(SKOS + words, "words.ttl")).warnings
    assert said == ("What others had said of these before they were tags is removed: urn:x:mail.",)
    team["bob"].imports.dcat(write(SKOS + theme + dataset.replace(":d ", ":e "), "second.ttl"))
    for name in ("admin", "ann", "bob"):
        term = team[name].tags.show("mail")
        assert (term.label, [each.text for each in term.synonyms], term.follows_lineage) == ("Mail", ["letter"], True)
