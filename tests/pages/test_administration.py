"""An admin's and an owner's journeys through directories, quotas, schemas, data points and an ended sign-in."""

import pytest
from playwright.sync_api import expect

from tests.pages.visitor import Visitor, form_of, text

PASSWORD = "a long password"
SCHEMA = """\
# Agreed with finance <in March>.
applies_to: [datasets, directories]
keys:
  cost_centre: {required: true, pattern: '^C[0-9]+$'}  # as in the ledger
  stage: {allowed: [draft, final]}
"""


@pytest.fixture(scope="module")
def team(new_team, tmp_path_factory):
    team, folder = new_team("ann", "bob", "cy"), tmp_path_factory.mktemp("shop")
    for name in ("pay", "sales"):
        (folder / f"{name}.csv").write_text(f"id,{name}\n1,2\n")
    team.admin.ingest(folder, name="shop")
    for name in ("ann", "bob"):
        team.operator.users.password(PASSWORD, user=name)
        team.tokens[name] = team.operator.tokens.add(user=name).token
    team.admin.directories.add("finance")
    team.admin.access.grant("finance", "ann", "rw")
    return team


def test_a_placed_source_is_listed_and_says_that_it_is_restricted_and_quotas_show_all_use(team, visit):
    team.cy.files.upload(("notes.txt", b"x" * 2000))
    page = visit(team.server, "/admin/access?ref=finance", team.tokens["admin"])
    page.get_by_label("Source to place here").fill("shop/pay.csv")
    page.get_by_role("button", name="Place").click()
    page.get_by_role("link", name="shop/pay.csv").click()
    expect(page.locator("main")).to_contain_text("Restricted. Only those who may read the directory finance")
    page.locator(".notice").get_by_role("link", name="finance").click()
    expect(page.locator(".card", has_text="Sources placed here")).to_contain_text("shop/pay.csv")
    assert [each.sources for each in team.ann.directories.ls()] == [("shop/pay.csv",)] and not team.bob.directories.ls()
    assert "Restricted" not in text(Visitor.of(team, "ann").get("/resource", ref="shop/sales.csv"))

    page.goto("/admin/access?ref=finance")
    page.get_by_role("button", name="Release shop/pay.csv").click()
    expect(page.locator(".card", has_text="Sources placed here")).to_contain_text("There are none.")
    page.get_by_role("link", name="Quotas").click()
    expect(page.locator("tbody tr")).to_contain_text(["The whole tenant2.0 kB", "cy2.0 kB", "admin0 B", "ann", "bob"])
    assert "2.0 kB" not in text(Visitor.of(team, "bob").get("/admin/quotas"))
    assert team.http("bob", "GET", "/api/v1/quotas?everyone=true").status_code == 403


def test_a_schema_reopens_as_written_and_a_data_point_gets_its_keys_its_table_and_its_title(team, visit):
    page = visit(team.server, "/admin/schemas", team.tokens["admin"])
    page.get_by_label("Name").fill("costs")
    page.get_by_label("YAML or SHACL").fill(SCHEMA)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="Edit it")).to_be_visible()
    expect(page.get_by_label("YAML or SHACL")).to_have_value(SCHEMA)
    team.admin.schemas.set(
        "names", "[] sh:targetClass dcat:Dataset ; sh:property [ sh:path dcat:version ; sh:minCount 1 ] ."
    )
    page.get_by_role("link", name="Directories").click()
    page.get_by_label("Path").fill("legal")
    page.get_by_label("cost_centre required").fill("C1")
    page.get_by_role("button", name="Add").click()
    expect(page.get_by_role("status")).to_have_text("Added the directory legal.")

    catalog = team.admin.datapoints.add("catalog", "Shop data").iri
    page.goto("/resource?ref=shop/sales.csv")
    page.get_by_role("link", name="Add a dataset for this table").click()
    page.get_by_label("Title required").fill("Monthly sales")
    page.get_by_label("Parent").fill("Shop data")
    page.get_by_label("Version required").fill("1")
    page.get_by_label("cost_centre required").fill("C7")
    page.get_by_label("stage").select_option("final")
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Edit").click()
    expect(page.get_by_label("Parent")).to_have_value("Shop data")
    expect(page.get_by_label("stage")).to_have_value("final")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Nothing was changed.")
    page.locator(".card", has_text="Describes this table").get_by_role("link", name="shop/sales.csv").click()
    page.locator(".card", has_text="Data points").get_by_role("link", name="Monthly sales").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Monthly sales")
    for name in ("costs", "names"):
        team.admin.schemas.remove(name)

    point, admin = team.admin.datapoints.show("Monthly sales").iri, Visitor.of(team, "admin")
    team.admin.owners.add(point, "ann")
    team.admin.follows.add(point)
    team.admin.access.grant(catalog, "bob", "rw")
    tagged = team.admin.tags.add(point, "revenue").commit
    history = ["/", "/history", f"/history?commit={tagged}", f"/history?ref={point}"]
    others = [
        "/search?q=monthly",
        "/owners?name=ann",
        "/glossary?tag=revenue",
        "/following",
        "/report?tag=revenue",
        f"/admin/access?ref={point}",
    ]
    shown = {path: text(admin.get(path)) for path in history + others}
    team.admin.datapoints.remove(point)
    shown |= {f"{path}, when it is gone": text(admin.get(path)) for path in history}
    assert [path for path, said in shown.items() if "urn:kglake:datapoint" in said or "Monthly" not in said] == []


def sign_in(team, page, name):
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_label("Tenant").fill(team.tenant)
    page.get_by_role("button", name="Sign in").click()


def test_an_ended_sign_in_keeps_the_form_for_its_person_alone(team, visit):
    token, notes = (
        team.operator.tokens.add(user="ann"),
        "Private <b>notes</b> " * 3000 + "\nend",
    )  # over 64 kB as it is sent
    page = visit(team.server, "/datapoints/add?kind=catalog", token.token)
    page.get_by_label("Title required").fill("Draft")
    page.locator("[name=description]").fill(notes)
    page.get_by_role("button", name="Add a row").click()
    page.get_by_label("Key", exact=True).last.fill("team")
    page.get_by_label("Value", exact=True).last.fill("billing")
    team.operator.tokens.revoke(token.id)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_contain_text("Sign in again, and you return to your form")
    assert "Private" not in page.content()

    sign_in(team, page, "bob")
    expect(page.get_by_label("Title required")).to_have_value("")
    assert "Private" not in page.content()
    assert "Private" not in Visitor.of(team, "ann").get("/datapoints/add?kind=catalog").text, "nor in another browser"
    page.context.clear_cookies(name="kglake_session")
    page.reload()
    sign_in(team, page, "ann")
    expect(page.locator("[name=description]").last).to_have_value(notes)
    expect(page.get_by_text("What you sent")).to_have_count(0)
    assert not team.ann.datapoints.ls("Draft"), "nothing is done until she sends it"
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("status")).to_have_text("Added the catalog.")
    assert team.ann.datapoints.show("Draft").properties == {"team": "billing"}

    page.goto("/files/upload")
    page.locator("[type=file]").set_input_files({"name": "q1.txt", "mimeType": "text/plain", "buffer": b"first"})
    page.context.clear_cookies(name="kglake_session")
    page.get_by_role("button", name="Upload").click()
    with page.context.expect_page() as opened:
        page.get_by_role("link", name="Sign in again in a new tab").click()
    sign_in(team, opened.value, "ann")
    expect(opened.value.get_by_role("heading", name="Files", exact=True)).to_be_visible()
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_role("status")).to_have_text("Stored @ann/q1.txt.")


def test_only_our_own_form_is_kept_and_without_its_passwords_and_it_needs_no_script(team):
    ann = Visitor.of(team, "ann")
    page = ann.get("/admin")
    action, fields = form_of(page, do="contact")

    def after_signing_in_again(values, **options):
        ann.http.cookies.delete("kglake_session")
        ended = ann.http.post(action, data=fields | values, **options)
        assert ended.status_code in (401, 403)
        who = {"user": "ann", "password": PASSWORD, "tenant": team.tenant}
        return ann.submit(ann.get("/admin"), None, who, next="/admin")

    assert "forged" not in after_signing_in_again({"contact": "forged", "form_token": "guess"}).text
    assert "forged" not in after_signing_in_again({"contact": "forged"}, headers={"Origin": "http://localhost:1"}).text
    back = after_signing_in_again({"contact": "ann@example.org", "password": "hunter two"})
    assert "contact ann@example.org Send it again" in text(back) and "hunter" not in back.text
    assert "What you sent" not in ann.get("/admin").text, "it is given once"
    ann.submit(back, "contact", contact="ann@example.org")
    assert team.ann.accounts.whoami().contact == "ann@example.org"
