"""The navigation model and its optimisers, on small made-up lakes and against the independent scorer."""

import io
import json
import math
import pickle
import subprocess
import sys
import zipfile

import numpy as np
import pytest

from kglake.discovery.navigation import (
    METHODS,
    Dimension,
    Inputs,
    Organization,
    drift,
    organize,
    read_inputs,
    score,
    tag_of,
    to_json,
)
from kglake.discovery.navigation.baselines import clustering
from kglake.discovery.navigation.candidates import Candidate
from kglake.discovery.navigation.dimensions import medoids, share_out
from kglake.errors import InvalidInputError, LimitError


def arrays(seed=0, tables=20, tags=12):
    """Tables of three attributes, which inherit up to three tags. Every tenth table has none."""
    random = np.random.default_rng(seed)
    themes = random.normal(size=(8, 16)) + 0.7
    table = np.repeat(np.arange(tables), 3)
    owned = [random.choice(tags, random.integers(1, 4) if number % 10 else 0) for number in range(tables)]
    pairs = [(attribute, tag) for attribute, number in enumerate(table) for tag in owned[number]]
    return {
        "vectors": themes[random.integers(8, size=len(table))] + random.normal(size=(len(table), 16)) * 0.4,
        "counts": random.integers(1, 100, len(table)),
        "table": table * 5,
        "tag_attribute": [attribute for attribute, _ in pairs],
        "tag_index": [tag * 2 for _, tag in pairs],
    }


def one(root, **children):
    return Organization((Dimension(root, {root: children.pop("below"), **children}),))


def assert_keeps_the_tag_rules(inputs, organization):
    tags, covered = [], set()
    for dimension in organization.dimensions:
        covered.update(dimension.members[dimension.root].tolist())
        for state in dimension.children:
            if (tag := tag_of(state)) is not None:
                tags.append(tag)
                assert dimension.members[state].tolist() == inputs.tags[tag].tolist()
    assert sorted(tags) == list(inputs.tags)
    assert covered == set(range(len(inputs)))


@pytest.fixture(scope="module")
def inputs():
    return Inputs.of(**arrays())


@pytest.fixture(scope="module")
def organized(inputs):
    return {method: organize(inputs, method=method) for method in METHODS}


def test_a_taxonomy_is_scored_by_the_sum_over_its_paths():
    inputs = Inputs.of(np.eye(3), [1, 1, 1], [4, 4, 9])
    scores = score(inputs, one("all", below=["a0", "food"], food=["a0", "a1"]))

    def picks(margin):
        return 1 / (1 + math.exp(-5 * margin))

    direct = picks(1 - math.sqrt(0.5))
    first, second = direct + (1 - direct) * picks(1), picks(math.sqrt(0.5)) * picks(1)
    assert scores.attributes == pytest.approx([first, second, 0], abs=1e-6)
    assert scores.tables == pytest.approx({4: 1 - (1 - first) * (1 - second), 9: 0}, abs=1e-6)


@pytest.mark.parametrize(
    ("organization", "message"),
    [
        (one("r", below=["x"], x=["r", "a0"]), "cycle"),
        (one("r", below=["a0"], x=["a1"]), "cannot be reached"),
        (one("r", below=["a0", "x"]), "no attribute below"),
        (one("r", below=["a0", "a0"]), "twice"),
        (one("r", below=["a0"], a0=["a1"]), "name of a leaf"),
        (one("r", below=["a999"]), "a999"),
        (Organization(()), "at least one"),
    ],
)
def test_a_broken_organization_is_refused(inputs, organization, message):
    with pytest.raises(InvalidInputError, match=message):
        score(inputs, organization)


def test_each_method_beats_the_one_before(inputs, organized):
    scores = [score(inputs, organized[name]) for name in ("flat", "clustering", "local-search", "annealing")]
    assert scores[0].effectiveness < scores[1].effectiveness < scores[2].effectiveness < scores[3].effectiveness
    assert scores[3].table_p10 > scores[1].table_p10
    for organization in organized.values():
        assert_keeps_the_tag_rules(inputs, organization)


@pytest.mark.parametrize("method", ["annealing", "local-search"])
def test_a_seed_repeats_its_result(method):
    inputs = Inputs.of(**arrays(1, tables=6, tags=8))
    whole = organize(inputs, method=method, dimensions=2, seed=3)
    assert_keeps_the_tag_rules(inputs, whole)
    copy = pickle.loads(pickle.dumps(inputs))
    assert to_json(organize(copy, method=method, dimensions=2, seed=3)) == to_json(whole)
    assert to_json(organize(inputs, method=method, dimensions=2, seed=4)) != to_json(whole)


@pytest.mark.parametrize(("method", "dimensions"), [("annealing", 1), ("local-search", 2)])
def test_scores_agree_with_the_independent_scorer(shared_data, tmp_path, method, dimensions):
    tools = shared_data.parent / "tools" / "navigation"
    if not tools.is_dir():
        pytest.skip("the independent scorer is absent")
    real = read_inputs(tools / "real-dev.npz")
    pairs = real.tag_attribute < 24
    kept = {name: getattr(real, name)[:27] for name in ("vectors", "counts", "table")}
    np.savez(tmp_path / "in.npz", **kept, tag_attribute=real.tag_attribute[pairs], tag_index=real.tag_index[pairs])
    inputs = read_inputs(tmp_path / "in.npz")
    organization = organize(inputs, method=method, dimensions=dimensions)
    (tmp_path / "out.json").write_text(to_json(organization))
    command = [sys.executable, tools / "score_organization.py", tmp_path / "in.npz", tmp_path / "out.json"]
    theirs, ours = json.loads(subprocess.check_output(command)), vars(score(inputs, organization))
    assert theirs["repeated_tags"] == 0
    for name in ours.keys() - {"tables", "attributes"}:
        assert ours[name] == pytest.approx(theirs[name], abs=1e-6), name


def test_evaluating_only_the_affected_states_gives_the_full_score(inputs):
    (part,), random = share_out(inputs, 1, 0, topical=False), np.random.default_rng(0)
    candidate, done = Candidate(part, clustering(part), inputs.queries, np.arange(len(inputs))), []
    for operation in ["add", "add", "add", "delete"] * 3:
        levels = candidate.levels()
        level = random.integers(2, len(levels))
        state = levels[level][random.integers(len(levels[level]))]
        changed = candidate.add_parent(state, levels[level - 1]) if operation == "add" else None
        if changed := candidate.delete_parent(state) if operation == "delete" else changed:
            whole = score(inputs, Organization((changed.dimension(),)))
            assert changed.effectiveness == pytest.approx(whole.effectiveness, abs=1e-6)
            done.append((operation, changed.visited < len(changed.parents)))
            candidate = changed
    assert {("add", True), ("delete", True)} <= set(done)


def test_representatives_come_close_to_the_exact_score(inputs):
    (part,) = share_out(inputs, 1, 0, topical=False)
    start = clustering(part)
    centres, groups = medoids(inputs.queries, 15, np.random.default_rng(0))
    rough = Candidate(part, start, inputs.queries[centres], groups)
    assert rough.effectiveness == pytest.approx(score(inputs, Organization((start,))).effectiveness, rel=0.15)


DEGENERATE = {
    "one attribute": ([[1, 0]], [1], [0]),
    "one tagged attribute": ([[1, 0]], [1], [0], [0], [7]),
    "one tag": (np.eye(4), [1] * 4, range(4), range(4), [0] * 4),
    "no tags": (np.eye(4), [1] * 4, [0] * 4),
    "zero vectors": (np.zeros((5, 3)), [1] * 5, range(5), range(5), [0, 0, 0, 1, 2]),
    "no values": (np.eye(5), [0] * 5, range(5), range(5), [0, 0, 0, 1, 2]),
    "duplicates": (np.ones((4, 3)), [2] * 4, range(4), [0, 1, 2, 3] * 3, [0] * 4 + [1] * 4 + [2] * 4),
    "opposites": ([[1], [-1], [1], [-1]], [1] * 4, range(4), [0, 1, 2, 3, 0], [0, 0, 1, 1, 2]),
    "extremes": (np.diag([1e9, 1e-9, 1, 1]), [10**15, 1, 1, 1], range(4), [0, 1, 2, 3, 0], [0, 1, 2, 2, 2]),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("case", DEGENERATE)
def test_a_degenerate_lake_is_organized(case):
    inputs = Inputs.of(*DEGENERATE[case])
    for method in METHODS:
        for dimensions in (1, 9):
            organization = organize(inputs, method=method, dimensions=dimensions)
            assert_keeps_the_tag_rules(inputs, organization)
            assert 0 < score(inputs, organization).effectiveness <= 1


@pytest.mark.parametrize("options", [{"dimensions": 0}, {"dimensions": 101}, {"seed": -1}, {"method": "magic"}])
def test_a_bad_option_is_refused(inputs, options):
    with pytest.raises(InvalidInputError, match=next(iter(options))):
        organize(inputs, **options)


def test_drift_is_the_bound_of_equation_23():
    organization = one("r", below=["x", "a1"], x=["a0"])
    before, after = Inputs.of(np.eye(2), [1, 1], [0, 1]), Inputs.of([[0.8, 0.6], [0, 1]], [1, 1], [0, 1])
    assert drift(before, organization, after, organization).states[0]["x"] == pytest.approx(1 - math.exp(-5 * 0.2))


def test_a_rebuild_is_due_after_a_large_change_and_not_a_small_one(inputs, organized):
    def due(changed):
        lake = arrays()
        lake["vectors"][:changed] = np.random.default_rng(1).normal(size=(changed, 16))
        return drift(inputs, organized["annealing"], Inputs.of(**lake), organized["annealing"]).rebuild

    assert [due(0), due(1), due(30)] == [False, False, True]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"counts": None}, "no `counts`"),
        ({"tag_index": None}, "no `tag_index`"),
        ({"counts": [1]}, "one per row"),
        ({"counts": [-1] * 60}, "from 0"),
        ({"vectors": np.ones(60)}, "matrix"),
        ({"vectors": np.ones((0, 3))}, "empty"),
        ({"vectors": np.full((60, 2), np.nan)}, "NaN"),
        ({"vectors": np.array([{}], object)}, "numbers, not object"),
        ({"table": [0.5] * 60}, "whole numbers"),
        ({"tag_index": [0]}, "pair up"),
        ({"tag_attribute": [60], "tag_index": [0]}, "attribute 60"),
    ],
)
def test_a_bad_array_is_named(tmp_path, change, message):
    np.savez(tmp_path / "in.npz", **{name: each for name, each in (arrays() | change).items() if each is not None})
    with pytest.raises(InvalidInputError, match=message):
        read_inputs(tmp_path / "in.npz")


def test_a_damaged_file_is_read_rightly_or_refused(tmp_path):
    path, random = tmp_path / "in.npz", np.random.default_rng(0)
    np.savez_compressed(path, vectors=np.eye(2), counts=[1, 2], table=[0, 1])
    whole, refused = path.read_bytes(), 0
    for place in random.integers(len(whole), size=100):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            try:
                assert read_inputs(path).counts.tolist() == [1, 2]
            except InvalidInputError:
                refused += 1
    assert refused > 100
    with pytest.raises(InvalidInputError, match="Cannot read"):
        read_inputs(tmp_path / "absent.npz")


def test_a_huge_array_is_refused_by_its_header(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f4", "fortran_order": False, "shape": (10**9, 384)})
    with zipfile.ZipFile(tmp_path / "in.npz", "w") as archive:
        for name in ("vectors", "counts", "table"):
            archive.writestr(f"{name}.npy", header.getvalue())
    with pytest.raises(LimitError, match="200,000 rows"):
        read_inputs(tmp_path / "in.npz")
