"""Notes on resources: a made-up feature, which `tests/test_new_feature.py` adds to a copy of kglake."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"notes": "notes.*"},
    commands={"commands": "note"},
    settings={"settings": "note_letters"},
    pages=["pages"],
    checks=["checks"],
)
