"""The step of `kglake apply` that notices late tables where no server runs, and says what is failing."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from kglake.features.health.states import health
from kglake.kernel.sections import Applied, Entry, Section
from kglake.wording import count

_SHOWN = 10


class _Health(Entry):
    fail_if_any: bool = False
    """Make `apply` exit with 1 while any table is failing or at risk."""


class HealthSection(Section, key="health"):
    """What `apply` does about tables that are failing. It looks for late ones even without this section."""

    model = _Health
    order = 95

    @classmethod
    def entries(cls, value: Any) -> Mapping[str, Any]:
        return {}

    def finish(self, value: _Health | None) -> Applied | None:
        if self.dry_run or (found := self.run(health)).state == "healthy":
            return None
        roots = [f"{each.ref}: {each.detail}." for each in found.causes if not each.caused_by][:_SHOWN]
        failing = sum(each.state == "failing" for each in found.resources)
        summary = f"{count(failing, 'table')} failing, {len(found.resources) - failing:,} at risk. See `kglake health`."
        errors = (summary,) if value and value.fail_if_any else ()
        return Applied(detail="" if errors else summary, warnings=tuple(roots), errors=errors)
