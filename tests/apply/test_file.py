"""`kglake.yaml` as people type it: it means what it seems to, or the mistake is named at its line."""

from pathlib import Path

import jsonschema
import pytest
import yaml

from kglake import InvalidInputError
from kglake.features.apply.file import json_schema, parse
from tests.apply.test_apply import WHOLE
from tests.conftest import ROOT

CLEAN = "name: a\nsources:\n  no:\n    location: data\n    exclude: [007]\n    samples: false\n    every: 90m\n"


def read(text):
    return parse(Path("kglake.yaml"), text.encode() if isinstance(text, str) else text).values


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "  \r\n").encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        f"---\n# é\n{CLEAN}rules:\n#  old: old.rq\n...\n".encode("cp1252"),
        CLEAN.replace("[007]", "007").replace("false", "No").replace("90m", "1.5 Hours"),
        CLEAN.replace(" [007]", "\n    - '007'").replace("90m", "5400"),
        "x-usual: &usual {samples: off, every: 1d}\n" + CLEAN.replace("samples: false", "<<: *usual"),
        '{"name": "a", "sources": {"no": {"location": "data", "exclude": ["007"], "samples": false, "every": 5400}}}',
    ],
)
def test_other_spellings_mean_the_same(text):
    assert read(text) == read(CLEAN)
    source = read(text)["sources"]["no"]
    assert (source.location, source.exclude, source.samples, source.every) == ("data", ("007",), False, 5400)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (CLEAN, "# nothing\n", "is empty"),
        ("name: a\n", "", "line 1: name: it is missing. Add a line"),
        ("sources", "Source", "line 2: Source: there is no such key. Did you mean 'sources'"),
        ("exclude", "exlude", "line 5: sources.no.exlude: there is no such key. Did you mean 'exclude'"),
        ("    samples: false", "    web: data", "line 6: sources.no.web: there is no such key. Check its indentation"),
        ("90m\n", "90m\n  no: other", "line 8: 'no' is given twice"),
        ("90m\n", "90m\nsources: {}", "line 8: 'sources' is given twice"),
        ("90m\n", "90m\n  web:", "line 8: sources.web: it has no value"),
        (" [007]", "", "line 5: sources.no.exclude: it has no value"),
        (" [007]", "\n      a/*\n      b/*", "line 6: this value runs over several lines"),
        (" [007]", "\n      - a\n        - b", "line 6: this value runs over several lines"),
        ("[007]", "a, b", "line 5: sources.no.exclude: it looks like a list"),
        ("[007]", "*.tmp", "line 5: .*quotes"),
        ("[007]", "“a”", "line 5: this starts with a curly quote"),
        ("  no:\n    location", "  - location", "line 2: sources: it must be lines of the form"),
        ("    samples", "\tsamples", "line 6: .*not tabs"),
        ("false", "never", "line 6: sources.no.samples: it must be true or false"),
        ("90m", "500ms", "line 7: sources.no.every: it must be a length of time"),
        ("90m", "0", "line 7: sources.no.every: .*greater than 0"),
        ("samples: false", "header_rows: 1000", "line 3: sources.no: header_rows is at most 100"),
        ("    location: data\n", "", "line 3: sources.no: it needs either"),
        ("data", "postgresql://me:hunter2@db/shop", "line 4: sources.no.location: it must hold no secret"),
        ("data", "postgresql://db/shop?password=hunter2", "line 4: sources.no.location: it must hold no secret"),
        ("data", "postgresql://me:${WORD}@db/shop", "line 4: .*variables are not filled in"),
        ("samples: false", "mysql://me:hunter2@db/shop:", "line 6: sources.no.mysql://…db/shop: there is no such key"),
        ("samples: false", "password_env: hunter2", "line 6: .*name of an environment variable"),
        ("90m\n", "90m\nsync:\n  atlas:\n    password: hunter2", "line 10: sync.atlas.password: .*'password_env'"),
    ],
)
def test_a_mistake_names_its_line_and_repeats_no_secret(old, new, message):
    with pytest.raises(InvalidInputError, match=message) as raised:
        read(CLEAN.replace(old, new))
    assert "hunter2" not in str(raised.value)


def test_the_json_schema_takes_good_files_and_turns_down_a_wrong_key():
    jsonschema.Draft202012Validator.check_schema(schema := json_schema())
    validator = jsonschema.Draft202012Validator(schema)
    documented = (ROOT / "docs/reference/apply.md").read_text().split("```yaml\n")[1].split("```")[0]
    for text in (f"name: a\nx-own: 1\n{WHOLE}", (ROOT / "examples/stack/kglake.yaml").read_text(), documented):
        validator.validate(yaml.safe_load(text))
        assert read(text)
    for wrong in ("source: {}", "sources: {a: {location: b, exlude: c}}", "sync: {atlas: {password: a}}"):
        with pytest.raises(jsonschema.ValidationError):
            validator.validate(yaml.safe_load(f"name: a\n{wrong}"))
