"""schemathesis on /openapi.json, without accounts and with them. No answer may be a 5xx."""

import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from _fault_server import Served, furnish
from _measuring import ROOT

from kglake import Lake
from kglake.kernel.operation import ROUTES

# These take away the home's content, so they go late. After the last ones, the caller gets nothing but a 401.
_LATE = r"/(forget|purge|rename|remove|delete|move|archive|revoke|password)$"
_LAST = r"/(sign-out|accounts/enable)$"


def _schemathesis(
    server: Served, folder: Path, token: str | None, examples: int, seed: int, *filters: str
) -> list[str]:
    program = shutil.which("schemathesis", path=f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    if not program:
        sys.exit("schemathesis is not installed. Install it with: pip install -e '.[bench]'")
    command = [program, "run", f"{server.url}/openapi.json", "--checks=not_a_server_error", "--max-redirects=0"]
    command += [f"--max-examples={examples}", f"--seed={seed}", "--no-shrink", "--suppress-health-check=all"]
    command += ["--phases=coverage,fuzzing", "--generation-database=none", "--warnings=off", "--no-color"]
    command += ["--request-timeout=120", *filters, *(["--header", f"Authorization: Bearer {token}"] if token else [])]
    hooks = {"SCHEMATHESIS_HOOKS": str(ROOT / "benchmarks/_fault_hooks.py"), "NO_PROXY": "*"}
    done = subprocess.run(command, cwd=folder, env=os.environ | hooks, capture_output=True, text=True)
    return [done.stdout + done.stderr] if done.returncode else []


def run(folder: Path, examples: int, seed: int, callers: list[str], only: str) -> list[str]:
    faults = []
    for caller in callers:
        home = folder / f"home-{caller}"
        token = furnish(home, accounts=0 if caller == "nobody" else 1).get(caller)
        with Lake.open(home) as lake:
            for source in ("campus", "encyclopedia"):
                lake.load(ROOT / f"examples/university/{source}.ttl", graph=f"urn:kglake:source:{source}")
            lake.warehouses.define(ROOT / "examples/university/design.yaml")
        # The operator sees what a home without accounts shows, so only its own routes are new.
        paths = "|".join(route.path for route in ROUTES.values() if route.role == "operator")
        wanted = f"^(?={paths if caller == 'operator' else ''})(?=.*(?:{only}))"
        with Served(home, folder / f"{caller}.log") as server, server.client(token) as http:
            for filters in (f"{wanted}(?!.*{_LATE})(?!.*{_LAST})", f"{wanted}.*{_LATE}", f"{wanted}.*{_LAST}"):
                if not http.get("/api/v1/whoami").is_success:
                    faults.append(f"As {caller}, the requests locked themselves out, so the later ones tested nothing.")
                if any(re.search(filters, route.path) for route in ROUTES.values()):
                    faults += _schemathesis(server, folder, token, examples, seed, "--include-path-regex", filters)
        statuses = Counter(re.findall(r" request .* status=(\d)", server.log.read_text()))
        answers = ", ".join(f"{count:,} {status}xx" for status, count in sorted(statuses.items()))
        print(f"schemathesis as {caller}: {statuses.total():,} requests ({answers})")
        faults += server.tracebacks() + [f"{statuses['5']} answers were 5xx"] * bool(statuses["5"])
    return faults
