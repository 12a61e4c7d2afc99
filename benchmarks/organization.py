"""How well people could browse the real lake, and how good its suggested tags are, each beside its baseline.

The simulated reader has a table's title and tags in mind, and at each step opens the label that is most like them. Its
model has no part in choosing the labels. "Other" is a label like any other to it, so it finds few of the tables there.
"""

import csv
import random
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from _measuring import shared_data, verdict
from _reader_model import ReaderModel

from kglake import Lake
from kglake.features.topics.tree import MOST_CHOICES, MOST_STEPS, Node

DATA = shared_data() / "lake"
READER = ReaderModel()
PUBLISHERS_TAGS = ("owid/", "corgis/")  # elsewhere, some or all tags are words of the title
FIRST_STEP, WHOLE_WAY = 0.55, 0.40


def browsed(lake, numbers, topic=""):
    view = lake.browse(topic, limit=1000)
    narrower = [browsed(lake, numbers, each.iri) for each in view.choices]
    # A scan makes one table of a few dated files, and that has no title to look for.
    return Node(view.topic.label, (), [numbers[each.ref] for each in view.tables if each.ref in numbers], narrower)


def walks(root, minds, wanted):
    """For each wanted table, whether the first step is right, and whether the reader gets to the list that has it.

    The reader never goes back. Where a topic has tables beside its topics, another table can draw it away too.
    """
    READER.embed([node.label for node in root.walk()])
    for table in wanted:
        node, right = root, []
        while table not in node.tables and all(right):
            cosines = READER.embed([each.label for each in node.narrower]) @ minds[table]
            is_drawn_away = (minds[node.tables] @ minds[table] > cosines.max()).any()
            node = node.narrower[cosines.argmax()]
            right.append(not is_drawn_away and table in node.covered())
        yield all(right[:1]), all(right)


def steps(node):
    return 1 + max(map(steps, node.narrower), default=0)


def f1(found, truth):
    hits = sum(len(found.get(path, set()) & tags) for path, tags in truth.items())
    return 2 * hits / sum(len(found.get(path, ())) + len(tags) for path, tags in truth.items())


def main():
    with (DATA / "tags.csv").open(encoding="utf-8", newline="") as file:
        rows = sorted(csv.DictReader(file), key=lambda row: row["path"])
    rows = [row for row in rows if "/previous-targets/" not in row["path"]]  # three parts of a table without a title
    numbers = {f"lake/{row['path']}": number for number, row in enumerate(rows)}
    minds = READER.embed([f"{row['title']}. {row['tags'].replace('|', ', ')}" for row in rows])
    held = set(random.Random(0).sample(range(len(rows)), len(rows) // 5))
    known = [row for number, row in enumerate(rows) if number not in held]

    def show(name, root, wanted=None):
        wanted = [each for each in root.covered() if wanted is None or each in wanted]
        first, whole = np.mean(list(walks(root, minds, wanted)), axis=0)
        print(f"  {name:<40} {len(wanted):>4} tables: first step {first:6.1%}, the table {whole:6.1%}")
        return first, whole

    with tempfile.TemporaryDirectory() as folder, Lake.open(Path(folder, "home")) as lake:

        def ingest(some):
            for row in some:
                (target := Path(folder, "lake", row["path"])).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(DATA / "tables" / row["path"], target)
            with (tags := Path(folder, "tags.csv")).open("w", encoding="utf-8", newline="") as file:
                csv.writer(file).writerows([list(rows[0]), *(row.values() for row in some)])
            lake.ingest(Path(folder, "lake"), tags=tags)

        ingest(known)
        start = time.process_time()
        lake.organize()
        print(f"The first organize, of {len(known)} tables: {time.process_time() - start:.0f} s of CPU")
        ingest([*known, *(rows[number] | {"tags": ""} for number in held)])
        print("A reader finds the tables that came later, without tags:")
        show("as browsing shows them at once", browsed(lake, numbers), held)
        update = lake.topics.update()
        show(f"after organize --update (drift {update.drift:.1%})", browsed(lake, numbers), held)

        suggested = {}
        for each in lake.tags.suggest(dry_run=True).suggestions:
            suggested.setdefault(each.ref.removeprefix("lake/"), set()).add(each.tag)
        counts = Counter(tag for row in known for tag in row["tags"].split("|"))
        truth = {rows[number]["path"]: set(rows[number]["tags"].split("|")) for number in held}
        for name, start_of_path in (("all of them", ""), ("those with only publishers' tags", PUBLISHERS_TAGS)):
            part = {path: tags for path, tags in truth.items() if path.startswith(start_of_path)}
            frequent = max(f1(dict.fromkeys(part, frozenset(dict(counts.most_common(k)))), part) for k in range(1, 21))
            ours = f1(suggested, part)
            print(
                f"F1 of suggested tags, {name} ({len(part)}): {ours:.3f}; the best number of the most frequent tags: "
                f"{frequent:.3f}; {verdict(ours > frequent)}"
            )

        ingest(rows)
        start = time.process_time()
        report = lake.organize()
        seconds, root = time.process_time() - start, browsed(lake, numbers)
        print(f"A rebuild: {seconds:.0f} s of CPU; {report.kept} of {report.topics} topics keep their IRIs")
        print("Effectiveness:", ", ".join(f"{each.name} {each.effectiveness:.4f}" for each in report.scores))
        widest = max(len(node.narrower) for node in root.walk())
        is_small = widest <= MOST_CHOICES and steps(root) <= MOST_STEPS
        print(f"At most {widest} topics a step, and {steps(root)} steps to a table; {verdict(is_small)}")
        long = [len(node.tables) for node in root.walk() if len(node.tables) > MOST_CHOICES]
        print(f"{sum(long)} tables are in lists of over {MOST_CHOICES}, and the longest has {max(long, default=0)}")
        print(f"A reader takes the right first step (target: {FIRST_STEP:.0%}) and finds the table ({WHOLE_WAY:.0%}):")
        first, whole = show("the whole lake", root)
        print(f"  {verdict(first >= FIRST_STEP and whole >= WHOLE_WAY)}")

        # The optimiser has no part in the topics, so the quickest method will do.
        shuffled = random.Random(1).sample(rows, len(rows))
        for name, half in (("one half", shuffled[::2]), ("the other half", shuffled[1::2])):
            lake.forget("lake")
            shutil.rmtree(Path(folder, "lake"))
            ingest(half)
            lake.organize(method="flat")
            show(f"{name}, as a lake of its own", browsed(lake, numbers))

    for top in root.narrower:
        print(f"| {top.label} | {len(top.covered())} | {'; '.join(each.label for each in top.narrower)} |")


if __name__ == "__main__":
    main()
