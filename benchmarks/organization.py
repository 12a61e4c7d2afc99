"""How well people could browse the real lake, and how good its suggested tags are, each beside its baseline."""

import csv
import heapq
import random
import shutil
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from _measuring import shared_data, verdict

from kglake import Lake
from kglake.discovery.navigation import organize
from kglake.features.topics.embedding_model import load_model
from kglake.features.topics.features import features_of
from kglake.features.topics.inventory import take_inventory
from kglake.features.topics.labels import Labeller
from kglake.features.topics.settings import TopicSettings
from kglake.features.topics.tree import MOST_CHOICES, MOST_STEPS, Cutter, Node
from kglake.features.topics.vectors import Vectors
from kglake.kernel.operation import operation
from kglake.kernel.settings import read_settings

DATA = shared_data() / "lake"
MODEL = load_model(read_settings().of(TopicSettings).embedding_model, download=True)
PUBLISHERS_TAGS = ("owid/", "corgis/")  # elsewhere, some or all tags are words of the title


def browsed(lake, numbers, topic=""):
    view = lake.browse(topic)
    narrower = [browsed(lake, numbers, each.iri) for each in view.choices]
    return Node(view.topic.label, (), [numbers[each.ref] for each in view.tables], narrower)


def reached(root, titles, wanted):
    """The reader opens the choice whose label is most like the title, and after a dead end the next best seen.

    Gives the share of the wanted tables found at once, and within three dead ends.
    """
    nodes = root.walk()
    labels = dict(zip(nodes, MODEL.embed([node.label for node in nodes]), strict=True))
    tries = []
    for table in wanted:
        node, passed, dead_ends = root, [], 0
        while table not in node.tables and dead_ends <= 3:
            ranked = sorted((-float(labels[each] @ titles[table]), nodes.index(each)) for each in node.narrower)
            wrong_table = max((float(titles[each] @ titles[table]) for each in node.tables), default=-1)
            is_dead_end = not ranked or wrong_table > -ranked[0][0]
            for choice in ranked[not is_dead_end :]:
                heapq.heappush(passed, choice)
            dead_ends += is_dead_end
            if is_dead_end and not passed:
                break
            node = nodes[(heapq.heappop(passed) if is_dead_end else ranked[0])[1]]
        tries.append(dead_ends if table in node.tables else 4)
    return np.mean(np.array(tries) == 0), np.mean(np.array(tries) <= 3)


def cut_clustering(cutter, rows, name):
    """The paper's clustering baseline, with as many choices at a step as our tree may have."""
    groups = cutter.cut(rows, MOST_CHOICES) if len(rows) > MOST_CHOICES else [rows]
    if len(groups) == 1:
        return Node(tables=rows.tolist())
    node = Node()
    for group, label in zip(groups, name(groups), strict=True):
        node.narrower.append(child := cut_clustering(cutter, group, name))
        child.label = label
    return node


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
    titles = MODEL.embed([row["title"] for row in rows])
    held = set(random.Random(0).sample(range(len(rows)), len(rows) // 5))
    known = [row for number, row in enumerate(rows) if number not in held]

    def show(name, root, wanted=None):
        first, later = reached(root, titles, sorted(wanted or range(len(rows))))
        print(f"  {name:<58} {first:6.1%} at once, {later:6.1%} within three dead ends")
        return first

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
        print(f"A reader finds the {len(held)} tables that came later, without tags:")
        show("slotted in by their words", browsed(lake, numbers), held)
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
        widest = max(len(node.tables) + len(node.narrower) for node in root.walk())
        is_small = widest <= MOST_CHOICES and steps(root) <= MOST_STEPS
        print(f"At most {widest} choices a step, and {steps(root)} steps to a table; {verdict(is_small)}")

        inventory = lake._connection.run(operation("GET", "/inventory")(take_inventory))
        features = features_of(inventory, Vectors(MODEL, lake.home / "cache"))

    cutter = Cutter(features.inputs, organize(features.inputs, method="clustering"))
    labeller = Labeller(inventory.tables, features.subjects, MODEL)

    def commonest_tags(groups):
        counted = (Counter(tag for row in group for tag in inventory.tables[row].tags) for group in groups)
        return [", ".join(dict(each.most_common(2))) for each in counted]

    def our_labels(groups):
        return list(map(labeller.spelled, labeller.label(groups, ())))

    print("A reader with a title in mind finds the table:")
    ours, everything = show("topics", root), np.arange(len(rows))
    papers = show("clustering, with the paper's labels", cut_clustering(cutter, everything, commonest_tags))
    relabelled = show("clustering, with our labels", cut_clustering(cutter, everything, our_labels))
    print(f"  {verdict(ours > max(papers, relabelled))}")
    for top in root.narrower:
        print(f"| {top.label} | {len(top.covered())} | {'; '.join(each.label for each in top.narrower)} |")


if __name__ == "__main__":
    main()
