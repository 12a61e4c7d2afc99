"""Tags, their hierarchy, the glossary that defines them, and the ones that scans suggest."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "tags.* imports.glossary"},
    values={"suggestions": "Suggestion", "tags": "Tag", "terms": "GlossaryTerm TagUse TermLink TermText"},
    commands={"commands": "tag import"},
    pages=["pages"],
    notices=["notices"],
    sections={"sections": "glossary"},
    jobs={"everyday": "tag"},
    completions={"completions": "tag"},
)
