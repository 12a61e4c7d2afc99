"""The names of tags that have a meaning before anyone defines them."""

SENSITIVE_LABELS = (
    "pii", "sensitive", "email", "phone", "card-number", "national-id", "person-name", "postal-address", "birth-date",
    "ip-address", "iban", "health", "religion", "pay",
)  # fmt: skip
# These judge one table and not its values, so by default they do not follow lineage.
LOCAL_LABELS = ("certified", "deprecated")
