"""Collibra: Import API commands out and in, and pushes and pulls over REST."""

from kglake.kernel.features import Feature

FEATURE = Feature(calls={"imports": "imports.collibra", "exports": "exports.collibra"})
