"""Runs commands as an import job, and finds out which of them failed.

It never uses the synchronization routes: their last step deletes whatever a round left out.
"""

from __future__ import annotations

import json
import time
from collections.abc import Sequence
from typing import Any, Literal

from kglake.errors import UnavailableError
from kglake.features.collibra.import_api import Command
from kglake.features.collibra.model import CollibraConfig
from kglake.features.collibra.rest import BASE, Api
from kglake.features.sync.state import State
from kglake.store.terms import encode

Relations = Literal["REPLACE", "ADD_OR_IGNORE"]
_ENDED = ("COMPLETED", "CANCELED", "ERROR")


class Jobs:
    """One at a time, so that none of ours locks another out."""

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
        errors = (
            list(self._api.rows(f"/import/results/{encode(job['id'])}/errors")) if job["state"] != "CANCELED" else []
        )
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
