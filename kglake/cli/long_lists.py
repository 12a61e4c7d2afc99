"""Shows a list that grows with use, such as a history, a page at a time."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from typing import Any, TypeVar

import click

from kglake.cli.output import remark

T = TypeVar("T")

PAGE_ROWS = 50


@dataclass(frozen=True)
class Paging:
    """Without a `size` the one page is the whole list."""

    size: int | None
    number: int

    @contextmanager
    def page(self, fetch: Callable[[int | None], Sequence[T]]) -> Iterator[Sequence[T]]:
        """The page, which the block prints. `fetch` takes the most items to give."""
        if self.size is None:
            yield fetch(None)
            return
        end = self.size * self.number
        items = fetch(end + 1)
        yield items[end - self.size : end]
        if len(items) > end:
            remark(f"There are more. See them with --page {self.number + 1}, or --all.")


def paged(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and passes them on as `paging`. JSON is for programs, so it is whole unless a page is named."""

    @click.option(
        "-n", "--limit", type=click.IntRange(1), metavar="N", help=f"How many a page has. [default: {PAGE_ROWS}]"
    )
    @click.option(
        "--page", type=click.IntRange(1, 10**6), metavar="N", help="Which page to show. The first has the newest."
    )
    @click.option("--all", "is_whole", is_flag=True, help="Show all of them. This is the default with --json.")
    @wraps(command)
    def with_paging(limit: int | None, page: int | None, is_whole: bool, **arguments: Any) -> None:
        if is_whole and (limit or page):
            raise click.UsageError("--all shows everything, so it takes neither --limit nor --page.")
        is_whole |= arguments["as_json"] and not (limit or page)
        command(paging=Paging(None if is_whole else limit or PAGE_ROWS, page or 1), **arguments)

    own = inspect.signature(command)  # from which `lake_command` derives the other parameters
    vars(with_paging)["__signature__"] = own.replace(
        parameters=[it for it in own.parameters.values() if it.name != "paging"]
    )
    return with_paging
