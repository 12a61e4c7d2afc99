"""The page of a tag's report, and the blind spots on other pages."""

from playwright.sync_api import expect

from kglake import Lake
from tests.harness import Folder
from tests.pages.menu import choose

EVIL = "<script>alert(1)<"


def test_the_report_pages_through_its_parts_and_downloads(server, visit, tmp_path):
    folder, names = Folder(tmp_path / "lake"), [f"c{number:02}" for number in range(30)]
    folder.write("hr/staff.csv", ",".join(names) + "\n" + ",".join("1" * 30) + "\n")
    folder.write("hr/broken.parquet", "no such thing")
    with Lake.connect(server.url, actor="ada") as lake:
        lake.ingest(folder.path)
        lake.owners.add("lake/hr", EVIL)
        lake.tags.add("lake/hr/staff.csv#c00", "pii")
        lake.update("INSERT { ?field kgl:tag <urn:kglake:tag:pii> } WHERE { ?field a kgl:Field }")
    page = visit(server)
    choose(page, "Report")
    page.get_by_label("Tag", exact=True).fill("pi")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_role("alert")).to_contain_text("There is no tag 'pi'")
    page.goto("/report?tag=pii")
    expect(page.locator("#tables tbody")).to_contain_text(f"{EVIL} (from lake/hr)")
    expect(page.locator("#blind-spots tbody")).to_contain_text("lake/hr/broken.parquet")
    with page.expect_download() as download:
        page.get_by_role("link", name="xlsx").click()
    assert download.value.suggested_filename == "pii-report.xlsx"
    page.get_by_role("link", name="Show all 30").click()
    expect(page.locator("tbody tr")).to_have_count(30)
    page.get_by_role("link", name="lake/hr/staff.csv#c29").click()
    expect(page.locator(".tag.owner")).to_have_text(EVIL)
    page.goto("/query?name=pii-fields")
    expect(page.locator(".notice.warning")).to_contain_text("1 unreadable file")
