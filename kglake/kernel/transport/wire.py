"""An operation's arguments and result as they travel over HTTP, derived from its signature."""

from __future__ import annotations

import inspect
from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError, create_model

from kglake.errors import InvalidInputError
from kglake.kernel.operation import ROUTES, Route, Session, Upload
from kglake.kernel.transport.empty_arguments import refuse_empty
from kglake.store.documents import Document
from kglake.store.sparql.pool import Download

ACTOR_HEADER, TENANT_HEADER = "Kglake-Actor", "Kglake-Tenant"
ASSISTANT_HEADER = "Kglake-Assistant"
_signature = cache(inspect.signature)


@dataclass(frozen=True)
class Wire:
    """Arguments go in the query string of a GET and in the JSON body of a POST.

    If `files` names a parameter, the body is a multipart form of those files, and the rest go in it or the URL.
    A parameter `*names` travels as a list. Outside a JSON body, the `structured` arguments are each spelled as JSON.
    `result` is None for a `Download`, which is the body as it is.
    """

    route: Route
    arguments: type[BaseModel]
    files: str | None
    streams: bool
    structured: frozenset[str]
    result: TypeAdapter[Any] | None

    @property
    def has_json_body(self) -> bool:
        return self.route.method == "POST" and not self.files


@cache
def wire_of(function: Callable[..., Any]) -> Wire:
    hints, (_, *parameters) = get_type_hints(function), _signature(function).parameters.values()
    defaults = {each.name: ... if each.default is each.empty else each.default for each in parameters}
    for each in parameters:
        if each.kind == each.VAR_POSITIONAL:
            hints[each.name], defaults[each.name] = Sequence[str], ()
    files = next((name for name, hint in hints.items() if hint in (Sequence[Document], Sequence[Upload])), None)
    fields: dict[str, Any] = {name: (hints[name], default) for name, default in defaults.items() if name != files}
    title = function.__name__.title().replace("_", "") + "Request"
    arguments = create_model(title, __config__=ConfigDict(extra="forbid"), **fields)
    structured = frozenset(name for name in fields if _is_structured(hints[name]))
    result = None if hints["return"] is Download else TypeAdapter(hints["return"])
    return Wire(ROUTES[function], arguments, files, Sequence[Upload] in hints.values(), structured, result)


def call_with(function: Callable[..., Any], session: Session, arguments: dict[str, Any]) -> Any:
    """Run an operation with the arguments that came for it, which are all by name."""
    refuse_empty(function, arguments)
    signature = _signature(function)
    bound = inspect.BoundArguments(signature, OrderedDict({next(iter(signature.parameters)): session} | arguments))
    return function(*bound.args, **bound.kwargs)


def _is_structured(hint: Any) -> bool:
    return get_origin(hint) in (Mapping, Sequence) or any(map(_is_structured, get_args(hint)))


def describe_invalid(error: ValidationError) -> InvalidInputError:
    problems = [f"{'.'.join(map(str, each['loc'])) or 'body'}: {each['msg']}" for each in error.errors()[:10]]
    return InvalidInputError(f"The request is not valid. {'; '.join(problems)}.")
