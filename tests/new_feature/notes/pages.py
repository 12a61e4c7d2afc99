"""The page of notes, and their place on other pages."""

from kglake.web.hooks import CARDS, LINKS, Card, Link, section
from kglake.web.pages.frame import lake, page

pages = section("notes")


@pages.get("/notes")
def notes():
    return page("notes.html", notes=lake().notes.ls())


LINKS["menu.manage"].append(Link(45, "/notes", "Notes", hint="What people noted about tables"))
LINKS["resource.tabs"].append(Link(40, "notes", "All notes", lambda _, at: not at))
CARDS["resource.tabs.notes"].append(Card(10, "note_list.html", lambda _: {"notes": lake().notes.ls()}))
CARDS["home.side"].append(Card(20, "note_list.html", lambda: {"notes": lake().notes.ls()}))
