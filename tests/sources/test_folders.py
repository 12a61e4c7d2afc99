"""Listing a location, and scanning it again."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

from kglake.errors import InvalidInputError, NotFoundError
from kglake.sources.files import files, folders, locations
from kglake.sources.files.descriptions import KnownFile
from kglake.sources.files.globs import matches
from kglake.sources.files.options import ReadOptions, options_for
from kglake.sources.files.scanner import scan

CSV = "a,b\n1,2\n"


def paths(result):
    return [file.path for file in result.files]


def test_everything_but_litter_and_exclusions_is_listed(write):
    for name in [".git/x", ".DS_Store", "~$a.xlsx", ".a.crc", "._a", "tmp/a.csv", "home/a", ".hidden", "[x]*/a.csv"]:
        write(name, CSV)
    lake = write("z.csv", CSV).parent
    steps = []
    result = scan(str(lake), exclude=["tmp"], skip=[lake / "home"], progress=lambda *step: steps.append(step))
    assert paths(result) == [".hidden", "[x]*/a.csv", "z.csv"]
    assert steps == [(1, 3, ".hidden"), (2, 3, "[x]*/a.csv"), (3, 3, "z.csv")]
    assert paths(scan((lake / "[x]*").as_uri())) == ["a.csv"]
    assert paths(scan(str(lake / "z.csv"))) == [""]
    assert pickle.loads(pickle.dumps(result)) == result


def test_a_second_scan_reads_only_what_changed(write):
    lake = write("a.csv", CSV).parent
    write("b.csv", CSV)
    known = {file.path: KnownFile(file.stamp) for file in scan(str(lake)).files}
    write("b.csv", CSV + "3,4\n")
    result = scan(str(lake), known=known)
    assert (paths(result), result.unchanged) == (["b.csv"], ("a.csv",))


def test_small_text_files_are_scanned_without_loading_arrow(write):
    code = "import sys; from kglake.sources.files.scanner import scan; scan(sys.argv[1]); "
    code += "sys.exit('pyarrow' in sys.modules)"
    lake = write("a.csv", CSV).parent
    subprocess.run([sys.executable, "-c", code, lake], check=True, cwd=Path(__file__).parents[2])


def test_links_pipes_and_odd_names_do_not_stop_a_scan(write, tmp_path):
    lake = write("real/a.csv", CSV).parents[1]
    write(os.fsdecode(b"caf\xe9.csv"), CSV)
    (tmp_path / "outside.csv").write_text(CSV)
    for name, target in {"loop": ".", "up": "..", "alias": "real", "broken": "none", "self": "self"}.items():
        (lake / name).symlink_to(target)
    (lake / "out.csv").symlink_to(tmp_path / "outside.csv")
    os.mkfifo(lake / "pipe.csv")
    result = scan(str(lake))
    assert paths(result) == ["caf\\xe9.csv", "out.csv", "real/a.csv"]
    assert all(file.tables for file in result.files)
    assert [item.path for item in result.unreadable] == ["broken", "self"]
    assert sorted(warning.split()[0] for warning in result.warnings) == ["alias", "loop", "pipe.csv", "up"]
    confined = scan(str(lake), within=[lake])
    assert "out.csv" not in paths(confined)
    assert "out.csv is left out: it links outside the folders that may be scanned" in confined.warnings
    with pytest.raises(InvalidInputError, match="outside"):
        scan(str(lake / "out.csv"), within=[lake])


def test_an_unreadable_folder_is_not_an_empty_one(write, monkeypatch):
    lake = write("locked/a.csv", CSV).parents[1]
    real = os.listdir

    # Permissions do not bind root, as whom tests often run.
    def listdir(path):
        if str(path).endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "listdir", listdir)
    assert [(item.path, item.error) for item in scan(str(lake)).unreadable] == [("locked", "Permission denied")]
    with pytest.raises(InvalidInputError, match="Permission denied"):
        scan(str(lake / "locked"))


def test_files_may_vanish_or_change_after_they_are_listed(write):
    lake = write("a.csv", CSV).parent
    gone = write("b.csv", CSV)
    write("c.csv", CSV)

    def meddle(done, total, path):
        if done == 1:
            gone.unlink()
            write("c.csv", CSV + "3,4\n")

    result = scan(str(lake), progress=meddle)
    assert paths(result) == ["a.csv", "c.csv"]
    assert (result.files[1].stamp.size, result.files[1].tables[0].row_count) == (12, 2)


def test_a_file_that_keeps_changing_has_a_warning(write, monkeypatch):
    path = write("a.csv", CSV)

    def grow(source):
        path.write_text(path.read_text() + "3,4\n")
        return folders.current_stamp(source)

    monkeypatch.setattr(files, "current_stamp", grow)
    [file] = scan(str(path)).files
    assert "changed while it was being read" in file.warnings[0]
    assert file.stamp.size < path.stat().st_size


def test_a_location_must_be_local_and_exist(tmp_path):
    with pytest.raises(NotFoundError, match="does not exist"):
        scan(str(tmp_path / "none"))
    for location in ["http://host/key", "file://elsewhere/data", ""]:
        with pytest.raises(InvalidInputError):
            locations.to_url(location)


def test_a_location_has_one_reversible_url():
    url = locations.to_url("/data/./a b#%é?/")
    assert url == "file:///data/a%20b%23%25%C3%A9%3F" == locations.to_url(url + "/")
    assert locations.local_path(locations.child_url(url, "x/%41.csv")) == Path("/data/a b#%é?/x/%41.csv")
    assert locations.last_segment(url) == "a b#%é?"
    assert not locations.exists(url)


@pytest.mark.parametrize(
    ("pattern", "path", "expected"),
    [
        ("*.csv", "a/b.csv", True),
        ("tmp", "a/tmp/b.csv", True),
        ("tmp/", "a/tmp/b.csv", True),
        ("/tmp", "a/tmp/b.csv", False),
        ("a/*.csv", "a/b/c.csv", False),
        ("a/**/*.csv", "a/c.csv", True),
        ("a/**/*.csv", "a/b/b/c.csv", True),
        ("./a/b", "a/b/c.csv", True),
        ("r [1].csv", "r [1].csv", True),
        ("a", "ab", False),
    ],
)
def test_globs_match_as_in_gitignore(pattern, path, expected):
    assert matches(pattern, path) is expected


def test_later_options_override_earlier_ones_field_by_field():
    options = [ReadOptions(delimiter="tab", skip_rows=2), ReadOptions(match="de", skip_rows=0, decimal=",")]
    assert options_for("de/a.csv", options) == ReadOptions(delimiter="\t", skip_rows=0, decimal=",")
    assert options_for("en/a.csv", options) == ReadOptions(delimiter="\\t", skip_rows=2)


@pytest.mark.parametrize(
    "option",
    [{"encoding": "nope"}, {"encoding": "hex"}, {"delimiter": "ab"}, {"delimiter": '"'}, {"skip_rows": -1},
     {"decimal": ";"}, {"date_order": "ydm"}, {"quote": "<>"}],
)  # fmt: skip
def test_an_unusable_option_is_refused(option):
    with pytest.raises(InvalidInputError):
        ReadOptions(**option)
