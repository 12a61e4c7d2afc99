"""The commands `alert`, `follow` and `destination`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kglake.cli.output import print_json, print_rows, print_table, remark, report, say, warn
from kglake.cli.target import lake_command, lake_group, open_lake
from kglake.wording import count, some

if TYPE_CHECKING:
    from kglake.features.alerts.alerts import Alert

alert = lake_group("alert", help="List alerts, and send those that wait.")
follow = lake_group("follow", help="Get the alerts of a table, a folder or a tag.")
destination = lake_group("destination", help="Say where alerts go: webhooks, Slack, Teams and mailboxes.")

_OFF = "Alerts are off. Set KGLAKE_SMTP_URL, or add a destination with `kglake destination set`."
_tag_option = click.option("--tag", metavar="TAG", help="A tag, in place of a REF.")
_follower_option = click.option("--follower", metavar="NAME", help="An account, a group or a name. [default: you]")


def _print_alert(it: Alert) -> None:
    say(f"{it.raised:%Y-%m-%d %H:%M}  {it.title}")
    rows = [*(("", each) for each in it.details[:3]), *[("affects", some(it.affected, 10))] * bool(it.affected)]
    for each in it.deliveries:
        whom = " via ".join(dict.fromkeys(filter(None, (each.recipient, each.via)))) or "others"
        rows.append((each.state, whom + f": {each.problem}" * bool(each.problem)))
    print_table(None, rows + [("not sent", "it has no owner and no follower")] * (not it.deliveries), "  ")


@lake_command("ls", alert)
@click.option("--unsent", is_flag=True, help="Only those that wait, or that reached nobody.")
@click.option("--limit", type=click.IntRange(1), default=50, show_default=True, help="The most to list.")
def list_alerts(unsent: bool, limit: int, as_json: bool) -> None:
    """List alerts, newest first, with who was told."""
    found = open_lake().alerts.ls(unsent, limit=limit)
    if as_json:
        print_json(found)
    elif not found:
        remark("There are no alerts to list.")
    for each in () if as_json else found:
        _print_alert(each)


@lake_command("send", alert)
def send(as_json: bool) -> None:
    """Look for new alerts, and send all that waits.

    A server does so by itself, and so does `apply`. It exits with 1 if a destination or the mail server fails.
    """
    done = open_lake().alerts.send()
    warn([*done.warnings, *[_OFF] * (not done.is_on)])
    report(done, as_json, f"{count(done.raised, 'new alert')}, {count(done.sent, 'message')} sent.")
    if done.errors:
        raise click.ClickException("\n".join(done.errors))


@lake_command("add", follow)
@_tag_option
@_follower_option
def add_follow(ref: str | None, tag: str | None, follower: str | None, as_json: bool) -> None:
    """Follow a table, a field, all in a folder, or all that has a tag."""
    done = open_lake().follows.add(ref, tag=tag, follower=follower)
    warn(done.warnings)
    report(done, as_json, f"{done.follow}{' already' * (not done.is_changed)}.")


@lake_command("remove", follow)
@_tag_option
@_follower_option
def remove_follow(ref: str | None, tag: str | None, follower: str | None, as_json: bool) -> None:
    """Stop following something."""
    done = open_lake().follows.remove(ref, tag=tag, follower=follower)
    report(done, as_json, f"{done.follow.follower} no longer follows {done.follow.name}.")


@lake_command("ls", follow)
def list_follows(as_json: bool) -> None:
    """List what you follow, or for an admin what everyone does."""
    print_rows(
        open_lake().follows.ls(), as_json, ("follower", "kind", "name"), lambda it: (it.follower, it.kind, it.name)
    )


@lake_command("set", destination)
@click.argument("name")
@click.argument("kind", type=click.Choice(["webhook", "email", "slack", "teams", "apprise"], case_sensitive=False))
@click.option("--recipient", metavar="NAME", help="The owner or follower whose alerts it gets. [default: all alerts]")
@click.option("--everything", is_flag=True, help="All alerts that the recipient may see, and not only its own.")
@click.option("--url-env", metavar="VARIABLE", help="The environment variable that has the URL.")
@click.option("--secret-env", metavar="VARIABLE", help="The one that has the secret which signs a webhook.")
@click.option("--address", metavar="ADDRESS", help="The address, for email.")
def set_destination(name: str, kind: Any, as_json: bool, **options: Any) -> None:
    """Add or change a destination.

    Its URL and secret are read from the environment of the process that sends, and are never stored.
    """
    done = open_lake().destinations.set(name, kind, **options)
    warn(done.warnings)
    report(done, as_json, f"Set {name}. Try it with `kglake destination test`." if done.commit else "Nothing changed.")


@lake_command("remove", destination)
def remove_destination(name: str, as_json: bool) -> None:
    """Stop sending to a destination."""
    report(open_lake().destinations.remove(name), as_json, f"Removed {name}.")


@lake_command("test", destination)
def try_destination(name: str, as_json: bool) -> None:
    """Send a destination a test message."""
    report(open_lake().destinations.test(name), as_json, f"{name} took the message.")


@lake_command("ls", destination)
def list_destinations(as_json: bool) -> None:
    """List the destinations."""
    print_rows(
        open_lake().destinations.ls(),
        as_json,
        ("destination", "kind", "recipient", "gets", "at"),
        lambda it: (it.name, it.kind, it.recipient, "all" if it.everything else "own", it.address or f"${it.url_env}"),
    )
