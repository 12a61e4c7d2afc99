"""What an exchange target, in the entry point group `kglake.targets`, takes and gives."""

from kglake.features.sync.batches import Batch, Flow, Incoming
from kglake.features.sync.config import RemoteConfig
from kglake.features.sync.connector import Change, Connector, Failures, Target
from kglake.features.sync.items import Item
from kglake.features.sync.state import State
from kglake.io.http import Client

__all__ = [
    "Batch", "Change", "Client", "Connector", "Failures", "Flow", "Incoming", "Item", "RemoteConfig", "State", "Target",
]  # fmt: skip
