"""The organization's effectiveness and time beside the paper's methods, judged by the independent scorer.

Any arguments are more lakes (.npz), such as a Socrata-sized one. Those are held to 1.5 times clustering's score.
"""

import json
import resource
import sys
import tempfile
import time
from pathlib import Path

from _measuring import call, shared_data, verdict

from kglake.discovery.navigation import organize, read_inputs, to_json

TOOLS = shared_data().parent / "tools" / "navigation"
TARGETS = {("tagcloud", 1): 0.031, ("real-dev", 1): 0.031, ("tagcloud", 2): 0.058, ("real-dev", 2): 0.056}


def measure(path: Path, method: str, dimensions: int) -> dict:
    inputs, start, cpu = read_inputs(path), time.perf_counter(), time.process_time()
    organization = organize(inputs, method=method, dimensions=dimensions)
    seconds, cpu = time.perf_counter() - start, time.process_time() - cpu
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "organization.json")
        output.write_text(to_json(organization))
        scores = json.loads(call(sys.executable, TOOLS / "score_organization.py", path, output))
    print(
        f"{path.stem:10} {dimensions}-dim {method:13} effectiveness {scores['effectiveness']:.4f}  "
        f"success {scores['success_probability']:.3f}  p10 {scores['table_p10']:.5f}  depth {scores['depth']:2}  "
        f"{seconds:.1f} s ({cpu:.1f} s of CPU)",
        flush=True,
    )
    return scores | {"seconds": seconds}


def main() -> None:
    if not TOOLS.is_dir():
        print("Skipped: the independent scorer is absent.")
        return
    for (name, dimensions), target in TARGETS.items():
        methods = ("flat", "clustering", "local-search", "annealing")
        _, peer, _, ours = (measure(TOOLS / f"{name}.npz", method, dimensions) for method in methods)
        fair = ours["depth"] <= 20 and ours["table_p10"] >= peer["table_p10"] and not ours["repeated_tags"]
        met = fair and ours["effectiveness"] >= target and ours["seconds"] <= 30
        print(f"  {target} within 30 s and 20 levels, with p10 no lower than clustering's: {verdict(met)}")
    for path in map(Path, sys.argv[1:]):
        ours = measure(path, "annealing", 1)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
        ratio = ours["effectiveness"] / measure(path, "clustering", 1)["effectiveness"]
        met = ratio >= 1.5 and ours["seconds"] <= 300 and peak <= 4
        print(f"  {ratio:.1f} times clustering in {peak:.1f} GB; 1.5 times within 300 s and 4 GB: {verdict(met)}")


if __name__ == "__main__":
    main()
