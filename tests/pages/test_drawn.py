"""The pages with drawings, lineage and warehouses, and the SPARQL editor."""

import io
import random
import re
from itertools import combinations
from pathlib import Path

import pytest
from playwright.sync_api import expect

from kglake import Lake
from tests.harness import insert
from tests.pages.visitor import Visitor
from tests.pages.visitor import text as words

EXAMPLE = Path(__file__).parents[2] / "examples/university"
EVIL = "<script>alert(1)<"
HTML = {"Accept": "text/html"}


@pytest.fixture(scope="module")
def served(server):
    with Lake.connect(server.url, actor="ada") as lake:
        yield lake


def test_lineage_opens_to_fields_and_marks_a_tags_path(server, served, visit):
    with served.run("clean") as run:
        fields = run.read("db://x/raw", ["email", EVIL])
        domain = run.transform("extract", fields["email"], "domain", stop_tags="pii")
        run.write("db://x/users", {"email": fields["email"], EVIL: fields[EVIL], **domain})
    with served.run("report") as run:
        run.write("db://x/report", run.read("db://x/users", ["email"]))
    served.tags.add("db://x/raw#email", "pii")
    page = visit(server, "/lineage?ref=db://x/raw&depth=1&fields=closed")
    expect(page.locator(".box")).to_have_count(2)
    page.get_by_role("link", name="Show more lineage of db://x/users").press("Enter")
    page.get_by_role("link", name="Show all fields").click()
    page.get_by_label("Follow a tag").select_option("pii")
    page.get_by_label("Steps each way").select_option("2")
    page.get_by_role("button", name="Redraw").click()
    expect(page.locator(".arrow.marked")).to_have_count(2)
    expect(page.locator(".line.marked text")).to_have_text(["email"] * 3)
    expect(page.locator(".label text", has_text="extract")).to_be_visible()
    expect(page.locator(".line text", has_text=EVIL)).to_have_count(2)
    svg = page.get_by_role("group", name="Lineage")
    before = [float(each) for each in svg.get_attribute("viewBox").split()]
    svg.press("+")
    svg.press("ArrowRight")
    after = [float(each) for each in svg.get_attribute("viewBox").split()]
    assert after[2] < before[2] and after[0] + after[2] / 2 > before[0] + before[2] / 2 + 1
    served.tags.add("db://x/raw", "gold")
    assert server.http.get("/lineage?ref=db://x/raw&tag=gold").text.count('class="arrow marked') == 2


def test_hundreds_of_tables_with_cycles_are_drawn_without_overlap(server, served):
    rng = random.Random(0)
    edges = [(n, rng.randrange(n)) for n in range(1, 400)] + [(rng.randrange(400), n) for n in range(0, 400, 9)]
    insert(served, " ".join(f":t{one} kgl:derivedFrom :t{other} ." for one, other in edges) + " :t0 rdfs:label 't'")
    text = server.http.get("/lineage", params={"ref": "urn:x:t0", "depth": 10}).text
    places = [
        tuple(map(float, each)) for each in re.findall(r'data-key="[^"]*" transform="translate\((\S+) (\S+)\)', text)
    ]
    assert 200 < len(places) <= 300
    assert all(
        abs(x - other_x) >= 210 or abs(y - other_y) >= 46 for (x, y), (other_x, other_y) in combinations(places, 2)
    )


def test_a_changeset_is_previewed_applied_and_approved(server, served, visit):
    for source in ("campus", "encyclopedia"):
        served.load(EXAMPLE / f"{source}.ttl", graph=f"urn:kglake:source:{source}")
    served.warehouses.define(EXAMPLE / "design.yaml")
    page = visit(server, "/warehouses")
    page.get_by_role("link", name="university").click()
    page.get_by_label("Source").select_option("encyclopedia")
    page.get_by_role("main").get_by_label("Files").set_input_files(sorted((EXAMPLE / "changes").iterdir()))
    page.get_by_role("button", name="Preview").click()
    expect(page.locator(".box.breaking .title")).to_contain_text(["written-works", "q03"])
    assert served.changesets.ls() == ()
    page.get_by_role("button", name="Apply this changeset").click()
    review = page.get_by_role("region", name="Review 1")
    review.get_by_label("Reason").fill("as announced")
    review.get_by_role("button", name="Approve").click()
    expect(page.get_by_role("row", name="q03")).to_contain_text("0 rows gained, 1 lost")
    assert served.warehouses.reviews("university", decided=True)[0].reason == "as announced"
    for address in ("requirements", "design", "unseen", "traces&element=q03&direction=backward"):
        assert server.http.get(f"/warehouses?name=university&tab={address}").status_code == 200
    assert "paper-1" in server.http.get("/warehouses/answer?name=university&requirement=q03").text


def test_the_editor_marks_an_error_at_its_line_and_links_its_results(server, visit):
    page = visit(server, "/query", viewport={"width": 375, "height": 700})
    page.get_by_label("Query").fill("SELECT * {\n  ?s ?p\n}")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".gutter .wrong")).to_have_text("3")
    page.get_by_label("Query").fill("SELECT ?term { VALUES ?term { kgl:tracesTo } }")
    page.keyboard.press("Control+Enter")
    page.get_by_role("link", name="kgl:tracesTo").click()
    expect(page.locator("li:target")).to_contain_text("A design element that depends on this one")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375


def test_a_spreadsheet_gets_no_formula_and_standard_csv_stays_exact(server):
    def download(format):
        query = 'SELECT ?text ?number { VALUES (?text ?number) { ("=cmd()" -1) } }'
        return server.http.get("/query/download", params={"query": query, "format": format}).content.decode("utf-8-sig")

    assert download("spreadsheet").split()[1] == '"\'=cmd()","-1"' and download("csv").split()[1] == "=cmd(),-1"


def test_every_example_opens_and_the_reference_lists_every_route(server, served):
    for each in served.queries.ls():
        assert server.http.get("/query", params={"name": each.name}, headers=HTML).status_code == 200, each.name
    assert "no results" in server.http.get("/query?name=tagged&param.tag=none").text
    text = server.http.get("/reference").text
    assert all(f"<strong>{path}</strong>" in text for path in server.http.get("/openapi.json").json()["paths"])


def test_an_edited_example_runs_without_the_parameters_that_it_lost(server, served):
    assert "The answer is yes" in words(Visitor(server).get("/query?name=tagged&param.tag=pii&query=ASK{}"))
    example = next(each for each in served.queries.ls() if each.name == "tagged")
    assert "Give a value for tag" in words(Visitor(server).get("/query", name="tagged", query=example.text))
    assert "`" not in server.http.get("/reference").text + server.http.get("/ontology").text


def test_a_warehouse_of_a_table_takes_no_changeset_and_a_broken_one_says_why(server, served):
    path = served.files.upload(("loans.csv", b"id\n1\n"))[0].path
    design = io.BytesIO(
        b'{warehouse: small, prefixes: {w: "urn:w:"}, ontology: "w:Loan a owl:Class .", '
        b'sources: {loans: {table: "%s"}}, '
        b'processes: {all: [context: loans, extract: {key: id, as: "w:"}, load: w:Loan]}}' % path.encode()
    )
    design.name = "design.yaml"
    served.warehouses.define(design)
    visitor = Visitor(server)
    assert "Upload a changeset" not in visitor.get("/warehouses", name="small").text
    lost = visitor.get("/warehouses", name="small", tab="traces", element="nothing")
    assert lost.status_code == 404 and 'name="element" value="nothing"' in lost.text
    served.update("DELETE {?a rdf:value 'loans'} INSERT {?a rdf:value 'gone'} WHERE {?a rdf:value 'loans'}")
    assert "'gone' is not among the sources" in words(visitor.get("/warehouses"))


def test_an_inherited_property_is_marked_until_the_field_has_its_own(server, served):
    with served.run("copy") as run:
        run.write("db://y/copy", run.read("db://y/first", ["day"]))
    served.properties.set("db://y/first#day", {"zone": "UTC"})
    page = Visitor(server).get("/resource", ref="db://y/copy#day")
    assert "zone UTC inherited" in words(page) and 'value="unset"' not in page.text
    served.properties.set("db://y/copy#day", {"zone": "UTC"})
    page = Visitor(server).get("/resource", ref="db://y/copy#day")
    assert "UTC inherited" not in words(page) and 'value="unset"' in page.text


def test_another_user_sees_no_hidden_table_in_a_drawing_or_a_result(team):
    team.admin.directories.add("closed")
    team.admin.files.upload(("secret.csv", io.BytesIO(b"wage\n1\n")), directory="closed")
    with team.admin.run("copy") as run:
        run.write("db://x/open", run.read("closed/secret.csv"))
    for path in ("/lineage?ref=db://x/open", "/query?name=tables"):
        assert "secret" in team.http("admin", "GET", path, HTML).text
        seen = team.http("ann", "GET", path, HTML)
        assert seen.status_code == 200 and "secret" not in seen.text
