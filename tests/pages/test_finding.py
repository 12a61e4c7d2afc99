"""The first page, search and topics."""

import threading
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from kglake import Lake
from kglake.features.search import background, pages
from kglake.features.search.background import indexing_ahead
from kglake.features.search.follower import follower_of
from kglake.kernel.service import Service
from kglake.settings import Settings
from kglake.web import monitor
from kglake.web.app import create_app
from tests.harness import Folder, wait_for
from tests.topics.test_organizing import ingest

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


@pytest.mark.parametrize("text", ["", "figures", "kind:field", "scores", "-tag:health", "figures malaria"])
def test_the_hits_and_facets_in_a_topic_are_those_of_its_tables(organized, text):
    with Lake.connect(organized.url) as lake:
        everywhere = lake.search(text, limit=1000).hits
        for topic in (lake.browse().topic, *lake.browse().choices):
            tables = {each.ref for each in lake.topics.tables(topic.iri)}
            if wanted := tuple(hit for hit in everywhere if hit.ref.partition("#")[0] in tables):
                found = lake.search(text, topic=topic.iri, limit=2, cursor="1")
                assert (found.hits, found.total) == (wanted[1:3], len(wanted))
                assert sum(each.count for each in found.facets if each.key == "kind") == len(wanted)


def test_no_page_or_writer_waits_while_the_index_is_made(scanned, monkeypatch):
    scanned.close()
    monkeypatch.setattr("kglake.features.search.pages._HOME_PATIENCE", 0)
    monkeypatch.setattr(pages, "PATIENCE", 0)
    service = Service(scanned.home, Settings(), ())
    client = create_app(service, "ada", ())[0].test_client()
    with service.tenant("default").lease.hold() as states:
        (held_up := follower_of(states)._lock).acquire()
        with indexing_ahead(service, "ada"):
            try:
                assert "is being made" in (text := client.get("/").text) and "Recent changes" in text
                assert "is being made" in client.get("/search?q=amount").text
                assert client.get("/search/suggestions?q=amo").json == []
                assert client.post("/api/v1/tags/add", json={"ref": "lake", "tags": ["fresh"]}).status_code == 200
            finally:
                held_up.release()
            wait_for(lambda: "fresh · 1" in client.get("/").text)
            assert "4 hits" in client.get("/search?q=amount").text
    service.close()
    assert "kglake-index" not in {each.name for each in threading.enumerate()}


@pytest.mark.parametrize("asked", ["nothing", "/health", "/api/v1/search?text=amount"])
def test_indexing_ahead_rests_between_requests_until_the_index_is_wanted(scanned, monkeypatch, asked):
    scanned.close()
    rests = []
    monkeypatch.setattr(background, "time", SimpleNamespace(monotonic=lambda: 0.0, sleep=rests.append))
    service = Service(scanned.home, Settings(), ())
    client = create_app(service, "ada", ())[0].test_client()
    monkeypatch.setattr(monitor, "time", SimpleNamespace(monotonic=lambda: 0.0, perf_counter=lambda: 0.0))
    with service.tenant("default").lease.hold() as states:
        (follower := follower_of(states))._lock.acquire()
        with indexing_ahead(service, "ada"):
            try:
                assert asked == "nothing" or client.get(asked, buffered=True).status_code == 200
            finally:
                follower._lock.release()
            wait_for(lambda: follower.is_current(states))
    service.close()
    assert bool(rests) == (asked == "/health")


def test_another_user_finds_nothing_that_is_hidden(team):
    team.admin.directories.add("secret-folder")
    team.admin.files.upload(("secret.csv", b"wage\n1\n"), directory="secret-folder")
    for path in ("/", "/search?q=wage", "/search/suggestions?q=sec"):
        assert "secret" in team.http("admin", "GET", path).text
        seen = team.http("ann", "GET", path)
        assert seen.status_code == 200 and "secret" not in seen.text
