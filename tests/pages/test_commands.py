"""Every command that a page shows acts on the catalog that is served."""

import html
import re
import shlex
from pathlib import Path

import click
import pytest

from kglake import Lake
from kglake.cli import command
from tests.harness import Server, run
from tests.pages.visitor import Visitor

ROOT = Path(__file__).parents[2]
_VERBS = "|".join(command.list_commands(click.Context(command)))
# Wherever it stands: in code, in a sentence or in an attribute. Prose such as "kglake can" has no verb of ours.
_COMMAND = re.compile(rf"\bkglake (?:--\w+|{_VERBS})\b[^<`\n]*")
_MISTAKES = [
    "/resource?ref=no`such",
    "/files?directory=nowhere",
    "/files/upload?directory=nowhere",
    "/admin/schemas?name=none",
    "/admin/users",
    "/history?ref=nothing",
    "/history?commit=0",
    "/warehouses?name=none",
    "/datapoints?name=none",
    "/runs?id=none",
    "/tree/zone?zone=none",
    "/query?query=SELECT+*+{SERVICE+<urn:x>{}}",
]


def commands_in(page):
    return {html.unescape(each) for each in _COMMAND.findall(page.text)}


def walk(visitor):
    """One page of each kind that links lead to, and the pages of some mistakes."""
    queue, pages = ["/", *_MISTAKES], {}
    for path in queue:  # grows as it is walked
        kind = path if path in _MISTAKES else re.sub(r"(?<!tab)(?<!view)=[^&]*", "", path)
        if kind not in pages and not re.match("/(static|api|openapi|query/download|resource/fields)", path):
            pages[kind] = page = visitor.get(path)
            assert page.status_code < 500, path
            queue += [html.unescape(each) for each in re.findall(r'href="(/[^"#]*)', page.text)]
    return list(pages.values())


@pytest.fixture
def home(tmp_path):
    return tmp_path / "it's a $home"


def test_the_commands_of_every_page_name_the_home_or_to_an_account_the_server(serve, home, folder, tmp_path):
    server = serve()
    visitor, named = Visitor(server), f" --home {shlex.quote(str(home))}"
    pages = walk(visitor)
    with Lake.open(home) as lake:
        lake.ingest(folder.path, name="lake")
        lake.files.upload(("a.csv", b"id\n1\n"))
    schema = {"name": "basics", "text": "keys: {a: {required: true}}"}
    pages += [*walk(visitor), form := visitor.get("/admin/schemas")]
    pages += [visitor.submit(form, "set", schema | more) for more in ({"preview": "yes"}, {})]
    shown = set().union(*map(commands_in, pages))
    assert len(shown) > 5 and [each for each in shown if named not in each] == []
    assert all('The page <a href="/breaches">Breaches</a> says why' in each.text for each in pages[-2:])

    (enable,) = (each for each in commands_in(visitor.get("/admin")) if "accounts enable" in each)
    tokens = dict(map(str.split, run(tmp_path / "elsewhere", *shlex.split(enable)[1:]).stdout.splitlines()))
    assert visitor.get("/").status_code == 401
    pages = walk(Visitor(server, tokens["admin"]))
    shown = set().union(*map(commands_in, pages))
    shown = {each for each in shown if not each.startswith("kglake serve --home HOME")}
    assert len(shown) > 2 and [each for each in shown if f" --url {server.url}" not in each] == []
    assert not any("a $home" in each.text for each in pages)
    (listing,) = commands_in(Visitor(server, tokens["operator"]).get("/datapoints"))
    assert named in listing


def test_every_command_takes_the_options_that_pages_put_after_its_verbs():
    commands = [command]
    for each in commands:  # grows as it is walked
        commands += getattr(each, "commands", {}).values()
        assert hasattr(each, "commands") or {"home", "url", "tenant"} <= {it.name for it in each.params}, each.name


def test_no_template_spells_a_command_or_a_message_as_it_is():
    """For the pages that a walk does not reach."""
    for path in ROOT.glob("kglake/**/templates/*.html"):
        source = re.sub(r'command\("kglake', "", path.read_text())
        assert not _COMMAND.search(source), path.name
        assert not re.search(r"\{\{ ([\w.]*\.)?(error|warning|refusal\.message)( or \"\")? \}\}", source), path.name


def test_the_python_for_an_upload_reads_it_from_any_folder(home, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Server(home) as server, Lake.open(home) as lake:

        def rows(token, ref):
            snippet = re.search(r'id="snippet">([^<]*)', Visitor(server, token).get("/resource", ref=ref).text)[1]
            exec(html.unescape(snippet), made := {})
            return len(made["df"])

        (file,) = lake.files.upload(("a.csv", b"id\n1\n2\n"))
        assert rows(None, file.path) == 2
        monkeypatch.setenv("KGLAKE_TOKEN", token := lake.tokens.add(user=lake.accounts.enable().users[0]).token)
        assert rows(token, file.path) == 2
