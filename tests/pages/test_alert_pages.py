"""In a browser and with real receivers: a bad file lands, an owner is told once, and no crash loses that."""

import os
import threading
import time

from playwright.sync_api import expect

from kglake import Lake
from tests.alerts.receivers import Hooks, MailServer, hook
from tests.harness import Folder, Server, wait_for
from tests.health.loads import land, make_warehouse, orders
from tests.pages.menu import choose
from tests.pages.visitor import Visitor, text

ORDERS, OWNER = "lake/<b>orders.csv", "sales@example.org"
FAILING = f"Failing: {ORDERS}, which puts 4 more at risk"


def test_an_owner_gets_one_message_through_an_outage_and_a_kill(visit, home, tmp_path):
    files = Folder(tmp_path / "files")
    with Hooks() as hooks, MailServer() as mail, Lake.open(home) as lake:

        def load(content, days_ago=0):
            land(files, "<b>orders.csv", content, days_ago)
            lake.ingest(files.path, name="lake")

        def wait_until(condition):
            """Asking the server without a pause would slow its sending down."""
            wait_for(lambda: condition(lake.alerts.ls()[0]) or time.sleep(0.2))

        for days_ago in range(8, 0, -1):
            load(orders(30 + days_ago % 3), days_ago)
        make_warehouse(lake, ORDERS)
        lake.owners.add("dashboard://sales", OWNER)
        hook(lake, "dead")
        environment = os.environ | hooks.variables("dead", "own") | mail.variables | {"KGLAKE_ALERT_SECONDS": "600"}
        hooks.gates["dead"], hooks.statuses["dead"] = threading.Event(), 500
        mail.stop()
        with Server(home, env=environment) as server:
            user = Visitor(server)
            values = {"name": "own", "recipient": "Finance", "url_env": "OWN_URL"}
            form = user.submit(user.get("/admin/destinations"), "save", values)
            assert "needs secret_env" in text(form)
            form = user.submit(form, "save", {"secret_env": "HOOK_SECRET"})
            assert "took the test message" in text(user.submit(form, "test", name="own"))
            form = user.follow(user.get("/resource", ref="db://w/totals"), "Follow")
            assert "finance follows db://w/totals" in text(user.submit(form, "follow", {"follower": "finance"}))

            load(orders(1))
            wait_for(lambda: hooks.ids("dead") and len(hooks.ids("own")) == 2)  # while `dead` has not answered
            wait_until(lambda alert: {it.state for it in alert.deliveries if it.time} == {"sent", "waiting"})
            assert f"{OWNER} waiting: the mail server cannot be reached" in text(user.get("/alerts"))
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
            user = Visitor(server)
            assert f"Health of {ORDERS}" in text(user.get(letter.get_content().split()[-1]))
            page = visit(server, "/resource?ref=dashboard://sales")
            expect(page.locator(".notice.warning")).to_contain_text(f"at risk. Root cause: {ORDERS}, row count: shrunk")

            load(orders(31))
            wait_until(lambda alert: alert.ended and alert.state == "sent")
            both = [FAILING, f"Cleared: {ORDERS}"]
            assert mail.subjects(OWNER) == hooks.titles("dead") == hooks.titles("own")[1:] == both
            page.reload()
            expect(page.locator(".notice.warning")).to_have_count(0)
            choose(page, "Alerts")
            expect(page.get_by_role("heading", level=2)).to_have_text(f"Cleared: {ORDERS} sent")
            page.wait_for_load_state()
            page.close()
            assert "Nothing is followed yet" in text(user.submit(user.get("/following"), "unfollow"))
            assert "s3cret" not in server.log
