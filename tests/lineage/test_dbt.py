"""What `import dbt` takes from a project, and what it keeps when a manifest says only part."""

import re

import httpx
import pytest

from kglake.errors import InvalidInputError, NotFoundError, RefusedError
from tests.harness import Folder, column, holds, run
from tests.lineage.manifests import (
    FROM_SOURCE,
    SOURCE,
    artifact,
    exposure,
    imported,
    listed,
    mart,
    node,
    staged,
    uncompiled,
)
from tests.lineage.test_sql import edges, stock

PEOPLE, MAIL, BOARD = "postgres://dw.stg.people", "postgres://dw.mart.mail", "exposure://shop/board"
SHOWN = exposure("board", "model.shop.mail")


@pytest.fixture
def files(tmp_path):
    return Folder(tmp_path / "work")


@pytest.fixture
def shop(lake, files):
    return stock(lake, files)


def tags(lake, ref):
    return lake.show(ref).effective_tags


def test_dbt(shop, files):
    sources = node("source", "customers", "raw", description="Who buys") | node("source", "visits", "web")
    said = {"tags": ["daily"], "meta": {"tier": 1, "sla": {"h": 2}}, "columns": {"email": {"tags": ["pii"]}}}
    staged = 'select email from "dw"."raw"."customers"'
    others = (
        node("model", "all", "mart", 'select * from "dw"."stg"."people", "dw"."web"."visits"', ["model.shop.people"])
        | node("model", "inner", "stg", staged, ["source.shop.customers"], config={"materialized": "ephemeral"})
        | node("model", "raw", "mart", None, ["model.shop.inner"])
        | node("test", "unique", "audit", "select 1")
    )
    people = node("model", "people", "stg", staged, ["source.shop.customers"], description="Staged", **said)
    artifact(files, "manifest", people | others, sources)
    artifact(files, "catalog", {}, {"source.shop.visits": {"columns": {"url": {"name": "url", "index": 1}}}})
    report = shop.imports.dbt(files.path / "dbt")
    assert (report.pipelines, [each.place for each in report.problems]) == (4, ["model.shop.raw"])
    kept = {"people<customers", "people.email<customers.email"}
    assert edges(shop) == kept | {
        "all<people",
        "all<visits",
        "all.email<people.email",
        "all.url<visits.url",
        *("raw<inner", "inner<customers", "inner.email<customers.email"),
    }
    assert holds(shop, "?t kgl:path 'shop/raw/customers.csv' ; dct:description 'Who buys'")
    table = "?t kgl:path 'postgres://dw.stg.people'"
    assert holds(
        shop, f"""{table} ; dct:description 'Staged' ; ?tier 1 ; ?sla '{{"h": 2}}' ; kgl:tag/skos:prefLabel 'daily'"""
    )
    assert holds(shop, f"{table} ; kgl:hasField/kgl:tag/skos:prefLabel 'pii'")
    assert shop.imports.dbt(files.path / "dbt/target").commit is None

    shop.describe("shop/raw/customers.csv", description="Mine")
    shop.imports.dbt(artifact(files, "manifest", node("model", "people", "stg", staged, description="New"), sources))
    assert edges(shop) == kept
    assert column(shop, "SELECT ?d { ?t a kgl:Table ; dct:description ?d }") == ["Mine", "New"]
    assert not holds(shop, "?t kgl:tag ?tag")


def test_tags_follow_from_ephemeral_models_and_members_of_structs(lake, files):
    source = node("source", "users", "raw", columns={"address.zip": {"tags": ["geo"]}})
    inner = 'select address.zip, address.city, pay from "dw"."raw"."users"'
    outer = f"with __dbt__cte__inner as ({inner}) select * from __dbt__cte__inner"
    said = {"config": {"materialized": "ephemeral"}, "columns": {"pay": {"config": {"tags": ["money"]}}}}
    models = node("model", "inner", "stg", inner, relation_name=None, **said)
    manifest = artifact(files, "manifest", models | node("model", "out", "mart", outer, ["model.shop.inner"]), source)
    assert lake.imports.dbt(manifest, dialect="duckdb").problems == ()
    tags = [lake.show(f"postgres://dw.mart.out#{name}").effective_tags for name in ("zip", "city", "pay")]
    assert tags == [("geo",), (), ("money",)]
    assert lake.imports.dbt(manifest, dialect="duckdb").commit is None


def test_what_is_no_dbt_project_is_refused(lake, files):
    for content, message in (("{", "not JSON"), ("[" * 100_000, "not JSON"), ("[]", "neither")):
        with pytest.raises(InvalidInputError, match=message):
            lake.imports.dbt(files.write("other.json", content))
    with pytest.raises(InvalidInputError, match="one manifest"):
        lake.imports.dbt(artifact(files, "catalog", {}, {}))
    with pytest.raises(NotFoundError, match="holds no manifest"):
        lake.imports.dbt(files.path)


def without_checksum(nodes):
    return {id: each | {"raw_code": None} for id, each in uncompiled(nodes).items()}


@pytest.mark.parametrize(
    ("nodes", "more", "doubted"),
    [
        (uncompiled(staged() | mart()), {}, []),
        (staged() | uncompiled(mart()), {}, []),
        (uncompiled(staged() | mart("id")), {}, ["model.shop.mail"]),
        (staged() | without_checksum(mart()), {}, ["model.shop.mail"]),
        (staged() | mart("(("), {}, ["model.shop.mail"]),
        (staged() | mart(language="python"), {}, []),
        (staged(), {"disabled": {"model.shop.mail": list(uncompiled(mart()).values())}}, []),
        (staged() | {"model.shop.mail.v1": uncompiled(mart())["model.shop.mail"]}, {}, ["model.shop.mail.v1"]),
    ],
    ids=["parsed", "selected", "edited", "no code", "unreadable", "python", "disabled", "versioned"],
)
def test_a_model_that_is_not_traced_keeps_its_lineage(lake, files, nodes, more, doubted):
    imported(lake, files, staged() | mart())
    before = edges(lake)
    assert "mail.email<people.email" in before
    assert [each.place for each in imported(lake, files, nodes, **more).problems] == doubted
    assert edges(lake) == before
    assert imported(lake, files, nodes, **more).commit is None
    imported(lake, files, staged() | mart("id"))
    assert edges(lake) == before - {"mail.email<people.email"}


def test_an_edited_macro_makes_its_models_a_blind_spot(lake, files):
    def macros(body):
        return {"macro.shop.pick": {"package_name": "shop", "macro_sql": body}}

    nodes = staged(depends_on={"nodes": FROM_SOURCE, "macros": ["macro.shop.pick"]})
    imported(lake, files, nodes, macros=macros("id"))
    assert imported(lake, files, uncompiled(nodes), macros=macros("id")).problems == ()
    assert "may have changed" in imported(lake, files, uncompiled(nodes), macros=macros("email")).problems[0].reason


def test_a_dropped_column_keeps_its_tags_until_its_readers_are_rebuilt(lake, files):
    imported(lake, files, staged("id, md5(email) as email", columns={"email": {"tags": ["secret"]}}) | mart())
    for _ in range(2):
        imported(lake, files, staged("id") | uncompiled(mart()))
        assert tags(lake, f"{MAIL}#email") == ("pii", "secret")
    imported(lake, files, staged("id") | mart("id"))
    assert tags(lake, f"{MAIL}#email") == tags(lake, f"{PEOPLE}#email") == ()


def test_a_deleted_model_keeps_its_lineage_only_while_something_reads_it(lake, files):
    imported(lake, files, staged() | mart())
    imported(lake, files, uncompiled(mart(raw_code="edited")), {})
    assert tags(lake, f"{MAIL}#email") == ("pii",)
    imported(lake, files, {}, {})
    assert edges(lake) == set()


@pytest.mark.parametrize(("change", "kept"), [("ignore", ("pii",)), ("sync_all_columns", ())])
def test_an_incremental_table_still_holds_a_column_that_its_sql_drops(lake, files, change, kept):
    config = {"materialized": "incremental", "on_schema_change": change}
    imported(lake, files, staged(config=config))
    imported(lake, files, staged("id", config=config))
    assert tags(lake, f"{PEOPLE}#email") == kept


def test_columns_and_types_outlast_their_catalog_and_an_old_one_does_not_undo_the_sql(lake, files):
    columns = listed("source.shop.users", id="integer", email="text")
    catalog = artifact(files, "catalog", listed("model.shop.people", id="integer", email="text"), columns)
    imported(lake, files, staged("*"))
    catalog.unlink()
    assert imported(lake, files, staged("*")).commit is None
    artifact(files, "catalog", listed("model.shop.people", id="integer", email="text"), columns)
    for nodes in (staged("id::text as id, email as contact"), uncompiled(staged("id::text as id, email as contact"))):
        imported(lake, files, nodes, day=2)
        placed = [(each.name, each.data_type) for each in lake.show(PEOPLE).fields if each.position]
        assert placed == [("id", "string"), ("contact", None)]


def test_a_catalog_from_before_the_last_build_gives_a_source_s_new_columns_and_types(lake, files):
    for day, columns in ((1, {"id": "integer"}), (3, {"id": "bigint", "phone": "text"})):
        artifact(
            files, "catalog", listed("model.shop.people", **columns), listed("source.shop.users", **columns), day=day
        )
        imported(lake, files, staged("*"), node("source", "users", "raw"), day=day + 1)
    assert "people.phone<users.phone" in edges(lake)
    assert [each.native_type for each in lake.show(PEOPLE).fields] == ["bigint", "text"]


def test_an_ephemeral_model_that_is_only_pasted_in_passes_on_its_tags(lake, files):
    said = {"config": {"materialized": "ephemeral"}, "columns": {"id": {"tags": ["key"]}}}
    pasted = ' __dbt__cte__people as (\nselect id from "dw"."raw"."users"\n)'
    sql, ctes = f"with{pasted} select * from __dbt__cte__people", [{"id": "model.shop.people", "sql": pasted}]
    outer = node("model", "mail", "mart", sql, ["model.shop.people"], extra_ctes=ctes)
    assert imported(lake, files, uncompiled(staged(**said)) | outer).problems == ()
    assert tags(lake, f"{MAIL}#id") == ("key",)


def test_a_model_can_become_a_file_move_and_become_a_table_again(lake, files):
    def external(location):
        return staged(config={"materialized": "external", "location": location}) | mart()

    imported(lake, files, staged() | mart())
    lake.tags.add(f"{PEOPLE}#id", "key")
    for url in ("s3://out/a.parquet", "s3://out/b.parquet"):
        imported(lake, files, external(url))
        assert lake.show(PEOPLE).ref == url
        assert lake.lineage(f"{MAIL}#email", direction="upstream").nodes[1].ref == f"{url}#email"
        assert imported(lake, files, external(url)).commit is None
    assert "key" in tags(lake, "s3://out/a.parquet#id")
    imported(lake, files, staged() | mart())
    assert lake.lineage(f"{MAIL}#email", direction="upstream").nodes[1].ref == f"{PEOPLE}#email"


def test_exposures_end_lineage_and_come_and_go_with_the_project(lake, files):
    metrics = {"metric.shop.sent": {"depends_on": {"nodes": ["semantic_model.shop.mail"]}}}
    semantic = {"semantic_model.shop.mail": {"depends_on": {"nodes": ["model.shop.mail"]}}}
    study = exposure("study", "metric.shop.sent", type="analysis", owner={"email": "a@example.org"}, url="javascript:1")
    board = exposure("board", "model.shop.mail", label="Weekly sends", url="https://bi.example.org/a b")
    more = {"exposures": board | study, "metrics": metrics, "semantic_models": semantic}
    imported(lake, files, staged() | mart(), **more)
    assert imported(lake, files, staged() | mart(), **more).commit is None
    reached = {each.ref: each.owners for each in lake.impact("postgres://dw.raw.users#email")}
    assert (reached[BOARD], reached["exposure://shop/study"]) == (("Sales",), ("a@example.org",))
    assert (lake.show(BOARD).url, lake.show("exposure://shop/study").url) == ("https://bi.example.org/a%20b", None)
    assert [each.kinds[-1] for each in lake.ls("exposure://shop")] == ["dashboard", "report"]
    assert [each.ref for each in lake.search("weekly kind:dashboard tag:pii owner:sales").hits] == [BOARD]

    lake.describe(BOARD, description="Mine")
    imported(lake, files, staged() | mart("id"), exposures=SHOWN)
    assert (tags(lake, BOARD), lake.show(BOARD).title) == ((), None)
    imported(lake, files, staged() | mart())
    assert not holds(lake, "?x a kgl:Exposure") and "exposure:" not in [each.path for each in lake.ls()]
    imported(lake, files, staged() | mart(), exposures=SHOWN)
    assert (lake.show(BOARD).description, tags(lake, BOARD)) == ("Mine", ("pii",))
    assert [each.path for each in lake.ls("exposure://shop")] == [BOARD]
    assert not lake.check().problems


def with_result(files, status, day, which="test", message=None):
    results = [{"unique_id": "test.shop.filled", "status": status, "failures": 3, "message": message}]
    artifact(files, "run-results", {}, {}, day=day, results=results, args={"which": which})
    return node("test", "filled", "audit", None, FROM_SOURCE, column_name="email", test_metadata={"name": "not_null"})


def test_a_check_keeps_its_newest_result_and_no_message(lake, files):
    def status(*result):
        imported(lake, files, with_result(files, *result))
        return [(each.status, each.detail) for each in lake.show("postgres://dw.raw.users").checks]

    assert status("fail", 5) == status("pass", 4) == status("skipped", 6) == [("failed", "3 rows failed")]
    assert status("error", 6, "compile") == [("failed", "3 rows failed")]
    assert status("error", 7, "build", "Could not convert 'secret'") == [("error", None)]
    assert holds(lake, "?r a dqv:QualityMeasurement ; dqv:computedOn/kgl:path 'postgres://dw.raw.users'")
    assert not holds(lake, "?s ?p ?o FILTER CONTAINS(STR(?o), 'secret')")
    imported(lake, files, {})
    assert not holds(lake, "?r a kgl:CheckResult")
    status("fail", 8)
    lake.forget("postgres://dw.raw")
    assert not holds(lake, "?r a kgl:CheckResult")


def test_checks_and_exposures_obey_permissions(team, files):
    files.write("lake/raw/users.csv", "id,email\n1,a\n")
    team.admin.ingest(files.path / "lake")
    team.admin.directories.add("closed")
    team.admin.access.grant("closed", "ann", "r")
    team.admin.access.place("lake/raw", "closed")
    source, nodes = node("source", "users", "raw"), staged() | mart() | with_result(files, "fail", 1)
    assert "may not write there" in imported(team.ann, files, nodes, source, exposures=SHOWN).warnings[-1]
    assert BOARD in [each.ref for each in team.ann.impact("lake/raw/users.csv#email")]
    imported(team.ann, files, nodes, source)
    assert not holds(team.ann, "?x a kgl:Exposure")

    imported(team.admin, files, nodes, source, exposures=SHOWN)
    assert team.ann.show("lake/raw/users.csv").checks[0].status == "failed"
    assert not holds(team.bob, "?r kgl:checkStatus ?s")
    with pytest.raises(RefusedError, match="results of checks"):
        team.ann.update("DELETE WHERE { ?r kgl:checkStatus ?s }")
    assert team.bob.show(BOARD).owners == ("Sales",)
    team.admin.access.place(BOARD, "closed")
    with pytest.raises(NotFoundError):
        team.bob.show(BOARD)
    assert imported(team.admin, files, nodes, source, exposures=SHOWN).commit is None


def test_the_pages_and_the_shell_show_checks_and_dashboards(home, files, serve):
    board = exposure("board", "model.shop.mail", label="<b>Sends</b>", url="https://bi.example.org/1")
    nodes = staged() | mart() | with_result(files, "fail", 1)
    done = run(home, "import", "dbt", artifact(files, "manifest", nodes, SOURCE, exposures=board).parent)
    assert "Read 1 exposure and 1 check." in done.stdout
    assert re.search("filled +email +failed +3 rows failed", run(home, "show", "postgres://dw.raw.users").stdout)
    with httpx.Client(base_url=serve().url) as client:
        table, dashboard = (
            client.get("/resource", params={"ref": it}).text for it in ("postgres://dw.raw.users", BOARD)
        )
        assert "3 rows failed" in table
        assert "&lt;b&gt;Sends" in dashboard and 'href="https://bi.example.org/1"' in dashboard
        assert BOARD in client.get("/lineage", params={"ref": f"{PEOPLE}#email"}).text


def test_a_column_that_a_scan_finds_later_reaches_an_exposure_at_once(lake, files):
    lake.ingest(files.write("dw/raw/users.csv", "id\n1\n").parents[1])
    shown = {"exposures": exposure("board", *FROM_SOURCE)}
    imported(lake, files, {}, node("source", "users", "raw"), **shown)
    lake.ingest(files.write("dw/raw/users.csv", "id,phone\n1,2\n").parents[1])
    lake.tags.add("dw/raw/users.csv#phone", "pii")
    assert [each.ref for each in lake.impact("dw/raw/users.csv#phone")] == [BOARD]
    assert lake.show(BOARD).effective_tags == ("pii",)
    lake.ingest(files.write("dw/raw/users.csv", "id\n1\n").parents[1])
    imported(lake, files, {}, node("source", "users", "raw"), **shown)
    assert lake.show(BOARD).effective_tags == ()
