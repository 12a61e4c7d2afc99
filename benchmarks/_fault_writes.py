"""Mixed writes, and a ledger of what the server acknowledged, to hold the catalog to afterwards."""

import hashlib
import random
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import httpx
from _fault_server import TABLE

KINDS = ("update", "load", "tag", "upload", "table", "overwrite", "append", "delete")
_WEIGHTS = (4, 1, 3, 3, 1, 3, 2, 2)
# Just enough for a commit to count as large, and for a scan to be drafted outside the writer's turn.
_BULK_TRIPLES, _BULK_TABLES = 10_100, 200


def _sha256(content: bytes | None) -> str | None:
    return None if content is None else hashlib.sha256(content).hexdigest()


@dataclass
class Writer:
    """One client. It alone writes its files and subjects, so it knows what each must hold.

    A write that got no answer may or may not have been made, but must be whole.
    """

    name: str
    random: random.Random
    # An ordinary account may not write loose RDF in the default graph.
    graph: str | None = None
    commits: set[str] = field(default_factory=set)
    acknowledged: int = 0
    _number: int = 0
    # What each file may hold (None: it is absent), and how many triples each subject may have.
    _files: dict[str, set[bytes | None]] = field(default_factory=dict)
    _subjects: dict[str, set[int]] = field(default_factory=dict)
    _touched: set[str] = field(default_factory=set)

    def write(self, http: httpx.Client, kind: str | None = None) -> httpx.Response:
        """Raises `httpx.TransportError` if the server is gone."""
        self._number += 1
        kind = kind or self.random.choices(KINDS, _WEIGHTS)[0]
        if kind in ("update", "load"):
            response = self._add_triples(http, kind)
        elif kind == "tag":
            route = "add" if self.random.random() < 0.6 else "remove"
            tags = [f"{self.name}-{self.random.randrange(4)}"]
            response = http.post(f"/api/v1/tags/{route}", json={"ref": f"{TABLE}#email", "tags": tags})
        else:
            response = self._change_file(http, kind)
        if response.is_success:
            self.acknowledged += 1
            if isinstance(answer := response.json(), dict) and answer.get("commit"):
                self.commits.add(answer["commit"])
        return response

    def _add_triples(self, http: httpx.Client, kind: str) -> httpx.Response:
        subject, count = f"urn:trial:{self.name}:{self._number}", 3 if kind == "update" else 50
        triples = "".join(f"<{subject}> <urn:trial:value> {number} .\n" for number in range(count))
        self._subjects[subject] = {0, count}
        if kind == "update":
            data = f"GRAPH <{self.graph}> {{ {triples} }}" if self.graph else triples
            response = http.post("/api/v1/update", json={"text": f"INSERT DATA {{ {data} }}"})
        else:
            form = {"graph": self.graph} if self.graph else None
            response = http.post("/api/v1/load", data=form, files={"files": ("trial.ttl", triples)})
        self._subjects[subject] = {count if response.is_success else 0}
        return response

    def _change_file(self, http: httpx.Client, kind: str) -> httpx.Response:
        present = [name for name, may in self._files.items() if name.endswith(".bin") and may != {None}]
        content = self.random.randbytes(self.random.choice((100, 5_000, 200_000)))
        if kind == "table":
            name, old, content = f"{self.name}-{self._number}.csv", None, b"id,value\n1,%d\n" % self._number
        elif kind == "upload" or not present:
            name, old, kind = f"{self.name}-{self._number}.bin", None, "upload"
        else:
            (old,) = self._files[name := self.random.choice(present)]
        new = {"append": (old or b"") + content, "delete": None}.get(kind, content)
        self._files[name] = {old, new}
        self._touched.add(name)
        if kind == "delete":
            response = http.post("/api/v1/files/delete", json={"ref": f"inbox/{name}"})
        else:
            form = {"directory": "inbox", "mode": kind if old else "create"}
            response = http.post("/api/v1/files/upload", data=form, files={"files": (name, content)})
        self._files[name] = {new if response.is_success else old}
        return response

    def audit(self, http: httpx.Client, state: "State", *, download_all: bool = False) -> list[str]:
        """Every write is held to the catalog. Content is downloaded if it was written since the last audit."""
        faults = [f"The acknowledged commit {each} is lost." for each in self.commits - state.commits]
        for subject, may in self._subjects.items():
            if (found := state.triples.get(subject, 0)) not in may:
                faults.append(f"{subject} has {found} triples, and should have {may}.")
            self._subjects[subject] = {found}
        for name, may in list(self._files.items()):
            fitting = {each for each in may if _sha256(each) == state.checksums.get(f"inbox/{name}")}
            if not fitting:
                faults.append(f"{name} is not as it was acknowledged.")
                del self._files[name]
                continue
            self._files[name] = fitting
            is_due = fitting != {None} and (download_all or name in self._touched)
            if is_due and http.get("/api/v1/files/download", params={"ref": f"inbox/{name}"}).content not in fitting:
                faults.append(f"The content of {name} is not what was uploaded.")
        self._touched.clear()
        return faults


@dataclass
class BulkWriter:
    """A client whose commits are large: it replaces all of a graph, or has the server scan many tables."""

    acknowledged: int = 0
    _number: int = 0
    # How many triples the graph may have of each version, and how many tables there may be.
    _graphs: list[dict[str, int]] = field(default_factory=lambda: [{}])
    _tables: set[int] = field(default_factory=lambda: {0})

    def replace_graph(self, http: httpx.Client) -> httpx.Response:
        self._number += 1
        version = f"urn:trial:version:{self._number}"
        triples = "".join(f"<urn:trial:bulk:{n % 100}> <{version}> {n} .\n" for n in range(_BULK_TRIPLES))
        self._graphs.append({version: _BULK_TRIPLES})
        response = http.put("/store?graph=urn:trial:bulk", content=triples, headers={"Content-Type": "text/turtle"})
        self._graphs = self._graphs[-1:] if response.is_success else self._graphs[:-1]
        self.acknowledged += response.is_success
        return response

    def scan(self, http: httpx.Client, folder: Path) -> httpx.Response:
        """The folder is filled by `fill`."""
        self._tables.add(_BULK_TABLES)
        response = http.post("/api/v1/ingest", json={"location": str(folder), "name": "scanned"})
        self._tables = {_BULK_TABLES} if response.is_success else self._tables
        self.acknowledged += response.is_success
        return response

    @staticmethod
    def fill(folder: Path) -> None:
        folder.mkdir()
        for number in range(_BULK_TABLES):
            (folder / f"t{number}.csv").write_text(f"id,name\n{number},a\n")

    def audit(self, http: httpx.Client, state: "State", **_) -> list[str]:
        graph = _counts(http, "SELECT ?s (COUNT(*) AS ?n) { GRAPH <urn:trial:bulk> { ?x ?s ?o } } GROUP BY ?s")
        query = "SELECT ?s (COUNT(*) AS ?n) { ?t a kgl:Table; kgl:path ?p BIND (STRBEFORE(?p, '/') AS ?s) } GROUP BY ?s"
        tables, faults = _counts(http, query).get("scanned", 0), []
        if graph not in self._graphs:
            faults.append(f"The large graph has {graph}, and should have one of {self._graphs}.")
        if tables not in self._tables:
            faults.append(f"The scan has {tables} tables, and should have {self._tables}.")
        if (indexed := sum(ref.startswith("scanned/") for ref in state.found)) != tables:
            faults.append(f"Search finds {indexed} of the scan's {tables} tables.")
        self._graphs, self._tables = [graph], {tables}
        return faults


@dataclass
class Granter:
    """An admin who opens and closes directories to the `reader`, whose very next request must show that."""

    # One is granted to the account and so is in its own layer. The other is in the view that it shares.
    GRANTEES: ClassVar = {"own": "user0", "shared": "everyone"}

    random: random.Random
    reader: httpx.Client | None = None
    acknowledged: int = 0
    faults: list[str] = field(default_factory=list)
    _open: dict[str, set[bool]] = field(default_factory=lambda: {name: {False} for name in Granter.GRANTEES})

    def write(self, http: httpx.Client) -> httpx.Response:
        (was_open,) = self._open[name := self.random.choice(list(self.GRANTEES))]
        self._open[name] = {False, True}
        route, rights = ("revoke", {}) if was_open else ("grant", {"rights": "r"})
        response = http.post(f"/api/v1/access/{route}", json={"ref": name, "user": self.GRANTEES[name], **rights})
        self._open[name] = {was_open != response.is_success}
        self.acknowledged += response.is_success
        self.faults += self._compare()
        return response

    def _compare(self) -> list[str]:
        due = {f"{name}/secret.csv" for name, may in self._open.items() if may == {True}}
        listed = {each["path"] for each in _items(self.reader, "/api/v1/files") if "secret" in each["path"]}
        found = {ref for ref in _found(self.reader, "secret") if ref.endswith("secret.csv")}
        return [] if listed == found == due else [f"An account lists {listed} and finds {found}, but may read {due}."]

    def audit(self, http: httpx.Client, state: "State", **_) -> list[str]:
        faults, self.faults = self.faults, []
        for name, may in self._open.items():
            why = http.get("/api/v1/access/why", params={"user": "user0", "ref": name}).raise_for_status().json()
            if why["can_read"] not in may:
                faults.append(f"An acknowledged change to the permissions of {name} is lost.")
            self._open[name] = {why["can_read"]}
        return faults + self._compare()


class State:
    """What the catalog holds of the writers' work."""

    def __init__(self, http: httpx.Client) -> None:
        self.commits = {each["id"] for each in _items(http, "/api/v1/history")}
        self.checksums = {each["path"]: each["sha256"] for each in _items(http, "/api/v1/files")}
        anywhere = "{ ?s <urn:trial:value> ?o } UNION { GRAPH ?g { ?s <urn:trial:value> ?o } }"
        self.triples = _counts(http, f"SELECT ?s (COUNT(*) AS ?n) {{ {anywhere} }} GROUP BY ?s")
        self._http = http

    @cached_property
    def found(self) -> set[str]:
        """The files and tables in the search index."""
        return {ref for ref in _found(self._http, "") if "#" not in ref}


def _counts(http: httpx.Client, query: str) -> dict[str, int]:
    rows = http.get("/sparql", params={"query": query}).raise_for_status().json()["results"]["bindings"]
    return {row["s"]["value"]: int(row["n"]["value"]) for row in rows}


def _found(http: httpx.Client, text: str) -> set[str]:
    answer = http.get("/api/v1/search", params={"text": text, "limit": 1000}).raise_for_status().json()
    return {hit["ref"] for hit in answer["hits"]}


def _items(http: httpx.Client, route: str):
    cursor = {}
    while True:
        page = http.get(route, params={"limit": 1000, **cursor}).raise_for_status().json()
        yield from page["items"]
        if not page["next_cursor"]:
            return
        cursor = {"cursor": page["next_cursor"]}


def audit(http: httpx.Client, writers: list[Writer], *, download_all: bool = False) -> list[str]:
    state = State(http)
    return [fault for writer in writers for fault in writer.audit(http, state, download_all=download_all)]


READS = (
    ("/api/v1/show", {"ref": TABLE}),
    ("/api/v1/ls", {"path": "shop/raw"}),
    ("/api/v1/history", {"limit": 20}),
    ("/api/v1/files", {"limit": 20}),
    ("/api/v1/lineage", {"ref": TABLE}),
    ("/api/v1/search", {"text": "customers"}),
    ("/api/v1/files/download", {"ref": "inbox/note.csv"}),
    ("/sparql", {"query": "SELECT ?path { ?table a kgl:Table; kgl:path ?path } LIMIT 20"}),
)
PAGES = (
    ("/", {}),
    ("/resource", {"ref": TABLE}),
    ("/search", {"q": "customers"}),
    ("/tree", {"path": "shop"}),
    ("/lineage", {"ref": TABLE}),
    ("/history", {}),
    ("/files", {}),
)
