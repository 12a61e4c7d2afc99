"""Embeds texts with all-mpnet-base-v2, the model of the simulated reader and of nothing in kglake.

It runs here on NumPy, because `transformers` needs an older `tokenizers` than kglake does. MPNet is BERT with a bias
for the distance between two tokens, and a text's embedding is the mean of its tokens'.
"""

from collections import defaultdict

import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file
from scipy.special import erf, softmax
from tokenizers import Tokenizer

NAME = "sentence-transformers/all-mpnet-base-v2"
LAYERS, HEADS, FIRST_POSITION, MOST_TOKENS = 12, 12, 2, 384


class ReaderModel:
    def __init__(self):
        self._weights = load_file(hf_hub_download(NAME, "model.safetensors"))
        self._tokenizer = Tokenizer.from_file(hf_hub_download(NAME, "tokenizer.json")).compile()
        self.known = {}
        # The example in the documentation of SentenceTransformer gives these cosines.
        rows = self.embed(["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium."])
        assert np.allclose(rows[1:] @ rows[0], [0.6817, 0.0492], atol=1e-4)

    def embed(self, texts):
        """A row of length 1 for each text. Texts with equally many tokens run together, so none is padded."""
        by_length = defaultdict(dict)
        for text in set(texts) - self.known.keys():
            ids = self._tokenizer.encode(text, padding=None).ids[:MOST_TOKENS]
            by_length[len(ids)][text] = ids
        for batch in by_length.values():
            self.known.update(zip(batch, self._run(np.array(list(batch.values()))), strict=True))
        return np.array([self.known[text] for text in texts])

    def _linear(self, name, x):
        flat = x.reshape(-1, x.shape[-1]) @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return flat.reshape(*x.shape[:-1], -1)

    def _norm(self, name, x):
        x = (x - x.mean(axis=-1, keepdims=True)) / np.sqrt(x.var(axis=-1, keepdims=True) + 1e-5)
        return x * self._weights[f"{name}.LayerNorm.weight"] + self._weights[f"{name}.LayerNorm.bias"]

    def _distance_bias(self, length):
        """Of 16 buckets in each direction, 8 are exact distances, and 8 grow by a constant factor up to 128."""
        ahead = np.arange(length) - np.arange(length)[:, None]
        far = 8 + (np.log2(np.abs(ahead).clip(8) / 8) * 2).astype(int)
        buckets = 16 * (ahead > 0) + np.where(np.abs(ahead) < 8, np.abs(ahead), far.clip(max=15))
        return self._weights["encoder.relative_attention_bias.weight"][buckets].transpose(2, 0, 1)

    def _run(self, ids):
        count, length = ids.shape
        positions = self._weights["embeddings.position_embeddings.weight"][FIRST_POSITION : FIRST_POSITION + length]
        x = self._norm("embeddings", self._weights["embeddings.word_embeddings.weight"][ids] + positions)
        bias = self._distance_bias(length)
        for layer in (f"encoder.layer.{number}" for number in range(LAYERS)):
            parts = (self._linear(f"{layer}.attention.attn.{part}", x) for part in "qkv")
            q, k, v = (each.reshape(count, length, HEADS, -1).swapaxes(1, 2) for each in parts)
            attended = softmax(q @ k.swapaxes(2, 3) / q.shape[-1] ** 0.5 + bias, axis=-1) @ v
            attended = self._linear(f"{layer}.attention.attn.o", attended.swapaxes(1, 2).reshape(x.shape))
            x = self._norm(f"{layer}.attention", x + attended)
            wide = self._linear(f"{layer}.intermediate.dense", x)
            gelu = wide * (1 + erf(wide / 2**0.5)) / 2
            x = self._norm(f"{layer}.output", x + self._linear(f"{layer}.output.dense", gelu))
        mean = x.mean(axis=1)
        return mean / np.linalg.norm(mean, axis=1, keepdims=True)
