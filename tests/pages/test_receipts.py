"""A form that is sent twice is done once."""

import re
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from playwright.sync_api import expect

from kglake import Lake, SignInError
from tests.harness import Server
from tests.pages.visitor import Visitor, form_of, text


def twice(page, button):
    """As a double click does: the first sending reaches the server, and the browser shows the second one's answer."""
    page.get_by_role("button", name=button, exact=True).evaluate(
        """async (button) => {
          const body = new URLSearchParams(new FormData(button.form));
          await fetch(button.form.getAttribute("action"), { method: "POST", body, redirect: "manual" });
          button.click();
        }"""
    )


def test_a_double_click_makes_one_data_point(team, visit):
    for title in ("Clicked", "Sent"):
        page = visit(team.server, "/datapoints/add", team.tokens["ann"])
        page.get_by_label("Title required").fill(title)
        twice(page, "Save") if title == "Sent" else page.get_by_role("button", name="Save").dblclick()
        expect(page.get_by_role("heading", name=title)).to_be_visible()
        expect(page.get_by_role("status").first).to_have_text("Added the dataset.")
    assert sorted(each.title for each in team.ann.datapoints.ls()) == ["Clicked", "Sent"]


def test_a_double_click_and_a_reload_make_one_token_which_is_the_one_shown(team, visit):
    page = visit(team.server, "/admin", team.tokens["ann"])
    twice(page, "Make a token")
    secret = page.locator("#token").inner_text()
    page.reload()
    assert [each.label for each in team.ann.tokens.ls()] == ["first", "token"]
    assert Lake.connect(team.server.url, token=secret).accounts.whoami().name == "ann"
    page.goto("/admin")
    page.get_by_role("button", name="Make a token").click()
    assert page.locator("#token").inner_text() != secret


def test_a_new_password_keeps_the_browser_signed_in_and_says_what_ended(new_team, visit):
    team = new_team().add("ann", password="the first password")
    page = visit(team.server, "/admin", team.tokens["ann"])
    for present, said in (("a wrong guess", "is wrong"), ("the first password", "They were: first.")):
        for label, value in (("Present password", present), ("New password", "my own one"), ("again", "my own one")):
            page.get_by_label(label).fill(value)
        page.get_by_role("button", name="Set the password").click()
        expect(page.locator("main")).to_contain_text(said)
    assert page.goto("/admin").status == 200
    with pytest.raises(SignInError):
        team.ann.accounts.whoami()


def test_the_second_click_on_a_new_password_gets_the_new_sign_in_too(team):
    ann = Visitor.of(team, "ann")
    action, fields = form_of(ann.get("/admin"), do="password")
    cookies, fields = httpx.Cookies(ann.http.cookies), fields | {"password": "my own one", "again": "my own one"}
    ann.http.post(action, data=fields)
    ann.http.cookies = cookies
    assert "The password is set" in text(ann.http.post(action, data=fields)) and ann.get("/admin").is_success


def test_every_form_that_makes_something_is_done_once_when_sent_at_once(team):
    operator, admin = Visitor.of(team, "operator"), Visitor.of(team, "admin")
    team.admin.files.upload(("log.txt", b"a\n"))
    commit = team.admin.describe("@admin/log.txt", title="Log").commit
    for visitor, path, do, values, files in [
        (operator, "/admin/tenants", "add", {"name": "south"}, None),
        (admin, "/admin/users", "add", {"name": "dee"}, None),
        (admin, "/datapoints/add", "save", {"title": "One"}, None),
        (admin, f"/history/revert?commit={commit}", None, {}, None),
        (admin, "/files/upload", "upload", {"mode": "append"}, {"files": ("log.txt", b"b\n")}),
    ]:
        page = visitor.get(path)
        action, fields = form_of(page, **({"do": do} if do else {"latest": team.admin.history()[0].id}))
        options = {"data": fields | values, "files": files, "follow_redirects": False}
        with ThreadPoolExecutor(4) as pool:
            answers = [pool.submit(visitor.http.post, action, **options) for _ in range(4)]
        (only,) = {(it.status_code, it.headers.get("Location"), it.text) for it in (each.result() for each in answers)}
        assert only[0] in (200, 303), path
    admin.submit(page, "upload", {"mode": "append"}, {"files": ("log.txt", b"c\n")})
    assert team.admin.files.read("log.txt") == b"a\nb\nc\n" and len(team.admin.datapoints.ls()) == 1


def test_a_refused_form_can_be_sent_again_and_a_token_is_repeated_to_nobody_else(team):
    ann = Visitor.of(team, "ann")
    page = ann.get("/datapoints/add")
    assert ann.submit(page, "save", {"title": "Child", "parent": "Parent"}).is_error
    team.ann.datapoints.add("catalog", "Parent")
    assert "Added the dataset" in text(ann.submit(page, "save", {"title": "Child", "parent": "Parent"}))
    secret = re.search(r"kgl_[\w-]+", ann.submit(page := ann.get("/admin"), "token").text)[0]
    for token in (team.tokens["bob"], "kgl_revoked"):
        ann.http.cookies.set("kglake_session", token, "127.0.0.1")
        assert secret not in ann.submit(page, "token").text


def test_a_reload_after_a_restart_does_nothing_and_an_unsent_form_still_works(home):
    with Server(home) as server:
        visitor = Visitor(server)
        visitor.submit(page := visitor.get("/datapoints/add"), "save", {"title": "Before"})
    with Server(home) as server, Lake.open(home) as lake:
        visitor.http.base_url = server.url
        assert "already been sent" in text(visitor.submit(page, "save", {"title": "Before"}))
        visitor.submit(page, "save", {"title": "After"})
        assert sorted(each.title for each in lake.datapoints.ls()) == ["After", "Before"]
