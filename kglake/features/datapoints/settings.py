"""The settings of `export dcat`."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.settings import SettingGroup, text_setting


@dataclass(frozen=True)
class DcatSettings(SettingGroup):
    dcat_title: str = text_setting("Data lake", "Title of an exported DCAT catalog that has none")
    dcat_description: str = text_setting("", "Description of an exported DCAT catalog that has none")
    dcat_publisher: str = text_setting("", "Name of the publisher of an exported DCAT catalog that has none")
