"""Declares a tool. Its description is its docstring, and its arguments are those of its signature."""

from __future__ import annotations

import inspect
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any, TypeAlias, TypeVar, get_type_hints

from pydantic import BaseModel, ConfigDict, Field, ValidationError, create_model

from kglake.errors import InvalidInputError, NotFoundError
from kglake.features.mcp.answers import Answer, names, page
from kglake.kernel.transport.wire import describe_invalid
from kglake.lake import Lake

F = TypeVar("F", bound=Callable[..., Answer])

Ref: TypeAlias = Annotated[
    str, Field(description="A path such as shop/orders, a field such as shop/orders#id, or an IRI")
]
Start: TypeAlias = Annotated[int, Field(ge=0, lt=10**9, description="Rows to skip, as an INCOMPLETE answer tells you")]
_NEAREST, _REF_ADVICE = 3, "Find the exact REF with the tool `search`."
_UNKNOWN_REF = re.compile(r"There is no (.+) in the catalog\.( Did you mean .*)?")
_SHELL_ADVICE = re.compile(r" (See what is with `kglake [\w ]+`|`kglake history` lists them)\.")


def _nearest(lake: Lake, ref: str) -> str:
    """An assistant often gives a table's name, as SQL or the user has it, for its REF."""
    words = re.findall(r"[^\W_]+", ref)[-6:]
    hits = lake.search(" ".join(words)[-200:], limit=_NEAREST).hits if words else ()
    return f" A search for its words finds: {names(each.ref for each in hits)}." * bool(hits)


@dataclass(frozen=True)
class Tool:
    """`advice` says what to try when something other than a REF is not found."""

    function: Callable[..., Answer]
    description: str
    arguments: type[BaseModel]
    writes: bool
    advice: str

    def call(self, lake: Lake, given: dict[str, Any]) -> str:
        try:
            # Some clients send null for each argument that they leave out.
            arguments = dict(self.arguments.model_validate({key: it for key, it in given.items() if it is not None}))
        except ValidationError as error:
            takes = ", ".join(self.arguments.model_fields)
            raise InvalidInputError(f"{describe_invalid(error)} The tool takes: {takes}.") from None
        is_own = "start" in inspect.signature(self.function).parameters
        start = arguments["start"] if is_own else arguments.pop("start", 0)
        try:
            return page(self.function(lake, **arguments), start)
        except NotFoundError as error:
            said = _SHELL_ADVICE.sub("", str(error))
            if unknown := _UNKNOWN_REF.fullmatch(said):
                said += "" if unknown[2] else _nearest(lake, unknown[1])
            raise NotFoundError(f"{said} {_REF_ADVICE if unknown else self.advice}") from None


TOOLS: dict[str, Tool] = {}


def tool(*, writes: bool = False, advice: str = _REF_ADVICE) -> Callable[[F], F]:
    """One that reads gets the argument `start`. Its function needs that only if it fetches just some of the rows."""

    def declare(function: F) -> F:
        hints, (_, *parameters) = (
            get_type_hints(function, include_extras=True),
            inspect.signature(function).parameters.values(),
        )
        fields: dict[str, Any] = {
            it.name: (hints[it.name], ... if it.default is it.empty else it.default) for it in parameters
        }
        fields |= {} if writes else {"start": (Start, 0)}
        # A misspelt argument that was ignored would give the answer to another question.
        arguments = create_model(function.__name__, __config__=ConfigDict(extra="forbid"), **fields)
        TOOLS[function.__name__] = Tool(function, " ".join((function.__doc__ or "").split()), arguments, writes, advice)
        return function

    return declare
