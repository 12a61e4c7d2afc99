"""Certified and deprecated tables."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "status.*"},
    commands={"commands": "status"},
    pages=["pages"],
    jobs={"describe": "status"},
)
