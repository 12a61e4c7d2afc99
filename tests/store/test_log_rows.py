"""A large commit is read in parts, and loses no row."""

from datetime import UTC, datetime

from kglake.store import log_rows
from kglake.store.delta import Delta, in_parts
from kglake.store.log import START, Header, Log
from kglake.store.marks import mark_of
from kglake.store.patch import Patch


def test_each_subject_is_whole_in_one_part(tmp_path, monkeypatch):
    for name, value in {"_PART_BYTES": 100, "_PARTS_A_HEAP": 4, "_PACKED_AT": 500}.items():
        monkeypatch.setattr(log_rows, name, value)
    quads = [(f"<urn:x:{n % 300}>", "<urn:x:p>", f'"{n} \\r"', "") for n in range(20_000)]
    log = Log.write(tmp_path / "log")
    end = log.append(START, Header("id", datetime.now(UTC), "", ""), Patch.of(quads[:500], quads[500:]), durable=False)
    parts = [each.quads() for each in map(log_rows._patch, map(log_rows._rows, log_rows._divided(next(log.records()))))]
    assert [sorted(quad for part in parts for quad in part[side]) for side in (0, 1)] == [
        sorted(quads[:500]),
        sorted(quads[500:]),
    ]
    assert len(parts) > 8 and sum(len({quad[0] for side in part for quad in side}) for part in parts) == 300
    assert sorted(log_rows.LogRows(log).about(["<urn:x:7>"], START, end).quads()[1]) == sorted(quads[607::300])


def test_the_parts_of_a_commit_tell_asserted_from_inferred_as_the_whole_does(tmp_path):
    quads = [
        (f"<urn:x:{n}>", "<urn:x:p>", '"<urn:kglake:inferred> TC ."', "<urn:x:g>" * (n % 2)) for n in range(18_000)
    ]
    removed = [*quads[:6000], *map(mark_of, quads[3000:6000]), *map(mark_of, quads[6000:6100])]
    added = [*map(mark_of, quads[6100:12_000]), *map(mark_of, quads[:100]), *quads[6200:]]
    log = Log.write(tmp_path / "log")
    log.append(START, Header("id", datetime.now(UTC), "", ""), Patch.of(removed, added), durable=False)
    parts = [vars(Delta.of(*part)) for part in in_parts(next(log.records()))]
    assert len(parts) > 4
    for name, whole in vars(Delta.of(removed, added)).items():
        assert sorted(quad for part in parts for quad in part[name]) == sorted(whole), name
