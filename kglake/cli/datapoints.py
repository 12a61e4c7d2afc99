"""The commands for data points."""

from __future__ import annotations

import click

COMMANDS: tuple[click.Command, ...] = ()
