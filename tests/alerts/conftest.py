"""Receivers, and a lake that sends to them."""

import pytest

from kglake import Lake
from tests.alerts.receivers import Hooks, MailServer


@pytest.fixture
def hooks(monkeypatch):
    monkeypatch.setenv("KGLAKE_ALERT_SECONDS", "600")  # a try that timed out on a busy machine would be repeated
    with Hooks() as running:
        for name, value in running.variables("ops", "own", "team", "open", "slack", "teams").items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def mail(monkeypatch):
    with MailServer() as running:
        for name, value in running.variables.items():
            monkeypatch.setenv(name, value)
        yield running


@pytest.fixture
def lake(home, hooks, mail):
    with Lake.open(home, actor="ada") as opened:
        yield opened
