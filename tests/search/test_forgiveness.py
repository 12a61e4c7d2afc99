"""Typos of words that the catalog has only in another form, and parts of owners' names."""


def refs(lake, text):
    return {hit.ref.removeprefix("lake/") for hit in lake.search(f"{text} kind:table").hits}


def test_a_typo_finds_other_inflections_and_an_owner_is_found_by_a_word_of_the_name(lake, folder):
    for name in ("librarians", "liberian", "salaries", "shipping", "wage"):
        folder.write(f"{name}.csv", "a,b\n1,2\n")
    lake.ingest(folder.path, name="lake")
    assert refs(lake, "libarian") == {"librarians.csv", "liberian.csv"}
    assert "Searched for 'liberian' or 'librarians'" in lake.search("libarian").warnings[0]
    for typo, table in ("salray", "salaries.csv"), ("shiped", "shipping.csv"), ("wgaes", "wage.csv"):
        assert refs(lake, typo) == {table}
    assert refs(lake, "salery") == {"salaries.csv"}  # and not what lies in sales/

    lake.owners.add("lake/wage.csv", "María Lopez")
    lake.owners.add("lake/shipping.csv", "Mariam Ali", "ops")
    lake.owners.add("lake/salaries.csv", "jo.lopez@example.org", "Ops Europe")
    assert refs(lake, "owner:maria") == refs(lake, 'owner:"lopez maria"') == {"wage.csv"}
    assert refs(lake, "owner:lopez") == refs(lake, "owner:lop*") == {"wage.csv", "salaries.csv"}
    assert "Several owners have 'lopez'" in lake.search("owner:lopez").warnings[0]
    assert refs(lake, "-owner:lopez") == refs(lake, "") - {"wage.csv", "salaries.csv"}
    assert refs(lake, "owner:ops") == {"shipping.csv"}  # a whole name, as in a facet, means that owner alone
    assert not refs(lake, "owner:mari")
    lake.owners.remove("lake/shipping.csv", "ops")
    assert refs(lake, "owner:ops") == {"salaries.csv"}

    lake.describe("lake/wage.csv", description="## Use\n**Gross** pay, see [the rules](https://w.example/r)")
    (found,) = lake.search("gross kind:table").hits[0].highlights
    assert (found.text, found.spans) == ("Use Gross pay, see the rules", ((4, 9),))
