"""`kglake plugins`, which lists the sources, formats and targets that are installed."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    commands={"commands": "plugins"},
    jobs={"operate": "plugins"},
)
