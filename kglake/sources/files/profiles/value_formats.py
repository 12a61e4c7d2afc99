"""Names the way in which a column of text spells its numbers, dates or truth values, in the patterns of CSVW.

A layout is a date or a time with 9 for each digit. The patterns are those of Model for Tabular Data, section 6.4.
"""

from __future__ import annotations

import re
from collections.abc import Collection

IRREGULAR = "irregular"
# Among the layouts of a column of numbers, this says that some have an exponent.
EXPONENT = "E"

_DATE = re.compile(r"(?P<iso>9999-99-99)|(?P<first>99?)(?P<mark>[-/.])(?P<second>99?)(?P=mark)9999")
_TIME = re.compile(r"99:99(?P<seconds>:99)?(?:\.(?P<fraction>9+))?(?P<zone>Z| ?\+99(?::?99)?)?")
_ZONES = {"Z": "XXX", "+99:99": "XXX", "+9999": "XX", "+99": "X"}
_STANDARD = {"date": "9999-99-99", "time": r"99:99:99(\.9+)?(Z|\+99:99)?"}
_STANDARD["datetime"] = "T".join(_STANDARD.values())


def layout_of(text: str) -> str:
    layout = re.sub("[0-9]", "9", text)
    return layout if re.fullmatch(r"[-+9:./ TZ]{1,40}", layout) else IRREGULAR


def layout_pattern(layouts: Collection[str]) -> str:
    """Matches the texts that have one of them, in Python and in Arrow."""
    return "|".join("".join("[0-9]" if it == "9" else f"[{it}]" for it in each) for each in sorted(layouts))


def temporal_format(data_type: str, layouts: Collection[str], order: str) -> str | None:
    """None if XML Schema spells them so."""
    layouts = {re.sub(r"(:[9:.]+ ?)-", r"\1+", each) for each in layouts}  # a zone's sign does not count
    if all(re.fullmatch(_STANDARD[data_type], each) for each in layouts):
        return None
    if data_type != "datetime":
        return (_date_format(layouts, order) if data_type == "date" else _time_format(layouts)) or IRREGULAR
    parts = [re.fullmatch(r"([^T ]+)([T ])(.+)", each) for each in layouts]
    dates, marks, times = ({found[at] if found else "" for found in parts} for at in (1, 2, 3))
    date, time = _date_format(dates, order), _time_format(times)
    # Only the ISO date goes with a T.
    is_joined = marks == {" "} or (marks == {"T"} and date == "yyyy-MM-dd")
    return f"{date}{min(marks)}{time}" if date and time and is_joined else IRREGULAR


def _date_format(layouts: Collection[str], order: str) -> str | None:
    dates = [found for each in layouts if (found := _DATE.fullmatch(each))]
    if len(dates) < len(layouts) or len(marks := {each["mark"] for each in dates}) > 1:
        return None
    if marks == {None}:
        return "yyyy-MM-dd"
    width = min(len(each[part]) for each in dates for part in ("first", "second"))
    return dates[0]["mark"].join([*(letter * width for letter in ("Md" if order == "mdy" else "dM")), "yyyy"])


def _time_format(layouts: Collection[str]) -> str | None:
    times = [found for each in layouts if (found := _TIME.fullmatch(each))]
    zones = {re.sub(r"\S+", lambda zone: _ZONES[zone[0]], each["zone"] or "") for each in times}
    seconds = {each["seconds"] for each in times}
    if len(times) < len(layouts) or len(zones) > 1 or len(seconds) > 1:
        return None
    digits = max(len(each["fraction"] or "") for each in times)
    return "HH:mm" + ":ss" * (seconds != {None}) + "." * bool(digits) + "S" * digits + min(zones)


def number_format(decimal: str, marks: Collection[str], layouts: Collection[str]) -> str | None:
    """Such as `#.##0,#`. `marks` are the signs other than digits that the values have."""
    groups = set(marks) - {decimal, "%"}
    if IRREGULAR in layouts or len(groups) > 1:
        return IRREGULAR
    if set(marks) <= {"."} and not groups:
        return None
    return IRREGULAR if EXPONENT in layouts else "".join([*(f"#{each}##" for each in groups), f"0{decimal}#"])


def number_marks(spelled: str) -> tuple[str, str | None]:
    """The decimal mark and the group mark of a number's format."""
    return spelled[-2:-1] or ".", spelled[1:2] if spelled.startswith("#") else None


def boolean_format(true: Collection[str], false: Collection[str]) -> str | None:
    """Such as `WAHR|FALSCH`, from the words that the column has for each."""
    if len(true) > 1 or len(false) > 1:
        return IRREGULAR
    spelled = f"{min(true, default='true')}|{min(false, default='false')}"
    return None if spelled == "true|false" else spelled
