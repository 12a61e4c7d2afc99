"""`lake.tags` and `lake.imports.glossary`."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from kglake.errors import InvalidInputError
from kglake.features.tags import definitions, imports, suggestions, tags, terms
from kglake.io.compression import without_suffix
from kglake.kernel.calls import Calls, forward, listing
from kglake.kernel.operation import Outcome
from kglake.kernel.user_files import PathLike, extension_of, read_document

_RDF = frozenset({"ttl", "nt", "nq", "trig", "n3", "rdf", "owl", "xml", "skos", "jsonld", "json"})


class Tags(Calls, under="tags"):
    define = forward(definitions.define_tag)
    undefine = forward(definitions.undefine_tag)
    show = forward(terms.show_tag)
    uses = listing(terms.list_uses)
    nest = forward(tags.nest_tag)
    unnest = forward(tags.unnest_tag)
    add = forward(tags.add_tags)
    remove = forward(tags.remove_tags)
    accept = forward(suggestions.accept_suggestions)
    dismiss = forward(suggestions.dismiss_suggestions)
    ls = listing(tags.list_tags)
    suggestions = listing(suggestions.list_suggestions)


class GlossaryImports(Calls, under="imports"):
    def glossary(
        self,
        file: PathLike | None = None,
        *,
        graph: str | None = None,
        name: str | None = None,
        language: str | None = None,
        separator: str | None = None,
        delimiter: str | None = None,
        encoding: str | None = None,
        force: bool = False,
        dry_run: bool = False,
    ) -> Outcome:
        """Define the terms of a CSV file, a workbook or a SKOS file, or of a named graph.

        They replace those that were imported under the same `name`, which by default is that of the file or graph.
        """
        if graph and not file:
            return self._run(imports.import_thesaurus, name or graph, (), graph, force, dry_run)
        if graph or not file:
            raise InvalidInputError("Name either a file or a graph.")
        path = Path(file).expanduser()
        plain = without_suffix(path.name)
        if extension_of(plain) in _RDF:
            files = [read_document(path, self._settings, encoding)]
            return self._run(imports.import_thesaurus, name or plain, files, None, force, dry_run)
        from kglake.features.tags.glossary_file import GlossaryFile  # its readers are slow to load
        from kglake.sources.files.options import ReadOptions

        read = GlossaryFile(path, ReadOptions(encoding=encoding, delimiter=delimiter), separator, language)
        outcome = self._run(imports.import_glossary, name or plain, read.definitions(), force, dry_run)
        return replace(outcome, warnings=(*read.warnings, *outcome.warnings))
