"""In a browser and with real receivers: a bad file lands, an owner is told once, and no crash loses that."""

import os
import threading

from playwright.sync_api import expect

from kglake import Lake
from tests.alerts.receivers import Hooks, MailServer, hook
from tests.harness import Folder, Server, wait_for
from tests.health.loads import land, make_warehouse, orders

ORDERS, OWNER = "lake/<b>orders.csv", "sales@example.org"
FAILING = f"Failing: {ORDERS}, which puts 4 more at risk"


def test_an_owner_gets_one_message_through_an_outage_and_a_kill(visit, home, tmp_path):
    files = Folder(tmp_path / "files")
    with Hooks() as hooks, MailServer() as mail, Lake.open(home) as lake:

        def load(content, days_ago=0):
            land(files, "<b>orders.csv", content, days_ago)
            lake.ingest(files.path, name="lake")

        for days_ago in range(8, 0, -1):
            load(orders(30 + days_ago % 3), days_ago)
        make_warehouse(lake, ORDERS)
        lake.owners.add("dashboard://sales", OWNER)
        hook(lake, "dead")
        environment = os.environ | hooks.variables("dead", "own") | mail.variables | {"KGLAKE_ALERT_SECONDS": "600"}
        hooks.gates["dead"], hooks.statuses["dead"] = threading.Event(), 500
        mail.stop()
        with Server(home, env=environment) as server:
            page = visit(server, "/admin/destinations")
            for label, value in {"Name": "own", "Recipient": "Finance", "with the URL": "OWN_URL"}.items():
                page.locator(".field", has=page.locator("span", has_text=label)).locator("input").fill(value)
            page.get_by_role("button", name="Save").click()
            expect(page.get_by_role("alert")).to_contain_text("needs secret_env")
            page.get_by_label("Variable with the secret").fill("HOOK_SECRET")
            page.get_by_role("button", name="Save").click()
            page.get_by_role("button", name="Test own").click()
            expect(page.locator("main")).to_contain_text("took the test message")
            page.goto("/resource?ref=db://w/totals")
            page.get_by_role("link", name="Follow", exact=True).click()
            page.get_by_label("Follower").fill("finance")
            page.get_by_role("button", name="Follow", exact=True).click()
            expect(page.get_by_role("row").nth(1)).to_contain_text("db://w/totals")

            load(orders(1))
            wait_for(lambda: hooks.ids("dead") and len(hooks.ids("own")) == 2)  # while `dead` has not answered
            wait_for(lambda: [it.problem for it in lake.alerts.ls()[0].deliveries if it.time].count(None) == 1)
            wait_for(lambda: any(it.problem for it in lake.alerts.ls()[0].deliveries))
            page.goto("/resource?ref=dashboard://sales")
            expect(page.locator(".notice.warning")).to_contain_text(f"at risk. Root cause: {ORDERS}, row count: shrunk")
            page.get_by_role("link", name="Alerts").click()
            expect(page.get_by_role("row", name=OWNER)).to_contain_text("waiting: the mail server cannot be reached")
            page.wait_for_load_state()
            page.close()
            server.process.kill()
            server.process.wait()

        del hooks.statuses["dead"]
        hooks.gates.pop("dead").set()
        with Server(home, env=environment) as server:
            wait_for(lambda: hooks.titles("dead"))
            mail.start()
            (letter,) = wait_for(lambda: mail.to(OWNER))
            assert letter["Subject"] == FAILING and "At risk: dashboard://sales, " in letter.get_content()
            assert hooks.ids("dead")[0] == hooks.ids("dead")[1]
            page = visit(server, letter.get_content().split()[-1])
            expect(page.locator("h1")).to_have_text(f"Health of {ORDERS}")

            load(orders(31))
            wait_for(lambda: lake.alerts.ls()[0].ended and not lake.alerts.ls(unsent=True))
            both = [FAILING, f"Cleared: {ORDERS}"]
            assert mail.subjects(OWNER) == hooks.titles("dead") == hooks.titles("own")[1:] == both
            page.goto("/resource?ref=dashboard://sales")
            expect(page.locator(".notice.warning")).to_have_count(0)
            page.goto("/alerts")
            expect(page.get_by_role("heading", level=2)).to_have_text(f"Cleared: {ORDERS} sent")
            page.get_by_role("link", name="Following").click()
            page.get_by_role("button", name="Stop following").click()
            expect(page.locator("main")).to_contain_text("Nothing is followed yet")
            page.wait_for_load_state()
            page.close()
            assert "s3cret" not in server.log
