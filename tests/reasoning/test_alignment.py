"""What the built-in ontology adds to a catalog."""

from tests.harness import column, delete, insert

HELD = "SELECT ?label { ?table kgl:path ?path ; kgl:holdsTag/skos:prefLabel ?label }"


def test_a_table_holds_the_effective_tags_of_its_fields_at_any_depth(lake, folder):
    folder.write("in.csv", "mail,age\na@b.c,3\n")
    folder.write("out.jsonl", '{"who": {"contact": {"mail": "a@b.c"}}}\n')
    lake.ingest(folder.path, name="lake")
    lake.tags.nest("email", "pii")
    lake.tags.add("lake/in.csv#mail", "email")
    edge = f"<{lake.show('lake/out.jsonl#who.contact.mail').iri}> kgl:derivedFrom <{lake.show('lake/in.csv#mail').iri}>"
    insert(lake, edge)
    assert column(lake, HELD, path="lake/out.jsonl") == ["email", "pii"]
    assert "lineage-tag" in {step.rule for step in lake.explain("lake/out.jsonl", "kgl:holdsTag", "pii").steps}
    delete(lake, edge)
    assert column(lake, HELD, path="lake/out.jsonl") == []
    assert column(lake, HELD, path="lake/in.csv") == ["email", "pii"]
    assert lake.check().ok


def test_a_table_holds_the_tags_of_a_field_that_only_lineage_names(lake):
    insert(lake, ":table kgl:path 't' . :field kgl:placeholderIn :table")
    lake.tags.add("urn:x:field", "pii")
    assert column(lake, HELD, path="t") == ["pii"]


def test_a_hidden_table_lends_its_tags_only_to_what_is_made_from_it(team):
    secret = team.ann.files.upload(("secret.csv", b"mail,pay\na,1\n"))[0].path
    team.ann.tags.add(f"{secret}#pay", "salary")
    team.ann.tags.add(f"{secret}#mail", "contact")
    own = team.bob.files.upload(("own.csv", b"mail\na\n"))[0].path
    ends = (team.operator.show(f"{each}#mail").iri for each in (own, secret))
    insert(team.operator, "<{}> kgl:derivedFrom <{}>".format(*ends))
    assert team.bob.query("SELECT ?path ?tag { ?t kgl:holdsTag ?tag OPTIONAL { ?t kgl:path ?path } }").rows == (
        (own, "urn:kglake:tag:contact"),
    )
