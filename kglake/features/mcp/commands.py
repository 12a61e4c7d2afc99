"""The `mcp` command."""

from __future__ import annotations

from importlib.util import find_spec

import click

from kglake.cli.target import lake_command, open_lake
from kglake.errors import UnavailableError
from kglake.wording import install_advice


@lake_command("mcp")
@click.option("--write", is_flag=True, help="Also offer tools that edit descriptions, tags, owners and statuses.")
def mcp(write: bool) -> None:
    """Serve the catalog to an AI assistant, over MCP.

    The assistant's client starts this command, and talks to it on standard input and output. It acts as you, gets no
    cell values, and can only read unless you pass --write.
    """
    if not find_spec("mcp"):
        raise UnavailableError(f"`kglake mcp` needs an extra. {install_advice('mcp')}")
    from kglake.features.mcp.server import make_server, serve_stdio

    open_lake().close()  # a wrong flag or URL ends the command now, and not the first call
    serve_stdio(make_server(open_lake, may_write=write))
