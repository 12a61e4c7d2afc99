"""The external fields and placeholders that lineage made. Each shows only if something that it comes from shows.

A field that was known before lineage wrote to it stays open, or anyone could hide it by a run from a private file.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Set

from kglake.store.terms import Quad, Term, intern
from kglake.store.view import reachable
from kglake.store.vocabulary import EXTERNAL, KGL, PLAN, PROV, RDF, RUN, Namespace

FIELD_NAMES = Namespace("urn:kglake:field-names:")
_ROLES = (KGL.input, KGL.indirectInput, KGL.output)
_READ = frozenset(
    {*_ROLES, KGL.inPlan, KGL.hasField, KGL.placeholderIn, KGL.followed, RDF.type, PROV.used, PROV.generated}
)


def table_of_field(term: Term) -> Term:
    """An external table stands for itself."""
    return Term(term.partition("#")[0].rstrip(">") + ">")


def field_names(table: Term) -> Term:
    """Stands for what spells the names of a table's fields, and so shows only if all of them do."""
    return FIELD_NAMES[table[1:-1]]


def _passage(term: Term) -> Term:
    """Stands for the data that passes through an operation, an in-flight field, a plan, a run or an external table.

    A hidden plan can pass on what comes from open tables, and an open table can hold only what comes from hidden ones.
    """
    return Term(f"~{term}")


def _end(term: Term) -> Term:
    return _passage(term) if term in PLAN else term


class ExternalFields:
    """It only grows, so it holds for the past too.

    A term shows if any of its `sources` does. A plan, its parts and its runs show only if all that they need do.
    """

    def __init__(self) -> None:
        self.sources: dict[Term, set[Term]] = {}
        self._needs: dict[Term, set[Term]] = {}
        self._onward: dict[Term, set[Term]] = {}
        self._known: set[Term] = set()
        self._made_tables: set[Term] = set()
        self._writers: defaultdict[Term, set[Term]] = defaultdict(set)
        self._readers: defaultdict[Term, set[Term]] = defaultdict(set)

    def _tie(self, ties: dict[Term, set[Term]], term: Term, others: Iterable[Term]) -> None:
        for other in others:
            ties.setdefault(intern(term), set()).add(intern(other))
            self._onward.setdefault(intern(other), set()).add(intern(term))

    def read(self, added: Collection[Quad]) -> None:
        said = defaultdict[Term, defaultdict[Term, list[Term]]](lambda: defaultdict(list))
        for s, p, o, g in added:
            if p in _READ and not g and (s in PLAN or s in RUN or s in EXTERNAL):
                said[p][s].append(o)
        plan_of = {part: plans[0] for part, plans in said[KGL.inPlan].items()}
        writes, reads = (
            {
                (intern(plan_of.get(work, work)), table_of_field(end))
                for role in roles
                for work, ends in said[role].items()
                for end in filter(EXTERNAL.__contains__, ends)
            }
            for roles in ((KGL.output, PROV.generated), (KGL.input, KGL.indirectInput, PROV.used))
        )
        for work, table in writes:
            self._writers[table].add(work)
        tables = {each for each, kinds in said[RDF.type].items() if KGL.External in kinds}
        new = tables.union(said[KGL.placeholderIn], *said[KGL.hasField].values()) - self._known
        new = {intern(each) for each in new if each in EXTERNAL}
        self._known |= new
        self._made_tables.update(each for each in new if each in self._writers)
        for work, table in writes:
            self._tie(self._needs, _passage(work), [work])
            self._tie(self.sources, _passage(table), [_passage(work)] if table in self._made_tables else [])
        for work, table in reads:
            self._readers[table].add(work)
            if table in self._made_tables and work not in self._writers[table]:
                self._tie(self._needs, _passage(work), [_passage(table)])
        if fields := {each for each in new if "#" in each}:
            written = {each for step, outputs in said[KGL.output].items() if step in plan_of for each in outputs}
            self._make(fields, written, {quad[0] for quad in added})
        if self.sources:
            self._read_plans(said, plan_of)

    def _make(self, fields: set[Term], written: set[Term], at_work: set[Term]) -> None:
        """A field that no operation writes, as from a schema alone, comes from the runs and plans that write its table.

        One that only a reader of the table names is open.
        """
        works: dict[Term, set[Term]] = {}
        for table in set(map(table_of_field, fields)):
            writers, is_read = self._writers.get(table, set()), not at_work.isdisjoint(self._readers.get(table, ()))
            works[table] = (writers & at_work) or (writers if table in self._made_tables and not is_read else set())
        for field in fields:
            if field in written or works[table_of_field(field)]:
                self.sources[field] = set()
                self._tie(self.sources, field, () if field in written else map(_passage, works[table_of_field(field)]))
                self._tie(self._needs, field_names(table_of_field(field)), [field])

    def _read_plans(self, said: dict[Term, defaultdict[Term, list[Term]]], plan_of: dict[Term, Term]) -> None:
        parts = defaultdict[Term, list[Term]](list)
        for part, plan in plan_of.items():
            parts[plan].append(part)
        inputs, indirect, outputs = (said[role] for role in _ROLES)
        for plan, steps in parts.items():
            if any(each in self.sources for step in steps for each in outputs[step]):
                for step in steps:
                    for output in (each for each in outputs[step] if each in self.sources or each in PLAN):
                        self._tie(self.sources, _end(output), [_passage(step)])
                        if (
                            "/" in output.partition("#")[2]
                            and (whole := output.rpartition("/")[0] + ">") in self.sources
                        ):
                            self._tie(self.sources, Term(whole), [output])
                    if outputs[step]:
                        self._tie(self.sources, _passage(step), map(_end, inputs[step]) if inputs[step] else [plan])
            read = (each for step in steps for each in (*inputs[step], *indirect[step]))
            self._tie(self._needs, plan, (each for each in read if each in self.sources))
            for step in steps if plan in self._needs else ():
                self._tie(self._needs, step, [plan])
        for run, plans in said[KGL.followed].items():
            self._tie(self._needs, run, (each for each in plans if run in RUN and each in self._needs))

    def reconsider(self, terms: Set[Term], hidden: Set[Term], is_closed: Callable[[Term], bool]) -> set[Term]:
        """Those that turn, of these terms and all that follow them. `is_closed` asks a term's own guard.

        Fields can feed one another in a circle. So all that a hidden term reaches is first taken to be hidden, and
        then shown one by one, until each that is left is still reached.
        """

        def ties(term: Term) -> Collection[Term]:
            return tuple(self.sources.get(term) or self._needs.get(term, ()))

        def onward(term: Term) -> Collection[Term]:
            return tuple(self._onward.get(term, ()))

        def is_hidden(term: Term) -> bool:
            return (term in suspects if term in doubted else term in hidden) or is_closed(term)

        def is_ground(term: Term) -> bool:
            return (term not in doubted and term in hidden) or is_closed(term)

        def suspects_after(term: Term) -> set[Term]:
            return suspects.intersection(onward(term))

        starts = [each for each in terms if each in self._onward or each in self.sources or each in self._needs]
        suspects = doubted = set(filter(ties, reachable(starts, onward)))
        while True:
            grounds = (it for it in suspects if any(map(is_ground, ties(it))))
            reached = reachable(grounds, suspects_after)
            suspects, queue = set(reached), list(reached)
            while queue:
                term = queue.pop()
                if term in suspects and not (all if term in self.sources else any)(map(is_hidden, ties(term))):
                    suspects.remove(term)
                    queue += onward(term)
            if len(suspects) == len(reached):
                break
        return {each for each in doubted if (each in suspects) != (each in hidden)}
