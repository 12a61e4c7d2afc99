"""Admins' rules: what they conclude, what is refused, and who sees what."""

import io

import pyarrow as pa
import pytest

from kglake import InvalidInputError, Lake, LimitError, NotFoundError, RefusedError
from tests.harness import column, delete, holds, insert, run
from tests.pages.visitor import Visitor, error_at, offered, text

MAIL = """# Any column that is named like a mail address
CONSTRUCT { ?field kgl:tag <urn:kglake:tag:PII> }
WHERE { ?field a kgl:Field ; kgl:name ?name . FILTER (REGEX(?name, "e-?mail", "i")) }"""
TAGGED = "SELECT ?name { ?field kgl:name ?name ; kgl:effectiveTag/skos:prefLabel ?label }"
EX = "PREFIX : <urn:x:> "
SHACL = "@prefix : <urn:x:> . "


@pytest.fixture
def people(lake, folder):
    folder.remove("sales/2024.csv")
    folder.write("people.csv", "EMail,age\na@b.c,3\n")
    folder.write("letters.csv", "to\na@b.c\n")
    lake.ingest(folder.path, name="lake")
    ends = (lake.show(ref).iri for ref in ("lake/letters.csv#to", "lake/people.csv#EMail"))
    insert(lake, "<{}> kgl:derivedFrom <{}>".format(*ends))
    return lake


@pytest.fixture(scope="module")
def shared():
    with Lake.temporary() as lake:
        insert(lake, ":a a :Box ; :size 5 ; :name 'Åsa'@sv ; :in :b, :a . :b a :Box ; :size -1.5 ; :in [ :in :c ] .")
        yield lake


def test_a_rule_concludes_from_what_is_there_and_what_comes_and_takes_it_back(people, folder):
    people.tags.add("lake/people.csv#age", "pii")
    assert people.rules.set("mail", MAIL, dry_run=True).inferred_added
    assert not people.rules.ls()
    set_in = people.rules.set("mail", MAIL).commit
    assert column(people, TAGGED, label="pii") == ["EMail", "age", "to"]
    assert people.rules.set("mail", MAIL).commit is None
    folder.write("new.csv", "e-mail\nx\n")
    people.ingest(folder.path, name="lake")
    assert column(people, TAGGED, label="pii") == ["EMail", "age", "e-mail", "to"]
    assert people.check(full=True).ok
    people.rules.set("mail", MAIL.replace("-?", "-"))
    assert column(people, TAGGED, label="pii") == ["age", "e-mail"]
    removal = people.rules.remove("mail").commit
    assert column(people, TAGGED, label="pii") == ["age"]
    steps = people.explain("lake/letters.csv#to", "kgl:effectiveTag", "pii", at=set_in).steps
    assert "rule mail" in {step.rule for step in steps}
    assert [step.commit for step in steps if step.text == "the rule mail"] == [set_in]
    people.revert(removal)
    assert column(people, TAGGED, label="pii") == ["age", "e-mail"]


def test_why_and_a_removal_name_the_rule(people):
    people.rules.set("mail", MAIL)
    why = people.why("lake/letters.csv#to", "pii")
    assert why.reason.startswith("The rule mail gives PII to lake/people.csv#EMail.")
    assert [hop.ref for hop in why.path] == ["lake/people.csv#EMail", "lake/letters.csv#to"]
    assert "The rule mail gives PII to" in repr(people.report("pii"))
    assert "the rule mail" in people.tags.remove("lake/people.csv#EMail", "pii").warnings[0]


def test_a_rule_follows_its_tag_into_a_thesaurus_and_survives_a_dump(people):
    people.rules.set("mail", MAIL)
    insert(people, ":personal a skos:Concept ; skos:prefLabel 'personal data' ; skos:altLabel 'pii'")
    assert column(people, TAGGED, label="personal data") == ["EMail", "to"]
    people.dump(output := io.BytesIO())
    with Lake.temporary() as other:
        other.load(io.BytesIO(output.getvalue()), format="nquads")
        assert column(other, TAGGED, label="personal data") == ["EMail", "to"]
        assert other.rules.show("mail").text == MAIL


@pytest.mark.parametrize(
    "where",
    [
        "?x :in ?x , ?y",
        "?x :in [ :in ?y ]",
        "?x :size ?y FILTER(?y -1>-2.6&&?y<0)",
        "?x :size ?y FILTER(?y IN (05, 7) || sameTerm(?x, :nothing))",
        "FILTER isBlank(?y) . ?x :in ?y",
        "?x :in ?y FILTER (?x != ?y) FILTER(!isBlank(?x)) ?y a :Box",
        "?x :in ?y FILTER (?x = ?y)",
        "?x :name ?y FILTER(?y = 'Åsa'@sv && LANG(?y) = \"sv\") # }",
        "?x :size ?y FILTER(xsd:integer(?y) = '5'^^xsd:integer)",
        "?x :size -1.50, ?y",
        "?x :size ?y FILTER(?y)",
        "$x :size $y . :a :size ?most FILTER(COALESCE(?y / 0, IF(?y < ?most, 1, 0)))",
    ],
)
def test_a_rule_concludes_what_its_query_gives(shared, where):
    query = f"{EX} CONSTRUCT {{ ?x :found ?y }} WHERE {{ {where}\n}}"
    shared.rules.set("found", query)
    expected = set(shared.query(query).rows)
    assert set(shared.query(EX + "CONSTRUCT WHERE { ?x :found ?y }").rows) == expected != set()


@pytest.mark.parametrize(
    ("shape", "pairs"),
    [
        (
            """:s sh:targetClass :Box ; sh:rule [ a sh:SPARQLRule ; sh:prefixes :p ; sh:construct
            "CONSTRUCT { $this ex:found ?n } WHERE { $this ex:size ?n FILTER(?n > 0) }" ] .
            :p sh:declare [ sh:prefix "ex" ; sh:namespace "urn:x:"^^xsd:anyURI ] .""",
            [("urn:x:a", 5)],
        ),
        (
            """:s sh:targetNode :b ; sh:rule [ a sh:TripleRule ; sh:subject sh:this ; sh:predicate :found ;
            sh:object [ sh:path ( [ sh:inversePath :in ] :size ) ] ] .""",
            [("urn:x:b", 5)],
        ),
        (
            """:s sh:targetSubjectsOf :name ; sh:rule [ sh:subject sh:this ; sh:predicate :found ; sh:object 07 ],
            [ sh:subject sh:this ; sh:predicate :found ; sh:object 8 ; sh:deactivated true ] .""",
            [("urn:x:a", 7)],
        ),
    ],
)
def test_shacl_rules_run_too(shared, shape, pairs):
    shared.rules.set("found", SHACL + shape)
    assert list(shared.query(EX + "SELECT ?x ?y { ?x :found ?y }").rows) == pairs


def concluding(head, where="?x :in ?y"):
    return f"{EX} CONSTRUCT {{ {head} }} WHERE {{ {where} }}"


def matching(where):
    return concluding("?x :found ?y", where)


REFUSED = [
    ("# {}", "a rule is a SPARQL query of the form CONSTRUCT"),
    ("SELECT * { ?s ?p ?o }", "of the form CONSTRUCT"),
    ("CONSTRUCT { ?s ?p } WHERE {}", "The rule, line 1, column"),
    (matching("?x :in ?y OPTIONAL { ?y :in ?z }"), "cannot use OPTIONAL, since it asks what is absent"),
    (matching("?x :in ?y FILTER NOT EXISTS { ?y :in ?z }"), "cannot use EXISTS"),
    (matching("?x :found ?n BIND(?n + 1 AS ?y)"), "might never end"),
    (matching("{ ?x :in ?y } UNION { ?y :in ?x }"), "Set a rule for each"),
    (matching("GRAPH <urn:kglake:access> { ?x :in ?y }"), "default graph and nothing else"),
    (matching("{ ?x :in ?y }"), "no braces inside"),
    (matching("?x :in ?y") + " LIMIT 1", "cannot use LIMIT"),
    (matching("?x :in ?y") + " LIMIT1", "nothing after"),
    (matching("?x :in+ ?y"), "property path"),
    (matching("?x ?p ?y"), "an IRI as its property"),
    (matching("?x :in ?y . 5 :in ?y"), "literal"),
    (matching("?x :in ?z"), "?y is in no triple pattern"),
    (matching("?x a :Box . ?y a :Box"), "no pattern links ?x to ?y"),
    (matching("?x :in ?y FILTER(NOW() > ?y)"), "NOW() changes"),
    (matching("?x :in ?y FILTER REGEX(LCASE(STR(?y)), '(a', 'i')"), '"(a" is not a regular expression'),
    (matching("?x :in ?y FILTER(:own(?y))"), "cannot call <urn:x:own>"),
    (matching(f"?x :in ?y FILTER({'(' * 9}?y{')' * 9})"), "nest over 8"),
    (concluding("?x :in []"), "blank node"),
    (concluding("?x a ?y"), "must name each class"),
    (concluding("?x kgl:tag 'pii'"), "takes an IRI"),
    (concluding("?x kgl:readableBy kgl:Everyone"), "may not conclude kgl:readableBy"),
    (concluding("?x dcat:dataset ?y"), "may not conclude dcat:dataset"),
    (concluding("?x kgl:stops ?y"), "may not conclude kgl:stops"),
    (concluding("?x a kgl:Table"), "may not conclude kgl:Table"),
    (concluding("?x prov:wasAssociatedWith ?y"), "forge history"),
    (concluding("?x skos:narrower ?y"), "what tags mean"),
    (concluding("?x owl:sameAs ?y"), "Load an axiom"),
    ("Person(?p) ^ hasAge(?p, ?a) -> Adult(?p)\n", "does not run SWRL"),
    ("[] <http://www.w3.org/2003/11/swrl#head> () .", "does not run SWRL"),
    (SHACL + ":s sh:targetClass :Box ; sh:property [] .", "no sh:rule"),
    (SHACL + ":s sh:rule [ sh:subject sh:this ; sh:predicate :p ; sh:object 1 ] .", "has no target"),
    (SHACL + ":s sh:targetClass :Box ; sh:rule [ sh:condition :t ] .", "sh:condition"),
]


@pytest.mark.parametrize(("rule", "reason"), REFUSED, ids=[reason for _, reason in REFUSED])
def test_any_other_form_is_refused_with_the_reason(shared, rule, reason):
    with pytest.raises(InvalidInputError) as refusal:
        shared.rules.set("wrong", rule)
    assert reason in str(refusal.value)
    assert "wrong" not in [each.name for each in shared.rules.ls()]


def test_a_rule_that_blows_up_is_refused(home, monkeypatch):
    monkeypatch.setenv("KGLAKE_INFERENCE_TRIPLES", "500")
    with Lake.open(home) as lake:
        insert(lake, " ".join(f":n{number} :in :hub ." for number in range(40)))
        with pytest.raises(LimitError, match="the rule pairs would make this infer"):
            lake.rules.set("pairs", matching("?x :in ?hub . ?y :in ?hub"))
        assert not lake.rules.ls()


def test_rules_that_are_only_loaded_get_a_warning(lake):
    said = insert(lake, ":s sh:rule [] . [] <http://www.w3.org/2003/11/swrl#head> ()").warnings
    assert ["kglake rule set" in each for each in said] == [True, True]
    clause = '{"head": [["?x", "<urn:kglake:vocab:stops>", "?y"]], "body": [["?x", "<urn:x:in>", "?y"]], '
    clause += '"filters": [], "constants": []}'
    forged = f":a :in :b . <urn:kglake:rule:raw/1> kgl:ruleClause '{clause}'"
    assert "not run: a rule may not conclude kgl:stops" in insert(lake, forged).warnings[0]
    assert not holds(lake, "?x kgl:stops ?y")
    assert "kgl:stops" in lake.rules.show("raw").problem
    assert delete(lake, forged).commit


def test_a_term_or_a_tag_that_can_match_nothing_gets_a_warning(lake):
    said = lake.rules.set("typos", matching("?x kgl:hasFeild ?y . ?y kgl:tag <urn:kglake:tag:pi>")).warnings
    assert ["kgl:hasField" in said[0], "no tag 'pi'" in said[1]] == [True, True]


def test_the_shell_sets_lists_shows_and_removes(home, folder):
    file = folder.write("mail.rq", MAIL.replace("\n", "\r\n").encode("utf-16"))
    run(home, "rule", "set", "mail", file)
    assert run(home, "rule", "ls").stdout == "mail\n"
    assert run(home, "rule", "show", "mail").stdout == MAIL + "\n"
    assert "cannot use MINUS" in run(home, "rule", "set", "x", "-", input=matching("MINUS {}"), status=1).stderr
    run(home, "rule", "remove", "mail")
    assert "no rule 'mail'" in run(home, "rule", "show", "mail", status=1).stderr


def test_only_admins_write_rules(team):
    team.admin.rules.set("mail", MAIL)
    rule = team.ann.rules.show("mail").iri
    for attempt in (
        lambda: team.ann.rules.set("own", MAIL),
        lambda: team.ann.rules.remove("mail"),
        lambda: team.ann.update(f"DELETE WHERE {{ <{rule}> kgl:ruleClause ?clause }}"),
        lambda: team.ann.update(f"DELETE WHERE {{ <{rule}> rdf:_1 ?tag }}"),
        lambda: team.ann.revert(team.ann.history()[0].id),
    ):
        with pytest.raises(RefusedError):
            attempt()


def test_an_account_sees_only_conclusions_and_rules_that_are_wholly_visible(team):
    secret = team.ann.files.upload(("secret.csv", b"email\na\n"))[0]
    own = team.bob.files.upload(("own.csv", b"email\na\n"))[0].path
    assert not holds(team.bob, "?x :like ?y")
    team.operator.rules.set("mail", MAIL)
    twins = "?x kgl:hasField ?f . ?f kgl:name ?n . ?g kgl:name ?n . FILTER(?f != ?g)"
    team.operator.rules.set("twins", concluding("?x :hasTwin true", twins))
    team.operator.rules.set("by IRI", matching(f"?x kgl:path ?y FILTER(?x != <{team.ann.show(secret.path).iri}>)"))
    team.operator.rules.set("by path", matching(f"?x kgl:path ?y FILTER(?y != '{secret.path}')"))
    assert holds(team.operator, f"?x kgl:path '{own}' ; :hasTwin true")
    assert not holds(team.bob, "?x :hasTwin true")
    assert team.bob.show(f"{own}#email").effective_tags == ("PII",)
    assert [each.name for each in team.bob.rules.ls()] == ["mail", "twins"]
    assert not holds(team.bob, "{ ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } FILTER(CONTAINS(STR(?o), 'secret.csv'))")
    with pytest.raises(NotFoundError):
        team.bob.rules.show("by path")
    team.ann.files.share(secret.path, "bob")
    assert holds(team.bob, f"?x kgl:path '{own}' ; :hasTwin true ; :found ?y")


def test_an_account_cannot_take_away_what_a_rule_s_sensitive_tag_rests_on(team):
    file = team.ann.files.upload(("a.csv", b"x\n1\n"))[0].path
    team.operator.tags.add(f"{file}#x", "customer", "draft")
    read = "?x kgl:effectiveTag <urn:kglake:tag:customer>"
    team.operator.rules.set("customers", concluding("?x kgl:effectiveTag <urn:kglake:tag:pii>", read))
    assert team.ann.tags.remove(f"{file}#x", "draft").commit
    with pytest.raises(RefusedError, match="a sensitive tag rests on that"):
        team.ann.tags.remove(f"{file}#x", "customer")
    assert team.ann.why(f"{file}#x", "pii").reason == f"The rule customers gives pii to {file}#x."


def test_the_page_previews_saves_and_removes(team):
    admin = Visitor.of(team, "admin")
    page = admin.get("/rules")
    assert "use MINUS" in error_at(admin.submit(page, "set", {"name": "x", "text": matching("MINUS {}")}), "text")
    preview = admin.submit(page, "set", {"name": "mail", "text": MAIL, "preview": "yes"})
    assert "Nothing is saved yet" in text(preview) and not team.admin.rules.ls()
    saved = admin.submit(preview, "set")
    read = Visitor.of(team, "ann").get("/rules", name="mail")
    assert "e-?mail" in text(read) and "set" not in offered(read)
    saved = admin.submit(saved, "set", {"text": MAIL.replace("-?", "")})
    assert '"email"' in team.admin.rules.show("mail").text
    assert "There are no rules" in text(admin.submit(saved, "remove"))


def test_a_rule_s_tag_shows_and_is_masked_though_its_proof_is_hidden(team):
    secret = team.ann.files.upload(("secret.csv", b"code\na\n"))[0].path
    own, twin = (team.bob.files.upload((name, b"code,n\na,1\n"))[0].path for name in ("own.csv", "twin.csv"))
    copy = team.bob.files.upload(("copy.csv", b"x\na\n"))[0].path
    with team.bob.run("copy") as job:
        job.write(copy, {"x": job.read(own)["code"]})
    alike = "?x kgl:name ?n . ?y kgl:name ?n ; kgl:tag <urn:kglake:tag:listed>"
    team.operator.rules.set("alike", concluding("?x kgl:tag <urn:kglake:tag:pii>", alike))

    def tags(**when):
        return team.bob.show(f"{own}#code", **when).effective_tags

    team.bob.tags.add(f"{twin}#code", "listed")
    assert tags() == ("pii",) and not holds(team.bob, "?x kgl:tagFromHidden ?tag")
    team.ann.tags.add(f"{secret}#code", "listed")
    only_hidden = team.operator.tags.remove(f"{twin}#code", "listed").commit
    assert tags() == ("pii",)
    why = team.bob.why(f"{copy}#x", "pii")
    assert "a source you cannot see" in why.reason and [hop.ref for hop in why.path] == [f"{own}#code", f"{copy}#x"]
    with team.bob.run("mask") as job:
        assert job.mask(pa.table({"code": ["a"], "n": [1]}), job.read(own), "pii")[0].to_pylist() == [
            {"code": None, "n": 1}
        ]
    team.bob.files.share(own, "cy")
    assert team.cy.show(f"{own}#code").effective_tags == ("pii",)
    team.operator.rules.remove("alike")
    assert (tags(), tags(at=only_hidden)) == ((), ("pii",))
    assert not holds(team.bob, "{ ?s ?p ?o } UNION { GRAPH ?g { ?s ?p ?o } } FILTER(CONTAINS(STR(?o), 'secret.csv'))")


@pytest.mark.parametrize("given", ["kgl:tag", "kgl:effectiveTag"])
def test_an_account_s_block_is_lifted_when_a_rule_gives_the_tag_upstream(team, given):
    source, made = (team.ann.files.upload((name, b"email\na\n"))[0].path for name in ("a.csv", "b.csv"))
    with team.ann.run("copy") as job:
        job.write(made, job.read(source))
    team.ann.tags.add(f"{source}#email", "pii")
    team.ann.blocks.add(f"{made}#email", "pii", "harmless")
    flagged = concluding(f"?x {given} <urn:kglake:tag:pii>", "?x kgl:tag <urn:kglake:tag:flagged>")
    team.operator.rules.set("flagged", flagged)
    assert team.ann.show(f"{made}#email").effective_tags == ()
    assert "is lifted" in team.operator.tags.add(f"{source}#email", "flagged").warnings[0]
    assert "pii" in team.ann.show(f"{made}#email").effective_tags


@pytest.mark.parametrize("is_read", [False, True])
def test_a_rule_that_outgrows_the_limits_keeps_no_scan_out(home, folder, monkeypatch, is_read):
    monkeypatch.setenv("KGLAKE_INFERENCE_TRIPLES", "500")
    with Lake.open(home) as lake:
        lake.ingest(folder.path, name="lake")
        lake.rules.set("pairs", pairs := matching("?t kgl:hasField ?x, ?y"))
        if is_read:
            lake.schemas.set("few", SHACL + "[] sh:targetClass :Box ; sh:property [ sh:path :found ; sh:maxCount 0 ] .")
        folder.write("wide.csv", ",".join(f"c{n}" for n in range(50)) + "\n" + "1," * 49 + "1\n")
        [warning] = lake.ingest(folder.path, name="lake").warnings
        assert ("pairs passed the limits" if is_read else "pairs is stopped") in warning
        assert holds(lake, "?x :found ?y") == is_read == (not lake.rules.show("pairs").problem)
        assert len(lake.show("lake/wide.csv").fields) == 50 and lake.check().ok
        if not is_read:
            lake.rules.set("pairs", pairs.replace("?x, ?y", "?x, ?y . ?y kgl:name 'c1'"))
            assert [each.problem for each in lake.rules.ls()] == [None]


def test_a_join_that_blows_up_is_refused_by_the_rule_s_own_limit(home, monkeypatch):
    monkeypatch.setenv("KGLAKE_INFERENCE_SECONDS", "6")
    with Lake.open(home) as lake:
        insert(lake, " ".join(f":n{number} :in :hub ." for number in range(200)))
        with pytest.raises(LimitError, match="the rule slow takes more than its share"):
            lake.rules.set("slow", concluding("?h :found ?h", "?a :in ?h . ?b :in ?h . ?c :in ?h . ?d :in ?h"))
