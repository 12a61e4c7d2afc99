"""Tags, their hierarchy, and the ones that scans suggest."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "tags.*"}, values={"suggestions": "Suggestion", "tags": "Tag"}, commands={"commands": "tag"}
)
