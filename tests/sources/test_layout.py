"""Delimiters, headers and footers: what is detected, what is doubted, and what the flags settle."""

import pytest


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        (" a ,,a,A\n1,2,3,4\n5,6,7,8\n", ["a", "", "a", "A"], 2),
        ("a,,\n1,2,3\n5,6,8\n9,9,1\n", ["a", "", ""], 3),
        (",0,1\n0,5,7\n1,6,9\n", ["", "0", "1"], 2),
        ("country,2019,2020\nPeru,5,1950\nChad,7,8\nFiji,9,3\n", ["country", "2019", "2020"], 3),
        ("place,1/22/20,1/23/20\nPeru,5,6\nChad,7,8\n", ["place", "1/22/20", "1/23/20"], 2),
        ("item,1,2,3\na,5,9,2\nb,7,1,1\n", ["item", "1", "2", "3"], 2),
        (";2015;2014\n;1000;1000\nA;1;2\nB;3;4\nC;5;6\n", ["", "2015 / 1000", "2014 / 1000"], 3),
        ("name\nSmith, John\nCher\nMadonna\nLee, Ann\nSting\n", ["name"], 5),
        ("price\n1,5\n2,25\n3,75\n", ["price"], 3),
        ("a;b\n1,5;2,5\n3,5;4,5\n", ["a", "b"], 2),
        ("path,tags\nx,a|b|c\ny,d|e|f\n", ["path", "tags"], 2),
        ('a\tb\n1\t"5 inch\n2\tplain\n3\t7" disk\n', ["a", "b"], 3),
        ("name,age,town\nAnn,4,Rome\nBob,5,Oslo\nZoe,,\n", ["name", "age", "town"], 3),
        ("sex,n\nTotal,3\nMen,1\nWomen,2\nTotal,3\n", ["sex", "n"], 4),
        ("a,b\n", ["a", "b"], 0),
        ("  x     y\n 1.5  2e-3\n10.0    -4\n", ["x", "y"], 2),
        ("a b c d\n1 2 3 4\n5 6 7 8\n", ["a", "b", "c", "d"], 2),
        ("net amount\n1 234.5\n2 345.5\n", ["net amount"], 2),
        ("home phone number\n01 23 45\n02 34 56\n", ["home phone number"], 2),
        ("| a | b |\n|---|:-:|\n| 1 | x |\n| 2 | y |\n", ["a", "b"], 2),
        ("id,name\n--,----\n1,Ann\n2,Bob\n\n(2 rows affected)\n", ["id", "name"], 2),
        ('"id" "town"\n1 "New York"\n2 "Rome"\n', ["id", "town"], 2),
        ("site,a,b\nZed,<0.5,<0.1\nAnn,1,2\nBob,1,2\nCy,2,1\n", ["site", "a", "b"], 4),
        ("name,type\nid,int\nname,text\nage,real\n", ["name", "type"], 3),
        ("# Exported today\n# by Ann\nn\n1\n2\n3\n\nSource: us\n", ["n"], 3),
        ("```csv\nn\n1\n2\n```\n", ["n"], 2),
        ("tag\n#a\n#b\n\n#c\n", ["tag"], 3),
        ("colour,n\n#f00,1\n#0f0,2\n#00f,\n", ["colour", "n"], 3),
        ("name,a,b\nAnn,1,2\nBob,3,4\n\nZed,,\n", ["name", "a", "b"], 3),
        ("name,n\r\r\nA,1\r\r\nB,2\r\r\nC,3\r\r\nD,4\r\r\nSri Lanka,\r\r\n", ["name", "n"], 5),
        ("k,v\nA,1\nB,2\nC,3\nD,4\n\nNotes\n1,Provisional figure\nSource: us\n", ["k", "v"], 4),
        ("k;v;w\nA;1;2\nB;2;3\nC;3;4\n_____\nBerlin; from 2011; revised\n© Us\n", ["k", "v", "w"], 3),
        ("k,v,w\nA,1,x\nB,b,y\nC,c,z\n\nThe far south,,\nD,d,x\n", ["k", "v", "w"], 5),
    ],
)
def test_a_plain_layout_is_found_without_a_warning(read, text, names, rows):
    file = read(text)
    [table] = file.tables
    assert ([field.name for field in table.fields], table.row_count, file.warnings) == (names, rows, ())


@pytest.mark.parametrize(
    ("text", "flag", "rows", "options", "settled_rows"),
    [
        ("1,5.5\n7,2.5\n3,0.5\n", "--header-rows", 3, {"header_rows": 1}, 2),
        ("a,b\n,kg\nx,1\ny,2\nz,3\n", "--header-rows", 3, {"header_rows": 2}, 3),
        ("a,b\n,-\nx,1\ny,2\nz,3\n", "--header-rows", 4, {"header_rows": 2}, 3),
        ("People\nname,town\nAnn,Rome\nBob,Oslo\n", "--skip-rows", 2, {"skip_rows": 1}, 2),
        ("People\n\nname\nAnn\nBob\n", "--skip-rows", 3, {"skip_rows": 2}, 2),
        ("a,b\nx,1\ny,2\nTotal,3\n", "--footer-rows 0", 2, {"footer_rows": 0}, 3),
        ("firm,n\nShell,9\nEni,2\nTotal,3\n", "--footer-rows 1", 3, {"footer_rows": 1}, 2),
        ("k,a,b\nA,1,2\nB,3,4\n\nSri Lanka,,\n", "--footer-rows", 2, {"footer_rows": 0}, 3),
        ("Ann,a@x.org\nBob,b@x.org\nCy,c@x.org\n", "--header-rows 1", 3, {"header_rows": 1}, 2),
        ("Ann,red\nBob,red\nCy,blue\nDi,red\n", "--header-rows 1", 4, {"header_rows": 1}, 3),
        ("AB-12,Ann\nCD-34,Bob\nEF-56,Cy\nGH-78,Di\n", "--header-rows 1", 4, {"header_rows": 1}, 3),
        ("Ann,NA\nBob,1\nCy,2\nDi,3\n", "--header-rows 1", 4, {"header_rows": 1}, 3),
        (",a,a\n,min,max\nkey,,\nx,1,2\ny,3,4\nz,5,6\n", "--header-rows", 3, {"header_rows": 2}, 4),
        ("a,b\n1,2\n3,4\n\nx,y,z\nq,5,6\nr,7,8\n", "a table too", 2, {"skip_rows": 4}, 2),
        ("a,b\n1,1\n2,2\nchecked\n", "--footer-rows", 2, {"footer_rows": 1}, 2),
        ("a,b|c\nx,y|z\n", "--delimiter", 1, {"delimiter": "|"}, 1),
        ('a,b\n1,"x, y"\n2,"open\n3,z\n', "--quote", 2, None, None),
        ("a,b,c\n1,2,3\n4,5\n6,7,8,9\n1,2,3\n", "data row 2", 4, None, None),
    ],
)
def test_a_doubtful_layout_names_its_flag(read, text, flag, rows, options, settled_rows):
    file = read(text)
    assert file.tables[0].row_count == rows
    assert flag in " ".join(file.warnings)
    if options:
        file = read(text, **options)
        assert (file.tables[0].row_count, file.warnings) == (settled_rows, ())


def test_group_names_carry_over_merged_cells(read):
    [table] = read("who,2023,,2024,\nname,in,out,in,out\nAnn,1,2,3,4\nBob,5,6,7,8\nCy,1,1,2,9\n").tables
    assert [field.name for field in table.fields] == [
        "who / name",
        "2023 / in",
        "2023 / out",
        "2024 / in",
        "2024 / out",
    ]


def test_names_stay_above_their_columns_when_row_names_have_none(read, facts):
    file = read('"mpg"\t"cyl"\n"Fiat"\t1.5\t4\n"Audi"\t2.5\t4\n', "t.tsv")
    assert facts(file) == (2, [("", "string", 0, 2), ("mpg", "number", 0, 2), ("cyl", "integer", 0, 1)])
    assert "row names" in file.warnings[0]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("id,stamp,price,side\n1,1700001,0.5,in,0\n2,1700002,0.7,out,0\n", ["id", "stamp", "price", "side", ""]),
        ("foo,bar\nAA,1,7\nBB,2,8\n", ["foo", "bar", ""]),
        ('"foo","bar"\n"AA","1","7"\n"BB","2","8"\n', ["foo", "bar", ""]),
        ("name\tfoo\nKit\t1\t7\nLou\t2\t8\n", ["name", "foo", ""]),
        ("id\tfoo\n1\tx\t7\n2\tx\t8\n", ["id", "foo", ""]),
        ("age,city\nKit,31,Oslo\nLou,42,Lima\n", ["", "age", "city"]),
        ('"foo","bar"\n"1",5.5,"x"\n"2",6.5,"y"\n', ["", "foo", "bar"]),
    ],
)
def test_an_extra_cell_in_every_row_is_the_last_unless_the_names_fit_better_otherwise(read, text, names):
    file = read(text)
    assert [field.name for field in file.tables[0].fields] == names and file.warnings


@pytest.mark.parametrize("title", ["", "Levels by river\n\n", "# made; by hand\n"])
@pytest.mark.parametrize(("name", "own"), [("t.csv", ","), ("t.tsv", "\t"), ("t.psv", "|")])
def test_a_rectangle_under_its_own_delimiter_is_read_with_that(read, title, name, own):
    for other in set(",;|\t") - {own}:
        rows = [f"{1980 + n}{own}Not read{other} broken{other} lost{own}" for n in range(40)]
        [table] = read(title + "\n".join([f"year{own}status{own}level", *rows]), name).tables
        assert ([field.name for field in table.fields], table.row_count) == (["year", "status", "level"], 40)


@pytest.mark.parametrize(
    ("text", "delimiter", "width"),
    [
        ("1,5;2,25\n3,5;4,75\n", ";", 2),
        ("item;price, net\ntea;1,5\njam;2,25\n", ";", 2),
        ('id;"last, first"\n1;"Moss, Kit"\n2;"Fern, Lou"\n', ";", 2),
        ("id,a;b\n1,x;y\n2,z;w\n", ",", 2),
        ("id,x;y,n\n1,2;3,4\n2,5;6,7\n", ",", 3),
        ("category\nred|blue\ngreen|blue\nred|pink\n", ",", 1),
    ],
)
def test_what_only_seems_to_be_a_delimiter_is_not_used(read, text, delimiter, width):
    [table] = read(text).tables
    assert (table.dialect.delimiter, len(table.fields)) == (delimiter, width)


def test_decimal_commas_overrule_the_extension_only_with_a_warning(read):
    assert "and ';' was used" in read("net, EUR;tax, EUR\n1,5;2,25\n3,5;4,75\n").warnings[0]


@pytest.mark.parametrize("line", ["# a remark\n", "\n", "\r\n"])
def test_any_number_of_comments_or_blank_lines_may_come_first(read, facts, line):
    file = read(line * 500 + "a;b\n1;2\n3;2\n")
    assert (facts(file), file.warnings) == ((2, [("a", "integer", 0, 2), ("b", "integer", 0, 1)]), ())
    assert file.tables[0].dialect.skip_rows == 500


def test_a_long_run_of_blank_lines_loses_no_row(read, facts):
    assert facts(read("a\n1\n" + "\n" * 2_000_000 + "2\n")) == (2, [("a", "integer", 0, 2)])


def test_notes_do_not_hide_a_row_of_units(read, facts):
    rows = "".join(f"r{i},{i},{i}\n" for i in range(5))
    file = read(f"place,a,b\n,Persons,\n{rows}\nSymbol legend:\nE,use with care\nF,too few\nr,revised\n")
    assert facts(file) == (5, [("place", "string", 0, 5), ("a / Persons", "integer", 0, 5), ("b", "integer", 0, 5)])


def test_uneven_rows_lose_no_cell(read, facts):
    assert facts(read("a,b\n1,2\n3\n4,5,6\n7,8\n9,9\n")) == (
        5,
        [("a", "integer", 0, 5), ("b", "integer", 1, 4), ("", "integer", 4, 1)],
    )


@pytest.mark.parametrize(
    ("text", "is_table"),
    [
        ("a\tb\n1\t2\n3\t4\n", True),
        ("name|town\nAnn|Rome\nBob|Oslo\n", True),
        ("Dear Ann, hello.\nWell, it rains.\nYours, Bob\n", False),
        ("2024-01-01 10:00:00,123 INFO up\n2024-01-01 10:00:01,456 INFO on\n2024-01-01 10:00:02,789 INFO off\n", False),
        ("one\ntwo\nthree\n", False),
        ("\0\x02\x03" * 50, False),
    ],
)
def test_plain_text_is_a_table_only_when_clearly_delimited(read, text, is_table):
    file = read(text, "t.txt")
    assert (bool(file.tables), file.error, file.warnings) == (is_table, None, ())
