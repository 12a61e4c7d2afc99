"""The docs and the vocabulary say what the product does."""

import doctest
import re

import kglake.lake
from kglake.cli import command
from kglake.kernel.features import load
from tests.reference import DOCS, INTERFACE, interface, refreshed, sections

ROOT = DOCS.parent


def test_the_reference_is_current():
    generated = sections()
    pages = {path.name: path.read_text(encoding="utf-8") for path in DOCS.rglob("*.md")}
    assert set(re.findall(r"<!-- generated: (\w+) -->", "".join(pages.values()))) == set(generated)
    for name, page in pages.items():
        assert page == refreshed(page, generated), f"docs/{name} is stale: run `make docs`"
    assert INTERFACE.read_text() == interface(), "kglake/interface.pyi is stale: run `make docs`"


def _anchors(page):
    text = re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in re.findall(r"(?m)^#+ (.*)", text)}


def test_links_lead_to_pages_and_headings_and_the_contents_list_all_pages():
    pages, broken = {page: _anchors(page) for page in (*ROOT.glob("*.md"), *DOCS.rglob("*.md"))}, []
    for page in pages:
        for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text(encoding="utf-8")):
            target = (page.parent / file).resolve() if file else page
            if not target.exists() or (anchor and anchor not in pages[target]):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert not broken
    contents = (DOCS / "README.md").read_text(encoding="utf-8")
    assert [page.name for page in DOCS.rglob("*.md") if f"({page.relative_to(DOCS)})" not in contents] == ["README.md"]


def test_no_command_has_two_parameters_of_one_name():
    load("commands")
    commands = [command]
    for each in commands:  # grows as it is walked
        commands += getattr(each, "commands", {}).values()
        names = [parameter.name for parameter in each.params]
        assert len(names) == len(set(names)), each.name


def test_docstring_examples_run():
    failed, attempted = doctest.testmod(kglake.lake)
    assert (failed, attempted > 0) == (0, True)
