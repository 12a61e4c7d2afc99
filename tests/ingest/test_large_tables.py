"""A rescan of a table of many parts takes its short cuts, and ends where a first scan does."""

import random

from kglake.features.ingest import records, source_states, tree_cache
from kglake.sources.files import part_groups
from kglake.sources.files.part_cache import PartCache
from kglake.sources.files.scanner import scan
from tests.harness import Folder, dumped
from tests.pages.visitor import Visitor


def part(chance):
    header = chance.choice(["id,kind\n"] * 12 + ["id,kind,extra\n", "id;kind\n", ""])
    rows = (f"{chance.randrange(500)},{chance.choice(['ab', 'cd', 'NA', '7'])}\n" for _ in range(3))
    return header + "".join(rows).replace(",", ";" if ";" in header else ",")


def test_groups_of_parts_merge_as_single_parts_do(tmp_path, monkeypatch):
    files, chance = Folder(tmp_path / "lake"), random.Random(0)
    names = ["hive/Day={}/part-0.csv", "dated/2024-01-{:02}.csv", "loads/increment-2024-01-{:02}.csv"]
    for name in names:
        for day in range(1, 25):
            files.write(name.format(day), part(chance) if "hive" in name else f"id,kind\n{day},a{day % 3}\n")
    files.write("loads/snapshot-2024-01-12.csv", "id,kind,more\n1,a,2\n")
    plain = scan(str(files.path))
    monkeypatch.setattr(part_groups, "USUAL_SIZE", 4)
    assert scan(str(files.path), cache=tmp_path / "cache") == plain


def test_a_rescan_reads_one_group_and_equals_a_scan_without_caches(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(part_groups, "USUAL_SIZE", 4)
    for module in (records, tree_cache):
        monkeypatch.setattr(module, "FEWEST_NODES", 10)
    files, loaded, load = Folder(tmp_path / "lake"), [], PartCache.load
    monkeypatch.setattr(PartCache, "load", lambda *arguments: loaded.append(arguments) or load(*arguments))
    for n in range(60):
        files.write(f"t/day={n // 6}/part-{n}.csv", f"id,kind\n{n},k{n % 7}\n" if n != 9 else "id,kind,more\n1,a,2\n")
    lake.ingest(files.path)
    assert len(list((lake.home / "cache/trees").iterdir())) == 1
    changes = [
        lambda: files.write("t/day=3/part-99.csv", "id,kind\n99,\n"),
        lambda: files.remove("t/day=4/part-25.csv"),
        lambda: files.move("t/day=5", "t/day=55"),
        lambda: lake.rename("lake/t", "u"),
        lambda: lake.revert(lake.history()[0].id),
        lambda: lake.update('DELETE WHERE { ?file kgl:name "part-0.csv" ; dcat:byteSize ?size }'),
        lambda: next((lake.home / "cache/trees").iterdir()).write_bytes(b"torn"),
    ]
    cached = records.cached_tree

    def said(nodes):
        return [(it.iri, {p: sorted(values) for p, values in it.facts.items() if values}) for it in nodes]

    def checked(session, states, store, source, **options):
        nodes = cached(session, states, store, source, **options)
        assert said(nodes) == said(tree_cache.stored_tree(store, source))
        return nodes

    monkeypatch.setattr(records, "cached_tree", checked)
    for change in changes:
        change()
        loaded.clear()
        lake.ingest(files.path)
        assert len(loaded) < 45
        with monkeypatch.context() as patch:
            patch.setattr(part_groups, "USUAL_SIZE", 1000)
            for module in (records, source_states):
                patch.setattr(
                    module, "cached_tree", lambda _, __, store, source, **___: tree_cache.stored_tree(store, source)
                )
            patch.setattr(records.Reconciliation, "_is_untouched", lambda *_: False)
            assert not lake.ingest(files.path, reread=True, dry_run=True).has_changes
    assert lake.show("lake/t").row_count == 60 and not lake.check().problems


def test_the_page_of_a_large_table_shows_the_counts_of_its_scan(team, tmp_path):
    files = Folder(tmp_path / "lake")
    for n in range(200):
        files.write(f"raw/t/day={n % 7}/part-{n}.csv", "id\n1\n")
    team.admin.layout.add("{source}/{zone}/{table}")
    team.admin.ingest(files.path)
    assert any("partitionCount" in line for line in dumped(team.admin))
    assert team.admin.show("lake/raw/t").file_count == team.admin.layout.show("lake/raw/t").files == 200
    assert "7, by day" in Visitor.of(team, "ann").get("/resource", ref="lake/raw/t").text
    assert not team.ann.links.ls("lake/raw/t")
    team.admin.links.add("lake/raw", "feeds", "lake/raw/t")
    team.admin.tags.add("lake/raw/t", "busy")
    assert len(team.ann.links.ls("lake/raw/t")) == 1 and team.ann.show("lake/raw/t").tags == ("busy",)
