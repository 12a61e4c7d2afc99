"""A source that changes at random, and a warehouse that follows it, held to one that is rebuilt each time."""

import io
import random
import re
from collections import Counter
from dataclasses import dataclass, field

import yaml

RDF, RDFS = "http://www.w3.org/1999/02/22-rdf-syntax-ns#", "http://www.w3.org/2000/01/rdf-schema#"
TYPE, UNDER, ROLE_UNDER, RANGE = f"<{RDF}type>", f"<{RDFS}subClassOf>", f"<{RDFS}subPropertyOf>", f"<{RDFS}range>"
CLASS, SAME = "<http://www.w3.org/2002/07/owl#Class>", "<http://www.w3.org/2002/07/owl#equivalentClass>"
ROLE, LABEL = "<http://www.w3.org/2002/07/owl#ObjectProperty>", f"<{RDFS}label>"

DESIGN = """
warehouse: kept
prefixes: {s: "urn:s:", w: "urn:w:"}
ontology: |
  w:Scholar rdfs:subClassOf w:Person . w:Pupil rdfs:subClassOf w:Person . w:wrote owl:inverseOf w:author .
  w:Writer owl:equivalentClass [ owl:onProperty w:wrote ; owl:someValuesFrom w:Work ] .
sources: {web: external}
processes:
  works: [context: web, extract: s:Work, retrieve: {w:author: s:author, w:pages: s:pages}, load: w:Work]
  long-works: [context: web, extract: s:Work, retrieve: {n: s:pages}, filter: n > 5, load: w:LongWork]
  schools: [context: web, extract: s:School, retrieve: {w:place: s:place}]
  places: [context: web, extract: s:Place, retrieve: {w:name: rdfs:label}, load: w:Place]
  scholars: [context: web, extract: s:Scholar, retrieve: {w:at: s:at}, join: {with: schools, on: w:at}, load: w:Scholar]
  pupils: [context: web, extract: s:Pupil, load: w:Pupil]
  counts:
    - context: warehouse
    - query: SELECT ?id ?by { ?id w:author ?by }
    - aggregate: {by: by, w:works: count}
    - load
requirements:
  works: SELECT * { ?work a w:Work ; w:pages ?pages }
  long: SELECT * { ?work a w:LongWork }
  people: SELECT * { ?person a w:Person }
  writers: SELECT * { ?writer a w:Writer ; w:works ?count }
  whereabouts: SELECT * { ?scholar w:place ?place }
  places: SELECT * { ?place a w:Place ; w:name ?name }
"""
_TREE = {"Work": ["Book", "Journal"], "School": ["College"], "Place": ["City"], "Scholar": ["Chemist"], "Pupil": []}


class Source:
    def __init__(self, seed):
        self.rng, self.triples, self._serial = random.Random(seed), set(), 0
        self.roles = [f"<urn:s:{name}>" for name in ("author", "pages", "place", "at", "colour")]
        self.instances = [f"<urn:i:{number}>" for number in range(60)]
        for top, below in (_TREE | {"Animal": ["Cat"]}).items():
            self.triples |= {(f"<urn:s:{name}>", TYPE, CLASS) for name in (top, *below)}
            self.triples |= {(f"<urn:s:{name}>", UNDER, f"<urn:s:{top}>") for name in below}
        self.triples |= {triple for role in self.roles for triple in ((role, TYPE, ROLE), (role, RANGE, "<urn:s:A>"))}
        for instance in self.instances:
            self.triples |= {(instance, TYPE, self._any(CLASS)), *(self._fact(instance) for _ in range(5))}
        self._first = set(self.triples), list(self.roles)

    def restore(self):
        """Gives the triples that come back."""
        back = self._first[0] - self.triples
        self.triples |= back
        self.roles = sorted({*self.roles, *self._first[1]})
        return back

    def _any(self, kind):
        return self.rng.choice(sorted(s for s, p, o in self.triples if (p, o) == (TYPE, kind)))

    def _fact(self, instance):
        role = self.rng.choice([*self.roles, LABEL])
        is_link = role != LABEL and "pages" not in role
        return instance, role, self.rng.choice(self.instances) if is_link else f'"{self.rng.randrange(10)}"'

    def _new(self, term):
        self._serial += 1
        return f"{term[:-1]}{self._serial}>"

    def _about(self, term):
        return {triple for triple in self.triples if term in triple}

    def _instance_event(self):
        rng, instance = self.rng, self.rng.choice(self.instances)
        own = sorted(triple for triple in self.triples if triple[0] == instance)
        if not own:
            self.triples |= {(instance, TYPE, self._any(CLASS)), *(self._fact(instance) for _ in range(3))}
        elif rng.random() < 0.2:
            self.triples -= set(own)
        else:
            self.triples -= set(rng.sample(own, rng.randint(0, 1)))
            self.triples.add(self._fact(instance) if rng.random() < 0.8 else (instance, TYPE, self._any(CLASS)))

    def _schema_event(self):
        rng, concept, role = self.rng, self._any(CLASS), self._any(ROLE)
        kind = rng.choice(
            ["add", "add", "add role", "move", "move", "same", "rename", "rename role", "retype", "delete"]
        )
        if kind == "add":
            new = self._new("<urn:s:Kind>")
            self.triples |= {(new, TYPE, CLASS), (new, UNDER, concept), (rng.choice(self.instances), TYPE, new)}
        elif kind == "add role":
            self.roles.append(new := self._new(role))
            self.triples |= {(new, TYPE, ROLE), (new, ROLE_UNDER, role)}
        elif kind in ("move", "same"):
            self.triples -= {triple for triple in self.triples if triple[:2] in ((concept, UNDER), (concept, SAME))}
            self.triples.add((concept, UNDER if kind == "move" else SAME, self._any(CLASS)))
        elif kind == "retype":
            self.triples -= {triple for triple in self.triples if triple[:2] == (role, RANGE)}
            self.triples.add((role, RANGE, concept))
        else:
            old = role if kind == "rename role" or (kind == "delete" and rng.random() < 0.2) else concept
            new, about = self._new(old), self._about(old)
            self.triples -= about
            self.roles = [new if each == old else each for each in self.roles if each != old or kind != "delete"]
            if kind != "delete":
                self.triples |= {tuple(new if term == old else term for term in triple) for triple in about}

    def _last_values_event(self):
        """A role loses all its values, or a concept its instances or their values of a role. Declarations stay."""
        rng, role, concept = self.rng, self.rng.choice([*self.roles, LABEL]), self._any(CLASS)
        members = {s for s, p, o in self.triples if (p, o) == (TYPE, concept)}
        self.triples -= rng.choice(
            [
                {triple for triple in self.triples if triple[1] == role},
                {(each, TYPE, concept) for each in members},
                {triple for triple in self.triples if triple[0] in members and triple[1] == role},
            ]
        )

    def change(self, events=5):
        """Gives what went and came. One event in five is on the schema, and one change in five removes last values."""
        before = set(self.triples)
        for _ in range(events):
            self._schema_event() if self.rng.random() < 0.2 else self._instance_event()
        if self.rng.random() < 0.2:
            self._last_values_event()
        return before - self.triples, self.triples - before


def patch(removed, added):
    rows = [
        f"{mark} {' '.join(triple)} .\n" for mark, side in (("D", removed), ("A", added)) for triple in sorted(side)
    ]
    (stream := io.BytesIO(f"TX .\n{''.join(rows)}TC .\n".encode())).name = "change.rdfp"
    return stream


def _graphs(lake, name):
    """A warehouse's triples, inferred ones too, and what each process loaded."""
    root, found = f"urn:kglake:warehouse:{name}", {}
    rows = lake.query(f"SELECT * {{ GRAPH ?g {{ ?s ?p ?o }} FILTER(STRSTARTS(STR(?g), '{root}')) }}")
    for row in rows:
        if "_:" not in (row["s"][:2], str(row["o"])[:2]) and not row["g"].endswith("/ontology"):
            found.setdefault(row["g"].removeprefix(root).rpartition("/")[2], set()).add((row["s"], row["p"], row["o"]))
    return found


def _rebuilt(lake):
    design = yaml.load(lake.warehouses.design("kept"), yaml.BaseLoader) | {"warehouse": "anew"}
    queries = {name: need["query"] for name, need in design.pop("requirements").items()}
    # A filter or a join that has lost its attribute keeps no records, and a new design may not have one.
    for name, attribute in (("long-works", "n"), ("scholars", "w:at")):
        steps = design.get("processes", {}).get(name, [])
        if steps and not any(attribute in step.get("retrieve", ()) for step in steps):
            del design["processes"][name]
    lake.warehouses.define(io.BytesIO(yaml.dump(design, sort_keys=False).encode()))
    dataset = "PREFIX w: <urn:w:> SELECT * FROM <urn:kglake:warehouse:anew>"
    answers = {name: Counter(lake.query(text.replace("SELECT *", dataset)).rows) for name, text in queries.items()}
    graphs = _graphs(lake, "anew")
    lake.warehouses.remove("anew")
    return graphs, answers


def _differences(old, new):
    """The elements whose content changed."""
    (graphs, answers), (new_graphs, new_answers) = old, new
    changed = {name: graphs.get(name, set()) ^ new_graphs.get(name, set()) for name in graphs | new_graphs}
    terms = {o if p == TYPE[1:-1] else p for _, p, o in changed.pop("")}
    # The instances of an aggregate are its groups, which only running it finds.
    instances = {s for name, triples in changed.items() if name not in ("counts", "scholars") for s, _, _ in triples}
    return (
        {("process", name) for name, triples in changed.items() if triples}
        | {("term", term.replace("urn:", "")) for term in terms}
        | {("requirement", name) for name in answers if answers[name] != new_answers[name]}
        | {("instance", f"<{each}>") for each in instances}
    )


def _elements(affected):
    kinds = {"concept": "term", "role": "term"}
    return {
        (kinds.get(each.kind, each.kind), each.name)
        for each in affected
        if (each.kind, each.name) != ("process", "schools")
    }


def _by_name(lake, removed, added):
    """The paper's matching: a process is hit if it names a changed term, or a type that the changeset itself gives."""
    named = {term for s, p, o in removed | added for term in ([s, o] if p == TYPE else [s])}
    found = set()
    for name, steps in yaml.load(lake.warehouses.design("kept"), yaml.BaseLoader).get("processes", {}).items():
        if terms := named & {f"<urn:s:{term}>" for term in re.findall(r"\bs:(\w+)", str(steps))}:
            found |= {("process", name)} - {("process", "schools")}
            found |= _elements(
                each for each in lake.warehouses.trace("kept", f"urn:kglake:warehouse:kept/process/{name}")
            )
            found |= {("instance", s) for s, p, o in removed | added if p == TYPE and o in terms}
    return found


@dataclass
class Score:
    """Counts by the kind of element: those that changed, those predicted, and those that were both."""

    changed: Counter = field(default_factory=Counter)
    predicted: Counter = field(default_factory=Counter)
    both: Counter = field(default_factory=Counter)

    def add(self, changed, predicted):
        for counter, elements in (
            (self.changed, changed),
            (self.predicted, predicted),
            (self.both, changed & predicted),
        ):
            counter.update(kind for kind, _ in elements)


def follow(lake, seed, changesets, *, by_name=False):
    """Yields, for each changeset: whether the warehouses are equal, what changed, what each method predicted, and
    for each requirement that was emptied whether it was told as such. The predictions are those of a preview.
    """
    source = Source(seed)
    lake.changesets.apply(patch(set(), source.triples), source="web")
    lake.warehouses.define(io.BytesIO(DESIGN.encode()))
    rebuilt = _rebuilt(lake)
    for _ in range(changesets):
        removed, added = source.change()
        theirs = _by_name(lake, removed, added) if by_name else set()
        (preview,) = lake.changesets.apply(patch(removed, added), source="web", dry_run=True).warehouses
        (report,) = lake.changesets.apply(patch(removed, added), source="web").warehouses
        unreviewed = {each.requirement: each.rows for each in lake.warehouses.check("kept").requirements}
        while waiting := lake.warehouses.reviews("kept"):  # one approval can end another review
            lake.warehouses.approve("kept", waiting[0].id)
        earlier, rebuilt = rebuilt, _rebuilt(lake)
        emptied = [name for name, rows in rebuilt[1].items() if earlier[1][name] and not rows]
        told = [unreviewed[name] and _is_told(lake, name, preview, report) for name in emptied]
        is_equal = _graphs(lake, "kept") == rebuilt[0]
        yield is_equal, _differences(earlier, rebuilt), _elements(preview.affected), theirs, told
        if emptied:  # approvals take terms out of the design, and soon little would be left to affect
            _read_again(lake, source)
            rebuilt = _rebuilt(lake)


def _is_told(lake, name, *reports):
    """As breaking in each report, and as satisfied nowhere."""
    checks = [each for report in (*reports, lake.warehouses.check("kept")) for each in report.requirements]
    return not any(each.satisfied for each in checks if each.requirement == name) and all(
        report.severity == "breaking"
        and [each.severity for each in report.affected if (each.kind, each.name) == ("requirement", name)]
        == ["breaking"]
        for report in reports
    )


def _read_again(lake, source):
    """The source gets back the triples that it started with, and the warehouse its first design."""
    lake.changesets.apply(patch(set(), source.restore()), source="web", again=True, sync=False)
    lake.warehouses.remove("kept")
    lake.warehouses.define(io.BytesIO(DESIGN.encode()))
