"""An operation's arguments and result as they travel over HTTP, derived from its signature."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, create_model

from kglake.errors import InvalidInputError
from kglake.graph.documents import Document
from kglake.graph.sparql.pool import Download
from kglake.operation import ROUTES, Route

ACTOR_HEADER = "Kglake-Actor"


@dataclass(frozen=True)
class Wire:
    """Arguments go in the query string of a GET and in the JSON body of a POST.

    If `files` names a parameter, the body is a multipart form of those files, and the rest go in it or the URL.
    `result` is None for a `Download`, which is the body as it is.
    """

    route: Route
    arguments: type[BaseModel]
    files: str | None
    result: TypeAdapter[Any] | None

    @property
    def has_json_body(self) -> bool:
        return self.route.method == "POST" and not self.files


@cache
def wire_of(function: Callable[..., Any]) -> Wire:
    hints = get_type_hints(function)
    files = next((name for name, hint in hints.items() if hint == Sequence[Document]), None)
    fields: dict[str, Any] = {
        name: (hints[name], ... if parameter.default is parameter.empty else parameter.default)
        for name, parameter in list(inspect.signature(function).parameters.items())[1:]
        if name != files
    }
    title = function.__name__.title().replace("_", "") + "Request"
    arguments = create_model(title, __config__=ConfigDict(extra="forbid"), **fields)
    return Wire(
        ROUTES[function], arguments, files, None if hints["return"] is Download else TypeAdapter(hints["return"])
    )


def describe_invalid(error: ValidationError) -> InvalidInputError:
    problems = [f"{'.'.join(map(str, each['loc'])) or 'body'}: {each['msg']}" for each in error.errors()[:10]]
    return InvalidInputError(f"The request is not valid. {'; '.join(problems)}.")
