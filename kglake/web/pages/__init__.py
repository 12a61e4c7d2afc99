"""The web application. Each module is one section, and calls the same `Lake` as any program does."""

from __future__ import annotations

from collections.abc import Callable

from flask import Flask

from kglake.access.rule import Role
from kglake.features.accounts import admin_pages, pages, sign_in_page
from kglake.features.catalog import home_page, resource_page, tree_page
from kglake.features.datapoints import pages as datapoints
from kglake.features.history import pages as history
from kglake.features.lineage import pages as lineage
from kglake.features.lineage import run_pages
from kglake.features.search import pages as searching
from kglake.features.search import related_page
from kglake.features.sparql import pages as querying
from kglake.features.topics import pages as topics
from kglake.features.uploads import pages as files
from kglake.features.uploads import upload_page
from kglake.features.warehouse import pages as warehouses
from kglake.features.zones import pages as zones
from kglake.kernel.operation import Session
from kglake.web.pages import frame, references

SECTIONS = (
    history,
    home_page,
    lineage,
    querying,
    references,
    related_page,
    resource_page,
    run_pages,
    searching,
    sign_in_page,
    topics,
    tree_page,
    warehouses,
    files,
    upload_page,
    datapoints,
    pages,
    admin_pages,
    zones,
)


def install(app: Flask, session: Callable[[Role | None], Session]) -> None:
    frame.install(app, session, (section.pages for section in SECTIONS))
