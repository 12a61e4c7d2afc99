"""SQL as each database writes it. The cases are in sql_cases.txt.

A case has a title and its dialects, a script, the columns of the tables named `src…` that each `>` column comes from,
and a `!` line with words of each problem.
"""

import io
from pathlib import Path

import pytest

from tests.lineage.upstream import upstream_of

CASES = [each.splitlines() for each in Path(__file__).with_name("sql_cases.txt").read_text().split("\n\n")]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case[0][2:].partition(" |")[0])
def test_a_script_gives_its_lineage(lake, case):
    script = "\n".join(line for line in case[1:] if line[0] not in ">!").encode()
    expected = {line[2:].partition(":")[0]: set(line.partition(":")[2].split()) for line in case if line[0] == ">"}
    problems = [line[2:] for line in case if line[0] == "!"]
    for number, dialect in enumerate(case[0].partition(" | ")[2].split()):
        reasons = [
            it.reason for it in lake.imports.sql(io.BytesIO(script), dialect=dialect, namespace=f"n{number}").problems
        ]
        assert len(reasons) == len(problems) and all(map(str.__contains__, reasons, problems)), (dialect, reasons)
        upstream = upstream_of(lake, f"n{number}")
        found = {name: {each for each in upstream.get(name, ["src is absent"]) if "src" in each} for name in expected}
        assert found == expected, dialect
    assert lake.imports.sql(io.BytesIO(script), dialect=dialect, namespace=f"n{number}").commit is None
