"""The one YAML reader: its values, its limits, and the lines in its errors."""

import pytest

from kglake.errors import KglakeError
from kglake.io.yaml import LONGEST, load

DOUBLING = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


def test_values_are_typed_and_aliases_and_merges_work():
    assert load("a: &a {n: 1, ok: true}\nb: {<<: *a, c: ~}", "f") == {
        "a": {"n": 1, "ok": True},
        "b": {"n": 1, "ok": True, "c": None},
    }
    assert load("# nothing\n", "f") is None


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (DOUBLING, r"f, line 1\d: aliases repeat over"),
        ("a: 1\nb: &b [*b]", "f, line 2: this alias is inside"),
        ("a:\n " + "[" * 5000, "f, line 2: this nests over"),
        ("a: 1\nb: !!python/name:os.system", "f, line 2: quote text"),
        ("a:\n\tb: 1", "f, line 2: .* not tabs"),
        ("a: 1\npassword: *hunter2", r"f, line 2: found undefined alias\. "),
        ("a: 2024-13-45", "out of range"),
        ("#" * (LONGEST + 1), "longer than"),
    ],
    ids=range(8),
)
def test_a_mistake_or_an_excess_is_refused_at_its_line(text, words):
    with pytest.raises(KglakeError, match=words):
        load(text, "f")
