"""Tags and properties follow lineage, stop where they are told to, and retract."""

import random

from tests.harness import delete, insert, seeded

FIELDS, TAGS = [f":f{n}" for n in range(7)], ["email", "pii", "gold", "prime"]


def tag(name):
    return f"<urn:kglake:tag:{name}>"


def naive(facts):
    """Effective tags and values of the key `k`, by iterating to a fixed point."""

    def values(subject, predicate):
        return {o for s, p, o in facts if (s, p) == (subject, predicate)}

    def above(name):
        return {name}.union(*map(above, values(name, "skos:broader")))

    def follows(name):
        if declared := values(name, "kgl:followsLineage"):
            return declared == {"true"}
        if name in (tag("email"), tag("pii")):
            return True
        if values(name, "skos:altLabel"):
            return False
        return not values(name, "skos:broader") or any(map(follows, values(name, "skos:broader")))

    def lets(field, name):
        names, stopped = above(name), values(field, "kgl:stops")
        is_cleared = values(field, "kgl:masks") and any(values(each, "kgl:clearedByMasking") for each in names)
        is_walled = "kgl:AllMetadata" in stopped and not names & values(field, "kgl:passes")
        return not (names & stopped or is_cleared or is_walled)

    found = {(s, o) for s, p, o in facts if p in ("kgl:tag", "prop:k")}
    while True:
        more = {(field, broader) for field, name in found for broader in above(name)}
        for field, edge, source in facts:
            for value in (value for each, value in found if each == source):
                if value[0] == "<" and edge == "kgl:derivedFrom" and lets(field, value) and follows(value):
                    more.add((field, value))
                if (
                    value[0] != "<"
                    and edge == "kgl:copiedFrom"
                    and lets(field, "prop:k")
                    and not values(field, "prop:k")
                ):
                    more.add((field, value))
        if more <= found:
            return found
        found |= more


def random_fact(rng):
    field, other, name = rng.choice(FIELDS), rng.choice(FIELDS), tag(rng.choice(TAGS))
    return rng.choice([
        *[(field, "kgl:derivedFrom", other)] * 5, *[(field, "kgl:copiedFrom", other)] * 3,
        (field, "kgl:influencedBy", other), *[(field, "kgl:tag", name)] * 2, (field, "prop:k", rng.choice("12")),
        (field, "kgl:stops", rng.choice([name, name, "kgl:AllMetadata", "prop:k"])), (field, "kgl:passes", name),
        (field, "kgl:masks", "true"), (name, "kgl:clearedByMasking", "true"),
        (tag("email"), "skos:broader", tag("pii")), (tag("prime"), "skos:broader", tag(rng.choice(["gold", "pii"]))),
        (name, "kgl:followsLineage", "true" if name == tag("prime") else "false"),
        (tag("gold"), "skos:altLabel", "'Certified'"),
    ])  # fmt: skip


@seeded(6)
def test_effective_tags_equal_a_naive_recomputation_after_random_edits(lake, seed):
    rng, facts = random.Random(seed), set()
    insert(lake, " ".join(f"{tag(name)} a skos:Concept; skos:prefLabel '{name}' ." for name in TAGS))
    insert(lake, " ".join(f":ballast :p {n} ." for n in range(50)))
    if seed % 2:  # after a long walk, edges are read from memory
        insert(lake, " ".join(f":leaf{n} kgl:derivedFrom :hub ." for n in range(1000)) + " :hub rdfs:label 'hub'")
        assert len(lake.impact("urn:x:hub")) == 1000
    for _ in range(50):
        gone = set(rng.sample(sorted(facts), min(len(facts), rng.choice([0, 0, 1, 2]))))
        come = {random_fact(rng) for _ in range(rng.choice([0, 1, 2, 3]))} - gone
        facts = (facts - gone) | come
        old, new = (" . ".join(map(" ".join, side)) for side in (gone, come))
        lake.update(f"PREFIX : <urn:x:> DELETE DATA {{ {old} }}; INSERT DATA {{ {new} }}")
        found = lake.query("SELECT ?s ?o { ?s kgl:effectiveTag|prop:k ?o }")
        stored = {(s.removeprefix("urn:x"), str(o) if isinstance(o, int) else f"<{o}>") for s, o in found.rows}
        assert stored == naive(facts), (gone, come)
        if any(s == ":f0" for s, _, _ in facts):
            edges = lake.lineage("urn:x:f0", direction="upstream", depth=1).edges
            sources = {edge.source[5:] for edge in edges if edge.target == "urn:x:f0" and not edge.indirect}
            assert sources == {o for s, p, o in facts if (s, p) == (":f0", "kgl:derivedFrom")}
    assert lake.check().problems == ()


def test_a_diamond_needs_both_paths_cut_and_a_cycle_keeps_nothing_alive(lake):
    insert(
        lake, ":a rdfs:label 'a' . :b kgl:derivedFrom :a, :d . :c kgl:derivedFrom :a . :d kgl:derivedFrom :b, :c, :d"
    )
    lake.tags.add("urn:x:a", "pii")
    lake.blocks.add("urn:x:c", "pii", "only the domain is kept")
    assert [hop.ref for hop in lake.why("urn:x:d", "pii").path] == ["urn:x:a", "urn:x:b", "urn:x:d"]
    assert lake.explain("urn:x:d", "kgl:effectiveTag", "pii").steps[0].rule == "lineage-tag"
    assert lake.check(full=True).problems == ()
    delete(lake, ":b kgl:derivedFrom :a")
    stopped = lake.why("urn:x:d", "PII")
    assert not stopped.has_tag and stopped.reason.endswith("ada blocked pii on urn:x:c: only the domain is kept")
    lake.blocks.remove("urn:x:c", "pii")
    assert lake.show("urn:x:b").effective_tags == ("pii",) and not lake.query("ASK { ?s a kgl:Block }")


def test_a_chain_5000_deep_works(lake):
    insert(lake, ":f0 rdfs:label 'first' . " + " ".join(f":f{n + 1} kgl:derivedFrom :f{n} ." for n in range(5000)))
    assert lake.tags.add("urn:x:f0", "pii").inferred_added == 5001
    assert len(lake.why("urn:x:f5000", "pii").path) == len(lake.impact("urn:x:f0")) + 1 == 5001
    near = lake.lineage("urn:x:f9", depth=2)
    assert ([node.depth for node in near.nodes], near.truncated) == ([0, -1, -2, 1, 2], True)
    assert lake.tags.remove("urn:x:f0", "pii").inferred_removed == 5001
