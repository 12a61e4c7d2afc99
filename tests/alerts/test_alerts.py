"""What raises an alert, who is told, and that nothing is lost or repeated."""

import html
import io
import json
import ssl
import threading
from datetime import UTC, datetime
from urllib.parse import quote

import pytest
import trustme
from aiosmtpd.smtp import AuthResult
from click.testing import CliRunner

from kglake import InvalidInputError, Lake, NotFoundError, RefusedError, UnavailableError
from kglake.cli import command
from kglake.features.alerts import channels
from kglake.features.alerts.destinations import Destination
from kglake.features.alerts.messages import Message
from kglake.features.alerts.settings import AlertSettings
from tests.alerts.receivers import SECRET, MailServer, hook
from tests.harness import Folder, insert, wait_for
from tests.health.loads import dataset, event, make_warehouse, orders, send
from tests.warehouse.designs import change, define, edit
from tests.warehouse.test_answers import DESIGN, NO_FILMS, SOURCE

ORDERS, GOOD, BROKEN = "lake/orders.csv", orders(3), orders(3, columns=("id", "note"))
BREAKING = f"Breaking change in {ORDERS}, which puts 3 more at risk"


@pytest.fixture
def load(lake, tmp_path):
    files = Folder(tmp_path / "files")

    def load(content, *names, into=lake):
        for name in names or ["orders.csv"]:
            files.write(name, content)
        into.ingest(files.path, name="lake")

    load(GOOD)
    make_warehouse(lake)
    return load


def deliveries(lake):
    return {(each.recipient, each.state) for each in lake.alerts.ls()[0].deliveries}


def assertion(lake, tmp_path, table, *, passes):
    facet = {"assertions": [{"assertion": "fresh", "success": passes}]}
    checked = {"namespace": "db://w", "name": table, "inputFacets": {"dataQualityAssertions": facet}}
    send(lake, tmp_path, event(inputs=[checked]))


def test_one_cause_gives_each_owner_and_follower_one_message_and_one_more_when_it_clears(
    lake, load, hooks, mail, tmp_path, home
):
    lake.owners.add("dashboard://sales", "dash@example.org", "nobody@example.org", "far@example.com", "Sales")
    lake.owners.add("db://w/notes", "notes@example.org")
    lake.owners.add("lake", "dash@example.org", "Platform")
    lake.tags.nest("revenue", "money")
    lake.tags.add("db://w/totals#total", "revenue")
    lake.follows.add(tag="Money", follower="money@example.org")
    lake.follows.add("db://w/staged#id", follower="ids@example.org")
    assert "no e-mail address" in lake.follows.add("db://w/staged").warnings[0]
    hook(lake, "own", "platform")
    assert lake.alerts.send().sent == 0

    load(BROKEN)
    report = lake.alerts.send()
    assert (report.raised, report.sent, report.errors) == (1, 3, ()) and "with 550" in report.warnings[0]
    assert mail.subjects("dash@example.org") == mail.subjects("money@example.org") == hooks.titles("own") == [BREAKING]
    assert not mail.to("notes@example.org") + mail.to("ids@example.org") + mail.to("far@example.com")
    (alert,) = hooks.letters("own")[0]["alerts"]
    assert (alert["kind"], alert["refs"], alert["ended"]) == ("breaking change", [f"{ORDERS}#amount"], None)
    assert set(alert["affected"]) == {"dashboard://sales", "db://w/staged", "db://w/totals"}
    assert "At risk: dashboard://sales, db" in mail.to("dash@example.org")[0].get_content()
    assert deliveries(lake) == {
        *((name, "sent") for name in ("Platform", "dash@example.org", "money@example.org")),
        *((name, "not sent") for name in ("Sales", "ada", "far@example.com")),
        ("nobody@example.org", "waiting"),
    }

    # A test that fails downstream is the same cause. Neither a revert nor a lost cache sends anything again.
    assertion(lake, tmp_path, "totals", passes=False)
    assert lake.alerts.send().sent == 0 and lake.alerts.ls()[0].details[1].startswith("Downstream, db://w/totals")
    record = {each.message.split()[0]: each.id for each in lake.history(by="kglake", changes=False)}
    assert [lake.revert(record[each], force=True).commit for each in ("Raise", "Note", "Update")] == [None] * 3
    assert not set(record.values()) & {each.id for each in lake.history(changes=False)}
    assert not [each for each in lake.feed().events if "alert" in each.message]
    size = (home / "commits.log").stat().st_size
    (home / "cache/alerts").unlink()
    assert lake.alerts.send().sent == 0 and (home / "commits.log").stat().st_size == size

    # One who can be reached only now is told of what is still open.
    hook(lake, "team", "Sales")
    assert lake.alerts.send().sent == 1 and hooks.titles("team") == [BREAKING]
    load(GOOD)
    lake.alerts.send()
    own = ["Failing: db://w/totals, which puts 1 more at risk"]
    assert hooks.titles("team") == mail.subjects("money@example.org") == [BREAKING, f"Cleared: {ORDERS}", *own]
    lake.findings.mute("db://w/totals")
    hook(lake, "ops")
    lake.alerts.send()
    assert hooks.titles("team")[3:] == ["Muted: db://w/totals"] and hooks.titles("ops") == []
    assert lake.check().ok
    assert not [path for path in home.rglob("*") if path.is_file() and b"s3cret" in path.read_bytes()]
    assert not lake.query(f"ASK {{ GRAPH ?g {{ ?s ?p ?o }} FILTER(REGEX(STR(?o), 's3cret|{SECRET}')) }}")


def test_nothing_is_lost_while_a_receiver_is_down_or_between_two_looks(lake, load, hooks, mail, tmp_path, home):
    lake.owners.add(ORDERS, "own@example.org")
    hook(lake, "ops")
    hooks.statuses["ops"] = 307
    mail.stop()
    load(BROKEN)
    assert lake.alerts.send().errors == (
        "Alerts for e-mail wait, since the mail server cannot be reached.",
        "Alerts for ops wait, since it answered 307, and a redirect is never followed.",
    )
    size = (home / "commits.log").stat().st_size
    assert lake.alerts.send().errors and (home / "commits.log").stat().st_size == size
    assert len(hooks.tried) == len(hooks.ids("ops")) == 2 and len(set(hooks.ids("ops"))) == 1
    assert [each.state for each in lake.alerts.ls(unsent=True)] == ["waiting"]

    lake.purge("orders", force=True)
    lake.backup(tmp_path / "backup")
    mail.start()
    with Lake.open(tmp_path / "restored") as restored:
        restored.restore(tmp_path / "backup")
        del hooks.statuses["ops"]
        report = restored.alerts.send()
        assert (report.raised, report.sent) == (0, 2) and restored.alerts.ls(unsent=True) == ()
    assert hooks.titles("ops")[0].endswith(".csv, which puts 3 more at risk") and "orders" not in str(hooks.taken)


def test_what_came_and_went_is_told_and_many_alerts_are_one_digest(lake, load, hooks, home, monkeypatch):
    names = [f"t{number}.csv" for number in range(5)]
    load(GOOD, *names)
    lake.tags.add(f"{ORDERS}#note", "pii")
    load(BROKEN, *names)
    hook(lake, "ops")
    assert lake.alerts.send().sent == 1  # of the past, only what is still so
    assert [each["refs"] for each in hooks.letters("ops")[0]["alerts"]].count(["lake/t0.csv#amount"]) == 1
    assert hooks.titles("ops")[0].startswith("5 alerts. Breaking change in lake/t")

    load(BROKEN)
    load(GOOD)
    assert lake.alerts.send().sent == 1 and hooks.titles("ops")[1:] == [f"Cleared: {ORDERS}"]
    (alert,) = hooks.letters("ops")[1]["alerts"]
    assert "breaking change" in alert["details"][0] and "dashboard://sales" in alert["affected"]
    assert lake.alerts.send().sent == 0 and len(lake.alerts.ls()) == 6
    with Lake.open(home, settings={"alert_days": 1e-6}) as later:
        wait_for(lambda: later.alerts.send() and len(later.alerts.ls()) == 5)

        monkeypatch.setattr("kglake.features.alerts.deliveries._WEBHOOK_BYTES", 1000)
        hook(later, "own")
        later.alerts.send()
        sizes = [len(each["alerts"]) for each in hooks.letters("own")]
        assert sum(sizes) == 5 and 1 < max(sizes) < 5


def test_a_second_tool_on_the_same_table_is_the_same_cause_and_a_second_fault_is_not(lake, load, hooks, tmp_path):
    hook(lake, "ops")
    assertion(lake, tmp_path, "notes", passes=False)
    lake.alerts.send()
    with lake.run("count") as run:
        run.measure("db://w/notes", errors=1)
    lake.alerts.send()
    assert hooks.titles("ops") == ["Failing: db://w/notes"] and len(lake.alerts.ls()[0].details) == 2
    for content in (BROKEN, orders(3, columns=("note",))):
        load(content)
        assert lake.alerts.send().sent == 1


def test_breaches_reviews_and_sensitive_tags(lake, load, hooks, mail):
    lake.owners.add("db://w/notes", "notes@example.org")
    lake.follows.add(tag="pii", follower="dpo@example.org")
    lake.schemas.set("rules", {"policies": {"no-pii": {"never": {"tag": "pii"}}}})
    edit(lake, SOURCE)
    define(lake, DESIGN)
    hook(lake, "ops")
    lake.tags.add(f"{ORDERS}#id", "key")
    assert lake.alerts.send().raised == 0
    lake.tags.add(f"{ORDERS}#note", "pii")
    change(lake, remove=NO_FILMS)
    assert lake.alerts.send().raised == 3
    assert sorted(hooks.titles("ops")) == [
        "Review 1 of the warehouse dw waits for a decision",
        "Sensitive data has reached 2 places: pii",
        "The policy no-pii of rules is broken in 2 places",
    ]
    assert sorted(mail.subjects("dpo@example.org")) == sorted(hooks.titles("ops"))[1:]
    assert sorted(mail.subjects("notes@example.org")) == [
        "Sensitive data has reached db://w/notes#note: pii",
        "The policy no-pii of rules is broken in db://w/notes",
    ]
    lake.warehouses.approve("dw", 1)
    lake.tags.remove(f"{ORDERS}#note", "pii")
    assert lake.alerts.send().sent == 0
    assert {each.kind for each in lake.alerts.ls() if each.ended} == {"breach", "review"}


def test_a_message_holds_only_what_its_reader_may_see_when_it_is_sent(lake, home, hooks, mail, tmp_path):
    tokens = {"admin": lake.accounts.enable().admin.token}

    def account(name):
        return Lake.open(home, token=tokens[name])

    files = Folder(tmp_path / "files")
    files.write("secret.csv", GOOD)
    with account("admin") as admin:
        for name in ("ann", "bob", "cy"):
            tokens[name] = admin.users.add(name).token
            admin.users.contact(f"{name}@example.org", name)
        admin.groups.add("crew", "bob", contact="crew@example.org")
        admin.groups.add("mixed", "bob", "cy", contact="mixed@example.org")
        admin.groups.add("plain", "ann", "bob", contact=hooks.url)
        admin.ingest(files.path, name="lake")
        make_warehouse(admin, "lake/secret.csv")
        admin.directories.add("closed")
        for name, rights in {"crew": "r", "mixed": "r", "cy": "none", "ann": "r"}.items():
            admin.access.grant("closed", name, rights)
        admin.access.place("lake", "closed")
        admin.owners.add("dashboard://sales", "crew", "mixed", "plain", "bob", "out@example.org")
        admin.owners.add("lake", "cy")
        with pytest.raises(RefusedError):
            hook(admin, "ops")
    hook(lake, "open")
    hook(lake, "ops", "admin", everything=True)
    mail.stop()
    files.write("secret.csv", BROKEN)
    lake.ingest(files.path, name="lake")
    lake.alerts.send()
    lake.access.revoke("closed", "ann")
    mail.start()
    lake.alerts.send()

    def heard(name):
        return [each.partition(",")[0] for each in mail.subjects(f"{name}@example.org")]

    full, vague = ["Breaking change in lake/secret.csv"], ["At risk: dashboard://sales"]
    assert heard("bob") == heard("crew") == full and heard("cy") == []
    assert heard("ann") == heard("mixed") == heard("out") == vague
    assert hooks.titles("open") == ["At risk: 3 tables"] and "secret.csv" in hooks.titles("ops")[0]
    assert ("cy", "not sent") in deliveries(lake) and {path for path, *_ in hooks.tried} == {"open", "ops"}

    # A second hidden cause is not told, or the causes could be counted.
    files.write("secret.csv", orders(3, columns=("note",)))
    lake.ingest(files.path, name="lake")
    assert lake.alerts.send().raised == 1 and heard("out") == vague
    files.write("secret.csv", GOOD)
    lake.ingest(files.path, name="lake")
    lake.alerts.send()
    assert heard("out") == [*vague, "No longer at risk: dashboard://sales"]
    assert "secret" not in str(
        [it.as_string() for name in ("ann", "mixed", "out") for it in mail.to(f"{name}@example.org")]
    )
    assert "secret" not in str(hooks.bodies("open"))

    # A tag that comes from what is hidden is told, and so is a breach, but not where they come from.
    lake.schemas.set("rules", {"policies": {"no-pii": {"never": {"tag": "pii"}}}})
    lake.ingest(Folder(tmp_path).write("copy.csv", "text\nx\n"))
    insert(lake, "<urn:kglake:resource:copy.csv#text> kgl:derivedFrom <urn:kglake:resource:lake/secret.csv#note>")
    lake.owners.add("copy.csv", "new@example.org")
    lake.owners.add("lake", "new@example.org")
    lake.tags.add("lake/secret.csv#note", "pii")
    lake.owners.add("copy.csv", "ann")
    hook(lake, "own", "ann")
    hooks.statuses["own"] = 503
    lake.alerts.send()
    assert sorted(heard("new")) == [
        "Sensitive data has reached copy.csv#text: pii",
        "The policy no-pii of rules is broken in copy.csv",
    ]
    assert "secret" not in str([each.get_content() for each in mail.to("new@example.org")])
    # A breach that is mended while the receiver is down is still told, as far as its reader had seen it.
    lake.schemas.remove("rules")
    del hooks.statuses["own"]
    lake.alerts.send()
    assert "Mended: the policy no-pii of rules was broken in copy.csv" in hooks.titles("own")
    assert "secret" not in str(hooks.bodies("own"))
    with account("bob") as bob:
        first = bob.alerts.ls()[-1]
        assert "dashboard://sales" in first.affected
        assert {each.via for each in first.deliveries} == {
            None,
            *(f"{it}@example.org" for it in ("bob", "crew", "mixed")),
        }
        assert {("cy", "not sent"), (None, "sent")} <= {(each.recipient, each.state) for each in first.deliveries}
        assert not any(each.problem for each in first.deliveries)
        bob.follows.add("lake/secret.csv", follower="crew")
        bob.follows.add(tag="secret-word")
    with account("ann") as ann:
        assert ann.follows.ls() == () and len(ann.alerts.ls()) == 2 and "secret" not in str(list(ann.alerts.ls()))
        assert not [each for each in ann.history() if "alert" in each.message or "Follow" in each.message]
        assert not ann.history(by="kglake") and not [each for each in ann.feed().events if "alert" in each.message]
        with pytest.raises(NotFoundError):
            ann.follows.add("lake/secret.csv")
        with pytest.raises(RefusedError):
            ann.follows.add("db://w/notes", follower="crew")
    with account("admin") as admin:
        assert list(map(str, admin.follows.ls())) == ["crew follows lake/secret.csv"]

        # A file that leaves a restricted folder waits for an admin.
        admin.users.contact("admin@example.org")
        files = Folder(tmp_path / "more")
        files.write("hr/pay.csv", "person,salary\n1,10\n")
        files.write("hr/rest.csv", "a\n1\n")
        admin.ingest(files.path)
        admin.access.place("more/hr", "closed")
        files.move("hr/pay.csv", "pay.csv")
        admin.ingest(files.path)
        assert admin.alerts.send().raised == 1
        assert heard("admin") == ["Waiting for an admin to release it: more/pay.csv"]

        # The group may read what everyone may, but bob may not, so its shared address is not used.
        admin.directories.add("drop")
        admin.access.grant("drop", "everyone", "r")
        admin.access.grant("drop", "bob", "w")
        admin.groups.add("crew", "ann")
        admin.access.place("more/hr", "drop")
        admin.owners.add("more/hr", "crew")
        mail.mails.clear()
        admin.tags.add("more/hr/rest.csv#a", "pii")
        admin.alerts.send()
        assert "rest.csv" in str(heard("ann")) and "rest.csv" not in str(heard("crew") + heard("bob"))


def test_odd_rdf_holds_up_no_alert(lake, load, hooks):
    hook(lake, "ops")
    shapes = b"<urn:x:s> sh:targetSubjectsOf <urn:x:p> ; sh:targetObjectsOf <urn:x:p> ; sh:class <urn:x:C> ."
    insert(lake, "[] :p 'a:b' . :a :p 1 . <urn:kglake:resource:lake/orders.csv> kgl:owner :someone .")
    lake.schemas.set("odd", io.BytesIO(b"@prefix sh: <http://www.w3.org/ns/shacl#> . " + shapes))
    result = f"<urn:kglake:check:1> kgl:checkStatus 'failed' ; dqv:computedOn <urn:kglake:resource:{ORDERS}>"
    insert(lake, f"{result} ; kgl:checkedField 'text'")
    report = lake.alerts.send()
    assert (report.raised, report.sent, report.warnings) == (2, 2, ())
    assert {ORDERS, "urn:x:a"} <= {ref for each in hooks.letters("ops") for ref in each["alerts"][0]["refs"]}


def test_names_stay_text_in_every_form(lake, hooks, mail, tmp_path, monkeypatch):
    name = "<!channel> <at>ann<at> [a](b) =?utf-8?q?=0ABcc:x@example.org?=\r\nBcc: y@example.org {{{DATE(0)}}"
    monkeypatch.setenv("OWN_URL", hooks.url.replace("http", "json") + "/own")
    for kind, variable in {"slack": "SLACK_URL", "teams": "TEAMS_URL", "apprise": "OWN_URL"}.items():
        lake.destinations.set(kind, kind, url_env=variable)
    lake.destinations.set("box", "email", address="box@example.com")
    facet = {"assertions": [{"assertion": name, "success": False}]}
    files = Folder(tmp_path / "files")
    send(lake, tmp_path, event(inputs=[dataset("s.t") | {"inputFacets": {"dataQualityAssertions": facet}}]))
    assert lake.alerts.send().sent == 4
    for content in (GOOD, BROKEN):
        files.write(f"{name}.csv", content)
        lake.ingest(files.path, name="lake")
    assert lake.alerts.send().sent == 4
    for recipients, each in mail.mails:
        assert recipients == ["box@example.com"] and not each["Bcc"] and not each.defects
        assert each.get_content_type() == "text/plain" and "<!channel> <at>ann<at>" in each.get_content()
    assert "= ?utf-8?q?=0ABcc:x@example.org?= Bcc: y" in mail.mails[1][1]["Subject"]
    for slack, teams, other in zip(*map(hooks.bodies, ("slack", "teams", "own")), strict=True):
        assert "<" not in json.dumps(slack) and {each["text"]["type"] for each in slack["blocks"]} == {"plain_text"}
        card = teams["attachments"][0]["content"]
        assert {each["type"] for each in card["body"]} == {"RichTextBlock"} and "{{" not in json.dumps(card["body"])
        assert "[a](b)" in slack["blocks"][1]["text"]["text"] and "[a](b)" in card["body"][1]["inlines"][0]["text"]
        assert "channel" in other["message"] and not set("<[@") & set(other["title"] + other["message"])


@pytest.mark.parametrize("sign", ["&", "字", "🙂"])
def test_long_messages_fit_what_slack_and_teams_take(sign, hooks):
    """The limits are those of Slack's Block Kit reference, and of Microsoft's page on incoming webhooks."""
    link, now = f"https://catalog.example.org/findings?ref={quote(sign * 3000)}", datetime.now(UTC)
    message = Message("1", "finding", sign * 999, (sign * 999,) * 21, (), (sign * 999,), link, now, None)
    for kind in ("slack", "teams"):
        letter = channels.Letter("1", [message], "https://catalog.example.org")
        channels.send(AlertSettings(), Destination(kind, kind, url_env=f"{kind.upper()}_URL"), letter)
    header, section, link = (each["text"]["text"] for each in hooks.bodies("slack")[0]["blocks"])
    assert len(header.encode("utf-16-le")) <= 2 * 150 and len(section.encode("utf-16-le")) <= 2 * 3000
    assert set(html.unescape(header)) == {sign, "…"} and link == "<https://catalog.example.org/alerts|Open in kglake>"
    assert len(hooks.taken[1][2]) < 28_000


def test_a_mail_server_is_verified_and_signed_in_to(home, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")

    def check(server, session, envelope, mechanism, data):
        return AuthResult(success=(data.login, data.password) == (b"me", b"p@ss"), handled=False)

    with MailServer(tls_context=context, require_starttls=True, authenticator=check, auth_required=True) as mail:
        url = f"smtp://me:p%40ss@127.0.0.1:{mail.port}?starttls=yes"
        with Lake.open(home, settings=mail.settings | {"smtp_url": url, "alert_seconds": 600}) as lake:
            lake.destinations.set("box", "email", address="box@example.org")
            with pytest.raises(UnavailableError, match="certificate is not trusted"):
                lake.destinations.test("box")
            monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.pem"))
            lake.destinations.test("box")
        assert mail.subjects("box@example.org") == ["A test from kglake"]


def test_a_silent_receiver_holds_up_no_other_process_and_is_sent_to_once(lake, load, hooks, home):
    hook(lake, "ops")
    load(BROKEN)
    hooks.gates["ops"] = gate = threading.Event()
    with Lake.open(home) as other:
        (thread := threading.Thread(target=lake.alerts.send)).start()
        try:
            wait_for(lambda: hooks.tried)
            hook(other, "own")
            report = other.alerts.send()
            assert report.sent == 1 and "Alerts for ops are being sent already" in report.warnings[0]
        finally:
            gate.set()
            thread.join()
        assert other.alerts.send().sent == 0
    assert sorted(name for name, *_ in hooks.tried) == ["ops", "own"]


def test_apply_and_the_shell_do_it_all_without_a_server(home, hooks, mail, tmp_path, monkeypatch):
    def shell(*words, status=0):
        done = CliRunner().invoke(command, [*map(str, words), "--home", str(home)], standalone_mode=status == 0)
        assert done.exit_code == status, done.output
        return done.output if status == 0 else str(done.exception)

    files, config = Folder(tmp_path / "files"), tmp_path / "kglake.yaml"
    files.write("orders.csv", GOOD)
    text = """
name: platform
sources: {lake: files}
tags: {"lake/orders.csv#note": pii}
alerts:
  Ops: {kind: webhook, url_env: OPS_URL, secret_env: HOOK_SECRET}
follows:
  dpo@example.org: {tags: [pii], refs: lake}
"""
    config.write_text(text)
    assert "alerts Ops" in shell("apply", config, "--dry-run")
    shell("apply", config)
    with Lake.open(home) as lake:
        assert {each.action for each in lake.apply(config).steps} == {"keep"} and not hooks.tried + mail.mails
        files.write("orders.csv", BROKEN)
        hooks.statuses["ops"] = 503
        assert lake.apply(config).steps[-1].errors == ("Alerts for ops wait, since it answered 503.",)
    assert "waiting  ops: it answered 503" in shell("alert", "ls", "--unsent")
    del hooks.statuses["ops"]
    assert "0 new alerts, 1 message sent" in shell("apply", config)
    assert hooks.titles("ops") == mail.subjects("dpo@example.org") == [f"Breaking change in {ORDERS}"]

    config.write_text(text.replace(", refs: lake", ""))
    assert "dpo@example.org follows lake" in shell("apply", config)
    assert shell("follow", "add", ORDERS, "--follower", "x@example.org") == f"x@example.org follows {ORDERS}.\n"
    assert "1 message sent" in shell("alert", "send")
    shell("follow", "remove", ORDERS, "--follower", "X@example.org")
    assert json.loads(shell("follow", "ls", "--json")) == [
        {"follower": "dpo@example.org", "kind": "tag", "name": "pii"}
    ]
    shell("destination", "set", "chat", "slack", "--url-env", "UNSET_URL")
    assert "$UNSET_URL" in shell("destination", "ls")
    assert "UNSET_URL is not set" in shell("destination", "test", "chat", status=1)
    shell("destination", "remove", "chat")


@pytest.mark.parametrize(
    ("kind", "options", "cause"),
    [
        ("slack", {"url_env": "https://chat.example.org/s3cret"}, "not its value"),
        ("webhook", {"url_env": "OPS_URL"}, "needs secret_env"),
        ("email", {"address": "a@example.org, s3cret@example.org"}, "one e-mail address"),
    ],
)
def test_a_wrong_destination_is_refused_without_being_repeated(kind, options, cause, home):
    with Lake.open(home) as lake, pytest.raises(InvalidInputError, match=cause) as refusal:
        lake.destinations.set("ops", kind, **options)
    assert "s3cret" not in str(refusal.value)
