"""What exchange with Atlas and with Collibra shares. `connector.py` says what a system has to provide."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"rounds": "push pull sync"},
    values={"imports": "ImportReport", "push": "PushReport", "reader": "ExportReport", "rounds": "SyncReport"},
    commands={"commands": "export import push pull sync"},
    sections={"sections": "sync"},
    jobs={"exchange": "push pull sync"},
)
