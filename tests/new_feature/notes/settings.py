"""The settings of notes."""

from dataclasses import dataclass

from kglake.settings import SettingGroup, number_setting


@dataclass(frozen=True)
class NoteSettings(SettingGroup):
    note_letters: int = number_setting(1000, "Length of a note", 1)
