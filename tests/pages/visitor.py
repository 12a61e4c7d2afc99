"""Uses the pages as a browser without JavaScript does."""

import html
import re
from html.parser import HTMLParser

import httpx


class _Forms(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.forms, self._open = [], None
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        found = dict(attributes)
        if tag == "form":
            self.forms.append((found.get("action"), {}))
        elif (
            tag in ("input", "textarea", "select") and "name" in found and found.get("type") not in ("file", "checkbox")
        ):
            self.forms[-1][1][found["name"]] = found.get("value", "") if tag != "select" else None
            self._open = tag, found["name"]
        elif tag == "option" and self._open and self._open[0] == "select":
            fields, name = self.forms[-1][1], self._open[1]
            if fields[name] is None or "selected" in found:
                fields[name] = found["value"]

    def handle_data(self, data):
        if self._open and self._open[0] == "textarea":
            self.forms[-1][1][self._open[1]] += re.sub(r"\r?\n", "\r\n", data.removeprefix("\n"))

    def handle_endtag(self, tag):
        if tag in ("textarea", "select"):
            self._open = None


class Visitor:
    def __init__(self, server, token=None, tenant=None):
        headers = {"Accept": "text/html"} | ({"Kglake-Tenant": tenant} if tenant else {})
        cookies = httpx.Cookies()
        if token:
            cookies.set("kglake_session", token, httpx.URL(server.url).host)
        self.http = httpx.Client(
            base_url=server.url,
            headers=headers,
            cookies=cookies,
            trust_env=False,
            follow_redirects=True,
            verify=False,
            timeout=120,
        )

    @classmethod
    def of(cls, team, name):
        return cls(team.server, team.tokens[name], team.tenant)

    def get(self, path, /, **arguments):
        return self.http.get(path, params=arguments or None)

    def follow(self, page, link):
        return self.get(html.unescape(re.search(f'href="([^"]+)">{link}<', page.text)[1]))

    def submit(self, page, do, values=(), files=None, **hidden):
        """Fills in a page's form, known by `do` or by its `hidden` fields, and leaves its other fields as they are."""
        action, fields = form_of(page, **(hidden or {"do": do}))
        return self.http.post(action, data=fields | {"do": do} | dict(values), files=files)


def form_of(page, **hidden):
    return next(form for form in _Forms(page.text).forms if hidden.items() <= form[1].items())


def offered(page):
    return {fields.get("do") for _, fields in _Forms(page.text).forms}


def text(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page.text)).split())


def error_at(page, name):
    found = re.search(rf'name="{name}"[^>]*aria-invalid.*?<small class="error">(.*?)</small>', page.text, re.DOTALL)
    return found and html.unescape(found[1])
