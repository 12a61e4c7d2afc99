"""Tenants, credentials, and turning accounts on."""

import json
import shutil
from functools import partial

import httpx
import pytest

from kglake import ConflictError, Lake, LimitError, NotFoundError, RefusedError, SignInError, StorageError
from kglake.kernel.features import load
from kglake.kernel.operation import ROUTES
from tests.harness import Server, content_of, dumped, run

PASSWORD = "correct horse battery"


def every_route(team):
    load("calls")
    paths = team.http("ann", "GET", "/openapi.json").json()["paths"]
    routes = [(method.upper(), path) for path, methods in paths.items() for method in methods]
    openlineage = {("POST", "/api/v1/lineage"), ("POST", "/api/v1/lineage/batch")}
    assert set(routes) == {(each.method, each.path) for each in ROUTES.values()} | openlineage
    others = [("GET", "/"), ("GET", "/openapi.json"), ("GET", "/sparql"), ("POST", "/sparql"), ("GET", "/nothing")]
    others += [(method, path) for method in ("GET", "PUT", "POST", "DELETE") for path in ("/store", "/store/g")]
    return [route for route in routes + others if route[1] not in ("/api/v1/sign-in", "/api/v1/sign-in/shell")]


def test_every_route_turns_away_a_missing_wrong_or_foreign_token(team, new_team):
    other, http = new_team(), team.server.http
    for method, path in every_route(team):
        for headers in ({}, {"Authorization": "Bearer kgl_wrong"}, {"Cookie": "kglake_session=x"}):
            response = http.request(method, path, headers=headers)
            assert (response.status_code, response.json()["code"]) == (401, "sign-in"), path
        assert other.http("admin", method, path, {"Kglake-Tenant": team.tenant}).status_code == 403, path
    assert http.get("/health").status_code == 200
    large = http.post("/api/v1/files/upload", files={"files": ("a", b"x" * 100_000)})
    assert (large.status_code, large.json()["code"]) == (401, "sign-in")


def test_another_tenant_s_admin_gets_nothing_from_any_route(team, new_team):
    other = new_team()
    team.admin.directories.add("secret-dir")
    file = team.admin.files.upload(("secret.csv", b"secret\n1\n"), directory="secret-dir", metadata={"secret": 1})[0]
    commit, token = team.admin.history()[0].id, team.admin.tokens.ls()[0].id
    given = {
        **dict.fromkeys(("ref", "source", "target", "subject", "object"), file.uri),
        "path": "secret-dir",
        "directory": "secret-dir",
        "user": "ann",
        "name": "ann",
        "id": token,
        "commit": commit,
        "old": commit,
        "rights": "rwd",
        "users": ["ann"],
        "tags": ["t"],
        "keys": ["k"],
        "text": "SELECT * { ?s ?p ?o }",
        "relation": "r",
        "predicate": "a",
        "part": f"tenants/{team.tenant}/commits.log",
    }
    before, description = team.operator.history(), other.http("admin", "GET", "/openapi.json").json()
    routes = [(path, *each) for path, methods in description["paths"].items() for each in methods.items()]
    for path, method, entry in routes:
        if path.endswith(("sign-out", "directories/add", "users/add", "positions/add")):
            continue  # these make or end things of the caller's own
        body = entry.get("requestBody", {}).get("content", {}).get("application/json")
        named = body and body["schema"].get("items", body["schema"])["$ref"]
        schema = named and description["components"]["schemas"][named.rpartition("/")[2]]
        names = schema["properties"] if schema else [each["name"] for each in entry.get("parameters", ())]
        arguments = {name: given[name] for name in names if name in given}
        response = other.http("admin", method, path, **{"json" if schema else "params": arguments})
        assert response.status_code < 500 and (response.is_error or "secret" not in response.text), path
        assert response.is_error or not {"ref", "commit", "old", "id", "part"} & set(arguments), path
    assert team.operator.history() == before and team.admin.files.read(file.uri)


def test_roles_bound_the_routes(team):
    for function, route in ROUTES.items():
        lower = {"admin": "ann", "operator": "admin"}.get(route.role)
        assert not lower or team.http(lower, route.method, route.path).status_code == 403, function
    assert {ROUTES[each].role for each in ROUTES if each.__name__ in ("purge", "check", "read_part")} == {"operator"}
    assert [each.name for each in team.admin.users.ls("N")] == ["admin", "ann"]
    text = "INSERT DATA { <a:a> a dcat:Dataset; dct:title 'A' }"
    team.http("ann", "POST", "/api/v1/update", {"Kglake-Actor": "bob"}, json={"text": text})
    assert team.bob.history()[0].actor == "ann"


def test_a_token_ends_when_it_is_revoked_or_expires_or_its_account_is_removed(team):
    def works(token):
        return team.server.http.get("/api/v1/whoami", headers={"Authorization": f"Bearer {token.token}"}).is_success

    first, second, brief = team.ann.tokens.add(label="job"), team.ann.tokens.add(), team.ann.tokens.add(days=1e-9)
    assert (works(first), works(second), works(brief)) == (True, True, False)
    with pytest.raises(NotFoundError):
        team.bob.tokens.revoke(first.id)
    assert team.admin.tokens.revoke(first.id).label == "job"
    assert (works(first), works(second)) == (False, True)
    team.admin.users.remove("ann")
    assert not works(second)


def test_signing_in_gives_a_token_and_a_cookie_and_failures_are_limited(team):
    team.ann.users.password(PASSWORD)
    form = {"tenant": team.tenant, "user": "ann", "password": PASSWORD}
    with httpx.Client(base_url=team.server.url, trust_env=False) as browser:
        response = browser.post("/api/v1/sign-in", json=form)
        assert {"HttpOnly", "SameSite=Strict"} <= set(response.headers["Set-Cookie"].split("; "))
        assert browser.get("/api/v1/whoami").json()["name"] == "ann"
        assert browser.post("/api/v1/sign-out", headers={"Origin": "http://example.org"}).status_code == 403
        assert browser.post("/api/v1/sign-out").json() is True
        assert browser.get("/api/v1/whoami", headers={"Authorization": f"Bearer {response.json()['token']}"}).is_error
        for user in ("ann", "nobody"):
            tries = [browser.post("/api/v1/sign-in", json=form | {"user": user, "password": "x"}) for _ in range(6)]
            assert [each.status_code for each in tries] == [401] * 5 + [429]
    with Lake.connect(team.server.url) as lake, pytest.raises(LimitError, match="Too many failed"):
        lake.accounts.sign_in("ann", PASSWORD, tenant=team.tenant)
    assert team.ann.accounts.whoami().role == "user"


def test_secrets_are_in_no_byte_of_the_home_and_their_hashes_in_no_answer(team):
    team.ann.users.password(PASSWORD)
    stored = b"".join(path.read_bytes() for path in (team.server.home / "accounts/store").glob("*.log"))
    assert b"scrypt" in stored
    assert not any(secret.encode() in stored for secret in (PASSWORD, *team.tokens.values()))
    everything = "SELECT * { { ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } }"
    with Lake.open(team.server.home) as operator:
        for lake in (operator, team.operator, team.admin):
            assert "registry" not in str(lake.query(everything).rows)


def test_a_home_turns_accounts_on_and_loses_nothing(scanned, home):
    scanned.tags.add("lake/sales/2024.csv#email", "pii")
    scanned.directories.add("project")
    own, common = (scanned.files.upload(("a.csv", b"a\n1\n"), directory=each)[0] for each in (None, "project"))
    before = dumped(scanned), scanned.history()
    with pytest.raises(ConflictError, match="accounts enable"):
        scanned.users.add("bo")
    enabled = scanned.accounts.enable()
    assert (dumped(scanned), scanned.history()) == before and enabled.users == ("ada",)
    with (
        Lake.open(home, token=enabled.admin.token) as admin,
        Lake.open(home, token=scanned.tokens.add(user="ada").token) as ada,
    ):
        assert admin.files.read(common.uri) == ada.files.read(own.uri) == b"a\n1\n"
        assert ada.show("lake/sales/2024.csv#email").tags == ("pii",)
        with pytest.raises(NotFoundError):
            admin.files.read(own.uri)
        with pytest.raises(RefusedError):
            admin.backup(home.parent / "copy")
    with pytest.raises(ConflictError, match="already"):
        scanned.accounts.enable()
    with Lake.open(home, token="kgl_wrong") as stranger, pytest.raises(SignInError):
        stranger.ls()
    assert not list((home / "cache/views").iterdir())


def test_a_backup_holds_every_tenant_its_accounts_and_its_content(home, tmp_path):
    with Server(home) as server, Lake.open(home) as operator:
        operator.accounts.enable()
        token = operator.tenants.add("acme").token
        with Lake.connect(server.url, token=token) as admin:
            admin.files.upload(("a.bin", b"one"), ("b.bin", b"two"))
            admin.files.delete("b.bin")
        assert operator.backup(tmp_path / "saved").files == 1
    with Lake.open(tmp_path / "new") as restored:
        restored.files.upload(("old.bin", b"old"))
        restored.restore(tmp_path / "saved", force=True)
        assert restored.tenants.ls() == ("acme", "default") and content_of(restored.home) == []
    with Lake.open(tmp_path / "new", token=token) as admin:
        assert admin.files.read("a.bin") == b"one"
    next((tmp_path / "saved/tenants/acme/content").glob("*/*")).unlink()
    assert "cut short" in run(tmp_path / "other", "restore", tmp_path / "saved", status=1).stderr


def test_a_purge_reaches_the_views_and_spares_a_live_account_s_name(team):
    team.ann.files.upload(("patient-0042.csv", b"a\n1\n"), metadata={"who": "patient-0042"})
    with pytest.raises(ConflictError, match="Remove that account first"):
        team.operator.purge("bob")
    team.operator.purge("patient-0042")
    (file,) = team.ann.files.ls()
    assert "purged-" in file.path and team.ann.files.read(file.uri) == b"a\n1\n" and team.bob.files.ls() == ()
    assert not [path for path in team.server.home.rglob("*") if path.is_file() and b"patient-0042" in path.read_bytes()]
    assert team.operator.check().ok


def test_the_shell_administers_a_served_home(home, tmp_path):
    def shell(line, token=None, **options):
        return run(home, *line.split(), env={"KGLAKE_TOKEN": token or ""}, cwd=tmp_path, **options).stdout

    assert "loopback" in run(home, "serve", "--host", "0.0.0.0", status=1).stderr
    (tmp_path / "a.csv").write_text("id\n1\n")
    with Server(home):
        shell("accounts enable")
        admin = shell("tenant add acme").strip()
        shell("position add firm/sales")
        shell("user add boss --admin --position firm --tenant acme")
        shell("user add ann --password", admin, input=f"{PASSWORD}\n")
        shell("--tenant acme user move ann firm/sales")
        ann = shell("sign-in ann --tenant acme", input=f"{PASSWORD}\n").strip()
        assert shell("whoami", ann) == "ann (user, tenant acme, at firm/sales)\n"
        shell("directory add project", admin)
        assert "ann    rw" in shell("access grant project ann rw", admin)
        shell("quota set 1kB --user ann --tenant acme")
        shell("file upload a.csv -d project", ann)
        assert "read, write, delete, grant" in shell("access why boss project/a.csv", admin)
        assert json.loads(shell("quota ls --json", ann)) == [{"user": "ann", "limit": 1000, "used": 5}]
        assert "firm/sales" in shell("position ls", admin) and "sign-in" in shell("token ls", ann)
        shell("sign-out", ann)
        shell("ls", ann, status=1)


def test_a_user_applies_changesets_within_their_rights(team, tmp_path):
    (secret,) = team.ann.files.upload(("secret.txt", b"x"))
    dataset = "<urn:x:a> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <http://www.w3.org/ns/dcat#Dataset> ."
    (path := tmp_path / "1.added.nt").write_text(dataset)
    (applied,) = team.bob.changesets.apply(path).applied
    assert [each.commit for each in team.cy.changesets.ls()] == [applied.commit]
    assert len(team.cy.changesets.apply(path).skipped) == 1
    team.ann.files.share(secret.path, "bob")
    (path := tmp_path / "2.added.nt").write_text(f"<{secret.uri}> <urn:x:p> <urn:x:b> .")
    with pytest.raises(RefusedError):
        team.bob.changesets.apply(path)


def test_a_tenant_whose_folder_is_lost_is_not_made_again_empty(lake, home, tmp_path):
    lake.accounts.enable(new_home=True)
    token = lake.tenants.add("acme").token
    with Lake.open(home, token=token) as admin:
        admin.files.upload(("a.bin", b"one"))
    lake.backup(tmp_path / "saved")
    lake.close()
    shutil.rmtree(home / "tenants")
    with Lake.open(home, token=token) as admin, Lake.open(home) as operator:
        for call in (admin.files.ls, partial(operator.backup, tmp_path / "again")):
            with pytest.raises(StorageError, match="acme has lost its catalog"):
                call()
        operator.restore(tmp_path / "saved", force=True)
        assert admin.files.read("a.bin") == b"one"
    shutil.rmtree(home / "tenants/acme")
    assert "accounts/tenants/acme" in run(home, "--tenant", "acme", "ls", status=1).stderr
    (home / "accounts/tenants/acme").unlink()
    with Lake.open(home, token=token) as admin:
        assert admin.files.ls() == ()
