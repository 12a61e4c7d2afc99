"""Finds and runs a sentence-embedding model in ONNX form, from a folder or from Hugging Face."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import xxhash
from numpy.typing import NDArray

from kglake.errors import ConflictError
from kglake.wording import install_advice

# In order of preference. The int8 weights are a quarter of the size, and faster.
_WEIGHTS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = "tokenizer.json"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_MOST_TOKENS, _MOST_CHARACTERS = 48, 400
_BATCH_TOKENS = 512
_CHOOSE = "Set KGLAKE_EMBEDDING_MODEL to a Hugging Face name, or to a folder with tokenizer.json and model.onnx."


class NoModelError(ConflictError):
    """The embedding model or its libraries are not on this machine. The message says how to get them."""


class Model:
    """Safe to share among threads. `fingerprint` tells its vectors from those of any other model."""

    def __init__(self, tokenizer: Path, weights: Path) -> None:
        # Otherwise ONNX Runtime reports its use to its maker.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # Batches are small, so callers gain more from threads of their own.
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        try:
            content = weights.read_bytes()
            self.fingerprint = xxhash.xxh3_64_hexdigest(content + tokenizer.read_bytes())
            self._tokenizer, self._truncation = Tokenizer.from_file(str(tokenizer)).compile(), Truncation(_MOST_TOKENS)
            self._session = onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])
            self._inputs = [each.name for each in self._session.get_inputs()]
            self.size: int = self._run(self._tokens(["size"])).shape[1]
        except Exception as error:  # neither library has a common class for its errors
            reason = str(error).partition("\n")[0][:200]
            raise NoModelError(f"{weights} cannot be used as an embedding model: {reason}. {_CHOOSE}") from error

    def embed(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """A row of length 1 for each text. With int8 weights, a row varies a little with the other texts."""
        tokens, rows = self._tokens(texts), np.zeros((len(texts), self.size), np.float32)
        order = sorted(range(len(texts)), key=lambda each: -len(tokens[each]))
        start = 0
        while start < len(order):
            longest = len(tokens[order[start]])
            batch = order[start : start + max(1, _BATCH_TOKENS // max(1, longest))]
            batch = [each for each in batch if len(tokens[each]) * 3 >= longest * 2]
            rows[batch] = self._run([tokens[each] for each in batch])
            start += len(batch)
        return rows

    def knows(self, word: str) -> bool:
        """Whether the word was common enough to get a token of its own."""
        return len(self._tokens([word])[0]) <= len(self._tokens(["a"])[0])

    def mean(self, texts: Sequence[str]) -> NDArray[np.float32]:
        row: NDArray[np.float32] = self.embed(texts).mean(axis=0)
        return row

    def _tokens(self, texts: Sequence[str]) -> list[list[int]]:
        clean = (text[:_MOST_CHARACTERS].encode(errors="replace").decode() for text in texts)
        return [self._tokenizer.encode(text, padding=None, truncation=self._truncation).ids or [0] for text in clean]

    def _run(self, batch: list[list[int]]) -> NDArray[np.float32]:
        ids = np.zeros((len(batch), max(map(len, batch))), np.int64)
        mask = np.zeros_like(ids)
        for row, tokens in enumerate(batch):
            ids[row, : len(tokens)], mask[row, : len(tokens)] = tokens, 1
        given = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        states = self._session.run(None, {name: given[name] for name in self._inputs})[0]
        pooled = np.einsum("btd,bt->bd", states, mask.astype(np.float32)) if states.ndim == 3 else states
        return np.asarray(pooled / np.linalg.norm(pooled, axis=1, keepdims=True).clip(1e-12), np.float32)


def load_model(name: str, *, download: bool = False) -> Model:
    """Without `download` no connection is opened. Raises `NoModelError` if the model is not to be had."""
    if not all(map(find_spec, ("huggingface_hub", "onnxruntime", "tokenizers"))):
        raise NoModelError(f"Topic vectors need more libraries. {install_advice('embeddings')}")
    folder = Path(name).expanduser()
    if os.path.isdir(folder):
        weights = next((folder / each for each in _WEIGHTS if (folder / each).is_file()), None)
        if not weights or not (folder / _TOKENIZER).is_file():
            raise NoModelError(f"The folder {name} holds no embedding model. {_CHOOSE}")
        return _open(folder / _TOKENIZER, weights)
    if not _HUB_NAME.fullmatch(name) or re.search(r"--|\.\.", name):
        raise NoModelError(f"There is no folder {name}. {_CHOOSE}")
    if not (files := _downloaded(name)) and not download:
        raise NoModelError(f"The embedding model {name} is not on this machine yet. `kglake organize` downloads it.")
    return _open(*(files or _download(name)))


@lru_cache(maxsize=2)
def _open(tokenizer: Path, weights: Path) -> Model:
    return Model(tokenizer, weights)


def _downloaded(name: str) -> tuple[Path, Path] | None:
    from huggingface_hub import try_to_load_from_cache

    tokenizer, *candidates = (try_to_load_from_cache(name, each) for each in (_TOKENIZER, *_WEIGHTS))
    weights = next((each for each in candidates if isinstance(each, str)), None)
    return (Path(tokenizer), Path(weights)) if isinstance(tokenizer, str) and weights else None


def _download(name: str) -> tuple[Path, Path]:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import RemoteEntryNotFoundError

    try:
        tokenizer = Path(hf_hub_download(name, _TOKENIZER))
        for weights in _WEIGHTS:
            try:
                return tokenizer, Path(hf_hub_download(name, weights))
            except RemoteEntryNotFoundError:
                continue
    except Exception as error:  # its own classes, those of its HTTP client, and the disk's
        reason = str(error).partition("\n")[0][:200].rstrip(".")
        raise NoModelError(f"Cannot download the embedding model {name}: {reason}. {_CHOOSE}") from error
    raise NoModelError(f"The model {name} has no weights in ONNX form. {_CHOOSE}")
