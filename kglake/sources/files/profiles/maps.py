"""Finds the JSON objects whose keys are data, so that those keys do not become the names of fields."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping

from kglake.sources.files.profiles.field_names import hints_of, is_about_people, is_heading, is_label
from kglake.sources.files.profiles.people import look_alone
from kglake.sources.files.profiles.profile import FieldProfile
from kglake.sources.files.profiles.sensitive import personal_tags

# A UUID or a digest, a date, and a number or a code that is too long for a year or a question's number.
_CODE = re.compile(
    r"(?=.*\d)[-0-9a-fA-F]{24,64}|\d{4}-\d\d-\d\d(?:[T ].*)?|[A-Za-z]{0,8}[-_]?\d{5,}|[A-Z]{1,4}-?\d{3,}"
)
_FEWEST_SPARSE_KEYS = 20
_RECORDS_PER_KEY = 10
GUESSED = "an object's keys may be people's names, so they were read as values and are not listed as fields"


def are_data(keys: Collection[str]) -> bool:
    """Whether half of the keys are people's names or identifiers, or all are codes or shaped like names."""
    if not keys:
        return False
    looks = [look_alone(key) for key in keys]
    personal = sum(look == "given name" or _is_personal(key) for key, look in zip(keys, looks, strict=True))
    if 2 * personal >= len(keys) and (personal > 1 or any(map(_is_personal, keys))):
        return True
    is_among_names = personal > 0 and all(look or key.isalpha() for key, look in zip(keys, looks, strict=True))
    return all(map(_CODE.fullmatch, keys)) or (is_among_names and len(keys) > 1 and not any(map(is_label, keys)))


def may_be_people(members: Mapping[str, Collection[str]]) -> bool:
    """Whether keys that no list of names has are people's. `members` gives the keys of the object under each.

    None is a usual name for a field, and all have the shape of a full name or hold personal details.
    """
    return not any(map(is_label, members)) and all(
        look_alone(key) in ("proper name", "full name") or any(hints_of(it) or is_about_people(it) for it in inner)
        for key, inner in members.items()
    )


def fold_maps(root: FieldProfile) -> list[str]:
    """Makes a map without members of each object whose keys are data. Gives warnings."""
    left_out = guessed = 0
    has_fields = any(member.filled == root.records > 1 and is_heading(key[0]) for key, member in root.members.items())
    if not has_fields and _is_map(root):
        whole = FieldProfile(filled=root.records, records=root.records, members=root.members, types={"object"})
        root.members, root.kept = {("value", 0): whole}, ({"value": record} for record in root.kept)
    queue = [root]
    for parent in queue:  # grows as it is walked
        if parent is not root and _is_map(parent):
            guessed += len(parent.members) < _FEWEST_SPARSE_KEYS and not are_data([name for name, _ in parent.members])
            parent.leave_out(list(parent.members))
            parent.types = {"map" if kind == "object" else kind for kind in parent.types}
        elif personal := [key for key in parent.members if _is_personal(key[0])]:
            parent.leave_out(personal)
            left_out += len(personal)
        queue += parent.members.values()
    said = f"{left_out:,} key(s) look like personal data, and are not listed as fields; store them as values"
    return [said] * bool(left_out) + [GUESSED] * bool(guessed)


def _is_personal(key: str) -> bool:
    return bool(personal_tags(key)) and ("@" in key or not is_heading(key))


def _is_map(parent: FieldProfile) -> bool:
    """Many keys that each are rare and all hold the same are data, however they are spelled."""
    members = parent.members.values()
    is_uniform = len({frozenset("number" if it == "integer" else it for it in each.types) for each in members}) == 1
    is_rare = all(member.filled * _RECORDS_PER_KEY <= parent.records for member in members)
    is_sparse = is_uniform and is_rare and len(members) >= _FEWEST_SPARSE_KEYS
    inner = {key[0]: [name for name, _ in member.members] for key, member in parent.members.items()}
    # Keys that every record has are fields. One record alone does not show that.
    may_vary = len(inner) > 1 and not any(member.filled == parent.records > 1 for member in members)
    return is_sparse or are_data(inner) or (may_vary and is_uniform and may_be_people(inner))
