"""The commands about inference."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from kglake.cli.output import print_json, print_outcome, print_rows, say
from kglake.cli.target import lake_command, lake_group, open_lake

if TYPE_CHECKING:
    from kglake.features.inference.explain import Proof

_DEEPEST_INDENT = 20
reasoning = lake_group("reasoning", help="Choose the named graphs that get inference.")


@lake_command("explain")
@click.option("--graph", metavar="IRI", default="default", help="The named graph that holds the triple.")
def explain(subject: str, predicate: str, object: str, graph: str, at: str | None, as_json: bool) -> None:
    """Say why a triple holds.

    It prints the rules, down to asserted facts with the commit and actor of each. A term is a REF, a prefixed name,
    an IRI or `a`. OBJECT can also be a tag's label, or a value.
    """
    proof = open_lake().explain(subject, predicate, object, graph=graph, at=at)
    if as_json:
        print_json(proof)
    else:
        _print_proof(proof)


def _print_proof(proof: Proof) -> None:
    for step, depth, is_repeat in proof.walk():
        indent = "    " * min(depth, _DEEPEST_INDENT)
        say(indent + step.text)
        if is_repeat:
            say(f"{indent}  as shown above")
            continue
        if step.commit:
            say(f"{indent}  asserted by {step.actor} in commit {step.commit}, {step.time:%Y-%m-%dT%H:%M:%SZ}")
        if step.built_in:
            say(f"{indent}  built in")
        if step.rule:
            say(f"{indent}  {'also ' * bool(step.commit)}inferred by {step.rule} ({step.meaning}) from")


@lake_command("enable", reasoning)
def enable(graph: str, dry_run: bool, as_json: bool) -> None:
    """Infer in a named graph, from its own triples."""
    print_outcome(open_lake().reasoning.enable(graph, dry_run=dry_run), as_json, dry_run)


@lake_command("disable", reasoning)
def disable(graph: str, dry_run: bool, as_json: bool) -> None:
    """Stop inferring in a named graph, and remove its inferred triples."""
    print_outcome(open_lake().reasoning.disable(graph, dry_run=dry_run), as_json, dry_run)


@lake_command("ls", reasoning)
def list_graphs(as_json: bool) -> None:
    """List the named graphs that get inference."""
    print_rows(open_lake().reasoning.ls(), as_json, None, lambda graph: (graph,))
