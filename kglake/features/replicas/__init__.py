"""Keeps a standard SPARQL store in step with what an account may see."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"publisher": "publish"},
    values={"publisher": "PublishReport"},
    commands={"commands": "publish"},
    jobs={"exchange": "publish"},
)
