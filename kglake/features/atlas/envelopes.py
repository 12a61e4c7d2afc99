"""Takes Atlas's notifications out of their envelopes (AtlasNotificationMessageDeserializer)."""

from __future__ import annotations

import base64
from dataclasses import dataclass, field
from typing import Any

from kglake.errors import InvalidInputError
from kglake.model.json_events import parse, unpacked
from kglake.settings import MEGABYTE, Settings
from kglake.store.documents import Document

_DEEPEST = 8


def is_envelope(value: Any) -> bool:
    """Or a record of Kafka's around one, as console tools and connectors print it."""
    return isinstance(value, dict) and ("message" in value or bool({"value", "payload"} & value.keys()))


@dataclass
class Envelopes:
    """Holds the parts of split messages until each is whole. They can come in any order, and twice."""

    settings: Settings
    parts: dict[str, dict[int, str]] = field(default_factory=dict)
    _expanded: int = 0

    def open(self, value: Any, where: str) -> Any:
        """The message, or None if more parts are to come."""
        for _ in range(_DEEPEST):
            if not is_envelope(value):
                return value
            if "message" not in value:
                value = value.get("value", value.get("payload"))
                value = parse(value, where) if isinstance(value, str) else value
            elif not isinstance(value["message"], str):
                value = value["message"]
            elif (text := self._joined(value, where)) is None:
                return None
            else:
                value = self._decoded(text, where)
        raise InvalidInputError(f"{where} is an envelope inside {_DEEPEST} others, which Atlas never sends.")

    def _joined(self, envelope: dict[str, Any], where: str) -> str | None:
        # A message that is not split says index 1 of 1, but the parts of one that is count from 0.
        count, index, name = envelope.get("msgSplitCount") or 1, envelope.get("msgSplitIdx"), envelope.get("msgId")
        if count == 1:
            return str(envelope["message"])
        if not (isinstance(count, int) and isinstance(index, int) and 0 <= index < count and isinstance(name, str)):
            raise InvalidInputError(f"{where} is part of a split message, and its msgId or msgSplitIdx is wrong.")
        parts = self.parts.setdefault(name, {})
        parts[index] = envelope["message"]
        if len(parts) < count:
            return None
        return "".join(part for _, part in sorted(self.parts.pop(name).items()))

    def _decoded(self, text: str, where: str) -> Any:
        try:
            content = base64.b64decode(text)
        except ValueError:
            raise InvalidInputError(f"{where} has a message that is neither an object nor base64.") from None
        room = self.settings.load_mb * MEGABYTE - self._expanded
        content = unpacked(Document(where, content), self.settings, room).content
        self._expanded += len(content)
        return parse(content, where)
