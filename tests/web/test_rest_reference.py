"""The REST reference describes every argument, and its calls work."""

import inspect
import json
import os
import re
import subprocess

import yaml

from kglake import Lake
from kglake.kernel.features import load
from kglake.kernel.operation import ROUTES
from kglake.web.descriptions import HEADINGS
from tests.harness import Folder
from tests.programs import program
from tests.reference import DOCS

TABLE = "shop/raw/customers.csv"


def test_every_operation_has_a_job_and_every_argument_a_description(server):
    load("calls")
    document, lacking = server.http.get("/openapi.json").json(), []
    for function, route in ROUTES.items():
        entry = document["paths"][route.path][route.method.lower()]
        found = {each["name"]: each for each in entry.get("parameters", ())}
        for body in entry.get("requestBody", {}).get("content", {}).values():
            named = body["schema"].get("$ref", "").rpartition("/")[2]
            found |= document["components"]["schemas"].get(named, body["schema"])["properties"]
        _, *names = inspect.signature(function).parameters
        lacking += [f"{route.path} {name}" for name in names if not found[name].get("description")]
        lacking += [f"{route.path} has no job"] * (entry["tags"] == ["Other"])
    assert not lacking, f"Add these to the feature's rest.yaml: {lacking}"
    assert "`%23`" in document["info"]["description"]


def test_no_description_outlives_its_operation_or_argument():
    load("calls")
    taken = {route.path.removeprefix("/api/v1"): inspect.signature(it).parameters for it, route in ROUTES.items()}
    for path in (DOCS.parent / "kglake").rglob("rest.yaml"):
        for job, patterns in yaml.safe_load(path.read_text(encoding="utf-8")).items():
            assert job in (*HEADINGS, "calls", "about", "shared"), path
            for pattern, arguments in patterns.items() if job in HEADINGS else ():
                matched = [names for each, names in taken.items() if re.fullmatch(pattern.replace("*", ".*"), each)]
                assert matched and set(arguments or ()) <= set().union(*matched), (path, pattern)


def test_the_manual_s_calls_run(server, tmp_path):
    folder, curl = Folder(tmp_path / "shop"), program("curl", "curl")
    folder.write("raw/customers.csv", "id,email\n1,a@example.org\n")
    (tmp_path / "prices.csv").write_text("item,price\ntea,2\n")
    (tmp_path / "glossary.ttl").write_text("<urn:x:a> <urn:x:b> 'tea' .")
    options = f"{curl} -q --silent --show-error --fail-with-body --noproxy '*'"
    with Lake.connect(server.url) as lake:
        lake.ingest(folder.path)
        with lake.run("copy") as run:
            run.write("db://x/mails", {"email": run.read(TABLE)["email"]})
        answers = {}
        for call in re.findall(r"(?m)^curl (.*)", (DOCS / "reference/server.md").read_text(encoding="utf-8")):
            environment = os.environ | {"KGLAKE_URL": server.url}
            done = subprocess.run(
                f"{options} {call}", shell=True, cwd=tmp_path, env=environment, capture_output=True, text=True
            )
            assert done.returncode == 0, (call, done.stdout, done.stderr)
            answers[re.search(r'URL(?:/api/v1)?([^"]+)', call)[1]] = done.stdout
        assert json.loads(answers["/show"])["ref"] == f"{TABLE}#email"
        assert all(TABLE in answers[each] for each in ("/sparql", "/ls", "/search", "/query"))
        assert "db://x/mails" in answers["/impact"] and len(json.loads(answers["/history"])["items"]) == 2
        assert (lake.show(TABLE).title, lake.show(f"{TABLE}#email").tags) == ("Customers", ("pii",))
        assert lake.files.show(json.loads(answers["/files/upload"])[0]["path"]).metadata == {"project": "tea"}
        assert lake.query("ASK { GRAPH <urn:example:glossary> { ?s ?p 'tea' } }").boolean
