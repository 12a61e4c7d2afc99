"""Reads the settings of the core and of the features."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import replace

from kglake.errors import InvalidInputError
from kglake.kernel.features import load, offered
from kglake.settings import SettingGroup, Settings


def feature_groups(name: str | None = None) -> list[type[SettingGroup]]:
    """The features' groups that have this setting, or without one all."""
    modules = [each.__name__ for each in load("settings", name)]
    return [each for module in modules for each in SettingGroup.__subclasses__() if each.__module__ == module]


def read_settings(given: Mapping[str, float | str] | None = None) -> Settings:
    """Each comes from the environment as `KGLAKE_<NAME>`, unless it is given."""
    known = [*Settings.known(), *offered("settings")]
    raw = {name: text for name in known if (text := os.environ.get(f"KGLAKE_{name.upper()}"))} | dict(given or {})
    if unknown := [name for name in raw if name not in known]:
        raise InvalidInputError(f"There is no setting {unknown[0]!r}. The settings are: {', '.join(known)}.")
    groups = dict.fromkeys(group for name in raw for group in feature_groups(name))
    return replace(Settings.among(raw), groups=tuple(each.among(raw) for each in groups))
