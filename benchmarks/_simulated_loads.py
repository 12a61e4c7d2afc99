"""A year of daily loads with seeded faults, given to the watch's own judgement without a store."""

import math
import random
from collections import Counter
from datetime import UTC, datetime, timedelta

from kglake.features.health.past import Past, add_share

DAY = 86_400
START = datetime(2025, 1, 1, tzinfo=UTC)
FAULTS = ("shrunk", "swollen", "late", "null")
# Faults start once a table has this many days, and come about once in this many.
WARM_UP, DAYS_A_FAULT = 28, 40


class Table:
    """Draws a table's habits. It is rewritten each day, is appended to, or is a folder of dated files."""

    def __init__(self, dice):
        self.dice, self.kind = dice, dice.choice(["rewritten", "appended", "dated"])
        self.level, self.growth = 10 ** dice.uniform(2.5, 6), dice.uniform(-0.3, 0.8) / 365
        self.weekend = dice.choice([1, dice.uniform(0.2, 0.8), dice.uniform(0.2, 0.8), dice.uniform(1.1, 1.5), None])
        self.month_end = dice.choice([1, 1, dice.uniform(1.3, 2.5)])
        self.noise, self.has_outliers = dice.uniform(0.01, 0.1), dice.random() < 0.3
        self.season, self.wander = dice.uniform(0, 0.2), 0
        self.hour, self.jitter = dice.uniform(1, 20), dice.uniform(0.05, 1)
        self.nulls = dice.choice([0, 0, dice.uniform(0.01, 0.4)])

    def load(self, number):
        """The time and the rows of a day without faults, or None on a day off."""
        dice, day = self.dice, START + timedelta(number)
        if day.weekday() > 4 and self.weekend is None:
            return None
        self.wander = 0.9 * self.wander + dice.gauss(0, self.noise / 5)
        noise = dice.gauss(0, self.noise)
        if self.has_outliers:  # Student's t with 5 degrees of freedom, and the same variance
            noise *= math.sqrt(3 / dice.gammavariate(2.5, 2))
        rows = self.level * math.exp(self.growth * number + self.season * math.sin(number / 58) + self.wander + noise)
        rows *= (self.weekend if day.weekday() > 4 else 1) * (self.month_end if (day + timedelta(1)).day == 1 else 1)
        hour = self.hour + dice.gauss(0, self.jitter)
        return day.timestamp() + 3600 * hour, max(0, round(dice.gauss(rows, math.sqrt(rows))))


class Judge:
    """What a scan does with the loads of one table. It gives the checks that fail after each."""

    def __init__(self, kind):
        self.kind, self.past, self.shares, self.total = kind, None, [], 0

    def is_late(self, now):
        return bool(self.past and (due := self.past.due()) and due <= now)

    def take(self, time, rows, nulls=0):
        past = self.past = self.past or Past(time)
        is_judged = past.is_enough("scanned", time)
        self.total = rows + self.total * (self.kind != "rewritten")
        day = time // DAY * DAY + DAY / 2
        odd = past.change_days({day: rows}, {day}) if self.kind == "dated" else None
        odd = past.add("scanned", time, self.total) or odd
        past.arrive("scanned", time)
        is_null = rows and add_share(self.shares, time, nulls, rows, is_judged=is_judged)
        return {"rows"} if odd and not is_null else {"rows", "null"} if odd else {"null"} if is_null else set()


def days_of(table, days):
    """Each load's fault or None, and its time, rows and nulls. A load that is late never comes."""
    dice = table.dice
    for number in range(days):
        if not (load := table.load(number)):
            continue
        (time, rows), share = load, table.nulls * dice.uniform(0.9, 1.1)
        fault = dice.choice(FAULTS) if number >= WARM_UP and dice.random() < 1 / DAYS_A_FAULT else None
        if fault == "late":
            yield fault, time, 0, 0
            continue
        rows = round(rows * {"shrunk": dice.uniform(0, 0.5), "swollen": dice.uniform(2, 6)}.get(fault, 1))
        share += (1 - share) * dice.uniform(0.3, 1) * (fault == "null")
        yield (
            fault,
            time,
            rows,
            min(rows, max(0, round(dice.gauss(rows * share, math.sqrt(rows * share * (1 - share)))))),
        )


def year_of(dice):
    """For one table: the faults that were seeded, those that were found, and the false alarms, each by kind."""
    table, seeded, found, false = Table(dice), Counter(), Counter(), Counter()
    judge, failing, missed = Judge(table.kind), set(), 0
    for fault, time, rows, nulls in days_of(table, 365):
        seeded[fault] += 1
        if fault == "late":  # it counts as found if it is so before the next day's load is due
            found[fault] += judge.is_late(time + 0.9 * DAY)
            missed = True
            continue
        false["late"] += judge.is_late(time) and not missed
        now, check = judge.take(time, rows, nulls), {"shrunk": "rows", "swollen": "rows", "null": "null"}.get(fault)
        found[fault] += check in now
        # A finding that outlasts its fault is a false alarm too, once.
        false.update(now - {check} - failing)
        failing, missed = now - {check}, False
    return Counter({each: seeded[each] for each in FAULTS}), Counter({each: found[each] for each in FAULTS}), false


def simulate(tables, seed):
    dice, sums = random.Random(seed), (Counter(), Counter(), Counter())
    for _ in range(tables):
        for total, part in zip(sums, year_of(dice), strict=True):
            total.update(part)
    return sums
