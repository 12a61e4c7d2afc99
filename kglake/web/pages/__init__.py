"""The web application. Each module is one section, and calls the same `Lake` as any program does."""

from __future__ import annotations

from collections.abc import Callable

from flask import Flask

from kglake.access.rule import Role
from kglake.operation import Session
from kglake.web.pages import (
    admin,
    datapoints,
    files,
    frame,
    governing,
    history,
    home,
    lineage,
    querying,
    references,
    related,
    resource,
    runs,
    searching,
    signing_in,
    topics,
    tree,
    uploading,
    warehouses,
    zones,
)

SECTIONS = (
    history,
    home,
    lineage,
    querying,
    references,
    related,
    resource,
    runs,
    searching,
    signing_in,
    topics,
    tree,
    warehouses,
    files,
    uploading,
    datapoints,
    admin,
    governing,
    zones,
)


def install(app: Flask, session: Callable[[Role | None], Session]) -> None:
    frame.install(app, session, (section.pages for section in SECTIONS))
