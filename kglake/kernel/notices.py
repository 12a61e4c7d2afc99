"""Lets other features warn of what a write has done to them, as when a scan breaks a warehouse."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

from kglake.errors import NotFoundError
from kglake.kernel.features import load
from kglake.kernel.operation import Session

F = TypeVar("F", bound=Callable[..., Any])


def notices_of(session: Session, commit: str | None) -> tuple[str, ...]:
    """Call it once the edit has ended. There are none about a commit that is hidden from its own author."""
    try:
        return tuple(text for module in load("notices") for text in module.notices(session, commit)) if commit else ()
    except NotFoundError:
        return ()


def with_notices(function: F) -> F:
    """For an operation whose result has a `commit` and `warnings`. The notices are added to those."""

    @wraps(function)
    def noticed(session: Session, *arguments: Any, **options: Any) -> Any:
        result = function(session, *arguments, **options)
        said = notices_of(session, result.commit)
        return replace(result, warnings=(*result.warnings, *said)) if said else result

    return cast(F, noticed)
