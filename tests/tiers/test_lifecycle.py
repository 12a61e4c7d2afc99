"""The lifecycle configuration of a scanned bucket is valid, and catches only what the rules cover."""

import json

import pytest

from kglake import InvalidInputError, Lake, NotFoundError
from kglake.features.tiers import lifecycle, plan
from tests.harness import run

SIZE = 200_000
LARGE = [
    "lake/raw/2023/a.bin", "lake/raw/a b&ü%41/a.bin", "lake/raw/busy/a.bin", "lake/raw/held/a.bin",
    "lake/raw/loose.bin", "lake/raw/twin.bin", "lake/raw/twin.bin.bak", "lake/raw-2/a.bin", "lake-2/unscanned.bin",
]  # fmt: skip


@pytest.fixture
def scanned(lake, bucket):
    for number, key in enumerate(LARGE):
        bucket.write(key, bytes([number]) * SIZE)
    bucket.write("lake/raw/tiny.txt", "x")
    for month in (1, 2):
        bucket.write(f"lake/raw/orders/month={month}/part-0.csv", f"id\n{month}\n")
    lake.ingest(f"{bucket.url}/lake", name="lake")
    return lake


def rules_in(found):
    return json.loads(found.configuration)["Rules"]


def prefixes(found):
    return [rule["Filter"].get("And", {}).get("Prefix", "") for rule in rules_in(found)]


def test_prefixes_in_use_held_or_ambiguous_are_left_out_and_s3_takes_the_rest(scanned, bucket, home, tmp_path):
    from botocore.session import Session
    from botocore.validate import validate_parameters

    scanned.tiers.set("warm", "warm", path="lake/raw", age_days=30)
    scanned.tiers.set("cold", "cold", path="lake/raw", idle_days=180)
    assert prefixes(scanned.tiers.lifecycle(bucket.name)) == ["lake/raw/"]
    scanned.tiers.set("held", "hot", tag="hold")
    assert "The rule held covers no file" in scanned.tiers.lifecycle(bucket.name).warnings[1]
    scanned.tags.add("lake/raw/held", "hold")
    with scanned.run("report") as report:
        report.write("kafka://broker/ids", {"id": report.read("lake/raw/orders")["id"]})
        report.read(f"{bucket.url}/lake/raw/busy", ["line"])

    said = run(home, "tier", "lifecycle", bucket.url, "-o", tmp_path / "rules.json").stderr
    found = scanned.tiers.lifecycle(bucket.name)
    assert (tmp_path / "rules.json").read_text() == found.configuration and "replaces all" in said
    assert prefixes(found) == [f"lake/raw/{end}" for end in ("2023/", "a b&ü%41/", "loose.bin", "twin.bin.bak")]
    assert [each.removeprefix(f"{bucket.url}/lake/raw/") for each in found.left_out] == [
        "busy/: it is in use, and a lifecycle rule knows only age",
        "orders/: it is in use, and a lifecycle rule knows only age",
        "twin.bin: as a prefix it would also catch lake/raw/twin.bin.bak",
    ]
    assert all(each in said for each in found.left_out) and found.monthly_saving == 0
    rules = rules_in(found)
    assert rules[0]["Transitions"] == [
        {"Days": 30, "StorageClass": "STANDARD_IA"},
        {"Days": 180, "StorageClass": "GLACIER_IR"},
    ]
    assert [rules[2]["Filter"]["And"][f"ObjectSize{than}Than"] for than in ("Greater", "Less")] == [SIZE - 1, SIZE + 1]

    model = Session().get_service_model("s3")
    request = {"Bucket": bucket.name, "LifecycleConfiguration": {"Rules": rules}}
    validate_parameters(request, model.operation_model("PutBucketLifecycleConfiguration").input_shape)
    assert {each["StorageClass"] for each in rules[0]["Transitions"]} < {
        *model.shape_for("TransitionStorageClass").enum
    }
    with pytest.raises(OSError, match="lifecycle configuration does not exist"):
        bucket.system.call_s3("get_bucket_lifecycle_configuration", Bucket=bucket.name)
    # MinIO has no storage classes to move to, so it judges all but that action.
    for rule in rules:
        rule["Expiration"] = {"Days": rule.pop("Transitions")[-1]["Days"]}
    bucket.system.call_s3("put_bucket_lifecycle_configuration", **request)
    assert bucket.system.call_s3("get_bucket_lifecycle_configuration", Bucket=bucket.name)["Rules"] == rules


def test_a_rule_stays_within_the_scan_off_managed_content_and_within_what_s3_allows(scanned, bucket, home, monkeypatch):
    def configured(**settings):
        with Lake.open(home, settings=settings) as lake:
            return lake.tiers.lifecycle(bucket.name)

    def steps(found):
        return [tuple(each.values()) for each in rules_in(found)[0]["Transitions"]]

    assert configured().configuration is None
    scanned.tiers.set("warm", "warm", age_days=7)
    scanned.tiers.set("cold", "cold", age_days=45)
    found = configured(cold_class="DEEP_ARCHIVE")
    assert (prefixes(found), steps(found)) == (["lake/"], [(30, "STANDARD_IA"), (60, "DEEP_ARCHIVE")])
    assert all(word in " ".join(found.warnings) for word in ("30 days and not 7", "60 days and not 45", "restored"))
    assert steps(configured(warm_class="GLACIER_IR", cold_class="GLACIER")) == [(7, "GLACIER_IR"), (97, "GLACIER")]
    for classes in ({"warm_class": "STANDARD"}, {"warm_class": "GLACIER"}, {"warm_class": "ONEZONE_IA"}):
        with pytest.raises(InvalidInputError, match="warm_class"):
            configured(**classes)
    scanned.tiers.set("cold", "cold", age_days=10)
    assert steps(configured()) == [(10, "GLACIER_IR")]
    assert prefixes(configured(cold_url=f"{bucket.url}/lake/managed")) == ["lake/raw-2/", "lake/raw/"]

    monkeypatch.setattr(lifecycle, "days_since", lambda time: plan.days_since(time) + 10)
    monkeypatch.setattr(lifecycle, "_MOST_RULES", 1)
    found = configured(cold_url=f"{bucket.url}/lake/managed")
    assert prefixes(found) == ["lake/raw/"] and "lake/raw-2/: S3 takes" in found.left_out[-1]
    assert found.monthly_saving == pytest.approx(7 * SIZE * (0.023 - 0.004) / (1 << 30))
    with pytest.raises(NotFoundError, match="kglake ingest"):
        scanned.tiers.lifecycle(bucket.name[:-1])
    with pytest.raises(InvalidInputError, match="whole bucket"):
        scanned.tiers.lifecycle(f"{bucket.url}/lake")
