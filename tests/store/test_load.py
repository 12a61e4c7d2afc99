"""Loading and dumping RDF."""

import bz2
import gzip
import io

import pytest
import rdflib
import zstandard
from rdflib.compare import isomorphic

from kglake import InvalidInputError, KglakeError, Lake, LimitError, ParseError, RefusedError, ShapeError
from tests.harness import column, dumped

TURTLE = (
    '@prefix : <http://example.org/> .\n:a :name "Zoë"@de ; :knows [ :name "x\\ny" ; :age 7 ], [] ; :list (1 2) .\n'
)
RDF = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">\n'
MF = rdflib.Namespace("http://www.w3.org/2001/sw/DataAccess/tests/test-manifest#")


def spelled(syntax):
    return rdflib.Graph().parse(data=TURTLE).serialize(format=syntax, encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.ttl", TURTLE.encode("utf-8-sig")),
        ("a.TTL", TURTLE.replace("\n", "\r\n").encode("utf-16")),
        ("a.nt.gz", gzip.compress(spelled("nt"))),
        ("a.nt.bz2", bz2.compress(spelled("nt"))),
        ("a.nt.zst", b"".join(map(zstandard.compress, spelled("nt").splitlines(keepends=True)))),
        ("a.owl", spelled("xml")),
        ("a.rdf", spelled("xml").decode().replace("utf-8", "ISO-8859-1").encode("latin-1")),
        ("turtle.owl", TURTLE.encode()),
        ("a.jsonld", spelled("json-ld")),
        ("no extension", spelled("json-ld")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_syntax_loads_the_same_graph_and_only_once(lake, folder, name, content):
    file = folder.write(name, content)
    assert lake.load(file).added == 10
    assert lake.load(file).commit is None
    assert isomorphic(
        rdflib.Graph().parse(data="\n".join(dumped(lake)), format="nt"), rdflib.Graph().parse(data=TURTLE)
    )


def test_blank_nodes_of_different_files_stay_apart_and_an_edit_does_not_double_the_rest(lake, folder):
    lake.load(folder.write("a.nt", "_:x <urn:p> <urn:a> .\n"), folder.write("b.nt", "_:x <urn:p> <urn:b> .\n"))
    assert lake.load(folder.write("a.nt", "_:y <urn:p> <urn:c> .\n_:z <urn:p> <urn:a> .\n")).added == 1
    assert len(set(column(lake, "SELECT ?s { ?s ?p ?o FILTER isBlank(?s) }"))) == 3


def test_literals_are_compared_as_the_store_keeps_them(lake, folder):
    xsd = "http://www.w3.org/2001/XMLSchema#"
    values = [("01", "int"), ("1.50", "decimal"), ("249.0", "double"), ("1", "boolean"), ("nonsense", "integer")]
    file = folder.write("a.nt", "".join(f'<urn:a> <urn:p> "{text}"^^<{xsd}{kind}> .\n' for text, kind in values))
    lake.load(file)
    assert lake.load(file).commit is None
    assert lake.update("DELETE DATA { <urn:a> <urn:p> '001'^^xsd:long, 1.500 }").removed == 2
    assert lake.check().problems == ()


@pytest.mark.parametrize("syntax", ["nquads", "trig", "jsonld"])
def test_a_dump_loads_back_equal(scanned, folder, tmp_path, syntax):
    scanned.load(folder.write("../a.ttl", TURTLE), graph="urn:g")
    assert not scanned.query("ASK { ?s <http://example.org/age> 7 }")
    scanned.dump(tmp_path / "dump", format=syntax)
    with Lake.temporary() as other:
        other.load(tmp_path / "dump", format=syntax)
        assert dumped(other) == dumped(scanned)
    with pytest.raises(InvalidInputError, match="--graph"):
        scanned.dump(io.BytesIO(), format="turtle")


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("bad.nt", "<urn:a> <urn:b> <urn:c> .\n<urn:a> <urn:b> oops .\n", "line 2, column 17"),
        ("bad.ttl", "<urn:a> <urn:b> 1 ;\n  no:prefix 2 .\n", "line 2, column 3"),
        ("latin.nt", b'<urn:a> <urn:b> "x" .\n<urn:a> <urn:b> "\xe9" .\n', "line 2, column 1"),
        ("cut.rdf", RDF + '<rdf:Description rdf:about="urn:a"><rdf:value>1</rdf:value>', "line 2, column 60"),
        ("bad.rdf", RDF + '\n  <rdf:Description rdf:about="a b:"/>\n</rdf:RDF>', "line 3, column 3"),
        ("bad.jsonld", '{"@id": "urn:a",\n "urn:b": nope}', "line 2, column 11"),
        ("star.ttl", '<urn:a> <urn:b> "<<", ' + "<<( <urn:a> <urn:b> " * 20_000, "line 1, column 23"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_syntax_error_names_file_line_and_column_and_stores_nothing(lake, folder, name, content, place):
    with pytest.raises(ParseError, match=f"{name}, {place}"):
        lake.load(folder.write("good.ttl", TURTLE), folder.write(name, content))
    assert lake.history() == ()


@pytest.mark.parametrize("compress", [gzip.compress, bz2.compress, zstandard.compress])
def test_a_truncated_or_oversized_archive_is_refused(folder, compress):
    whole = compress(b"".join(b"<urn:a> <urn:b> <urn:%d> .\n" % number for number in range(50_000)))
    with Lake.temporary() as lake, pytest.raises(InvalidInputError, match="cannot be decompressed"):
        lake.load(folder.write("cut.nt.z", whole[:-9]))
    with Lake.temporary(settings={"load_mb": 1}) as lake, pytest.raises(LimitError, match="load_mb"):
        lake.load(folder.write("big.nt.z", whole))


LAUGHS = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize(
    ("name", "content", "error"),
    [
        ("laughs.rdf", f'<!DOCTYPE r [<!ENTITY e0 "ha">{LAUGHS}]>{RDF}</rdf:RDF>', LimitError),
        ("outside.rdf", f'<!DOCTYPE r [<!ENTITY e SYSTEM "good.ttl">]>{RDF}</rdf:RDF>', RefusedError),
        ("deep.rdf", RDF + "<rdf:Description><rdf:value>" * 20_000, LimitError),
        ("deep.jsonld", "[" * 20_000 + "]" * 20_000, LimitError),
        ("remote.jsonld", '{"@context": "urn:elsewhere", "@id": "urn:a"}', RefusedError),
        ("forged.nq", "<urn:a> <urn:b> <urn:c> <urn:kglake:history> .", RefusedError),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_document_past_a_limit_is_refused(lake, folder, name, content, error):
    with pytest.raises(error):
        lake.load(folder.write(name, content))
    assert lake.history() == ()


def test_entities_imports_and_known_contexts_load_without_fetching(lake, folder):
    xml = f'<!DOCTYPE r [<!ENTITY e "urn:x:">]>{RDF}<rdf:Description rdf:about="&e;a" rdf:value="1"/></rdf:RDF>'
    imports = "<> <http://www.w3.org/2002/07/owl#imports> <notes.md> ."
    json_ld = '{"@context": "https://schema.org", "@id": "urn:x:b", "name": "B"}'
    lake.load(folder.write("a.rdf", xml), ontology := folder.write("b.ttl", imports), folder.write("c.jsonld", json_ld))
    assert column(lake, "SELECT ?s { ?s ?p ?o }") == [ontology.as_uri(), "urn:x:a", "urn:x:b"]


@pytest.mark.parametrize(
    ("change", "refusal"),
    [
        ("INSERT DATA { <urn:t> a kgl:Table }", "<urn:t>, property kgl:path: expected exactly one string.*found none"),
        (
            "INSERT DATA { <urn:t> a kgl:File; kgl:path 'lake' }",
            "<urn:t>, property kgl:path: expected at most one resource",
        ),
        (
            "INSERT DATA { <urn:t> a kgl:Table; kgl:path 't'; kgl:rowCount 'many' }",
            'kgl:rowCount: expected .*integer.*"many"',
        ),
        (
            "INSERT { ?t kgl:tag 'pii' } WHERE { ?t kgl:path 'lake' }",
            "resource:lake>, property kgl:tag: expected a skos:Concept",
        ),
        ("DELETE WHERE { ?tag skos:prefLabel 'kept' }", r"notes\.md>, property kgl:tag: expected .*skos:prefLabel"),
        (
            "DELETE WHERE { ?f a kgl:Field; kgl:name 'email' }",
            r"2024\.csv>, property kgl:hasField: expected a kgl:Field",
        ),
        (
            "INSERT { ?t kgl:hasField ?f } WHERE { ?t kgl:path 'lake' . ?f kgl:name 'email' }",
            "#email>, property kgl:hasField",
        ),
    ],
)
def test_a_shacl_refusal_names_resource_property_and_expectation(scanned, change, refusal):
    scanned.tags.add("lake/notes.md", "kept")
    before = dumped(scanned)
    with pytest.raises(ShapeError, match=refusal):
        scanned.update(change)
    assert (dumped(scanned), len(scanned.history())) == (before, 2)


def test_loads_meet_the_shapes_only_in_the_catalog_itself(lake, folder):
    file = folder.write("t.ttl", "<urn:t> a <urn:kglake:vocab:Table> .")
    with pytest.raises(ShapeError):
        lake.load(file)
    assert lake.load(file, graph="urn:drafts").added == 1


def test_the_w3c_n_triples_suite(lake, shared_data):
    suite = shared_data / "w3c/n-triples"
    manifest = rdflib.Graph().parse(suite / "manifest.ttl")
    expected, outcomes = {}, {}
    for test, action in manifest.subject_objects(MF.action):
        name = action.rpartition("/")[2]
        expected[name] = "Positive" in manifest.value(test, rdflib.RDF.type)
        try:
            lake.load(suite / name)
            outcomes[name] = True
        except KglakeError as error:
            assert isinstance(error, ParseError) and f"{name}, line" in str(error)
            outcomes[name] = False
    assert (outcomes, len(outcomes)) == (expected, 70)
    assert lake.check().problems == ()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"error": "not found"}', "JSON without a JSON-LD @context"),
        ('{"@context": {"@vocab": "urn:v:"},\n "@id": "urn:a b", "name": "x"}', "line 2, column 10: 'urn:a b'"),
        ('{"@id": "urn:a", "urn:p": {"@value": "x", "@language": "en_US"}}', "(?i)en_US"),
    ],
)
def test_json_whose_data_would_be_dropped_is_refused(lake, folder, content, message):
    with pytest.raises(InvalidInputError, match=message):
        lake.load(folder.write("a.jsonld", content))


def test_xml_is_read_as_the_standard_says(lake, folder):
    body = '<rdf:Description rdf:about="&e;a" xml:lang="en"><rdf:value xml:lang="">a\r\nb</rdf:value></rdf:Description>'
    lake.load(folder.write("a.rdf", f"<!DOCTYPE r [<!ENTITY e 'urn:x:'>]>{RDF}{body}</rdf:RDF>"))
    assert dumped(lake) == {'<urn:x:a> <http://www.w3.org/1999/02/22-rdf-syntax-ns#value> "a\\nb" .'}


def test_like_blank_nodes_of_two_files_in_one_load_stay_apart(lake, folder):
    assert lake.load(*(folder.write(name, "[] <urn:v> 1 .") for name in ("a.ttl", "b.ttl"))).added == 2


def test_a_real_data_json_loads_without_its_context(lake, shared_data):
    lake.load(shared_data / "dcat/catalogs/pod/usda.gov.data.json")
    assert lake.query("ASK { ?catalog dcat:dataset ?d . ?d dct:title ?t }")
