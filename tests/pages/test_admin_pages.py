"""The pages of administration."""

import re

import pytest

from kglake import Lake, SignInError
from tests.pages.visitor import Visitor, error_at, offered, text


@pytest.fixture(scope="module")
def team(new_team):
    return new_team("ann", "bob")


@pytest.fixture(scope="module")
def admin(team):
    return Visitor.of(team, "admin")


def holder_of(team, page):
    """The lake of the token that a page shows."""
    return Lake.connect(team.server.url, token=re.search(r'<pre id="token">(.*?)</pre>', page.text)[1])


def test_one_sets_a_password_and_makes_and_revokes_a_token(team):
    ann = Visitor.of(team, "ann")
    page = ann.get("/admin")
    refused = ann.submit(page, "password", {"password": "a long password", "again": "another"})
    assert error_at(refused, "again") == "The two passwords differ." and "a long password" not in refused.text
    ann.submit(page, "password", {"password": "a long password", "again": "a long password"})
    with Lake.connect(team.server.url) as anyone:
        team.tokens["ann"] = anyone.accounts.sign_in("ann", "a long password", tenant=team.tenant).token
    assert error_at(ann.submit(page, "token", {"days": "soon"}), "days")
    made = holder_of(team, ann.submit(page, "token", {"label": "nightly", "days": "2"}))
    assert made.accounts.whoami().name == "ann"
    ann.submit(ann.get("/admin"), "revoke")
    with pytest.raises(SignInError):
        made.accounts.whoami()


def test_the_operator_adds_a_tenant_a_position_and_its_admin(team):
    operator = Visitor.of(team, "operator")
    tenant = holder_of(team, operator.submit(operator.get("/admin/tenants"), "add", {"name": "north"}))
    assert tenant.accounts.whoami().tenant == "north"
    operator.submit(operator.get("/admin/positions"), "add", {"path": "acme/sales"})
    page = operator.get("/admin/users")
    dee = holder_of(team, operator.submit(page, "add", {"name": "dee", "role": "admin", "position": "acme"}))
    operator.submit(page, "move", {"name": "dee", "position": "acme/sales"})
    assert (dee.accounts.whoami().role, dee.accounts.whoami().position) == ("admin", "acme/sales")
    assert "dee removed" in text(operator.submit(operator.get("/admin/users", text="dee"), "remove"))


def test_an_admin_grants_on_a_directory_and_is_told_why(team, admin):
    page = admin.submit(admin.get("/admin/access"), "add", {"path": "finance"})
    assert "has no account 'nobody'" in text(admin.submit(page, "grant", {"user": "nobody"}))
    granted = admin.submit(page, "grant", {"user": "ann", "rights": "rw"})
    assert "Because ann was granted rw on the directory." in text(admin.get("/admin/access", ref="finance", user="ann"))
    admin.submit(granted, "revoke")
    assert not team.admin.access.why("ann", "finance").can_read


def test_a_graph_s_maker_grants_on_it_and_a_data_point_shows_what_it_inherits(team):
    bob, points = Visitor.of(team, "bob"), team.bob.datapoints
    team.bob.update("INSERT DATA { GRAPH <urn:x:notes> { <urn:x:a> <urn:x:b> 1 } }")
    page = bob.follow(bob.follow(bob.get("/admin/access"), "List the named graphs"), "urn:x:notes")
    assert "Set the rights" in text(bob.submit(page, "grant", {"user": "admin", "rights": "rw"}))
    assert team.bob.access.why("admin", "urn:x:notes").can_write
    top = points.add("catalog", "Top").iri
    team.bob.access.grant(point := points.add("dataset", "Below", parent=top).iri, "admin", "rw")
    assert "everyone read from Top" in text(bob.get("/admin/access", ref=point))


def test_a_user_is_offered_no_form_of_an_admin_and_cannot_post_one(team, admin):
    bob = Visitor.of(team, "bob")
    operator = Visitor.of(team, "operator")
    bob.http.cookies.set("kglake_form", re.search(r'name="form_token" value="(.*?)"', operator.get("/admin").text)[1])
    values = {"name": "mine", "path": "mine", "text": "keys: {a: string}", "user": "bob", "limit": "1 GB"}
    for path, do in [("users", "add"), ("positions", "add"), ("access", "add"), ("schemas", "set"), ("quotas", "set")]:
        assert do not in offered(bob.get(f"/admin/{path}"))
        refused = bob.submit(operator.get(f"/admin/{path}"), do, values)
        assert refused.status_code == 403 and "Only an admin" in text(refused)
    assert bob.get("/admin", user="ann").status_code == admin.get("/admin/tenants").status_code == 403


def test_a_schema_is_previewed_saved_and_never_read_from_the_servers_disk(team, admin, tmp_path):
    team.admin.files.upload(("bare.txt", b"x"))
    (path := tmp_path / "schema.yaml").write_text("keys: {project: {required: true}}")
    page = admin.get("/admin/schemas")
    assert error_at(admin.submit(page, "set", {"name": "basics", "text": str(path)}), "text")
    preview = admin.submit(page, "set", {"name": "basics", "text": path.read_text(), "preview": "yes"})
    assert "1 resource does not conform" in text(preview) and not team.admin.schemas.ls()
    saved = admin.submit(admin.submit(preview, "set"), "set")
    assert [key.name for key in team.admin.schemas.show("basics").keys] == ["project"]
    assert "@admin/bare.txt project is missing" in text(admin.get("/breaches"))
    admin.submit(page, "mode", {"mode": "schematic"})
    admin.submit(saved, "remove")
    assert (team.admin.schemas.mode(), team.admin.schemas.ls()) == ("schematic", ())


def test_a_quota_is_set_in_words_and_removed(team, admin):
    page = admin.get("/admin/quotas")
    assert error_at(admin.submit(page, "set", {"user": "bob", "limit": "lots"}), "limit")
    limited = admin.submit(page, "set", {"user": "bob", "limit": "1.5 GB"})
    assert team.bob.quotas.ls()[0].limit == 1_500_000_000
    admin.submit(limited, "remove")
    assert team.bob.quotas.ls()[0].limit is None


def test_a_home_without_accounts_says_how_to_get_them_and_takes_a_file_as_large_as_the_api_does(serve, monkeypatch):
    monkeypatch.setenv("KGLAKE_LOAD_MB", "0.1")
    visitor = Visitor(serve())
    assert "kglake accounts enable" in visitor.get("/admin").text
    stored = visitor.submit(visitor.get("/files/upload"), "upload", files={"files": ("large.txt", b"x" * 200_000)})
    assert (
        "200.0 kB" in text(stored) and {"lock", "move", "delete"} <= offered(stored) and "share" not in offered(stored)
    )
    assert visitor.submit(stored, "move", {"name": "x" * 200_000}).status_code == 413
    for path in (
        "/files",
        "/files?view=directories",
        "/datapoints",
        "/admin/access",
        "/admin/schemas",
        "/admin/quotas",
    ):
        assert visitor.get(path).status_code == 200
