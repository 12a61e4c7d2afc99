"""Calls Collibra's REST APIs: pages, types, mappings, names and import jobs."""

from __future__ import annotations

import json
import time
from collections.abc import Collection, Sequence
from dataclasses import astuple, replace
from typing import Any, Literal

import httpx

from kglake.errors import InvalidInputError, UnavailableError
from kglake.features.collibra.import_api import Command
from kglake.features.collibra.model import CollibraConfig, Role, Type, configured, is_uuid
from kglake.features.collibra.names import parts_of
from kglake.features.sync.refusals import RejectedError
from kglake.features.sync.state import State
from kglake.io.http import Client, RemoteError
from kglake.store.terms import encode

BASE = "/rest/2.0"
_LARGEST_PAGE = 1000
_WITH_CURSORS = ("/assets", "/attributes", "/relations")
# With more mappings than this to look up, listing them all is taken to be cheaper.
_FEW = 25
_LISTINGS = 3
Relations = Literal["REPLACE", "ADD_OR_IGNORE"]
_ENDED = ("COMPLETED", "CANCELED", "ERROR")


class Api:
    """`has_shifted` says that a list changed each time it was paged, so that a row may have been missed."""

    def __init__(self, config: CollibraConfig, client: Client, state: State) -> None:
        self._config, self.client, self._state = config, client, state
        self._mappings: dict[str, str] | None = None
        self.has_shifted = False
        if config.client_id_env or config.client_secret_env:
            if not (config.client_id_env and config.client_secret_env):
                raise InvalidInputError("The config for collibra needs both client_id_env and client_secret_env.")
            form = {
                "client_id": client.secret(config.client_id_env),
                "client_secret": client.secret(config.client_secret_env),
            }
            form["grant_type"] = "client_credentials"
            client.renew = lambda: str(
                client.json("POST", "/rest/oauth/v2/token", signed=False, data=form)["access_token"]
            )

    def _read(self, path: str, missing: Collection[int] = (), **query: Any) -> httpx.Response:
        response = self.client.request("GET", BASE + path, allow=(403, *missing), params=query)
        if response.status_code == 403:
            raise RejectedError(
                f"Collibra refused GET {path}: 403 {self.client.scrub(response.text[:100_000])[:200]}. Check the "
                "credentials that the config names, and their rights.",
                "403",
            )
        return response

    def get(self, path: str, *, missing: Collection[int] = (404,)) -> Any:
        """None if it is not there."""
        response = self._read(path, missing)
        return response.json() if response.is_success else None

    def rows(self, path: str, **filters: Any) -> list[Any]:
        """A list that changes while it is paged is read again. If it never holds still, all rows that were seen."""
        seen: dict[object, Any] = {}
        for _ in range(_LISTINGS):
            rows, is_steady = self._pages(path, filters)
            if is_steady:
                return rows
            seen |= {row.get("id", at): row for at, row in enumerate(rows)}
        self.has_shifted = True
        return list(seen.values())

    def _pages(self, path: str, filters: dict[str, Any]) -> tuple[list[Any], bool]:
        """By cursor where the server gives one, and else by offset. A server without cursors ignores the empty one.

        Pages by offset overlap by a row, which shows whether the list has shifted between them.
        """
        size, found, totals, cursors = min(self._config.batch, _LARGEST_PAGE), list[Any](), set[int](), set[str]()
        place: dict[str, Any] = {"cursor": ""} if path in _WITH_CURSORS else {"offset": 0}
        offset, overlap, is_steady = 0, 0, True
        while True:
            page = self._read(path, (), **filters, **place, limit=size).json()
            rows = page["results"]
            is_same = not overlap or [each.get("id") for each in rows[:1]] == [found[-1].get("id")]
            found += rows[overlap:] if is_same else rows
            offset, is_steady = offset + len(rows) - overlap, is_steady and is_same
            if (cursor := page.get("nextCursor")) in cursors:
                raise RemoteError(f"Collibra gave the same page of {path} twice.")
            totals.add(total := page.get("total") or 0)
            if rows and cursor:
                cursors.add(cursor)
                place = {"cursor": cursor}
            elif rows and not cursors and offset < total:
                overlap = int(len(rows) > 1)
                place = {"offset": offset - overlap}
            else:
                return found, is_steady and len(totals) == 1

    def named(self, path: str, name: str, **filters: str) -> str | None:
        rows = self.rows(path, name=name, nameMatchMode="EXACT", **filters)
        return next((str(row["id"]) for row in rows if row["name"] == name), None)

    def _relation_type(self, name: str) -> str | None:
        head, role, tail = name.split(" > ")
        for row in self.rows("/relationTypes", sourceTypeName=head, role=role, targetTypeName=tail):
            if (row["sourceType"]["name"], row["role"], row["targetType"]["name"]) == (head, role, tail):
                return str(row["id"])
        return None

    def _resolved(self, role: Role, wanted: Type) -> Type:
        """By name, and by the stock id where an installation has renamed it."""
        path = f"/{wanted.family}Types"
        if not wanted.name:
            return wanted
        found = self._relation_type(wanted.name) if wanted.family == "relation" else self.named(path, wanted.name)
        if found or (wanted.id and self.get(f"{path}/{wanted.id}")):
            return replace(wanted, name=None, id=found or wanted.id)
        problem = f"Collibra has no {wanted.family} type {wanted.name!r}"
        if role in self._config.types or wanted.family in ("domain", "asset") or role == "column_in_table":
            raise RemoteError(f"{problem}. Give its name or id in the config, as collibra.types.{role}.")
        self.client.warnings.append(f"{problem}, so that is left out. Name another as collibra.types.{role}.")
        return Type(wanted.family, None)

    def types(self) -> dict[Role, Type]:
        """Asked for once, and again when the config changes or a push is full."""
        given, known = dict(self._config.types), self._state.note("cache:types")
        if known and known[0] == given:
            return {role: Type(*each) for role, each in known[1].items()}
        types = {role: self._resolved(role, each) for role, each in configured(self._config).items()}
        self._state.keep_note("cache:types", [given, {role: astuple(each) for role, each in types.items()}])
        return types

    def _mapped(self, system: str, entity: str) -> str | None:
        found = self.get(f"/mappings/externalSystem/{encode(system)}/externalEntity/{encode(entity)}")
        return str(found["mappedResource"]["id"]) if found else None

    def mapped(self, entities: Collection[str]) -> dict[str, str | None]:
        """The assets that our mappings lead to. The list is as it was when first needed, until `forget_mappings`."""
        if self._mappings is None and len(entities) <= _FEW:
            return {each: self._mapped(self._config.name, each) for each in entities}
        if self._mappings is None:
            rows = self.rows("/mappings", externalSystemId=self._config.name)
            self._mappings = {row["externalEntityId"]: row["mappedResource"]["id"] for row in rows}
        return {each: self._mappings.get(each) for each in entities}

    def forget_mappings(self) -> None:
        self._mappings = None

    def theirs(self, id: str) -> str | None:
        """The UUID of an asset that was imported, perhaps from a file that named it in another way."""
        if is_uuid(id):
            return id
        form, *parts = parts_of(id)
        if form == "mapped":
            return self._mapped(parts[0], parts[1])
        community = parts[0] and self.named("/communities", parts[0])
        domain = community and self.named("/domains", parts[1], communityId=community)
        return self.named("/assets", parts[2], domainId=domain) if domain else None


class Jobs:
    """Runs commands as import jobs, one at a time, so that none of ours locks another out.

    It never uses the synchronization routes: their last step deletes whatever a round left out.
    """

    def __init__(self, api: Api, config: CollibraConfig, state: State) -> None:
        self._api, self._config, self._state = api, config, state

    def settle(self) -> None:
        """Wait for a job that an interrupted push left running, which could otherwise undo newer work."""
        if id := self._state.note("job"):
            self._ended(self._api.get(f"/jobs/{encode(id)}") or {"state": "ERROR"})

    def _ended(self, job: Any) -> Any:
        deadline, pause = time.monotonic() + self._config.job_seconds, self._config.backoff_seconds
        while job["state"] not in _ENDED:
            if time.monotonic() > deadline:
                raise UnavailableError(
                    f"Collibra's job {job['id']} has not ended after {self._config.job_seconds:g} seconds. The next "
                    "push waits for it and goes on. To wait longer, raise collibra.job_seconds in the config."
                )
            time.sleep(pause)
            pause = min(pause * 1.5 + 0.001, 10)
            job = self._api.get(f"/jobs/{encode(job['id'])}", missing=())
        self._state.keep_note("job", None)
        return job

    def _submit(self, commands: Sequence[Command], relations: Relations) -> Any:
        form = {
            "fileName": "kglake.json",
            "continueOnError": "true",
            "deleteFile": "true",
            "relationsAction": relations,
        }
        file = ("kglake.json", json.dumps(commands).encode(), "application/json")
        job = self._api.client.json("POST", f"{BASE}/import/json-job", data=form, files={"file": file})
        self._state.keep_note("job", job["id"])
        return self._ended(job)

    def run(self, commands: Sequence[Command], relations: Relations) -> dict[int, str]:
        """Why each command that did not take effect failed, by its place."""
        if not commands:
            return {}
        job, scrub = self._submit(commands, relations), self._api.client.scrub
        ending = job.get("result") if job["state"] == "COMPLETED" else job["state"]
        if ending == "SUCCESS":
            return {}
        errors = self._api.rows(f"/import/results/{encode(job['id'])}/errors") if job["state"] != "CANCELED" else []
        if ending is None and not errors:  # older servers give no result
            return {}
        failed: dict[int, str] = {}
        suspects: set[int] = set()
        marks = [each["identifier"].get("externalEntityId") or each["identifier"].get("id") for each in commands]
        for error in errors:
            message, about = scrub(str(error.get("errorMessage"))), error.get("command") or {}
            named = [
                at
                for at, mark in enumerate(marks)
                if len(commands) == 1 or (mark and mark in str(about.get("identifier")))
            ]
            failed |= dict.fromkeys(named, message)
            if not named:  # the specification does not say whether indices count from 0 or from 1
                near = {
                    at for index in about.get("indices") or () for at in (index - 1, index) if 0 <= at < len(commands)
                }
                suspects |= near or set(range(len(commands)))
        rest = [at for at in range(len(commands)) if at not in failed and at not in suspects]
        is_kept = bool(errors) and ending in ("COMPLETED_WITH_ERROR", None)
        if len(suspects) > 50 or not errors:
            reason = scrub(str(errors[0].get("errorMessage") if errors else job.get("message") or "it gave no reason"))
            lost = [*suspects, *([] if is_kept else rest)]
            return dict.fromkeys(lost, f"its job {job['id']} ended in {ending}: {reason}") | failed
        for again in [*([at] for at in sorted(suspects.difference(failed))), [] if is_kept else rest]:
            failed |= {again[at]: why for at, why in self.run([commands[at] for at in again], relations).items()}
        return failed
