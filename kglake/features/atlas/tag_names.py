"""Spells free-form tags as the names that Atlas allows, and reads them back."""

from __future__ import annotations

import re

_MARK = "kgl_"
_CLASSIFICATION = re.compile(r"[a-zA-Z][a-zA-Z0-9_ .]*")
_LABEL = re.compile(r"[a-zA-Z0-9_\u4e00-\u9fa5-]{1,50}")
_PROPERTY_KEY = re.compile(r"[a-zA-Z0-9_-]{1,50}")
# All of Atlas's types share one space of names: its primitives, and the models that it ships with. The first
# five are refused outright (AtlasAbstractDefStoreV2).
_TAKEN = re.compile(
    r"description|version|options|name|servicetype|"
    r"boolean|byte|short|int|long|float|double|biginteger|bigdecimal|string|date|objectid|"
    r"Referenceable|Asset|DataSet|Infrastructure|Process|ProcessExecution|Path|ddl|Atlas[A-Z]\w*|"
    r"(?:adls|atlas|audit_row|avro|aws|couchbase|dataset_process|falcon|flink|fs|gcp|hbase|hdfs|hive|iceberg|impala|"
    r"jms|kafka|kglake|ozone|process_dataset|rdbms|spark|sqoop|storm|trino)_\w+|file_action"
)


def escaped(tag: str) -> str:
    """`health-care` gives `kgl_health_2D_care`."""
    return _MARK + re.sub(r"[^a-zA-Z0-9]", lambda found: f"_{ord(found[0]):X}_", tag)


def tag_of(name: str) -> str:
    """The tag that a classification, a label or a term stands for."""
    try:
        tag = re.sub(r"_([0-9A-F]{1,6})_", lambda found: chr(int(found[1], 16)), name.removeprefix(_MARK))
        tag.encode()
    except ValueError:
        return name
    return tag if tag.strip() and escaped(tag) == name else name


def _spelled(tag: str, allowed: object) -> str:
    return tag if allowed and not tag.startswith(_MARK) else escaped(tag)


def is_stock(kind: str) -> bool:
    """Whether every Atlas has this type, or gets it from an archive of ours."""
    return bool(_TAKEN.fullmatch(kind))


def classification_name(tag: str) -> str:
    return _spelled(tag, _CLASSIFICATION.fullmatch(tag) and not _TAKEN.fullmatch(tag))


def label_name(tag: str) -> str | None:
    """None if it is too long for a label."""
    name = _spelled(tag, _LABEL.fullmatch(tag))
    return name if _LABEL.fullmatch(name) else None


def term_name(tag: str) -> str:
    return _spelled(tag, not re.search(r"[@.<>]", tag))


def fits_custom_attribute(key: str, value: str) -> bool:
    """Java counts a value's length in UTF-16 units."""
    return bool(_PROPERTY_KEY.fullmatch(key)) and len(value.encode("utf-16-le")) <= 2 * 500
