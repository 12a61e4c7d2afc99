"""The home page of the example leads to all that the example is meant to show."""

from playwright.sync_api import expect

from kglake import Lake
from kglake.features.apply.example import write_example
from tests.pages.visitor import Visitor, text


def test_the_home_page_leads_to_each_part_of_the_example(server, visit, tmp_path):
    write_example(example := tmp_path / "example")
    with Lake.connect(server.url, actor="ada") as lake:
        assert not lake.apply(example).failures
        lake.contracts.check()
    page = visit(server)
    sources = page.get_by_role("region", name="Sources").get_by_role("listitem")
    expect(sources.filter(has_text="database")).to_have_text("shopdatabase")
    expect(sources.filter(has_text="files")).to_have_text(["exportsfiles", "landingfiles"])
    expect(page.get_by_role("region", name="Policies")).to_contain_text("exports/mailing.csv breachIt breaks no-pii")
    for card, link, expected in (
        ("Sources", "shop", "main"),
        ("Sources", "landing", "parcel_rates.csv"),
        ("Dashboards", "Where its data comes from", "order_lines"),
        ("Glossary", "email", "An address at which one person can be reached."),
        ("Policies", "See what breaks a policy", "shop/main/customers#email, which is tagged email"),
        ("Health", "Health", "campaign has no nulls"),
    ):
        page.goto("/")
        page.get_by_role("region", name=card).get_by_role("link", name=link, exact=True).first.click()
        page.wait_for_url(lambda url: not url.endswith("/"))
        expect(page.get_by_role("main")).to_contain_text(expected)

    visitor = Visitor(server)
    home = text(visitor.get("/"))
    assert "Note the" not in home and "Recent changes" in home
    assert "a job names them: duckdb , exposure://analytics" in home
    assert "No scan has read this system" in text(visitor.get("/tree", path="duckdb:"))
    assert "No scan has read this system" not in text(visitor.get("/tree", path="shop"))
    versions = text(visitor.get("/resource", ref="landing/signups", tab="versions"))
    assert "found that the check “campaign has no nulls” on landing/signups fails" in versions
    assert "urn:kglake:check" not in versions
    proof = visitor.get("/proof", subject="exports/mailing.csv#recipient", predicate="kgl:effectiveTag", object="pii")
    assert "exports/mailing.csv#recipient kgl:effectiveTag pii" in text(proof) and "urn:kglake:" not in text(proof)

    page.goto("/lineage?ref=exposure://analytics/campaign_returns&tag=pii")
    expect(page.get_by_role("heading", level=1)).to_have_text("Lineage of Campaign returns")
    drawn = page.locator(".title, .label text").evaluate_all("all => all.map(it => it.lastChild.textContent)")
    assert {"Campaign returns", "customer_value", "campaign_customers"} <= set(drawn) and "…" not in "".join(drawn)

    with Lake.connect(server.url, actor="ada") as lake:
        lake.blocks.add("exports/mailing.csv#recipient", "pii", reason="Everyone on the list agreed")
    page.goto("/")
    expect(page.get_by_role("region", name="Policies")).to_contain_text("Nothing that you can see breaks a policy.")
