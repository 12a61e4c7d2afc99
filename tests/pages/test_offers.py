"""No page advises a shell flag, or offers a form that its viewer may not send."""

import ast
import html
import re
from pathlib import Path

import pytest

from kglake import Lake
from kglake.web.pages.advice import without_flags
from tests.harness import Server
from tests.pages.visitor import Visitor, _Forms, text
from tests.warehouse.designs import change, define, edit
from tests.warehouse.test_answers import DESIGN, NO_FILMS, SOURCE

PACKAGE = Path(__file__).parents[2] / "kglake"
# A command that a page shows is told where the catalog is, which is no advice.
_FLAG = re.compile(r"(?<![^\s(`])--(?!url http)[a-z][a-z-]*")
_NOT_PAGES = re.compile(
    r".*tab=triples|/(static|api|openapi|id/|reference|ontology|triples|.*download|resource/fields|report.*format)"
)
# A title above the header, and dates that could be read in two ways. A scan warns of both, and advises flags.
_MESSY = "Orders of March\n\nid,day,mail\n1,01/02/2024,a@example.org\n2,03/04/2024,b@example.org\n"
_TYPED = {
    "user": "clerk",
    "limit": "1 GB",
    "path": "acme/sales/new",
    "position": "acme/sales",
    "ref": "lake/open/orders.csv",
    "contact": "a@example.org",
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """Holds something of each kind that is open, and something that bob may only read."""
    folder = tmp_path_factory.mktemp("offers")
    for name in ("open", "closed"):
        (folder / "lake" / name).mkdir(parents=True)
        (folder / "lake" / name / "orders.csv").write_text(_MESSY.replace("example", name))
    with Lake.open(folder / "home") as lake:
        lake.ingest(folder / "lake")
        past = lake.history(limit=1)[0].id
        lake.tags.define("pii", definition="Personal data")
        for table in ("lake/open/orders.csv", "lake/closed/orders.csv"):
            lake.tags.add(f"{table}#mail", "pii")
            lake.contracts.set(table, lake.contracts.draft(table).replace("logicalType: integer", "logicalType: date"))
        source, copy = (lake.show(f"lake/open/orders.csv#{each}").iri for each in ("mail", "day"))
        lake.update(f"INSERT DATA {{ <{copy}> kgl:derivedFrom <{source}> }}")
        lake.contracts.check()
        edit(lake, SOURCE)
        define(lake, DESIGN)
        change(lake, remove=NO_FILMS)
        tokens = {"admin": lake.accounts.enable().admin.token}
        lake.positions.add("acme/sales")
        lake.users.add("clerk", position="acme/sales")
        tokens["deputy"] = lake.users.add("deputy", admin=True, position="acme/sales").token
    with Server(folder / "home") as server, Lake.connect(server.url, token=tokens["admin"]) as admin:
        tokens |= {name: admin.users.add(name).token for name in ("ann", "bob")}
        tokens["robot"] = admin.users.add("robot", service=True, scope="read").token
        admin.groups.add("analysts", "bob")
        admin.quotas.set(10**9, user="bob")
        admin.schemas.set("basics", "keys: {project: string}")
        admin.datapoints.add("dataset", "Orders", parent=admin.datapoints.add("catalog", "Shop").iri)
        for directory, rights in {"finance": "r", "team": "rw"}.items():
            admin.directories.add(directory)
            for name in ("bob", "robot", "deputy"):
                admin.access.grant(directory, name, rights)
            admin.files.upload(("a.csv", b"id\n1\n"), directory=directory)
        admin.files.lock("team/a.csv")
        admin.access.place("lake/closed", "finance")
        yield server, tokens, past


def crawl(visitor, starts, follows):
    """One page of each kind that links lead to, for what is open and for what is closed."""
    queue, pages = list(starts), {}
    for path in queue:  # grows as it is walked
        kind = re.sub(r"(?<!tab)(?<!view)=[^&]*", "", path), *re.findall("closed|finance|team|%23", path)
        kind = path if path in starts else kind
        if kind not in pages and (path in starts or follows(path)) and not _NOT_PAGES.match(path):
            pages[kind] = page = visitor.get(path)
            assert page.status_code < 500, path
            queue += [html.unescape(each) for each in re.findall(r'href="(/[^"#]*)', page.text)]
    return list(pages.values())


def forms_in(page):
    """What each button of each form sends, with a word in each field that must be filled."""
    for source in re.findall(r'<form method="post".*?</form>', page.text, re.DOTALL):
        ((action, fields),) = _Forms(source).forms
        needed = re.findall(r'<(?:input|textarea)(?=[^>]*required)[^>]* name="([^"]*)"', source)
        fields |= {name: _TYPED.get(name, "words") for name in (*needed, *_TYPED) if fields.get(name) == ""}
        buttons = re.findall(r'<button[^>]* name="([^"]*)" value="([^"]*)"', source)
        yield from ((action, fields | dict([each])) for each in buttons) if buttons else [(action, fields)]


def faults(visitor, pages):
    """Sends every form but those that would end the visit, and those that remove things last."""
    forms = {
        (action.partition("?")[0], *((k, v) for k, v in fields.items() if not k.startswith("form_"))): (action, fields)
        for page in pages
        for action, fields in forms_in(page)
        if action != "/sign-out" and "again" not in fields and "id" not in fields
    }
    ordered = sorted(forms.values(), key=lambda each: each[1].get("do") in ("remove", "delete", "revoke", "archive"))
    changeset = {"files": ("1.added.nt", b"<urn:x:a> <urn:x:b> <urn:x:c> .")}
    answers = [
        visitor.http.post(action, data=fields, files=changeset if "source" in fields else None, follow_redirects=False)
        for action, fields in ordered
    ]
    refused = [
        (action, fields.get("do"), re.findall(r'role="alert"[^>]*>([^<]*)', answer.text))
        for (action, fields), answer in zip(ordered, answers, strict=True)
        if answer.status_code in (401, 403) or answer.status_code >= 500
    ]
    return len(forms), refused + [(page.url, each) for page in pages + answers for each in _FLAG.findall(text(page))]


_SEEDS = [
    "/",
    "/admin",
    *(f"/resource?ref=lake/{each}/orders.csv" for each in ("open", "closed")),
    *(f"/{each}?ref=lake/closed/orders.csv" for each in ("status", "contracts")),
    *(f"/files/manage?ref={each}/a.csv" for each in ("finance", "team")),
    "/resource?ref=lake/open/orders.csv%23day",
    "/files/upload?directory=finance",
    "/datapoints?name=Orders",
    "/datapoints/edit?name=Orders",
    "/datapoints/add?parent=Shop",
    "/search?q=value:paris",
]


def test_a_read_only_token_is_offered_no_form_that_writes(site):
    server, tokens, _ = site
    pages = crawl(robot := Visitor(server, tokens["robot"]), _SEEDS, lambda path: "at=" not in path)
    assert len(pages) > 50 and faults(robot, pages)[1] == []
    assert {action.partition("?")[0] for page in pages for action, _ in forms_in(page)} <= {"/query"}


def test_a_past_state_offers_no_form(site):
    server, tokens, past = site
    starts = [f"/tree?at={past}", f"/resource?ref=lake/open/orders.csv&at={past}"]
    pages = crawl(admin := Visitor(server, tokens["admin"]), starts, lambda path: "at=" in path)
    assert len(pages) > 3 and "the day or the month first" in text(pages[1]) and faults(admin, pages)[1] == []
    assert {action.partition("?")[0] for page in pages for action, _ in forms_in(page)} <= {"/query", "/sign-out"}


@pytest.mark.parametrize(("name", "start", "least"), [("bob", "/", 15), ("deputy", "/admin", 5)])
def test_an_account_may_send_every_form_that_it_is_offered(site, name, start, least):
    server, tokens, _ = site
    visitor, starts = Visitor(server, tokens[name]), [each for each in _SEEDS if each.startswith(start)]
    sent, found = faults(visitor, crawl(visitor, starts, lambda path: path.startswith(start) and "at=" not in path))
    assert found == [], found
    assert sent > least


def test_a_stored_warning_loses_its_flags_among_the_triples_too(site):
    server, tokens, _ = site
    said = text(Visitor(server, tokens["ann"]).get("/resource", ref="lake/open/orders.csv", tab="triples"))
    assert "kgl:scanWarning" in said and not _FLAG.findall(said)


def test_advice_to_run_a_command_leads_to_the_page_that_does_the_same(site):
    server, tokens, _ = site
    page = Visitor(server, tokens["ann"]).get("/datapoints", name="None")
    assert 'Search on the page <a href="/datapoints">Data points</a>.' in page.text


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        (
            "The name a is taken. Choose another, or a --savepoint.",
            "The name a is taken. Choose another, or a savepoint.",
        ),
        ("It holds 2 more. Move them, or pass --recursive to remove them too.", "It holds 2 more. Move them."),
        ("Name its parent (--parent).", "Name its parent."),
        ("a was read as a title; settle it with --skip-rows; b is empty", "a was read as a title; b is empty"),
        ("It would go. If that is meant, pass --force.", "It would go. The command line has an option for this."),
        ("It is empty. Fill it with `kglake load F --graph G`.", "It is empty. Fill it on the command line."),
        ("2 lose a tag. `kglake diff --inferred` lists them.", "2 lose a tag. The command line lists them."),
        ("--skip-rows leaves no rows", "skip rows leaves no rows"),
        *[(each, each) for each in ("There is no 'a --b'. Mend it.", "Stored x. So was q1 --old.csv.", "a--b, -- c")],
    ],
)
def test_a_message_keeps_its_cause_and_loses_its_flags(message, shown):
    assert without_flags(message) == shown


def test_no_text_in_the_package_keeps_a_flag_on_a_page():
    """For the messages and templates that a crawl does not reach."""
    sources = [source for path in PACKAGE.rglob("*.py") if " --" in (source := path.read_text())]
    nodes = (node for source in sources for node in ast.walk(ast.parse(source)))
    messages = [
        "".join(it.value if isinstance(it, ast.Constant) else "x" for it in getattr(node, "values", [node]))
        for node in nodes
        if isinstance(node, ast.JoinedStr) or (isinstance(node, ast.Constant) and isinstance(node.value, str))
    ]
    flagged = [
        each for each in messages if _FLAG.search(each) and "\n" not in each and not re.search("['\"].*--|/--", each)
    ]
    assert len(flagged) > 100 and [each for each in flagged if _FLAG.search(without_flags(each))] == []
    templates = PACKAGE.glob("**/templates/*.html")
    assert [path.name for path in templates if re.search(r"[\s>]--[a-z][a-z-]*[\s<\"]", path.read_text())] == []
