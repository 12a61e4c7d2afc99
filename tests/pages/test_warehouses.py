"""Previews and reviews of a warehouse, in the browser."""

import io

import pytest
from playwright.sync_api import expect

from kglake import Lake
from tests.pages.menu import choose
from tests.warehouse.designs import change, define, edit, rows
from tests.warehouse.test_answers import DESIGN, NO_FILMS, NO_ISBN, SOURCE


@pytest.fixture
def served(server):
    with Lake.connect(server.url, actor="ada") as lake:
        for each in lake.warehouses.ls():
            lake.warehouses.remove(each.name)
        edit(lake, SOURCE)
        define(lake, DESIGN)
        yield lake


def test_a_preview_names_its_source_and_covers_every_warehouse(server, served, visit):
    served.warehouses.define(io.BytesIO(served.warehouses.design("dw").replace(": dw", ": twin").encode()))
    page = visit(server, "/warehouses?name=dw")
    content = b'<urn:i:emma> <urn:s:isbn> "1" .\n<urn:i:kim> <urn:s:isbn> "2" .\n'
    page.get_by_label("Files").set_input_files({"name": "1.removed.nt", "mimeType": "text/plain", "buffer": content})
    page.get_by_role("button", name="Preview").click()
    expect(page.get_by_role("heading", name="Warehouse twin breaking")).to_be_visible()
    expect(page.locator("main")).to_contain_text("1 removal matched nothing in web")
    expect(page.get_by_role("row", name="numbers emptied 1 0")).to_have_count(2)
    page.get_by_role("button", name="Apply this changeset").click()
    expect(page.get_by_role("region", name="Review 1")).to_contain_text("Would empty")
    expect(page.locator(".badge", has_text="satisfied")).to_have_count(0)
    choose(page, "Warehouses")
    expect(page.get_by_role("heading", name="twin waiting")).to_be_visible()


def test_enter_decides_nothing_and_a_run_asks_before_it_undoes_a_rejection(server, served, visit):
    change(served, remove=NO_FILMS + NO_ISBN)
    page = visit(server, "/warehouses?name=dw")
    films = page.get_by_role("region", name="Review 1")
    films.get_by_label("Reason").fill("keep the films")
    films.get_by_label("Reason").press("Enter")
    films.get_by_role("button", name="Reject").click()
    page.get_by_role("region", name="Review 2").get_by_role("button", name="Approve").click()
    expect(page.get_by_role("row", name="numbers emptied 1 0")).to_be_visible()
    assert [each.state for each in served.warehouses.reviews("dw", decided=True)] == ["rejected", "approved"]
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("heading", name="This run would undo a rejection")).to_be_visible()
    assert "jaws" in rows(served, "?x a w:Work")
    page.get_by_role("button", name="Undo the rejection and run").click()
    expect(page.get_by_role("heading", name="What happened")).to_be_visible()
    assert "jaws" not in rows(served, "?x a w:Work")
