"""kglake: a data-lake catalog whose record is an RDF graph. Start with `Lake.open`."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

from kglake.kernel.features import offered

__version__ = "0.1.0"

# The public names that belong to no feature, by their modules.
_CORE = {
    "errors": "ConflictError DiskFullError InvalidInputError KglakeError LimitError NotFoundError "
    "ParseError PluginError RefusedError ShapeError SignInError StorageError UnavailableError",
    "frozen": "ResultList",
    "model.fields": "FieldChange",
    "model.links": "Link",
    "model.remotes": "RemoteRecord",
    "store.shacl.conformance": "SchemaProblem",
    "lake": "Lake",
    "kernel.operation": "Outcome",
    "sources.files.dialects.dialect": "Dialect",
    "sources.files.options": "ReadOptions",
}


def _modules() -> dict[str, str]:
    core = {name: f"kglake.{module}" for module, names in _CORE.items() for name in names.split()}
    return core | {name: module for name, (module,) in offered("values").items()}


if TYPE_CHECKING:
    from kglake.interface import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name == "__all__":
            return sorted(_modules())
        if name[:1].isupper() and (module := _modules().get(name)):
            return getattr(import_module(module), name)
        raise AttributeError(f"module 'kglake' has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*sorted(_modules()), "__version__"]
