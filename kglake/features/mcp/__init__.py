"""`kglake mcp`: the catalog as tools for an assistant, over the Model Context Protocol."""

from kglake.kernel.features import Feature

FEATURE = Feature(commands={"commands": "mcp"}, jobs={"find": "mcp"})
