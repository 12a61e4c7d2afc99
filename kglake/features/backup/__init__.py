"""Checking a home, backing it up and restoring it."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "check backup restore"},
    values={"backup": "Backup", "check": "CheckReport"},
    commands={"commands": "check backup restore"},
    jobs={"operate": "check backup restore"},
)
