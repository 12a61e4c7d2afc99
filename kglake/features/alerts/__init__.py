"""Tells owners and followers of findings, breaches, waiting reviews and sensitive tags in new places."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "alerts.* follows.* destinations.*"},
    values={
        "alerts": "Alert Delivery",
        "courier": "SendReport",
        "destinations": "Destination",
        "follows": "Follow FollowOutcome",
    },
    commands={"commands": "alert follow destination"},
    settings={"settings": "smtp_url mail_from mail_domains alert_seconds alert_days"},
    pages=["pages"],
    repairs=["outbox"],
    sections={"sections": "alerts follows"},
    jobs={"govern": "alert follow", "operate": "destination"},
)
