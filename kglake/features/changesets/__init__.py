"""Changesets: reading them, applying each once, and making them."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "changesets.*"},
    values={
        "apply": "AppliedChangeset ChangesetReport",
        "diff": "ChangesetDiff",
        "lines": "RejectedLine",
        "memory": "ChangesetRecord",
    },
    settings={"settings": "endpoint_seconds endpoint_mb source_endpoints"},
    commands={"commands": "changeset"},
    jobs={"rdf": "changeset"},
)
