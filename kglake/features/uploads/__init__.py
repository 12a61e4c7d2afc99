"""Managed files: their content, their records, and the directories that hold them."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "users.clear files.* directories.* quotas.*"},
    values={
        "directories": "Directory",
        "quotas": "Quota",
        "records": "File",
        "replication": "Replication",
        "uploads": "Transfer",
        "usage": "FileOperation Statistics Tally",
    },
    commands={"commands": "file", "directory_commands": "directory quota"},
    pages=["admin_pages", "pages"],
    jobs={"data": "file directory quota"},
)
