"""Every way to read a catalog. A new read path belongs here, and a test fails until it is."""

import dataclasses
import io
import json
import re
import tempfile
import warnings
import zipfile
from pathlib import Path

from rdflib import BNode

from kglake import KglakeError

QUERIES = [
    "SELECT * { ?s ?p ?o }",
    "SELECT * { GRAPH ?g { ?s ?p ?o } FILTER(?g != <urn:kglake:ontology>) }",
    "SELECT ?g { GRAPH ?g {} }",
    "SELECT ?p (COUNT(*) AS ?n) { ?s ?p ?o } GROUP BY ?p",
    "SELECT (COUNT(DISTINCT ?s) AS ?n) (SUM(?size) AS ?bytes) { ?s dcat:byteSize ?size }",
    "SELECT * { ?a (kgl:tracesTo|rel:feeds|^dct:isPartOf)+ ?b }",
    "SELECT * { ?commit prov:wasInformedBy* ?x } VALUES ?commit { <urn:none> }",
    "SELECT (COUNT(*) AS ?n) FROM <urn:kglake:history> { ?late prov:wasInformedBy+ ?early }",
    "SELECT * FROM <urn:kglake:inferred> FROM <urn:kglake:content> FROM <urn:x:graph> { ?s ?p ?o }",
    "SELECT * FROM NAMED <urn:kglake:access> FROM NAMED <urn:kglake:guards> { GRAPH ?g { ?s ?p ?o } }",
    "ASK { ?file kgl:name ?name FILTER(CONTAINS(?name, 'secret')) }",
    "ASK { <urn:x:a> kgl:tracesTo <urn:x:b> }",
    "ASK { <urn:x:a> a <urn:x:Cited> }",
    "SELECT ?s { ?s kgl:name ?name FILTER(kgl:matches(?s, 'secret') || kgl:matches(?s, 'amount')) }",
]
GRAPH_QUERIES = [
    "DESCRIBE ?s { ?s kgl:path ?path }",
    "DESCRIBE <urn:x:a> <urn:kglake:resource:secret-scan> <urn:kglake:tag:secret-tag> <urn:kglake:tag:pii>",
    "CONSTRUCT { ?s ?p ?o } { ?s ?p ?o MINUS { ?s kgl:tag ?tag } }",
]
GUESSES = [
    "secret-dir",
    "secret-di",
    "secret-scan/sales/2024.csv#amount",
    "@ann/secret-1.csv",
    "@ann/secret-1.cs",
    "@bob",
]
TAXONOMY = b"""@prefix skos: <http://www.w3.org/2004/02/skos/core#> .
<urn:kglake:tag:gold> skos:broader <urn:x:top> . <urn:kglake:tag:secret-tag> skos:broader <urn:x:top> ."""
SEARCHES = ["", "secret", "secr*", "sceret sales", "tag:pii", "amount kind:field", "ada"]
_NO_NAMES = b"""<urn:x:s> sh:targetSubjectsOf kgl:name ; sh:property <urn:x:p> . <urn:x:p> sh:path kgl:path ; sh:in () ;
  sh:sparql [ sh:select "SELECT ?value { $this kgl:hasField/kgl:derivedFrom ?value }" ] ."""


def _plain(value):
    return dataclasses.asdict(value) if dataclasses.is_dataclass(value) else str(value)


def attempt(action, *arguments, **options):
    """What it gives or raises, as JSON data."""
    try:
        return json.loads(json.dumps(action(*arguments, **options), default=_plain))
    except KglakeError as error:
        return f"{type(error).__name__}: {error}"


def _lines(write):
    output = io.BytesIO()
    write(output)
    return output.getvalue().decode().splitlines()


def _exported(lake):
    with tempfile.TemporaryDirectory() as folder:
        report = lake.exports.dcat(path := Path(folder, "catalog.nt"))
        return [
            [re.sub(r"(first |\()'.*", "", line) for line in report.warnings],
            report.datasets,
            *path.read_text().splitlines(),
        ]


def _sent(lake, system):
    """Without the names that are hashes of IRIs, some of which are random."""
    output = io.BytesIO()
    report = getattr(lake.exports, system)(output)
    if system == "atlas":
        with zipfile.ZipFile(output) as archive:
            lines = [archive.read(name).decode() for name in archive.namelist() if name != "atlas-export-info.json"]
    else:
        lines = output.getvalue().decode().splitlines()
    hashes = r'"[0-9a-f-]{36}"|(?<=Time":)\d+'
    return [report, *(sorted(re.sub(hashes, "", line).rstrip(",").split(",")) for line in lines)]


def _candidates(team, name, since):
    def ask(**arguments):
        return team.http(name, "GET", "/api/v1/sync/candidates", params=arguments).json()

    return ask(since=since or "", sight=ask()["sight"]) | {"sight": "a hash of random IRIs"}


def _browsed(lake, topic=""):
    view = lake.browse(topic)
    return [view, *(below for each in view.choices for below in _browsed(lake, each.iri))]


def _found(lake, text):
    """Without scores, which also depend on when the index was last merged."""
    found = lake.search(text, limit=1000)
    return [found.total, *found.warnings, *found.facets, *(dataclasses.replace(hit, score=0) for hit in found.hits)]


def _rest(team, name, method, path, **options):
    """What a route answers, for those that Python calls only as a step of something else."""
    response = team.http(name, method, f"/api/v1/{path}", **options)
    if response.status_code == 404:  # which repeats the name that was guessed
        return f"NotFoundError: {response.json()['detail']}"
    return response.json() if "json" in response.headers["Content-Type"] else response.text


def _exported_by_server(team, name, system):
    response = team.http(name, "POST", f"/api/v1/export/{system}", json={})
    if system == "collibra":
        return sorted(re.findall(r'"name": ?"([^"]*)"', response.text))
    with zipfile.ZipFile(io.BytesIO(response.content)) as archive:
        return sorted(
            name
            for each in archive.namelist()
            for name in re.findall(r'"name": ?"([^"]*)"', archive.read(each).decode())
        )


def _warehouse(lake, name):
    kept = lake.warehouses
    actions = (kept.show, kept.design, kept.reviews, kept.impact, kept.check)
    return {action.__name__: attempt(action, name) for action in actions} | {
        "trace": attempt(kept.trace, name, "t"),
        "answer": attempt(lambda: kept.answer(name, "all").rows),
    }


def _without(found, *keys):
    """`keys` are random, or are exceptions to the rule."""
    if isinstance(found, list):
        return [_without(each, *keys) for each in found]
    return {key: each for key, each in found.items() if key not in keys} if isinstance(found, dict) else found


def _rows(lake, ref, **options):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always", UserWarning)
        return [*lake.read(ref, **options).to_pylist(), *(str(it.message) for it in said if it.category is UserWarning)]


def _steps(team, name):
    """The operations that are steps of a scan, an upload, a job or a publication, and those on accounts."""

    def get(path, **arguments):
        return _rest(team, name, "GET", path, params=arguments)

    def post(path, **arguments):
        return _rest(team, name, "POST", path, json=arguments)

    dumps = [("files", (f"{number}.nt", f"<urn:x:a> <urn:x:p> <urn:x:{number}> .")) for number in range(2)]
    found = {
        "replica changes": _without(get("replica/changes"), "cursor", "catalog"),
        "known changesets": post("changesets/known", keys={"secret": ["added"]}),
        "diff of dumps": _rest(team, name, "POST", "changesets/diff", files=dumps),
        "schema mode": get("schemas/mode"),
        "quotas": get("quotas"),
        "transfers": _without(get("files/transfers"), "size", "received"),
        "whoami": _without(get("whoami"), "position"),
        "users": _without(get("users"), "position"),
        "positions": bool(isinstance(get("positions"), list)),
        "tokens": _without(get("tokens"), "id"),
        "reasoning": get("reasoning"),
        "contracts": get("contracts"),
        "verdicts": attempt(team[name].contracts.check, dry_run=True),
        "pulled ids": get("sync/pulled", system="atlas"),
        "sources": get("ingest/sources"),
        "imports": get("import/names", tool="sql"),
        "holdings": get("apply/holdings"),
    }
    for source in ("lake", "secret-scan"):
        found[f"state of {source}"] = _without(get("ingest/state", location="/", name=source), "start")
    for directory in ("shared", "secret-dir", "@ann"):
        file = "new.csv" if directory in ("shared", f"@{name}") else "secret-1.csv"
        found[f"upload into {directory}"] = post("files/check", sizes={file: 1}, directory=directory)
    for table in ("lake/sales/2024.csv", "secret-scan/sales/2024.csv"):
        found[f"preview {table}"] = post("runs/preview", fields=[{"table": table, "name": "email"}])
        found[f"rows of {table}"] = attempt(_rows, team[name], table)
        for tag in ("pii", "secret-tag"):
            found[f"rows of {table} without {tag}"] = attempt(_rows, team[name], table, mask=tag)
        for action in (team[name].contracts.draft, team[name].contracts.show, team[name].contracts.ls):
            found[f"{action.__name__} {table}"] = attempt(action, table)
        found[f"input {table}"] = get("runs/input", ref=table)
    for file in ("shared/full-20250101.csv", *GUESSES):
        found[f"download {file}"] = get("files/download", ref=file, range="1-")  # which is not recorded
        found[f"place of {file}"] = get("rows/place", ref=file)
    return found | {
        f"{system} by the server": _exported_by_server(team, name, system) for system in ("atlas", "collibra")
    }


def answers(team, name, states=()):
    """All that an account can find out, now and in some past states, by what was asked."""
    lake, found = team[name], {}
    lake.files.statistics()  # which commits the downloads that wait, as it would halfway through the answers

    def ask(key, action, *arguments, **options):
        found[key] = attempt(action, *arguments, **options)

    def sparql(query, accept, at=None):
        form = {"query": query} | ({"at": at} if at else {})
        return team.http(name, "POST", "/sparql", {"Accept": accept}, data=form).text.splitlines()

    for number, at in enumerate([None, *states]):
        for query in QUERIES if at is None else QUERIES[:3]:
            ask(f"{number} {query}", sparql, query, "text/tab-separated-values", at)
        ask(f"{number} candidates", _candidates, team, name, at)
        if at:
            ask(f"{number} diff", lake.diff, at, inferred=True)
            ask(f"{number} ls", lake.ls, recursive=True, at=at)
            ask(f"{number} commit", lambda at=at: team.http(name, "GET", f"/api/v1/history/show?commit={at}").json())
            ask(f"{number} report", lake.report, "pii", at=at)
            ask(f"{number} show", lake.show, "secret-scan", at=at)
            ask(f"{number} explain", lake.explain, "urn:x:a", "kgl:tracesTo", "urn:x:b", at=at)
    for query in GRAPH_QUERIES:
        ask(query, sparql, query, "application/n-triples")
    ask("store", lambda: team.http(name, "GET", "/store", {"Accept": "application/n-quads"}).text.splitlines())
    ask("graph", lambda: team.http(name, "GET", "/store", params={"graph": "urn:x:graph"}).status_code)
    ask("dump", _lines, lambda output: lake.dump(output, inferred=True))
    ask("rdflib", lambda: [" ".join("_" if isinstance(it, BNode) else it for it in each) for each in lake.graph()])
    for path in ("/ontology", "/id/tag/secret-tag", "/id/resource/secret-scan", "/id/resource/lake/sales/2024.csv"):
        address = path.replace("/id/", f"/id/@{team.tenant}/") + "?format=ntriples"
        ask(path, lambda address=address: team.http(name, "GET", address).text.splitlines())
    offered = team.http(name, "GET", "/query/terms").json()
    found["completions"] = [offered["namespaces"], *(it for it in offered["terms"] if ":vocab:" not in it["iri"])]
    described = team.http(name, "GET", "/sparql", {"Accept": "application/n-triples"}).text
    found["service description"] = re.sub(r"_:\w+", "_", described).splitlines()
    ask("replica", lambda: team.http(name, "GET", "/api/v1/replica/copy").text.splitlines())
    for each in lake.queries.ls():
        if not each.parameters:
            ask(f"query {each.name}", lambda each=each: lake.query(name=each.name).rows)
    ask("tagged", lambda: lake.query(name="tagged", parameters={"tag": "pii"}).rows)
    for tag in ("pii", "secret-tag"):
        ask(f"report {tag}", lake.report, tag)
        ask(f"term {tag}", lake.tags.show, tag)
        ask(f"uses of {tag}", lake.tags.uses, tag)
        ask(f"blind spots of {tag}", lake.blind_spots, tag=tag)
    ask("report file", _lines, lambda output: lake.report_to(output, "pii", format="html"))
    ask("ls", lake.ls, recursive=True)
    ask("history", lambda: " ".join(f"{each.id} {each.message}" for each in lake.history()))
    for actor in ("admin", "ann", "bob"):
        ask(f"by {actor}", lake.history, by=actor)
    for part in ("secret", "sales/2", "wage"):
        ask(f"history of {part}", lake.history, name=part, by="a")
    ask("summaries", lambda: [f"{each.id} {each.summary}" for each in lake.history()])
    ask("feed", lake.feed)
    ask("cursor", lambda: lake.feed(cursor="now").cursor)
    for key, action in {
        "tags": lake.tags.ls,
        "groups": lake.groups.ls,
        "owners": lake.owners.ls,
        "lost": lake.lost.ls,
        "statuses": lake.status.ls,
        "health": lake.health,
        "findings": lake.findings.ls,
        "alerts": lake.alerts.ls,
        "follows": lake.follows.ls,
        "destinations": lake.destinations.ls,
        "keys": lake.properties.ls,
        "relations": lake.links.relations,
        "files": lake.files.ls,
        "deleted": lambda: lake.files.ls(status="deleted"),
        "search": lambda: lake.files.ls("secret"),
        "suggestions": lake.tags.suggestions,
        "unresolved": lake.imports.unresolved,
        "changesets": lake.changesets.ls,
        "runs": lake.runs.ls,
        "warehouses": lake.warehouses.ls,
        "tier rules": lake.tiers.ls,
        "tier plan": lake.tiers.plan,
        "lifecycle": lambda: lake.tiers.lifecycle("secret"),
        "statistics": lake.files.statistics,
        "directories": lake.directories.ls,
        "layout": lake.layout.rules,
        "zones": lake.layout.zones,
        "zoned tables": lake.layout.tables,
        "loads": lambda: lake.layout.show("shared"),
        "table's files": lambda: lake.layout.files("shared"),
        "place": lambda: len(lake.layout.place("a.csv", zone="raw", source="secret-scan", table="sales")[0]),
        "compact": lambda: lake.compact("shared", key="id", dry_run=True),
        "zone page": lambda: team.http(name, "GET", "/tree/zone").text.count("secret"),
        "swamp": lambda: lake.layout.check(tiny_count=1, large_size=1),
        "schemas": lake.schemas.ls,
        "data points": lake.datapoints.ls,
        "data point search": lambda: lake.datapoints.ls("secret"),
        "data point": lambda: lake.datapoints.show("secret-catalog"),
        "open data point": lambda: lake.datapoints.show("Open catalog"),
        "data points of a table": lambda: lake.datapoints.ls(table="shared"),
        "keys of a new dataset": lambda: lake.schemas.show(new="datasets"),
        "provenance": lambda: lake.datapoints.provenance("Open catalog"),
        "export": lambda: _exported(lake),
        "atlas": lambda: _sent(lake, "atlas"),
        "collibra": lambda: _sent(lake, "collibra"),
        "browse": lambda: _browsed(lake),
        "topic tables": lake.topics.tables,
        "skos": lambda: _lines(lambda output: lake.exports.skos(output, format="ntriples")),
        "tag examples": lambda: team.http(name, "GET", "/api/v1/tags/examples").json(),
        "non-conforming": lake.schemas.check,
        "rules": lake.rules.ls,
        "rule": lambda: lake.rules.show("secret"),
        "breaches": lake.schemas.breaches,
        "validate": lambda: lake.validate(io.BytesIO(_NO_NAMES)).results,
        "proof": lambda: lake.explain("urn:x:a", "kgl:tracesTo", "urn:x:b"),
        "range proof": lambda: lake.explain("urn:x:a", "a", "urn:x:Cited"),
    }.items():
        ask(key, action)
    found |= _steps(team, name)
    for owner in ("out", "secret-owner", "crew"):
        ask(f"owner {owner}", lake.owners.show, owner)
        ask(f"owned by {owner}", lake.owners.owned, owner)
    for warehouse in ("open", "secret"):
        found |= {f"warehouse {warehouse} {key}": each for key, each in _warehouse(lake, warehouse).items()}
    for run in ("open-run", "secret-run"):
        ask(f"run {run}", lake.runs.show, run)
    ask("taxonomy", lambda: lake.topics.score(io.BytesIO(TAXONOMY)))
    for graph in ("urn:x:graph", "urn:x:secret-ann"):
        ask(f"permissions of {graph}", lake.access.ls, graph)
        ask(f"dump of {graph}", _lines, lambda output, graph=graph: lake.dump(output, graph=graph))
    for text in SEARCHES:
        ask(f"search {text}", _found, lake, text)
    for text in ("s", "secret", "tag:", "source:", "value:", "field:s"):
        ask(f"complete {text}", lake.complete, text, limit=100)
    paths = sorted(entry.path for entry in lake.ls(recursive=True))
    for ref in [paths[0], "lake/notes.md", "lake/sales/2024.csv", "shared", paths[-1], "urn:x:a", *GUESSES]:
        for action in (
            lake.show,
            lake.history,
            lake.feed,
            lake.links.ls,
            lake.access.ls,
            lake.files.show,
            lake.files.history,
            lake.files.versions,
            lake.lineage,
            lake.impact,
            lake.health,
            lake.blind_spots,
            lake.topics.of,
            lake.layout.show,
            lake.layout.files,
            lake.triples,
        ):
            ask(f"{action.__qualname__} {ref}", action, ref)
        ask(f"links to {ref}", lake.triples, ref, incoming=True)
        ask(f"csvw of {ref}", _lines, lambda output, ref=ref: lake.exports.csvw(ref, output))
        ask(f"similar {ref}", lake.similar, ref, topics=False)
        ask(f"schema of {ref}", lake.schemas.show, ref=ref)
        ask(f"why {ref}", lake.access.why, name, ref)
        ask(f"why pii {ref}", lambda ref=ref: lake.why(ref, "pii").has_tag)
    return found
