"""The settings of the tiers' stores and prices."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.settings import SettingGroup, number_setting, text_setting


@dataclass(frozen=True)
class TierSettings(SettingGroup):
    warm_url: str = text_setting("", "The folder or URL of the warm tier")
    cold_url: str = text_setting("", "The folder or URL of the cold tier")
    warm_class: str = text_setting("STANDARD_IA", "The S3 storage class of the warm tier")
    cold_class: str = text_setting("GLACIER_IR", "The S3 storage class of the cold tier")
    hot_price: float = number_setting(0.023, "What a GB costs for a month in the hot tier", 0)
    warm_price: float = number_setting(0.0125, "What a GB costs for a month in the warm tier", 0)
    cold_price: float = number_setting(0.004, "What a GB costs for a month in the cold tier", 0)
