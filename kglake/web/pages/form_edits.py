"""Finds what an editing form changed, and refuses to replace a value that the page did not show.

A form's field `was` holds a digest of each value as the page had it. The values are read again, compared and written in
one turn of the store's writer, so nobody can come between. This makes any operation conditional, without an argument of
its own and without JavaScript.
"""

from __future__ import annotations

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager

from flask import g, request
from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_json

from kglake.errors import ConflictError, InvalidInputError

_DIGESTS = TypeAdapter(dict[str, str])


class StaleFormError(ConflictError):
    """`theirs` has the present values, by the names of the form's fields. A lone button's is under the empty name."""

    def __init__(self, theirs: Mapping[str, str]) -> None:
        super().__init__(
            "Nothing was done, because this was changed after the page was loaded. Do it again if you still mean to."
            if "" in theirs
            else "Nothing was saved, because the marked value was changed after the page was loaded. "
            "What you typed is kept: send it again to replace the other value."
        )
        self.theirs = theirs


def _digest(text: str) -> str:
    """Of the text as it comes back from a browser, which changes line ends and NUL."""
    plain = re.sub(r"\r\n?", "\n", text).replace("\0", "\ufffd")
    return hashlib.sha256(plain.encode(errors="replace")).hexdigest()[:16]


def was(values: Mapping[str, str], is_posted: bool = False) -> str:
    """The field `was`. A form that comes back refused takes on a newer value only if it shows that value."""
    if is_posted and "compared" not in g and "was" in request.form:
        return request.form["was"]
    shown = {**values, **(g.get("compared", {}) if is_posted else {})}
    return to_json({key: _digest(text) for key, text in shown.items()}).decode()


def typed(name: str, value: str) -> str:
    """What a field of a refused form holds: what the user put there, and else the present `value`."""
    return value if "compared" in g and name in g.get("untouched", ()) else request.form.get(name, value)


def _shown() -> dict[str, str] | None:
    """None for a request that no page of ours made, and that so rests on no value."""
    try:
        return _DIGESTS.validate_json(request.form["was"]) if "was" in request.form else None
    except ValidationError:
        raise InvalidInputError("This form is damaged. Load the page again, and retry.") from None


def was_shown(key: str) -> bool:
    return key in (_shown() or ())


def is_as_shown(key: str, text: str) -> bool:
    return (_shown() or {}).get(key) == _digest(text)


def edited(names: Iterable[str]) -> dict[str, str]:
    """Those of these fields that were sent with another value than the page gave them."""
    shown, sent = _shown(), {name: request.form[name].replace("\r\n", "\n") for name in names if name in request.form}
    changed = {key: text for key, text in sent.items() if shown is None or _digest(text) != shown.get(key, _digest(""))}
    g.untouched = sent.keys() - changed.keys()
    return changed


@contextmanager
def replacing(
    turn: AbstractContextManager[object],
    present: Callable[[], Mapping[str, str]],
    wanted: Mapping[str, str],
    field: str | None = None,
) -> Iterator[None]:
    """Holds the writer's `turn` for the block, which stores the `wanted` values. An absent value is the empty text.

    The keys are the names of fields, unless a `field` is given. Then they name rows of a list, such as accounts.
    """
    shown = _shown()
    with turn:
        now = present()
        g.compared = {key: now.get(key, "") for key in wanted}
        theirs = {
            key if field is None else field: text
            for key, text in g.compared.items()
            if shown is not None and _digest(text) not in (shown.get(key, _digest("")), _digest(wanted[key]))
        }
        if theirs:
            raise StaleFormError(theirs)
        yield
