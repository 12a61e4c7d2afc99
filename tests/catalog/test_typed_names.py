"""Lists of tags as people type them, all of a table's fields at once, and REFs from before a rename."""

import pytest

from kglake import FieldNotes, NotFoundError
from tests.harness import run

TABLE = "lake/hr/pay.csv"


@pytest.fixture
def pay(lake, folder):
    folder.write("hr/pay.csv", "id,wage\n1,2\n")
    folder.write("hr/homes.json", '[{"address": {"zip": "1"}}]')
    lake.ingest(folder.path, name="lake")
    return lake


def test_commas_separate_typed_tags_unless_they_are_part_of_a_name(pay, home):
    assert "is taken as one tag" in pay.tags.add("lake", "Health, safety", "a, b").warnings[0]
    pay.tags.add("lake", "a", "b")
    for typed, tags in {
        "finance, gdpr,,": {"finance", "gdpr"},
        '"Lopez, ""M""", x': {'Lopez, "M"', "x"},
        "pay (net, EUR), over 1,000,2023,2024": {"pay (net, EUR)", "over 1,000", "2023", "2024"},
        "x, health, safety": {"x", "Health, safety"},
        "a, b": {"a", "b"},
        '5" disk': {'5" disk'},
    }.items():
        pay.tags.add(TABLE, typed, split=True)
        assert set(pay.show(TABLE).tags) == tags
        pay.tags.remove(TABLE, typed, split=True)
        assert not pay.show(TABLE).tags
    pay.tags.remove("lake", "a, b", split=True)
    assert pay.show("lake").tags == ("Health, safety", "a", "b")
    run(home, "tag", "add", TABLE, "finance,", "gdpr")
    assert pay.show(TABLE).tags == ("finance", "gdpr")


def test_an_existing_tag_with_commas_is_never_split_in_silence(pay):
    long, uneven = "Farming, forestry, fishing, hunting, and mining", "Oil,gas, coal"
    pay.tags.add("lake", long, uneven, "etc,", "Race, ethnicity", "race", "ethnicity", "a, b", "a", "b")
    pay.tags.nest("Race, ethnicity", "pii")
    for name in (long, uneven, "etc,", "Race, ethnicity"):
        pay.tags.add(TABLE, name, split=True)
        assert pay.show(TABLE).tags == (name,)
        pay.tags.remove(TABLE, name, split=True)
        assert not pay.show(TABLE).tags
    assert "'a, b' was split" in pay.tags.add(TABLE, "a, b", split=True).warnings[0]


def test_fields_are_described_in_one_commit_or_not_at_all(pay):
    pay.tags.add(f"{TABLE}#wage", "draft", "money")
    notes = [FieldNotes("id", title="Number"), FieldNotes("wage", description="Gross", tags=("Money", "hr"))]
    with pytest.raises(NotFoundError, match="has no field"):
        pay.describe_fields(TABLE, [*notes, FieldNotes(pay.show("lake/hr/homes.json#address").iri, title="x")])
    assert pay.show(f"{TABLE}#id").title is None
    outcome = pay.describe_fields(TABLE, notes)
    number, wage = pay.show(TABLE).fields
    assert (number.title, wage.description, wage.tags) == ("Number", "Gross", ("hr", "money"))
    pay.revert(outcome.commit)
    assert pay.show(f"{TABLE}#wage").tags == ("draft", "money")


def test_an_old_ref_is_answered_with_the_present_one(pay, folder):
    def now(ref):
        with pytest.raises(NotFoundError) as caught:
            pay.show(ref)
        return str(caught.value).partition("It is now ")[2].strip("'.")

    for ref, name in (TABLE, "b.csv"), ("lake/hr/b.csv#wage", "gross"), ("lake/hr/b.csv#gross", "amount"):
        pay.rename(ref, name)
    pay.rename("lake/hr/homes.json#address", "home")
    pay.rename("lake/hr", "staff")
    assert now("lake/hr") == "lake/staff"
    assert now(TABLE) == now("lake/hr/b.csv") == "lake/staff/b.csv"
    assert now(f"{TABLE}#wage") == now("lake/staff/b.csv#gross") == "lake/staff/b.csv#amount"
    assert now("lake/hr/homes.json#address.zip") == "lake/staff/homes.json#home.zip"
    assert now("lake/hr/never.csv") == now(f"{TABLE}#never") == ""
    assert pay.history(f"{TABLE}#wage") == pay.history("lake/staff/b.csv#amount")
    pay.rename("lake/staff/b.csv", "c.csv")
    pay.rename("lake/staff/homes.json", "b.csv")
    pay.rename("lake/staff/b.csv", "d.json")
    assert now("lake/staff/b.csv") == "lake/staff/d.json"  # the last to have had it

    folder.write("hr/pay.csv", "id,other,more\n1,x,y\n")
    folder.move("hr/homes.json", "homes.json")
    pay.ingest(folder.path)
    assert now("lake/hr/homes.json") == pay.show("urn:kglake:resource:lake/hr/homes.json").ref
    pay.rename("lake/staff/c.csv#amount", "more")  # the scan lost it, and this says what it became
    assert now(f"{TABLE}#wage") == "lake/staff/c.csv#more"
