"""From an edge to what made it, what lies beyond a drawing, and drawings as a browser measures them."""

import html
import re
import sqlite3
from contextlib import closing
from itertools import combinations, pairwise

import pytest
from playwright.sync_api import expect

from kglake import Lake
from tests.atlas import atlas_cases as atlas
from tests.harness import Folder, column, insert
from tests.lineage import events, manifests
from tests.pages.visitor import Visitor, text

NAMES = [
    "顧客マスタ統合テーブル二〇二五年度版バックアップ",
    "W" * 40,
    "customer_lifetime_value_by_region_and_month",
    "‱" * 30,
]
MEASURES = """() => {
  const place = (it) => ["left", "top", "right", "bottom"].map((side) => it.getBoundingClientRect()[side]);
  const all = (selector, within = document) => [...within.querySelectorAll(selector)].map(place);
  return {
    drawing: all(".drawing > svg")[0],
    labels: all(".label text"),
    boxes: [...document.querySelectorAll(".box")].map((it) => [all(":scope > rect", it)[0], all("text", it)]),
  };
}"""


@pytest.fixture(scope="module")
def served(server):
    with Lake.connect(server.url, actor="ada") as lake:
        yield lake


def overlap(one, other):
    return all(min(one[at + 2], other[at + 2]) > max(one[at], other[at]) for at in (0, 1))


def holds(outer, inner):
    return all(outer[at] <= inner[at] and inner[at + 2] <= outer[at + 2] for at in (0, 1))


def test_labels_keep_apart_and_in_their_boxes_and_all_is_in_sight(server, served, visit):
    tables = [f"db://wide/{name}{name}/{name}" for name in NAMES] + [f"db://wide/t{n}" for n in range(4)]
    ways = [*pairwise(tables), (tables[2], tables[1]), *[(tables[0], tables[1])] * 3]
    for number, (source, target) in enumerate(ways):
        with served.run(f"{NAMES[number % 4]} {number}") as run:
            fields = run.read(source, NAMES[: 1 + number % 4])
            run.write(target, fields, indirect=fields[NAMES[0]])
    with served.run(NAMES[1]) as run:
        run.write(tables[1], {NAMES[2]: run.read(tables[1], NAMES[:1])[NAMES[0]]})
    page = visit(server, "/")
    for width, options in ((1200, "depth=10&fields=open"), (390, "depth=3&fields=closed")):
        page.set_viewport_size({"width": width, "height": 700})
        page.goto(f"/lineage?ref={tables[1]}&{options}")
        found = page.evaluate(MEASURES)
        frames = [frame for frame, _ in found["boxes"]]
        assert len(frames) == (8 if width > 400 else 5) and len(found["labels"]) >= len(frames) - 1
        assert found["drawing"][2] <= width and all(holds(found["drawing"], it) for it in frames + found["labels"])
        assert not any(overlap(*pair) for pair in combinations(frames + found["labels"], 2))
        for frame, texts in found["boxes"]:
            assert all(holds(frame, each) for each in texts)
            assert not any(overlap(*pair) for pair in combinations(texts, 2))
        # Only the one character that no estimate expects needs the script's help.
        assert all("‱" in each for each in page.locator("[textLength]").all_text_contents())


def test_an_arrow_leads_to_its_run_by_keyboard_and_by_mouse(server, served, visit):
    for id, field in (("monday", "old"), ("tuesday", "mail"), ("wednesday", "mail")):
        with served.run(f"copy {field}", id=id) as run:
            run.write("db://k/copy", run.read("db://k/first", [field]))
    page = visit(server, "/lineage?ref=db://k/copy%23mail")
    page.locator(".box.root .line").focus()
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text("How db://k/copy#mail is made from db://k/first#mail")
    expect(page.get_by_role("main")).not_to_contain_text("copy old")
    page.get_by_role("link", name="latest run").click()
    expect(page.get_by_role("main")).to_contain_text("wednesday")

    page.goto("/lineage?ref=db://k/copy&fields=closed")
    place = page.locator(".arrow path").first.bounding_box()
    x, y = place["x"] + 30, place["y"] + place["height"] / 2
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x + 40, y, steps=2)
    page.mouse.up()  # a drag pans, and follows no link
    page.mouse.click(x + 40, y + 3)
    expect(page.locator(".list li")).to_contain_text(["The job copy mail", "The job copy old"])


def test_edges_of_every_origin_name_their_makers(server, served, tmp_path):
    files, visitor = Folder(tmp_path), Visitor(server)
    with closing(sqlite3.connect(tmp_path / "crm.sqlite")) as database:
        database.executescript("create table people(mail text); create view mailing as select mail from people")
    served.ingest(tmp_path / "crm.sqlite", name="crm")
    served.imports.sql(files.write("etl/load.sql", "create table sent as select mail from outbox"))
    manifests.imported(served, files, manifests.staged(), exposures=manifests.exposure("sales", "model.shop.people"))
    first, made = events.dataset("first"), events.dataset("made")
    for minute, job in enumerate(("earlier", "spark")):
        facets = {"columnLineage": events.columns(a=[events.source(first, "a")])}
        facets["lifecycleStateChange"] = {"lifecycleStateChange": "OVERWRITE"}
        events.send(served, events.event([first], [made | {"facets": facets}], minute, id=job, job=job))
    bodies = (
        atlas.hive_table("a"),
        atlas.hive_table("b"),
        atlas.process("load", "hive_table", ["db.a@prod"], ["db.b@prod"]),
    )
    served.imports.atlas(atlas.lines(*map(atlas.create, bodies)))
    [loaded] = column(served, "SELECT ?path { ?step rdfs:label 'load' ; kgl:output/kgl:path ?path }")
    insert(served, ":stated kgl:derivedFrom :origin . :origin rdfs:label 'o'")

    def behind_arrows(ref):
        drawn = visitor.get("/lineage", ref=ref, depth=1).text
        addresses = re.findall(r'class="arrow [^>]*>\s*<a href="([^"]+)"', drawn)
        assert addresses
        return [visitor.get(html.unescape(each)) for each in addresses]

    for ref, kind, name in (
        ("crm/mailing", "database view", "crm/mailing"),
        ("sql://sent", "SQL script", "etl/load.sql"),
        ("postgres://dw.raw.users", "dbt model", "model.shop.people"),
        ("exposure://shop/sales", "dbt exposure", "exposure.shop.sales"),
        (loaded, "Atlas process", "load"),
        ("db://h/made", "job", "spark"),
    ):
        for page in behind_arrows(ref):
            assert f"Made by The {kind} {name}" in text(page) and "earlier" not in text(page)
        assert f"{name} {kind}" in text(visitor.follow(page, name.replace(".", r"\.") + "(?=</a>\n)"))
    assert "Stated by ada" in text(visitor.follow(behind_arrows("urn:x:stated")[0], "See who recorded it"))
    for path, status in (("edge", 400), ("edge?target=none", 404), ("pipeline?iri=crm", 404), ("list?ref=none", 404)):
        assert visitor.get(f"/lineage/{path}").status_code == status


def test_what_lies_beyond_is_counted_and_listed_to_the_last(server, served):
    chain = [f":c{n + 1} kgl:derivedFrom :c{n} ." for n in range(6)] + [":c0 rdfs:label 'c' ."]
    insert(served, " ".join(chain + [f":leaf{n} kgl:influencedBy :c6 ." for n in range(120)]))
    visitor = Visitor(server)
    page = visitor.get("/lineage", ref="urn:x:c3", depth=1)
    assert "upstream, beyond the steps shown: 2 tables." in text(page)
    assert "downstream, beyond the steps shown: 122 tables." in text(page)
    assert ">120 more<" in visitor.get("/lineage", ref="urn:x:c3").text
    first = visitor.follow(page, "List all that is downstream")
    assert "123 tables, nearest first" in text(first)
    listed = re.findall(r"urn:x:(leaf\d+|c[4-6]) ", text(first) + text(visitor.follow(first, "Next page")))
    assert len(listed) == len(set(listed)) == 123
    assert re.findall(r"urn:x:(c\d) (\d)", text(visitor.follow(first, "Upstream"))) == [
        ("c2", "1"),
        ("c1", "2"),
        ("c0", "3"),
    ]


def test_a_count_that_stops_early_says_so(server, served):
    insert(served, " ".join(f":d{n + 1} kgl:influencedBy :d{n} ." for n in range(2010)))
    assert "shown: at least 2,001 tables." in text(Visitor(server).get("/lineage", ref="urn:x:d1", depth=1))


def test_makers_and_counts_tell_of_nothing_hidden(team):
    team.admin.directories.add("closed")
    team.admin.files.upload(("secret.csv", b"wage\n1\n"), directory="closed")
    with team.admin.run("secret-job") as run:
        run.read("closed/secret.csv")
        run.write("db://x/b", run.read("db://x/a", ["id"]))
    with team.admin.run("fill") as run:
        run.write("closed/secret.csv", {"wage": run.read("db://x/b", ["id"])["id"]})
    admin, ann = Visitor.of(team, "admin"), Visitor.of(team, "ann")
    for path, sign in (
        ("/lineage?ref=db://x/a&depth=1", "beyond the steps"),
        ("/lineage/edge?target=db://x/b", "secret"),
        ("/lineage/list?ref=db://x/a", "secret"),
    ):
        assert sign in admin.get(path).text
        seen = ann.get(path)
        assert seen.status_code == 200 and sign not in seen.text and "secret" not in seen.text
    hidden = "/lineage/pipeline?iri=urn:kglake:pipeline:/secret-job"
    assert (admin.get(hidden).status_code, ann.get(hidden).status_code) == (200, 404)
