"""The commands of the README, the tutorial and the guides run, and print what those pages say."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from kglake import Lake
from kglake.features.apply.example import write_example
from tests.reference import DOCS

GUIDES = sorted(DOCS.glob("guides/*.md"))
_BLOCK = re.compile(r"(?ms)((?:^[^\n`#][^\n]*\n|^`[^`][^\n]*\n)*)\n^```([\w ]+)\n(.*?)^```$")
_NEWEST_COMMIT = "$(kglake history --limit 1 --json | grep -oE '[0-9a-f]{16}' | head -n 1)"
_MARK = "--- end of block ---"
_NOT_RUN = re.compile(r"(?m)^(kglake serve|make)\b.*")  # these serve for good, or run the tests


def _script(page):
    """One shell script for the page, and what each stretch of its output must hold.

    The last command of a block that is marked `sh fails` must exit with 1. A block that is neither shell, Python nor
    output is saved under the last file name in the paragraph before it.
    """
    script, outputs = "set -e\n", []
    for before, language, text in _BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "text":
            script += f"echo '{_MARK}'\n"
            outputs.append(text)
        elif language in ("sh", "sh fails"):
            script += _NOT_RUN.sub("", text).replace("COMMIT", _NEWEST_COMMIT).rstrip("\n")
            script += " && exit 1 || test $? = 1\n" if language == "sh fails" else "\n"
        else:
            command = "python" if language == "python" else "cat > " + re.findall(r"`(\S+\.\w+)`", before)[-1]
            script += f"{command} <<'END'\n{text}END\n"
    return script, outputs


def follow(page, folder):
    """In a page's output, … stands for any text."""
    script, outputs = _script(page)
    environment = {key: value for key, value in os.environ.items() if not key.startswith("KGLAKE_")}
    environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "stdin": subprocess.DEVNULL}
    done = subprocess.run(["bash", "-c", script], cwd=folder, env=environment, text=True, **pipes)
    assert done.returncode == 0 and "Traceback" not in done.stdout, done.stdout
    assert outputs
    for expected, printed in zip(outputs, done.stdout.split(_MARK)[:-1], strict=True):
        rest = " ".join(printed.split())
        for piece in filter(str.strip, re.split(r"…|\n", expected)):
            _, found, rest = rest.partition(" ".join(piece.split()))
            assert found, f"{piece!r} is missing from:\n{printed}"


@pytest.mark.parametrize("page", [DOCS.parent / "README.md", DOCS / "tutorial.md"], ids=lambda page: page.stem)
def test_a_first_try(page, tmp_path):
    follow(page, tmp_path)


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide(page, tmp_path):
    if "starts in a clone" in page.read_text(encoding="utf-8"):
        shutil.copytree(DOCS.parent / "examples", tmp_path / "examples")
    else:
        write_example(tmp_path)
        with Lake.open(tmp_path / ".kglake") as lake:
            assert not lake.apply(tmp_path).failures
    follow(page, tmp_path)
