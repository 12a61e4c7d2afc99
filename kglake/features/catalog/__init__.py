"""Files, tables and fields, what scans find out about them, and what people say about them."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"annotation_api": "owners.* properties.* links.* describe describe_fields annotate", "api": "ls show"},
    values={"descriptions": "FieldNotes", "links": "Name", "resources": "CheckResult Entry Resource TableStatus"},
    commands={"annotation_commands": "owner property describe annotate link", "commands": "ls show"},
    checks=["check_rights"],
    pages=["field_editor", "key_diagram", "old_addresses", "resource_page", "tree_page"],
    sections={"sections": "annotations owners tags"},
    jobs={"everyday": "ls show", "describe": "owner property describe annotate link"},
    completions={"completions": "ref"},
)
