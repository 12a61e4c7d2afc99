"""History at work: past states, differences, revert, the change feed and purge."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "history changes diff revert feed purge"},
    values={
        "changes": "Change",
        "diff": "Diff Statement",
        "feed": "Event Feed",
        "history": "Commit CommitPage",
        "purge": "PurgeReport",
    },
    commands={"commands": "history diff revert feed purge"},
    pages=["editor_page", "pages"],
    jobs={"history": "history diff revert feed purge"},
)
