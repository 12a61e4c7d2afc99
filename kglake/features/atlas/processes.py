"""Keeps our lineage in Atlas: for each output, one process of derivation and one of influence."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from kglake.features.atlas import bodies, own_types
from kglake.features.atlas.own_types import Json
from kglake.features.atlas.rest import Api, halving
from kglake.features.sync.connector import Change
from kglake.features.sync.items import End, Item
from kglake.features.sync.state import State


class Linker:
    def __init__(self, api: Api, catalog: str, state: State) -> None:
        self._api, self._catalog, self._state = api, catalog, state

    def unlink(self, processes: Sequence[tuple[str, str]], guids: Mapping[str, str]) -> None:
        """Each is an output's IRI and a dependency. `guids` are the outputs'."""
        ids = {(iri, kind): self._state.id_of(f"{kind} of {iri}") for iri, kind in processes}
        unconfirmed = [(guids[iri], kind) for (iri, kind), id in ids.items() if not id and iri in guids]
        named = self._api.named(own_types.PROCESS, (bodies.process_name(*each, self._catalog) for each in unconfirmed))
        self._api.delete([*filter(None, ids.values()), *(each["guid"] for each in named.values())])
        self._state.keep_ids({f"{kind} of {iri}": None for iri, kind in processes})

    def _reference(self, end: End) -> Json | None:
        if end.theirs:
            return bodies.reference_to(end.theirs)
        return {"guid": guid, "typeName": "DataSet"} if (guid := self._state.id_of(end.iri)) else None

    def link(self, changes: Sequence[Change]) -> dict[str, str]:
        failures, wanted, spare = {}, list[tuple[Item, str, Json]](), []
        guids = {it.item.iri: guid for it in changes if (guid := self._state.id_of(it.item.iri))}
        for change in changes:
            item = change.item
            for kind, ends in bodies.edges(item).items():
                inputs = [each for end in ends if (each := self._reference(end))]
                if len(inputs) < len(ends) or (ends and item.iri not in guids):
                    failures[item.iri] = "Its lineage has an end that is not in Atlas yet."
                elif ends:
                    body = bodies.process(item, f"-{len(wanted) + 1}", guids[item.iri], kind, inputs, self._catalog)
                    wanted.append((item, f"{kind} of {item.iri}", body))
                elif bodies.edges(change.before)[kind] or self._state.id_of(f"{kind} of {item.iri}"):
                    spare.append((item.iri, kind))

        def upsert(some: Sequence[tuple[Item, str, Json]]) -> None:
            assigned = self._api.upsert([body for _, _, body in some])
            ids = {key: assigned[body["guid"]] for _, key, body in some}
            # An output that had to be made again has left its old process behind.
            self._api.delete(old for key, id in ids.items() if (old := self._state.id_of(key)) and old != id)
            self._state.keep_ids(ids)

        self.unlink(spare, guids)
        return failures | {item.iri: str(error) for (item, _, _), error in halving(wanted, upsert)}
