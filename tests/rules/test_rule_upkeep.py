"""After any edits, what the rules conclude is what running their queries gives, and pySHACL finds the same breaches."""

import io
import random
from contextlib import suppress

import pyoxigraph as ox

from kglake import ShapeError
from kglake.store.vocabulary import PREFIXES
from tests.harness import Folder, delete, insert, seeded, triples
from tests.schemas.test_policies import listed_breaches, pyshacl_s_breaches

TAGS = ["email", "pii", "gold"]
TABLES = [f"{zone}/{name}.csv" for zone in ("in", "out") for name in "ab"]
FIELDS = [f"lake/{table}#{name}" for table in TABLES for name in ("id", "mail")]
PROLOGUE = "PREFIX : <urn:x:> PREFIX tag: <urn:kglake:tag:> CONSTRUCT "
RULES = [
    "{ ?f kgl:tag tag:email } WHERE { ?f kgl:name 'mail' . ?t kgl:hasField ?f ; kgl:zone 'raw' }",
    "{ ?t a :Leak ; :leaks ?tag } WHERE { ?t kgl:zone 'export' ; kgl:holdsTag ?tag FILTER(?tag != tag:gold) }",
    "{ ?a :feeds ?b } WHERE { ?a kgl:hasField ?f . ?g kgl:derivedFrom ?f . ?b kgl:hasField ?g }",
    "{ ?a :feeds ?c } WHERE { ?a :feeds ?b . ?b :feeds ?c }",
    "{ ?a :loops ?a } WHERE { ?a :feeds ?a }",
    "{ ?b :loops ?b } WHERE { ?a :loops ?a ; :feeds ?b }",
    "{ ?f kgl:effectiveTag tag:gold } WHERE { ?t kgl:hasField ?f ; :feeds [ a :Leak ] }",
    "{ ?f kgl:tag tag:pii } WHERE { ?f kgl:effectiveTag tag:gold ; kgl:position ?n FILTER(?n > 1) }",
    "{ ?g kgl:derivedFrom ?f } WHERE { ?a :feeds ?b ; kgl:hasField ?f . ?b kgl:hasField ?g . ?f kgl:name 'id' . "
    "?g kgl:name 'id' }",
]
BUILT_IN = [
    "{ ?x kgl:effectiveTag ?tag } WHERE { ?x kgl:derivedFrom*/(kgl:tag|kgl:effectiveTag)/skos:broader* ?tag }",
    "{ ?x kgl:holdsTag ?tag } WHERE { ?x kgl:hasField+/kgl:effectiveTag ?tag }",
    "{ ?x prov:wasDerivedFrom ?y } WHERE { ?x kgl:derivedFrom ?y }",
]
POLICIES = {
    "owned": {"when": {"tag": "pii"}, "needs": "owner", "severity": "warning"},
    "not-exported": {"when": {"zone": "export"}, "never": {"tag": "pii"}},
}
CONCLUDED = ("urn:x:", ":tag>", "Tag>", "erivedFrom>")


def concluded(found):
    return {(s, p, o) for s, p, o in found if any(each in p for each in CONCLUDED) or o == "<urn:x:Leak>"}


def naive(lake, rules):
    """Oxigraph runs each query on the asserted triples and the zones, until nothing new comes."""
    lake.dump(asserted := io.BytesIO())
    lake.query_to(asserted, "CONSTRUCT WHERE { ?x kgl:zone ?zone }", format="ntriples")
    store, size = ox.Store(), 0
    store.load(asserted.getvalue(), ox.RdfFormat.N_QUADS)
    while size < (size := len(store)):
        for rule in (*BUILT_IN, *rules):
            store.extend([ox.Quad(*triple) for triple in store.query(PROLOGUE + rule, prefixes=PREFIXES)])
    return concluded(tuple(map(str, quad.triple)) for quad in store)


@seeded(2)
def test_conclusions_and_breaches_equal_a_naive_recomputation_after_random_edits(lake, tmp_path, seed):
    rng, files = random.Random(seed), Folder(tmp_path / "small")
    for table in TABLES:
        files.write(table, "id,mail\n1,a\n")
    lake.ingest(files.path, name="lake")
    lake.schemas.set("governance", {"policies": POLICIES})
    iris, edges, rules = {field: lake.show(field).iri for field in FIELDS}, set(), {}

    def edit_tags():
        rng.choice([lake.tags.add, lake.tags.remove])(rng.choice(FIELDS), rng.choice(TAGS))

    def edit_hierarchy():
        rng.choice([lake.tags.nest, lake.tags.unnest])("email", "pii")

    def edit_lineage():
        edge = "<{}> kgl:derivedFrom <{}>".format(*(iris[each] for each in rng.sample(FIELDS, 2)))
        edge = rng.choice(sorted(edges)) if len(edges) > rng.randrange(2, 7) else edge
        (delete if edge in edges else insert)(lake, edge)
        edges.symmetric_difference_update([edge])

    def edit_zones():
        lake.layout.add("lake/{zone}/{table}", aliases={rng.choice(["in", "out"]): rng.choice(["raw", "export"])})

    def edit_rules():
        name = rng.choice("abcdefgh")
        if name in rules and rng.random() < 0.3:
            del rules[name]
            lake.rules.remove(name)
        else:
            rules[name] = rng.choice([each for each in RULES if each not in rules.values()])
            lake.rules.set(name, PROLOGUE + rules[name])

    edits, most, breaches = [edit_tags, edit_hierarchy, edit_zones, *[edit_lineage, edit_rules] * 2], 0, set()
    start = [edit_zones, *[edit_lineage, edit_rules] * 5, lambda: lake.tags.add(FIELDS[1], "pii")]
    for turn, edit in enumerate([*start, *rng.choices(edits, k=30)]):
        with suppress(ShapeError):
            edit()
        if turn % 5 == 1:
            breaches |= (listed := listed_breaches(lake))
            assert listed == pyshacl_s_breaches(lake)
        found = concluded(triples(lake))
        assert found == naive(lake, rules.values()), edit.__name__
        most = max(most, sum("urn:x:" in triple[1] for triple in found))
    assert most and breaches
    for triple in sorted(found)[::7]:
        assert lake.explain(*triple).steps
    assert lake.check().ok
