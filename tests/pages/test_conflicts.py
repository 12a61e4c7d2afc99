"""A form stores only what was changed, and never replaces a value that its page did not show."""

import html
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from playwright.sync_api import expect

from tests.pages.visitor import Visitor, form_of, text


@pytest.fixture(scope="module")
def team(new_team, tmp_path_factory):
    team, folder = new_team("ann", "bob"), tmp_path_factory.mktemp("lake")
    for name in "abcdef":
        (folder / f"{name}.csv").write_text("id,email\n1,x\n")
    team.admin.ingest(folder, name="lake")
    return team


@pytest.fixture
def ann(team):
    return Visitor.of(team, "ann")


@pytest.fixture
def admin(team):
    return Visitor.of(team, "admin")


def theirs(page):
    assert page.status_code == 409
    return [html.unescape(each) for each in re.findall(r'class="theirs"><b>[^<]*</b>(?: <span>([^<]*))?', page.text)]


@pytest.mark.parametrize("script", [True, False])
def test_a_title_spares_a_colleague_s_description_and_a_clash_keeps_both_values(team, visit, script):
    ref = "lake/a.csv" if script else "lake/a.csv#email"

    def opened():
        page = visit(
            team.server, f"/resource?ref={ref.replace('#', '%23')}", team.tokens["ann"], java_script_enabled=script
        )
        page.get_by_text(re.compile("itle and description")).click()
        return page

    page = opened()
    team.bob.describe(ref, description="Bob's words")
    page.get_by_label("Title").fill("Ann's title")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert (team.bob.show(ref).title, team.bob.show(ref).description) == ("Ann's title", "Bob's words")

    page = opened()
    team.bob.describe(ref, title="Bob's title", description="Bob's <b>second</b> words")
    page.get_by_label("Description").fill("Ann's words")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("alert")).to_contain_text("Nothing was saved")
    expect(page.locator(".theirs")).to_have_text("It is now: Bob's <b>second</b> words")
    expect(page.get_by_label("Description")).to_have_value("Ann's words")
    expect(page.get_by_label("Title")).to_have_value("Bob's title")
    assert team.bob.show(ref).description == "Bob's <b>second</b> words"
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert (team.bob.show(ref).title, team.bob.show(ref).description) == ("Bob's title", "Ann's words")


def test_a_value_that_a_browser_respells_is_not_taken_for_an_edit(team, visit):
    iri, odd = team.bob.show("lake/b.csv").iri, r'" two\rlines\u0000\r\n"@de'
    team.bob.update(f"INSERT DATA {{ <{iri}> dct:title {odd} }}")
    page = visit(team.server, "/resource?ref=lake/b.csv", team.tokens["ann"])
    page.get_by_text("Edit the title and description").click()
    page.get_by_label("Description").fill("Only this")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved.")
    assert team.bob.query(f"ASK {{ <{iri}> dct:title {odd} }}").boolean


def test_of_edits_sent_at_once_one_is_stored_and_the_others_are_told(team):
    visitors = [Visitor.of(team, name) for name in ("ann", "bob") * 4]
    pages = [each.get("/resource", ref="lake/c.csv") for each in visitors]

    def save(at):
        return visitors[at].submit(pages[at], "describe", {"title": f"By {at}"}, place="description").status_code

    with ThreadPoolExecutor(8) as pool:
        statuses = list(pool.map(save, range(8)))
    assert sorted(statuses) == [200] + [409] * 7 and team.bob.show("lake/c.csv").title == f"By {statuses.index(200)}"


def test_a_property_is_not_replaced_removed_or_added_over_a_newer_value(team, ann):
    ref, row = "lake/d.csv", {"place": "property size"}
    team.bob.properties.set(ref, {"size": 1})
    page = ann.get("/resource", ref=ref)
    team.bob.properties.set(ref, {"size": 2, "colour": "red"})
    assert "Nothing changed" in text(ann.submit(page, "set", **row))
    assert theirs(ann.submit(page, "unset", **row)) == ["2"]
    assert theirs(ann.submit(page, "set", {"name": "colour ", "value": "blue"}, place="properties")) == ["red"]
    clash = ann.submit(page, "set", {"value": "3"}, **row)
    assert theirs(clash) == ["2"]
    assert team.bob.show(ref).properties == {"size": 2, "colour": "red"}
    team.bob.properties.remove(ref, "size")
    clash = ann.submit(clash, "set", **row)
    assert theirs(clash) == [""]
    ann.submit(clash, "set", **row)
    assert team.bob.show(ref).properties["size"] == "3"


def test_a_block_does_not_replace_a_colleague_s_reason(team, admin):
    with team.admin.run("copy") as run:
        run.write("lake/f.csv", run.transform("copy", run.read("lake/e.csv")["email"], "email"))
    team.admin.tags.add("lake/e.csv#email", "contact")
    page = admin.get("/resource", ref="lake/f.csv#email")
    team.admin.blocks.add("lake/f.csv#email", "contact", "It is hashed")
    clash = admin.submit(page, "block", {"value": "It is empty"}, place="block contact")
    assert "It is hashed" in theirs(clash)[0] and form_of(clash, place="block contact")[1]["value"] == "It is empty"


def test_a_data_point_merges_separate_edits_and_marks_each_clash(team, ann):
    points = team.ann.datapoints
    iri = points.add("dataset", "Sales", metadata={"keyword": ["a"]}, properties={"unit": "kg"}).iri
    page = ann.get("/datapoints/edit", name=iri)
    points.update(iri, metadata={"keyword": ["b"], "description": "Theirs"}, properties={"unit": None, "year": 2024})
    mine = {"title": "Turnover", "keyword": "c", "property:unit": "t", "key": "year", "value": "2025"}
    clash = ann.submit(page, "save", mine)
    assert theirs(clash) == ["b", "", "2024"] and points.show(iri).title == "Sales"
    fields = form_of(clash, do="save")[1]
    assert (fields["title"], fields["description"], fields["property:unit"]) == ("Turnover", "Theirs", "t")
    ann.submit(clash, "save", {"key": "year", "value": "2025"})
    point = points.show(iri)
    assert (point.title, point.description, point.properties) == ("Turnover", "Theirs", {"unit": "t", "year": "2025"})

    page = ann.get("/datapoints/edit", name=iri)
    points.remove(iri)
    assert "An hour of work" in text(ann.submit(page, "save", {"description": "An hour of work"}))


def test_a_refusal_for_another_cause_does_not_hide_a_clash(team, admin):
    page = admin.get("/admin/quotas")
    team.admin.quotas.set(5, user="bob")
    refused = admin.submit(page, "set", {"user": "bob", "limit": "lots"})
    assert theirs(admin.submit(refused, "set", {"limit": "1 GB"})) == ["5 bytes"]
    page = admin.get("/admin/quotas")
    team.admin.quotas.set(6, user="bob")
    assert theirs(admin.submit(page, "remove")) == ["6 bytes"]
    assert admin.submit(page, "set", {"user": "ann", "limit": "1 GB"}).is_success
    assert team.bob.quotas.ls()[0].limit == 6


def test_a_grant_or_a_revocation_does_not_undo_a_newer_denial(team, admin):
    team.admin.directories.add("finance")
    team.admin.access.grant("finance", "bob", "r")
    page = admin.get("/admin/access", ref="finance")
    team.admin.access.grant("finance", "bob", "none")
    assert theirs(admin.submit(page, "revoke")) == ["none"]
    clash = admin.submit(page, "grant", {"user": "bob", "rights": "r"})
    assert theirs(clash) == ["none"]
    assert not team.admin.access.why("bob", "finance").can_read
    admin.submit(clash, "grant")
    assert team.admin.access.why("bob", "finance").can_read


def test_a_position_does_not_undo_a_newer_move(new_team):
    team = new_team("cy")
    operator = Visitor.of(team, "operator")
    team.operator.positions.add("firm/sales")
    page = operator.get("/admin/users")
    team.operator.users.move("cy", "firm")
    clash = operator.submit(page, "move", {"name": "cy", "position": "firm/sales"})
    assert theirs(clash) == ["firm"]
    operator.submit(clash, "move")
    assert team.cy.accounts.whoami().position == "firm/sales"


def test_a_schema_and_the_mode_are_not_replaced_unseen(new_team):
    team = new_team()
    admin, schemas, mine = Visitor.of(team, "admin"), team.admin.schemas, {"text": "keys: {mine: string}"}
    listing = admin.get("/admin/schemas")
    schemas.set("basics", {"keys": {"first": "string"}})
    assert "first" in theirs(admin.submit(listing, "set", mine | {"name": "basics"}))[0]
    schemas.mode("strict")
    assert theirs(admin.submit(listing, "mode", {"mode": "schematic"})) == ["strict"]
    page = admin.get("/admin/schemas", name="basics")
    schemas.set("basics", {"keys": {"second": "string"}})
    assert "second" in theirs(admin.submit(page, "remove"))[0]
    clash = admin.submit(admin.submit(page, "set", mine | {"preview": "yes"}), "set")
    assert "second" in theirs(clash)[0]
    admin.submit(clash, "set")
    assert [key.name for key in schemas.show("basics").keys] == ["mine"]


def test_renaming_a_file_does_not_move_it_back_and_newer_content_is_not_deleted(team, admin):
    files = team.admin.files
    for path in ("open", "closed"):
        team.admin.directories.add(path)
    (file,) = files.upload(("a.txt", b"old"), directory="open")
    page = admin.get("/files/manage", ref=file.uri)
    files.move(file.uri, "closed")
    admin.submit(page, "move", {"name": "b.txt"})
    assert files.show(file.uri).path == "closed/b.txt"
    assert theirs(admin.submit(page, "move", {"directory": "@", "name": "c.txt"})) == ["closed", "b.txt"]
    files.upload(("b.txt", b"new"), directory="closed", mode="overwrite")
    assert theirs(admin.submit(page, "delete")) and files.read(file.uri) == b"new"
