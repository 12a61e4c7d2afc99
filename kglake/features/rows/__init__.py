"""A table's rows, read in the caller's process from where the catalog says that they lie."""

from kglake.kernel.features import Feature

FEATURE = Feature(calls={"api": "read"})
