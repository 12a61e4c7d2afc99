"""Gives freed memory back to the system. glibc keeps it for the thread that freed it, and RocksDB has many threads."""

from __future__ import annotations


def trim_heap() -> None:
    import ctypes

    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
