"""Proofs, and the graphs that are reasoned over."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "reasoning.* explain"},
    values={"explain": "Proof Step"},
    commands={"commands": "explain reasoning"},
    pages=["pages"],
    jobs={"rdf": "explain reasoning"},
)
