"""Single sign-on, with a real provider. The server stands behind a real nginx with TLS, set up as the docs say."""

import re
import socket
import ssl
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest
import trustme
from playwright.sync_api import expect, sync_playwright

from kglake import ConflictError, InvalidInputError, Lake, RefusedError, SignInError
from tests.access.provider import Provider, expired, saying, signed_by_another, unsigned
from tests.forking import start
from tests.harness import KGLAKE, Server, run, wait_for
from tests.pages.visitor import form_of, text
from tests.programs import free_port, program, running

DOCS = Path(__file__).parents[2] / "docs/reference/deployment.md"


@contextmanager
def nginx(folder, port, upstream):
    """Gives what trusts its certificate. Only the docs' addresses and paths are changed."""
    authority, trust = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    authority.configure_trust(trust)
    authority.issue_cert("localhost").private_key_and_cert_chain_pem.write_to_path(pem := folder / "lake.pem")
    server = re.search(r"```nginx\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
    ours = {
        "listen 443": f"listen 127.0.0.1:{port}",
        "lake.example.org": "localhost",
        "http://127.0.0.1:8080": upstream,
    }
    for old, new in (ours | {"/etc/ssl/lake.pem": pem, "/etc/ssl/lake.key": pem}).items():
        assert old in server
        server = server.replace(old, str(new))
    paths = "".join(f"{kind}_temp_path {kind};" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
    config = f"daemon off; master_process off; pid pid; events {{}} http {{ access_log off; {paths} {server} }}"
    (folder / "nginx.conf").write_text(config)

    def listens():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    command = [program("nginx", "nginx", "/usr/sbin/nginx"), "-p", folder, "-c", "nginx.conf", "-e", "stderr"]
    with running(command, folder, listens):
        yield trust


class Site:
    def __init__(self, provider, server, root, trust=False):
        self.provider, self.server, self.root, self.trust = provider, server, root, trust
        self.operator = Lake.open(server.home)

    def browser(self):
        headers = {"Accept": "text/html"}
        return httpx.Client(base_url=self.root, headers=headers, verify=self.trust, trust_env=False, timeout=120)

    def way_back(self, browser, subject, **arguments):
        return self.provider.authorize(browser.get("/sign-in/start", params=arguments).headers["Location"], subject)

    def lake(self, token):
        return Lake.connect(self.server.url, token=token)

    def sign_in(self, subject, **claims):
        self.provider.knows(subject, **claims)
        browser = self.browser()
        answer = browser.get(self.way_back(browser, subject))
        token = browser.cookies.get("kglake_session")
        me = token and self.lake(token).accounts.whoami()
        notices = token and text(browser.get("/admin"))
        return SimpleNamespace(said=notices or text(answer), me=me, lake=token and self.lake(token))


@pytest.fixture(scope="module")
def provider():
    with Provider().serving() as serving:
        yield serving


@pytest.fixture(scope="module")
def site(provider, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("site"), free_port()
    with Lake.open(folder / "home") as lake:
        lake.accounts.enable()
    root = f"https://localhost:{port}"
    settings = [f"--set={each}" for each in (f"public_url={root}", "passwords=off", "oidc_admin_group=lake-admins")]
    with (
        Server(folder / "home", "--proxy", "127.0.0.1", *provider.register(root), *settings) as server,
        nginx(folder, port, server.url) as trust,
    ):
        yield Site(provider, server, root, trust)


def test_a_person_signs_in_with_chromium_and_then_signs_a_shell_in(site, tmp_path):
    site.provider.knows("id-ada", preferred_username="ada", email="ada@example.org", groups=["analysts"])
    site.operator.directories.add("finance")
    site.operator.files.upload(("q1.csv", b"a\n1\n"), directory="finance")
    site.operator.groups.add("analysts", claim="analysts")
    site.operator.access.grant("finance", "analysts", "r")
    # The provider's page names a style sheet on the web, so no name but localhost may resolve.
    flags = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"]
    with sync_playwright() as playwright:
        chromium = program("Chromium", "chromium", "chromium-browser", "google-chrome")
        context = playwright.chromium.launch(executable_path=chromium, args=flags).new_context(ignore_https_errors=True)
        context.set_default_timeout(60_000)
        page = context.new_page()
        page.goto(wanted := f"{site.root}/resource?ref=finance/q1.csv")
        expect(page.locator("input[type=password]")).to_have_count(0)
        page.get_by_text("Sign in with single sign-on").click()
        page.get_by_placeholder("sub").fill("id-ada")
        page.get_by_role("button", name="Authorize").click()
        page.get_by_role("heading", name="q1.csv").wait_for()
        (cookie,) = (each for each in context.cookies() if each["name"] == "kglake_session")
        assert (page.url, cookie["secure"], cookie["httpOnly"], cookie["sameSite"]) == (wanted, True, True, "Strict")

        page.goto(f"{site.root}/datapoints/add")
        page.get_by_label("Title required").fill("Typed before the sign-in ended")
        context.clear_cookies(name="kglake_session")
        page.get_by_role("button", name="Save").click()
        page.get_by_text("Sign in with single sign-on").click()
        page.get_by_placeholder("sub").fill("id-ada")
        page.get_by_role("button", name="Authorize").click()
        expect(page.get_by_label("Title required")).to_have_value("Typed before the sign-in ended", timeout=60_000)

        opened, opener = tmp_path / "opened", tmp_path / "browser"
        opener.write_text(f'#!/bin/sh\necho "$1" > {opened}.part && mv {opened}.part {opened}\n')
        opener.chmod(0o700)
        command, pipes = (
            [*KGLAKE, "sign-in", "--url", site.server.url],
            dict.fromkeys(["stdout", "stderr"], subprocess.PIPE),
        )
        with start(command, text=True, env={"BROWSER": str(opener), "PATH": "/usr/bin:/bin"}, **pipes) as shell:
            try:
                wait_for(opened.exists)
                page.goto(opened.read_text().strip())
                code = page.locator("pre").inner_text()
                page.get_by_role("button", name="Sign it in").click()
                token, said = shell.communicate(timeout=120)
            finally:
                shell.kill()
        assert f"confirm the code {code}" in said
        page.get_by_role("button", name="Sign out").click()
        page.get_by_text("You are signed out.").wait_for()
    me = site.lake(token.strip()).accounts.whoami()
    assert (me.name, me.role, me.groups, me.contact) == ("ada", "user", ("analysts",), "ada@example.org")
    assert "id-ada" not in site.server.log and "code=" not in site.server.log


@pytest.mark.parametrize(
    ("forge", "reason"),
    [
        (saying(nonce="another"), "'nonce'"),
        (saying(nonce=None), "'nonce'"),
        (saying(iss="http://127.0.0.1:1"), "'iss'"),
        (saying(aud="another client"), "'aud'"),
        (saying(azp="another client"), "'azp'"),
        (saying(exp=None), "'exp'"),
        (saying(sub="another subject"), "those of another subject"),
        (signed_by_another, "signature is wrong"),
        (unsigned, "not valid"),
        (expired, "has expired"),
        (lambda *_: "nonsense", "not valid"),
        (lambda *_: None, "no ID token"),
    ],
)
def test_a_wrong_id_token_is_refused(site, monkeypatch, forge, reason):
    monkeypatch.setattr(site.provider, "forge", forge)
    found = site.sign_in("id-eve", preferred_username="eve")
    assert found.me is None and reason in found.said and not site.operator.users.ls("eve")


def test_a_wrong_state_and_a_code_that_is_reused_or_another_browsers_are_refused(site, monkeypatch):
    monkeypatch.setattr(site.provider, "forge", saying())  # which shows that signing anew is no fault itself
    ours, theirs = site.browser(), site.browser()
    back, other = (httpx.URL(site.way_back(each, "id-bo", next="//example.org")) for each in (ours, theirs))

    def is_refused(browser, address, reason):
        answer = browser.get(address)
        return answer.status_code == 401 and reason in text(answer) and "kglake_session" not in answer.cookies

    state = back.params["state"]
    for wrong in ("", "wrong", state[:-1], "é" * 9, other.params["state"]):
        assert is_refused(ours, back.copy_set_param("state", wrong), "its state")
    assert is_refused(theirs, other.copy_set_param("code", back.params["code"]), "did not accept the code")
    before = site.browser()
    before.cookies.update(ours.cookies)
    answer = ours.get(back)
    assert "kglake_session" in answer.cookies and 'content="0; url=/"' in answer.text
    assert is_refused(ours, back, "its state") and is_refused(before, back, "did not accept the code")
    assert is_refused(theirs, site.way_back(theirs, "id-bo") + "&iss=https://example.org", "another issuer")
    denied = site.provider.http.post(theirs.get("/sign-in/start").headers["Location"], data={"action": "deny"})
    assert is_refused(theirs, denied.headers["Location"], "")


def test_groups_and_the_admin_role_follow_the_claims_for_every_token_from_the_next_sign_in(site):
    operator = site.operator
    operator.groups.add("payroll")
    first = site.sign_in("id-cy", preferred_username="cy", groups=["/eng", "Eng", "payroll", "lake-admins", "Everyone"])
    assert (first.me.role, first.me.groups) == ("admin", ("eng", "lake-admins"))
    assert all(f"Your group '{name}' gives you no rights" in first.said for name in ("payroll", "Eng"))
    for name in ("payroll", "eng"):
        operator.directories.add(f"of-{name}")
        operator.access.grant(f"of-{name}", name, "r")
    job = site.lake(first.lake.tokens.add().token)
    assert [each.path for each in job.directories.ls()] == ["of-eng"]
    with pytest.raises(ConflictError, match="Change them at the provider"):
        first.lake.groups.add("eng", "cy")
    assert operator.groups.add("payroll", claim="payroll").members == ("cy",)
    operator.groups.remove("lake-admins")

    again = site.sign_in("id-cy", preferred_username="renamed", groups="payroll")
    assert (again.me.name, job.accounts.whoami().role) == ("cy", "user")
    assert [each.path for each in job.directories.ls()] == ["of-payroll"]
    assert site.sign_in("id-cy", groups=["lake-admins"]).me.groups == ()
    assert "is not a list" in site.sign_in("id-cy", groups=[{"id": 1}]).said
    operator.users.remove("cy")
    assert "was removed" in site.sign_in("id-cy", preferred_username="cy-again").said


def test_an_account_is_known_by_its_subject_and_never_by_a_name_or_an_address(site, monkeypatch):
    first = site.operator.users.add("dee", contact="dee@example.org").token
    found = [site.sign_in(f"id-dee-{n}", preferred_username="Dee", email="dee@example.org") for n in (1, 2)]
    assert [each.me.name for each in found] == ["Dee-2", "Dee-3"] and "The name Dee is taken" in found[0].said
    for number, (claimed, name) in enumerate([("admin", "admin-2"), ("operator", "id-1"), ("a/b", "a-b"), (7, "id-3")]):
        assert site.sign_in(f"id-{number}", preferred_username=claimed).me.name == name
    assert site.sign_in("id-fay", email="fay@example.org", email_verified=False).me.contact is None

    run(site.server.home, "user", "link", "dee", "id-dee-1")
    for token_holder in (site.lake(first), found[0].lake):
        with pytest.raises(SignInError):
            token_holder.ls()
    monkeypatch.setattr(site.provider, "forge", saying(groups=None))  # so they come from the provider's userinfo
    me = site.sign_in("id-dee-1", groups=["thin"]).me
    assert (me.name, me.groups) == ("dee", ("thin",))
    with pytest.raises(RefusedError, match="not one person's"):
        site.operator.users.link("admin", "id-dee-2")


def test_with_passwords_off_none_can_be_set_or_used(site):
    for action in (
        lambda: site.lake(None).accounts.sign_in("admin", "long enough"),
        lambda: site.operator.users.password("long enough", user="admin"),
        lambda: site.operator.users.add("gus", password="long enough"),
    ):
        with pytest.raises(RefusedError, match="Passwords are switched off"):
            action()
    with pytest.raises(InvalidInputError, match="on or off"):
        Lake.temporary(settings={"passwords": "false"})


def test_a_shell_gets_one_token_and_only_while_the_sign_in_that_approved_it_lasts(site):
    browser = site.browser()
    browser.get(site.way_back(browser, "id-hal"))

    def ask(secret):
        return site.server.http.post("/api/v1/sign-in/shell", json={"secret": secret * 32}).json()

    def approve(secret):
        action, fields = form_of(browser.get(ask(secret)["path"]), code=ask(secret)["code"])
        assert ask(secret)["token"] is None and browser.post(action, data=fields).status_code == 303

    approve("a")
    assert [bool(ask(secret)["token"]) for secret in "baa"] == [False, True, False]
    approve("b")
    site.lake(browser.cookies["kglake_session"]).accounts.sign_out()
    assert ask("b")["token"] is None


def test_tenants_connecting_an_account_and_leaving_the_company(provider, home, tmp_path):
    with Lake.open(home) as lake:
        lake.accounts.enable()
        acme = Lake.open(home, token=lake.tenants.add("acme").token)
        acme.users.add("ivy", password="the first one")
        acme.close()
    root = f"http://localhost:{(port := free_port())}"
    flags = [*provider.register(root), "--port", port, "--set=oidc_tenant_claim=org.id", "--set=oidc_user_group=staff"]
    staff = {"org": {"id": "acme"}, "groups": ["staff"]}
    with Server(home, *flags) as server:
        site = Site(provider, server, root)
        assert "which this server lacks" in site.sign_in("id-ivy", groups=["staff"]).said
        assert "Only members" in site.sign_in("id-ivy", org={"id": "acme"}).said
        provider.knows("id-ivy", **staff)
        browser, ivy = site.browser(), site.lake(site.lake(None).accounts.sign_in("ivy", "the first one", "acme").token)

        def connect(token, password):
            browser.cookies.set("kglake_session", token, "localhost.local")
            action, fields = form_of(browser.get("/admin"), do="connect")
            return browser.post(action, data=fields | {"present": password})

        assert "An admin may know" in text(connect(ivy.tokens.add().token, "the first one"))
        token = ivy.users.password("her own one", present="the first one").token.token
        assert "password is wrong" in text(connect(token, "a guess"))
        job = site.lake(ivy.tokens.add().token)
        address = re.search(r'href="([^"]+)">Go on', connect(token, "her own one").text)[1].replace("&amp;", "&")
        browser.get(provider.authorize(address, "id-ivy"))
        me = job.accounts.whoami()
        assert (me.name, me.tenant, me.subject, me.has_password, me.groups) == (
            "ivy",
            "acme",
            "id-ivy",
            False,
            ("staff",),
        )
        assert site.operator.groups.ls() == ()
        with Lake.open(home, tenant="acme") as operator:  # a denial of the admin who added an account still reaches it
            job.update("INSERT DATA { GRAPH <urn:x:g> { <urn:x:a> <urn:x:p> 1 } }")
            site.lake(operator.users.add("boss", admin=True).token).users.add("joe")
            operator.users.link("joe", "id-joe")
            job.access.grant("urn:x:g", "staff", "r")
            assert site.sign_in("id-joe", **staff).lake.access.why("joe", "urn:x:g").can_read
            job.access.grant("urn:x:g", "boss", "none")
            assert "goes back to boss" in operator.access.why("joe", "urn:x:g").reason
        with pytest.raises(RefusedError, match="uses single sign-on"):
            job.users.password("a way around")

        assert site.sign_in("id-ivy", org={"id": "acme"}).me is None
        with pytest.raises(SignInError, match="on hold"):
            job.ls()
        assert site.sign_in("id-ivy", **staff).me == job.accounts.whoami()
        site.operator.backup(tmp_path / "backup")

    run(restored := tmp_path / "restored", "restore", tmp_path / "backup")
    with Lake.open(restored, tenant="acme", settings={"oidc_trust_days": 1e-6}) as lake:
        assert lake.users.ls("ivy") == (me,)
        lake.users.link("ivy", "id-ivy", provider.url)  # which vouches for her for a tenth of a second
        token = lake.tokens.add(user="ivy").token

    def is_on_hold():
        with suppress(SignInError):
            return not held.accounts.whoami()
        return True

    with Lake.open(restored, token=token) as held:
        wait_for(is_on_hold)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (["oidc_issuer=http://id.invalid", "oidc_client_id=a"], "must be an https URL"),
        (["oidc_issuer=http://127.0.0.1:1"], "needs the setting oidc_client_id"),
        (["oidc_issuer=http://127.0.0.1:1", "oidc_client_id=a"], "needs accounts"),
    ],
)
def test_a_server_does_not_start_with_single_sign_on_half_set_up(home, settings, said):
    done = run(home, "serve", "--port", 0, *(f"--set={each}" for each in settings), status=1, timeout=120)
    assert said in done.stderr
