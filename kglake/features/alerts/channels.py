"""Puts messages in the form of a webhook, an e-mail, Slack, Teams or Apprise, and hands them over.

Names and notes come from users. In each form they stay text, and cannot become a header, a mention or markup. That is
why Slack, Teams and e-mail do not go through Apprise, which turns `<!channel>` and `<at>` into mentions. Apprise also
tells why a message failed only in its log.
"""

from __future__ import annotations

import base64
import binascii
import hmac
import json
import os
import re
import smtplib
import socket
import ssl
import time
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from email.message import EmailMessage
from email.utils import formatdate
from itertools import accumulate
from typing import Any
from urllib.parse import parse_qs, unquote, urlsplit

import httpx

from kglake.errors import UnavailableError
from kglake.features.alerts.destinations import MAIL_ADDRESS, Destination
from kglake.features.alerts.messages import Message
from kglake.features.alerts.settings import AlertSettings
from kglake.io.http import address_of, connect, is_loopback
from kglake.wording import install_advice, some

# Slack takes 150 characters in a header and 3,000 in a section. Teams takes 28 KB in all, which these stay under.
_LONGEST_TITLE, _LONGEST_CHAT_TEXT, _LONGEST_LINK = 150, 2900, 2000
_LONGEST_LINE, _TITLES_IN_A_DIGEST = 900, 30
# Apprise's services each have a markup of their own, so what any of them reads as that is made a look-alike.
_DISARMED = str.maketrans("<>[]@`&", "‹›［］＠ˋ＆")


class DeliveryError(UnavailableError):
    """Its message is stored and shown, so it holds nothing of a URL or of the receiver's answer."""


class AddressError(DeliveryError):
    """The mail server works, and turned this message down."""


def _line(text: str, most: int = _LONGEST_LINE) -> str:
    line = " ".join("".join(each if each.isprintable() else " " for each in text[: most + 1]).split())
    return line[: most - 1] + "…" if len(text) > most else line


@dataclass(frozen=True)
class Letter:
    """One message, or a digest of several. Its `id` is the same each time that it is tried."""

    id: str
    messages: Sequence[Message]
    base_url: str

    @property
    def title(self) -> str:
        first, more = self.messages[0].title, len(self.messages) > 1
        return _line(f"{len(self.messages):,} alerts. {first}" if more else first, _LONGEST_TITLE)

    @property
    def link(self) -> str:
        """Empty if no server is known."""
        is_own = len(self.messages) == 1 and len(self.messages[0].link) <= _LONGEST_LINK
        return self.base_url and (self.messages[0].link if is_own else f"{self.base_url}/alerts")

    @property
    def lines(self) -> list[str]:
        it, rest = self.messages[0], len(self.messages) - _TITLES_IN_A_DIGEST
        if len(self.messages) > 1:
            lines = [each.title for each in self.messages[:_TITLES_IN_A_DIGEST]] + [f"And {rest:,} more"] * (rest > 0)
        else:
            label = "Was at risk" if it.ended else "Concerns" if it.kind == "review" else "At risk"
            lines = [f"{label}: {some(it.affected)}"] * bool(it.affected)
            lines = [*it.details[:1], *lines, *it.details[1:]]
            lines.append(
                f"Since {it.raised:%Y-%m-%d %H:%M}" + (f", until {it.ended:%Y-%m-%d %H:%M}" if it.ended else "")
            )
            lines[-1] += " UTC"
        return [*map(_line, lines), *["See `kglake alert ls`."] * (not self.link)]

    @property
    def chat_text(self) -> str:
        text = "\n".join(self.lines)
        return text if len(text) <= _LONGEST_CHAT_TEXT else text[:_LONGEST_CHAT_TEXT] + "…"


def _variable(name: str | None) -> str:
    if not (value := os.environ.get(name or "", "").strip()):
        raise DeliveryError(f"the environment variable {name} is not set where the catalog runs")
    return value


def _post(destination: Destination, body: bytes, headers: dict[str, str], seconds: float) -> None:
    if not (address := address_of(_variable(destination.url_env))):
        raise DeliveryError(f"the environment variable {destination.url_env} holds no http or https URL")
    headers = {"Content-Type": "application/json", "User-Agent": "kglake", **headers}
    try:
        with (
            connect(address, timeout=seconds) as http,
            http.stream("POST", address, content=body, headers=headers) as it,
        ):
            status = it.status_code
    except httpx.TimeoutException:
        raise DeliveryError(f"it did not answer within {seconds:g} s") from None
    except httpx.HTTPError as error:
        why = "its certificate is not trusted" if "CERTIFICATE" in str(error) else "it cannot be reached"
        raise DeliveryError(why) from None
    if not 200 <= status < 300:
        raise DeliveryError(f"it answered {status}" + ", and a redirect is never followed" * (300 <= status < 400))


def as_json(value: object) -> bytes:
    """As a webhook gets it."""
    return json.dumps(value, default=lambda it: it.isoformat() if isinstance(it, datetime) else vars(it)).encode()


def _signed(destination: Destination, id: str, body: bytes) -> dict[str, str]:
    """By Standard Webhooks 1.0, whose libraries then verify it."""
    secret, now = _variable(destination.secret_env), str(int(time.time()))
    key = os.fsencode(secret)
    if secret.startswith("whsec_"):
        try:
            key = base64.b64decode(key.removeprefix(b"whsec_") + b"==")
        except binascii.Error:
            raise DeliveryError(f"{destination.secret_env} starts with whsec_, but does not go on in base64") from None
    signature = base64.b64encode(hmac.digest(key, f"{id}.{now}.".encode() + body, "sha256")).decode()
    return {"webhook-id": id, "webhook-timestamp": now, "webhook-signature": f"v1,{signature}"}


def _for_slack(text: str, most: int) -> str:
    """Escaped as Slack asks for any text object, and then cut to fit. An emoji counts as two characters."""
    signs = [{"&": "&amp;", "<": "&lt;", ">": "&gt;"}.get(each, each) for each in text]
    ends = list(accumulate(len(each.encode("utf-16-le")) // 2 for each in signs))
    return "".join(signs if ends[-1] <= most else [*signs[: bisect_left(ends, most)], "…"])


def _slack(letter: Letter) -> dict[str, Any]:
    """Slack reads no formatting in `plain_text`. The top-level text is only for notifications."""

    def block(kind: str, text: str, form: str = "plain_text") -> dict[str, Any]:
        return {"type": kind, "text": {"type": form, "text": text, **({"emoji": False} if form != "mrkdwn" else {})}}

    title = _for_slack(letter.title, _LONGEST_TITLE)
    blocks = [block("header", title), block("section", _for_slack(letter.chat_text, _LONGEST_CHAT_TEXT))]
    if letter.link:
        blocks.append(block("section", f"<{_for_slack(letter.link, _LONGEST_CHAT_TEXT)}|Open in kglake>", "mrkdwn"))
    return {"text": title, "mrkdwn": False, "blocks": blocks}


def _teams(letter: Letter) -> dict[str, Any]:
    """An Adaptive Card for a Workflows webhook. A TextBlock would be read as Markdown, and a TextRun is not."""

    def block(text: str, **style: str) -> dict[str, Any]:
        text = re.sub(r"\{(?=\{)", "{ ", text)  # a card replaces {{DATE(…)}} and {{TIME(…)}}
        return {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text, **style}]}

    card = {
        "$schema": "http://adaptivecards.io/schemas/adaptive-card.json",
        "type": "AdaptiveCard",
        "version": "1.4",
        "body": [block(letter.title, weight="Bolder"), *map(block, letter.chat_text.split("\n"))],
        "actions": [{"type": "Action.OpenUrl", "title": "Open in kglake", "url": letter.link}] * bool(letter.link),
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}


def _apprise(destination: Destination, letter: Letter, seconds: float) -> None:
    try:
        import apprise
    except ImportError:
        raise DeliveryError(f"it needs the extra `apprise`. {install_advice('apprise')}".rstrip(".")) from None
    service: Any = apprise.Apprise.instantiate(_variable(destination.url_env))
    if not service:
        raise DeliveryError(f"the environment variable {destination.url_env} holds no URL that Apprise knows")
    service.redirects, service.socket_connect_timeout, service.socket_read_timeout = False, seconds, seconds
    body = f"{letter.chat_text.translate(_DISARMED)}\n{letter.link}".strip()
    services = apprise.Apprise(service)
    if not services.notify(body, letter.title.translate(_DISARMED), body_format=apprise.NotifyFormat.TEXT):
        raise DeliveryError("Apprise could not send it")


def _mail(settings: AlertSettings, address: str, letter: Letter) -> None:
    try:
        url = urlsplit(settings.smtp_url.strip())
        host, port = url.hostname, url.port or (465 if url.scheme == "smtps" else 587)
    except ValueError:
        host = None
    if not host or url.scheme not in ("smtp", "smtps"):
        raise DeliveryError("KGLAKE_SMTP_URL is not like smtp://user:password@host:587, with signs percent-encoded")
    if not MAIL_ADDRESS.fullmatch(sender := settings.mail_from.strip()):
        raise DeliveryError("KGLAKE_MAIL_FROM is not set to one e-mail address")
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Date"] = f"kglake <{sender}>", address, formatdate(usegmt=True)
    mail["Subject"] = letter.title.replace("=?", "= ?")  # or it would be decoded, and could hold a line break
    mail["Message-ID"], mail["Auto-Submitted"] = f"<{letter.id}@{sender.partition('@')[2]}>", "auto-generated"
    mail.set_content("\n".join([*letter.lines, *["", letter.link] * bool(letter.link)]), cte="quoted-printable")
    is_plain = url.scheme == "smtp" and parse_qs(url.query).get("starttls", ["no" * is_loopback(host)]) == ["no"]
    options: dict[str, Any] = {"local_hostname": socket.gethostname(), "timeout": settings.alert_seconds}
    try:
        if url.scheme == "smtps":
            server: smtplib.SMTP = smtplib.SMTP_SSL(host, port, context=ssl.create_default_context(), **options)
        else:
            server = smtplib.SMTP(host, port, **options)
        with closing(server):
            if url.scheme == "smtp" and not is_plain:
                server.starttls(context=ssl.create_default_context())
            if url.username:
                server.login(unquote(url.username), unquote(url.password or ""))
            server.send_message(mail, sender, [address])
            with suppress(OSError):  # it has been taken
                server.quit()
    except smtplib.SMTPRecipientsRefused as error:
        raise AddressError(f"the mail server refused the address, with {error.recipients[address][0]}") from None
    except smtplib.SMTPDataError as error:
        raise AddressError(f"the mail server refused the message, with {error.smtp_code}") from None
    except smtplib.SMTPResponseException as error:
        raise DeliveryError(f"the mail server refused the sender or its password, with {error.smtp_code}") from None
    except smtplib.SMTPNotSupportedError:
        raise DeliveryError("the mail server offers no STARTTLS, or no sign-in") from None
    except ssl.SSLCertVerificationError:
        raise DeliveryError("the mail server's certificate is not trusted") from None
    except (OSError, UnicodeError):
        raise DeliveryError("the mail server cannot be reached") from None


def send(settings: AlertSettings, destination: Destination, letter: Letter) -> None:
    """Raises `DeliveryError` unless the receiver has taken it."""
    if destination.kind == "email":
        _mail(settings, destination.address or "", letter)
    elif destination.kind == "apprise":
        _apprise(destination, letter, settings.alert_seconds)
    elif destination.kind == "webhook":
        body = as_json({"type": "kglake.alerts", "title": letter.title, "alerts": letter.messages})
        _post(destination, body, _signed(destination, letter.id, body), settings.alert_seconds)
    else:
        body = json.dumps((_slack if destination.kind == "slack" else _teams)(letter), ensure_ascii=False).encode()
        _post(destination, body, {}, settings.alert_seconds)
