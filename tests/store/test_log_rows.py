"""A large commit is divided by subject, and loses no row."""

from datetime import UTC, datetime

from kglake.store import log_rows
from kglake.store.log import START, Header, Log
from kglake.store.patch import Patch


def test_each_subject_is_whole_in_one_part(tmp_path, monkeypatch):
    for name, value in {"_PART_BYTES": 100, "_PARTS_A_HEAP": 4, "_PACKED_AT": 500}.items():
        monkeypatch.setattr(log_rows, name, value)
    quads = [(f"<urn:x:{n % 300}>", "<urn:x:p>", f'"{n} \\r"', "") for n in range(20_000)]
    log = Log.write(tmp_path / "log")
    end = log.append(START, Header("id", datetime.now(UTC), "", ""), Patch.of(quads[:500], quads[500:]), durable=False)
    parts = [each.quads() for each in log_rows.by_subjects(next(log.records()))]
    assert [sorted(quad for part in parts for quad in part[side]) for side in (0, 1)] == [
        sorted(quads[:500]),
        sorted(quads[500:]),
    ]
    assert len(parts) > 8 and sum(len({quad[0] for side in part for quad in side}) for part in parts) == 300
    assert sorted(log_rows.LogRows(log).about(["<urn:x:7>"], START, end).quads()[1]) == sorted(quads[607::300])
