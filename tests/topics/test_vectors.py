"""Topic vectors, from the real model."""

import numpy as np
import pytest

from kglake.features.topics.embedding_model import NoModelError, load_model
from kglake.features.topics.vectors import Vectors
from kglake.sources.files.profiles.sketch import MOST_TEXTS, text_values

FISH, MORE_FISH, CITIES = ["salmon", "trout", "cod"], ["herring", "tuna"], ["Paris", "Berlin", "Madrid"]


def test_fields_on_one_topic_are_nearer_than_others(model, tmp_path):
    fish, more_fish, cities, empty = Vectors(model, tmp_path).topics([FISH, MORE_FISH, CITIES, []])
    assert fish @ more_fish > 1.3 * (fish @ cities)
    assert not empty.any()


def test_a_vector_is_cached_without_its_values_and_made_again_if_damaged(model, tmp_path):
    vectors = Vectors(model, tmp_path)
    [first] = vectors.topics([FISH])
    [file] = [each for each in tmp_path.rglob("*") if each.is_file()]
    assert b"salmon" not in file.read_bytes()
    file.write_bytes((first / 2).tobytes())
    assert np.array_equal(vectors.topics([FISH])[0], first / 2)
    for damaged in (b"", b"half", bytes(first.nbytes), b"\xff" * first.nbytes):
        file.write_bytes(damaged)
        assert np.array_equal(vectors.topics([CITIES, FISH])[1], first)


def test_any_text_can_be_embedded(model):
    rows = model.embed(["", "word " * 10_000, "\ud800", "東京", "\0"])
    assert np.allclose(np.linalg.norm(rows, axis=1), 1, atol=1e-4)
    assert model.embed([]).shape == (0, model.size)


def test_only_fields_of_words_have_text_values():
    assert text_values(["cod", " cod", "12", "NULL", "東京"]) == ["cod", "東京"]
    assert text_values(["1", "2", "A7", "cod"]) == []
    assert len(text_values(f"town {number}" for number in range(500))) == MOST_TEXTS


def test_a_missing_model_says_how_to_get_it(tmp_path):
    with pytest.raises(NoModelError, match="`kglake organize` downloads it"):
        load_model("kglake/never-downloaded")
    with pytest.raises(NoModelError, match="no folder"):
        load_model(str(tmp_path / "absent"), download=True)
    with pytest.raises(NoModelError, match="holds no embedding model"):
        load_model(str(tmp_path))
    for name in ("tokenizer.json", "model.onnx"):
        (tmp_path / name).write_text("{")
    with pytest.raises(NoModelError, match="cannot be used"):
        load_model(str(tmp_path))
