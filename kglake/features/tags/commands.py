"""The `tag` commands, and `import glossary`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from kglake.cli.exchange import imports
from kglake.cli.output import print_json, print_outcome, print_rows, print_table, say
from kglake.cli.target import encoding_option, lake_command, lake_group, open_lake

if TYPE_CHECKING:
    from kglake.features.tags.terms import TermText

tag = lake_group("tag", help="Assign, define, nest and list tags, and review suggested ones.")
_force_option = click.option("--force", is_flag=True, help="Go on even if a sensitive tag would protect less.")


@lake_command("add", tag)
def add_tags(ref: str, tags: tuple[str, ...], as_json: bool) -> None:
    """Assign tags to a resource.

    Commas separate tags too. Put double quotes around a new tag that holds one: '"Health, safety"'.
    """
    print_outcome(open_lake().tags.add(ref, *tags, split=True), as_json)


@lake_command("remove", tag)
def remove_tags(ref: str, tags: tuple[str, ...], as_json: bool) -> None:
    """Take tags off a resource.

    A tags file that had them does not put them back.
    """
    print_outcome(open_lake().tags.remove(ref, *tags, split=True), as_json)


@lake_command("define", tag)
@click.argument("name", metavar="TAG")
@click.option("--definition", metavar="TEXT", help="What it means. An empty text removes the definition.")
@click.option("--synonym", "synonyms", metavar="WORD", multiple=True, help="Another name for it. Can be repeated.")
@click.option("--label", metavar="TEXT", help="Its name in --language.")
@click.option("--language", metavar="CODE", help="The language of the definition, synonyms and label, such as de.")
@click.option("--owner", "owners", metavar="NAME", multiple=True, help="Who answers for it. Can be repeated.")
@click.option("--broader", metavar="TAG", multiple=True, help="A tag to place it under. Can be repeated.")
@click.option("--related", metavar="TAG", multiple=True, help="A related term. Can be repeated.")
@click.option(
    "--follows-lineage/--no-follows-lineage", default=None, help="Whether what is made from a tagged field inherits it."
)
@_force_option
def define_tag(name: str, as_json: bool, **options: Any) -> None:
    """Make a tag a term of the glossary, or say more about it."""
    print_outcome(open_lake().tags.define(name, **options), as_json)


@lake_command("undefine", tag)
@click.argument("name", metavar="TAG")
@click.option("--synonym", "synonyms", metavar="WORD", multiple=True, help="Remove this synonym.")
@click.option("--owner", "owners", metavar="NAME", multiple=True, help="Remove this owner.")
@click.option("--related", metavar="TAG", multiple=True, help="Remove the link to this term.")
@click.option("--language", metavar="CODE", help="Remove all that is said in this language.")
@_force_option
def undefine_tag(name: str, as_json: bool, **options: Any) -> None:
    """Remove parts of a term's entry, or without options all of it.

    The tag stays where it is assigned or nested.
    """
    print_outcome(open_lake().tags.undefine(name, **options), as_json)


def _spelled(text: TermText) -> str:
    return text.text + f" ({text.language})" * bool(text.language)


@lake_command("show", tag)
@click.argument("name", metavar="TAG")
def show_tag(name: str, as_json: bool) -> None:
    """Show a tag's meaning and its place in the hierarchy."""
    term = open_lake().tags.show(name)
    if as_json:
        print_json(term)
        return
    texts, links = ("labels", "synonyms"), ("broader", "narrower", "related")
    rows: list[tuple[str, object]] = [
        *(("definition", _spelled(each)) for each in term.definitions),
        *(("note", _spelled(each)) for each in term.notes),
        *((key, ", ".join(map(_spelled, getattr(term, key)))) for key in texts),
        *((key, ", ".join(each.label for each in getattr(term, key))) for key in links),
        ("owners", ", ".join(term.owners)),
        ("follows lineage", "yes" if term.follows_lineage else "no"),
        ("uses", term.count),
        ("iri", term.iri),
    ]
    say(term.label + " (sensitive)" * term.is_sensitive)
    print_table(None, [row for row in rows if row[1] != ""], "  ")


@lake_command("uses", tag)
@click.argument("name", metavar="TAG")
def list_uses(name: str, as_json: bool) -> None:
    """List all that has a tag or a narrower one, assigned or inherited."""
    print_rows(open_lake().tags.uses(name), as_json, ("ref", "how", "as"), lambda it: (it.ref, it.how, it.tags))


@lake_command("glossary", imports)
@click.option("--graph", metavar="IRI", help="Take the SKOS concepts of this named graph, in place of a FILE.")
@click.option("--name", metavar="NAME", help="Replace what was imported under this name. [default: the file's]")
@click.option("--language", metavar="CODE", help="The language of a table's definitions and synonyms.")
@click.option("--separator", metavar="TEXT", help="What stands between the names in one cell. [default: detected]")
@click.option("--delimiter", metavar="CHAR", help="What stands between the file's cells. [default: detected]")
@encoding_option
@_force_option
def import_glossary(file: str | None, dry_run: bool, as_json: bool, **options: Any) -> None:
    """Define terms from a CSV file, a workbook or a SKOS thesaurus.

    A table's columns are term, and any of definition, synonyms, owners, broader, narrower, related, language and
    follows lineage. A newer version of the file replaces what the older one said, and keeps what others said.
    """
    print_outcome(open_lake().imports.glossary(file, dry_run=dry_run, **options), as_json, dry_run)


@lake_command("nest", tag)
@click.argument("name", metavar="TAG")
def nest_tag(name: str, broader: str, as_json: bool) -> None:
    """Place a tag under a broader one."""
    print_outcome(open_lake().tags.nest(name, broader), as_json)


@lake_command("unnest", tag)
@click.argument("name", metavar="TAG")
def unnest_tag(name: str, broader: str, as_json: bool) -> None:
    """Take a tag out from under a broader one."""
    print_outcome(open_lake().tags.unnest(name, broader), as_json)


@lake_command("ls", tag)
def list_tags(as_json: bool) -> None:
    """List the tags, and how often each is assigned."""
    header = "tag", "count", "broader"
    print_rows(open_lake().tags.ls(), as_json, header, lambda each: (each.label, each.count, ", ".join(each.broader)))


@lake_command("suggestions", tag)
@click.argument("ref", default="")
def list_suggestions(ref: str, as_json: bool) -> None:
    """List the tags that are suggested for fields and tables.

    These are the ones not yet accepted or dismissed: all, or those at or under REF.
    """
    print_rows(open_lake().tags.suggestions(ref), as_json, ("field", "suggested"), lambda each: (each.ref, each.tag))


@lake_command("accept", tag)
@click.argument("tags", nargs=-1)
def accept_suggestions(ref: str, tags: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Assign suggested tags: all, or only TAGS.

    REF is a field, or a table, directory or source for all the fields under it.
    """
    print_outcome(open_lake().tags.accept(ref, *tags, dry_run=dry_run), as_json, dry_run)


@lake_command("dismiss", tag)
@click.argument("tags", nargs=-1)
def dismiss_suggestions(ref: str, tags: tuple[str, ...], dry_run: bool, as_json: bool) -> None:
    """Reject suggested tags: all, or only TAGS.

    REF is a field, or a table, directory or source for all the fields under it. No scan suggests them again.
    """
    print_outcome(open_lake().tags.dismiss(ref, *tags, dry_run=dry_run), as_json, dry_run)
