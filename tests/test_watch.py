"""The loop behind every `--watch`."""

import pytest

from kglake import InvalidInputError, NotFoundError, SignInError, UnavailableError
from kglake.cli.output import print_rounds
from kglake.kernel.watch import rounds


@pytest.fixture
def steps(monkeypatch):
    """What happened, in order. A pause is its number of seconds."""
    seen = []
    monkeypatch.setattr("kglake.kernel.watch.time.sleep", seen.append)
    return seen


def watch(steps, *script, **options):
    rest = iter([*script, KeyboardInterrupt()])

    def work():
        if isinstance(step := next(rest), BaseException):
            raise step
        return step

    print_rounds("Watching.", rounds(work, 7, **options), steps.append)


def test_a_lasting_failure_is_reported_once_and_tried_again_until_ctrl_c(steps, capsys):
    down, gone = UnavailableError("Down."), NotFoundError("Gone.")
    watch(steps, down, down, "a", gone, gone, "b", gone)
    assert steps == [7, 7, "a", 7, 7, 7, "b", 7, 7]
    assert capsys.readouterr().err.splitlines() == [
        "Watching. Ctrl-C stops it.",
        "Warning: Down.",
        "It works again.",
        "Warning: Gone.",
        "It works again.",
        "Warning: Gone.",
    ]


@pytest.mark.parametrize("script", [[InvalidInputError("x")], ["a", SignInError("x")], ["a", NotFoundError("x")]])
def test_a_failure_that_needs_a_person_ends_it(steps, script):
    with pytest.raises(type(script[-1])):
        watch(steps, *script, fatal=NotFoundError)


def test_work_that_waits_for_news_is_paused_only_after_another_round_or_a_failure(steps):
    watch(steps, InvalidInputError("x"), "a", "b", has_worked=True, waits_itself=True)
    assert steps == [7, 7, "a", "b"]
