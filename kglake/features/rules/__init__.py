"""Rules of inference that admins write, in SPARQL or SHACL."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "rules.*"},
    values={"rules": "Rule"},
    commands={"commands": "rule"},
    pages=["pages"],
    sections={"sections": "rules"},
    jobs={"govern": "rule"},
)
