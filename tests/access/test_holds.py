"""What moves out of a restricted folder stays restricted until an admin releases it."""

import io
import shutil

import openpyxl
import pytest

from kglake import ConflictError, RefusedError
from tests.harness import Folder, dumped

PAY = "person,salary\n1,10\n"


def workbook(*rows):
    book = openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("Two")):
        for row in (("person", "salary"), *rows):
            sheet.append(row)
    book.save(output := io.BytesIO())
    return output.getvalue()


class World:
    """ann reads lake/hr, bob reads lake/legal, and cy neither. Only files in hr have a column `salary`."""

    def __init__(self, team, path):
        self.team, self.files = team, Folder(path / "lake")
        self.write, self.move, self.remove = self.files.write, self.files.move, self.files.remove
        for name, content in {
            "hr/pay.csv": PAY,
            "hr/keep.csv": "k,salary,j,i\n1,2,3,4\n",
            "hr/deep/review.pdf": b"%PDF-1.4 review",
            "hr/book.xlsx": workbook((7, 8)),
            "hr/bonus/year=2023/part-0.csv": "who,salary\n1,2\n",
            "hr/bonus/year=2024/part-0.csv": "who,salary\n3,4\n",
            "legal/cases.csv": "case,court\n1,x\n",
            "open/shops.csv": "shop,city\n1,Rome\n",
            "open/visits/day=1/part-0.csv": "page,hits\n1,2\n",
        }.items():
            self.write(name, content)
        self.scan()
        for name, reader in (("hr", "ann"), ("legal", "bob")):
            team.admin.directories.add(name)
            team.admin.access.grant(name, reader, "r")
            team.admin.access.place(f"lake/{name}", name)

    def scan(self, **options):
        return self.team.admin.ingest(self.files.path, **options)

    def readers(self, path):
        names = ("admin", "ann", "bob", "cy")
        return {name for name in names if path in {each.path for each in self.team[name].ls(recursive=True)}}

    def check_held(self, warnings, path, readers=("admin", "ann")):
        assert [each for each in warnings if f"`kglake access release {path}`" in each], warnings
        assert self.readers(path) == set(readers)
        assert not [line for name in ("bob", "cy") for line in dumped(self.team[name]) if "salary" in line]

    def check_released(self, path, readers=("admin", "ann", "bob", "cy")):
        self.team.admin.access.release(path)
        assert not self.scan().warnings
        assert self.readers(path) == set(readers)


@pytest.fixture
def world(team, tmp_path):
    return World(team, tmp_path)


def test_files_folders_tables_and_workbooks_stay_restricted(world):
    names = ("pay.csv", "deep", "book.xlsx", "bonus")
    for name in names:
        world.move(f"hr/{name}", f"open/{name}")
    world.write("open/new.csv", "a,b\n1,2\n")
    planned, report = world.scan(dry_run=True), world.scan()
    assert planned.warnings == report.warnings and len(report.warnings) == len(names)
    for name in names:
        world.check_held(report.warnings, f"lake/open/{name}")
    assert "cy" in world.readers("lake/open/new.csv")
    with pytest.raises(RefusedError):
        world.team.ann.access.release("lake/open/pay.csv")
    with pytest.raises(ConflictError, match="Release lake/open/deep,"):
        world.team.admin.access.release("lake/open/deep/review.pdf")

    world.move("open/pay.csv", "pay-2.csv")
    world.check_held(world.scan().warnings, "lake/pay-2.csv")
    world.check_released("lake/pay-2.csv")
    assert world.team.cy.show("lake/pay-2.csv#salary").ref == "lake/pay-2.csv#salary"
    world.check_released("lake/open")
    assert all("cy" in world.readers(f"lake/open/{name}") for name in names[1:])
    assert world.readers("lake/hr/keep.csv") == {"admin", "ann"} and world.team.operator.check().ok


def test_a_move_into_another_restricted_folder_gives_its_readers_nothing(world):
    world.move("hr/pay.csv", "legal/pay.csv")
    world.remove("hr/book.xlsx")
    world.write("legal/book.xlsx", workbook((9, 9)))
    warnings = world.scan().warnings
    world.check_held(warnings, "lake/legal/pay.csv")
    world.check_held(warnings, "lake/legal/book.xlsx", ["admin"])  # it may be legal's own, so ann must not see it
    for name in ("pay.csv", "book.xlsx"):
        world.check_released(f"lake/legal/{name}", ["admin", "bob"])


@pytest.mark.parametrize("is_edited", [False, True])
def test_a_renamed_folder_stays_restricted_and_so_does_its_old_path(world, is_edited):
    world.move("hr", "staff")
    for file in (world.files.path / "staff").rglob("*.*") if is_edited else ():
        world.write(file, workbook((9, 9)) if file.suffix == ".xlsx" else file.read_bytes() + b"\n")
    world.write("staff/new.csv", "salary\n1\n")
    world.check_held(world.scan(force=True).warnings, "lake/staff")
    world.write("hr/next.csv", "a,b,salary\n1,2,3\n")
    warnings = world.scan().warnings
    assert is_edited or "lake/hr" in warnings[0]
    assert world.readers("lake/hr/next.csv") == {"admin", "ann"}


@pytest.mark.parametrize(
    ("name", "content", "between"),
    [
        ("pay.csv", PAY, "gone"),
        ("x.csv", PAY, "gone"),
        ("x.csv", PAY + "2,20\n", "gone"),
        ("x.csv", PAY, "copied"),
        ("pay.csv", "salary,a,b,c\n1,2,3,4\n", None),
        ("x.csv", "person,salary,grade\n1,10,a\n", None),
        ("x.csv", "salary,a,b,c\n1,2,3,4\n", None),
        ("x.csv", "who,earns\n1,10\n", None),
        ("shops.csv", PAY + "2,20\n", None),
    ],
)
def test_a_move_over_two_scans_or_with_an_edit_is_held(world, name, content, between):
    if between != "copied":
        world.remove("hr/pay.csv")
    if between == "gone":
        world.scan()
    world.write(f"open/{name}", content)
    world.check_held(world.scan().warnings, f"lake/open/{name}")
    world.check_released(f"lake/open/{name}")
    world.write(f"open/{name}", content + content.partition("\n")[2])
    assert not world.scan().warnings


def test_a_table_that_returns_later_in_another_shape_is_held_until_it_is_said_to_be_gone_for_good(world):
    admin = world.team.admin
    world.remove("hr/pay.csv")
    world.scan()
    for name, content in (("decoy.csv", "a,b\n1,2\n"), ("x.csv", "who,earns\n1,10\n")):
        world.write(f"open/{name}", content)
        warnings = world.scan().warnings
        world.check_held(warnings, f"lake/open/{name}")
        assert "pay" not in str(warnings)
        world.check_released(f"lake/open/{name}")
    assert [(each.ref, each.is_awaited) for each in admin.lost.ls()] == [("lake/hr/pay.csv", True)]
    assert not world.team.cy.lost.ls()
    with pytest.raises(RefusedError):
        world.team.ann.lost.dismiss("lake/hr/pay.csv")
    admin.lost.dismiss("lake/hr/pay.csv")
    world.write("open/y.csv", "c,d\n1,2\n")
    assert not world.scan().warnings and not admin.lost.ls()


def test_a_part_that_joins_an_open_table_closes_it(world):
    world.move("hr/bonus/year=2024/part-0.csv", "open/visits/day=2/part-0.csv")
    world.check_held(world.scan().warnings, "lake/open/visits")
    world.check_released("lake/open/visits")
    assert "cy" in world.readers("lake/open/visits/day=2/part-0.csv")


def test_a_move_to_another_source_is_held_whoever_scans_it_first(world, tmp_path):
    other = Folder(tmp_path / "other")
    other.write("rows.csv", PAY)
    other.write("plain.csv", "a,b\n1,2\n")
    other.write("keep.csv", "k,salary,j,i\n5,6,7,8\n")
    shutil.move(world.files.path / "hr/bonus", other.path / "bonus")
    warnings = world.team.add("eve", admin=True).eve.ingest(other.path).warnings
    for name in ("rows.csv", "keep.csv", "bonus"):
        world.check_held(warnings, f"other/{name}")
    assert "hr" not in str(warnings) and "cy" in world.readers("other/plain.csv")


def test_renames_and_reverts_open_nothing(world):
    admin = world.team.admin
    world.check_held(admin.rename("lake/hr/book.xlsx", "lake/open/book.xlsx").warnings, "lake/open/book.xlsx")

    world.move("hr/pay.csv", "open/pay.csv")
    undone = admin.revert(world.scan().commit)
    assert world.readers("lake/hr/pay.csv") == {"admin", "ann"}
    world.check_held(admin.revert(undone.commit).warnings, "lake/open/pay.csv")

    world.move("open/shops.csv", "hr/shops.csv")
    world.check_held(admin.revert(world.scan().commit).warnings, "lake/open/shops.csv")
    world.move("hr/shops.csv", "open/shops.csv")

    world.remove("hr/keep.csv")
    world.scan()
    admin.lost.dismiss("lake/hr/keep.csv")
    world.write("open/other.csv", "x,y\n1,2\n")
    assert not world.scan().warnings
    world.check_held(admin.rename("lake/hr/keep.csv", "lake/open/other.csv").warnings, "lake/open/other.csv")


def test_a_held_file_that_becomes_one_with_an_open_one_stays_held(world):
    world.remove("open/shops.csv")
    world.write("open/copy.csv", PAY)
    world.scan()
    warnings = world.team.admin.rename("lake/open/shops.csv", "copy.csv").warnings
    world.check_held(warnings, "lake/open/copy.csv")


def test_files_that_come_and_go_in_two_folders_are_no_moves(world):
    for day in (1, 2, 3):
        for name in ("hr", "open"):
            world.write(f"{name}/{name}-{day}.csv", f"day,total\n{day},{name}\n")
            (world.files.path / f"{name}/{name}-{day - 2}.csv").unlink(missing_ok=True)
        assert not world.scan().warnings
    assert "cy" in world.readers("lake/open/open-3.csv")


def test_a_new_table_is_open_if_what_went_was_a_part_or_is_found_again(world):
    world.remove("hr/bonus/year=2023/part-0.csv")
    world.remove("hr/pay.csv")
    world.write("hr/pay-2.csv", PAY + "2,20\n")
    world.write("open/new.csv", "a,b\n1,2\n")
    assert not world.scan().warnings and "cy" in world.readers("lake/open/new.csv")
