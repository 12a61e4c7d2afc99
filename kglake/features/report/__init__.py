"""The report on a tag, for an auditor: where it is, how it came there, and what could not be seen."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "report report_to"},
    values={"findings": "TagBlock TagHolder TagReport"},
    commands={"commands": "report"},
    pages=["pages"],
    jobs={"everyday": "report"},
)
