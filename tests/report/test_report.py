"""The report on a tag, and the blind spots that it shares with `pii-fields`, `why` and `impact`."""

import io
import json
import re

import httpx
import openpyxl
import pytest

from kglake import InvalidInputError, Lake, NotFoundError
from tests.harness import Folder, run

GUESTS, MAILING, COPY = "lake/crm/guests.csv", "sql://mart.mailing", "postgres://db/shop.copy"
ODD = "=1+1 <script>_x0041_\x07"
SCRIPT = """CREATE TABLE mart.mailing AS SELECT mail FROM crm.guests;
CREATE TABLE mart.letters AS SELECT mail AS recipient, mail AS blocked FROM mart.mailing;
CREATE TABLE mart.other AS SELECT x FROM nowhere.lost;
"""


def build(lake, folder):
    folder.write("crm/guests.csv", "id,mail\n1,a@example.org\n")
    folder.write("crm/leads.csv", "id,email\n1,b@example.org\n")
    folder.write("apart/towns.csv", "id,town\n1,Ulm\n")
    folder.write("apart/broken.parquet", "no such thing")
    folder.write("apart/letter.pdf", b"%PDF-1.4\x00")
    folder.write("apart/_SUCCESS", "")
    for day in (1, 2):
        folder.write(f"visits/day={day}/part-0.csv", "id,guest\n1,7\n")
    lake.ingest(folder.path, name="lake")
    lake.update("INSERT DATA { <urn:kglake:tag:email> skos:broader <urn:kglake:tag:pii> }")
    lake.tags.add(f"{GUESTS}#mail", "email")
    lake.tags.add("lake/visits#guest", "pii")
    lake.owners.add("lake/crm", "sales")
    (script := folder.path.parent / "load.sql").write_text(SCRIPT)
    lake.imports.sql(script)
    lake.blocks.add("sql://mart.letters#blocked", "pii", ODD)
    lake.update(
        f"""INSERT DATA {{ <urn:x:board> a kgl:Exposure, kgl:Dashboard; kgl:path "exposure://shop/board";
        kgl:derivedFrom <{lake.show(MAILING).iri}>, <{lake.show(f"{MAILING}#mail").iri}> }}"""
    )
    lake.owners.add("exposure://shop/board", "=cmd|' /C calc'!A0")


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("report")
    with Lake.open(path / "home", actor="ada") as lake:
        build(lake, Folder(path / "lake"))
        yield lake


def refs(holders):
    return [each.ref for each in holders]


def spots(found):
    return [(each.kind, each.place) for each in found]


def test_every_holder_comes_with_its_owner_path_and_evidence(shop):
    report = shop.report("PII")
    assert (report.tag, report.narrower, report.commit) == ("pii", ("email",), shop.history()[0].id)
    assert refs(report.fields) == [f"{path}#{name}" for path, name, _ in shop.query(name="pii-fields").rows]
    mail, _, recipient, _ = report.fields
    assert (mail.basis, mail.tags, mail.owners, mail.owners_from) == ("assigned", ("email",), ("sales",), "lake/crm")
    assert recipient.path == (mail.ref, f"{MAILING}#mail", "sql://mart.letters#recipient")
    assert (recipient.basis, recipient.by, recipient.steps, recipient.owners) == ("inherited", "ada", 2, ())
    assert re.fullmatch(rf"From {MAILING}#mail by .*load.sql\. ada assigned email to {mail.ref}\.", recipient.evidence)
    assert refs(report.tables) == [GUESTS, "lake/visits", "sql://mart.letters", MAILING]
    assert refs(report.files) == [GUESTS, "lake/visits/day=1/part-0.csv", "lake/visits/day=2/part-0.csv"]
    (board,) = report.dashboards
    assert (board.kind, board.owners, board.steps) == ("dashboard", ("=cmd|' /C calc'!A0",), 2)
    (block,) = report.blocks
    assert (block.ref, block.sources) == ("sql://mart.letters#blocked", (f"{MAILING}#mail",))
    assert block.reason == f"ada blocked pii on {block.ref}: {ODD}"


def test_what_could_not_be_seen_is_listed(shop):
    assert [(each.kind, each.place, each.touches) for each in shop.report("pii").blind_spots] == [
        ("unresolved", "sql://nowhere.lost", True),
        ("undecided", "lake/crm/leads.csv#email", True),
        ("unreadable", "lake/apart/broken.parquet", False),
        ("opaque", "lake/apart/letter.pdf", False),
    ]
    assert "undecided" not in [each.kind for each in shop.report("phone").blind_spots]


def test_an_answer_mentions_only_the_blind_spots_that_touch_it(shop):
    assert shop.why("sql://mart.letters#recipient", "pii").blind_spots == shop.blind_spots(GUESTS) == ()
    assert spots(shop.why("sql://mart.other#x", "pii").blind_spots) == [("unresolved", "sql://nowhere.lost")]
    assert spots(shop.why("lake/crm/leads.csv#email", "pii").blind_spots) == [("undecided", "lake/crm/leads.csv#email")]
    assert shop.query(name="pii-fields").blind_spots == shop.report("pii").blind_spots
    assert "Blind spot (unresolved): sql://nowhere.lost" in run(shop.home, "why", "sql://mart.other#x", "pii").stderr
    assert "Blind spot (unreadable): lake/apart/broken.parquet" in run(shop.home, "impact", "lake/apart").stderr
    for format in ("table", "csv"):
        warnings = run(shop.home, "query", "--name", "pii-fields", "--format", format).stderr
        assert warnings.count("leads.csv#email") == 1 and "1 unreadable file, 1 opaque file" in warnings


def test_a_copy_without_column_lineage_is_a_blind_spot_and_so_is_its_dashboard(lake, folder):
    build(lake, folder)
    with lake.run("copy") as job:
        job.write(COPY, {"town": job.read("lake/apart/towns.csv")["town"]})
    copy, guests = lake.show(COPY).iri, lake.show(GUESTS).iri
    lake.update(
        f"""INSERT DATA {{ <{copy}> kgl:derivedFrom <{guests}> .
        <urn:x:chart> a kgl:Exposure; kgl:path "exposure://shop/chart"; kgl:derivedFrom <{copy}> }}"""
    )
    report = lake.report("pii")
    assert [(each.ref, each.basis) for each in report.dashboards][1:] == [("exposure://shop/chart", "possible")]
    for found in (report.blind_spots, lake.blind_spots(f"{GUESTS}#mail"), lake.why(f"{COPY}#town", "pii").blind_spots):
        assert ("untraced", COPY) in spots(found)
    assert lake.blind_spots("lake/apart/towns.csv") == ()


def test_a_past_state_has_its_own_holders_and_blind_spots(lake, folder):
    build(lake, folder)
    before = lake.report("pii")
    lake.tags.accept("lake/crm/leads.csv")
    lake.blocks.remove("sql://mart.letters#blocked", "pii")
    now, then = lake.report("pii"), lake.report("pii", at=before.commit)
    assert len(now.fields) == len(before.fields) + 2 and not now.blocks
    assert set(spots(before.blind_spots)) - set(spots(now.blind_spots)) == {("undecided", "lake/crm/leads.csv#email")}
    assert vars(then) == vars(before) | {"commit": None, "at": before.commit}


def test_a_step_that_stops_the_tag_is_a_block_and_a_long_path_is_cut(lake, folder):
    folder.write("a.csv", "id\n1\n")
    lake.ingest(folder.path, name="lake")
    lake.tags.add("lake/a.csv#id", "secret")
    with lake.run("chain", id="first") as job:
        fields = job.read("lake/a.csv")
        job.write("db://h/hashed", job.transform("hash", fields["id"], "digest", stop_tags="secret"))
        job.write("db://h/t00", job.transform("trim", fields["id"], "id"))
    with lake.run("more") as job:
        for number in range(20):
            job.write(f"db://h/t{number + 1:02}", {"id": job.read(f"db://h/t{number:02}", ["id"])["id"]})
    report = lake.report("secret")
    first, last = report.fields[0], report.fields[20]
    assert (first.path, first.runs) == (("lake/a.csv#id", "db://h/t00#id"), ("first",)) and "trim" in first.evidence
    assert (last.steps, len(last.path), last.path[:2]) == (21, 12, ("lake/a.csv#id", "db://h/t10#id"))
    assert report.blocks[0].reason.endswith("stops secret. It is written to db://h/hashed#digest.")
    lake.report_to(text := io.BytesIO(), "secret")
    assert "lake/a.csv#id → (10 more) → db://h/t10#id" in text.getvalue().decode()


def test_an_untraced_statement_is_mentioned_by_the_answers_about_its_tables(lake, folder):
    build(lake, folder)
    (script := folder.path.parent / "odd.sql").write_text("INSERT INTO mart.out SELECT mail FROM crm.guests WHERE (((")
    assert lake.imports.sql(script).problems
    for found in (lake.report("pii").blind_spots, lake.blind_spots(f"{GUESTS}#mail")):
        (spot,) = (each for each in found if each.kind == "untraced")
        assert spot.touches and spot.place.endswith("odd.sql, line 1") and spot.reason
    script.write_text("INSERT INTO mart.out (mail) SELECT mail FROM crm.guests")
    lake.imports.sql(script)
    assert lake.blind_spots(f"{GUESTS}#mail") == ()


def test_what_is_gone_is_evidence_and_no_holder_and_a_struct_covers_its_members(lake, folder):
    folder.write("cards.jsonl", '{"card": {"number": 1}}')
    build(lake, folder)
    lake.tags.add("lake/cards.jsonl#card", "pii")
    folder.write("crm/guests.csv", "id\n1\n")
    lake.ingest(folder.path, name="lake")
    report = lake.report("pii")
    fields = {each.ref: each for each in report.fields}
    assert f"{GUESTS}#mail" not in fields and GUESTS not in refs(report.tables)
    assert fields[f"{MAILING}#mail"].evidence.endswith(f"{GUESTS}#mail is gone, and this still holds that data.")
    assert fields["lake/cards.jsonl#card.number"].path == ("lake/cards.jsonl#card", "lake/cards.jsonl#card.number")


def test_an_account_sees_the_tag_but_nothing_of_its_hidden_source(team, tmp_path):
    build(team.admin, Folder(tmp_path / "shop"))
    with team.admin.run("copy") as job:
        job.write("lake/visits", {"id": job.read(GUESTS)["mail"]})
    team.admin.directories.add("vault")
    for hidden in ("lake/crm", "lake/apart"):
        team.admin.access.place(hidden, "vault")
    team.ann.report_to(text := io.BytesIO(), "pii", format="json")
    assert not re.search("crm|guests|apart|broken|sales", text.getvalue().decode())
    assert {each.ref: each.basis for each in team.ann.report("pii").fields}["lake/visits#id"] == "hidden"


def test_a_misspelled_tag_or_format_is_refused(shop, tmp_path):
    with pytest.raises(NotFoundError, match="no tag 'pi'"):
        shop.report("pi")
    with pytest.raises(InvalidInputError, match=r"\.pdf"):
        shop.report_to(tmp_path / "report.pdf", "pii")
    assert not (tmp_path / "report.pdf").exists()


def test_every_cell_of_the_workbook_is_text(shop, tmp_path):
    run(shop.home, "report", "pii", "-o", tmp_path / "report.xlsx")
    book = openpyxl.load_workbook(tmp_path / "report.xlsx")
    assert book.sheetnames == ["Summary", "Fields", "Tables", "Files", "Dashboards", "Blocks", "Could not be seen"]
    assert {cell.data_type for sheet in book for row in sheet for cell in row if cell.value} == {"s"}
    assert book["Dashboards"]["E2"].value == "=cmd|' /C calc'!A0"
    assert [row[0] for row in book["Fields"].values][1:] == refs(shop.report("pii").fields)


def test_the_html_stands_alone_and_text_stays_text(shop):
    html = run(shop.home, "report", "pii", "--format", "html").stdout
    assert "&lt;script&gt;" in html and "letter.pdf" in html
    assert not re.search(r"<script|<link|<img|src=|url\(|href=\"[^#]", html)
    text = run(shop.home, "report", "pii").stdout
    assert "sales (from lake/crm)" in text and "\\x07" in text and "\x07" not in text
    assert not [line for line in text.splitlines() if len(line) > 80 and len(line.split()) > 2]
    assert all(f"\n  {each.ref}\n    tags " in text for each in shop.report("pii").tables)


def test_the_shell_and_rest_give_the_same_json(lake, folder, serve):
    build(lake, folder)
    printed = json.loads(run(lake.home, "report", "pii", "--json").stdout)
    server = serve()
    assert httpx.get(f"{server.url}/api/v1/report?tag=pii").json() == printed and len(printed["fields"]) == 4
    with Lake.connect(server.url) as remote:
        remote.report_to(file := io.BytesIO(), "pii", format="json")
    assert json.loads(file.getvalue()) == printed


def test_accepted_tags_that_are_not_under_pii_are_a_blind_spot_until_they_are(scanned):
    lake, email = scanned, "lake/sales/2024.csv#email"
    lake.tags.add(email, "email")
    for spots in (lake.report("pii").blind_spots, lake.why(email, "pii").blind_spots):
        (spot,) = (each for each in spots if each.touches)
        assert email in spot.reason and "kglake tag nest email pii" in spot.reason
    assert not any(each.touches for each in lake.why("lake/sales/2024.csv#id", "pii").blind_spots)
    lake.tags.nest("email", "pii")
    report = lake.report("pii")
    assert [each.ref for each in report.fields] == [email] and "the tag email" not in repr(report.blind_spots)
