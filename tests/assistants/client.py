"""The MCP SDK's own client, for tests that are not async."""

import re
from contextlib import contextmanager

from anyio.from_thread import start_blocking_portal
from mcp import Client, types

from kglake import Lake
from kglake.features.mcp.server import make_server


class Assistant:
    """`assistant.show(ref="…")` gives a tool's text, and `assistant.refused("show", …)` that of its error."""

    def __init__(self, portal, client):
        self.portal, self.client = portal, client

    def call(self, tool, /, **arguments):
        result = self.portal.call(self.client.call_tool, tool, arguments)
        (content,) = result.content
        assert len(content.text) <= 4000
        return bool(result.is_error), content.text

    def refused(self, tool, /, **arguments):
        is_error, text = self.call(tool, **arguments)
        assert is_error, text
        return text

    def __getattr__(self, tool):
        def answer(**arguments):
            is_error, text = self.call(tool, **arguments)
            assert not is_error, text
            return text

        return answer

    def pages(self, tool, /, **arguments):
        found = [self.call(tool, **arguments)[1]]
        while more := re.search(r"\nINCOMPLETE: .* start=(\d+)\.$", found[-1]):
            found.append(self.call(tool, **arguments, start=int(more[1]))[1])
        return found

    def tools(self):
        return {each.name: each for each in self.portal.call(self.client.list_tools).tools}


def rows(*pages):
    return [line[2:] for page in pages for line in page.split("\n") if line.startswith("- ")]


@contextmanager
def connected(server, name="test-client", **options):
    client = Client(server, client_info=types.Implementation(name=name, version="1"), **options)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield Assistant(portal, client)


@contextmanager
def assistant_of(place, *, write=False, name="test-client", **caller):
    """In this process, on a home or on the server at a URL."""
    lakes = []

    def open_lake(assistant):
        lakes.append((Lake.connect if isinstance(place, str) else Lake.open)(place, assistant=assistant, **caller))
        return lakes[-1]

    try:
        with connected(make_server(open_lake, may_write=write), name) as assistant:
            yield assistant
    finally:
        for each in lakes:
            each.close()
