"""The expected failures. Each message gives the cause and, where there is one, the next step."""

from __future__ import annotations


class KglakeError(Exception):
    """Any expected failure. `code` and `status` are its name and status in the REST API."""

    code = "failed"
    status = 500


class InvalidInputError(KglakeError):
    """An argument or a file cannot be used as given."""

    code = "invalid-input"
    status = 400


class ParseError(InvalidInputError):
    """RDF or SPARQL has a syntax error. The message names the file, line and column."""

    code = "syntax"


class SignInError(KglakeError):
    """The home has accounts, and the token or password is missing, wrong, expired or revoked."""

    code = "sign-in"
    status = 401


class RefusedError(KglakeError):
    """The request is understood, and not allowed."""

    code = "refused"
    status = 403


class NotFoundError(KglakeError):
    """Nothing goes by that name."""

    code = "not-found"
    status = 404


class ConflictError(KglakeError):
    """The request clashes with the catalog as it stands."""

    code = "conflict"
    status = 409


class ShapeError(KglakeError):
    """A change breaks a SHACL shape. The message names the resource, the property and what was expected."""

    code = "shape"
    status = 422
    # Each key of a schema that is at fault, with its message. Only a lake in this process gives them.
    _faults: tuple[tuple[str, str], ...] = ()


class LimitError(KglakeError):
    """A request passed a limit on time, memory, size or nesting. The message names the setting."""

    code = "limit"
    status = 422


class RangeError(InvalidInputError):
    code = "range"
    status = 416


class TooManyTriesError(LimitError):
    code = "too-many-tries"
    status = 429


class UnavailableError(KglakeError):
    """The home is in use by another process, or the server cannot be reached. Trying again may work."""

    code = "unavailable"
    status = 503


class PluginError(KglakeError):
    """A plug-in cannot be loaded, or it failed. The message names it and its package."""

    code = "plugin"


class StorageError(KglakeError):
    """The home cannot be read or written: it is damaged, too new, or on a failing disk."""

    code = "storage"


class DiskFullError(StorageError):
    """The disk is too full for a write. Nothing was stored, and it works again once there is room."""

    code = "disk-full"
    status = 507
