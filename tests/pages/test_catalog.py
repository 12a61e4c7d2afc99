"""The pages of resources, folders, runs and history."""

import gzip
import html
import io
import json
import re
from urllib.parse import urlencode

import fastavro
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from playwright.sync_api import expect

from tests.harness import Folder
from tests.sources import office_files as office

PEOPLE = b"name,email\nAda,ada@example.org\nBo,bo@example.org\n"
SCRIPT = "<script>alert(1)</script>"


def address(page, /, **arguments):
    return f"{page}?{urlencode(arguments)}"


def get(team, name, page, /, status=200, **arguments):
    response = team.http(name, "GET", page, {"Accept": "text/html"}, params=arguments or None, follow_redirects=True)
    assert response.status_code == status, response.url
    return response.text


def post(team, name, path, /, **form):
    headers = {"Accept": "text/html", "Cookie": "kglake_form=ours"}
    return team.http(name, "POST", path, headers, data={"form_token": "ours", **form})


def links(text, pattern=""):
    return [html.unescape(each) for each in re.findall(rf'<a [^>]*{pattern}[^>]*href="([^"#]+)', text)]


def every_page(team, path, pattern):
    """What matches on a page and on those that follow it."""
    found = []
    while path:
        found += re.findall(pattern, text := get(team, "admin", path))
        path = next(iter(links(text, 'rel="next"')), None)
    return found


def derive(lake, source, name, field):
    target = lake.files.upload((name, b"contact\nada\n"), directory="shop")[0].path
    with lake.run("make-contacts") as run:
        run.write(target, run.transform("normalize", run.read(source)[field], "contact"))
    return target


@pytest.fixture
def shop(new_team):
    team = new_team("ann", "bob")
    team.admin.directories.add("shop")
    team.admin.access.grant("shop", "ann", "rw")
    team.admin.access.grant("shop", "bob", "r")
    team.ann.files.upload(("people.csv", PEOPLE), directory="shop")
    return team


@pytest.fixture(scope="module")
def kinds(new_team, tmp_path_factory):
    """A scan of every kind of resource."""
    team, files = new_team(), Folder(tmp_path_factory.mktemp("kinds"))
    files.write("it's odd.csv", "Report\n\nname;price\nSmørrebrød;1,5\nCafé;2,5\n".encode("cp1252"))
    files.write("packed.tsv.gz", gzip.compress(b"a\tb\n1\t2\n3\t4\n"))
    files.write("events.jsonl", '{"id": 1, "place": {"zip": "01"}}\n{"id": 2}\n')
    files.write("wide.csv", ",".join(f"c{n}" for n in range(130)) + "\n" + ",".join("1" * 130) + "\n")
    files.write("broken.parquet", "PAR1")
    for year in (2023, 2024):
        pq.write_table(pa.table({"amount": [year]}), files.write(f"sales/year={year}/part-0.parquet", ""))
    files.write("stock/increment-2024-03-02.csv", "units\n2\n")
    for day in (1, 2):
        pq.write_table(pa.table({"units": [1, day]}), files.write(f"stock/snapshot-2024-03-0{day}.parquet", ""))
    with files.write("log.avro", "").open("wb") as file:
        fastavro.writer(file, {"type": "record", "name": "r", "fields": [{"name": "n", "type": "int"}]}, [{"n": 1}])
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Costs")):
        sheet.append(["item", "cost"])
        sheet.append(["tea", 3])
    book.save(files.path / "book.xlsx")
    for name, write in office.WRITERS.items():
        files.write(f"office/{name}", write(office.ROWS))
    inner = office.zipped({"a.xlsx": office.xlsx(office.ROWS), "b.xml": office.xml(office.ROWS)})
    files.write("office/all.zip", office.zipped({"in.zip": inner, "c.csv.gz": gzip.compress(office.csv(office.ROWS))}))
    for number in range(120):
        files.write(f"many/note-{number:03}.md", str(number))
    team.admin.ingest(files.path, name="lake")
    with team.admin.run("load") as run:
        run.made("lake/wide.csv", sources="sftp://feeds/wide.xml")
        run.measure("lake/wide.csv", quality=97.5)
    return team


def test_a_field_tagged_pii_arrives_downstream_with_its_reason(shop, visit):
    derive(shop.ann, "shop/people.csv", "contacts.csv", "name")
    page = visit(shop.server, "/tree", shop.tokens["ann"])
    page.get_by_role("table").get_by_role("link", name="shop").click()
    page.get_by_role("link", name="people.csv").click()
    page.get_by_title("Add a tag to name").press("Enter")
    page.keyboard.type("PII\n")
    expect(page.get_by_role("status")).to_have_text("Tagged PII.")
    expect(page.get_by_title("Add a tag to name")).to_be_focused()
    page.goto("/resource?ref=shop/contacts.csv")
    page.get_by_role("table").get_by_role("link", name="PII , inherited").click()
    reason = page.locator("#why")
    expect(reason).to_contain_text("ann assigned PII to shop/people.csv#name.")
    reason.get_by_role("link", name="make-contacts").last.click()
    expect(page.get_by_role("table")).to_contain_text("normalize")


def test_a_mistake_is_reverted_after_a_preview(shop, visit):
    shop.ann.describe("shop/people.csv", title="Customers")
    mistake = shop.ann.describe("shop/people.csv", title=SCRIPT).commit
    page = visit(shop.server, "/history", shop.tokens["ann"], viewport={"width": 375, "height": 700})
    page.get_by_role("link", name="Describe shop/people.csv").first.click()
    expect(page.locator("ins")).to_contain_text(SCRIPT)
    page.get_by_role("link", name="Revert…").click()
    expect(page.locator("ins")).to_contain_text("Customers")
    assert shop.ann.show("shop/people.csv").title == SCRIPT
    page.get_by_role("button", name="Revert").click()
    expect(page.get_by_role("status")).to_have_text("The change is reverted.")
    assert shop.ann.show("shop/people.csv").title == "Customers"
    page.goto(address("/resource", ref="shop/people.csv", at=mistake))
    expect(page.get_by_role("heading", level=1)).to_have_text(SCRIPT)
    assert not page.locator("main form[method=post]").count()
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_revert_undoes_only_the_later_edits_that_its_preview_named(shop):
    first = shop.ann.describe("shop/people.csv", title="One").commit
    latest = shop.ann.describe("shop/people.csv", title="Two").commit
    revert = address("/history/revert", commit=first)
    assert f"Also undone: shop/people.csv, title: {latest}" in get(shop, "ann", revert)
    assert post(shop, "ann", revert).status_code == 409
    newer = shop.ann.describe("shop/people.csv", title="Three").commit
    assert post(shop, "ann", revert, force="on", latest=latest).status_code == 409
    assert "Revert</button>" not in get(shop, "bob", revert, status=403)
    assert shop.ann.show("shop/people.csv").title == "Three"
    assert post(shop, "ann", revert, force="on", latest=newer).status_code == 303
    assert shop.ann.show("shop/people.csv").title is None


def test_edits_are_made_in_place_and_a_refusal_shows_at_its_field(shop):
    ref = "shop/people.csv"
    page = address("/resource", ref=ref)

    def edit(do, name, target=ref, by="ann", **form):
        return post(shop, by, page, do=do, name=name, target=target, place=f"property {name}", **form)

    shop.ann.properties.set(ref, {"copies": 1, "old": "x"})
    suggested = shop.ann.show(f"{ref}#email").suggested_tags[0]
    assert f'aria-label="Accept {suggested} for email"' in get(shop, "ann", page)
    edits = [("accept", suggested, f"{ref}#email"), ("own", "Sales"), ("unset", "old"), ("tag", "a"), ("tag", "b")]
    assert {edit(*each, value="2").status_code for each in [*edits, ("untag", "a"), ("set", "copies")]} == {303}
    shop.admin.schemas.set(directory="shop", source={"keys": {"years": {"type": "integer", "max": 10}}})
    refused = edit("set", "years", value="eleven")
    assert refused.status_code == 422
    assert re.search(r'value="eleven"[^>]*aria-invalid="true">\s*<small class="error"[^>]*>[^<]*integer', refused.text)
    assert edit("set", "years", value="7").status_code == 303
    refused = edit("set", "years", value="8", by="bob")
    assert refused.status_code == 403 and 'role="alert"' in refused.text and 'name="do"' not in refused.text
    it = shop.ann.show(ref)
    assert (it.tags, it.owners, it.properties) == (("b",), ("Sales",), {"copies": 2, "years": 7})
    assert it.fields[1].tags == (suggested,)


def test_a_tag_is_blocked_and_a_link_is_added_in_place(shop):
    field = derive(shop.ann, "shop/people.csv", "contacts.csv", "name") + "#contact"
    tagged, page = shop.ann.tags.add("shop/people.csv#name", "pii").commit, address("/resource", ref=field)

    def edit(do, name, value, place):
        return post(shop, "ann", page, do=do, name=name, value=value, target=field, place=place)

    assert "Block pii here" in get(shop, "ann", page) and "Block pii here" not in get(shop, "bob", page)
    assert "Give a reason" in edit("block", "pii", " ", "block pii").text
    edit("block", "pii", "Only initials", "block pii")
    assert "Only initials" in (text := get(shop, "ann", page)) and "Lift the block on pii" in text
    assert (shop.ann.show(field).effective_tags, shop.ann.show(field).blocked_tags) == ((), ("pii",))
    edit("unblock", "pii", "", "block pii")
    assert shop.ann.show(field).effective_tags == ("pii",)
    assert 'value="shop/absent.csv"' in edit("link", "cites", "shop/absent.csv", "links").text
    edit("link", "cites", "shop/people.csv", "links")
    assert "Remove the link to shop/people.csv" in get(shop, "ann", page)
    edit("unlink", "cites", "shop/people.csv", "links")
    assert not shop.ann.links.ls(field)
    uploaded = shop.ann.history("shop/people.csv")[-1].id
    assert ["Revert…" in get(shop, "ann", "/history", commit=each) for each in (tagged, uploaded)] == [True, False]


def test_records_in_other_catalogs_show_and_only_a_web_address_is_a_link(kinds):
    table = kinds.admin.show("lake/log.avro").iri
    for system, link in (("atlas", "https://atlas.example/1"), ("collibra", "javascript:alert(1)")):
        said = {"id": "1", "type": "Table", "link": link, "tags": [SCRIPT]}
        record = json.dumps({"system": system, "fetched": "2025-01-01T00:00:00+00:00", "said": said})
        kinds.admin.update(f"INSERT DATA {{ <{table}> kgl:remoteRecord {json.dumps(record)} }}")
    text = get(kinds, "admin", "/resource", ref=table)
    assert "https://atlas.example/1" in links(text) and "Collibra" in text and html.escape(SCRIPT) in text
    assert "javascript:" not in text


def crawl(team, name, *starts):
    """Each page of these sections that links lead to."""
    queue, texts = list(starts), {}
    for path in queue:  # grows as it is walked
        if path not in texts and re.match(r"/(resource\?|tree|runs|history(\?|$))", path):
            texts[path] = get(team, name, path)
            queue += [each for each in links(texts[path]) if "at=" not in each and "by=topic" not in each]
    return texts


def test_a_second_user_never_sees_what_is_hidden(shop):
    secret = shop.ann.files.upload(("secret.csv", b"secret_field\n1\n"))[0].path
    commit = shop.ann.tags.add(f"{secret}#secret_field", "pii").commit
    target = derive(shop.ann, secret, "contacts.csv", "secret_field")
    shop.ann.links.add(target, "cites", secret)
    assert "secret.csv" in get(shop, "ann", "/resource", ref=target)
    seen = crawl(shop, "bob", "/tree", "/history", "/runs", address("/resource", ref=target))
    assert [path for path, text in seen.items() if "secret" in text] == []
    assert any("from a source you cannot see" in text for text in seen.values())
    latest = shop.bob.history(limit=1)[0].id
    assert "@ann" not in get(shop, "bob", "/tree", at=latest)
    for page, key, hidden, absent in [
        *((page, "ref", secret, "@ann/absent.csv") for page in ("/resource", "/resource/fields", "/history", "/runs")),
        *((page, "commit", commit, "0" * 16) for page in ("/history", "/history/revert")),
        ("/tree", "path", secret, "@ann/absent.csv"),
    ]:
        answers = [get(shop, "bob", page, 404, **{key: each}).replace(each, "") for each in (hidden, absent)]
        assert answers[0] == answers[1]


def test_names_stay_text_in_pages_headers_and_spreadsheets(shop):
    name = '<img src=x onerror=alert(1)>".csv'
    ref = shop.ann.files.upload((name, f"{SCRIPT},=cmd(),\x07bell\n1,2,3\n".encode()), directory="shop")[0].path
    shop.ann.tags.add(f"{ref}#=cmd()", "=cmd()", SCRIPT)
    shop.ann.owners.add(ref, SCRIPT)
    shop.ann.properties.set(ref, {SCRIPT: SCRIPT})
    shop.ann.describe(ref, description=SCRIPT)
    with shop.ann.run(SCRIPT) as run:
        run.write("shop/people.csv", run.transform(SCRIPT, run.read(ref)["=cmd()"], "name", description=SCRIPT))
    seen = crawl(shop, "ann", "/tree", "/runs")
    assert [path for path, text in seen.items() if "<script>" in text or "<img src=x" in text] == []
    assert html.escape(SCRIPT) in seen["/runs"]
    download = shop.http("ann", "GET", "/resource/fields", params={"ref": ref})
    assert re.fullmatch(r"attachment; filename\*=UTF-8''[\w%.]+", download.headers["Content-Disposition"])
    sheet = openpyxl.load_workbook(io.BytesIO(download.content)).active
    assert [cell.value for cell in sheet["B"]][:3] == ["name", SCRIPT, "=cmd()"]
    assert {cell.data_type for row in sheet for cell in row} == {"s", "n"}


@pytest.mark.parametrize(
    ("arguments", "texts"),
    [
        ({"ref": "lake"}, ["folder", "book.xlsx"]),
        ({"ref": "lake/sales"}, ["partitioned table", "partition key"]),
        ({"ref": "lake/sales", "tab": "contents"}, ["Partitions", "year=2024"]),
        ({"ref": "lake/sales/year=2024"}, ["year = 2024", "part-0.parquet"]),
        ({"ref": "lake/book.xlsx"}, ["Sheets", "Costs"]),
        ({"ref": "lake/events.jsonl#place.zip"}, [">events.jsonl</a>", ">place</a>", "string"]),
        ({"ref": "lake/broken.parquet"}, ["could not be read"]),
        ({"ref": "lake/wide.csv", "find": "C12"}, ["11 of 130 fields", "97.5", "sftp://feeds/wide.xml"]),
        ({"ref": "sftp://feeds/wide.xml", "tab": "runs"}, ["external", ">load</a>"]),
    ],
)
def test_each_kind_of_resource_has_a_page(kinds, arguments, texts):
    text = get(kinds, "admin", "/resource", **arguments)
    assert [each for each in texts if each not in text] == []


@pytest.mark.parametrize(
    "name",
    [
        *("it's odd.csv", "packed.tsv.gz", "events.jsonl", "log.avro", "sales", "stock", "book.xlsx/Costs"),
        *(f"office/{name}" for name in office.WRITERS),
        *(f"office/all.zip/{name}" for name in ("in.zip_a.xlsx_Sheet", "in.zip_b.xml_payment", "c.csv.gz")),
    ],
)
@pytest.mark.filterwarnings("ignore:The default load_merged_cells")
def test_the_snippet_opens_the_table_in_pandas(kinds, name):
    snippet = re.search(r'id="snippet">([^<]*)', get(kinds, "admin", "/resource", ref=f"lake/{name}"))[1]
    exec(html.unescape(snippet), made := {})
    table = kinds.admin.show(f"lake/{name}")
    assert (list(made["df"].columns), len(made["df"])) == ([each.name for each in table.fields], table.row_count)


def test_long_lists_are_paged_and_follow_changes(kinds):
    assert every_page(kinds, "/resource?ref=lake/wide.csv", r">(c\d+)</a>") == [f"c{n}" for n in range(130)]
    names = [f"note-{number:03}.md" for number in range(120)]
    assert every_page(kinds, "/tree?path=lake/many", r">([\w-]+\.md)</a>") == names
    renamed = kinds.admin.rename("lake/many/note-000.md", "z.md").commit
    assert every_page(kinds, "/tree?path=lake/many", r">([\w-]+\.md)</a>") == [*names[1:], "z.md"]
    assert kinds.admin.ls("lake/many", at=f"{renamed}^")[0].path == "lake/many/note-000.md"
    assert "was empty then" in get(kinds, "admin", "/tree", at="2001-01-01")
    assert "is not a time" in get(kinds, "admin", "/tree", 400, at="2001-13-01")


def test_every_change_of_a_large_commit_is_on_some_page(kinds):
    def titled(numbers):
        titles = " ".join(f'<urn:x:{number}> dct:title "title {number}" .' for number in numbers)
        return address("/history", commit=kinds.admin.update(f"INSERT DATA {{ {titles} }}").commit)

    assert sorted(map(int, every_page(kinds, titled(range(150)), r"title (\d+)</ins>"))) == list(range(150))
    late_page = get(kinds, "admin", titled(range(1000, 3001)) + "&cursor=1900")
    assert "touched 2,001 resources" in late_page and "title 2900</ins>" in late_page
    assert re.findall(r"title (\d+)</ins>", get(kinds, "admin", links(late_page, 'rel="next"')[0])) == ["3000"]
    for number in (1000, 2345):
        assert [it.added for it in kinds.admin.history(f"urn:x:{number}")[0].changes] == [(f"title {number}",)]


def test_a_table_leads_to_similar_tables_and_to_its_topics(model, new_team, visit, tmp_path):
    team, files = new_team(), Folder(tmp_path / "files")
    subjects = {"crop": "wheat barley maize rice oats", "sport": "tennis football hockey rugby golf"}
    subjects |= {"health": "cancer diabetes asthma malaria influenza"}
    for subject, words in subjects.items():
        for number in range(6):
            files.write(f"{subject}/{number}.csv", "\n".join([subject, *words.split(), ""]))
    tags = "".join(f"{subject}/{number}.csv,{subject}\n" for subject in subjects for number in range(6))
    team.admin.ingest(files.path, name="lake", tags=Folder(tmp_path).write("tags.csv", f"path,tags\n{tags}"))
    ref = "lake/crop/0.csv"
    assert get(team, "admin", "/resource/topics", ref=ref).strip() == "[]"
    team.admin.organize(method="clustering")
    page = visit(team.server, address("/resource", ref=ref), team.tokens["admin"])
    labels = [each.label for each in team.admin.topics.of(ref)]
    expect(page.get_by_label("Its topics").get_by_role("link").last).to_have_text(labels[-1], timeout=30_000)
    shared, topical = get(team, "admin", "/resource", ref=ref, tab="similar", by="topic").split("on the same topic")
    assert "lake/crop/5.csv#crop" in shared and "lake/sport" not in shared and "#crop</a>" in topical
