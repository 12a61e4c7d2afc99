"""The settings of topic vectors."""

from __future__ import annotations

from dataclasses import dataclass

from kglake.settings import SettingGroup, text_setting


@dataclass(frozen=True)
class TopicSettings(SettingGroup):
    embedding_model: str = text_setting(
        "Xenova/all-MiniLM-L6-v2", "The ONNX model behind topic vectors: a Hugging Face name, or a folder"
    )
