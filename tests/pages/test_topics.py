"""In a browser: an admin organizes a catalog, corrects its topics, and organizes it again."""

from playwright.sync_api import expect

from tests.harness import Folder
from tests.topics.test_organizing import drawn, ingest

EVIL = "<b>Games</b> & more"


def test_an_admin_corrects_topics_and_the_corrections_outlast_organizing_again(model, new_team, visit, tmp_path):
    team = new_team("ann")
    ingest(team.admin, Folder(tmp_path / "files"))
    team.admin.organize(method="flat")
    page = visit(team.server, "/topics", team.tokens["admin"])

    def press(name):
        with page.expect_navigation():
            page.get_by_role("button", name=name, exact=True).click()

    def edit(label):
        page.goto("/topics")
        page.locator(".topic h3").get_by_role("link", name=label).click()
        page.get_by_role("link", name="Edit", exact=True).click()

    edit("Sports")
    page.get_by_label("Label").fill("health")
    press("Rename")
    expect(page.get_by_role("alert")).to_contain_text("already has a topic")
    page.get_by_label("Label").fill(EVIL)
    press("Rename")
    expect(page.get_by_role("heading", level=1)).to_contain_text(EVIL)
    edit(EVIL)
    page.get_by_label("Move under").select_option(label="Health")
    press("Move the topic")
    edit("Agriculture")
    page.get_by_label("Cattle figures").check()
    page.get_by_label("Move to").select_option(label=f"Health / {EVIL}")
    press("Move the ticked tables")
    page.get_by_role("link", name="Golf figures").click()
    page.get_by_role("link", name="Move to another topic").click()
    page.get_by_label("Move to").select_option(label="Agriculture")
    press("Move the table")

    (more := Folder(tmp_path / "more")).write("rugby.csv", "n\n1\n")
    team.admin.ingest(more.path)
    page.goto("/topics")
    press("Place 1 new table")
    press("Organize again")
    expect(page.get_by_text("Organized 19 tables")).to_be_visible()
    found = drawn(team.ann)
    assert {"cattle", "rugby", "tennis"} < found[f"Health/{EVIL}"] and "golf" in found["Agriculture"]
    assert team.admin.query("ASK { ?organization kgl:method 'flat' }")

    edit("Agriculture")
    page.get_by_label("Merge into").select_option(label="Health")
    press("Merge")
    assert [each.label for each in team.ann.browse().choices] == ["Health"]
    edit("Health")
    press("Release")
    assert not team.admin.query("ASK { ?topic kgl:curated|kgl:keeps ?any }")

    assert "Organize again" not in team.http("ann", "GET", "/topics").text
    assert team.http("ann", "GET", "/topics/edit").status_code == 403
