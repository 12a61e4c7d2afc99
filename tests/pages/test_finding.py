"""The first page, search and topics."""

import pytest
from playwright.sync_api import expect

from kglake import Lake
from tests.discovery.test_organizing import ingest
from tests.harness import Folder

EVIL = "<script>alert(1)</script>"


@pytest.fixture(scope="module")
def organized(server, tmp_path_factory):
    assert "kglake ingest" in server.http.get("/").text and "Organize the lake" in server.http.get("/topics").text
    with Lake.connect(server.url, actor="ada") as lake:
        ingest(lake, Folder(tmp_path_factory.mktemp("lake") / "files"))
        lake.describe("lake/sports/golf.csv", description=f"Scores {EVIL} by hole")
        lake.organize(method="clustering")
    return server


def test_a_table_is_found_by_navigation_alone(organized, visit):
    page = visit(organized, viewport={"width": 375, "height": 700}, color_scheme="dark")
    page.locator(".topic h3 a", has_text="Health").click()
    expect(page.get_by_role("navigation", name="Breadcrumbs")).to_have_text("All tables")
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page.get_by_role("region", name="Tables").get_by_role("link", name="Malaria figures").press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Malaria figures")


def test_search_suggests_marks_narrows_and_leads_to_topics(organized, visit):
    page = visit(organized)
    page.keyboard.press("/")
    page.keyboard.type("scor")
    expect(page.get_by_role("option")).to_contain_text(["scores"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".hit mark")).to_have_text("Scores")
    expect(page.locator(".hit")).to_contain_text(EVIL)
    page.get_by_role("navigation", name="Topics of Golf").get_by_role("link").last.click()
    page.get_by_label("Search in this topic").fill("figures")
    page.keyboard.press("Enter")
    expect(page.get_by_role("status")).to_contain_text("6 hits in")
    page.get_by_role("link", name="search everywhere").click()
    expect(page.get_by_role("status")).to_contain_text("18 hits")
    page.get_by_role("complementary").get_by_role("link", name="health").click()
    expect(page.locator(".hit")).to_have_count(6)


def test_another_user_finds_nothing_that_is_hidden(team):
    team.admin.directories.add("secret-folder")
    team.admin.files.upload(("secret.csv", b"wage\n1\n"), directory="secret-folder")
    for path in ("/", "/search?q=wage", "/search/suggestions?q=sec"):
        assert "secret" in team.http("admin", "GET", path).text
        seen = team.http("ann", "GET", path)
        assert seen.status_code == 200 and "secret" not in seen.text
