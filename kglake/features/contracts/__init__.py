"""Data contracts in the Open Data Contract Standard: drafted from the catalog, bound to tables, and checked."""

from kglake.kernel.features import Feature

FEATURE = Feature(
    calls={"api": "contracts.*"},
    values={"contracts": "Contract ContractReport"},
    commands={"commands": "contract"},
    sections={"sections": "contracts"},
    checks=["rights"],
    pages=["pages"],
    jobs={"govern": "contract"},
)
