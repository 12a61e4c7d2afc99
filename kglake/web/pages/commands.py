"""Makes the commands and the Python that pages show name this catalog, so that they work from any folder."""

from __future__ import annotations

import re
import shlex
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from flask import request

from kglake.access.registry import DEFAULT_TENANT
from kglake.kernel.operation import Session

# A stray backtick, as in a name that a message quotes, does not pair with the one that opens a command.
CODE = re.compile("`([^`]+)`(?!kglake )")
_VERB = re.compile("[a-z][a-z-]*")
_NAMED = re.compile(r"\s--(home|url)[ =]")


@dataclass(frozen=True)
class Target:
    """The `home` is None for an account, which is not told the server's paths, and uses its `url`."""

    url: str
    home: Path | None = None
    tenant: str | None = None

    @classmethod
    def of(cls, session: Session | None) -> Target:
        url = request.host_url.rstrip("/")
        # A TLS proxy that is not trusted hides the scheme, and the command would send its token in the clear.
        if (request.referrer or "").startswith(f"https://{request.host}/"):
            url = f"https://{request.host}"
        if session is None or session.account:
            return cls(url)
        return cls(
            url, session.service.home.path, None if session.tenant.name == DEFAULT_TENANT else session.tenant.name
        )

    def command(self, code: str) -> str:
        """Other code than a command of ours stays as it is."""
        program, _, rest = code.partition(" ")
        if program != "kglake" or not rest or _NAMED.search(code):
            return code
        if self.home:
            options = ["--home", str(self.home), *(["--tenant", self.tenant] if self.tenant else [])]
        else:
            # Only the operator can start a server, and knows where.
            options = ["--home", "HOME"] if rest.split(" ")[0] == "serve" else ["--url", self.url]
        # After the verbs, where it reads best. A group, which --help can follow, takes options only before its name.
        words = code.split(" ")
        at = 1 if "--help" in words else len(list(takewhile(_VERB.fullmatch, words)))
        return " ".join([*words[:at], shlex.join(options), *words[at:]])

    def python(self) -> tuple[list[str], str]:
        """The imports, and an expression that gives the lake."""
        if self.home is None:
            return ["import os"], f'kglake.Lake.connect({self.url!r}, token=os.environ["KGLAKE_TOKEN"])'
        return [], f"kglake.Lake.open({str(self.home)!r}{f', tenant={self.tenant!r}' if self.tenant else ''})"
