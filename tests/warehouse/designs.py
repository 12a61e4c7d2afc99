"""Writes small designs and sources in a few words."""

import io

PREFIXES = "PREFIX s: <urn:s:> PREFIX w: <urn:w:> PREFIX : <urn:i:> "
SALES = """
sources: {t: {table: %s}}
processes:
  p: [context: t, extract: {key: id, as: 'i:'}, context: t, retrieve: {w:v: %s}, convert: {w:v: string}, load: w:Sale]
"""


def define(lake, text, **options):
    design = 'warehouse: dw\nprefixes: {s: "urn:s:", w: "urn:w:", i: "urn:i:"}\n' + text
    return lake.warehouses.define(io.BytesIO(design.encode()), **options)


def edit(lake, add="", remove="", source="web"):
    graph = f"GRAPH <urn:kglake:source:{source}>"
    return lake.update(f"{PREFIXES} DELETE DATA {{ {graph} {{ {remove} }} }}; INSERT DATA {{ {graph} {{ {add} }} }}")


def change(lake, add="", remove=""):
    edit(lake, add, remove)
    return lake.warehouses.sync("dw")


def rows(lake, pattern):
    found = lake.query(f"{PREFIXES} SELECT * FROM <urn:kglake:warehouse:dw> {{ {pattern} }}")
    ordered = [[row[name] for name in sorted(found.columns)] for row in found]
    return sorted(" ".join(str(value).removeprefix("urn:i:") for value in row) for row in ordered)


def names(affected, kind):
    return [each.name for each in affected if each.kind == kind]


def states(lake):
    return {each.name: each.state for each in lake.warehouses.show("dw").processes if each.state != "current"}
