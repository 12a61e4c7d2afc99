"""The pages under Query: the SPARQL editor with its completions and parameters, and the REST reference."""

from playwright.sync_api import expect

from tests.pages.menu import choose
from tests.pages.visitor import Visitor

PLANT = """PREFIX ex: <http://example.org/plant#> INSERT DATA { GRAPH <urn:x:plant> {
  ex:Pump a owl:Class ; rdfs:label "Kreiselpumpe" ; rdfs:comment "Moves <b>water</b>." .
  ex:p1 a ex:Pump ; ex:flowRate 12 .
} }"""


def test_a_query_is_written_with_completions_of_what_the_viewer_sees(team, visit):
    team.ann.update(PLANT)
    team.bob.update("INSERT DATA { GRAPH <urn:x:his> { <urn:x:a> <http://example.org/plant#flowOfBob> 1 } }")
    page = visit(team.server, token=team.tokens["ann"])
    choose(page, "SPARQL")
    area, options, keys = page.get_by_role("textbox", name="Query"), page.get_by_role("option"), page.keyboard
    expect(page.locator(".copy .keyword")).to_have_text(["SELECT", "a", "LIMIT"])

    def complete(typed, first, *pressed):
        keys.type(typed)
        expect(options.first).to_contain_text(first)
        for key in pressed or ["Tab"]:
            keys.press(key)

    area.fill("")
    complete("kg", "kgl:")
    complete("ta", "kgl:tag A", "ArrowDown")
    expect(area).to_have_attribute("aria-activedescendant", options.first.get_attribute("id"))
    keys.press("Enter")
    expect(area).to_have_value("kgl:tag")
    complete(" Kreis", "<http://example.org/plant#Pump> Moves <b>water</b>.", "Escape", "Tab")
    expect(page.get_by_label("As of a commit")).to_be_focused()

    area.fill("")
    complete("PREFIX pl", "plant: <http://example.org/plant#>")
    complete("\nSELECT ?rate FROM <urn:x:plant> { ?it a Pum", "plant:Pump")
    keys.type(" ; plant:flow")
    expect(options).to_have_text(["plant:flowRate"])
    options.first.click()
    complete(" ?r", "?rate")
    keys.type(' FILTER (?rate != "kgl:") } # kgl:')
    expect(options).to_have_count(0)
    expect(page.locator(".copy .string")).to_have_text('"kgl:"')
    assert page.locator(".copy").text_content() == area.input_value()
    keys.press("Control+Enter")
    expect(page.get_by_role("cell")).to_have_text(["12"])


def test_an_empty_parameter_is_asked_for_and_never_dropped(team, visit):
    for name in "ab":
        team.ann.files.upload((f"{name}.csv", f"{name}_id\n1\n".encode()))
    page = visit(team.server, "/query?name=fields", team.tokens["ann"], java_script_enabled=False)
    area, box = page.get_by_role("textbox", name="Query"), page.get_by_label("?table")
    expect(box).to_be_focused()
    expect(page.get_by_role("alert")).to_have_count(0)
    area.fill(area.input_value() + "LIMIT 5")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("alert")).to_have_text("Give a value for table.")
    expect(box).to_have_attribute("aria-invalid", "true")
    expect(page.get_by_role("table")).to_have_count(0)
    box.fill("@ann/b.csv")
    box.press("Enter")
    expect(page.get_by_role("cell", name="_id")).to_have_text(["b_id"])

    ann = Visitor.of(team, "ann")
    assert ann.get("/query", name="pii-fields").status_code == 200
    for path in ("/query", "/query/download"):
        cleared = ann.get(path, **{"name": "pii-fields", "param.tag": ""})
        assert cleared.status_code == 400 and "Give a value for tag" in cleared.text
    assert "b.csv" in ann.get("/query", **{"name": "tables", "param.under": ""}).text


def test_the_rest_reference_is_searched_by_job_and_gives_a_call_for_this_server(team, visit):
    page = visit(team.server, token=team.tokens["ann"], viewport={"width": 390, "height": 800})
    choose(page, "REST API")
    expect(page.get_by_text("A REF names a resource")).to_contain_text("customers.csv%23email")
    page.wait_for_load_state()
    page.get_by_label("Filter the routes").fill("/files/upload")
    expect(page.get_by_role("heading", level=2)).to_have_text(["Store and arrange data"])
    page.get_by_text("/api/v1/files/upload", exact=True).click()
    route = page.locator("details[open]")
    expect(route).to_contain_text("Store the files as one ZIP file of this name.")
    expect(route.locator("pre")).to_contain_text(f'curl "{team.server.url}/api/v1/files/upload"')
    expect(route.locator("pre")).to_contain_text("Authorization: Bearer $KGLAKE_TOKEN")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
