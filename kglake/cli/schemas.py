"""The commands for metadata schemas."""

from __future__ import annotations

import click

COMMANDS: tuple[click.Command, ...] = ()
