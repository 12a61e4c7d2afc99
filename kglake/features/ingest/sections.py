"""The section `sources` of `kglake.yaml`.

A source that leaves the file is retired and not erased, so that a half-saved file loses nothing that people said.
"""

from __future__ import annotations

import json
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self, TypeAlias, get_type_hints
from urllib.parse import quote

from pydantic import create_model, field_validator, model_validator

from kglake.entry_points import FORMATS
from kglake.errors import ConflictError, InvalidInputError, KglakeError
from kglake.features.ingest.forget import withdraw_source
from kglake.features.ingest.records import IngestReport
from kglake.features.ingest.rename import rename
from kglake.features.ingest.scanner import Scanner
from kglake.features.ingest.source_states import list_sources
from kglake.kernel.sections import Applied, Entry, Section, Text, Texts, TimedEntry, Variable, named_entries
from kglake.model.sources import Source
from kglake.sources import schemes
from kglake.sources.databases import urls
from kglake.sources.files.formats import extension
from kglake.sources.files.options import ReadOptions
from kglake.wording import count

# An exclude as (None, "exclude", glob), or a reading option as (the glob that it is for, its name, its value).
Option: TypeAlias = tuple[Any, ...]
_SECRET_IN_QUERY = re.compile(r"(?i)://.*[?&;](?:\w*(?:password|secret|token)|sig)=")
_USER = re.compile(r"^([^/]+://[^/:]+)@(?=[^@]*$)")
_RELATIVE_DATABASE = re.compile(r"(?i)^((?:sqlite|duckdb)(?:\+\w+)?:///)(?=[^/~?:])")
_DATABASE_FILES = {"sqlite": "sqlite", "sqlite3": "sqlite", "duckdb": "duckdb"}
_NO_DATA = re.compile(r"(?i)(readme|license|requirements|changelog|package|tsconfig|glossary|kglake)\b.*")


class _Checked(Entry):
    def reading(self) -> ReadOptions:
        return ReadOptions(**{each.name: getattr(self, each.name) for each in fields(ReadOptions)})

    @model_validator(mode="after")
    def _can_be_read_with(self) -> Self:
        try:
            self.reading()
        except InvalidInputError as error:
            raise ValueError(re.sub(r"--([a-z-]+)", lambda it: it[1].replace("-", "_"), str(error))) from None
        return self


def _reading_keys() -> dict[str, Any]:
    """Those of `ReadOptions`, which are the flags of `kglake ingest`."""
    types = get_type_hints(ReadOptions)
    return {name: (Texts | None if kind == tuple[str, ...] | None else kind, None) for name, kind in types.items()}


_Reading: Any = create_model("Reading", __base__=_Checked, **_reading_keys())


class _Source(_Reading, TimedEntry):  # type: ignore[misc]
    location: Text | None = None
    """A file, a folder, or the URL of a bucket or a database, without a password."""
    location_env: Variable | None = None
    """In place of `location`: the environment variable that has the whole URL."""
    password_env: Variable | None = None
    """The environment variable that has the password of the URL's user."""
    exclude: Texts = ()
    """Globs of the paths to leave out."""
    options: tuple[_Reading, ...] = ()
    """Reading options for some files, each with the glob `match`."""
    scheduler: Text | None = None
    """The address of a Dask cluster that reads the files."""

    @field_validator("location")
    @classmethod
    def _has_no_secret(cls, text: str | None) -> str | None:
        if text and re.search(r"\$\{|^\$[A-Z_]|:\$[A-Z_]|\{\{", text):
            raise ValueError("variables are not filled in. Name one in password_env, or in location_env for all of it")
        if text and _has_secret(text):
            raise ValueError("it must hold no secret. Name its variable in password_env, or the URL's in location_env")
        return text

    @model_validator(mode="after")
    def _has_one_location(self) -> Self:
        if (self.location is None) == (self.location_env is None):
            raise ValueError("it needs either `location` or `location_env`")
        if self.password_env and self.location and not _USER.match(self.location):
            raise ValueError("password_env needs a location with a user, such as postgresql://reader@db/shop")
        return self


def _has_secret(url: str) -> bool:
    if not schemes.is_database(url):
        return schemes.without_password(url) != url or bool(_SECRET_IN_QUERY.search(url))
    try:
        parsed = urls.parse(url)
    except InvalidInputError as error:
        raise ValueError(str(error)) from None
    return bool(parsed.password or parsed.secret_options)


def _flat(exclude: Iterable[str], options: Iterable[ReadOptions]) -> list[Option]:
    given = [(each.match, name, value) for each in options for name, value in vars(each).items()]
    return [(None, "exclude", each) for each in exclude] + [
        it for it in given if it[1] != "match" and it[2] is not None
    ]


def _unflat(flat: Sequence[Option]) -> tuple[list[str], list[ReadOptions]]:
    options = [ReadOptions(match, **{name: value}) for match, name, value in flat if name != "exclude"]
    return [value for _, name, value in flat if name == "exclude"], options


def _summary(report: IngestReport) -> str:
    changes = {key: len(getattr(report, key)) for key in ("added", "changed", "moved", "removed")}
    parts = [f"{number:,} {key}" for key, number in changes.items() if number]
    parts += [count(len(report.field_changes), "field change")] * bool(report.field_changes)
    return "; ".join(filter(None, [count(report.tables, "table"), ", ".join(parts)]))


class Sources(Section, key="sources"):
    """Files, folders, buckets and databases, by the names that their paths start with."""

    model = named_entries(_Source, "location")
    order = 30

    @cached_property
    def _known(self) -> dict[str, Source]:
        return {each.name: each for each in self.run(list_sources)}

    def present(self) -> Collection[str]:
        return self._known

    def apply(self, key: str, entry: _Source) -> Applied:
        context, url = self.context, self._url(entry)
        name = key if key in self._known else self._former_name(schemes.locate(url)) or key
        wanted = _flat(entry.exclude, [each.reading() for each in (entry, *entry.options)])
        others = self._options_of_others(name)

        def scan(source: str) -> IngestReport:
            return Scanner.at_caller(context.connection, None, entry.scheduler).ingest(
                url, source, None, *_unflat(others + wanted), reset_options=True, force=context.force,
                dry_run=self.dry_run, may_move=name in context.held and name not in context.held_elsewhere,
            )  # fmt: skip

        report = scan(name)
        warnings = *report.warnings, *(f"Not read: {each}" for each in report.errors)
        note = json.dumps([each for each in wanted if each not in others])
        result = Applied(report.has_changes, report.commit, _summary(report), warnings, note=note)
        if name == key:
            return result
        renamed = self.run(rename, name, key, dry_run=self.dry_run)
        if schemes.is_database(url) and not self.dry_run:
            with suppress(KglakeError):  # the rename must be reported even so
                scan(key)  # which gives the pipelines of its views their new names
        detail, warnings = f"was {name}; {result.detail}", (*warnings, *renamed.warnings)
        return replace(result, has_changes=True, commit=renamed.commit, detail=detail, warnings=warnings, was=name)

    def remove(self, thing: str) -> Applied:
        outcome = self.run(withdraw_source, thing, self.dry_run)
        return Applied.of(outcome, "what people said of it comes back with it")

    def _url(self, entry: _Source) -> str:
        url = entry.location or self.secret(entry.location_env or "")
        if entry.password_env:
            password = quote(self.secret(entry.password_env), safe="", errors="surrogateescape")
            url, found = _USER.subn(lambda it: f"{it[1]}:{password}@", url)
            if not found:
                raise InvalidInputError(
                    f"password_env needs a URL with a user and no password in {entry.location_env}."
                )
        if "://" in url or url.startswith("file:"):
            return _RELATIVE_DATABASE.sub(lambda it: f"{it[1]}{quote(os.fsencode(self.context.folder))}/", url)
        return os.path.abspath(self.context.folder / os.path.expanduser(url))

    def _former_name(self, location: str) -> str | None:
        """A second copy of a source would lack its tags, and make every name in SQL ambiguous."""
        context = self.context
        there = [name for name, it in self._known.items() if schemes.is_same_place(it.location, location)]
        for name in (each for each in there if each not in context.listed and each not in context.held_elsewhere):
            if name in context.held:
                return name
            if not context.force:
                raise ConflictError(
                    f"The catalog has this location as the source {name}. Use that name here, or change it with "
                    "`kglake rename`. To catalog it twice, pass --force."
                )
        return None

    def _options_of_others(self, name: str) -> list[Option]:
        """What the source remembers and this file did not give it, such as an exclude that a person added."""
        source, held = self._known.get(name), self.context.held.get(name)
        own = json.loads(held.note or "[]") if held else []
        stored = _flat(source.exclude, source.options) if source else []
        return [each for each in stored if json.loads(json.dumps(each)) not in own]

    @classmethod
    def draft(cls, folder: Path, files: Sequence[Path]) -> object:
        """Each file or folder at the top that has data. A dbt project's own files are none, but for its databases."""
        projects = [each.parent for each in files if each.name == "dbt_project.yml"]
        found = defaultdict[str, dict[str, None]](dict)
        for file in (each for each in files if not _NO_DATA.fullmatch(each.name)):
            project = next((each for each in projects if file.is_relative_to(each)), None)
            scheme = _DATABASE_FILES.get(extension(file.name)) or _database_kind(folder / file)
            if scheme and (project or len(file.parts) == 1):
                found[file.stem][f"{scheme}:///{quote(os.fsencode(file))}"] = None
            elif scheme or extension(file.name) in FORMATS:
                if project and file.relative_to(project).parts[0] in ("target", "logs"):
                    continue
                holds_project = any(each.parts[:1] == file.parts[:1] for each in projects)
                top = Path(*file.parts[: len((project or file.parent).parts) + 1 if holds_project else 1])
                found[top.name][top.as_posix()] = None
        return {
            (name.lstrip("@") or "source") + (f"-{number}" if number > 1 else ""): location
            for name, locations in found.items()
            for number, location in enumerate(locations, 1)
        }


def _database_kind(path: Path) -> str | None:
    """The extension `.db` is used by both."""
    if path.suffix.lower() != ".db" or not (path.is_file() and os.access(path, os.R_OK)):
        return None
    with path.open("rb") as file:
        start = file.read(16)
    return "sqlite" if start == b"SQLite format 3\0" else "duckdb" if start[8:12] == b"DUCK" else None
