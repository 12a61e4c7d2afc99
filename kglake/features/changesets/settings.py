"""The settings for asking a source's SPARQL endpoint."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.settings import SettingGroup, number_setting, text_setting


@dataclass(frozen=True)
class EndpointSettings(SettingGroup):
    endpoint_seconds: float = number_setting(10, "Time for one answer of a source's SPARQL endpoint")
    endpoint_mb: float = number_setting(16, "Size of one answer of a source's SPARQL endpoint")
    source_endpoints: str = text_setting("", "The URLs, with spaces between, that `changeset apply --endpoint` may ask")
