"""The docs and the vocabulary say what the product does."""

import doctest
import re
import shlex
import shutil

import pytest

import kglake.lake
from kglake.cli import command
from kglake.kernel.features import load
from tests.harness import run
from tests.reference import DOCS, INTERFACE, interface, refreshed, sections

ROOT = DOCS.parent


def test_the_reference_is_current():
    generated = sections()
    pages = {path.name: path.read_text(encoding="utf-8") for path in DOCS.rglob("*.md")}
    assert set(re.findall(r"<!-- generated: (\w+) -->", "".join(pages.values()))) == set(generated)
    for name, page in pages.items():
        assert page == refreshed(page, generated), f"docs/{name} is stale: run `make docs`"
    assert INTERFACE.read_text() == interface(), "kglake/interface.pyi is stale: run `make docs`"


@pytest.mark.cold
def test_the_readme_s_commands_and_python_run(home, tmp_path, monkeypatch, capsys):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    commands = [shlex.split(line)[1:] for line in re.findall(r"(?m)^kglake (?!serve).*", readme)]
    assert len(commands) >= 5
    for arguments in commands:
        assert run(home, *arguments, cwd=tmp_path).stdout
    monkeypatch.setenv("KGLAKE_HOME", str(home))
    exec(re.search(r"(?s)```python\n(.*?)```", readme)[1], {})
    assert "shop/raw/customers.csv" in capsys.readouterr().out


def test_links_lead_to_pages_and_the_readme_lists_them_all():
    for page in (ROOT / "README.md", *DOCS.rglob("*.md")):
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), (page.name, target)
    assert all(
        str(page.relative_to(ROOT)) in (ROOT / "README.md").read_text(encoding="utf-8") for page in DOCS.rglob("*.md")
    )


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
