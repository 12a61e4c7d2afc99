"""Accounts share views and keep them through restarts, and each sees exactly what a view of its own would show."""

import io
import operator
import pickle
import shutil
from contextlib import ExitStack, contextmanager, nullcontext
from types import SimpleNamespace

import pytest

from kglake import Lake, NotFoundError
from kglake.access import clearance, kept_views, shared_view, view_cache
from kglake.access.guards import read_guard
from kglake.access.ledger import Ledger
from kglake.access.rule import decide
from kglake.access.shared_view import SharedView
from kglake.access.view_states import Source
from kglake.features.catalog.resources import ls
from kglake.features.replicas.source import replica_changes
from kglake.features.search import engine
from kglake.features.search.follower import follower_of, searching
from kglake.features.topics.outline import Outline, guesser_of, outline_of
from kglake.features.topics.places import Places
from kglake.kernel.calls import Connection
from kglake.kernel.operation import Caller, Session
from kglake.kernel.service import Service
from kglake.kernel.transport.local import Local
from kglake.settings import Settings
from kglake.store import sorted_lists
from kglake.store.patch import split_nquads
from kglake.store.repository import WATCHERS
from kglake.store.sparql.messages import Call
from kglake.store.store import Store
from kglake.store.vocabulary import ONTOLOGY_GRAPH, is_system_graph
from tests.access.answers import attempt
from tests.access.test_hidden import Dealer, World, copy, hidden_step, hide_things, open_step
from tests.harness import Folder, Server, Team, insert, seeded
from tests.topics.test_organizing import ingest


class Office:
    """Like a `Team`, but its accounts use one service in this process, so that a test can look at their views."""

    tenant = "default"

    def __init__(self, home, *names, **settings):
        self.home, self.settings = home, Settings(**settings)
        self.service, self.tokens = Service(home, self.settings), {"operator": None}
        self.tokens["admin"] = self.operator.accounts.enable(new_home=True).admin.token
        self.tokens |= {name: self.admin.users.add(name).token for name in names}

    def __getitem__(self, name):
        local = Local(self.home, Caller(name, self.tokens[name]), self.settings)
        local.service, local.close = self.service, lambda: None
        return Lake(Connection(local, self.settings, True))

    def __getattr__(self, name):
        return self[name]

    def session(self, name):
        return Session.open(self.service, Caller(name, self.tokens[name]), "user")

    def view(self, name):
        with self.session(name).lease.hold() as view:
            return view

    def sharing(self, *names):
        """The names, grouped by the view that they share."""
        views = {name: self.view(name).shared for name in names}
        return sorted({" ".join(name for name in names if views[name] is view) for view in views.values()})

    def restart(self):
        with self.service.tenant("default").lease.hold():  # as a server does, however slow the test
            self.service.close()
        self.service.close()
        self.service = Service(self.home, self.settings)

    def paths(self, name):
        return {entry.path for entry in self[name].ls(recursive=True)}

    def hits(self, name, text):
        return [(hit.ref, hit.score) for hit in self[name].search(text).hits]


@pytest.fixture
def new_office(home, monkeypatch):
    monkeypatch.setattr(view_cache, "_WORTH_KEEPING_AT_THE_END", 0)  # or what a restart finds depends on the speed
    offices = []
    yield lambda *names, **settings: offices.append(Office(home, *names, **settings)) or offices[-1]
    for office in offices:
        office.service.close()


@pytest.fixture
def office(new_office, folder):
    """Ann and Bob may read `vault`, which holds the source `secret`. Cy may not."""
    office = new_office("ann", "bob", "cy")
    for name in ("lake", "secret"):
        office.admin.ingest(folder.path, name=name)
    office.admin.directories.add("vault")
    office.admin.access.place("secret", "vault")
    for name in ("ann", "bob"):
        office.admin.access.grant("vault", name, "r")
    return office


@pytest.fixture
def built(monkeypatch):
    """What was made from nothing: views, ledgers' commits, and entries of shared search indexes."""
    made = SimpleNamespace(views=0, commits=0, entries=0)

    def count(owner, name, what):
        def counting(*arguments):
            setattr(made, what, getattr(made, what) + 1)
            return real(*arguments)

        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, counting)

    count(SharedView, "_open", "views")
    count(Ledger, "_read", "commits")
    count(engine, "document", "entries")

    def since():
        before = vars(made).copy()
        made.views = made.commits = made.entries = 0
        return before

    return since


def own_view(office, name):
    """The slow twin: one store for all of the account's rights, made from nothing but the catalog."""
    session = office.session(name)
    with session.tenant.lease.hold() as repository:
        (ledger := Ledger(repository.log)).follow(repository.head.offset)
        with repository.read() as store:
            rights = {guard: decide(session.account, read_guard(store, guard)).rights for guard in ledger.guards}
        key = frozenset((guard, "r" if "r" in each else "w") for guard, each in rights.items() if each)
        no_shelf = SimpleNamespace(views=lambda _: [], keep=lambda *_: None)
        view = SharedView(source := Source(repository), ledger, session.settings, no_shelf, key, [])
        with view.changing():
            view.follow(source, name)
        return view


def quads_of(store):
    return sorted(quad for quad in store.match(g=None) if quad[3] != ONTOLOGY_GRAPH)


def entries_of(searcher):
    return sorted(map(repr, engine.best(searcher, engine.Query.all_query(), 10_000)))


def assert_as_its_own(office, name, *, is_thorough):
    session, own = office.session(name), own_view(office, name)
    wanted = quads_of(own.store)
    with session.lease.hold() as view, view.read() as store:
        found = quads_of(store)
        assert (set(found) - set(wanted), set(wanted) - set(found)) == (set(), set())
        assert len(found) == len(wanted) and set(store.graphs()) == set(own.store.graphs())
        assert view.index.entries(view.head.offset) == own.index.entries(own.head.offset)
        assert view.last_commit == own.last_commit
    if is_thorough:
        in_worker = session.pool.call(Call(Store.match, (None, None, None, None)))[0]
        assert sorted(quad for quad in in_worker if quad[3] != ONTOLOGY_GRAPH) == wanted
        with searching(session) as searcher:
            assert entries_of(searcher) == entries_of(follower_of(own).caught_up(own))
    own.close()


@contextmanager
def unanswered(office):
    """The next commit counts as large, and its request is answered when the block ends."""
    tenant, heard = office.service.tenant("default"), []

    def watch(home, *_):
        if home is tenant.home and not heard:
            heard.append(stack.enter_context(tenant.earlier_views()))

    with tenant.lease.hold(), ExitStack() as stack:
        WATCHERS.append(watch)
        stack.callback(WATCHERS.remove, watch)
        yield
        for earlier in filter(None, heard):
            earlier.catch_up(office.service.stopping)


def assert_lags_safely(office, name):
    """What it reads meanwhile names nothing that a permission closes to it now."""
    session = office.session(name).admit(["read"])
    with session.read() as store:
        terms = {term for quad in quads_of(store) for term in quad}
    own = own_view(office, name)
    assert not set(filter(own.sight._is_closed, terms))
    own.close()


class Replica:
    """Follows an account's view by its changes alone, for as long as those are given."""

    def __init__(self, office, name):
        self.office, self.name, self.cursor, self.quads, self.followed = office, name, None, set(), 0

    def assert_in_step(self):
        changes = replica_changes(session := self.office.session(self.name), cursor=self.cursor)
        with session.read() as store:
            wanted = {quad for quad in store.match(g=None) if not is_system_graph(quad[3])}
        if not changes.needs_copy:
            removed, added = (set(split_nquads(side.encode())) for side in (changes.removed, changes.added))
            assert removed <= self.quads and (self.quads - removed) | added == wanted
            self.followed += 1
        self.cursor, self.quads = changes.cursor, wanted


@seeded(1)
def test_views_that_are_shared_split_and_restarted_equal_those_of_one_account(new_office, folder, monkeypatch, seed):
    rng, files, secrets, names = Dealer(seed), [], [], ["out", "ann", "bob", "twin"]
    world = World(office := new_office(*names), folder)
    hide_things(world)
    office.admin.groups.add("crew", "twin")
    replica, groupings = Replica(office, "ann"), set()
    for number in range(10):
        if number == 3 * (1 + seed % 4):
            office.admin.rules.set("x", "CONSTRUCT { ?to kgl:tag ?tag } WHERE { ?from rel:feeds ?to; kgl:tag ?tag }")
        if number == 7:  # from here on layers overflow, and commits count as large
            monkeypatch.setattr(clearance, "_MOST_OF_FILES", 300)
            monkeypatch.setattr("kglake.access.ledger.LARGE_BYTES", 1500)
            monkeypatch.setattr(shared_view, "LARGE_BYTES", 1500)
            monkeypatch.setattr(shared_view, "_CHUNK", 10)
        hidden_step(rng, number, world, secrets, files)
        groupings.add(tuple(office.sharing(*names)))
        attempt(open_step(rng, number, files), office)
        (who, secret), directory = rng.choice(secrets), rng.choice(["secret-dir", "shared", "shared/secret-sub"])
        grantee, source = rng.choice([*names, "crew"]), rng.choice(["secret-scan", "secret-scan/sales", "lake/sales"])
        ends = [secret, "secret-scan/sales/2024.csv", "lake/sales/2024.csv", *(f"s3://out/{n}" for n in range(4))]
        changes = [
            (office.admin.access.grant, directory, grantee, rng.choice(["r", "w", "rwd", "none"])),
            (office.admin.access.revoke, directory, grantee),
            (rng.choice([office.admin.groups.add, office.admin.groups.remove]), "insiders", rng.choice(names)),
            (office[who].files.share, secret, grantee),
            (office[who].files.unshare, secret, grantee),
            (office[who].files.move, secret, rng.choice([directory, "@"])),
            (office.admin.access.place, source, directory),
            (office.admin.access.release, source),
            (office.admin.tags.nest, rng.choice(["gold", "raw"]), "sensitive"),
            (office.admin.tags.add, "lake/sales/2024.csv#email", rng.choice(["gold", "raw", "pii"])),
            (copy, office.operator, rng.choice(ends), rng.choice(ends[3:])),
        ]
        for turn in range(3):
            with unanswered(office) if (is_large := number % 3 == 1 and turn == 1) else nullcontext():
                if is_large:
                    office.admin.tags.add("lake/notes.md", f"large-{number}")
                attempt(*rng.deal("change", changes))
                if is_large:
                    assert_lags_safely(office, rng.choice(names))
            groupings.add(tuple(office.sharing(*rng.sample(names, 2))))
            replica.assert_in_step()
        if number % 4 == 2:
            office.restart()
        assert_as_its_own(office, rng.choice([who, *names]), is_thorough=number % 4 == 1)
    for name in ("ann", "bob"):
        assert_as_its_own(office, name, is_thorough=True)
    assert any(" " in group for each in groupings for group in each) and any(len(each) > 1 for each in groupings)
    assert replica.followed > 5


def test_accounts_share_a_view_while_their_rights_are_the_same(office, built):
    names = "ann", "bob", "cy"
    assert office.sharing(*names) == ["ann bob", "cy"]
    assert office.hits("ann", "sales") == office.hits("bob", "sales") != office.hits("cy", "sales")
    built()

    own = office.ann.files.upload(("diary.csv", b"mood\nfine\n"))[0].path
    office.ann.tags.add(own, "dreams")
    assert office.sharing(*names) == ["ann bob", "cy"]
    for name in (*names, "ann", "bob"):  # which take turns in one worker
        found = [own in office.paths(name), office.hits(name, "mood"), office[name].query("ASK { ?s ?p 'dreams' }")]
        assert list(map(bool, found)) == [name == "ann"] * 3
    assert built()["entries"] == 3  # her space, the table and its field
    for name in ("ann", "ann", "bob", "ann"):  # the worker takes her layer off after a change of account
        assert bool(office[name].query("ASK { ?s ?p 'dreams' }")) == (name == "ann")
    office.ann.files.share(own, "cy")
    assert own in office.paths("cy") and own not in office.paths("bob")

    office.admin.directories.add("news")
    before = office.view("ann").shared
    office.admin.access.grant("news", "everyone", "r")
    assert "news" in office.paths("bob") and office.view("ann").shared is before
    office.admin.access.revoke("vault", "bob")
    assert office.sharing(*names) == ["ann", "bob cy"] and "secret" in office.paths("ann") - office.paths("bob")
    office.admin.access.grant("vault", "everyone", "r")
    assert office.sharing(*names) == ["ann bob cy"] and office.hits("cy", "secret")
    assert built()["views"] == 0


def test_the_lists_that_a_shared_view_keeps_hold_nothing_of_whoever_asked_first(office, monkeypatch):
    monkeypatch.setattr(sorted_lists, "_SHORTEST", 0)
    office.admin.layout.add("{zone=raw}{source}/{table}", "{zone=export}@{source}/{table}")
    office.admin.directories.add("lake-2")
    office.admin.access.grant("lake-2", "everyone", "r")
    office.admin.directories.add(hidden := "lake-2/zq")
    office.admin.access.grant(hidden, "ann", "rw")
    office.admin.datapoints.add("catalog", "Open")
    office.ann.access.revoke(office.ann.datapoints.add("catalog", "zq").iri, "everyone")
    for directory in (None, hidden):
        own = office.ann.files.upload(("zq-20250101.csv", b"a\n1\n"), directory=directory)[0].path
    office.ann.links.add("lake/sales", "feeds", own)
    copy(office.ann, "lake/sales/2024.csv", own)

    def first(lake, path):
        return next(iter(lake._connection.run(ls, path, limit=1).items), None)

    def lists(lake):
        found = [lake.ls("lake-2", recursive=True), lake.files.ls(), lake.runs.ls(), lake.links.ls("lake/sales")]
        found += [lake.layout.tables(), lake.layout.zones(), lake.layout.check(tiny_count=1), lake.datapoints.ls()]
        return [*found, lake.show("lake/sales"), first(lake, "lake-2"), first(lake, "")]

    alone = lists(office.bob)
    office.restart()
    assert "zq" not in str(alone) and sum(map(operator.ne, lists(office.ann), alone)) >= 8
    assert lists(office.bob) == alone and office.sharing("ann", "bob") == ["ann bob"]
    for tag in ("first", "second"):
        office.admin.tags.add("lake/notes.md", tag)
        assert all(tag in first(office[name], "lake").tags for name in ("ann", "bob"))


def test_a_tag_on_a_deleted_file_s_field_shows_alike_in_a_view_that_followed_and_in_a_copy(office):
    file = office.admin.files.upload(("a.csv", b"email\n1\n"))[0]
    office.admin.files.delete(file.path)
    office.admin.tags.add(f"{office.admin.files.show(file.uri).path}#email", "late")
    assert_as_its_own(office, "admin", is_thorough=False)


def test_a_request_that_is_under_way_does_not_follow_its_view_past_a_revocation(office):
    office.admin.access.grant("vault", "cy", "r")
    with office.session("bob").lease.hold() as view:
        office.admin.access.revoke("vault", "bob")
        office.admin.tags.add("secret/notes.md", "later")
        assert office.ann.show("secret/notes.md").tags == ("later",)
        with view.read() as store:
            assert "later" not in str(quads_of(store))


def test_a_newcomer_is_not_ranked_by_what_its_view_once_held(office):
    assert office.hits("cy", "email")
    office.admin.access.place("lake/people.json", "vault")
    once_wider = office.hits("cy", "email")
    office.admin.access.revoke("vault", "bob")
    newcomer = office.hits("bob", "email")
    assert office.sharing("bob", "cy") == ["bob cy"]
    office.restart()
    shutil.rmtree(office.home / "cache")
    assert newcomer == office.hits("bob", "email") != once_wider


def test_views_and_their_indexes_outlast_restarts_and_catch_up_after_them(office, built):
    office.ann.files.upload(("diary.csv", b"amount\n1\n"))
    before = {name: office.hits(name, "amount") for name in ("ann", "bob", "cy")}
    for _ in range(2):
        office.restart()
        built()
        assert {name: office.hits(name, "amount") for name in before} == before
        assert built() == {"views": 0, "commits": 0, "entries": 3}

    office.restart()
    office.operator.access.revoke("vault", "ann")
    office.operator.access.place("lake/sales", "vault")
    assert [ref for ref, _ in office.hits("ann", "amount kind:table")] == ["@ann/diary.csv"]
    assert not office.hits("cy", "amount") and office.hits("bob", "amount")
    for name in before:
        assert_as_its_own(office, name, is_thorough=True)


def test_a_kept_view_that_is_damaged_or_stale_is_not_served(office, built, monkeypatch, tmp_path):
    kept, old = office.home / "cache/kept", tmp_path / "old"
    wanted = office.paths("cy"), office.hits("cy", "amount")

    def serves_as_before():
        built()
        assert (office.paths("cy"), office.hits("cy", "amount")) == wanted
        made = built()
        office.restart()
        return made

    def flip(pattern):
        """In a copy, since the file may be a link to one of the catalog's."""
        content = bytearray((file := max(kept.glob(pattern), key=lambda each: each.stat().st_size)).read_bytes())
        content[len(content) // 2] ^= 1
        file.unlink()
        file.write_bytes(content)

    office.restart()
    for folder in kept.glob("*/"):
        shutil.rmtree(folder)
    assert serves_as_before()["views"] == 1
    assert serves_as_before() == {"views": 0, "commits": 0, "entries": 0}
    for pattern, lost in {
        "*/store/*.sst": "views",
        "*/followed/patches": "views",
        "*/about": "views",
        "ledger": "commits",
        "*/followed/search/*/*.store": "entries",
    }.items():
        flip(pattern)
        assert serves_as_before()[lost], pattern
    with monkeypatch.context() as patched:
        patched.setattr(kept_views, "_makers", lambda: b"another release")
        assert all(serves_as_before().values())

    # The log and the store go back to an earlier day, and then take other commits.
    shutil.copytree(office.home, old, ignore=shutil.ignore_patterns("cache"))
    office.operator.tags.add("lake/notes.md", "undone")
    assert office.cy.show("lake/notes.md").tags == ("undone",)
    office.restart()
    shutil.rmtree(office.home / "store")
    shutil.copytree(old, office.home, dirs_exist_ok=True)
    office.operator.tags.add("lake/notes.md", "redone")
    assert office.cy.show("lake/notes.md").tags == ("redone",)


def test_a_kept_view_runs_no_code():
    with pytest.raises(ValueError, match="no place"):
        kept_views.unpacked(pickle.dumps(print))


def test_an_account_with_much_of_its_own_gets_a_view_of_its_own(office, monkeypatch):
    monkeypatch.setattr(clearance, "_MOST_OF_FILES", 100)
    office.ann.files.upload(("small.csv", b"a\n1\n"))
    insert(office.bob, "GRAPH :few { :a :p 1 }")
    assert office.sharing("ann", "bob") == ["ann bob"]
    office.bob.load(
        io.BytesIO("".join(f"<urn:x:a> <urn:x:p> {n} ." for n in range(5001)).encode()),
        graph="urn:x:few",
        format="turtle",
    )
    assert office.view("bob").layer is None and office.view("ann").layer
    office.ann.files.upload(("wide.csv", b"a,b,c,d,e,f,g,h,i,j\n1,2,3,4,5,6,7,8,9,0\n"))
    assert office.view("ann").layer is None and office.sharing("ann", "bob") == ["ann", "bob"]
    assert "@ann/wide.csv" in office.paths("ann") - office.paths("bob")


def test_only_so_many_views_are_open_and_kept(new_office, folder, monkeypatch):
    office = new_office("ann", "bob", "cy", views=2)
    for name in ("ann", "bob", "cy"):
        office.admin.ingest(folder.path, name=f"of-{name}")
        office.admin.directories.add(f"for-{name}")
        office.admin.access.place(f"of-{name}", f"for-{name}")
        office.admin.access.grant(f"for-{name}", name, "r")
    for name in ("ann", "bob", "cy", "ann"):
        assert {path for path in office.paths(name) if "/" not in path} == {f"of-{name}", f"for-{name}"}
        office.view(name).shared.keep(least=0)
    assert len(list(office.home.glob("cache/views/*"))) == len(list(office.home.glob("cache/kept/*/"))) == 2

    def pushed_out(view, name):
        monkeypatch.setattr(SharedView, "admit", admit)
        made.append(view)
        assert office.paths("ann") != office.paths("cy")
        view.admit(name)

    made, admit = [], SharedView.admit
    monkeypatch.setattr(SharedView, "admit", pushed_out)
    assert [office.view("bob").shared] == made


def test_a_purge_reaches_the_views_that_a_stopped_server_kept(office):
    office.admin.tags.add("lake/notes.md", "zq-erase")
    office.ann.files.upload(("zq-erase.csv", b"a\n1\n"))
    office.service.close()
    shutil.rmtree(office.home / "cache")

    def served():
        with Server(office.home) as server:
            team = Team(server, None, "default", None)
            team.tokens = office.tokens
            return [team[name].search("zq-erase").total for name in ("ann", "cy")]

    assert served() == [2, 1] and list(office.home.glob("cache/kept/*/followed/search/*/meta.json"))
    with Lake.open(office.home) as operator:
        operator.purge("zq-erase")
    assert not list(office.home.glob("cache/kept/*"))
    assert served() == [0, 0]
    with Lake.open(office.home, token=office.tokens["ann"]) as ann, pytest.raises(NotFoundError):
        ann.show("@ann/zq-erase.csv")


def test_topics_over_a_shared_view_equal_those_that_are_read_whole(new_office, model, tmp_path):
    office = new_office("ann", "bob")
    ingest(office.admin, files := Folder(tmp_path / "files"))
    own = [(f"my-{path.name}", path.read_bytes()) for path in sorted(files.path.glob("health/*"))]
    office.ann.files.upload(*own)
    office.operator.organize(method="clustering")
    office.ann.files.upload(("my-asthma-later.csv", own[0][1]))

    def drawn(outline):
        return sorted(
            (it.iri, it.label, [table.path for table in it.tables], len(it.covered)) for it in outline.branches
        )

    for change in (lambda: None, lambda: office.admin.ingest(files.path / "sports", name="again")):
        change()
        for name in ("ann", "bob"):
            found = drawn(outline_of(session := office.session(name)))
            with session.lease.hold() as view, view.read() as store:
                assert found == drawn(Outline(Places(store, view.shared, guesser_of(session))))
            assert ("@ann/my-asthma-later.csv" in str(found)) == (name == "ann")
    assert office.sharing("ann", "bob") == ["ann bob"]
