"""A tag is one under all its names, and so is an owner."""

import pyarrow as pa
import pytest

from kglake import InvalidInputError
from tests.harness import column, holds, insert

TABLE = "lake/guests.csv"
MAIL, TOWN, FAITH = (f"{TABLE}#{name}" for name in ("mail", "town", "faith"))
GLOSSARY = """
    :religion a skos:Concept; skos:prefLabel 'Religion'@en, 'Glaube'@de; skos:altLabel 'Creed'@en;
        skos:hiddenLabel 'Relgion'; skos:broader :special .
    :special a skos:Concept; skos:prefLabel 'Special category'@en
"""
BANKS = (
    ":river a skos:Concept; skos:prefLabel 'Shore'; skos:altLabel 'Bank' . :money a skos:Concept; skos:prefLabel 'bank'"
)


@pytest.fixture
def guests(lake, tmp_path):
    (tmp_path / "lake").mkdir()
    (tmp_path / TABLE).write_text("id,mail,town,faith\n1,a,b,c\n")
    lake.ingest(tmp_path / "lake")
    return lake


def named(lake, query, **parameters):
    return [row["field"] for row in lake.query(name=query, parameters=parameters)]


def masked(lake, tag):
    run = lake.run("masker")
    fields = run.read(TABLE)
    frame, _ = run.mask(pa.table({name: ["x"] for name in fields}), fields, tag)
    return sorted(name for name in fields if frame[name].null_count)


def found(lake, tag):
    return sorted(hit.ref for hit in lake.search(f'kind:field tag:"{tag}"').hits)


def test_all_spellings_of_a_name_are_one_tag_and_one_owner(guests):
    spellings = ["Données  RH", "données rh ", "DONNE\u0301ES\u00a0RH", "donn\u200bées\t\uff32\uff28"]
    for name, ref in zip(spellings, (MAIL, TOWN, FAITH, MAIL), strict=True):
        guests.tags.add(ref, name)
        guests.owners.add(ref, name)
    assert [(tag.label, tag.count) for tag in guests.tags.ls()] == [("Données RH", 3)]
    for name in spellings:
        assert named(guests, "pii-fields", tag=name) == named(guests, "tagged", tag=name) == ["faith", "mail", "town"]
        assert named(guests, "owned-by", owner=name) == masked(guests, name) == ["faith", "mail", "town"]
        assert guests.why(TOWN, name).has_tag and found(guests, name) == [FAITH, MAIL, TOWN]
    assert guests.tags.remove(MAIL, spellings[2]).commit and guests.owners.remove(MAIL, spellings[3]).commit
    assert len(guests.query(name="tag-history", parameters={"tag": spellings[1]}).rows) == 4
    with pytest.raises(InvalidInputError, match="1 to 500"):
        guests.tags.add(MAIL, "\u200b")


def test_raw_rdf_and_queries_may_spell_a_tag_s_iri_in_any_way(guests):
    guests.tags.add(MAIL, "pii")
    guests.owners.add(MAIL, "Finance")
    insert(guests, f"<{guests.show(TOWN).iri}> kgl:tag <urn:kglake:tag:PII>; kgl:owner <urn:kglake:agent:finance>")
    assert (guests.show(TOWN).tags, guests.show(TOWN).owners) == (("pii",), ("Finance",))
    assert column(guests, "PREFIX t: <urn:kglake:tag:> SELECT ?n { ?f kgl:tag t:Pii; kgl:name ?n }") == ["mail", "town"]
    assert guests.show("urn:kglake:tag:PII").iri == "urn:kglake:tag:pii"
    guests.update("DELETE WHERE { ?f kgl:tag <urn:kglake:tag:PII> }")
    assert not named(guests, "pii-fields")


@pytest.mark.parametrize("is_loaded_first", [True, False])
def test_a_thesaurus_gets_no_twins(guests, is_loaded_first):
    if is_loaded_first:
        insert(guests, GLOSSARY)
    guests.tags.add(FAITH, "creed")
    guests.tags.add(TOWN, "GLAUBE")
    guests.tags.nest("Religion", "pii")
    if not is_loaded_first:
        loaded = insert(guests, GLOSSARY)
        assert "The tag 'creed' is now 'Religion'" in " ".join(loaded.warnings)
    assert [(tag.iri, tag.count) for tag in guests.tags.ls()] == [("urn:x:religion", 2), ("urn:kglake:tag:pii", 0)]
    for name in ("pii", "relgion", "special  Category", "urn:x:religion", "<urn:x:special>", "urn:kglake:tag:creed"):
        assert named(guests, "pii-fields", tag=name) == masked(guests, name) == ["faith", "town"], name
        assert found(guests, name) == [FAITH, TOWN], name
    assert [row["assigned"] for row in guests.query(name="tagged", parameters={"tag": "pii"})] == ["Religion"] * 2
    assert holds(guests, "?field kgl:tag <urn:kglake:tag:creed>") and guests.check(full=True).ok
    if not is_loaded_first:
        guests.revert(loaded.commit)
        assert guests.show(FAITH).tags == ("creed",) and guests.check().ok


def test_an_ambiguous_name_is_refused_with_the_candidates(guests):
    insert(guests, BANKS)
    for action in (
        lambda: guests.tags.add(TOWN, "bank"),
        lambda: guests.tags.nest("BANK", "pii"),
        lambda: guests.blocks.add(TOWN, "bank", "why not"),
        lambda: guests.why(TOWN, "bank"),
        lambda: named(guests, "tagged", tag="bank"),
        lambda: masked(guests, "bank"),
        lambda: found(guests, "bank"),
    ):
        with pytest.raises(InvalidInputError, match=r"urn:x:money \(bank\), urn:x:river \(Shore\)"):
            action()
    guests.tags.add(TOWN, "urn:x:river")
    guests.tags.add(MAIL, "urn:x:money")
    assert found(guests, "urn:x:money") == [MAIL] and masked(guests, "shore") == ["town"]
    assert guests.why(TOWN, "bank").has_tag and guests.tags.remove(TOWN, "bank").commit


def test_a_tags_file_keeps_its_tags_through_a_merge_and_an_ambiguity(guests, tmp_path):
    def scan(*rows):
        (tmp_path / "tags.csv").write_text("path,tags\n" + "".join(f"guests.csv#{row}\n" for row in rows))
        return guests.ingest(tmp_path / "lake", tags=tmp_path / "tags.csv")

    scan("faith,Creed", "town,creed", "mail,bank")
    guests.tags.remove(TOWN, "creed")
    insert(guests, f"{GLOSSARY} . {BANKS}")
    assert "is ambiguous" in " ".join(scan("faith,Creed", "town,creed", "mail,bank").warnings)
    assert [guests.show(ref).tags for ref in (FAITH, TOWN, MAIL)] == [("Religion",), (), ("bank",)]
    scan("mail,bank")
    assert not guests.show(FAITH).tags


def test_a_published_thesaurus_takes_over_the_tags_that_it_names(guests, shared_data, tmp_path):
    guests.tags.add(FAITH, "religion")
    guests.load(shared_data / "thesauri/dpv-pd.ttl")
    (tmp_path / "sheet.csv").write_text(f"path,tags\n{MAIL},email  address\n")
    guests.annotate(tmp_path / "sheet.csv")
    assert [tag.iri.partition("#")[2] for tag in guests.tags.ls()] == ["EmailAddress", "Religion"]
    assert masked(guests, "contact") == ["mail"]
