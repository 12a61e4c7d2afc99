"""Following a source as it goes: a folder that grows, and the types that a real SPARQL server gives."""

import io
import os
import signal

from kglake import Lake
from tests.forking import start
from tests.harness import KGLAKE, run, wait_for
from tests.triple_store import running_virtuoso
from tests.warehouse.designs import define, rows

DESIGN = "sources: {web: }\nprocesses: {books: [context: web, extract: s:Book, retrieve: {w:n: s:n}, load: w:Book]}"
BOOK = "<urn:i:%s> <http://www.w3.org/1999/02/22-rdf-syntax-ns#type> <urn:s:Book> .\n"


def test_a_watch_applies_what_arrives_and_outlasts_a_bad_file(lake, home, tmp_path):
    define(lake, DESIGN)
    (live := tmp_path / "live").mkdir()
    apply = ["changeset", "apply", str(live), "--source", "web", "--watch", "--every", "0.05"]
    assert "none of --dry-run" in run(home, *apply, "--dry-run", status=2).stderr
    out, err = tmp_path / "out", tmp_path / "err"
    (live / "1.added.nt").write_text(BOOK % "emma")
    with out.open("w") as stdout, err.open("w") as stderr:
        watcher = start([*KGLAKE, *apply], env=os.environ | {"KGLAKE_HOME": str(home)}, stdout=stdout, stderr=stderr)
    try:
        wait_for(lambda: "Applied 1 changeset" in out.read_text())
        (live / "2.added.nt").write_text("<urn:i:kim> <http")
        wait_for(lambda: "2.added.nt" in err.read_text())
        (live / "2.added.nt").write_text(BOOK % "kim")
        wait_for(lambda: out.read_text().count("Applied 1 changeset") == 2)
        watcher.send_signal(signal.SIGINT)
        assert watcher.wait(30) == 0
    finally:
        watcher.kill()
    assert rows(lake, "?x a w:Book") == ["emma", "kim"] and "Skipped" not in out.read_text()


def test_types_are_looked_up_in_virtuoso(home, tmp_path, monkeypatch):
    subjects = [*map(str, range(120)), "Caf%C3%A9_(1,2)", "Ærø's"]
    (tmp_path / "virtuoso").mkdir()
    with running_virtuoso(tmp_path / "virtuoso") as store:
        store.update(f"INSERT DATA {{ GRAPH <urn:g:web> {{ {''.join(BOOK % each for each in subjects)} }} }}")
        monkeypatch.setenv("KGLAKE_SOURCE_ENDPOINTS", url := store.endpoint.removesuffix("-auth"))
        added = "".join(f'<urn:i:{each}> <urn:s:n> "1" .\n' for each in [*subjects, "unknown"])
        with Lake.open(home) as lake:
            define(lake, DESIGN)
            report = lake.changesets.apply(added=io.BytesIO(added.encode()), source="web", endpoint=url)
            assert report.warnings == () and report.events.untyped_examples == ("urn:i:unknown",)
            assert rows(lake, "?x a w:Book ; w:n []") == sorted(subjects)
