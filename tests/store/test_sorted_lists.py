"""A kept list of runs that is renewed after small changes, held to one that is made anew."""

import random
from datetime import UTC, datetime

from kglake.model.runs import runs_by_time
from kglake.store import sorted_lists
from kglake.store.patch import Patch
from kglake.store.store import Store
from kglake.store.terms import literal
from kglake.store.vocabulary import KGL, PLAN, PROV, RUN
from tests.harness import seeded


@seeded(3)
def test_runs_are_not_all_read_again_after_a_few_have_changed(seed, monkeypatch):
    monkeypatch.setattr(sorted_lists, "_SHORTEST", 0)
    monkeypatch.setattr(sorted_lists, "_MOST_CHANGES", 6)
    rng, store, queries, links = random.Random(seed), Store(), [], [(KGL.followed, PLAN[it]) for it in "ab"]
    select = store.select_by_subject
    monkeypatch.setattr(store, "select_by_subject", lambda query: queries.append(query) or select(query))
    times = [literal(datetime(2024, 1, day, tzinfo=UTC)) for day in range(1, 9)]
    values = {KGL.followed: [PLAN[it] for it in "abc"], PROV.startedAtTime: times, PROV.endedAtTime: times}
    for _ in range(40):
        for _ in range(rng.choice([1, 1, 2, 12])):
            run, p = RUN[str(rng.randrange(12))], rng.choice(list(values))
            old, new = set(store.match(run, p)), {(run, p, o, "") for o in rng.sample(values[p], rng.randrange(4) > 0)}
            store.apply(Patch.of(old - new, new - old))
        (fresh := Store()).apply(Patch.of([], store.match()))
        assert runs_by_time(store, links) == runs_by_time(fresh, links)
    assert len(links) < len(queries) < 20 * len(links)
