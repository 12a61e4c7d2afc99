"""Each fast path agrees with a slow, obvious twin."""

import csv
import io
import json
import random
import re
from unittest import mock

import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from kglake.io import text as decoding
from kglake.sources.files.options import ReadOptions
from kglake.sources.files.profiles.cells import Evidence, batch_of_cells
from kglake.sources.files.profiles.conclusions import describe
from kglake.sources.files.profiles.distinct import Distinct
from kglake.sources.files.profiles.hashes import hash_texts
from kglake.sources.files.profiles.profile import FieldProfile, TableProfile
from kglake.sources.files.profiles.spellings import NULL_MARKERS, READINGS
from kglake.sources.files.readers import arrow_blocks, delimited, grid, json_cursor
from tests.harness import seeded

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
KINDS = [
    st.integers(-(10**18), 10**18).map(str),
    st.integers(0, 2000).map(str),
    st.floats().map(str),
    st.integers(0, 10**7).map("{:,}".format),
    st.dates().map(str),
    st.datetimes().map(str),
    st.tuples(st.datetimes(), st.sampled_from(["%d/%m/%Y", "%m/%d/%y %H:%M", "%d %b %Y", "%Y%m%dT%H%M%S", "%c"])).map(
        lambda pair: format(*pair)
    ),
    st.sampled_from(
        ["true", "FALSE", "", " NA ", "-", "x", "DE", "é", "e\u0301", "\u00a01", "007", "(5)", "1,5", "$3"]
    ),
    st.text("01.,-e% \n", max_size=6),
]
columns = st.lists(st.sampled_from(KINDS), min_size=1, max_size=2).flatmap(lambda kinds: st.lists(st.one_of(kinds)))


def described(*batches):
    profile = FieldProfile()
    for batch in batches:
        profile.add_cells(batch)
    return describe(TableProfile(FieldProfile(members={("v", 0): profile})), ReadOptions())


@quick
@given(columns, st.integers(0, 10), st.sampled_from([-1, 1]))
def test_arrow_batches_profile_like_one_python_batch(cells, cut, varied_share):
    with mock.patch.multiple(arrow_blocks, _FEW=0, _VARIED_SHARE=varied_share):
        parts = [
            arrow_blocks.batch_of_array(pa.array(p, pa.string()), NULL_MARKERS) for p in (cells[:cut], cells[cut:])
        ]
    assert described(*parts) == described(batch_of_cells(cells, NULL_MARKERS))


@quick
@given(columns)
def test_shortcuts_keep_the_readings_that_each_value_fits(cells):
    batch, evidence = batch_of_cells(cells, NULL_MARKERS), Evidence()
    evidence.add(batch, 100)
    values = batch.values.as_set()
    fitting = {name for name, pattern in READINGS.items() if all(re.fullmatch(pattern, value) for value in values)}
    if not fitting & {"number.", "number,"}:
        fitting.discard("short")
    assert evidence.readings == fitting


@quick
@given(st.lists(st.text("a\0é", max_size=20) | st.text("ab", min_size=120, max_size=140)))
def test_texts_hash_alike_exactly_when_they_are_equal(texts):
    together = hash_texts(pa.array(["skipped", *texts])[1:]).tolist()
    assert together == [hash_texts(pa.array([text]))[0] for text in texts]
    assert len(set(together)) == len(set(texts))


@quick
@given(st.lists(st.sets(st.integers(0, 60).map(str))))
def test_merged_sketches_count_like_one_set(batches):
    merged, whole, values = Distinct(30), Distinct(30), set().union(*batches)
    for batch in batches:
        part = Distinct(30)
        part.add(batch)
        merged.merge(part)
    whole.add(values)
    assert merged.count() == whole.count()
    assert merged.count() == (len(values), False) if len(values) <= 30 else merged.count()[1]


@seeded(12)
def test_a_file_read_in_blocks_is_described_as_when_read_whole(read, monkeypatch, seed):
    rng = random.Random(seed)
    notes = ["plain", 'say "hi"', "two\nlines", "a,b", "", " ", "é", "cr\r\nlf"]
    rows = [[i, rng.choice(notes), rng.choice(["1.5", "NA", "2", "1.50"])] for i in range(3000)]
    for odd in ([], ["", "", ""], [1, "short"], [1, "long", 2, 3]) * (seed % 3):
        rows.insert(rng.randrange(400, 2900), odd)
    text = io.StringIO()
    csv.writer(text, lineterminator=rng.choice(["\n", "\r\n"])).writerows([["id", "note", "n"], *rows])
    content = "Title\n" + text.getvalue().replace("plain", '5" disk', seed % 2 * 9) + "\nSource: us\n"
    whole = read(content)
    assert whole.tables[0].row_count == sum(any(map(str, row)) for row in rows)

    blocks, real = [], arrow_blocks.parse_block
    monkeypatch.setattr(arrow_blocks, "parse_block", lambda *a, **k: blocks.append(real(*a, **k)) or blocks[-1])
    monkeypatch.setattr(delimited, "PYTHON_BLOCK", 500)
    monkeypatch.setattr(delimited, "ARROW_BLOCK", 2000)
    monkeypatch.setattr(grid, "_MAX_HELD_BYTES", 20_000)
    monkeypatch.setattr(decoding, "_FIRST_BLOCK", 300)
    in_blocks = read(content)
    assert (in_blocks.tables, in_blocks.warnings) == (whole.tables, whole.warnings)
    assert any(blocks)


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=50),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner, max_size=3),
    max_leaves=6,
)


@quick
@given(st.lists(json_values, max_size=6), st.integers(1, 40))
def test_streamed_json_equals_json_loaded_whole(values, block):
    data = json.dumps(values, ensure_ascii=block % 2 == 0, indent=block % 3 or None).encode()
    with mock.patch.object(json_cursor, "BLOCK", block), mock.patch.object(decoding, "_FIRST_BLOCK", 4):
        cursor = json_cursor.JsonCursor(decoding.TextStream(io.BytesIO(data), "utf-8"))
        assert list(cursor.items()) == values
