"""The pages of managed files and data points."""

import re

import pytest
from playwright.sync_api import expect

from tests.pages.visitor import Visitor, error_at, offered, text

RULE = {"keys": {"project": {"required": True, "pattern": "^P-[0-9]+$"}, "country": {"allowed": ["DE", "NO"]}}}
HOSTILE = "<script>\"'=cmd(){0}{{7*7}}<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def team(new_team):
    team = new_team("ann", "bob", "cy")
    team.admin.directories.add("reports")
    team.admin.access.grant("reports", "ann", "rwd")
    team.admin.schemas.set(directory="reports", source=RULE)
    return team


@pytest.fixture(scope="module")
def ann(team):
    return Visitor.of(team, "ann")


def test_an_upload_is_refused_mended_and_shared(team, visit):
    page = visit(team.server, "/files/upload?directory=reports", team.tokens["ann"])
    page.locator("[type=file]").set_input_files({"name": "q1.txt", "mimeType": "text/plain", "buffer": b"first"})
    project = page.get_by_label("project")
    project.fill("seven")
    project.press("Enter")
    expect(page.locator("label", has=project).locator(".error")).to_contain_text("P-[0-9]+", timeout=30_000)
    expect(project).to_be_focused()
    assert not [each for each in team.ann.files.transfers() if each.names == ("q1.txt",)], "no content was sent"
    project.fill("P-7")
    page.get_by_label("country").select_option("NO")
    project.press("Enter")
    expect(page.get_by_role("status")).to_have_text("Stored reports/q1.txt.", timeout=30_000)
    page.locator("[name=directory]").fill("@")
    page.get_by_role("button", name="Move").click()
    page.get_by_label("Share with").fill("bob")
    page.get_by_role("button", name="Share", exact=True).click()
    expect(page.get_by_role("status")).to_have_text("Shared with bob.", timeout=30_000)
    assert team.bob.files.read("@ann/q1.txt") == b"first"
    assert team.bob.files.show("@ann/q1.txt").metadata == {"project": "P-7", "country": "NO"}
    bob = Visitor.of(team, "bob")
    assert "q1.txt shared by ann" in text(bob.get("/files", view="shared"))
    assert not offered(bob.get("/files/manage", ref="@ann/q1.txt")) - {None}
    assert "q1.txt" not in Visitor.of(team, "cy").get("/files", view="shared").text


def test_without_a_script_a_refusal_is_at_its_field_and_the_input_is_kept(team, ann):
    form, content = ann.get("/files/upload", directory="reports"), {"files": ("q2.txt", b"x")}
    refused = ann.submit(form, "upload", {"property:country": "DE", "key": "note", "value": "kept"}, content)
    assert refused.status_code == 422 and "project is missing" in error_at(refused, "property:project")
    assert not error_at(refused, "property:country") and 'value="kept"' in refused.text
    assert error_at(ann.submit(form, "upload", files={"files": ("", b"")}), "files") == "Choose at least one file."
    assert "Stored reports/q2.txt." in text(ann.submit(refused, "upload", {"property:project": "P-1"}, content))
    assert team.ann.files.show("reports/q2.txt").metadata == {"project": "P-1", "country": "DE"}


def test_a_file_is_locked_replaced_restored_and_deleted(team, ann):
    file = team.ann.files.upload(("plan.txt", b"old"))[0]
    form = ann.follow(ann.get("/files/manage", ref=file.path), "Upload a new version")
    open_page = ann.submit(form, "upload", files={"files": ("plan (2).txt", b"new")})
    locked = ann.submit(open_page, "lock")
    assert not offered(locked) & {"delete", "move", "restore"}
    stale = ann.submit(open_page, "delete")
    assert stale.status_code == 409 and "is locked by ann" in text(stale)
    restored = ann.submit(ann.submit(locked, "unlock"), "restore")
    assert team.ann.files.read(file.uri) == b"old"
    deleted = ann.submit(restored, "delete")
    assert "deleted for good" in text(deleted) and "plan.txt@deleted-" in ann.get("/files", status="deleted").text
    ann.submit(deleted, "restore")
    assert team.ann.files.read("plan.txt") == b"new"


def test_a_long_list_comes_in_pages_with_each_file_once(team):
    names = [f"n{number:02}.txt" for number in range(55)]
    team.cy.files.upload(*((name, b"") for name in names))
    cy = Visitor.of(team, "cy")
    first = cy.get("/files")
    second = cy.follow(first, "Next page")
    assert [re.findall(r">(n\d\d\.txt)<", each.text) for each in (first, second)] == [names[:50], names[50:]]


def test_a_second_user_sees_nothing_that_is_hidden(team, ann):
    team.admin.directories.add("secret-room")
    team.admin.access.grant("secret-room", "ann", "rw")
    team.admin.schemas.set(directory="secret-room", source={"keys": {"secret-key": "string"}})
    own = team.ann.files.upload(("secret.txt", b"x"))[0]
    kept = team.ann.files.upload(("secret.txt", b"x"), directory="secret-room")[0]
    team.ann.datapoints.add("catalog", "Open catalog")
    point = team.ann.datapoints.add("dataset", "secret set", parent="Open catalog").iri
    team.ann.access.revoke(point, "everyone")
    room, bob = team.admin.directories.ls("secret-room")[0].iri, Visitor.of(team, "bob")
    for path in [
        "/files?directory=@ann", "/files?view=directories", "/files/upload", f"/files/upload?directory={room}",
        f"/files/manage?ref={own.uri}", f"/files/manage?ref={kept.uri}", "/datapoints", "/datapoints?text=set",
        "/datapoints?name=Open catalog", f"/datapoints?name={point}", f"/datapoints/edit?name={point}",
        "/admin/access", f"/admin/access?ref={room}", "/admin/schemas", f"/admin/schemas?directory={room}",
    ]:  # fmt: skip
        assert "secret" in ann.get(path).text, path
        hidden = bob.get(path)
        assert hidden.status_code in (200, 404) and "secret" not in hidden.text, path
    real, invented = (text(bob.get("/files", directory=name)) for name in ("secret-room", "secret-hall"))
    assert real.replace("room", "hall") == invented


@pytest.mark.parametrize("name", ["page.html", "drawing.svg", f"{HOSTILE}; é.html"])
def test_an_upload_is_downloaded_and_never_shown_as_a_page(team, ann, name):
    content = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'
    page = ann.get("/files/manage", ref=team.ann.files.upload((name, content))[0].uri)
    got = ann.follow(page, "Download")
    assert (got.content, got.headers["Content-Type"]) == (content, "application/octet-stream")
    assert re.fullmatch(r"attachment; filename\*=UTF-8''[\w.%-]+", got.headers["Content-Disposition"])
    assert got.headers["X-Content-Type-Options"] == "nosniff" and "script-src" not in str(got.headers)


def test_hostile_names_stay_text(new_team):
    team = new_team(HOSTILE)
    team.operator.positions.add(HOSTILE)
    team.admin.directories.add(HOSTILE)
    team.admin.access.grant(HOSTILE, HOSTILE, "r")
    team.admin.quotas.set(5, user=HOSTILE)
    team.admin.tokens.add(label=HOSTILE)
    team.admin.schemas.set(
        directory=HOSTILE, source={"keys": {HOSTILE: {"allowed": [HOSTILE], "description": HOSTILE}}}
    )
    file = team.admin.files.upload((HOSTILE, b"x"), directory=HOSTILE, metadata={HOSTILE: HOSTILE})[0]
    metadata = {"description": f"</textarea>{HOSTILE}", "license": "javascript:alert(1)"}
    team.admin.datapoints.add("catalog", HOSTILE, metadata=metadata, properties={HOSTILE: HOSTILE})
    admin = Visitor.of(team, "admin")
    pages = [admin.get(path) for path in ("/admin", "/admin/users", "/admin/access", "/admin/quotas", "/datapoints")]
    pages += [admin.get(path, directory=HOSTILE) for path in ("/files", "/files/upload", "/admin/schemas")]
    pages += [admin.get(path, name=HOSTILE) for path in ("/datapoints", "/datapoints/edit")]
    pages += [
        admin.get("/admin/access", ref=HOSTILE, user=HOSTILE),
        Visitor.of(team, "operator").get("/admin/positions"),
    ]
    pages.append(admin.submit(admin.get("/files/manage", ref=file.uri), "lock"))
    for page in pages:
        assert page.status_code == 200 and HOSTILE in text(page), page.url
        assert not re.search(r'<script>|<img src=x|href="javascript', page.text), page.url


def test_a_data_point_is_refused_at_its_field_added_and_removed(team, ann):
    values = {"title": "Sales", "keyword": "orders\r\nbilling", "issued": "last spring", "key": "team", "value": "east"}
    refused = ann.submit(ann.get("/datapoints/add", kind="dataset"), "save", values)
    assert refused.status_code == 400 and "must be a date" in error_at(refused, "issued")
    page = ann.submit(refused, "save", {"issued": "2024-03-31", "key": "team", "value": "east"})
    point = team.ann.datapoints.show("Sales")
    assert (point.metadata["keyword"], point.properties) == (("billing", "orders"), {"team": "east"})
    assert "Added by ann" in text(page) and "Sales" in ann.get("/datapoints", text="billing", kind="dataset").text
    assert "Removed Sales" in text(ann.submit(page, "remove")) and not team.ann.datapoints.ls("Sales")


def test_an_edit_replaces_only_what_was_changed(team, ann):
    team.ann.update("""INSERT DATA { <urn:x:rain> a dcat:Dataset; dct:title "Rain"@en, "Regen"@de;
        dct:description "One\\r\\ntwo"; dct:publisher <urn:x:office>; prop:years 3; prop:old "x" .
        <urn:x:office> rdfs:label "Weather office" }""")
    form = ann.get("/datapoints/edit", name="urn:x:rain")
    assert "Nothing was changed" in text(ann.submit(form, "save"))
    team.ann.datapoints.update("urn:x:rain", metadata={"version": "set meanwhile"})
    ann.submit(form, "save", {"keyword": "wet", "property:old": ""})
    point = team.ann.datapoints.show("urn:x:rain")
    assert point.properties == {"years": 3} and point.metadata["title"] == ("Rain", "Regen")
    assert (point.metadata["keyword"], point.metadata["version"]) == (("wet",), ("set meanwhile",))
    assert team.ann.query("ASK { <urn:x:rain> dct:publisher <urn:x:office> }")


def test_the_long_lists_that_are_kept_between_pages_follow_each_change(lake):
    lake.files.upload(*((f"n{number}.txt", b"") for number in range(100)))
    points = " ".join(f'<urn:x:{number}> a dcat:Dataset; dct:title "n{number}" .' for number in range(100))
    lake.update(f"INSERT DATA {{ {points} }}")

    def firsts():
        return lake.files.ls(directory="@", limit=1)[0].name, lake.datapoints.ls(limit=1)[0].title

    assert firsts() == ("n0.txt", "n0")
    lake.files.move("n7.txt", name="a.txt")
    lake.datapoints.update("n7", metadata={"title": "a"})
    assert firsts() == ("a.txt", "a")
    lake.files.delete("a.txt")
    lake.datapoints.add("catalog", "z")
    assert firsts() == ("n0.txt", "z")
