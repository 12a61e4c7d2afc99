"""`import dcat`: the faults that it mends, what it refuses, and newer versions of a file."""

import gzip
import io
import json

import pytest

from kglake import InvalidInputError, Lake, LimitError, ParseError, RefusedError
from kglake.features.datapoints.spellings import read_date
from kglake.model.sizes import read_size
from kglake.store.terms import text_of
from tests.harness import Folder, dumped, holds, run

PREFIXES = "PREFIX dcat: <http://www.w3.org/ns/dcat#> PREFIX dct: <http://purl.org/dc/terms/> PREFIX : <http://p.org/>"
RDF = """<rdf:RDF xmlns:rdf='http://www.w3.org/1999/02/22-rdf-syntax-ns#' xmlns:dcat='http://www.w3.org/ns/dcat#' {}
>{}</rdf:RDF>"""
DCT = "xmlns:dct='http://purl.org/dc/terms/'"


def xml(body, start="", declared=DCT):
    dataset = f"<dcat:Dataset rdf:about='http://p.org/a'><dct:identifier>a</dct:identifier>{body}</dcat:Dataset>"
    return start + RDF.format(declared, dataset)


def turtle(body):
    return f'{PREFIXES} :a a dcat:Dataset ; dct:identifier "a" ; {body} .'


def pod(*datasets, **catalog):
    return json.dumps({**catalog, "dataset": [{"identifier": "a", **each} for each in datasets]}, ensure_ascii=False)


def titles(lake):
    return [each.title for each in lake.datapoints.ls(kind="dataset")]


@pytest.fixture
def files(tmp_path):
    return Folder(tmp_path / "portal")


TITLE = "<dct:title>Café</dct:title>"
INLINE = {"dcat": "http://www.w3.org/ns/dcat#", "t": "http://purl.org/dc/terms/title"}
# What is wrong: the file, a key and the value that it must get, and part of the warning.
FAULTS = {
    "stray text": (
        xml(f"x{TITLE}y<dcat:theme rdf:resource='http://t/1'>T</dcat:theme>"),
        "theme",
        "http://t/1",
        "stray",
    ),
    "bare ampersand": (xml("<dct:title>R&D&nbsp;&amp; < 5</dct:title>"), "title", "R&D\xa0& < 5", "escaped"),
    "control character": (xml("<dct:title>a\x0bb&#x1F;c</dct:title>"), "title", "a b c", "control"),
    "undeclared XML prefix": (xml(TITLE, declared=""), "title", "Café", "missing prefix"),
    "missing node": (xml("<dct:publisher><foaf:name>P</foaf:name></dct:publisher>"), "publisher", "P", "missing node"),
    "text in a node": (xml("<dct:spatial><dct:Location>Rome</dct:Location></dct:spatial>"), "spatial", "Rome", "label"),
    "envelope": (f"\n<?xml version='1.0'?><o:R xmlns:o='urn:o'><o:m>{xml(TITLE)}</o:m></o:R>", "title", "Café", ""),
    "bad language": (xml("<dct:title xml:lang='not a tag!'>T</dct:title>"), "title", "T", "language tag"),
    "declared Latin-1": (
        xml(TITLE, "<?xml version='1.0' encoding='ISO-8859-1'?>").encode("latin-1"),
        "title",
        "Café",
        "",
    ),
    "wrongly declared": (
        xml(TITLE, "<?xml version='1.0' encoding='UTF-8'?>").encode("cp1252"),
        "title",
        "Café",
        "",
    ),
    "UTF-16": (pod({"title": "Café"}).encode("utf-16"), "title", "Café", ""),
    "gzip and a mark": (gzip.compress(turtle('dct:title "Café"').encode("utf-8-sig")), "title", "Café", ""),
    "space in an IRI": (
        turtle("dcat:landingPage <http://p.org/a b|100%>"),
        "landing_page",
        "http://p.org/a%20b%7C100%25",
        "IRI",
    ),
    "relative IRI": (
        turtle("dcat:landingPage <d/1> . :c a dcat:Catalog"),
        "landing_page",
        "http://p.org/d/1",
        "relative",
    ),
    "no base": (turtle("dct:publisher <#p> . <#p> dct:title 'P'"), "publisher", "P", "relative"),
    "no scheme": (turtle("dcat:landingPage <www.p.org/a>"), "landing_page", "http://www.p.org/a", "IRI"),
    "undeclared prefix": (turtle("dct:publisher [ foaf:name 'P' ]"), "publisher", "P", "missing prefix"),
    "wrong vocabulary": (turtle("dcat:title 'T'"), "title", "T", "dcat:title as dct:title"),
    "text for a resource": (turtle("dcat:mediaType 'Text/CSV; charset=utf-8'"), "media_type", "text/csv", "resource"),
    "resource for text": (turtle("dcat:keyword [ dct:title 'k' ]"), "keyword", "k", "made text"),
    "wrong datatype": (turtle("dct:issued '2020-01-02 03:04'^^xsd:date"), "issued", "2020-01-02T03:04:00", "mended"),
    "ambiguous date": (turtle("dct:issued '01/02/2020'"), "issued", "01/02/2020", "ambiguous"),
    "null": (pod({"title": None, "keyword": [None, "k", ""]}), "keyword", "k", "null title"),
    "number for text": (pod({"title": 7}), "title", "7", ""),
    "last comma": ('{"dataset": [{"identifier": "a", "title": "x,]",},]}', "title", "x,]", "commas"),
    "half a pair": ('{"dataset": [{"identifier": "a", "title": "x\\ud83d"}]}', "title", "x?", ""),
    "bare list": ('[{"identifier": "a", "title": {"en": "T"}}]', "title", "T", ""),
    "collection": (pod({"isPartOf": "b"}, {"identifier": "b", "title": "B"}), "dct:isPartOf", "B", ""),
    "remote context": (
        pod({"Dataset.releaseDate": "2020"}, **{"@context": "https://p.invalid/c"}),
        "issued",
        "2020",
        "fetch",
    ),
    "invalid context": (pod({"title": "T"}, **{"@context": {"x": 5}}), "title", "T", "not valid"),
    "flat, with a remote context": (
        """{"@context": "https://p.invalid/c", "@graph": [{"@id": "_:p", "name": "P"},
        {"@type": "Dataset", "identifier": "a", "publisher": "_:p"}]}""",
        "publisher",
        "P",
        "fetch",
    ),
    "mixed contexts": (
        pod({"t": "T", "@id": "http://p.org/a b", "keyword": None}, **{"@context": ["https://p.invalid/c", INLINE]}),
        "title",
        "T",
        "fetch",
    ),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_faults_are_mended_with_a_warning(lake, files, fault):
    content, key, value, warning = FAULTS[fault]
    file = files.write("download", content)
    assert warning in "\n".join(lake.imports.dcat(file).warnings)
    assert lake.datapoints.show("a").metadata[key] == (value,)
    assert lake.imports.dcat(file).commit is None


def test_dates_and_sizes_are_read_unless_ambiguous():
    dates = {
        "31.12.2020": "2020-12-31", "1.2.2020": "2020-02-01", "12/31/2020": "2020-12-31", "2020/1/2": "2020-01-02",
        "March 5, 2020": "2020-03-05", "20200102": "2020-01-02", "1577836800000": "2020-01-01T00:00:00Z",
        "2020-01-02T03:04:05+0200": "2020-01-02T03:04:05+02:00", "12/31/2020 1:05 PM": "2020-12-31T13:05:00",
        "Thu, 02 Jan 2020 03:04:05 GMT": "2020-01-02T03:04:05+00:00",
        "1/2/2020": None, "2020-02-30": None, "0000-00-00": None, "R/P1D": None,
    }  # fmt: skip
    sizes = {
        "43008.0": "43008", "1,234,567": "1234567", "1.5 MB": "1500000", "2KiB": "2048", "1,5 Mo": "1500000",
        "1,234 MB": None, "-1": None, "1.5": None, "big": None,
    }  # fmt: skip
    for read, cases in ((read_date, dates), (read_size, sizes)):
        assert {text: (found := read(text)) and text_of(found) for text in cases} == cases


def test_what_cannot_be_read_is_refused_whole(home, files):
    good = files.write("good.json", pod({"title": "A"}))
    entity = '<!DOCTYPE r [<!ENTITY e SYSTEM "other.txt">]>'
    with Lake.open(home, settings={"load_depth": 20, "load_mb": 0.01}) as lake:
        for error, message, content in [
            (ParseError, "bad, line 2", xml(TITLE)[:-5]),
            (ParseError, "bad, line 2", '{"dataset":\n[{'),
            (ParseError, "bad, line 1", turtle("dct:title")),
            (InvalidInputError, "web page", "<!DOCTYPE html><html></html>"),
            (InvalidInputError, "ZIP archive", b"PK\3\4\0\0"),
            (RefusedError, "does not fetch", xml("<dct:title>&e;</dct:title>", entity)),
            (LimitError, "load_depth", '{"a":' * 30 + "1" + "}" * 30),
            (LimitError, "load_depth", xml("<dct:a>" * 30 + "</dct:a>" * 30)),
            (LimitError, "load_mb", gzip.compress(b" " * 100_000)),
        ]:
            with pytest.raises(error, match=message):
                lake.imports.dcat(good, files.write("bad", content))
        for content in ("", "[]", '{"a": 1}', "<urn:a> <urn:b> <urn:c> ."):
            with pytest.raises(InvalidInputError, match="no DCAT"):
                lake.imports.dcat(files.write("bad", content))
        assert lake.history() == ()


def test_an_import_states_no_axiom_and_leaves_scanned_tables_alone(scanned, files):
    table, before = scanned.show("lake/sales/2024.csv"), dumped(scanned)
    body = f"""a kgl:File ; kgl:path "lake/x" ; owl:sameAs <{table.iri}> ; dct:isPartOf <{scanned.show("lake").iri}> ;
        dct:type :k ; dct:source <{table.iri}> . :k rdfs:subClassOf dcat:Dataset ; a sh:NodeShape, owl:Class .
        :c a dcat:Catalog ; dcat:dataset :a, <{table.iri}> . <{table.iri}> a dcat:Dataset ; dct:title "Mine" .
        <urn:kglake:tag:PII> dct:relation :a"""
    warnings = "\n".join(scanned.imports.dcat(files.write("a.ttl", turtle(body))).warnings)
    assert all(
        each in warnings for each in ("owl:sameAs", "kgl:path", "kgl:File", "rdfs:subClassOf", "already describes")
    )
    assert before < dumped(scanned)
    added = {row.split()[1].replace("#", "/").rpartition("/")[2] for row in dumped(scanned) - before}
    assert (added, len(dumped(scanned) - before)) == ({"type>", "identifier>", "source>", "dataset>"}, 6)


def version(syntax, **datasets):
    if syntax == "json":
        listed = [
            {"identifier": key, "title": title, "publisher": {"name": "P"}, "license": f"Licence {title}"}
            | {"distribution": [{"title": title.lower(), "downloadURL": f"http://p.org/{key}.csv"}]}
            for key, title in datasets.items()
        ]
        return pod(*listed)
    return PREFIXES + "".join(
        f""":c a dcat:Catalog ; dcat:dataset [ a dcat:Dataset ; dct:identifier "{key}" ;
        dct:title "{title}"@en, "{title}!"@fr ; dct:license "Licence {title}" ;
        dcat:distribution [ dct:title "{title.lower()}" ; dcat:downloadURL :{key} ] ] ."""
        for key, title in datasets.items()
    )


@pytest.mark.parametrize("syntax", ["json", "ttl"])
@pytest.mark.parametrize("second_name", ["data", "newer/other"])
def test_a_newer_version_updates_its_datasets_and_keeps_what_people_said(lake, files, syntax, second_name):
    points = lake.datapoints
    lake.imports.dcat(files.write("data", version(syntax, a="A1", b="B1", c="C1", d="D1")))
    a, c = points.show("a"), points.show("c")
    for iri in (a.iri, a.members[0].iri, c.iri):
        lake.tags.add(iri, "PII")
    points.update("b", metadata={"title": "Mine", "license": "My licence"})
    points.remove("d", recursive=True)
    assert lake.imports.dcat(files.path / "data").commit is None

    newer = files.write(second_name, version(syntax, e="E2", a="A2", b="B2", d="D2"))
    before, update = dumped(lake), lake.imports.dcat(newer)
    lake.revert(update.commit)
    assert dumped(lake) == before
    assert lake.imports.dcat(newer).gone == update.gone == 2
    assert titles(lake) == ["A2", "E2", "Mine"]
    assert len(points.ls(kind="catalog")) == 1 and len(points.ls(kind="distribution")) == 3
    assert (points.show("a").tags, points.show("a").metadata["license"]) == (("PII",), ("Licence A2",))
    assert len(points.show("a").metadata["title"]) == (2 if syntax == "ttl" else 1)
    assert (points.show(a.members[0].iri).title, points.show(a.members[0].iri).tags) == ("a2", ("PII",))
    assert points.show("b").metadata["license"] == ("My licence",)
    assert not holds(lake, f"<{c.iri}> ?p ?o") and not holds(lake, '?s ?p ?o FILTER regex(?o, "Licence (.1|B2|D2)")')
    assert lake.imports.dcat(newer).commit is None

    lake.imports.dcat(files.write(second_name, version(syntax, a="A2", b="B2", c="C3")))
    assert (points.show("c").iri, points.show("c").tags) == (c.iri, ("PII",))
    assert lake.check().ok


def test_two_portals_with_one_file_name_and_identifier_stay_apart(lake, files):
    for portal in ("North", "South"):
        lake.imports.dcat(files.write("data.json", pod({"title": portal, "publisher": {"name": portal}})))
    assert titles(lake) == ["North", "South"]


def test_a_shared_dataset_stays_until_its_last_portal_drops_it(lake, files):
    def portal(name, listed):
        return files.write(
            name, f"{PREFIXES} :{name} a dcat:Catalog . " + f":{name} dcat:dataset :a . :a dct:title 'A' ." * listed
        )

    for name, listed, expected in [("x", 1, ["A"]), ("y", 1, ["A"]), ("x", 0, ["A"]), ("y", 0, [])]:
        lake.imports.dcat(portal(name, listed))
        assert titles(lake) == expected


def test_datasets_that_share_an_identifier_are_kept_and_unknown_keys_become_properties(lake, files):
    report = lake.imports.dcat(files.write("data.json", pod({"title": "A", "stars": 4}, {"title": "B"})))
    assert "share an identifier" in "".join(report.warnings)
    assert (titles(lake), lake.datapoints.show("B").properties) == (["A", "B"], {})
    assert [each.title for each in lake.datapoints.ls(metadata={"stars": 4})] == ["A"]


def test_empty_iris_stay_apart_and_one_dataset_described_twice_is_one(lake, files):
    def dataset(name, more=""):
        return f"<dcat:Dataset rdf:about=''><dct:identifier>{name}</dct:identifier>{more}</dcat:Dataset>"

    service = f"<dcat:DataService><dcat:servesDataset>{dataset('a')}</dcat:servesDataset></dcat:DataService>"
    record = f"<dcat:record><dcat:CatalogRecord><foaf:primaryTopic>{dataset('b')}</foaf:primaryTopic>"
    catalog = f"<dcat:Catalog><dct:title>C</dct:title>{record}</dcat:CatalogRecord></dcat:record></dcat:Catalog>"
    lake.imports.dcat(files.write("a.xml", RDF.format(DCT, service + dataset("a", TITLE) + catalog)))
    assert titles(lake) == ["b", "Café"]
    assert [each.title for each in lake.datapoints.ls(parent="C")] == ["b"]


def page(number, *names):
    link = "hydra:next <http://p.org/c?page=2>" if number == 1 else "hydra:previous <http://p.org/c?page=1>"
    datasets = "".join(f":c dcat:dataset [ dct:identifier '{name}' ] . " for name in names)
    view = f"<http://p.org/c?page={number}> a hydra:PartialCollectionView ; {link} ."
    return f"{PREFIXES} :c a dcat:Catalog . {datasets} {view}"


def test_pages_add_up_and_a_dataset_can_move_between_them(lake, files):
    assert "page=2" in lake.imports.dcat(files.write("page", page(1, "a", "b"))).warnings[-1]
    lake.imports.dcat(files.write("page", page(2, "c")))
    lake.tags.add(lake.datapoints.show("b").iri, "PII")
    lake.imports.dcat(files.write("page", page(1, "a")))
    lake.imports.dcat(files.write("page", page(2, "b", "c")))
    assert (titles(lake), lake.datapoints.show("b").tags) == (["a", "b", "c"], ("PII",))
    assert not holds(lake, '?s ?p ?o FILTER contains(str(?p), "hydra")')


def test_a_named_source_is_replaced_whole(lake, files):
    lake.imports.dcat(files.write("1", page(1, "a")), files.write("2", page(2, "b")), source="portal")
    lake.imports.dcat(files.write("3", page(1, "c")), source="portal")
    assert titles(lake) == ["c"]


def test_the_shell_takes_folders_and_standard_input(home, lake, files):
    files.write("deep/a.json.gz", gzip.compress(pod({"title": "A", "modified": None}).encode()))
    files.write("README.txt", "not DCAT")
    files.write("other.json", '{"a": 1}')
    tried = run(home, "import", "dcat", files.path, "--dry-run")
    assert "Dry run" in tried.stdout and "null modified" in tried.stderr and "other.json: skipped" in tried.stderr
    assert titles(lake) == []
    assert json.loads(run(home, "import", "dcat", files.path, "--json").stdout)["datasets"] == 1
    run(home, "import", "dcat", "-", input=turtle("dct:title 'B'"))
    assert titles(lake) == ["A", "B"]
    assert 'dct:title "B"' in run(home, "export", "dcat").stdout


def test_rest_and_the_remote_client_carry_the_warnings(serve, files):
    server, file = serve(), files.write("data.json", pod({"title": "A", "modified": None}))
    answer = server.http.post("/api/v1/import/dcat", files={"files": ("data.json", file.read_bytes())}).json()
    assert (answer["datasets"], answer["warnings"][0]) == (1, "data.json: left out a null modified.")
    answer = server.http.get("/api/v1/export/dcat", params={"format": "jsonld"}).json()
    with Lake.connect(server.url) as remote:
        report, output = remote.imports.dcat(file), io.BytesIO()
        assert (report.commit, report.warnings[0]) == (None, "data.json: left out a null modified.")
        assert list(remote.exports.dcat(output, format="jsonld").warnings) == answer["report"]["warnings"] != []
    assert (answer["content"].encode(), answer["media_type"]) == (output.getvalue(), "application/ld+json")
