"""Search, completion and `similar`."""

import json
import random
import shutil

import pytest
from click.testing import CliRunner

from kglake import InvalidInputError, Lake, ReadOptions
from kglake.cli import command
from tests.harness import Folder, insert

FILES = {
    "crm/user_profile.csv": "userId,phone,homeTown\n1,aa,São Paulo\n2,bb,Zürich\n3,cc,Łódź\n",
    "crm/profile_raw.csv": "userId,phone,nickname\n1,dd,x\n2,ee,y\n",
    "crm/profile_old.json": '[{"contact": {"phoneNumber": "ff"}}]',
    "crm/calls.csv": "id,phone,HTTPStatus\n1,gg,200\n2,hh,404\n",
    "geo/towns.csv": "town,people\nZürich,1\nSão Paulo,2\nŁódź,3\nМосква,4\n東京都,5\nMcAllen,6\n",
    "geo/users.csv": "id,n\n1,5\n2,6\n3,7\n4,8\n",
    "readme.md": "#",
}
PROFILE, TOWNS = "lake/crm/user_profile.csv", "lake/geo/towns.csv"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    files = Folder(tmp_path_factory.mktemp("files"))
    for name, content in FILES.items():
        files.write(name, content)
    with Lake.temporary(settings={"embedding_model": str(files.path)}) as lake:
        lake.ingest(files.path, name="lake", options=ReadOptions(samples=True))
        for ref in (f"{PROFILE}#phone", "lake/crm/calls.csv#phone", "lake/crm/profile_raw.csv#nickname"):
            lake.tags.add(ref, "anonymized")
        lake.tags.nest("anonymized", "Safe to share")
        lake.tags.add("lake/crm/profile_raw.csv#phone", "not-anonymized")
        lake.properties.set("lake/crm/profile_raw.csv#phone", {"anonymized": False})
        lake.properties.set("lake/crm/profile_old.json#contact.phoneNumber", {"anonymized": True})
        lake.properties.set(TOWNS, {"retention": "7y"})
        lake.owners.add(TOWNS, "Map team")
        lake.describe(TOWNS, title="Population of 🏙 cities", description="filler " * 100 + "from the <b>census</b>")
        insert(lake, ':set a dcat:Dataset ; dct:title "Rainfall"@en, "Niederschlag"@de ; dcat:keyword "weather"')
        yield lake


def refs(lake, text):
    return [hit.ref for hit in lake.search(text, limit=100).hits]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("profile phone:anonymized", ["lake/crm/profile_old.json", PROFILE]),
        ("profile -phone:anonymized kind:table", ["lake/crm/profile_raw.csv"]),
        ("raw tag:anonymized kind:field", ["lake/crm/profile_raw.csv#nickname"]),
        ('tag:"safe to share" kind:table -profile', ["lake/crm/calls.csv"]),
        ("http status", ["lake/crm/calls.csv", "lake/crm/calls.csv#HTTPStatus"]),
        ("home_town kind:table", [PROFILE]),
        ("hometown kind:table", [PROFILE]),
        ("homeTo* kind:table", [PROFILE]),
        ("LODZ zurich sao kind:table", [PROFILE, TOWNS]),
        ("Zu\u0308rich in:lake/geo/ kind:table", [TOWNS]),
        ("моская", []),
        ("масква", [TOWNS, f"{TOWNS}#town"]),
        ("東京", [TOWNS, f"{TOWNS}#town"]),
        ("mcallen", [TOWNS, f"{TOWNS}#town"]),
        ("the popluation by city", [TOWNS]),
        ("populati*", [TOWNS]),
        ('"of cities"', [TOWNS]),
        ('"cities population"', []),
        ('retention:7Y owner:"map team" field:people value:lodz', [TOWNS]),
        ("retention:*", [TOWNS]),
        ("format:md", ["lake/readme.md"]),
        ("geo kind:directory", ["lake/geo"]),
        ("niederschlag tag:weather kind:dataset", ["urn:x:set"]),
    ],
)
def test_a_search_finds_exactly(shop, text, expected):
    assert sorted(refs(shop, text)) == sorted(expected)


def test_it_says_what_it_forgave_and_never_drops_a_filter(shop):
    assert shop.search("censsu").warnings == ("Nothing has 'censsu'. Searched for 'census'.",)
    some = shop.search("census rainfall")
    assert some.total == 2 and "No hit has all" in some.warnings[0]
    none = shop.search("census colour:red")
    assert not none.total and "'colour'" in none.warnings[0]


def test_a_name_outranks_a_field_and_highlights_are_offsets_into_their_texts(shop):
    assert refs(shop, "town")[0] == TOWNS
    (hit,) = shop.search("city census zurich").hits
    marked = [(it.place, it.field, [it.text[start:end] for start, end in it.spans]) for it in hit.highlights]
    assert marked == [("title", None, ["cities"]), ("description", None, ["census"]), ("value", "town", ["Zürich"])]
    assert len(hit.highlights[1].text) <= 200


def test_pages_add_up_and_each_facet_counts_what_its_filter_finds(shop):
    whole, paged, cursor = shop.search("", limit=100), [], ""
    while cursor is not None:
        page = shop.search("", limit=7, cursor=cursor)
        paged, cursor = [*paged, *page.hits], page.next_cursor
    assert tuple(paged) == whole.hits and len(paged) == whole.total > 20
    assert {facet.key for facet in whole.facets} == {"kind", "tag", "owner", "format", "source", "type"}
    assert {it.filter: shop.search(it.filter).total for it in whole.facets} == {
        it.filter: it.count for it in whole.facets
    }


def test_completions_go_with_the_rest_of_the_text(shop):
    def completed(text):
        return [each.text for each in shop.complete(text)]

    assert completed("Po") == ["population"]
    assert completed("census p") == ["census people", "census population"]
    assert completed("tag:sa") == completed('tag:"safe t') == ['tag:"safe to share"']
    assert completed("owner:") == ['owner:"map team"']
    assert completed("census ") == completed("") == []


def test_any_text_is_a_search_and_a_long_one_is_refused(shop):
    rng, pieces = random.Random(0), [*'"*:-\\/()[]{}~^.+ \t\0\ud800́é東½ﷺ', "AND", "tag:", "town", "a" * 70]
    for _ in range(100):
        text = "".join(rng.choices(pieces, k=rng.randint(1, 7)))
        found = shop.search(text, limit=3)
        assert len(found.hits) == min(3, found.total) and all(each.count for each in shop.complete(text))
    for arguments in ({"text": "a" * 1001}, {"text": " ".join(map(str, range(65)))}, {"cursor": "-1"}, {"limit": 0}):
        with pytest.raises(InvalidInputError):
            shop.search(**arguments)
    assert not shop.search(cursor="999999999").hits


def test_similar_lists_joins_and_without_the_model_says_what_it_left_out(shop):
    found = shop.similar(PROFILE)
    assert {(each.field.partition("#")[2], each.ref, each.score) for each in found.joinable} == {
        ("homeTown", f"{TOWNS}#town", 1),
        ("userId", "lake/geo/users.csv#id", 1),
        ("userId", "lake/crm/profile_raw.csv#userId", 0.667),
    }
    assert not found.topical and found.warnings[0].startswith("Topics were not compared")
    assert "no sampled values" in shop.similar(f"{TOWNS}#people").warnings[0]
    plain = shop.search("census", semantic=True)
    assert plain.total == 1 and plain.warnings[0].startswith("Only the words")
    with pytest.raises(InvalidInputError, match="neither a table nor a field"):
        shop.similar("lake/geo")


def test_overlap_is_estimated_for_fields_far_larger_than_their_samples(lake):
    spans = {"a": (0, 4000), "half": (2000, 6000), "all": (0, 12000), "none": (4000, 8000)}
    lake.files.upload(
        *((f"{n}.csv", "\n".join(["sku", *map("p{}".format, range(*it))]).encode()) for n, it in spans.items())
    )
    scores = {each.ref: each.score for each in lake.similar("@ada/all.csv#sku", topics=False).joinable}
    assert len(scores) == 3 and all(score == pytest.approx(1 / 3, abs=0.12) for score in scores.values())
    scores = {each.ref: each.score for each in lake.similar("@ada/a.csv#sku", topics=False).joinable}
    assert scores["@ada/all.csv#sku"] == 1 and "@ada/none.csv#sku" not in scores


def test_the_model_finds_words_and_fields_of_like_meaning(lake, model):
    columns = {
        "automobile": "Toyota Ford Honda Volvo",
        "catch": "salmon trout cod pike perch",
        "menu": "herring tuna haddock mackerel carp",
    }
    lake.files.upload(
        *((f"{name}.csv", "\n".join(["what", *words.split()]).encode()) for name, words in columns.items())
    )
    assert not lake.search("vehicle").total
    assert [hit.ref for hit in lake.search("vehicle", semantic=True).hits] == ["@ada/automobile.csv"]
    found = lake.similar("@ada/catch.csv")
    assert ([each.ref for each in found.topical], found.joinable) == (["@ada/menu.csv#what"], ())


def everything(lake):
    found = lake.search(limit=1000)
    filters = [
        each for key in ("field", "value", "in", "amount", "unit") for each in lake.complete(f"{key}:", limit=99)
    ]
    return sorted((hit.ref, hit.title, hit.tags) for hit in found.hits), found.facets, filters


def test_an_index_that_followed_the_commits_equals_a_new_one(scanned, folder):
    scanned.ingest(folder.path, options=ReadOptions(samples=True))
    lake, seen = scanned, [everything(scanned)]

    def copy():
        with lake.run("copy") as run:
            run.write("lake/sales/2023.csv", {"amount": run.read("lake/sales/2024.csv")["amount"]})

    def rescan():
        folder.write("people.json", '[{"name": "Grace", "address": {"city": "Oslo"}}]')
        folder.remove("notes.md")
        lake.ingest(folder.path)

    for step in (
        lambda: lake.tags.add("lake/sales/2024.csv#amount", "money"),
        lambda: lake.properties.set("lake/sales/2024.csv#amount", {"unit": "euro"}),
        copy,
        lambda: lake.update(
            'DELETE { ?t skos:prefLabel ?l } INSERT { ?t skos:prefLabel "cash" } WHERE { ?t skos:prefLabel ?l }'
        ),
        rescan,
        lambda: lake.rename("lake/sales", "lake/orders"),
        lambda: lake.revert(lake.history()[0].id),
    ):
        step()
        seen.append(everything(lake))
        assert seen[-1] != seen[-2]
    assert "lake/sales/2023.csv#amount" in refs(lake, "unit:euro tag:cash")
    shutil.rmtree(lake.home / "cache" / "search")
    assert everything(lake) == seen[-1]
    lake.forget("lake")
    assert not lake.search().total


@pytest.mark.parametrize("victim", ["meta.json", "followed.json", "*.term", "*.store"])
def test_a_damaged_index_is_made_again(scanned, victim):
    before = scanned.search("amount")
    scanned.close()
    (file,) = (scanned.home / "cache" / "search").glob(f"*/{victim}")
    file.write_bytes(file.read_bytes()[::-1])
    with Lake.open(scanned.home) as lake:
        assert lake.search("amount") == before and before.total == 4


def test_hidden_things_change_no_hit_count_score_or_completion(new_team, folder):
    told = []
    folder.write("sales/2024.csv", "id,amount\n" + "".join(f"{number},9.5\n" for number in range(6)))
    upload = "id,amount,adams\n" + "".join(f"{number},5,Adams\n" for number in range(6))
    for has_secrets in (False, True):
        team = new_team("ann", "bob")
        team.admin.ingest(folder.path, name="lake")
        if has_secrets:
            file = team.ann.files.upload(("2024.csv", upload.encode()))[0]
            team.ann.tags.add(file.path, "salary")
            assert team.ann.search("adams salary").hits[0].ref == file.path
            assert f"{file.path}#id" in [
                it.ref for it in team.ann.similar("lake/sales/2024.csv", topics=False).joinable
            ]
        bob = team.bob
        searches = [bob.search(text) for text in ("sales amount", "adamz", "sal*", "tag:salary")]
        told.append(
            (searches, bob.complete("sal"), bob.complete("value:"), bob.similar("lake/sales/2024.csv", topics=False))
        )
    assert told[0] == told[1] and told[0][0][0].hits
    team.ann.files.share(file.path, "bob")
    assert team.http("bob", "GET", "/api/v1/search", params={"text": "adams", "limit": 1}).json()["next_cursor"] == "1"
    team.ann.files.unshare(file.path, "bob")
    assert not bob.search("adams").total and bob.complete("sal") == told[0][1] and not bob.search("salery").warnings


def test_the_shell_prints_hits_facets_and_similar_fields(shop):
    def shell(*arguments):
        done = CliRunner().invoke(command, ["--home", str(shop.home), *arguments], catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.stdout

    assert "value Łódź (#town)" in shell("search", "lodz", "cities")
    assert 'owner:"Map team"' in shell("search", "census", "--facets")
    assert json.loads(shell("search", "--complete", "cens", "--json")) == [{"text": "census", "count": 1}]
    assert f"{TOWNS}#town" in shell("similar", PROFILE, "--no-topics")
