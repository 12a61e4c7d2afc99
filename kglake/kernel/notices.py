"""Lets other features warn of what a write has done to them, as when a scan breaks a warehouse."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import wraps
from typing import Any, TypeVar, cast

from kglake.kernel.features import load
from kglake.kernel.operation import Session

F = TypeVar("F", bound=Callable[..., Any])


def with_notices(function: F) -> F:
    """For an operation whose result has a `commit` and `warnings`. The notices are added to those."""

    @wraps(function)
    def noticed(session: Session, *arguments: Any, **options: Any) -> Any:
        result = function(session, *arguments, **options)
        modules = load("notices") if result.commit else []
        said = [text for module in modules for text in module.notices(session, result.commit)]
        return replace(result, warnings=(*result.warnings, *said)) if said else result

    return cast(F, noticed)
