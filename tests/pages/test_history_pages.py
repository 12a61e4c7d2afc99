"""A newcomer edits without accounts, is asked who they are, and finds the change in history."""

from datetime import timedelta
from zoneinfo import ZoneInfo

from playwright.sync_api import expect

from kglake import Lake
from tests.pages.visitor import Visitor, text

ZONE = "Pacific/Kiritimati"


def test_the_browser_asks_once_and_history_tells_of_the_edit(server, visit):
    with Lake.connect(server.url, actor="ada") as lake:
        table = lake.files.upload(("customers.csv", b"email\na\n"))[0].path
        lake.tags.add(table, "gold")
        page = visit(server, f"/resource?ref={table}", is_new=True, timezone_id=ZONE)
        question = page.get_by_role("dialog", name="Who is editing?")

        def tag(name):
            adder = page.locator(".adder", has_text="+ Tag")
            if not (box := adder.get_by_role("textbox")).is_visible():
                adder.locator("summary").click()
            box.fill(name)
            box.press("Enter")

        tag("finance")
        question.get_by_role("button", name="Cancel").click()
        assert len(lake.history()) == 2
        tag("finance")
        question.get_by_label("Your name").fill("   ")
        page.keyboard.press("Enter")
        expect(question.get_by_role("alert")).to_contain_text("Give a name")
        question.get_by_label("Your name").fill("María <b>López")
        page.keyboard.press("Enter")
        expect(page.get_by_role("link", name="finance", exact=True)).to_be_visible()
        tag("sales")
        expect(page.get_by_role("link", name="sales", exact=True)).to_be_visible()
        commits = lake.history()
        assert [each.actor for each in commits] == ["María <b>López"] * 2 + ["ada"] * 2

    page.goto("/history")
    page.get_by_label("Table, file or field").fill("CUSTOM")
    page.get_by_label("Changed by").fill("lopez")
    days = [each.time.astimezone(ZoneInfo(ZONE)).date() for each in commits]
    page.get_by_label("On or after").fill(str(days[-1]))
    page.get_by_label("Before", exact=True).fill(str(days[0] + timedelta(days=1)))
    page.get_by_role("button", name="Show changes").click()
    expect(page.locator(".summary li")).to_have_text([f"tagged {table} as sales", f"tagged {table} as finance"])
    expect(page.locator("ins").first).to_be_hidden()
    page.get_by_label("Before", exact=True).fill(str(days[-1]))
    page.get_by_role("button", name="Show changes").click()
    expect(page.get_by_text("There are no such changes.")).to_be_visible()

    for side, number in (("Before", 0), ("After", 1)):
        page.goto(f"/history?ref={table}")
        page.get_by_role("link", name=side, exact=True).first.click()
        notice = page.locator(".notice", has_text=f"as it was just {side.lower()} María <b>López’s change of")
        expect(notice.locator("time")).to_have_attribute("datetime", commits[0].time.isoformat())
        expect(page.get_by_role("main").get_by_text("sales", exact=True)).to_have_count(number)


def test_the_name_can_be_changed_without_a_script_and_a_bad_one_is_not_kept(server):
    visitor = Visitor(server)
    form = visitor.get("/editor")
    assert visitor.submit(form, "", {"name": "a\u202eb"}, name=_offered(form)).status_code == 400
    assert "Editing as Bo; Jr" in text(visitor.submit(form, "", {"name": " Bo;  Jr "}, name=_offered(form)))
    assert server.http.get("/history", headers={"Cookie": "kglake_actor=%00"}).status_code == 200
    assert visitor.get("/history?after=soon").status_code == 400
    assert visitor.get("/history?after=2020-01-01&zone=../nowhere").status_code == 200


def _offered(form):
    return form.text.partition('name="name" value="')[2].partition('"')[0]


def test_with_accounts_nobody_is_asked_and_a_cookie_names_nobody(team):
    ann = Visitor.of(team, "ann")
    assert "editor" not in ann.get("/").text and ann.get("/editor").status_code == 403
    table = team.ann.files.upload(("a.csv", b"x\n1\n"))[0].path
    cookie = {"Cookie": "kglake_actor=bob"}
    assert team.http("ann", "POST", "/api/v1/tags/add", cookie, json={"ref": table, "tags": ["a"]}).is_success
    assert team.ann.history(limit=1)[0].actor == "ann"
