"""What each kind of commit says that it changed, and the filters of history."""

import json
from datetime import date, timedelta

import pytest

from kglake import InvalidInputError, Lake
from kglake.features.history import history, name_parts
from tests.harness import Folder, insert, run

TABLE = "shop/customers.csv"
EMAIL = f"{TABLE}#email"


def test_each_kind_of_change_is_told_in_words(lake, tmp_path):
    files = Folder(tmp_path / "files")

    def told(*_):
        latest = lake.history(limit=1)[0]
        assert lake.changes(latest.id).commit.summary == latest.summary
        return "; ".join(latest.summary).replace(TABLE, "T")

    def scan(text):
        files.write("customers.csv", text)
        return lake.ingest(files.path, name="shop")

    def job():
        with lake.run("copy") as job:
            job.write("db://x/users", job.read(TABLE, ["email"]))

    assert told(scan("id,email,zip\n1,a,2\n")) == "added the table T with 3 columns; added the folder shop"
    assert told(lake.tags.add(EMAIL, "pii", "gdpr")) == "tagged T#email as gdpr and pii"
    assert told(lake.tags.remove(EMAIL, "gdpr")) == "took the tag gdpr off T#email"
    assert told(lake.owners.add(TABLE, "Ann")) == "made Ann an owner of T"
    swap = "DELETE { ?it kgl:owner ?old } INSERT { ?it kgl:owner <urn:kglake:agent:Bo> } WHERE { ?it kgl:owner ?old }"
    assert told(swapped := lake.update(swap)) == "changed the owner of T from Ann to Bo"
    assert told(lake.revert(swapped.commit)) == "changed the owner of T from Bo to Ann"
    assert told(lake.describe(TABLE, description="All {of} them")) == "wrote the description of T"
    assert told(lake.properties.set(TABLE, {"{it}": "{new}"})) == "set the property {it} of T to {new}"
    assert told(scan("id,email,age,city,phone\nx,a,,,\n")).split("; ")[:3] == [
        "added 3 columns to T: age, city and phone",
        "removed 1 column from T: zip",
        "changed the type of T#id from integer to string",
    ]
    assert told(lake.rename(f"{TABLE}#city", "town")) == "renamed the column city to town in T"
    assert told(job()) == (
        "recorded a run of copy; added the table db://x/users with 1 column; added the pipeline copy; "
        "added 2 edges of lineage into db://x/users"
    )
    assert told(job()) == "recorded a run of copy"
    assert told(lake.tags.nest("pii", "legal")) == "put pii under legal"
    assert lake.history("db://x/users")[0].summary == ("passed the tag legal on to db://x/users#email",)
    assert told(lake.blocks.add("db://x/users#email", "pii", "hashed")) == "blocked pii on db://x/users#email"
    assert told(lake.status.certify(TABLE)) == "marked T as certified"
    assert told(lake.links.add(TABLE, "feeds", "db://x/users")) == "linked T to db://x/users by “feeds”"
    assert told(lake.datapoints.add("catalog", "Open data")) == "added the catalog Open data"
    assert told(lake.datapoints.add("dataset", "A", parent="Open data")) == "added the dataset A; put A in Open data"
    assert told(lake.files.upload(("a.csv", b"x\n1\n"))) == "added the table @ada/a.csv with 1 column"
    assert told(lake.files.read("@ada/a.csv")) == "downloaded @ada/a.csv"
    assert told(lake.files.delete("@ada/a.csv")) == "deleted the file @ada/a.csv"
    assert told(insert(lake, "GRAPH :g { :a :b 1, 2 }")) == "added 2 facts to the graph urn:x:g"
    assert told(insert(lake, " ".join(f":r{n} :size {n} ." for n in range(9)))).endswith(
        "added “size” 2 to urn:x:r2; made similar changes to 6 more resources"
    )
    assert told(lake.rename("shop", "store")) == "renamed shop to store"
    assert lake.history("store/customers.csv")[-1].summary == ("added store/customers.csv to the catalog",)
    assert "removed the table store/customers.csv" in told(lake.forget("store"))


def test_a_commit_too_large_to_read_still_tells_of_its_tag(lake, monkeypatch):
    monkeypatch.setattr(history, "_MOST_LISTED_SUBJECTS", 5)
    insert(lake, " ".join(f":t{n} kgl:derivedFrom :first ." for n in range(9)) + " :first :p 1")
    lake.tags.add("urn:x:first", "pii")
    assert [each.summary for each in lake.history()] == [
        ("tagged urn:x:first as pii", "touched more than 5 resources in all"),
        ("touched more than 5 resources",),
    ]


def test_history_is_narrowed_by_parts_of_names_and_by_time(scanned, home, monkeypatch):
    made = {}
    for actor, ref in (("María López", "2024.csv#email"), ("ann", "2023.csv"), ("Joanna", "2024.csv#id")):
        with Lake.open(home, actor=actor) as lake:
            made[actor] = lake.tags.add(f"lake/sales/{ref}", "seen").commit
    scanned.rename("lake/sales/2023.csv", "last-year.csv")
    everything = scanned.history()

    def actors(ref=None, **filters):
        return [each.actor for each in scanned.history(ref, **filters)]

    assert (
        actors(by="LOPEZ") == ["María López"] and actors(by="ann") == ["ann"] and actors(by="an") == ["Joanna", "ann"]
    )
    assert actors(name="MAIL") == actors(name="2024.csv#em") == ["María López", "ada"]
    assert actors(name="sales/2024") == ["Joanna", "María López", "ada"]
    assert actors(name="2023") == actors(name="last-y") == ["ada", "ann", "ada"]
    assert (
        actors(name="2024", by="jo") == ["Joanna"] and not actors(name="nothing") and not actors(name="2024", by="zz")
    )
    monkeypatch.setattr("kglake.kernel.operation.PAGE_SIZE", 1)
    times = {"since": everything[3].time, "until": everything[1].time}
    assert actors(**times) == ["ann", "María López"] and actors("lake/sales/2024.csv", **times) == ["María López"]
    assert not actors(until=everything[-1].time) and not actors(since=date.today() + timedelta(days=2))
    monkeypatch.setattr(name_parts, "MOST_RESOURCES", 2)
    with pytest.raises(InvalidInputError, match="Give more of the name"):
        scanned.history(name="a")
    scanned.close()
    [shown] = json.loads(
        run(home, "history", "--by", "maria", "--name", "mail", "--since", "2020-01-01", "--json").stdout
    )
    assert (shown["id"], shown["summary"]) == (made["María López"], ["tagged lake/sales/2024.csv#email as seen"])


def test_an_account_is_told_its_part_of_a_commit_and_finds_no_hidden_name(team):
    team.admin.directories.add("closed")
    team.admin.files.upload(("secret.csv", b"wage\n1\n"), directory="closed")
    with team.admin.run("copy") as job:
        job.write("db://x/open", job.read("db://x/first", ["id"]))
    named = "{ ?it kgl:name 'open' } UNION { ?it kgl:name 'secret.csv' }"
    team.admin.tags.add("db://x/first", "old")
    team.admin.update("INSERT { ?it kgl:tag <urn:kglake:tag:old> } WHERE { " + named + " }")
    assert team.admin.history(limit=1)[0].summary == ("tagged closed/secret.csv and db://x/open as old",)
    assert team.ann.history(limit=1)[0].summary == ("tagged db://x/open as old",)
    assert team.admin.history(name="secr") and not team.ann.history(name="secr") and not team.ann.history(name="wage")
    team.admin.access.grant("closed", "ann", "r")
    assert team.admin.history(limit=1)[0].summary == ("let ann read closed",) and team.ann.history(name="secr")
    assert "secret" not in str(team.bob.history()) and "closed" not in str(team.bob.history())
