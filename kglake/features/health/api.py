"""`lake.health` and `lake.findings`."""

from __future__ import annotations

from kglake.features.health.findings import accept, acknowledge, list_findings, mute, unmute
from kglake.features.health.states import health
from kglake.kernel.calls import Calls, forward, listing


class HealthCalls(Calls):
    health = forward(health)


class Findings(Calls, under="findings"):
    ls = listing(list_findings)
    acknowledge = forward(acknowledge)
    mute = forward(mute)
    unmute = forward(unmute)
    accept = forward(accept)
