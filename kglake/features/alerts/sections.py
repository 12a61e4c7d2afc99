"""The sections `follows` and `alerts` of `kglake.yaml`. The second also sends what waits, at the end of each round."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import asdict

from kglake.errors import NotFoundError
from kglake.features.alerts.courier import send_alerts
from kglake.features.alerts.destinations import (
    Destination,
    DestinationKind,
    cleaned,
    list_destinations,
    remove_destination,
    set_destination,
)
from kglake.features.alerts.follows import Follow, add_follow, list_follows, remove_follow
from kglake.kernel.operation import Outcome, gather
from kglake.kernel.sections import Applied, Entry, Section, Text, Texts, Variable, named_entries
from kglake.wording import count


class FollowEntry(Entry):
    refs: Texts = ()
    """Tables, fields and folders."""
    tags: Texts = ()


class FollowSection(Section, key="follows"):
    """What accounts, groups and other names follow, so that they get its alerts."""

    model = named_entries(FollowEntry, "refs")
    order = 97
    names_resources = True

    def _follows(self) -> dict[str, Follow]:
        return {str(each): each for each in gather(lambda cursor, limit: self.run(list_follows, cursor, limit))}

    def present(self) -> Collection[str]:
        return self._follows()

    def apply(self, key: str, entry: FollowEntry) -> Applied:
        wanted = [*((ref, None) for ref in entry.refs), *((None, tag) for tag in entry.tags)]
        # All are tried first: one that a failing entry had stored would pass for made by hand.
        done = [self.run(add_follow, ref, tag=tag, follower=key, dry_run=True) for ref, tag in wanted]
        if not self.dry_run and any(each.is_changed for each in done):
            done = [self.run(add_follow, ref, tag=tag, follower=key) for ref, tag in wanted]
        return Applied(
            has_changes=any(each.is_changed for each in done),
            commit=next(filter(None, (each.commit for each in reversed(done))), None),
            warnings=tuple(dict.fromkeys(it for each in done for it in each.warnings)),
            holds=tuple(dict.fromkeys(str(each.follow) for each in done)),
        )

    def remove(self, thing: str) -> Applied:
        if not (follow := self._follows().get(thing)):
            raise NotFoundError(thing)
        ref, tag = (None, follow.name) if follow.kind == "tag" else (follow.name, None)
        done = self.run(remove_follow, ref, tag=tag, follower=follow.follower, dry_run=self.dry_run)
        return Applied(True, done.commit)


class DestinationEntry(Entry):
    kind: DestinationKind
    recipient: Text | None = None
    """The owner or follower whose alerts it gets. Without one it gets all."""
    everything: bool = False
    """Whether it gets all that the recipient may see, and not only the recipient's own."""
    url_env: Variable | None = None
    """The environment variable that has the URL."""
    secret_env: Variable | None = None
    """The environment variable that has the secret which signs a webhook."""
    address: Text | None = None
    """The address, for the kind email."""


class AlertSection(Section, key="alerts"):
    """Where alerts go, by a name for each destination. What waits is sent even without this section."""

    model = dict[Text, DestinationEntry]
    order = 98

    def present(self) -> Collection[str]:
        return [each.name for each in self.run(list_destinations)]

    def apply(self, key: str, entry: DestinationEntry) -> Applied:
        wanted = cleaned(Destination(key, **entry.model_dump()))
        if wanted in self.run(list_destinations):  # an admin may then apply the file, though not change this
            return Applied(holds=(wanted.name,))

        def store(dry_run: bool) -> Outcome:
            return self.run(set_destination, **asdict(wanted), dry_run=dry_run)

        return self.replacing(wanted.name, store)

    def remove(self, thing: str) -> Applied:
        return Applied.of(self.run(remove_destination, thing, dry_run=self.dry_run))

    def finish(self, value: object) -> Applied | None:
        if self.dry_run:
            return None
        done = self.run(send_alerts)
        if not (done.raised or done.sent or done.errors or done.warnings):
            return None
        detail = f"{count(done.raised, 'new alert')}, {count(done.sent, 'message')} sent"
        return Applied(bool(done.raised or done.sent), detail=detail, warnings=done.warnings, errors=done.errors)
