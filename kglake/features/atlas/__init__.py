"""Apache Atlas, in and out: archives, REST and notifications."""

from kglake.kernel.features import Feature

FEATURE = Feature(calls={"imports": "imports.atlas", "exports": "exports.atlas"})
