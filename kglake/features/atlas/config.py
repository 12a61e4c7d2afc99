"""The section `atlas` of the config."""

from __future__ import annotations

import re

from pydantic import Field, field_validator

from kglake.features.sync.config import RemoteConfig, Section
from kglake.kernel.sections import Variable


class KafkaConfig(Section):
    """`options` are librdkafka's. `options_env` are more of them, each read from an environment variable."""

    servers: str = Field(min_length=1)
    topics: tuple[str, ...] = Field(("ATLAS_ENTITIES",), min_length=1)
    options: dict[str, str | bool | int] = Field(default_factory=dict)
    options_env: dict[str, Variable] = Field(default_factory=dict)
    resync_hours: float = Field(24, ge=0)

    @field_validator("options")
    @classmethod
    def _without_secrets(cls, options: dict[str, str | bool | int]) -> dict[str, str | bool | int]:
        if any(re.search(r"password|secret|passphrase|key\.pem|jaas", name) for name in options):
            raise ValueError("it must hold no credentials; name their variables in options_env")
        return options


class AtlasConfig(RemoteConfig):
    """`types` are what a pull asks for, with their subtypes."""

    labels: bool = True
    terms: bool = True
    types: tuple[str, ...] = Field(("Asset",), min_length=1)
    kafka: KafkaConfig | None = None

    @property
    def has_feed(self) -> bool:
        return self.kafka is not None
