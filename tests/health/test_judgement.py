"""What counts as odd or as late, on series that are too long to scan in a test."""

import random
from datetime import UTC, datetime

import pytest

from benchmarks._simulated_loads import Judge, simulate
from kglake.features.health.past import Past

HOUR, DAY = 3600, 86_400
MONDAY = datetime(2025, 3, 3, tzinfo=UTC).timestamp()


def test_a_simulated_year_has_its_faults_found_and_few_false_alarms():
    seeded, found, false = simulate(12, 5)
    assert seeded.total() > 60 and found.total() >= 0.95 * seeded.total() and false.total() < 12


def test_the_past_stops_growing():
    judge, sizes = Judge("dated"), []
    for day in range(200):
        judge.take(MONDAY + day * DAY, 1000)
        sizes.append(len(judge.past.text()))
    assert sizes[-1] <= 1.05 * sizes[110]
    assert Past.parse(judge.past.text()).text() == judge.past.text()


def test_a_lasting_loss_stays_a_finding_and_a_mild_shift_becomes_the_usual():
    def odd_days(rows):
        judge = Judge("rewritten")
        return sum(bool(judge.take(MONDAY + day * DAY, 1000 if day < 42 else rows)) for day in range(150))

    assert (odd_days(1), odd_days(450), odd_days(700)) == (108, 108, 6)


def test_a_table_that_grows_is_judged_by_what_it_gains():
    past, total = Past(MONDAY), 1_000_000
    for day in range(20):
        assert not past.add("scanned", MONDAY + day * DAY, total := total + 1000)
    assert past.add("scanned", MONDAY + 20 * DAY, total + 3)
    assert not past.add("scanned", MONDAY + 20.1 * DAY, total := total + 1000), "the day was loaded again"
    assert not past.add("scanned", MONDAY + 23 * DAY, total := total + 3000), "three days at once"
    assert past.add("scanned", MONDAY + 24 * DAY, 2 * total)
    assert past.add("scanned", MONDAY + 25 * DAY, 2 * total + 1000), "it is still doubled"


def test_a_day_that_fills_file_by_file_is_judged_once_it_is_over():
    past = Past(MONDAY)
    for day in range(10):
        for part in range(1 if day == 9 else 4):
            assert not past.change_days({MONDAY + day * DAY: 250}, {MONDAY + day * DAY}), (day, part)
    assert past.change_days({MONDAY + 10 * DAY: 250}, {MONDAY + 10 * DAY}).load.rows == 250


SCHEDULES = {
    "weekdays": ([day * DAY for day in range(40) if day % 7 < 5], 1.6 * DAY),
    "office hours": ([day * DAY + hour * HOUR for day in range(26) if day % 7 < 5 for hour in range(9, 18)], 2 * HOUR),
    "every ten minutes": ([600 * number for number in range(1500)], HOUR),
    "weekly": ([7 * DAY * week for week in range(12)], 9 * DAY),
    "monthly": (
        [datetime(2025 + at // 12, at % 12 + 1, 1, tzinfo=UTC).timestamp() - MONDAY for at in range(3, 15)],
        38 * DAY,
    ),
}


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_a_schedule_is_never_late_while_it_is_kept_and_is_soon_after_it_stops(schedule):
    (times, patience), past = SCHEDULES[schedule], Past(MONDAY)
    for time in times[:-2]:
        assert (past.due() or float("inf")) > MONDAY + time, time / DAY
        past.arrive("scanned", MONDAY + time)
    assert past.due() < MONDAY + times[-3] + patience


def test_edits_now_and_then_are_seldom_taken_for_a_schedule():
    dice, alarms = random.Random(0), 0
    for _ in range(30):
        past, time = Past(MONDAY), MONDAY
        for _ in range(60):
            time += dice.expovariate(1 / (6 * DAY))
            alarms += (past.due() or time) < time
            past.arrive("scanned", time)
    assert alarms < 10
