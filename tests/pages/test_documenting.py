"""Documenting a table in a browser, and finding it again."""

import pytest
from playwright.sync_api import expect

from kglake import NotFoundError
from tests.pages.visitor import Visitor, form_of, text

TABLE = "shop/librarians.csv"
ABOUT = "**One row** for each staff_id, <b>net</b> of price*qty*tax.\n\n- see [the rules](https://w.example/r)"


@pytest.fixture
def shop(new_team):
    team = new_team("ann", "bob")
    team.admin.directories.add("shop")
    team.admin.access.grant("shop", "ann", "rw")
    team.admin.access.grant("shop", "bob", "r")
    team.ann.files.upload(("librarians.csv", b"staff_id,wage\n1,2\n"), directory="shop")
    return team


def test_a_table_is_documented_found_and_reached_by_its_old_address(shop, visit):
    shop.ann.files.upload(("raw.csv", b"wage\n2\n"), directory="shop")
    with shop.ann.run("load") as run:
        run.write(TABLE, {"wage": run.read("shop/raw.csv")["wage"]})
    shop.ann.tags.add("shop/raw.csv#wage", "pii")
    page = visit(shop.server, f"/resource?ref={TABLE}", shop.tokens["ann"])
    page.get_by_text("+ Title and description").click()
    page.get_by_label("Description").fill(ABOUT)
    page.get_by_role("button", name="Save").click()
    expect(page.locator(".markdown strong")).to_have_text("One row")
    expect(page.locator(".markdown p")).to_have_text("One row for each staff_id, <b>net</b> of price*qty*tax.")
    expect(page.get_by_role("link", name="the rules")).to_have_attribute("href", "https://w.example/r")
    page.get_by_title("Add a tag to librarians.csv").click()
    page.keyboard.type("finance, gdpr\n")
    expect(page.get_by_role("link", name="gdpr", exact=True)).to_be_visible()
    page.get_by_title("Add an owner").click()
    page.keyboard.type("Maria Lopez\n")
    page.get_by_role("link", name="Maria Lopez").click()
    page.get_by_role("link", name=TABLE).click()

    page.get_by_role("link", name="Edit all fields").click()
    page.get_by_label("Description of staff_id").fill("From **payroll**")
    page.get_by_label("Find fields by name").fill("wag")
    expect(page.get_by_label("Description of staff_id")).to_be_hidden()
    page.get_by_label("Tags of wage").fill("money, hr")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Saved 2 fields.")
    expect(page.get_by_role("table")).to_contain_text("From payroll")
    assert shop.bob.show(f"{TABLE}#wage").tags == ("hr", "money")

    page.get_by_text("Block a tag on the whole table").click()
    page.get_by_label("Reason").fill("Totals only")
    page.get_by_role("button", name="Block it on the table").click()
    expect(page.locator("#why")).to_contain_text("Totals only")
    page.get_by_role("row", name="wage").get_by_role("link", name="pii blocked").click()
    expect(page.locator("#why")).to_contain_text("with its whole table: Totals only")

    for words in "libarian", "owner:maria":
        page.get_by_label("Search the catalog").fill(words)
        page.keyboard.press("Enter")
        page.wait_for_url(f"**/search?q={words[:5]}*")
        expect(page.get_by_role("link", name="librarians.csv")).to_be_visible()

    shop.admin.files.move(TABLE, name="staff.csv")
    page.goto(f"/resource?ref={TABLE}%23wage")
    expect(page.get_by_role("status")).to_have_text(f"{TABLE}#wage is now shop/staff.csv#wage.")
    expect(page.get_by_role("heading", level=1)).to_have_text("wage")


def test_the_editor_keeps_a_second_editors_changes_and_the_typed_text(shop):
    shop.ann.tags.add(f"{TABLE}#wage", "Health, safety")
    number, wage = (each.iri for each in shop.ann.show(TABLE).fields)
    ann = Visitor.of(shop, "ann")
    page = ann.get("/resource/edit", ref=TABLE)
    assert form_of(page, do="save")[1][f"tags {wage}"] == '"Health, safety"'
    shop.admin.describe(f"{TABLE}#wage", title="Pay", description="Theirs")
    typed = {f"description {wage}": "Mine", f"title {number}": "Number", f"tags {wage}": '"Health, safety", hr'}
    refused = ann.submit(page, "save", typed)
    assert refused.status_code == 409
    assert "It is now: Theirs" in text(refused)
    assert shop.ann.show(f"{TABLE}#staff_id").title is None
    commits = len(shop.ann.history())
    assert "Saved 2 fields." in text(ann.submit(refused, "save"))
    first, second = shop.ann.show(TABLE).fields
    assert (first.title, second.title, second.description) == ("Number", "Pay", "Mine")
    assert second.tags == ("Health, safety", "hr")
    assert len(shop.ann.history()) == commits + 1

    page = ann.get("/resource/edit", ref=TABLE)
    shop.ann.files.upload(("librarians.csv", b"staff_id\n1\n"), directory="shop", mode="overwrite")
    refused = ann.submit(page, "save", {f"description {wage}": "Much work", f"title {number}": "Id"})
    assert "Description of wage Much work" in text(refused)
    assert "Saved 1 field." in text(ann.submit(refused, "save"))

    bob = Visitor.of(shop, "bob")
    assert "Edit all fields" not in text(bob.get("/resource", ref=TABLE))
    assert bob.get("/resource/edit", ref=TABLE).status_code == 403


def test_an_old_address_leads_on_from_every_page_and_never_to_what_is_hidden(shop):
    bob = Visitor.of(shop, "bob")
    shop.admin.files.move(TABLE, name="staff.csv")
    for path in "/resource", "/lineage", "/files/manage":
        assert bob.get(path, ref=TABLE).url.params["ref"] == "shop/staff.csv"
    shop.admin.directories.add("vault")
    shop.admin.files.move("shop/staff.csv", "vault")
    assert Visitor.of(shop, "admin").get("/resource", ref=TABLE).url.params["ref"] == "vault/staff.csv"
    for ref in TABLE, f"{TABLE}#wage", "shop/staff.csv":
        hidden = bob.get("/resource", ref=ref)
        assert hidden.status_code == 404
        assert "vault" not in hidden.text
        assert "is now" not in hidden.text
        for call in shop.bob.show, shop.bob.history, shop.bob.files.delete:
            with pytest.raises(NotFoundError, match="See what is with"):
                call(ref)


def test_every_input_for_tags_takes_a_list(shop):
    admin = Visitor.of(shop, "admin")
    admin.submit(admin.get("/following"), "follow", {"tag": "finance, gdpr"})
    assert {each.name for each in shop.admin.follows.ls()} == {"finance", "gdpr"}
    point = shop.admin.datapoints.add("dataset", "Pay", metadata={"keyword": ["Lopez, M"]}).iri
    form = admin.get("/datapoints/edit", name=point)
    admin.submit(form, "save", {"keyword": form_of(form, do="save")[1]["keyword"] + "\r\nfinance, gdpr"})
    assert set(shop.admin.datapoints.show(point).metadata["keyword"]) == {"Lopez, M", "finance", "gdpr"}
    shop.admin.tags.define("pay", definition="**Gross** pay")
    term = admin.submit(admin.get("/glossary", tag="pay"), "add", {"what": "broader", "name": "finance, gdpr"})
    assert [each.label for each in shop.admin.tags.show("pay").broader] == ["finance", "gdpr"]
    assert "<strong>Gross</strong>" in term.text
    assert ">Gross pay</td>" in admin.get("/glossary").text
