"""The loop behind every `--watch`: it repeats a piece of work, and outlasts the failures that can pass."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from typing import TypeVar

from kglake.errors import KglakeError, SignInError, UnavailableError

T = TypeVar("T")


def rounds(
    work: Callable[[], T],
    every: float,
    *,
    fatal: type[KglakeError] = SignInError,
    has_worked: bool = False,
    waits_itself: bool = False,
) -> Iterator[T | KglakeError]:
    """The result or the failure of each round, without end, with a pause of `every` seconds between two.

    An outage is always tried again. Any other failure is raised if it is `fatal`, if it is about signing in, or if
    the work has never succeeded, since a person must then mend the command. `has_worked` says that the caller has
    just done a round. Work that `waits_itself` for news gets a pause only after a failure.
    """
    needs_pause = has_worked
    while True:
        if needs_pause:
            time.sleep(every)
        result: T | KglakeError
        try:
            result, has_worked, needs_pause = work(), True, not waits_itself
        except KglakeError as error:
            if not isinstance(error, UnavailableError) and (not has_worked or isinstance(error, fatal | SignInError)):
                raise
            result, needs_pause = error, True
        yield result
