"""Six short pipelines that declare what they do, and what the catalog can then tell. It works in a temporary folder."""

import io

import pyarrow.csv

from kglake import Lake

PROFILES = b"firstname,lastname,address,phone\nada,lovelace,12 St James Sq,555-0100\n"


def table(lake: Lake, ref: str) -> pyarrow.Table:
    return pyarrow.csv.read_csv(io.BytesIO(lake.files.read(ref)))


def store(lake: Lake, name: str, content: bytes | pyarrow.Table, **metadata: str) -> str:
    if not isinstance(content, bytes):
        pyarrow.csv.write_csv(content, written := io.BytesIO())
        content = written.getvalue()
    return lake.files.upload((name, content), directory="lake", metadata=metadata)[0].path


def upstream(lake: Lake, ref: str) -> list[str]:
    return [node.ref for node in lake.lineage(ref, direction="upstream").nodes[1:]]


def sftp_to_id(lake: Lake) -> None:
    source = store(lake, "users.raw", b"John,Smith,31,Santa Clara,CA\n")
    with lake.run("import-users") as run:
        fields = run.read(source, ["body", "offset"], stage="File", description="read each line")
        fields = run.transform("parse", fields["body"], ["first_name", "last_name", "age"], stage="Parser")
        names = [fields.pop("first_name"), fields.pop("last_name")]
        fields |= run.transform("concat", names, "name", stage="Name-Normalizer", description="join the two names")
        run.transform("drop", names, [], stage="Name-Normalizer")
        fields |= run.transform("create", fields["name"], "id", stage="IdGenerator", description="an id from the name")
        run.write(store(lake, "users.csv", b"id,name,age\nJohnSmith007,John Smith,31\n"), fields, stage="Store")
    print("id comes from", " <- ".join(upstream(lake, "lake/users.csv#id")))


def passenger_id(lake: Lake) -> None:
    source = store(
        lake, "list.csv", b"FullName,FirstName,LastName,Born,Gender,Country\n,Bruce,Wayne,12/10/1975,1,USA\n"
    )
    with lake.run("import-passengers") as run:
        given = run.read(source)
        joined = run.transform("concat", [given["FirstName"], given["LastName"]], "ConcatenatedName")
        fields = run.transform("normalize", [given["FullName"], joined["ConcatenatedName"]], "Name")
        fields |= run.transform("normalize", given["Born"], "DOB") | run.transform("encode", given["Country"], "Code")
        fields |= run.transform("create", fields.values(), "PassengerId")
        written = store(
            lake, "passengers.csv", b"PassengerId,Name,DOB,Gender,Code\nPQR6248,Wayne,1975-12-10,Male,USA\n"
        )
        run.write(written, fields | {"Gender": given["Gender"]})
    sources = sorted(
        ref.partition("#")[2] for ref in upstream(lake, f"{written}#PassengerId") if ref.startswith(source)
    )
    print("PassengerId needs", ", ".join(sources))


def addresses(lake: Lake, profiles: str) -> None:
    lake.properties.set(f"{profiles}#address", {"PII": True})
    with lake.run("clean-addresses") as run:
        address = run.read(profiles)["address"]
        fields = {"address": address} | run.transform("normalize", address, "normalized", keeps_properties=True)
        fields |= run.transform("anonymize", address, "district", stop_all=True, properties={"anonymized": True})
        written = store(
            lake, "addresses.csv", b"address,normalized,district\n12 St James Sq,12 St James's Square,SW1\n"
        )
        run.write(written, fields)
    for field in lake.show(written).fields:
        print(field.name, "has", dict(field.properties))


def in_flight(lake: Lake, profiles: str) -> None:
    for name in ("firstname", "lastname"):
        lake.tags.add(f"{profiles}#{name}", "User Identifier")
    lake.tags.add(f"{profiles}#phone", "pii")
    with lake.run("make-names") as run:
        fields = run.read(profiles)
        upper = run.transform("title-case", fields["firstname"], "UpperFirstName")
        upper |= run.transform("title-case", fields["lastname"], "UpperLastName")
        name = run.transform("concat", upper.values(), "Name")["Name"]
        print("In flight, Name has", run.metadata(name).tags)
        masked, fields = run.mask(table(lake, profiles), fields, "pii", by="***")
        run.write(store(lake, "masked.csv", masked), fields)
    print("phone is now", masked["phone"][0], "with", dict(lake.show("lake/masked.csv#phone").properties))


def quality_and_publishers(lake: Lake) -> None:
    for publisher, errors in (("daily", 0), ("weekly", 40)):
        with lake.run("import-views") as run:
            file = store(lake, f"views-{publisher}.csv", b"story,views\nrain,7\n", publisher=publisher)
            run.made(file, sources=f"sftp://feeds/{publisher}.xml")
            run.measure(file, rows=1, errors=errors, quality=100 - errors)
    poor = {row["path"] for row in lake.query(name="low-quality", parameters={"score": 80})}
    with lake.run("merge-views") as run:
        for file in lake.files.ls(name="views-*"):
            if file.path in poor:
                print("Skipped", file.path)
            else:
                print("Stamped", run.stamp(table(lake, file.path), file.path).to_pylist())


if __name__ == "__main__":
    with Lake.temporary(actor="ada") as catalog:
        catalog.directories.add("lake")
        people = store(catalog, "profiles.csv", PROFILES)
        sftp_to_id(catalog)
        passenger_id(catalog)
        addresses(catalog, people)
        in_flight(catalog, people)
        quality_and_publishers(catalog)
