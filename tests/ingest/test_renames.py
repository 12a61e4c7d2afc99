"""What is renamed keeps its tags where the evidence is strong, and is otherwise named and offered."""

import pytest

from kglake.features.ingest.evidence import Column, Shape, renamed_columns, renamed_tables
from tests.harness import Folder
from tests.pages.visitor import Visitor


def csv(header, rows, row):
    return header + "\n" + "".join(row(n) + "\n" for n in range(rows))


def staff(n):
    return f"{'abcdefghijklmnopqrstuvwxyz'[n]}ox,team{n % 2},{1500 + 17 * n}"


@pytest.fixture
def files(tmp_path):
    return Folder(tmp_path / "lake")


def test_a_file_that_is_renamed_and_edited_keeps_its_tags_unless_it_holds_other_rows(lake, files):
    files.write("a/roster.csv", csv("code,team,sum", 12, staff))
    files.write("a/jan.csv", csv("ticket,state", 12, lambda n: f"T{n},s{n % 3}"))
    lake.ingest(files.path)
    lake.tags.add("lake/a/roster.csv#sum", "pii")
    lake.tags.add("lake/a/jan.csv#state", "open")
    iri = lake.show("lake/a/roster.csv").iri
    files.remove("a/roster.csv"), files.remove("a/jan.csv")
    files.write("b/crew.csv", csv("code,team,sum,extra", 14, lambda n: f"{staff(n)},{n}"))
    files.write("a/feb.csv", csv("ticket,phase,state", 12, lambda n: f"T{n + 50},x,s{n % 3}"))
    report = lake.ingest(files.path)
    assert [(each.old_path, each.new_path) for each in report.moved] == [("lake/a/roster.csv", "lake/b/crew.csv")]
    assert lake.show("lake/b/crew.csv").iri == iri and lake.show("lake/b/crew.csv#sum").tags == ("pii",)
    assert [(each.ref, each.tags, each.candidates) for each in report.lost] == [
        ("lake/a/jan.csv", ("open",), ("lake/a/feb.csv",))
    ]
    assert "`kglake rename lake/a/jan.csv lake/a/feb.csv`" in report.warnings[0]
    assert not lake.show("lake/a/feb.csv#state").tags and lake.ingest(files.path).commit is None
    assert lake.lost.ls("lake/a/feb.csv") == report.lost
    lake.rename("lake/a/jan.csv", "lake/a/feb.csv")
    assert lake.show("lake/a/feb.csv#state").tags == ("open",) and not lake.lost.ls()

    # Over two scans, as --watch may see it, and with a column renamed too.
    files.remove("b/crew.csv")
    assert [each.had for each in lake.ingest(files.path).lost] == ["the tag pii"]
    files.write("team.csv", csv("code,team,total,extra", 15, lambda n: f"{staff(n)},{n}"))
    assert lake.ingest(files.path).lost[0].candidates == ("lake/team.csv",)
    assert "`kglake rename 'lake/team.csv#sum' 'lake/team.csv#total'`" in str(
        lake.rename("lake/b/crew.csv", "lake/team.csv").warnings
    )
    lake.rename("lake/team.csv#sum", "lake/team.csv#total")
    assert lake.show("lake/team.csv#total").tags == ("pii",) and not lake.check().problems


def test_a_column_that_is_renamed_in_place_keeps_its_tags(lake, files):
    after = {
        "header": ("code,team,amt", 12, staff),
        "longer": ("code,team,sum_eur", 15, staff),
        "values": ("handle,team,sum", 15, staff),
        "case": ("Sum,code,team", 15, lambda n: f"{n},a,b"),
        "other numbers": ("code,team,shoe", 12, lambda n: f"{staff(n)[:9]},{30 + n}"),
        "other texts": ("city,team,sum", 12, lambda n: f"{n}y{staff(n)[2:]}"),
    }
    for name in after:
        files.write(f"{name}.csv", csv("code,team,sum", 12, staff))
    lake.ingest(files.path)
    for name, content in after.items():
        lake.tags.add(f"lake/{name}.csv#sum", "pii")
        lake.tags.add(f"lake/{name}.csv#code", "key")
        files.write(f"{name}.csv", csv(*content))
    report = lake.ingest(files.path)
    renamed = {each.table[5:-4]: each.field for each in report.field_changes if each.change == "renamed"}
    assert renamed == {"header": "amt", "longer": "sum_eur", "values": "handle", "case": "Sum"}
    assert all(lake.show(f"lake/{name}.csv#{field}").tags for name, field in renamed.items())
    assert {each.ref: each.candidates for each in report.lost} == {
        "lake/other numbers.csv#sum": ("lake/other numbers.csv#shoe",),
        "lake/other texts.csv#code": ("lake/other texts.csv#city",),
    }
    lake.lost.dismiss("lake/other texts.csv#code")
    assert [each.ref for each in lake.lost.ls()] == ["lake/other numbers.csv#sum"]
    assert lake.ingest(files.path).commit is None and not lake.check().problems


def test_swapped_columns_and_unrelated_files_get_no_tags(lake, files):
    towns, levels = ["ams", "ber", "cdg", "dub"], ["low", "mid", "high"]
    files.write("buyers.csv", csv("id,first_name", 12, lambda n: f"{n},Ada"))
    files.write("pay.csv", csv("k,gross,net", 12, lambda n: f"k{n},3{n}.5,2{n}.5"))
    files.write("trips.csv", csv("k,from,to", 12, lambda n: f"k{n},{towns[n % 4]},{towns[n % 4 - 1]}"))
    files.write("cases.csv", csv("k,risk,z", 12, lambda n: f"k{n},{levels[n % 3]},1"))
    lake.ingest(files.path)
    for ref in ("buyers.csv#first_name", "pay.csv#gross", "trips.csv#from", "cases.csv#risk"):
        lake.tags.add(f"lake/{ref}", "checked")
    files.remove("buyers.csv")
    files.write("pets.csv", csv("id,first_name", 15, lambda n: f"{n},Rex"))
    files.write("pay.csv", csv("k,net_eur,gross_eur", 12, lambda n: f"k{n},2{n}.5,3{n}.5"))
    files.write("trips.csv", csv("k,to_code,from_code", 12, lambda n: f"k{n},{towns[n % 4 - 1]},{towns[n % 4]}"))
    files.write("cases.csv", csv("k,z,priority", 12, lambda n: f"k{n},1,{levels[n // 4]}"))
    report = lake.ingest(files.path)
    assert not report.moved
    assert {it.old_name: it.field for it in report.field_changes if it.old_name} == {
        "from": "from_code",
        "to": "to_code",
    }
    assert {each.ref: each.candidates[0] for each in report.lost} == {
        "lake/buyers.csv": "lake/pets.csv",
        "lake/pay.csv#gross": "lake/pay.csv#gross_eur",
        "lake/cases.csv#risk": "lake/cases.csv#priority",
    }


def test_an_upload_that_renames_a_column_keeps_its_tags(lake, files):
    lake.directories.add("in")
    lake.files.upload(files.write("t.csv", csv("code,team,sum", 12, staff)), directory="in")
    lake.tags.add("in/t.csv#sum", "pii")
    report = lake.files.upload(
        files.write("t.csv", csv("code,team,amount", 12, staff)), directory="in", mode="overwrite"
    )
    assert "in/t.csv#amount was taken for sum" in str(report)
    assert (lake.show("in/t.csv").tags, lake.show("in/t.csv#amount").tags) == ((), ("pii",))


def test_sql_that_still_has_the_old_names_loses_no_tag(lake, files, tmp_path):
    files.write("roster.csv", csv("code,team,total", 12, staff))
    lake.ingest(files.path)
    lake.tags.add("lake/roster.csv#total", "pii")
    (sql := tmp_path / "mart.sql").write_text("CREATE TABLE mart.list AS SELECT total FROM roster")
    lake.imports.sql(sql)
    files.remove("roster.csv")
    files.write("crew.csv", csv("code,team,total_eur", 13, staff))
    assert lake.ingest(files.path).moved
    assert "lineage still names it" in str(lake.imports.sql(sql).warnings)
    assert lake.show("sql://mart.list#total").effective_tags == ("pii",)

    files.write("crew.csv", csv("code,team,total_eur,total", 13, lambda n: f"{staff(n)},{n}"))
    assert "is now lake/crew.csv#total_eur, with pii" in lake.ingest(files.path).warnings[0]


def declared(*names, table=None):
    return [Column(name, "string", "TEXT", table and f"{table}/{name}") for name in names]


def test_a_database_has_only_places_types_and_ids_to_go_by():
    shape = Shape("t", None, is_declared=True)
    assert renamed_columns(declared(*"abc"), declared(*"axc"), {0: 0, 2: 2}, shape, shape) == {1: 1}
    # The last column may as well have been dropped, and another added.
    assert renamed_columns(declared(*"abc"), declared(*"abx"), {0: 0, 1: 1}, shape, shape) == {}
    assert renamed_columns(declared(*"abc", table=1), declared(*"axc", table=1), {0: 0, 2: 2}, shape, shape) == {}

    def tables(table=None, **named):
        columns = {name: {it.name: it for it in declared(*each, table=table)} for name, each in named.items()}
        return {name: Shape(name, None, True, None, each) for name, each in columns.items()}

    assert list(renamed_tables(tables(old="abc"), tables(new="abcd"))) == [("new", "old")]
    assert not list(renamed_tables(tables(old="abc"), tables(new="abc", twin="abc")))
    assert list(renamed_tables(tables(1, old="a"), tables(1, new="axyz"))) == [("new", "old")]
    assert not list(renamed_tables(tables(1, old="abc"), tables(2, new="abc")))


def test_the_page_offers_the_match(team, files):
    files.write("t.csv", "code,sum\nx,100\n")
    team.admin.ingest(files.path)
    team.admin.tags.add("lake/t.csv#sum", "pii")
    files.write("t.csv", "code,<b>shoe\nx,y\n")
    team.admin.ingest(files.path)
    admin = Visitor.of(team, "admin")
    page = admin.get("/resource", ref="lake/t.csv")
    assert "which had the tag pii" in page.text and "<b>shoe" not in page.text
    assert 'action="/lost"' not in Visitor.of(team, "ann").get("/resource", ref="lake/t.csv").text
    assert "Was it renamed?" not in admin.submit(page, "", successor="lake/t.csv#<b>shoe").text
    assert team.admin.show("lake/t.csv#<b>shoe").tags == ("pii",)
