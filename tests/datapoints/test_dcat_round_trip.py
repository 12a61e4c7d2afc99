"""Real portals' files import, and every export meets DCAT-AP and imports back equal."""

import io
import json
from collections import Counter

import openpyxl
import pyoxigraph as ox
import pyshacl
import pytest
import rdflib

from kglake import InvalidInputError, Lake
from kglake.features.datapoints.dcat.graph import Notes
from kglake.features.datapoints.dcat.rdf_xml import read_xml
from kglake.settings import Settings
from kglake.store.terms import to_oxigraph_quad
from tests.harness import dumped, insert, run

SYNTAXES = ("turtle", "rdfxml", "jsonld")
RDFLIB = (("turtle", "turtle"), ("rdfxml", "xml"), ("jsonld", "json-ld"))


def exported(lake, format="ntriples"):
    output = io.BytesIO()
    lake.exports.dcat(output, format=format)
    return output.getvalue()


@pytest.fixture(scope="module")
def check(shared_data):
    """The export passes the shapes, changes nothing in its own home, and comes out of another one the same."""
    shapes = rdflib.Graph().parse(shared_data / "dcat/shapes/dcat-ap-3.0.1/shapes.ttl")

    def check(lake, syntaxes=SYNTAXES, *, at_home=True):
        export = exported(lake)
        conforms, _, report = pyshacl.validate(rdflib.Graph().parse(data=export, format="nt"), shacl_graph=shapes)
        assert conforms, report
        assert not at_home or lake.imports.dcat(io.BytesIO(export)).commit is None
        for syntax in syntaxes:
            with Lake.temporary() as other:
                content = export if syntax == "ntriples" else exported(lake, syntax)
                assert other.imports.dcat(io.BytesIO(content)).warnings == ()
                assert set(exported(other).splitlines()) == set(export.splitlines())

    return check


@pytest.fixture
def portals(shared_data):
    files = sorted((shared_data / "dcat/catalogs").glob("*/*"))
    assert len(files) >= 23
    return files


def test_each_portal_file_imports_and_the_second_time_changes_nothing(lake, portals, check):
    small = [file for file in portals if file.stat().st_size < 100_000]
    first = [lake.imports.dcat(file) for file in small]
    assert all(each.commit and each.catalogs + each.datasets and not each.gone for each in first)
    for file, before in zip(small, first, strict=True):
        again = lake.imports.dcat(file)
        assert (again.commit, again.datasets, again.warnings) == (None, before.datasets, before.warnings), file
    assert lake.imports.dcat(*small).commit is None
    assert lake.check().ok
    check(lake)


def test_the_large_portal_file(lake, portals, check):
    (file,) = [file for file in portals if file.stat().st_size >= 100_000]
    datasets = json.loads(file.read_bytes())["dataset"]
    report = lake.imports.dcat(file)
    assert (report.datasets, report.distributions) == (402, sum(len(each.get("distribution", [])) for each in datasets))
    assert "left out a null modified (391 times)" in report.warnings[0]
    assert lake.imports.dcat(file).commit is None
    check(lake, ["ntriples"], at_home=False)


def test_the_lenient_xml_reader_agrees_with_oxigraph_on_valid_files(portals):
    def canonical(quads):
        dataset = ox.Dataset(quads)
        dataset.canonicalize(ox.CanonicalizationAlgorithm.UNSTABLE)
        return set(dataset)

    files = [file for file in portals if file.suffix == ".rdf" or file.name == "udata.xml"]
    assert len(files) == 4
    for file in files:
        ours = read_xml(file.name, file.read_text(encoding="utf-8"), Settings(), Notes())
        theirs = ox.parse(file.read_text(encoding="utf-8"), ox.RdfFormat.RDF_XML)
        assert canonical(to_oxigraph_quad((*each, "")) for each in ours) == canonical(theirs)


@pytest.fixture
def full(lake, folder):
    """Tables of each kind, an uploaded file, and data points of each kind."""
    folder.write("orders/month=1/a.csv", "id\n1\n")
    folder.write("orders/month=2/a.csv", "id\n2\n")
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Second")):
        sheet.append(["id", "name"])
        sheet.append([1, "a"])
    book.save(folder.path / "böok #1.xlsx")
    lake.ingest(folder.path, name="lake")
    lake.tags.add("lake/sales/2024.csv", "PII")
    lake.owners.add("lake/sales/2024.csv", "Ada")
    lake.describe("lake/sales/2024.csv", title="Sales <2024>", description=' Two\r\n"lines" & more ')
    insert(lake, '<urn:kglake:file:ab12> a kgl:File ; kgl:path "up/a.pdf" ; kgl:name "a.pdf" ; dcat:byteSize 3')
    add = lake.datapoints.add
    add("repository", "Acme")
    add("catalog", "Finance", parent="Acme", metadata={"publisher": "Acme Ltd", "description": "Money"})
    add("series", "Years", parent="Finance")
    add("series", "Empty")
    add("service", "API", parent="Finance")
    metadata = {"series": "Years", "theme": "Tax & duty", "issued": "2024", "derived_from": "lake/sales/2024.csv"}
    add("dataset", "Sales", parent="Finance", metadata=metadata, properties={"cost centre": 4.5, "a/b": True})
    add("distribution", "CSV", parent="Sales", metadata={"byte_size": "2 kB", "format": "CSV", "license": "Ours"})
    return lake


@pytest.mark.filterwarnings("ignore:ConjunctiveGraph")
def test_scanned_tables_and_hand_made_data_points(full, check):
    before = dumped(full)
    check(full)
    assert dumped(full) == before
    assert len({len(rdflib.Graph().parse(data=exported(full, syntax), format=name)) for syntax, name in RDFLIB}) == 1


def test_each_table_is_a_dataset_whose_files_are_distributions(full, folder):
    rows = rdflib.Graph().parse(data=exported(full, "turtle")).query(
        """SELECT ?path ?url ?size { ?d a dcat:Dataset ; dct:identifier ?path ; dcat:distribution ?file .
        ?file a dcat:Distribution ; dcat:accessURL ?url ; dcat:byteSize ?size FILTER (?d != ?file) }"""
    )  # fmt: skip
    found = [(str(path), str(url), size.value) for path, url, size in rows]
    assert Counter(path for path, _, _ in found) == {
        "lake/böok #1.xlsx/Second": 1, "lake/böok #1.xlsx/Sheet": 1, "lake/orders": 2, "lake/people.json": 1,
        "lake/sales/2023.csv": 1, "lake/sales/2024.csv": 1, "up/a.pdf": 1,
    }  # fmt: skip
    assert ("up/a.pdf", "urn:kglake:file:ab12", 3) in found
    assert ("lake/sales/2023.csv", (folder.path / "sales/2023.csv").as_uri(), 14) in found
    with Lake.temporary() as other:
        other.imports.dcat(io.BytesIO(exported(full)))
        sales = other.datapoints.show("lake/sales/2024.csv")
        assert (sales.title, sales.metadata["keyword"], sales.metadata["contact"]) == (
            "Sales <2024>",
            ("PII",),
            ("Ada",),
        )
        assert other.datapoints.show("Sales").properties == {"cost centre": 4.5, "a/b": True}
        assert (other.datapoints.show("Acme").kind, other.ls()) == ("repository", ())


def test_an_old_export_does_not_bring_back_a_table_that_is_gone(scanned, folder):
    export = exported(scanned)
    folder.remove("sales/2023.csv")
    scanned.ingest(folder.path, name="lake")
    assert scanned.imports.dcat(io.BytesIO(export)).commit is None


def test_raw_rdf_that_breaks_the_profile_still_exports_within_it(lake, check):
    insert(
        lake,
        """[] a dcat:Dataset ; dct:title :name ; dct:issued "soon", 2020, 2021 ; dct:publisher "A", "B" ;
          dcat:theme [] ; dcat:temporalResolution "P1W" ; dcat:spatialResolutionInMeters 30 ; dcat:landingPage "ask" ;
          dct:creator [ a <http://xmlns.com/foaf/0.1/Agent> ] ; dcat:qualifiedRelation [ a dcat:Relationship ] ;
          dcat:distribution [ dcat:byteSize -1 ; <http://spdx.org/rdf/terms#checksum> [
            a <http://spdx.org/rdf/terms#Checksum> ; <http://spdx.org/rdf/terms#checksumValue> "xyz" ] ] .""",
    )
    output = io.BytesIO()
    assert "Left out a second dct:publisher, since DCAT-AP allows one ('B')." in lake.exports.dcat(output).warnings
    with Lake.temporary() as other:
        other.imports.dcat(io.BytesIO(output.getvalue()))
        assert exported(other) == exported(lake)
        check(other, ())


def test_missing_values_come_from_the_settings_with_warnings(lake, home, tmp_path):
    lake.datapoints.add("dataset", "A", properties={"2024": "x"})
    file = tmp_path / "out.rdf"
    warnings = "\n".join(lake.exports.dcat(file).warnings)
    assert "set KGLAKE_DCAT_PUBLISHER" in warnings and "dct:description of a dataset" in warnings
    assert "RDF/XML cannot spell" in warnings
    settings = {"KGLAKE_DCAT_TITLE": "Ours", "KGLAKE_DCAT_DESCRIPTION": "All", "KGLAKE_DCAT_PUBLISHER": "Acme"}
    done = run(home, "export", "dcat", "--output", file, env=settings)
    assert "from the setting dcat_publisher" in done.stderr and "1 dataset" in done.stdout
    asked = 'ASK { [] a dcat:Catalog ; dct:title "Ours" ; dct:description "All" ; dct:publisher/foaf:name "Acme" }'
    assert rdflib.Graph().parse(file, format="xml").query(asked, initNs={"dct": rdflib.DCTERMS}).askAnswer
    with pytest.raises(InvalidInputError, match=r"\.csv.*--format"):
        lake.exports.dcat(tmp_path / "out.csv")
