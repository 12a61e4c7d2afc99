"""Apache Atlas, in and out: archives, REST and notifications."""

from kglake.kernel.features import Feature

FEATURE = Feature(calls={"api": "imports.atlas exports.atlas"})
