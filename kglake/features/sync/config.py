"""The config file: what is sent, and to which servers."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Annotated, Any, Literal, TypeAlias, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from kglake.entry_points import TARGETS
from kglake.errors import InvalidInputError, NotFoundError
from kglake.io.text import decode
from kglake.kernel.sections import Variable

System: TypeAlias = str  # the name of an exchange target
Kind: TypeAlias = Literal["file", "table", "field", "lineage"]
DEFAULT_CONFIG = "kglake-sync.yaml"
_LARGEST = 1 << 20
M = TypeVar("M", bound=BaseModel)


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


def _chosen(name: str, patterns: tuple[str, ...], *, is_path: bool = False) -> bool:
    """The last pattern that fits decides. A list of nothing but exclusions starts from everything."""
    for pattern in reversed(patterns):
        glob = pattern.removeprefix("!").strip("/" * is_path)
        if name == glob or fnmatchcase(name, glob):
            return pattern[:1] != "!"
        if is_path and (name.startswith(f"{glob}/") or fnmatchcase(name, f"{glob}/*")):
            return pattern[:1] != "!"
    return bool(patterns) and all(pattern[:1] == "!" for pattern in patterns)


class Selection(Section):
    """What is sent. Paths, tags and properties are globs, and one that starts with `!` excludes."""

    paths: tuple[str, ...] = ("*",)
    kinds: tuple[Kind, ...] = ("file", "table", "field", "lineage")
    tags: tuple[str, ...] = ("*",)
    properties: tuple[str, ...] = ("*",)

    def has_path(self, path: str) -> bool:
        return _chosen(path, self.paths, is_path=True)

    def has_tag(self, tag: str) -> bool:
        return _chosen(tag, self.tags)

    def has_property(self, key: str) -> bool:
        return _chosen(key, self.properties)


def _server_url(text: str) -> str:
    parts = urlsplit(text)
    if "@" in parts.netloc:
        raise ValueError("it must hold no credentials; name their variables in user_env and password_env")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.query or parts.fragment or parts.port == 0:
        raise ValueError("it must be a server's URL, such as https://catalog.example.org")
    return text.rstrip("/")


class RemoteConfig(Section):
    """A system's section of the file. Each system subclasses it to add its own keys.

    `name` sets this catalog's objects apart there. `send` takes the place of the file's own, for this system.
    """

    url: Annotated[str, AfterValidator(_server_url)] | None = None
    name: str = Field("kglake", min_length=1, max_length=100)
    user_env: Variable | None = None
    password_env: Variable | None = None
    token_env: Variable | None = None
    send: Selection = Field(default_factory=Selection)
    push: bool = True
    pull: bool = True
    batch: int = Field(1000, ge=1, le=10_000)
    timeout_seconds: float = Field(60, gt=0, le=86_400)
    retries: int = Field(6, ge=0, le=100)
    backoff_seconds: float = Field(0.5, ge=0, le=600)

    @property
    def has_feed(self) -> bool:
        """Whether it can be pulled from without a `url`."""
        return False


def validated(model: type[M], given: object, where: str) -> M:
    """The error never repeats a value, which could be a password in the wrong place."""
    try:
        return model.model_validate(given)
    except ValidationError as error:
        problems = [
            f"{'.'.join(map(str, each['loc'])) or 'it'}: "
            + (
                "there is no such key"
                if each["type"] == "extra_forbidden"
                else each["msg"].removeprefix("Value error, ")
            )
            for each in error.errors()[:10]
        ]
        raise InvalidInputError(f"{where} is not valid. {'; '.join(problems)}.") from None


class _File(Section):
    send: Selection = Field(default_factory=Selection)
    state: str | None = None
    systems: dict[str, dict[str, Any] | None]


def _file(given: object, where: str) -> _File:
    """The file has each target's section under its name, beside the keys that all share."""
    if isinstance(given, Mapping):
        sections = {key: value for key, value in given.items() if key in TARGETS}
        given = {"systems": sections, **{key: value for key, value in given.items() if key not in sections}}
    return validated(_File, given, where)


@dataclass(frozen=True)
class Config:
    """`state` is the folder for what pushes and pulls remember, by default beside the file."""

    where: str
    state: Path | None
    _file: _File

    @classmethod
    def read(cls, source: ConfigSource, *, optional: bool = False) -> Config:
        """From a mapping or a file: by default `KGLAKE_SYNC_CONFIG`, else `./kglake-sync.yaml`."""
        if isinstance(source, Config):
            return source
        if isinstance(source, Mapping):
            file = _file(source, "The config")
            return cls("The config", Path(file.state).expanduser() if file.state else None, file)
        named = source or os.environ.get("KGLAKE_SYNC_CONFIG")
        path = Path(named or DEFAULT_CONFIG).expanduser()
        if optional and not named and not path.exists():
            return cls("The config", None, _File(systems={}))
        file = _file(_yaml(path), str(path))
        return cls(str(path), path.parent / Path(file.state or f"{path.stem}.state").expanduser(), file)

    @property
    def systems(self) -> list[System]:
        """Those that have a URL or a feed."""
        sections = sorted(self._file.systems.items())
        return [system for system, section in sections if section and (section.get("url") or section.get("kafka"))]

    def section(self, system: System, model: type[M]) -> M:
        given = {"send": self._file.send, **(self._file.systems.get(system) or {})}
        return validated(model, given, f"{self.where}, under {system},")


ConfigSource: TypeAlias = str | os.PathLike[str] | Mapping[str, Any] | Config | None


def _yaml(path: Path) -> object:
    from kglake.io.yaml import load

    try:
        with path.open("rb") as file:
            data = file.read(_LARGEST + 1)
    except FileNotFoundError:
        raise NotFoundError(
            f"There is no config file {path}. Write one, with a line such as "
            "`atlas: {url: https://atlas.example.org}`, or name it with --config."
        ) from None
    except (OSError, ValueError) as error:
        raise InvalidInputError(f"{path} cannot be read: {error}.") from None
    if len(data) > _LARGEST:
        raise InvalidInputError(f"{path} is larger than 1 MB, which no config is.")
    return load(decode(data, str(path)), str(path)) or {}
