"""The university warehouse: the example, LUBM in its place, DBpedia's releases, and a source that changes at random."""

import gzip
import json
import shutil
from pathlib import Path

import yaml

from benchmarks._evolution import TYPE, follow
from kglake import Lake
from tests.harness import run
from tests.warehouse.designs import define, names

EXAMPLE = Path(__file__).parents[2] / "examples/university"


def test_the_example_runs_from_the_shell(home):
    for source in ("campus", "encyclopedia"):
        run(home, "load", EXAMPLE / f"{source}.ttl", "--graph", f"urn:kglake:source:{source}")
    run(home, "warehouse", "define", EXAMPLE / "design.yaml")
    check = json.loads(run(home, "warehouse", "check", "university", "--json").stdout)
    assert [each["rows"] for each in check["requirements"]] == [1, 1, 2, 2, 7, 3, 2, 2, 1, 2, 1, 1, 3, 2]
    apply = ("changeset", "apply", EXAMPLE / "changes", "--source", "encyclopedia")
    drawn = run(home, *apply, "--dry-run", "--fail-on-breaking", "--format", "mermaid", status=1).stdout
    assert drawn.startswith("flowchart LR") and '{{"q03"}}' in drawn
    said = run(home, *apply).stdout
    assert "additive: add concept dbo:AcademicJournal in encyclopedia" in said and "Review 1 waits" in said
    assert "written-works is waiting" in run(home, "warehouse", "check", "university", status=1).stdout
    assert "delete role dbo:author" in run(home, "warehouse", "reviews", "university").stdout
    assert "+0 -1" in run(home, "warehouse", "approve", "university", 1, "--reason", "as announced").stdout
    assert run(home, "warehouse", "answer", "university", "q03").stdout.split()[2:] == [
        "https://example.org/id/paper-1"
    ]
    assert "papers" in run(home, "warehouse", "trace", "university", "q03", "--backward").stdout
    assert "ON delete TO role THEN validate, remove, run" in run(home, "warehouse", "show", "university").stdout


def test_the_etl_fills_a_warehouse_that_gives_lubms_reference_rows(lake, shared_data, tmp_path):
    lubm = shared_data / "lubm"
    design = yaml.load((EXAMPLE / "design.yaml").read_text(), yaml.BaseLoader)
    design["prefixes"] |= dict.fromkeys(["ub", "campus"], json.loads((lubm / "expected.json").read_text())["namespace"])
    design["ontology"] = shutil.copy(lubm / "univ-bench.ttl", tmp_path)
    design["requirements"] = {name: str(lubm / f"queries/{name}.rq") for name in design["requirements"]}
    (tmp_path / "design.yaml").write_text(yaml.dump(design, sort_keys=False))
    lake.load(lubm / "lubm1.nt.gz", graph="urn:kglake:source:campus")
    report = lake.warehouses.define(tmp_path / "design.yaml")
    assert [each.satisfied for each in report.requirements] == [True] * 14 and not report.inconsistencies
    for name in design["requirements"]:
        header, *reference = gzip.decompress((lubm / f"answers/{name}.txt.gz").read_bytes()).decode().splitlines()
        found = [
            "\t".join(row[each] for each in header.split("\t")) for row in lake.warehouses.answer("university", name)
        ]
        assert sorted(found) == sorted(filter(None, reference)), name


def test_dbpedias_releases_give_their_schema_events_and_academic_journals_are_not_missed(lake, shared_data, tmp_path):
    old, new = sorted((shared_data / "ontology-releases").glob("dbpedia-*.ttl.gz"))
    lake.load(old, graph="urn:kglake:source:dbpedia")
    steps = "context: dbpedia, extract: <http://dbpedia.org/ontology/WrittenWork>, load: w:Publication"
    define(lake, f"sources: {{dbpedia: external}}\nprocesses: {{works: [{steps}]}}")
    lake.changesets.diff(old, new, output=tmp_path / "change")
    report = lake.changesets.apply(tmp_path / "change", source="dbpedia")
    counts = report.events.counts
    # One role lost its declaration, and dct:modified its last value.
    assert (counts["add concept"], counts["add role"], counts["delete role"]) == (26, 69, 2)
    assert not {"delete concept", "rename concept", "rename role"} & set(counts)
    details = {each.term.rpartition("/")[2]: each.detail for each in report.events.schema}
    assert "now under <http://dbpedia.org/ontology/Person>" in details["Academic"]
    assert "no longer under <http://dbpedia.org/ontology/Agent>" in details["Person"]
    broken = [each.subject for each in report.warehouses[0].events if each.severity == "breaking"]
    # One lost its equivalent in Wikidata, and the other moved from Book to book.
    assert broken == [f"<http://dbpedia.org/ontology/{name}>" for name in ("AcademicJournal", "Novel")]
    (tmp_path / "1.added.nt").write_text(f"<urn:i:nature> {TYPE} <http://dbpedia.org/ontology/AcademicJournal> .\n")
    (tmp_path / "2.added.nt").write_text('<urn:i:nature> <urn:s:issn> "1" .\n<urn:i:what> <urn:s:issn> "2" .\n')
    (followed,) = lake.changesets.apply(tmp_path / "1.added.nt", source="dbpedia").warehouses
    assert names(followed.affected, "concept") == ["w:Publication"] and followed.runs[0].added == 1
    events = lake.changesets.apply(tmp_path / "2.added.nt", source="dbpedia").events
    assert (events.typed_by_mirror, events.untyped_examples) == (1, ("urn:i:what",))


def test_over_random_changesets_the_warehouse_equals_a_rebuilt_one_and_impact_misses_nothing():
    seen = set()
    with Lake.temporary() as lake:
        for number, (is_equal, changed, predicted, _, told) in enumerate(follow(lake, seed=2, changesets=12)):
            assert is_equal and not changed - predicted and all(told), number
            seen |= {"emptied"} if told else set()
            seen |= {kind for kind, _ in changed}
    assert seen == {"process", "term", "requirement", "instance", "emptied"}
