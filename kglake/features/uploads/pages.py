"""Managed files: their lists, what can be done with one, and the upload page."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from flask import jsonify, request
from pydantic import TypeAdapter, ValidationError
from werkzeug.wrappers import Response

from kglake.errors import InvalidInputError, KglakeError, RefusedError
from kglake.features.uploads.content import ContentStore
from kglake.features.uploads.directories import Directory, list_directories
from kglake.features.uploads.download_log import batching_downloads
from kglake.features.uploads.listings import list_files, list_versions
from kglake.features.uploads.records import File
from kglake.features.uploads.uploads import upload as store
from kglake.features.uploads.usage import file_history
from kglake.kernel.operation import ROUTES, Outcome, Session
from kglake.kernel.service import Service
from kglake.model.files import Status
from kglake.settings import MEGABYTE
from kglake.store.declarations import space_path
from kglake.store.terms import Term
from kglake.store.vocabulary import FILE
from kglake.web.bodies import streamed_files
from kglake.web.hooks import FILE_PATHS, LINKS, WHILE_SERVING, Link, section
from kglake.web.pages.advice import as_text
from kglake.web.pages.filters import link
from kglake.web.pages.form_edits import edited, replacing
from kglake.web.pages.frame import Warns, done, lake, page, target, viewer
from kglake.web.pages.receipts import repeatable
from kglake.web.pages.refusals import ROWS, FieldError, Refusal, answer, asked, filled_properties, given
from kglake.wording import count

pages = section("files")
_STATUSES: dict[str | None, Status] = {"archived": "archived", "deleted": "deleted", "external": "external"}
_OFFERED = 100
UPLOAD_PAGE = "/files/upload"


def writable_directories() -> list[Directory]:
    """The first ones, to choose from. Each other one has a page with its own link."""
    return [each for each in viewer().run(list_directories, limit=_OFFERED).items if "w" in each.rights]


def show_file(file: File, notice: str) -> Response:
    """One who may write in a directory and not read there has no page of the file to go to."""
    address = link("/files/manage", ref=file.uri) if file.created else "/files"
    return done(address, notice, file)


@pages.get("/files")
def files() -> Response:
    run, cursor, view, path = viewer().run, asked("cursor"), asked("view"), asked("directory")
    if view == "directories":
        return page("files.html", view=view, directories=run(list_directories, cursor=cursor, limit=ROWS))
    is_shared, path = view == "shared", (path or "@").strip("/") or "@"
    below = None if path.startswith("@") else run(list_directories, path, limit=ROWS)
    if below and not below.items:
        raise InvalidInputError(f"There is no managed directory {path[:200]!r}. The page Folders has scanned ones.")
    found = run(
        list_files,
        asked("text") or "",
        None if is_shared else path,
        status=_STATUSES.get(asked("status")),
        shared=is_shared,
        cursor=cursor,
        limit=ROWS,
    )
    view = "shared" if is_shared else "mine" if path in ("@", space_path(viewer().actor)) else "directory"
    quotas = [each for each in lake().quotas.ls() if each.user == viewer().actor] if view == "mine" else []
    own = below.items[0] if below and below.items[0].path == path else None
    departures = run(file_history, own.iri, asked("left"), 10, "move out") if own else None
    values = {"below": below, "quotas": quotas, "departures": departures, "me": viewer().actor}
    return page("files.html", 200, view=view, path=path, files=found, **values)


def _values(file: File) -> dict[str, str]:
    """What moving or deleting the file would replace."""
    place = file.path.partition("/")[0] if file.path.startswith("@") else file.path.rpartition("/")[0]
    content = f"Content that {file.uploaded_by} uploaded, with the SHA-256 {file.sha256}" if file.sha256 else ""
    return {"directory": place, "name": file.path[len(place) + 1 :], "content": content}


def _manage_page(ref: str) -> Response:
    session, file = viewer(), lake().files.show(ref)
    if file.status == "scanned":
        return done(link("/resource", ref=file.path))
    return page(
        "manage.html",
        file=file,
        shown=_values(file),
        me=session.actor,
        may=lake().access.why(session.actor, file.uri) if session.user else None,
        versions=session.run(list_versions, file.uri, asked("older"), 10),
        history=session.run(file_history, file.uri, asked("cursor"), 10),
        directories=writable_directories(),
    )


@pages.route("/files/manage", methods=["GET", "POST"])
def manage() -> Response:
    files, ref = lake().files, asked("ref")
    if ref is None:
        return done("/files")

    def change(action: Callable[[str], File], notice: str) -> Response:
        file = action(given("version") or ref)
        return show_file(file, notice.format(file.path))

    def share(action: Callable[[str, str], Warns], notice: str) -> Response:
        outcome = action(ref, given("user"))
        return done(link("/files/manage", ref=ref), notice.format(given("user")), outcome)

    def move(ref: str) -> File:
        changes = edited(["directory"]) | ({"name": given("name")} if given("name") else {})
        with replacing(viewer().edit_whole(), lambda: _values(files.show(ref)), changes):
            return files.move(ref, changes.get("directory", "").strip() or None, name=changes.get("name"))

    def delete(ref: str) -> File:
        with replacing(viewer().edit_whole(), lambda: _values(files.show(ref)), {"content": ""}, ""):
            return files.delete(ref)

    return answer(
        partial(_manage_page, ref),
        share=partial(share, files.share, "Shared with {}."),
        unshare=partial(share, files.unshare, "No longer shared with {}."),
        lock=partial(change, files.lock, "Locked {}."),
        unlock=partial(change, files.unlock, "Unlocked {}."),
        move=partial(change, move, "The file is now {}."),
        archive=partial(change, files.archive, "Archived as {}."),
        restore=partial(change, files.restore, "Restored {}."),
        delete=partial(change, delete, "Deleted the content. Its record stays, as {}."),
    )


LINKS["menu.manage"].append(Link(30, "/files", "Files", hint="Upload, share and version files"))
LINKS["resource.buttons"].append(
    Link(20, "/files/manage", "Download or share", lambda it: "file" in it.kinds and Term(f"<{it.iri}>") in FILE)
)


def _form() -> Response:
    place = (asked("directory") or "").strip("/")
    schema = lake().schemas.show(upload=place)
    if request.method != "POST" and schema.directory:
        found = viewer().run(list_directories, schema.directory, limit=1).items
        if not found or found[0].path != schema.directory or "w" not in found[0].rights:
            raise RefusedError(f"You may not upload to {schema.directory}. Files lists the directories where you may.")
    most = int(viewer().settings.file_mb * MEGABYTE)
    return page("upload.html", schema=schema, directories=writable_directories(), most=most)


def _order() -> dict[str, Any]:
    return {
        "directory": asked("directory"),
        "metadata": filled_properties(),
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
    """Its script posts the same form twice: with sizes for a rehearsal, and then with the files."""
    if request.method != "POST" or request.headers.get("Accept") != "application/json":
        return answer(_form, upload=_store)
    try:
        if "sizes" in request.form:
            _rehearse()
            return jsonify()
        return jsonify(next=_store().location)
    except KglakeError as error:
        refusal = Refusal.of(error)
        fields = {name: as_text(text, target()) for name, text in refusal.fields.items()}
        response = jsonify(detail=as_text(refusal.message, target()), fields=fields)
        response.status_code = error.status
        return response


@contextmanager
def _after_sweep(service: Service, actor: str) -> Iterator[None]:
    for tenant in service.tenants():
        ContentStore(Session(actor, service, tenant)).sweep()
    yield


FILE_PATHS.update([UPLOAD_PAGE, ROUTES[store].path])
WHILE_SERVING.extend([_after_sweep, batching_downloads])
