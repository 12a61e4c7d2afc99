"""How a feature adds a section to `kglake.yaml`. `kglake apply` runs the sections, and names none of them."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, ClassVar, Protocol, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from kglake.errors import ConflictError, InvalidInputError
from kglake.kernel.calls import Connection
from kglake.kernel.operation import Outcome, Runner

T = TypeVar("T")

SECTIONS: dict[str, type[Section]] = {}
_UNITS = {"s sec second": 1, "m min minute": 60, "h hr hour": 3600, "d day": 86_400, "w week": 604_800}


def _seconds(given: object) -> float:
    if found := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]{1,9})?) ?([a-z]*)", str(given).strip().lower()):
        unit = found[2] or "s"
        for names, seconds in _UNITS.items():
            if any(unit == name or (len(name) > 1 and unit == f"{name}s") for name in names.split()):
                return float(found[1]) * seconds
    raise ValueError("it must be a length of time such as 30s, 10m, 6h or 1d")


def _variable(text: str) -> str:
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", text):
        raise ValueError("it must be the name of an environment variable, in capitals, and not its value")
    return text


def _listed(given: object) -> object:
    if isinstance(given, str) and re.search("[,;|]", given):
        raise ValueError("it looks like a list. Write [a, b] for several values, or ['a, b'] for one")
    return [given] if isinstance(given, str) else given


Seconds = Annotated[float, Field(gt=0), BeforeValidator(_seconds, json_schema_input_type=str | float)]
Variable = Annotated[str, AfterValidator(_variable)]
Text = Annotated[str, Field(min_length=1)]
Texts = Annotated[tuple[Text, ...], BeforeValidator(_listed, json_schema_input_type=Text | list[Text])]


class Entry(BaseModel):
    """A mapping in the file. Every scalar reaches it as text, and an unknown key is a mistake."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, use_attribute_docstrings=True)


class TimedEntry(Entry):
    every: Seconds | None = None
    """The pause between two looks of `apply --watch`, such as 30s, 10m, 6h or 1d."""


class FileEntry(Entry):
    file: Text
    encoding: Text | None = None
    """By default it is detected."""


def named_entries(model: type[Entry], short_for: str) -> Any:
    """The type of a section with entries by name, where `name: text` is short for `name: {KEY: text}`."""

    def spelled_out(given: object) -> object:
        return {short_for: given} if isinstance(given, str | list) else given

    entry = Annotated[model, BeforeValidator(spelled_out, json_schema_input_type=model | Texts)]  # type: ignore[valid-type]
    return dict[Text, entry]


class _Stored(Protocol):
    @property
    def commit(self) -> str | None: ...
    @property
    def added(self) -> int: ...
    @property
    def removed(self) -> int: ...
    @property
    def warnings(self) -> Sequence[str]: ...


@dataclass(frozen=True)
class Applied:
    """What came of an entry. It `has_changes` if it changed something, or in a dry run would.

    `holds` names what the entry has put in the catalog, if that is not just its own key. `note` comes back in
    `Holding` next time. `was` is the earlier name of what it holds, after a rename. `errors` make the run fail.
    """

    has_changes: bool = False
    commit: str | None = None
    detail: str = ""
    warnings: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    holds: tuple[str, ...] | None = None
    note: str = ""
    was: str | None = None

    @classmethod
    def of(cls, outcome: _Stored, detail: str = "", holds: tuple[str, ...] | None = None) -> Applied:
        has_changes = bool(outcome.commit or outcome.added or outcome.removed)
        return cls(has_changes, outcome.commit, detail, tuple(outcome.warnings), holds=holds)


@dataclass(frozen=True, order=True)
class Holding:
    """That an entry of a file has put a thing in the catalog, or found it there `by_hand`."""

    file: str
    section: str
    entry: str
    thing: str
    by_hand: bool = False
    note: str = ""


@dataclass(frozen=True)
class Context:
    """One run of a file with this `name`, which lies in `folder`.

    `listed` are the keys of the section's entries. `held` is what the section holds from earlier runs, by thing, and
    `held_elsewhere` the things that other files hold. A dry run `is_behind` once an earlier entry has changes, since
    the catalog then lacks some of what a real run would find.
    """

    connection: Connection
    name: str
    folder: Path
    dry_run: bool = False
    force: bool = False
    listed: Collection[str] = ()
    held: Mapping[str, Holding] = field(default_factory=dict)
    held_elsewhere: Collection[str] = ()
    is_behind: bool = False


class Section:
    """A top-level key: `class Rules(Section, key="rules")`, in a module that `Feature` lists under `sections`.

    Its docstring describes the key in the JSON schema, and `model` is the type of its value. Sections run by rising
    `order`, in the caller's process. A `KglakeError` fails that entry alone. Those that `read_each_other` run again
    after a later one of them has stored something. One that `names_resources` may raise `NotFoundError` in a dry run
    for what an earlier entry would add.
    """

    model: ClassVar[Any]
    order: ClassVar[int]
    read_each_other: ClassVar[bool] = False
    names_resources: ClassVar[bool] = False

    def __init_subclass__(cls, key: str = "") -> None:
        if key:
            SECTIONS[key] = cls

    def __init__(self, context: Context) -> None:
        self.context, self.dry_run = context, context.dry_run
        self.run: Runner = context.connection.run

    @classmethod
    def entries(cls, value: Any) -> Mapping[str, Any]:
        """The parts that are applied one by one, by their keys. Under `--watch`, each may have an `every`."""
        return dict(value)

    @classmethod
    def draft(cls, folder: Path, files: Sequence[Path]) -> object:
        """For `kglake init`: a value for the section, if these files in the folder call for one."""
        return None

    def present(self) -> Collection[str]:
        """The catalog's things of this kind. One that no file holds was made by hand, and is never removed."""
        return ()

    def apply(self, key: str, entry: Any) -> Applied:
        """Make the catalog follow an entry. If it already does, this makes no commit."""
        raise NotImplementedError

    def remove(self, thing: str) -> Applied:
        """Take out a thing that no entry holds any longer. `NotFoundError` says that it has gone already."""
        return Applied()

    def finish(self, value: Any) -> Applied | None:
        """Runs at the end of each round, even if entries failed. `value` is None if the file lacks the section."""
        return None

    def path(self, text: str) -> Path:
        """A file or folder that the file names, relative to its own folder."""
        path = Path(os.path.abspath(self.context.folder / os.path.expanduser(text)))
        if not os.path.exists(path):
            raise InvalidInputError(f"There is no file or folder {path}.")
        return path

    def secret(self, variable: str) -> str:
        if not (value := os.environ.get(variable)):
            raise InvalidInputError(f"The environment variable {variable} is not set.")
        return value

    def refuse_replacing(self, thing: str, try_out: Callable[[], Outcome]) -> None:
        """Raise if a person made the thing, and this dry run would change it."""
        context = self.context
        is_by_hand = thing not in context.held and thing not in context.held_elsewhere and thing in self.present()
        if is_by_hand and not context.force and Applied.of(try_out()).has_changes:
            raise ConflictError(
                f"The catalog has {thing!r} in another form, which was made by hand. Pass --force to replace it."
            )

    def replacing(self, thing: str, store: Callable[[bool], Outcome]) -> Applied:
        """Call `store(dry_run)`, unless that would overwrite a different thing of this name which a person made."""
        self.refuse_replacing(thing, lambda: store(True))
        return Applied.of(store(self.dry_run), holds=(thing,))
