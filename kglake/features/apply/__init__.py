"""Makes the catalog follow one file, `kglake.yaml`. Other features offer its sections: see `kernel/sections.py`."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "apply watch"},
    values={"rounds": "ApplyReport ApplyStep"},
    commands={"commands": "apply example init"},
    jobs={"everyday": "apply example init"},
)
