"""Runs the real dbt on a project, and copies its `target` folder after each step. dbt's own Python runs this file.

All steps share one process, since importing dbt takes most of the time.
"""

import shutil
from pathlib import Path

from dbt.cli.main import dbtRunner


def step(command, keep_as=None):
    quiet = ["--log-level", "error", "--no-send-anonymous-usage-stats", "--no-version-check"]
    result = dbtRunner().invoke([*command.split(), *quiet])
    if result.exception or not (result.success or command in ("test", "source freshness")):
        raise SystemExit(f"dbt {command} failed: {result.exception}")
    if keep_as:
        shutil.copytree("target", Path(keep_as, "target"), ignore=shutil.ignore_patterns("compiled", "run", "*.html"))


Path("export").mkdir()
step("build --exclude-resource-type test")
step("docs generate", "../generated")
step("source freshness")
step("test", "../tested")
step("run -s members", "../selected")
model = Path("models/reminders_v2.sql")
model.write_text(model.read_text().replace("m.email", "m.email as contact"))
step("parse", "../parsed")
step("compile", "../renamed")
