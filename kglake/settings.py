"""The core's limits and other settings, each with its default and help. A feature's are in its own folder."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import Field, dataclass, field, fields
from typing import Any, Self, TypeVar

from kglake.errors import InvalidInputError, LimitError

MEGABYTE = 1 << 20


def number_setting(default: float, description: str, least: float = 0.001) -> Any:
    return field(default=default, metadata={"help": description, "least": least})


def text_setting(default: str, description: str) -> Any:
    return field(default=default, metadata={"help": description})


@dataclass(frozen=True)
class SettingGroup:
    """Each field is a setting, made by `number_setting` or `text_setting`."""

    @classmethod
    def known(cls) -> dict[str, Field[Any]]:
        return {each.name: each for each in fields(cls) if "help" in each.metadata}

    @classmethod
    def among(cls, given: Mapping[str, float | str]) -> Self:
        known = cls.known()
        return cls(**{name: _parse(known[name], text) for name, text in given.items() if name in known})

    def passed(self, name: str, what: str) -> LimitError:
        """The refusal for going past the limit `name`. The last `{}` in `what` is for its value."""
        before, _, after = what.rpartition("{}")
        return LimitError(
            f"{before}{getattr(self, name):,.12g}{after}. To allow more, raise the setting {name} "
            f"(KGLAKE_{name.upper()}) where the catalog runs."
        )


def _parse(setting: Field[Any], text: float | str) -> float | str:
    if setting.type in ("str", str):
        return str(text)
    whole, least = setting.type in ("int", int), setting.metadata["least"]
    try:
        value = int(text) if whole else float(text)
    except ValueError:
        value = math.nan
    if not least <= value < 1e9:
        kind = "a whole number" if whole else "a number"
        raise InvalidInputError(f"The setting {setting.name} must be {kind} from {least:g} to 10^9, not {text!r}.")
    return value


G = TypeVar("G", bound=SettingGroup)


@dataclass(frozen=True)
class Settings(SettingGroup):
    query_seconds: float = number_setting(30, "Time for a query, or for finding what an update changes")
    query_memory_mb: float = number_setting(2048, "Memory of one query worker")
    query_text_mb: float = number_setting(16, "Size of the text of a query or update")
    query_depth: int = number_setting(200, "Nesting of brackets in a query or update", 1)
    query_workers: int = number_setting(4, "Queries that run at once; others wait their turn", 1)
    result_mb: float = number_setting(256, "Size of a query's result, or of what an update changes")
    result_hold_seconds: float = number_setting(
        10, "How long the server holds a result back before streaming it, so that a failure gets an error status", 0
    )
    load_mb: float = number_setting(1024, "Size of a request, and of the RDF in one load after decompression")
    load_memory_mb: float = number_setting(6000, "Memory that one load of RDF may need, by an estimate that errs high")
    load_depth: int = number_setting(200, "Nesting in an RDF/XML or JSON-LD document", 1)
    inference_triples: int = number_setting(
        1_000_000, "Triples that one commit may infer, beyond twice the number that it asserts", 0
    )
    inference_seconds: float = number_setting(120, "Time for the inference of one commit in one graph")
    validation_seconds: float = number_setting(30, "Time for checking a change against the schemas, or for `validate`")
    lock_seconds: float = number_setting(60, "How long to wait for another process that is using the home", 0)
    shutdown_seconds: float = number_setting(20, "How long a server that is told to stop lets its requests finish", 0)
    idle_seconds: float = number_setting(120, "How long the server keeps a connection that neither sends nor reads")
    file_mb: float = number_setting(5120, "Size of a managed file, and of all the files in one upload")
    download_batch_seconds: float = number_setting(
        5, "How long a server collects downloads before it records them. A crash loses those records", 0
    )
    views: int = number_setting(128, "Shared views that a tenant keeps ready, one for each set of rights", 1)
    sign_in_attempts: int = number_setting(5, "Failed sign-ins to one account before it has to wait", 1)
    sign_in_wait_seconds: float = number_setting(900, "How long a failed sign-in counts against its account")
    session_seconds: float = number_setting(43_200, "How long the token from a sign-in lasts")
    content_url: str = text_setting(
        "", "The fsspec folder that new content goes to, in place of `content/` in the home"
    )
    public_url: str = text_setting("", "Where others reach the server. Dumps and exports use IRIs under it")
    scheduler: str = text_setting("", "The Dask scheduler for scans and `organize`. A server uses no other")
    scheduler_seconds: float = number_setting(
        5, "How long to wait for a Dask scheduler to answer, or for it to have a worker"
    )
    groups: tuple[SettingGroup, ...] = ()
    tenant: str = ""  # whose they are, unless it is the default tenant

    def of(self, group: type[G]) -> G:
        """A feature's own settings."""
        return next((each for each in self.groups if isinstance(each, group)), group())
