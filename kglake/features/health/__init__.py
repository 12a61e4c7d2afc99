"""Watches tables from load to load, and says what a failed check puts at risk."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "health findings.*"},
    values={"findings": "Finding", "states": "Health Unhealthy"},
    commands={"commands": "health finding"},
    pages=["pages"],
    inferences=["risks"],
    sections={"sections": "health"},
    jobs={"govern": "health finding"},
)
