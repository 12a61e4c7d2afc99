"""The settings of alerts."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.settings import SettingGroup, number_setting, text_setting


@dataclass(frozen=True, repr=False)
class AlertSettings(SettingGroup):
    smtp_url: str = text_setting("", "The mail server for alerts, as `smtp://user:password@host:587` or `smtps://…`")
    mail_from: str = text_setting("", "The address that alerts are mailed from")
    mail_domains: str = text_setting("", "The domains in which owners' and followers' own addresses are mailed")
    alert_seconds: float = number_setting(10, "How long to wait for a receiver of alerts to answer")
    alert_days: float = number_setting(30, "How long an alert is kept, and tried again, after it has ended", 1e-6)
