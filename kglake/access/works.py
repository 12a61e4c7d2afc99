"""What shows only with something else, since it tells of that.

A pipeline or a temporary table is often named after its data, so it shows only with one of its runs or plans. The
ontology ties other kinds to what they tell of, by `kgl:shownWithAny` and `kgl:shownWithAll`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection

from kglake.access.external_fields import table_of_field
from kglake.store.terms import Quad, Term, decode, intern
from kglake.store.traits import prefixes_by_value
from kglake.store.vocabulary import EXTERNAL, KGL, PIPELINE, PLAN, PROV, RUN

NAMES_A_RESOURCE = frozenset({KGL.input, KGL.indirectInput, KGL.output, PROV.used, PROV.generated})
_WITH_ANY, _WITH_ALL = prefixes_by_value(KGL.shownWithAny), prefixes_by_value(KGL.shownWithAll)
TIES = frozenset({*_WITH_ANY, *_WITH_ALL})


class Works:
    """It only grows, so it holds for the past too. `of` gives a term's runs and plans, and `shown` the reverse."""

    def __init__(self) -> None:
        self.of: dict[Term, set[Term]] = {}
        self.shown: dict[Term, set[Term]] = {}
        self._needing_all: set[Term] = set()

    def is_hidden(self, term: Term, hides: Callable[[Term], bool]) -> bool:
        return (any if term in self._needing_all else all)(map(hides, tuple(self.of[term])))

    def _tie(self, term: Term, work: Term) -> None:
        self.of.setdefault(intern(term), set()).add(intern(work))
        self.shown.setdefault(intern(work), set()).add(intern(term))

    def read(self, added: Collection[Quad]) -> None:
        scripts, ends = defaultdict[str, list[Term]](list), list[tuple[Term, Term]]()
        for s, p, o, _ in added:
            if p == KGL.pipeline and s in RUN and o in PIPELINE:
                self._tie(o, s)
            elif p == KGL.followed and s in PIPELINE and o in PLAN:
                self._tie(s, o)
                scripts[script_folder(s)].append(o)
            elif p in NAMES_A_RESOURCE and o in EXTERNAL and (s in PLAN or s in RUN):
                ends.append((o, s))
            elif p in _WITH_ALL and s.startswith(_WITH_ALL[p]):
                self._needing_all.add(s)
                self._tie(s, o)
            elif p in _WITH_ANY and s.startswith(_WITH_ANY[p]):
                self._tie(s, o)
        if scripts:
            for term in {end for end, _ in ends}.union(quad[0] for quad in added if quad[0] in EXTERNAL):
                for plan in scripts.get(EXTERNAL(table_of_field(term)).rpartition("/")[0], ()):
                    self._tie(term, plan)
        for end, work in ends:
            if end in self.of:
                self._tie(end, work)


def script_folder(pipeline: Term) -> str:
    """Where `import sql` puts the temporary tables of this script."""
    namespace, _, name = map(decode, pipeline[len(PIPELINE[""]) - 1 : -1].partition("/"))
    return f"{namespace.rstrip('/')}/{name.strip('/')}" if "://" in namespace else f"{namespace}://{name.strip('/')}"
