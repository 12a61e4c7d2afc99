"""Signing in, and the defences that all pages share."""

from playwright.sync_api import expect


def test_a_shared_address_asks_to_sign_in_and_then_opens(team, visit):
    team["ann"].users.password("a long password")
    page = visit(team.server, "/?from=a-link")
    for label, value in (("Name", "ann"), ("Password", "not the password"), ("Tenant", team.tenant)):
        page.get_by_label(label).fill(value)
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("password is wrong")
    page.get_by_label("Password").fill("a long password")
    page.keyboard.press("Enter")
    expect(page).to_have_url(f"{team.server.url}/?from=a-link")
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("status")).to_have_text("You are signed out.")
    assert page.goto("/").status == 401


def test_a_form_needs_its_token_and_a_page_allows_only_our_own_scripts(server):
    refused = server.http.post("/sign-out", headers={"Accept": "text/html"})
    assert refused.status_code == 403 and "did not come from one of" in refused.text
    policy = server.http.get("/").headers["Content-Security-Policy"]
    assert "script-src 'self';" in policy and "unsafe" not in policy
    missing = server.http.get("/no/<script>", headers={"Accept": "text/html"})
    assert (missing.status_code, missing.headers["Content-Type"]) == (404, "text/html; charset=utf-8")
