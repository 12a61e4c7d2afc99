"""In a browser: a bad file lands, a dashboard three steps on shows its cause, and all clears when it is mended."""

from playwright.sync_api import expect

from kglake import Lake
from tests.harness import Folder
from tests.health.loads import land, make_warehouse, orders


def test_a_bad_file_shows_on_every_page_until_it_is_mended(server, visit, tmp_path):
    files = Folder(tmp_path / "files")
    with Lake.connect(server.url) as lake:

        def load(content, days_ago=0):
            land(files, "<b>orders.csv", content, days_ago)
            lake.ingest(files.path, name="lake")

        for days_ago in range(8, 0, -1):
            load(orders(30 + days_ago % 3, nulls=days_ago % 2), days_ago)
        make_warehouse(lake, ref := "lake/<b>orders.csv")
        load(orders(1))

        page = visit(server)
        expect(page.get_by_label("Health")).to_contain_text("1 table failing, 4 at risk")
        page.get_by_label("Health").get_by_role("link", name=ref).click()
        expect(page.locator(".plot figcaption")).to_contain_text(["Rows", "Nulls in amount", "Arrival"])
        expect(page.locator(".plot circle.odd")).to_have_count(1)
        page.goto("/search?q=totals+kind:table")
        expect(page.locator(".hit .badge.warning")).to_have_text("at risk")
        page.goto("/lineage?ref=db://w/totals")
        expect(page.locator(".box.failing")).to_contain_text("orders.csv")
        expect(page.locator(".box.at-risk")).to_have_count(2)
        page.goto("/resource?ref=dashboard://sales")
        expect(page.locator(".notice.warning")).to_contain_text(
            f"This is at risk. Root cause: {ref}, row count: shrunk"
        )

        page.get_by_role("link", name="Details").click()
        expect(page.locator("main")).to_contain_text(f"Path: {ref} → db://w/staged → db://w/totals → dashboard://sales")
        page.get_by_label("What is being done").fill("asked <i>them</i>")
        page.get_by_role("button", name="Acknowledge").click()
        expect(page.locator("main")).to_contain_text(": asked <i>them</i>")
        page.goto("/findings")
        page.get_by_label("Mute until").fill("2001-01-01")
        page.get_by_role("button", name="Mute").click()
        expect(page.get_by_role("alert")).to_contain_text("cannot end at 2001-01-01")
        page.get_by_role("button", name="Mute").click()
        expect(page.locator("main")).to_contain_text("Muted, and not counted: 1 finding.")
        page.get_by_role("button", name="Unmute").click()
        expect(page.locator("h1 + .badge")).to_have_text("failing")

        load(orders(31))
        page.goto("/resource?ref=dashboard://sales")
        expect(page.locator(".notice.warning")).to_have_count(0)
        page.goto("/findings")
        expect(page.locator("main")).to_contain_text("No check is failing")
