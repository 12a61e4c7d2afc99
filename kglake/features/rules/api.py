"""`lake.rules`."""

from __future__ import annotations

import os
from dataclasses import replace
from typing import BinaryIO

from kglake.features.rules import rules
from kglake.io.text import decode
from kglake.kernel.calls import Calls, forward
from kglake.kernel.operation import Outcome
from kglake.kernel.user_files import PathLike, read_document


class Rules(Calls, under="rules"):
    ls = forward(rules.list_rules)
    show = forward(rules.show_rule)
    remove = forward(rules.remove_rule)

    def set(
        self, name: str, source: PathLike | BinaryIO, *, encoding: str | None = None, dry_run: bool = False
    ) -> Outcome:
        """Set a rule, and infer what follows. `source` is a file, or the text of a SPARQL CONSTRUCT or of SHACL."""
        if isinstance(source, str) and any(mark in source for mark in "{[\n") and not os.path.exists(source):
            return self._run(rules.set_rule, name, source, dry_run=dry_run)
        document, doubts = read_document(source, self._settings), list[str]()
        file_name = os.path.basename(document.name)
        text = decode(document.content, file_name, encoding, doubts)
        outcome = self._run(rules.set_rule, name, text, file_name=file_name, dry_run=dry_run)
        return replace(outcome, warnings=(*doubts, *outcome.warnings))
