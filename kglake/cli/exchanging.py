"""The commands for other systems' formats."""

from __future__ import annotations

import click

COMMANDS: tuple[click.Command, ...] = ()
