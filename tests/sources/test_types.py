"""The type, nulls and distinct values of a column of text."""

import pytest


def column(values, delimiter=","):
    return f"key{delimiter}v\n" + "".join(f'k{delimiter}"{value}"\n' for value in values)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["1", "-2", " 1 "], ("integer", 0, 2)),
        (["1.5", "1.50", "15e-1", "2"], ("number", 0, 2)),
        (["1.234", "2.345"], ("number", 0, 2)),
        (["1,234,567", "12"], ("integer", 0, 2)),
        (["1.5", "inf", "NaN"], ("number", 1, 2)),
        (["5%", "7.5 %"], ("number", 0, 2)),
        (["007", "7", "-"], ("string", 1, 2)),
        (["+4915112345678", "+4915112345679"], ("string", 0, 2)),
        (["9007199254740992", "9007199254740993"], ("integer", 0, 2)),
        (["1" * 30, "2" * 30], ("string", 0, 2)),
        (["true", "TRUE", "False"], ("boolean", 0, 2)),
        (["2024-02-29", "2024-03-01 10:00"], ("datetime", 0, 2)),
        (["2024-01-01T10:00:00.5+01:00", "2024-01-01T10:00:00Z"], ("datetime", 0, 2)),
        (["2024-02-30", "2024-03-01"], ("string", 0, 2)),
        (["1.2.10", "1.3.11"], ("string", 0, 2)),
        (["01/01/2024", "2.2.2024", "3 Feb 2024", "03-Feb-24", "2024/02/03"], ("date", 0, 5)),
        (["3 janv. 2024", "3 de enero de 2024", "2024. 01. 03."], ("date", 0, 3)),
        (["10/Oct/2023:13:55:36 +0000", "10JAN2020:10:00:00", "Jan 3, 2024 at 3:00 PM"], ("datetime", 0, 3)),
        (["Mon Jan  1 10:00:00 UTC 2024", "20240110T101010Z"], ("datetime", 0, 2)),
        (["192.168.100.200", "10.100.100.100"], ("string", 0, 2)),
        (["R$ 1,50", "R$ 1,5", "#N/D", "#¡DIV/0!", "***"], ("number", 3, 1)),
        (["VERDADEIRO", "FALSO"], ("boolean", 0, 2)),
        (["9:30", "10:15:00 PM"], ("time", 0, 2)),
        (["red", "None", "-", "x", "NULL"], ("string", 1, 4)),
        (["x", "", "x"], ("string", 1, 1)),
        (["", "NA", "-"], ("unknown", 3, 0)),
    ],
)
def test_a_column_has_the_type_that_fits_every_value(read, facts, values, expected):
    file = read(column(values))
    assert (facts(file)[1][1][1:], file.warnings) == (expected, ())


@pytest.mark.parametrize(
    ("values", "delimiter", "flag", "doubted", "options", "settled"),
    [
        (["1,234", "5"], ",", "--decimal", ("integer", 0, 2), {"decimal": ","}, ("number", 0, 2)),
        (["1.234", "5"], ";", "--decimal", ("number", 0, 2), {"decimal": ","}, ("integer", 0, 2)),
        (["1", "2", "3", "tbd"], ",", "--null-value", ("string", 0, 4), {"null_values": ("tbd",)}, ("integer", 1, 3)),
        (["DE", "NA"], ",", "--null-value", ("string", 0, 2), {"null_values": ("NA",)}, ("string", 1, 1)),
        (["01/02/2024", "5.6.2024"], ",", "--date-order", ("date", 0, 2), {"date_order": "mdy"}, ("date", 0, 2)),
        (["1/2/24 9:30"], ",", "--date-order", ("datetime", 0, 1), {"date_order": "dmy"}, ("datetime", 0, 1)),
        (["13/01/2024", "01/13/2024"], ",", "day-first", ("string", 0, 2), {"date_order": "dmy"}, ("string", 0, 2)),
    ],
)
def test_a_doubtful_column_names_its_cause(read, facts, values, delimiter, flag, doubted, options, settled):
    file = read(column(values, delimiter))
    [warning] = file.warnings
    assert facts(file)[1][1][1:] == doubted
    assert flag in warning
    assert "'v'" in warning
    file = read(column(values, delimiter), **options)
    assert (facts(file)[1][1][1:], file.warnings) == (settled, ())


@pytest.mark.parametrize(
    ("null_values", "expected"),
    [(("-99",), ("integer", 4, 1)), (("none", "-99"), ("string", 2, 3)), (("none",), ("string", 1, 4))],
)
def test_a_named_null_adds_to_the_usual_ones_unless_those_are_switched_off(read, facts, null_values, expected):
    assert facts(read(column(["1", "-99", "NA", "-", ""]), null_values=null_values))[1][1][1:] == expected


def test_a_named_null_is_null_among_text_too(read, facts):
    assert facts(read(column(["red", "-", "x", "NULL"]), null_values=("-",)))[1][1][1:] == ("string", 2, 2)


def test_an_open_date_order_is_one_warning_for_all_columns(read):
    [warning] = read("a,b,c\n01/02/2024,03/04/2024,13/04/2024\n").warnings
    assert warning.startswith("'a', 'b': dates like")


def test_amounts_in_different_units_are_different_values(read, facts):
    file = read(column(["$12", "€12", "$12"]))
    assert facts(file)[1][1][1:] == ("number", 0, 2)
    assert file.warnings == ("'v': the numbers are in different units ($ and €)",)


def test_a_repeated_header_is_named_as_the_cause_of_a_text_column(read):
    [warning] = read("a,b\n1,2\n3,4\na,b\n5,6\n7,8\n").warnings
    assert "'a', 'b': typed as string, since the header is repeated" in warning


def test_one_column_settles_the_decimal_mark_of_another(read, facts):
    file = read("a;b\n1.234;0,5\n2.000;1,25\n")
    assert (facts(file)[1], file.warnings) == ([("a", "integer", 0, 2), ("b", "number", 0, 2)], ())


def test_the_last_of_many_rows_decides_the_type(read, facts):
    text = "a,b\n" + "".join(f"{i},{i % 10}\n" for i in range(400_000)) + "0.5,1\n"
    file = read(text)
    rows, [(_, data_type, _, distinct), b] = facts(file)
    assert (rows, data_type, b) == (400_001, "number", ("b", "integer", 0, 10))
    assert distinct == pytest.approx(400_001, rel=0.02)
    assert [field.distinct_is_estimate for field in file.tables[0].fields] == [True, False]
