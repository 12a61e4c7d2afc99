"""By default no cell value is kept or shown, and fields are compared by sketches in a cache."""

import io
import json
import shutil
import sqlite3
from contextlib import closing

import openpyxl
import pytest

from kglake import ReadOptions
from tests.cells import among, every_graph, found_in
from tests.harness import Folder, dumped

WORDS = ["Zanzibar", "Quetzal", "Okavango", "Xylophone", "Yggdrasil", "Vesuvius"]
NUMBERS, DATES = [f"7319{n}5582" for n in range(6)], [f"1931-07-1{n}" for n in range(6)]
STRAYS = ["Wolverine", "Ukulele", "Tarantula", "Sasquatch"]
CELLS = [*WORDS, *NUMBERS, *DATES, *STRAYS]
ROWS = list(zip(WORDS, NUMBERS, DATES, strict=True))
CSV = "place,shop_id,day\n" + "".join(",".join(row) + "\n" for row in ROWS)


def workbook():
    book, output = openpyxl.Workbook(), io.BytesIO()
    for sheet in (book.active, book.create_sheet("More")):
        for row in [("place", "shop_id", "day"), *ROWS]:
            sheet.append(row)
    book.save(output)
    return output.getvalue()


FILES = {
    "a.csv": CSV.encode(),
    "ragged.csv": f'{CSV}Quetzal,Wolverine,1931-07-10,Ukulele\nOkavango\n"Tarantula,\n'.encode(),
    "nested.json": json.dumps([{"at": {"place": word, "shop_id": int(n)}} for word, n, _ in ROWS]).encode(),
    "broken.json": b'[{"place": "Zanzibar"}, Sasquatch]',
    "book.xlsx": workbook(),
}


@pytest.fixture
def files(tmp_path):
    files = Folder(tmp_path / "files")
    for name, content in (FILES | {"parts/p=1/0.csv": CSV, "parts/p=2/0.csv": CSV}).items():
        files.write(name, content)
    return files


def joins(lake, ref="lake/a.csv#place"):
    found = lake.similar(ref, topics=False, limit=50)
    return {each.ref for each in found.joinable}, found.warnings


def test_no_cell_of_a_scan_or_an_upload_is_kept_or_shown(new_team, files, tmp_path, model):
    team = new_team("ann")
    admin, ann = team.admin, team.ann
    told = [admin.ingest(files.path, name="lake"), ann.files.upload(*FILES.items())]
    admin.tags.add("lake/a.csv", "places")
    told += [admin.organize(), ann.browse(), found := ann.similar("lake/a.csv", limit=50)]
    assert {"lake/parts#place", "@ann/a.csv#shop_id"} <= {each.ref for each in found.joinable}
    assert "@ann/nested.json#at.place" in {each.ref for each in found.topical} and not found.warnings
    assert not any(each.startswith("@") for each in joins(admin)[0])
    for lake in (ann, team.operator):
        told += [every_graph(lake), dumped(lake), lake.history(), lake.search(limit=1000), lake.complete("value:")]
        assert not any(lake.search(f'"{cell}"').total or lake.complete(cell[:4]) for cell in CELLS)
    paths = [f"/api/v1/{each}" for each in ("export/skos", "export/dcat", "tags/examples", "replica/copy")]
    paths += ["/", "/topics", "/search?q=place", "/resource?ref=lake/a.csv&tab=similar&by=topic"]
    paths += [f"/resource?ref={place}/{name}" for place in ("lake", "@ann") for name in FILES]
    told += [team.http("ann", "GET", path).raise_for_status().text for path in paths]
    assert not among(told, CELLS)
    team.operator.backup(tmp_path / "backup")
    for place in (team.server.home, tmp_path / "backup", tmp_path / "user-cache"):
        assert found_in(place, [*CELLS, "shop_id"]) == ({"shop_id"} if place.name != "user-cache" else set())
    assert not among(team.server.log, CELLS)


def test_a_source_opts_in_for_all_files_or_some_and_out_again(lake, files):
    def found():
        return {hit.ref for hit in lake.search("value:quetzal kind:table").hits}

    lake.ingest(files.path, name="lake", options=[ReadOptions(match=it, samples=True) for it in ("*.xlsx", "parts/**")])
    everything = joins(lake)
    assert found() == {"lake/book.xlsx/Sheet", "lake/book.xlsx/More", "lake/parts"} and len(everything[0]) == 5
    lake.ingest(files.path, options=ReadOptions(samples=True))
    files.write("later.csv", "place\nQuetzal\n")
    files.write("nested.json", "[{")  # which keeps its fields, though it cannot be read
    lake.ingest(files.path)
    assert {"lake/a.csv", "lake/later.csv", "lake/nested.json"} < found()
    lake.ingest(files.path, reset_options=True)
    assert not found() and joins(lake) == everything and "--samples" in lake.search("value:quetzal").warnings[0]
    lake.ingest(files.path, options=ReadOptions(samples=True))
    lake.update("DELETE WHERE { ?source kgl:readOptions ?options }")
    assert not found() and joins(lake) == everything
    lake.ingest(files.path, options=ReadOptions(samples=False))
    assert "no sampled values" in joins(lake)[1][0] and not cached(lake)


def cached(lake):
    with closing(sqlite3.connect(lake.home / "cache/sketches/sketches.sqlite")) as connection:
        return {field for (field,) in connection.execute("SELECT field FROM sketch")}


@pytest.mark.parametrize("loss", ["deleted", "damaged", "key", "restored", "purged"])
def test_a_lost_cache_is_named_and_the_next_scan_fills_it(lake, files, tmp_path, loss):
    lake.ingest(files.path, name="lake")
    lake.ingest(Folder(tmp_path).write("asked.csv", CSV), options=ReadOptions(samples=True))
    lake.files.upload(*FILES.items())
    before, sketches = joins(lake, "@ada/a.csv"), lake.home / "cache/sketches"
    if loss == "deleted":
        lake.close()
        shutil.rmtree(lake.home / "cache")
    elif loss == "restored":
        lake.backup(tmp_path / "backup")
        lake.restore(tmp_path / "backup", force=True)
    elif loss == "purged":
        assert "sketches" in lake.purge("Not there").warnings[-1]
    else:
        (sketches / ("sketches.sqlite" if loss == "damaged" else ".key")).write_bytes(b"x" * 64)
    found, (warning,) = joins(lake, "@ada/a.csv")
    assert found == {each for each in before[0] if not each.startswith("lake/")} and "asked.csv#place" in found
    assert "lake/a.csv" in warning and "kglake ingest" in warning and "@ada" not in warning
    assert lake.ingest(files.path).commit is None
    assert joins(lake, "@ada/a.csv") == before and lake.ingest(files.path).read == 0


def test_organizing_says_what_it_lacks(lake, files, model):
    lake.ingest(files.path, name="lake")
    shutil.rmtree(lake.home / "cache/sketches")
    assert all("lost their sketches" in done.warnings[0] for done in (lake.organize(), lake.topics.update()))


def test_a_sketch_follows_commits_and_no_dry_run(lake, files):
    lake.ingest(files.path, name="lake")
    before = joins(lake)
    files.write("a.csv", "place\nLyon\nGraz\n")
    lake.ingest(files.path, dry_run=True)
    lake.forget("lake", dry_run=True)
    assert joins(lake) == before
    lake.ingest(files.path)
    assert joins(lake) == (set(), ())
    assert len(list(lake.home.rglob("*.profile"))) == 2
    lake.forget("lake")
    assert not cached(lake) and not list(lake.home.rglob("*.profile"))


@pytest.mark.parametrize(
    ("ref", "tag", "is_withheld"), [("", "pii", True), ("#place", "health", True), ("", "health", False)]
)
def test_a_sensitive_field_cannot_be_probed_with_guesses(lake, files, ref, tag, is_withheld):
    lake.ingest(files.path, name="lake")
    lake.files.upload(("guess.csv", b"place\nQuetzal\nOkavango\n"))
    lake.tags.add(f"lake/a.csv{ref}", tag)
    for _ in range(2):
        found, warnings = joins(lake, "@ada/guess.csv")
        assert ("lake/a.csv#place" not in found, warnings) == (is_withheld, ())
        assert ("<urn:kglake:resource:lake/a.csv#place>" not in cached(lake)) == is_withheld
        lake.ingest(files.path, reread=True)


def test_an_account_cannot_confirm_a_few_guesses_by_uploading_them(new_team, files, model):
    team = new_team("ann")
    files.write("one.csv", "place\nQuetzal\n")
    team.admin.ingest(files.path, name="lake")
    for name, words in {"a.csv": ["Quetzal"], "b.csv": WORDS[:4], "c.csv": WORDS[:5]}.items():
        team.ann.files.upload((name, "\n".join(["place", *words]).encode()))
    for ref, expected in (("lake/a.csv#place", {"@ann/c.csv#place"}), ("lake/one.csv", set())):
        found = team.ann.similar(ref, limit=50)
        assert {each.ref for each in (*found.joinable, *found.topical) if each.ref[0] == "@"} == expected
    assert joins(team.ann, "@ann/b.csv")[0] == {"@ann/c.csv#place"}
