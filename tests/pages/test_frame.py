"""Signing in, the menu, and the defences that all pages share."""

from playwright.sync_api import expect

from tests.pages.menu import choose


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


def test_the_menu_works_by_keyboard_and_on_a_phone_without_scripts(server, visit):
    page = visit(server)
    menu = page.get_by_role("navigation", name="Sections")
    expect(menu.locator("summary")).to_have_text(["Browse", "Manage", "Govern", "Query"])
    browse, entries = menu.locator("summary").first, menu.get_by_role("list").get_by_role("link")
    browse.press("Enter")
    expect(menu.get_by_role("listitem")).to_contain_text(["Topics Tables by subject", "Folders", "Glossary"])
    page.keyboard.press("Tab")
    page.keyboard.press("Escape")
    expect(entries).to_have_count(0)
    expect(browse).to_be_focused()
    for key in ("Enter", "Tab", "Tab", "Tab", "Tab"):
        page.keyboard.press(key)
    expect(entries).to_have_count(0)
    for key in ("Tab", "Enter", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(menu.locator(".current summary")).to_have_text("Govern")

    phone = visit(server, java_script_enabled=False, viewport={"width": 360, "height": 700})
    headings = phone.get_by_role("navigation", name="Sections").locator("summary").all()
    assert len({each.bounding_box()["y"] for each in headings}) == 1
    for each in headings:
        each.click()
        box = phone.get_by_role("navigation", name="Sections").get_by_role("list").bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 360
    choose(phone, "Glossary")
    expect(phone).to_have_url(f"{server.url}/glossary")
