"""A real Chromium, whose pages may log no error."""

from urllib.parse import quote

import pytest
from playwright.sync_api import expect, sync_playwright

from kglake.kernel.actors import name_actor
from tests.programs import program

_QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
expect.set_options(timeout=60_000)  # a busy machine can take longer than the usual 5 s


@pytest.fixture(scope="module")
def browser():
    path = program("Chromium", "chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=_QUIET)


@pytest.fixture
def visit(browser):
    """Opens a page of a server in a browser profile of its own, signed in if it is given a token.

    Unless it `is_new`, the browser has been asked who is editing, and kept the name that the server offered.
    """
    contexts, errors = [], []

    def note(message):
        # A refusal's status is logged for the page itself, and is no fault of the page.
        is_status = "status of 4" in message.text and "/static/" not in message.location["url"]
        if message.type == "error" and not is_status:
            errors.append(message.text)

    def open_page(server, path="/", token=None, is_new=False, **options):
        contexts.append(context := browser.new_context(base_url=server.url, **options))
        if token:
            context.add_cookies([{"name": "kglake_session", "value": token, "url": server.url}])
        elif not is_new:
            context.add_cookies([{"name": "kglake_actor", "value": quote(name_actor(None)), "url": server.url}])
        page = context.new_page()
        page.on("console", note)
        page.on("pageerror", lambda error: errors.append(str(error)))
        page.on("dialog", lambda it: it.accept() if it.type == "confirm" else (errors.append(it.message), it.dismiss()))
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not errors
