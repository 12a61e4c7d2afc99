"""Pages with several forms: does what the posted one asks, or shows the page again with the refusal at its fields."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from flask import g, request
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, KglakeError, ShapeError, SignInError
from kglake.web.pages.form_edits import StaleFormError

ROWS = 50
# A property's field is named by this and its key, so that no key can pass for another field.
PROPERTY = "property:"


class FieldError(InvalidInputError):
    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


@dataclass(frozen=True)
class Refusal:
    """`form` is the `do` or `place` of the form that was posted.

    By the names of its fields, `fields` has messages, and `theirs` the values that were stored since it was loaded.
    """

    form: str
    message: str
    fields: Mapping[str, str]
    theirs: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, error: KglakeError) -> Refusal:
        message, fields = str(error), dict[str, str]()
        if isinstance(error, FieldError):
            message, fields = "Nothing was stored. Mend the marked field.", {error.field: message}
        elif isinstance(error, ShapeError):
            shown = {*request.form, *(PROPERTY + key.strip() for key in request.form.getlist("key"))}
            if error._faults and shown.issuperset(PROPERTY + key for key, _ in error._faults):
                message = "Nothing was stored, because it breaks a schema. Mend the marked fields."
            for key, text in error._faults:
                fields[PROPERTY + key] = f"{fields.get(PROPERTY + key, '')} {text}".strip()
        return cls(
            request.form.get("do", ""), message, fields, error.theirs if isinstance(error, StaleFormError) else {}
        )


def answer(show: Callable[[], Response], /, **forms: Callable[[], Response]) -> Response:
    """The page, or the answer to the form that `do` names. The macros in forms.html show a refusal."""
    if request.method != "POST":
        return show()
    if (act := forms.get(request.form.get("do", ""))) is None:
        raise InvalidInputError("This page has no such form. Load it again, and retry.")
    try:
        return act()
    except SignInError:
        raise
    except KglakeError as error:
        g.refusal = Refusal.of(error)
        response = show()
        response.status_code = error.status
        return response


def given(name: str) -> str:
    """A field of the posted form. Browsers send its line ends as CR LF."""
    return request.form.get(name, "").replace("\r\n", "\n").strip()


def given_name(name: str) -> str:
    """A field that names an account, a key or a schema, spelled as those are stored."""
    return unicodedata.normalize("NFC", given(name))


def asked(name: str) -> str | None:
    return request.args.get(name) or None


def filled_properties() -> dict[str, str]:
    """For a new resource, where an empty field removes nothing."""
    return {key: value for key, value in posted_properties().items() if value}


def posted_properties() -> dict[str, str]:
    """Those with a field of their own, empty ones too, and the rows of a key and a value."""
    found = {name.removeprefix(PROPERTY): given(name) for name in request.form if name.startswith(PROPERTY)}
    for key, value in zip(request.form.getlist("key"), request.form.getlist("value"), strict=False):
        if value.strip():
            if not key.strip():
                raise InvalidInputError(f"The value {value[:80]!r} has no key. Give it one, or clear it.")
            if found.get(name := unicodedata.normalize("NFC", key.strip())):
                raise FieldError(PROPERTY + key.strip(), f"The key {key[:80]!r} is given twice.")
            found[name] = value.strip()
    return found
