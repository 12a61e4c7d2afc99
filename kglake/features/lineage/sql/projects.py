"""Knows a script by its path within its project, so that two checkouts of it are one pipeline."""

from __future__ import annotations

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable, Set
from functools import cache, cached_property
from pathlib import Path

from kglake.model.labels import LONGEST_LABEL, label_of
from kglake.model.plans import pipeline_iri
from kglake.store.documents import Document
from kglake.store.terms import Term, literal, text_of
from kglake.store.view import View
from kglake.store.vocabulary import KGL, ORIGIN, RDF

_ROOT = "/./"  # in a file's name, where its project begins
_MARKS = (".git", ".hg", ".svn", "dbt_project.yml", "pyproject.toml")


def in_projects(documents: Iterable[Document], given: Iterable[object]) -> list[Document]:
    """Mark where each file's project begins. Outside any project, that is above the folder that was `given`."""
    paths = {Path(os.path.abspath(os.path.expanduser(each))) for each in given if isinstance(each, str | os.PathLike)}
    has = cache(lambda folder, mark: folder != Path.home() and os.path.lexists(folder / mark))

    def marked(document: Document) -> Document:
        file = Path(document.name)
        folder = next((each for each in reversed(file.parents) if each in paths), None)
        if not folder and file not in paths:  # a stream
            return document
        roots = (each for mark in _MARKS for each in file.parents if has(each, mark))
        root = next(roots, (folder or file.parent).parent)
        return Document(f"{root.as_posix().rstrip('/')}{_ROOT}{file.relative_to(root).as_posix()}", document.content)

    return list(map(marked, documents))


def located(file: str) -> str:
    return file.replace(_ROOT, "/")


def place_of(file: str) -> Term:
    """A digest, since the folders above a project are not for all who see its lineage."""
    return literal(hashlib.sha256(located(file).encode(errors="replace")).hexdigest()[:24])


def origin_of(pipeline: Term) -> Term:
    """What asserts a script's types, comments and keys."""
    return ORIGIN[f"sql-{hashlib.sha256(pipeline.encode()).hexdigest()[:24]}"]


class Pipelines:
    """Two projects can each have an `etl/load.sql`. Those that write no table in common are kept apart."""

    def __init__(self, view: View, namespace: str) -> None:
        self._view, self._namespace, self._taken = view, namespace, set[str]()

    @cached_property
    def _by_file_name(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for each in sorted(self._view.subjects(KGL.namespace, literal(self._namespace))):
            if self._view.has(each, RDF.type, KGL.Pipeline):
                label = label_of(self._view, each)
                found[label.rpartition("/")[2]].append(label)
        return found

    def _iri(self, name: str) -> Term:
        return pipeline_iri(name, self._namespace)

    def _written(self, name: str) -> set[Term]:
        view, pipeline = self._view, self._iri(name)
        steps = (step for plan in view.objects(pipeline, KGL.followed) for step in view.subjects(KGL.inPlan, plan))
        declared = {quad[0] for quad in view.match(g=origin_of(pipeline))}
        return declared.union(*(view.objects(step, KGL.output) for step in steps))

    def name(self, file: str, written: Set[Term]) -> str:
        """`written` are the tables of the catalog that it writes."""
        whole, within = located(file)[-LONGEST_LABEL:], file.rpartition(_ROOT)[2][-LONGEST_LABEL:]
        known = self._by_file_name.get(within.rpartition("/")[2], [])
        free, place = [each for each in known if each not in self._taken], text_of(place_of(file))
        here = (it for it in free if it == whole or self._view.has(self._iri(it), KGL.scriptPlace, literal(place)))
        alike = (it for it in free if it == within or (it.startswith("/") and it.endswith(f"/{within}")))
        found = next(here, None) or next((each for each in alike if written & self._written(each)), None)
        name = found or (whole if within in known or within in self._taken else within)
        self._taken.add(name)
        return name
