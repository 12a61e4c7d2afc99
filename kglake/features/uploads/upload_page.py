"""The upload page. Its script posts the same form twice: with sizes for a rehearsal, and then with the files."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from flask import jsonify, request
from pydantic import TypeAdapter, ValidationError
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, KglakeError
from kglake.features.uploads.content import ContentStore
from kglake.features.uploads.pages import show_file, writable_directories
from kglake.features.uploads.uploads import upload as store
from kglake.kernel.operation import ROUTES, Outcome, Session
from kglake.kernel.service import Service
from kglake.settings import MEGABYTE
from kglake.web.bodies import streamed_files
from kglake.web.hooks import FILE_PATHS, WHILE_SERVING, section
from kglake.web.pages.filters import link
from kglake.web.pages.frame import done, lake, page, target, viewer
from kglake.web.pages.receipts import repeatable
from kglake.web.pages.refusals import FieldError, Refusal, answer, asked, given, posted_properties
from kglake.wording import count

pages = section("uploading")
UPLOAD_PAGE = "/files/upload"


def _form() -> Response:
    schema = lake().schemas.show(upload=asked("directory") or "")
    most = int(viewer().settings.file_mb * MEGABYTE)
    return page("upload.html", schema=schema, directories=writable_directories(), most=most)


def _order() -> dict[str, Any]:
    return {
        "directory": asked("directory"),
        "metadata": {key: value for key, value in posted_properties().items() if value},
        "savepoint": given("savepoint") or None,
        "mode": given("mode") or "create",
        "bundle": given("bundle") or None,
    }


def _rehearse() -> None:
    repeatable()
    try:
        sizes = TypeAdapter(dict[str, int]).validate_json(given("sizes"))
    except ValidationError:
        raise InvalidInputError("The sizes must be a JSON object of names and numbers of bytes.") from None
    lake().files.check({asked("name") or name: size for name, size in sizes.items()}, **_order())


def _store() -> Response:
    # A browser sends a part without a name when no file is chosen.
    if not request.files or not all(each.filename for _, each in request.files.items(multi=True)):
        raise FieldError("files", "Choose at least one file.")
    name = asked("name")
    stored = viewer().run(store, streamed_files(), [name] if name else None, **_order())
    if len(stored) == 1:
        return show_file(stored[0], f"Stored {stored[0].path}.")
    outcome = Outcome(None, 0, 0, warnings=tuple(text for each in stored for text in each.warnings))
    return done(link("/files", directory=asked("directory")), f"Stored {count(len(stored), 'file')}.", outcome)


@pages.route(UPLOAD_PAGE, methods=["GET", "POST"])
def upload() -> Response:
    if request.method != "POST" or request.headers.get("Accept") != "application/json":
        return answer(_form, upload=_store)
    try:
        if "sizes" in request.form:
            _rehearse()
            return jsonify()
        return jsonify(next=_store().location)
    except KglakeError as error:
        refusal = Refusal.of(error)
        fields = {name: target().in_text(text) for name, text in refusal.fields.items()}
        response = jsonify(detail=target().in_text(refusal.message), fields=fields)
        response.status_code = error.status
        return response


@contextmanager
def _after_sweep(service: Service, actor: str) -> Iterator[None]:
    for tenant in service.tenants():
        ContentStore(Session(actor, service, tenant)).sweep()
    yield


FILE_PATHS.update([UPLOAD_PAGE, ROUTES[store].path])
WHILE_SERVING.append(_after_sweep)
