"""No cell reaches a description as a warning, an error or the name of a field."""

import io
import json

import fastavro
import openpyxl
import pytest

from kglake.sources.files.options import ReadOptions
from kglake.sources.files.problems import is_outdated, without_cells
from kglake.sources.files.scanner import scan
from kglake.sources.files.values import Part, Rows

NUMBERS = "".join(f"{n},{n},{n}\n" for n in range(1, 10))


def shape(fields):
    return {each.name: shape(each.fields) or each.data_type for each in fields}


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        (f"a,b,c\n{NUMBERS}1,Quixote,1\n{NUMBERS}", "all values but 1 are numbers (see data row 10)"),
        (f"a,b,c\n{NUMBERS}ask Quixote\n", "the last 1 row(s) were read as a footer"),
        ("Of Quixote\nname,town\nq,r\ns,t\n", "the first 1 row(s) were read as a title"),
    ],
)
@pytest.mark.parametrize("samples", [None, True])
def test_a_warning_names_the_row(read, text, warning, samples):
    [found] = read(text, samples=samples).warnings
    assert warning in found and "Quixote" not in found and not is_outdated(found)


def test_a_row_is_found_in_a_block_that_arrow_parsed(read):
    rows = [f"{n},{'x' * 100}\n" for n in range(40_000)]
    rows[19_999] = "Quixote,x\n"
    assert "(see data row 20,000)" in read("a,b\n" + "".join(rows)).warnings[0]


def test_a_librarys_message_is_not_passed_on(read, write):
    book = openpyxl.Workbook()
    book.active.append(["a", "Quixote"])
    book.active["B1"].data_type = "n"
    book.save(workbook := io.BytesIO())
    schema = {"type": "record", "name": "t", "fields": [{"name": "a", "type": "string"}]}
    fastavro.writer(avro := io.BytesIO(), schema, [{"a": "q"}])
    files = {"t.xlsx": workbook.getvalue(), "t.avro": avro.getvalue().replace(b'"string"', b'"Quixot"')}
    for name, content in files.items():
        error = read(content, name).error
        assert error.startswith("not a readable") and "Quixot" not in error and without_cells(error) == error


def test_a_damaged_log_is_not_quoted(write):
    action = {"add": {"path": "p.parquet", "stats": json.dumps({"numRecords": {"minValues": "Quixote"}})}}
    [log] = scan(str(write(f"t/_delta_log/{0:020}.json", json.dumps(action)).parents[2])).unreadable
    assert "cannot be read" in log.error and "Quixote" not in log.error


@pytest.mark.parametrize(
    "old",
    [
        "sheet 'S': 'b': typed as string, although all values but 'Quixote', \"O'Quixote\" are numbers; if that marks",
        "the last 2 row(s), from 'ask Quixote, or', were read as a footer and not counted; settle it",
        "not a readable xlsx file: invalid literal for int() with base 10: 'Quixote'",
        "its Delta log cannot be read: it gives {'minValues': 'Quixote'} as a number of rows",
    ],
)
def test_what_older_homes_quote_can_be_taken_out(old):
    assert "Quixote" not in (new := without_cells(old))
    assert without_cells(new) == new and new[:15] == old[:15]
    assert is_outdated(new) == ("are numbers" in old)


@pytest.mark.parametrize(
    "text",
    [
        "Ada Quixote,Kuru\nGrace Fizzlewick,Pellagra\n",
        "Zebulon Quixote,Kuru,Quaker\nOttoline Vantongeren,Pellagra,Mandaean\nBarnaby Fizzlewick,Gout,Jain\n",
        "Zebulon Quixote\nOttoline Vantongeren\nBarnaby Fizzlewick\n",
        "quixote,14 Marmalade Lane\nfizzlewick,7 Quince Road\n",
        "Quixote,z@example.org\nVantongeren,\nFizzlewick,b@example.org\n",
        "Quixote,DE89370400440532013000\nFizzlewick,NL91ABNA0417164300\n",
        "Zebulon Quixote,51234\n",
        "Zebulon Quixote,Nurse\nOttoline Vantongeren,Driver\nBarnaby Fizzlewick,Cook\n",
        "Quixote,Sales\nVantongeren,Legal\nFizzlewick,Sales\n",
        "Ada Quixote,withheld\nGrace Fizzlewick,51234\nAlan Vantongeren,62345\nAnna Medlar,73456\n",
        "Quixote,Kuru\n",
        "Quixote,Kuru,Quaker\n",
        "Quixote,1987\n",
        "Quixote,Kuru\nQuixote,Kuru\nQuixote,Kuru\n",
        "Quixote,Sales Team,51234\n",
        "don quixote,kuru\nold fizzlewick,gout\nmedlar,pellagra\n",
        "Quixote,Kuru\nFizzlewick,Gout\n",
        "Quixote\nFizzlewick\nMedlar\n",
        "name,Quixote\ndiagnosis,Kuru\ntown,Leeds\n",
        "Name,Zebulon Quixote\nAge,34\nSalary,51234\nHeight,180\n",
        "Patient:,Quixote\nWard:,Seven\nSeen by:,Medlar\n",
        "name,Quixote,Medlar\nage,34,51\ncity,Leeds,York\n",
        "user,quixote\npassword,hunter\nport,5432\n",
    ],
)
def test_a_first_row_of_data_gives_no_names(read, text):
    file = read(text)
    assert ({each.name for each in file.tables[0].fields}, file.tables[0].row_count) == ({""}, text.count("\n"))
    assert "--header-rows 1" in file.warnings[0]


@pytest.mark.parametrize(
    "text",
    [
        "Full Name,Home Town\nAda Byron,New York\nAlan Turing,Maida Vale\n",
        "Fruit,Colour\nPear,Green\nPlum,Blue\nLime,Green\n",
        "genus,habitat\nquercus,forest\ntypha,marsh\n",
        "taxon,biome\n"
        + "".join(f"{genus},forest\n" for genus in ("ilex", "acer", "abies", "larix", "picea", "taxus")),
        "TAXON,BIOME\nIlex,Forest\nTypha,Marsh\n",
        "shop_id,takings\n",
        "country,2019,2020\n",
        "metric,Leeds\nprice,1\nweight,2\n",
        "name,mean\nage,34\nheight,180\n",
        'a,b\nQuixote,Kuru,Quaker,Leeds\n"Medlar,Gout\n',
        'name,town\nQuixote,Kuru,Quaker,Leeds,x y\nMedlar,"Gout\nVantongeren,York\n',
        'name,town\nQuixote,Kuru,Quaker\n"Medlar,Gout\n',
        'place,shop_id,day\nQuetzal,Wolverine,1931-07-10,Ukulele\n"Tarantula,\n',
        "name,pay,bonus\nQuixote,withheld,withheld\nFizzlewick,1,2\nMedlar,3,4\nQuince,5,6\n",
        "name,type\nname,text\ntype,text\nsize,text\n",
        "Day,Ada Byron,Alan Turing\nMonday,1,2\nTuesday,3,4\n",
        "name,pay,bonus\nAda Quixote,withheld,withheld\nGrace Fizzlewick,1,2\nAlan Medlar,3,4\nAnna Quince,5,6\n",
    ],
)
def test_a_header_of_text_stays_one_row(read, text):
    assert [each.name for each in read(text).tables[0].fields if each.name] == text.partition("\n")[0].split(",")


@pytest.mark.parametrize("text", ["crop,soil\nwheat,loam\nrice,clay\n", "crop,soil\n"])
def test_plain_words_in_small_letters_stay_the_header_with_a_warning(read, text):
    file = read(text)
    assert [each.name for each in file.tables[0].fields] == ["crop", "soil"]
    assert "--header-rows 0" in file.warnings[0]


@pytest.mark.parametrize("above", ["sep=,", "Of Quixote,"])
def test_a_title_above_rows_of_words_is_no_header(read, above):
    [table] = read(f"{above}\nQuixote,Kuru\nMedlar,Gout\nQuince,Pellagra\n").tables
    assert ([each.name for each in table.fields], table.row_count) == (["", ""], 3)


def test_words_of_another_script_stay_a_header_with_a_warning(read):
    file = read("属,生境\n栎,森林\n香蒲,沼泽\n")
    assert [each.name for each in file.tables[0].fields] == ["属", "生境"] and "--header-rows 0" in file.warnings[0]


@pytest.mark.parametrize("rest", ["\nQuixote\n", "\nQuixote,1,2\nMedlar\n", '\nQuixote,1,2\nMedlar,3"\nx,4\n'])
def test_a_quote_that_is_left_open_in_the_header_takes_no_row_into_a_name(read, rest):
    assert [each.name for each in read(f'name,"town{rest}').tables[0].fields] == ["name", "town"]


@pytest.mark.parametrize(
    ("parts", "names", "rows"),
    [
        (["name,town\nMedlar,York\n", "Quixote,New Leeds\nQuince,Hull\n"], ["name", "town"], 3),
        (["Quixote,Sales Team\nQuince,Legal\n", "name,unit\nMedlar,Legal\n"], ["name", "unit"], 3),
        (["name,pay\nMedlar,1\n", "Quixote,withheld\nQuince,2\nPear,3\n", "Plum,4\n"], ["name", "pay"], 5),
        (["taxon,girth\nIlex,1\n", "taxon,girth\n"], ["taxon", "girth"], 1),
        (["Quixote,New Leeds\nQuince,Hull\n", "Medlar,York\nPear,Bath\n"], ["", ""], 4),
        (["name,town\nMedlar,York\n", "Quixote,New Leeds,Kuru\nQuince,Hull,Gout\n"], ["name", "town", "", "", ""], 3),
        (["name,town\nMedlar,York\n", "id,price\n1,2\n"], ["name", "town", "id", "price"], 2),
    ],
)
def test_a_part_without_a_header_takes_the_names_of_the_others(write, tmp_path, parts, names, rows):
    files = [write(f"t/part-{number}.csv", text) for number, text in enumerate(parts)]
    found = scan(str(tmp_path / "lake"), cache=tmp_path / "cache")
    [described] = found.partitioned
    assert ([each.name for each in described.table.fields], described.table.row_count) == (names, rows)
    assert sum(file.row_count for file in found.files) == rows
    assert any("start with data" in each for each in described.warnings) == ("Quixote" in str(parts))
    assert scan(str(tmp_path / "lake"), cache=tmp_path / "cache").partitioned == found.partitioned
    read = Rows.of_parts(Part(file.name, file.read_bytes(), ReadOptions()) for file in files)
    assert [each.name for each in read.fields] == names
    firsts = [first for (first,) in read.values([((names[0], 0),)])]
    assert len(firsts) == rows and (len(names) > 2 or all(firsts))


@pytest.mark.parametrize(
    ("value", "rows", "fields"),
    [
        ({"z@example.org": {"n": 1}, "o@example.org": {"n": 2}}, 2, {"key": "string", "n": "integer"}),
        ({"Ada Quixote": [1, 2], "Zebulon Medlar": [3, 4]}, 2, {"key": "string", "value": "array"}),
        ({"Zebulon Quixote": {"n": 1}, "Ottoline Medlar": {"n": 2}}, 2, {"key": "string", "n": "integer"}),
        ({"zebulon": {"age": 1}, "ottoline": {"age": 2}}, 2, {"key": "string", "age": "integer"}),
        ({"Zebulon Quixote": {"n": 1}}, 1, {"key": "string", "n": "integer"}),
        ({"Quixote": 1, "Medlar": 2.5}, 2, {"key": "string", "value": "number"}),
        ({"alice": 1, "zebulon": 2, "ottoline": 3}, 3, {"key": "string", "value": "integer"}),
        ({"id": 1, "by": {"Zebulon Quixote": 1, "Ottoline Medlar": 2}}, 1, {"id": "integer", "by": "map"}),
        ([{"by": {"zebulon": {"salary": 1}}}, {"by": {"ottoline": {"salary": 2}}}], 2, {"by": "map"}),
        ([{"Net Takings": 1, "Gross Takings": 2}] * 2, 2, {"Net Takings": "integer", "Gross Takings": "integer"}),
        ({"Girth": [1, 2], "Takings": [3, 4]}, 2, {"Girth": "integer", "Takings": "integer"}),
        ({"buyer": {"age": 1}, "seller": {"age": 2}}, 1, {"buyer": {"age": "integer"}, "seller": {"age": "integer"}}),
        ({"E1001": "a", "E1002": "b"}, 2, {"key": "string", "value": "string"}),
        ([{"id": 1, "by": {"alice": 1, "bob": 2}}], 1, {"id": "integer", "by": "map"}),
        ([{"by": {"2024-01-31": 1}}, {"by": {"2024-02-01": 1}}], 2, {"by": "map"}),
        ([{"by": {f"q{n}z": n}} for n in range(30)], 30, {"by": "map"}),
        ([{"203.0.113.7": 1}, {"203.0.113.8": 1}], 2, {"value": "map"}),
        ([{"id": n, f"u{n}@example.org": 1} for n in range(3)], 3, {"id": "integer"}),
        ([{"by": {"min": 1, "max": 2}, "2024": 1}], 1, {"by": {"min": "integer", "max": "integer"}, "2024": "integer"}),
        ({"Max Speed": 1, "Bill Amount": 2}, 1, {"Max Speed": "integer", "Bill Amount": "integer"}),
        ({"First Name": "q", "Home Town": "r"}, 1, {"First Name": "string", "Home Town": "string"}),
    ],
)
def test_json_keys_that_are_data_are_no_fields(read, value, rows, fields):
    [table] = read(json.dumps(value), "t.json").tables
    assert (table.row_count, shape(table.fields)) == (rows, fields)


def test_a_map_has_the_suggestions_of_what_it_holds_and_can_be_read(read):
    record = {"z@example.org": {"salary": 1}}
    [field] = read(text := json.dumps(record), "t.jsonl").tables[0].fields
    assert field.suggested_tags == ("email", "pay")
    rows = Rows.of_file(Part("t.jsonl", text.encode(), ReadOptions()), None)
    assert list(rows.values([(("value", 0),)])) == [(text,)]


def test_keys_that_one_part_shows_to_be_data_are_data_in_all(write):
    write("t/d=1/p.jsonl", json.dumps({"by": {"Quixote": 1}}))
    [table] = scan(str(write("t/d=2/p.jsonl", json.dumps({"by": {"z@example.org": 1}})).parents[2])).partitioned
    assert "Quixote" not in repr(table)
