"""What a source that opts in keeps of fields' values, and what it never keeps or shows."""

import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from kglake import ReadOptions
from kglake.sources.files.scanner import scan
from tests.harness import Folder, dumped

SAMPLES = "SELECT ?values { GRAPH <urn:kglake:samples> { ?field kgl:sampledValues ?values } }"
ASKED = ReadOptions(samples=True)


def sampled(lake, **options):
    return {value for (values,) in lake.query(SAMPLES, **options).rows for value in values.split("\n")}


def test_a_sample_depends_only_on_the_values_and_not_on_format_order_or_parts(tmp_path):
    files, rng = Folder(tmp_path / "files"), random.Random(0)
    rows = [{"town": f"Töwn {n}", "shop_id": n, "amount": n * 3} for n in range(3000)]

    def csv(rows):
        return "town,shop_id,amount\n" + "".join("{town},{shop_id},{amount}\n".format(**row) for row in rows)

    files.write("small.csv", csv(rows))
    files.write("large.csv", csv(rng.sample(rows * 25, 75_000)))
    files.write("rows.json", json.dumps(rows[::-1]))
    pq.write_table(pa.Table.from_pylist(rows), files.path / "rows.parquet", row_group_size=700)
    for part in range(3):
        files.write(f"parts/p={part}/0.csv", csv(rows[part::3]))
    first = scan(str(files.path), cache=tmp_path / "cache")
    tables = [table for file in first.files for table in file.tables] + [first.partitioned[0].table]
    (samples,) = {tuple(field.sample for field in table.fields[:3]) for table in tables}
    assert len(tables) == 5 and list(map(len, samples)) == [100, 100, 0]
    assert 1200 < sum(map(int, samples[1])) / 100 < 1800


def test_long_values_and_those_that_look_personal_are_not_kept(lake, folder):
    notes = ["fine", "x" * 201, '"two\nlines"', "ask ada@example.org", "+44 20 7946 0950", "good", "well", "nice"]
    folder.write(
        "notes.csv", "n,note,userPassword\n" + "".join(f"{n},{note},hunter2\n" for n, note in enumerate(notes))
    )
    lake.ingest(folder.path, name="lake", options=ASKED)
    assert sampled(lake) == {"fine", "good", "well", "nice", "1", "2"}


def test_a_secret_s_name_counts_in_any_style_and_for_the_fields_inside_it(tmp_path):
    secret = ["secretKey", "userPin", "tokenValue", "IBANNumber", "pass_word", "card_cvv", "Authorization"]
    plain = ["shipping", "secretary", "tokenizer", "passenger"]
    row = dict.fromkeys(secret + plain, "text") | {"credentials": {"db": {"value": "text"}}}
    [file] = scan(str(Folder(tmp_path / "files").write("a.json", json.dumps([row])))).files
    fields = list(file.tables[0].fields)
    for field in fields:
        fields += field.fields
    assert fields[-1].name == "value" and [field.name for field in fields if field.sample] == plain


def test_sampling_can_be_switched_off_and_the_source_remembers_it(lake, folder):
    folder.write("parts/p=1/0.csv", "n,town\n1,Lyon\n")
    lake.ingest(folder.path, name="lake", options=ASKED)
    folder.write("parts/p=2/0.csv", "n,town\n1,Graz\n")
    lake.ingest(folder.path)
    assert lake.search("lyon graz").hits[0].ref == "lake/parts" and lake.search('"lyon" "graz"').warnings == ()
    lake.ingest(folder.path, options=ReadOptions(samples=False))
    folder.write("more.csv", "n,town\n1,Oslo\n")
    lake.ingest(folder.path)
    assert not lake.complete("value:")


@pytest.mark.parametrize("way", ["field", "table", "directory", "broader tag", "lineage"])
def test_a_field_loses_its_sample_in_the_commit_that_makes_it_sensitive(lake, tmp_path, way):
    files = Folder(tmp_path / "files")
    files.write("hr/staff.csv", "n,who\n1,Lovelace\n2,Hopper\n")
    files.write("towns.csv", "n,town\n1,Lyon\n")
    lake.ingest(files.path, name="lake", options=ASKED)
    assert lake.search("hopper").total == 2
    if way == "broader tag":
        lake.tags.add("lake/hr/staff.csv#who", "surname")
        lake.tags.nest("surname", "pii")
    elif way == "lineage":
        lake.tags.add("lake/towns.csv#n", "pii")
        with lake.run("copy") as run:
            run.write("lake/hr/staff.csv", {"who": run.read("lake/towns.csv")["n"]})
    else:
        lake.tags.add(
            {"field": "lake/hr/staff.csv#who", "table": "lake/hr/staff.csv", "directory": "lake/hr"}[way], "PII"
        )
    assert not lake.search("hopper").total and not lake.search("hoper").warnings and not lake.complete("value:hop")
    files.write("hr/staff.csv", "n,who\n1,Noether\n")
    lake.ingest(files.path)
    assert [each.text for each in lake.complete("value:")] == ["value:lyon"]


def test_no_past_state_history_or_dump_shows_a_withheld_sample_and_a_revert_brings_it_back(scanned, folder):
    folder.write("ships.csv", "ship,river\nAda,Rhone\n")
    scanned.ingest(folder.path, options=ReadOptions(samples=True, header_rows=1))
    before = scanned.history()[0].id
    assert "Ada" in sampled(scanned)
    tagged = scanned.tags.add("lake/ships.csv#ship", "pii").commit
    assert "Rhone" in sampled(scanned, at=before) and "Ada" not in sampled(scanned, at=before) | sampled(scanned)
    told = scanned.history(), scanned.diff(f"{before}^", before), scanned.show("lake/ships.csv"), dumped(scanned)
    assert "Ada" not in str(told) and "Rhone" not in str(told)
    scanned.revert(tagged)
    assert "Ada" in sampled(scanned)
    scanned.forget("lake")
    assert sampled(scanned) == set()


def test_purge_erases_a_value_from_samples_and_from_the_index(lake, folder):
    lake.ingest(folder.write("guests.csv", "n,guest\n1,Zebulon Quixote\n2,Marple\n"), options=ASKED)
    assert lake.search("quixote").total == 2
    lake.purge("Zebulon Quixote")
    assert (lake.search("quixote").total, lake.search("marple").total) == (0, 2)
    kept = [each for each in lake.home.rglob("*") if each.is_file() and "content" not in each.parts]
    assert not any(b"uixot" in each.read_bytes() for each in kept)
