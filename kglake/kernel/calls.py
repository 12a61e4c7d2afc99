"""The Python interface of a feature: the calls that it adds to `Lake`."""

from __future__ import annotations

import inspect
import os
import weakref
from collections.abc import Callable
from functools import update_wrapper
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, TypeVar, cast, get_args, get_type_hints

from kglake.errors import InvalidInputError
from kglake.frozen import ResultList
from kglake.kernel.features import load, offered
from kglake.kernel.operation import Page, Runner, Session, gather
from kglake.kernel.transport.local import Local
from kglake.settings import Settings

if TYPE_CHECKING:
    from kglake.kernel.transport.remote import Remote
    from kglake.kernel.transport.signed_in import SignedIn

P = ParamSpec("P")
T = TypeVar("T")

CALLS: dict[str, type[Calls]] = {}


class Connection:
    """A lake's way to its catalog. It closes when neither the lake nor any of its calls is in use."""

    def __init__(self, transport: Local | Remote | SignedIn, settings: Settings, is_home_named: bool = False) -> None:
        self.transport, self.settings, self.is_home_named = transport, settings, is_home_named
        self.close = weakref.finalize(self, _close, transport, os.getpid())

    @property
    def home(self) -> Path | None:
        return self.transport.service.home.path if isinstance(self.transport, Local) else None

    def run(self, function: Callable[Concatenate[Session, P], T], /, *args: P.args, **kwargs: P.kwargs) -> T:
        result = self.transport.run(function, *args, **kwargs)
        if isinstance(result, Page) and not result.items:
            return cast(T, Page(_empty_list(function), result.next_cursor))
        return cast(T, (ResultList(result) or _empty_list(function)) if type(result) is tuple else result)


def _empty_list(function: Callable[..., Any]) -> ResultList[Any]:
    """For an operation that gives `tuple[X, ...]` or `Page[X]`."""
    kinds = get_args(get_type_hints(function)["return"])
    return ResultList.empty(kinds[0]) if kinds and isinstance(kinds[0], type) else ResultList()


def _close(transport: Local | Remote | SignedIn, owner: int) -> None:
    if os.getpid() == owner:  # and not in a forked child, whose exit must not end the parent's workers
        transport.close()


class Calls:
    """The public methods of a subclass become those of `Lake`, or with `under="tags"` those of `lake.tags`."""

    def __init_subclass__(cls, under: str = "") -> None:
        CALLS.update({f"{under}.{name}".lstrip("."): cls for name in vars(cls) if name[0] != "_"})

    def __init__(self, connection: Connection) -> None:
        self._connection, self._settings = connection, connection.settings
        self._run: Runner = connection.run


def forward(function: Callable[Concatenate[Session, P], T]) -> Callable[Concatenate[Calls, P], T]:
    """An operation as a call, with its own arguments and docstring. One with `*names` takes text for each."""
    takes_names = inspect.unwrap(function).__code__.co_flags & inspect.CO_VARARGS

    def call(self: Calls, /, *args: P.args, **kwargs: P.kwargs) -> T:
        if takes_names and not all(isinstance(each, str) for each in args):
            raise InvalidInputError(
                "Give each name as an argument of its own, as in add(ref, 'a', 'b') or add(ref, *names)."
            )
        return self._run(function, *args, **kwargs)

    return update_wrapper(call, function)


def listing(function: Callable[..., Page[T]]) -> Callable[Concatenate[Calls, ...], ResultList[T]]:
    """An operation that gives pages, as a call that gives the items of all of them, or the first `limit`.

    The call has the operation's other arguments. All but the first are given by name.
    """
    paged = inspect.signature(function)
    session, *own = (each for each in paged.parameters.values() if each.name not in ("cursor", "limit"))
    limit = paged.parameters["limit"].replace(default=None, annotation="int | None")
    by_name = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own[1:], limit)]
    item = paged.return_annotation.removeprefix("Page[").removesuffix("]")
    signature = inspect.Signature([session, *own[:1], *by_name], return_annotation=f"tuple[{item}, ...]")

    def call(self: Calls, /, *args: Any, **kwargs: Any) -> ResultList[T]:
        _, *given = signature.bind(self, *args, **kwargs).arguments.items()
        asked = dict(given)
        most = asked.pop("limit", None)
        return gather(lambda cursor, size: self._run(function, **asked, cursor=cursor, limit=size), most)

    vars(update_wrapper(call, function))["__signature__"] = signature
    return call


class Group:
    """The calls under one name, such as `lake.tags`. Several features can add to it."""

    def __init__(self, connection: Connection, prefix: str) -> None:
        self._connection, self._prefix = connection, prefix

    if not TYPE_CHECKING:  # or a type checker would accept any name

        def __getattr__(self, name: str) -> Any:
            if not name.startswith("_"):
                path = self._prefix + name
                load("calls", path if path in offered("calls") else f"{self._prefix}*")
                if path in CALLS:
                    return getattr(CALLS[path](self._connection), name)
                if any(each.startswith(f"{path}.") for each in offered("calls")):
                    return Group(self._connection, f"{path}.")
            raise AttributeError(
                f"`lake` has no attribute {self.__dict__.get('_prefix', '') + name!r}", name=name, obj=self
            )

    def __dir__(self) -> list[str]:
        load("calls")
        below = (path.removeprefix(self._prefix) for path in CALLS if path.startswith(self._prefix))
        return sorted({*super().__dir__(), *(path.partition(".")[0] for path in below)})
