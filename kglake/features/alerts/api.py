"""`lake.alerts`, `lake.follows` and `lake.destinations`."""

from __future__ import annotations

from kglake.features.alerts.alerts import list_alerts
from kglake.features.alerts.courier import send_alerts, try_destination
from kglake.features.alerts.destinations import list_destinations, remove_destination, set_destination
from kglake.features.alerts.follows import add_follow, list_follows, remove_follow
from kglake.kernel.calls import Calls, forward, listing


class Alerts(Calls, under="alerts"):
    ls = listing(list_alerts)
    send = forward(send_alerts)


class Follows(Calls, under="follows"):
    add = forward(add_follow)
    remove = forward(remove_follow)
    ls = listing(list_follows)


class Destinations(Calls, under="destinations"):
    set = forward(set_destination)
    remove = forward(remove_destination)
    test = forward(try_destination)
    ls = forward(list_destinations)
