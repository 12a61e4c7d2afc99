"""Policies, and shapes that read what is inferred."""

import io
import json
import random
from pathlib import Path

import pyshacl
import pytest
import rdflib

from kglake import InvalidInputError, ShapeError
from tests.harness import delete, holds, insert, run, seeded

POLICIES = Path(__file__).parents[2] / "examples/policies.yaml"
GUESTS, STAYS, MAILING = "lake/raw/guests.csv", "lake/curated/stays.csv", "lake/export/mailing.csv"
NO_PII = "policies: {no-pii: {when: {zone: export}, never: {tag: pii}}}"


def iri(ref):
    return f"<urn:kglake:resource:{ref}>"


def edge(made, source):
    return f"{iri(made)} kgl:derivedFrom {iri(source)} ."


def broken(lake):
    return {(each.ref, problem.policy) for each in lake.schemas.check() for problem in each.problems}


def refusal(function, *arguments, error=ShapeError, **options):
    with pytest.raises(error) as raised:
        function(*arguments, **options)
    return str(raised.value)


def fill(lake, tmp_path, refs=(GUESTS, STAYS, MAILING)):
    for ref in refs:
        (file := tmp_path / "hotel" / ref).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"id,mail\n1,{len(ref)}{file.stem}\n")
    lake.ingest(tmp_path / "hotel/lake")
    lake.layout.add("lake/{zone}/{table}")
    return lake


@pytest.fixture
def hotel(lake, tmp_path):
    return fill(lake, tmp_path)


def test_a_sensitive_tag_is_stored_and_its_breaches_say_their_paths(hotel):
    insert(hotel, edge(f"{STAYS}#mail", f"{GUESTS}#mail") + edge(f"{MAILING}#mail", f"{STAYS}#mail"))
    assert "has the tag 'pii' yet" in hotel.schemas.set("governance", POLICIES).warnings[0]
    hotel.tags.nest("work mail", "PII")
    hotel.owners.add("lake/export", "marketing")
    hotel.owners.add(GUESTS, "front desk", "audit")
    outcome = hotel.tags.add(f"{GUESTS}#mail", "work mail")
    assert outcome.commit and outcome.warnings[1] == (
        f"{MAILING} does not conform: a table that lies in the zone export must not have the tag pii (policy "
        f"no-pii-in-exports of schema governance). Path: {MAILING} is in the zone 'export'; {MAILING} has the field "
        f"{MAILING}#mail, which is derived from {STAYS}#mail, which is derived from {GUESTS}#mail, which is tagged "
        "work mail, which is under PII."
    )
    assert [(each.owner, each.resource.ref) for each in hotel.schemas.breaches()] == [
        (None, STAYS), ("marketing", MAILING),
    ]  # fmt: skip
    assert [each.resource.ref for each in hotel.schemas.breaches(owner="Marketing")] == [MAILING]
    hotel.tags.add(f"{STAYS}#id", "pii")
    assert [path.split()[4] for path in hotel.schemas.check(STAYS)[0].problems[0].paths] == [
        f"{STAYS}#id,", f"{STAYS}#mail,",
    ]  # fmt: skip
    hotel.tags.remove(f"{STAYS}#id", "pii")
    assert "must have an owner" in refusal(hotel.owners.remove, "lake/export", "marketing")
    hotel.tags.remove(f"{GUESTS}#mail", "work mail")
    assert broken(hotel) == set()


def test_a_person_s_edit_is_refused_for_what_follows_from_it_and_evidence_is_not(hotel, tmp_path):
    hotel.tags.add(f"{GUESTS}#mail", "pii")
    hotel.schemas.set("s", NO_PII)
    last = hotel.history()[0].id
    assert "which is tagged pii" in refusal(insert, hotel, edge(f"{MAILING}#mail", f"{GUESTS}#mail"))
    assert "lake/export/guests.csv: a table" in refusal(hotel.rename, GUESTS, "lake/export/guests.csv")
    assert hotel.history()[0].id == last and not holds(hotel, f"{iri(MAILING)} kgl:holdsTag ?tag") and hotel.check().ok
    (script := tmp_path / "q.sql").write_text("INSERT INTO export.mailing (id, mail) SELECT id, mail FROM raw.guests")
    assert f"{MAILING} does not conform" in hotel.imports.sql(script).warnings[0]
    assert broken(hotel) == {(MAILING, "no-pii")}


def test_a_sensitive_tag_excuses_only_what_it_brings_about_itself(hotel):
    hotel.schemas.set("s", NO_PII + "\nkeys: {years: integer}")
    hotel.schemas.set("drafts", "policies: {done: {when: {zone: export}, never: {tag: draft}}}")
    assert "must not have the tag draft" in refusal(hotel.tags.add, MAILING, "draft")
    said = refusal(hotel.tags.add, MAILING, "pii", "draft")
    assert "tag draft" in said and "tag pii" not in said
    hotel.tags.add(f"{MAILING}#id", "guest number")
    assert "tag pii" in hotel.tags.nest("guest number", "pii").warnings[0]
    hotel.tags.unnest("guest number", "pii")
    tagged = f"{iri(MAILING + '#mail')} kgl:tag <urn:kglake:tag:pii> . {iri(MAILING)} prop:years "
    hotel.tags.add(GUESTS, "pii")
    assert "years must be" in refusal(insert, hotel, tagged + '"x"')
    assert "tag pii" in insert(hotel, tagged + "3").warnings[0]


def test_a_certified_table_has_a_description_and_no_deprecated_source(hotel):
    hotel.schemas.set("governance", POLICIES)
    insert(hotel, edge(STAYS, GUESTS) + edge(MAILING, STAYS))
    certified = f"{iri(MAILING)} kgl:tableStatus kgl:Certified"
    assert "a table that is certified must have a description" in refusal(insert, hotel, certified)
    hotel.describe(MAILING, description="Who gets mail")
    insert(hotel, certified)
    said = refusal(insert, hotel, f"{iri(GUESTS)} kgl:tableStatus kgl:Deprecated")
    assert f"{MAILING} is derived from {STAYS}, which is derived from {GUESTS}, which has the status deprecated" in said


def test_every_condition_of_a_policy(hotel):
    hotel.owners.add("lake/raw", "Front Desk")
    hotel.properties.set(STAYS, {"years": 7})
    hotel.tags.add(f"{STAYS}#id", "a+b (c)")
    insert(hotel, edge(MAILING, STAYS))
    for condition, expected in [
        ("{owner: front  desk}", {GUESTS}), ("{under: [lake/cur, lake/export/]}", {MAILING}),
        ("{zone: [Raw, curated]}", {GUESTS, STAYS}), ("{property: {years: [7, 8]}}", {STAYS}),
        ("{property: {years: }}", {STAYS}), ("{tag: 'A+B (c)'}", {STAYS}), ("{tag: a}", set()),
        ("[owner, source]", {GUESTS, MAILING}), ("{source: {tag: 'a+b (c)', zone: curated}}", {MAILING}),
        ("{source: {tag: 'a+b (c)', zone: raw}}", set()),
    ]:  # fmt: skip
        report = hotel.validate(io.BytesIO(f"policies: {{p: {{never: {condition}}}}}".encode()))
        assert {each.ref for each in report.results} == expected, condition
    hotel.schemas.set("s", "policies: {p: {applies_to: fields, severity: warning, when: {zone: raw}, never: tag}}")
    assert f"{GUESTS}#id does not conform: a field that" in hotel.tags.add(f"{GUESTS}#id", "key").warnings[0]
    (policy,) = hotel.schemas.show("s").policies
    assert (policy.demands, policy.refuses) == (("a field that lies in the zone raw must not have a tag",), False)


def test_a_mistake_in_a_policy_is_named(lake):
    for policy, message in [
        ("{when: {tag: pii}}", "asks for nothing"), ("{needs: ownr}", "Did you mean 'owner'?"),
        ("{never: {tags: pii}}", "Did you mean 'tag'?"), ("{when: {tag: }, needs: owner}", "has no value"),
        ("{never: {status: old}}", "'old' is not a status"), ("{never: {tag: []}}", "the list is empty"),
        ("{when: , needs: owner}", "has no value"), ("{never: {property: {}}}", "has no value"),
    ]:  # fmt: skip
        said = refusal(lake.schemas.set, "s", f"policies:\n  p: {policy}", error=InvalidInputError)
        assert message in said and "line 2" in said, policy


def test_no_refusal_or_breach_tells_of_what_is_hidden(new_team, tmp_path):
    team = new_team("ann")
    admin, ann = team.admin, team["ann"]
    for name, file in (("raw", "guests.csv"), ("export", "mailing.csv")):
        admin.directories.add(name)
        admin.files.upload((file, f"id,mail\n1,{name}\n".encode()), directory=name, metadata={"code": name})
    made, source = (admin.show(ref).iri for ref in ("export/mailing.csv#mail", "raw/guests.csv#mail"))
    insert(admin, f"<{made}> kgl:derivedFrom <{source}>")
    admin.access.grant("raw", "ann", "rw")
    admin.schemas.set("s", "policies: {p: {when: {under: export}, never: {tag: draft}}}")
    outcome = ann.tags.add(source, "draft")
    assert (bool(outcome.commit), outcome.warnings, ann.schemas.breaches()) == (True, (), ())
    assert broken(admin) == {("export/mailing.csv", "p")}
    admin.access.revoke("raw", "ann")
    admin.access.grant("export", "ann", "r")
    (breach,) = ann.schemas.check()
    assert breach.problems[0].paths[1].endswith("#mail, which inherits the tag draft") and "guests" not in repr(breach)
    assert "guests" not in team.http("ann", "GET", "/breaches").text
    assert "guests" in team.http("admin", "GET", "/breaches").text
    # An upload is a change to the whole catalog, and its shapes must not see the hidden file with the same code.
    twins = "( prop:code [ sh:inversePath prop:code ] )"
    admin.schemas.set("unique", f"[] sh:targetClass kgl:File ; sh:path {twins} ; sh:maxCount 1 .")
    ann.files.upload(("a.txt", b"a"), metadata={"code": "raw"})
    said = refusal(ann.files.upload, ("b.txt", b"b"), metadata={"code": "raw"})
    assert "a.txt" in said and "guests" not in said


def listed_breaches(lake):
    return {
        (each.iri, problem.summary.partition(" (")[0]) for each in lake.schemas.check() for problem in each.problems
    }


def pyshacl_s_breaches(lake):
    """By pySHACL alone, on a dump with its inferences."""
    lake.dump(dump := io.BytesIO(), graph="default", format="ntriples", inferred=True)
    shapes = rdflib.Graph()
    for schema in lake.schemas.ls():
        shapes.parse(data=schema.turtle)
    _, report, _ = pyshacl.validate(rdflib.Graph().parse(data=dump.getvalue(), format="nt"), shacl_graph=shapes)
    return {
        (str(report.value(each, rdflib.SH.focusNode)), str(report.value(each, rdflib.SH.resultMessage)))
        for each in report.objects(None, rdflib.SH.result)
    }


@seeded(2)
def test_after_random_edits_the_breaches_are_those_that_pyshacl_finds(lake, tmp_path, seed):
    chance = random.Random(seed)
    tables = [f"lake/{zone}/t{number}.csv" for number, zone in enumerate(["raw", "raw", "curated", "export", "export"])]
    fields = [f"{table}#{name}" for table in tables for name in ("id", "mail")]
    fill(lake, tmp_path, tables).tags.nest("contact", "pii")
    lake.tags.add(chance.choice(fields[:4]), "contact")
    insert(lake, " ".join(edge(made, chance.choice(fields[:4])) for made in fields[4:]))
    lake.schemas.set("governance", POLICIES)
    pick = chance.choice

    def toggle(triple):
        return (delete if holds(lake, triple) else insert)(lake, triple)

    def move():
        table = pick(tables)
        return lake.rename(iri(table)[1:-1], f"lake/{pick(['raw', 'export'])}/{chance.randrange(10**6)}.csv")

    edits = [
        lambda: pick([lake.tags.add] * 2 + [lake.tags.remove])(iri(pick(fields))[1:-1], pick(["pii", "contact"])),
        lambda: toggle(edge(*chance.sample(fields, 2))),
        lambda: toggle(edge(*chance.sample(tables, 2))),
        lambda: toggle(f"{iri(pick(tables))} kgl:owner <urn:x:team> ."),
        lambda: toggle(f"{iri(pick(tables))} kgl:tableStatus kgl:{pick(['Certified', 'Deprecated'])} ."),
        lambda: toggle(f"{iri(pick(tables))} dct:description 'text' ."),
        move,
    ]
    before = seen = listed_breaches(lake)
    refused = 0
    for _ in range(24):
        edit = pick(edits[:2] + edits)
        try:
            said = edit().warnings
        except ShapeError as error:
            if "breaks a schema" in str(error):
                refused += 1
                assert listed_breaches(lake) == before
            continue
        after = listed_breaches(lake)
        assert after == pyshacl_s_breaches(lake)
        assert sum("does not conform" in each for each in said) == len({table for table, _ in after - before})
        assert edit is edits[0] or after <= before
        before, seen = after, seen | after
    assert refused and len(seen) > 1


def test_the_shell_lists_breaches_by_owner(hotel, home):
    hotel.tags.add(f"{MAILING}#mail", "pii")
    hotel.owners.add(MAILING, "marketing")
    hotel.close()
    assert "1 resource does not conform" in run(home, "schema", "set", "governance", POLICIES).stderr
    assert run(home, "schema", "breaches", status=1).stdout.startswith(f"marketing:\n  {MAILING}: a table that lies")
    assert "must not have a source that is deprecated" in run(home, "schema", "show", "governance").stdout
    assert json.loads(run(home, "schema", "breaches", "--owner", "sales", "--json").stdout) == []


def test_a_tag_counts_for_all_that_holds_it_and_a_rename_tells_of_lost_zones(lake, folder):
    for name in ("parts/day=1/p.csv", "parts/day=2/p.csv", "plain/t.csv", "letters/scan.pdf"):
        folder.write(f"export/crm/{name}", "k\n1\n")
    lake.layout.add("lake/{zone}/{source}/{table}/**")
    lake.ingest(folder.path, name="lake")
    lake.owners.add("lake", "sales")
    lake.schemas.set("governance", POLICIES)
    folders = {"applies_to": "directories", "when": {"under": "lake/export/crm/plain"}, "never": {"tag": "pii"}}
    lake.schemas.set("folders", {"policies": {"clean": folders}})
    for name in ("parts/day=1/p.csv", "plain/t.csv#k", "letters/scan.pdf"):
        assert lake.tags.add(f"lake/export/crm/{name}", "pii").warnings
    broken = {each.ref.removeprefix("lake/export/crm/"): len(each.problems) for each in lake.schemas.check()}
    assert broken == dict.fromkeys(["parts", "parts/day=1/p.csv", "plain", "plain/t.csv", "letters/scan.pdf"], 1)
    assert not lake.rename("lake/export/crm/plain/t.csv", "u.csv").warnings
    assert "they lie in no zone" in lake.rename("lake", "sea").warnings[0]


def test_a_table_is_a_source_by_one_of_its_fields_or_files(lake, folder):
    for name in ("parts/day=1/p.csv", "parts/day=2/p.csv", "old.csv", "a.csv", "b.csv", "c.csv"):
        folder.write(name, "k\n1\n")
    lake.ingest(folder.path, name="lake")
    for name in "abc":
        lake.describe(f"lake/{name}.csv", description="Checked")
        lake.status.certify(f"lake/{name}.csv")
    insert(lake, f"<{lake.show('lake/a.csv#k').iri}> kgl:derivedFrom <{lake.show('lake/old.csv#k').iri}>")
    with lake.run("copy") as job:
        job.made("lake/b.csv", sources=["lake/parts/day=1/p.csv"])
    lake.status.deprecate("lake/parts")
    lake.schemas.set("governance", POLICIES)
    assert [each.ref for each in lake.schemas.check()] == ["lake/b.csv"]
    with pytest.raises(ShapeError, match=r"old\.csv#k, which is a field of lake/old\.csv, which has the status"):
        lake.status.deprecate("lake/old.csv")
