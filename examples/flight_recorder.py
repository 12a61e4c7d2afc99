"""Flight recorders to a fuel report, with three accounts that each see only what they need.

A watcher stores raw recordings with their metadata. A task parses each new one and links its result to it. A second
task writes the report. Run it with `python examples/flight_recorder.py`; it works in a temporary folder.
"""

import csv
import io
import math
import struct
import tempfile
from pathlib import Path

from kglake import Lake

SAMPLE = struct.Struct(">Iff")  # seconds, kilometres flown, kilograms of fuel left
RULE = """
keys:
  operator: {required: true}
  tail: {required: true, pattern: '^N[0-9A-Z]+$'}
  departed: {required: true, type: datetime}
  origin: {required: true, pattern: '^[A-Z]{3}$'}
  destination: {required: true, pattern: '^[A-Z]{3}$'}
"""
ORIGINS = """
SELECT ?path ?tail {
  ?report kgl:name "fuel.csv"; rel:summarises/rel:parsedFrom ?raw .
  ?raw kgl:path ?path; prop:tail ?tail
} ORDER BY ?path
"""


def record_flights(folder: Path) -> None:
    """Stands in for the airline's file server. The last recording's name lacks a proper tail number."""
    folder.mkdir()
    flights = [
        ("Northwind_N101KG_20250301T0800_BOS_ORD", 3.1),
        ("Northwind_N101KG_20250301T1400_ORD_DEN", 3.0),
        ("Northwind_N202KG_20250302T0900_BOS_ORD", 3.6),
        ("Northwind_unknown_20250302T1500_ORD_BOS", 3.2),
    ]
    for name, burn in flights:
        samples = (SAMPLE.pack(60 * n, 13.0 * n, 9000 - 13 * burn * n - 200 * math.log1p(n)) for n in range(110))
        (folder / f"{name}.fdr").write_bytes(b"".join(samples))


def metadata_of(path: Path) -> dict[str, str]:
    operator, tail, time, origin, destination = path.stem.split("_")
    departed = f"{time[:4]}-{time[4:6]}-{time[6:11]}:{time[11:]}:00Z"
    return {"operator": operator, "tail": tail, "departed": departed, "origin": origin, "destination": destination}


def as_csv(header: list[str], rows: list[tuple]) -> bytes:
    csv.writer(text := io.StringIO()).writerows([header, *rows])
    return text.getvalue().encode()


def parse_new(lake: Lake) -> int:
    """The task that a scheduler would run every 30 minutes."""
    new = [file for file in lake.files.ls(directory="flights/raw", extension="fdr") if not file.links]
    for raw in new:
        content = as_csv(["seconds", "km", "fuel_kg"], list(SAMPLE.iter_unpack(lake.files.read(raw.uri))))
        (parsed,) = lake.files.upload(
            (raw.name.replace(".fdr", ".csv"), content),
            directory="flights/parsed",
            metadata={"tail": raw.metadata["tail"], "parser": "1.0"},
            mode="overwrite",
        )
        lake.links.add(parsed.uri, "parsedFrom", raw.uri)
    return len(new)


def write_report(lake: Lake) -> None:
    flights, rows = lake.files.ls(directory="flights/parsed"), []
    for flight in flights:
        first, *_, last = csv.DictReader(io.StringIO(lake.files.read(flight.uri).decode()))
        burnt = float(first["fuel_kg"]) - float(last["fuel_kg"])
        rows.append((flight.metadata["tail"], round(burnt / float(last["km"]), 2)))
    content = as_csv(["tail", "kg_per_km"], rows)
    (report,) = lake.files.upload(("fuel.csv", content), directory="flights/reports", mode="archive")
    for flight in flights:
        lake.links.add(report.uri, "summarises", flight.uri)


def main(folder: Path) -> None:
    home = folder / "home"
    with Lake.open(home) as operator, Lake.open(home, token=operator.accounts.enable().admin.token) as admin:
        tokens = {name: admin.users.add(name).token for name in ("watcher", "task", "analyst")}
        for directory, grants in {
            "flights/raw": {"watcher": "rw", "task": "r"},
            "flights/parsed": {"task": "rw"},
            "flights/reports": {"task": "rw", "analyst": "r"},
        }.items():
            admin.directories.add(directory)
            for user, rights in grants.items():
                admin.access.grant(directory, user, rights)
        admin.schemas.set(directory="flights/raw", source=RULE)

    record_flights(folder / "recorders")
    with Lake.open(home, token=tokens["watcher"]) as lake:
        for look in lake.files.watch(folder / "recorders", directory="flights/raw", metadata=metadata_of, every=0.1):
            for error in look.errors:
                print("Not copied:", error)
            if look.added:
                break  # a real watcher would go on

    with Lake.open(home, token=tokens["task"]) as lake:
        print(f"{parse_new(lake)} flights parsed, and then {parse_new(lake)}.")
        write_report(lake)
        for row in lake.query(ORIGINS):
            print("The report comes from", row["path"], "of", row["tail"])

    with Lake.open(home, token=tokens["analyst"]) as lake:
        print(lake.files.read("flights/reports/fuel.csv").decode(), end="")
        recordings = "visible" if lake.query(ORIGINS).rows else "hidden"
        print(f"The analyst sees {len(lake.files.ls())} file; the recorder's are {recordings}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
