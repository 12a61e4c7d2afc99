"""Pulls assets with their attributes, relations and tags, each as one paged list."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import Any

from kglake.errors import NotFoundError
from kglake.features.collibra.assets import Asset, Translation, hierarchy_in, relate
from kglake.features.collibra.import_api import Commands, roles_of
from kglake.features.collibra.model import CollibraConfig, Types, is_uuid
from kglake.features.collibra.names import attribute_texts, entity_id
from kglake.features.collibra.rest import Api
from kglake.features.sync.batches import Batch, Flow
from kglake.features.sync.refusals import RejectedError
from kglake.features.sync.state import State


class Fetch:
    def __init__(self, api: Api, config: CollibraConfig, state: State, types: Types) -> None:
        self._api, self._config, self._state, self._types = api, config, state, types
        self._assets: dict[str, Asset] = {}
        self._forbidden: set[str] = set()

    def _domains(self) -> Iterator[Any]:
        if not self._config.communities:
            yield from self._api.rows("/domains")
        for name in self._config.communities:
            if not (id := self._api.named("/communities", name)):
                raise NotFoundError(f"Collibra has no community {name!r}. Mend collibra.communities in the config.")
            yield from self._api.rows("/domains", communityId=id, includeSubCommunities="true")

    def _add(self, row: Any, domains: dict[str, Any]) -> None:
        id, domain, type = row["id"], row["domain"], row["type"]
        community = domains.get(domain["id"], {}).get("community", {}).get("name", "")
        self._assets[id] = Asset(
            id, row["name"], domain.get("name", ""), community, row.get("displayName"),
            type.get("name"), type["id"], f"{self._config.url}/asset/{id}", [],
            domain_type=domains.get(domain["id"], {}).get("type", {}).get("name"), sources=[],
        )  # fmt: skip

    def _read_assets(self, domains: dict[str, Any], pulled: Collection[str]) -> None:
        """What an earlier pull brought is gone only if Collibra says so when it is asked for by its id."""
        for filters in [{"domainId": id} for id in domains] if self._config.communities else [{}]:
            for row in self._api.rows("/assets", **filters):
                self._add(row, domains)
        for id in [id for id in pulled if is_uuid(id) and id not in self._assets]:
            try:
                row = self._api.get(f"/assets/{id}")
            except RejectedError:
                self._forbidden.add(id)
            else:
                if row and (row["domain"]["id"] in domains or not self._config.communities):
                    self._add(row, domains)

    def _read_attributes(self) -> None:
        known = {each.id for each in self._types.values()}.union(self._config.attributes.values())
        for row in self._api.rows("/attributes", sortField="CREATED_ON", sortOrder="ASC"):
            if asset := self._assets.get(row["asset"]["id"]):
                type = row["type"]
                key = type["id"] if type["id"] in known else type.get("name") or type["id"]
                asset.attributes.setdefault(key, []).extend(attribute_texts(row.get("value")))

    def _read_relations(self, ours: set[str]) -> list[Flow]:
        sources = defaultdict(set)
        for role, each in self._types.items():
            for row in (
                self._api.rows("/relations", relationTypeId=each.id) if each.family == "relation" and each.id else ()
            ):
                head, tail = row["source"]["id"], row["target"]["id"]
                if role not in ("lineage", "table_lineage"):
                    relate(self._assets, role, head, tail)
                elif target := self._assets.get(tail):
                    if head in self._assets or head in self._forbidden:
                        sources[tail].add(head)
                    if target.sources is not None and not {head, tail} <= ours:
                        target.sources.append(head)
        return [Flow(f"{id}/lineage/SOURCE", "lineage", tuple(sorted(heads)), (id,)) for id, heads in sources.items()]

    def _read_tags(self) -> None:
        """A request a tag, and not one an asset."""
        commands = Commands(self._config, self._types)
        for tag in self._api.rows("/tags"):
            for row in self._api.rows("/assets", tagNames=tag["name"]) if tag.get("assetsCount") != 0 else ():
                if asset := self._assets.get(row["id"]):
                    ours = self._state.our_tags(self._state.key_of(asset.id) or "")
                    labels = [each for each in ours if commands.tag(each) == tag["name"]]
                    asset.tags = [*(asset.tags or ()), *(labels or [tag["name"]])]

    def _ours(self) -> set[str]:
        """Pushes look ids up only as they need them."""
        made = {item.iri: entity_id(item.iri, roles_of(item)[-1]) for item in self._state.items() if not item.theirs}
        if unknown := {iri: entity for iri, entity in made.items() if self._state.id_of(iri) not in self._assets}:
            found = self._api.mapped(list(unknown.values()))
            self._state.keep_ids({iri: found[entity] for iri, entity in unknown.items()})
        return {id for iri in made if (id := self._state.id_of(iri))}

    def batch(self, pulled: Collection[str]) -> Batch:
        domains = {row["id"]: row for row in self._domains()}
        self._read_assets(domains, pulled)
        ours = self._ours()
        self._read_attributes()
        flows = self._read_relations(ours)
        self._read_tags()
        translation = Translation(self._assets, self._config, self._types, is_whole=True, ours=ours)
        flows += [flow for flow in translation.noted_flows() if flow.inputs or flow.indirect]
        others = [row for row in domains.values() if not ours or row["community"].get("name") != self._config.name]
        shifted = ["Collibra changed during the pull, so deletions wait for the next one."] * self._api.has_shifted
        text = f"Collibra has assets that this account may not read ({len(self._forbidden):,}). They stay as they were."
        return Batch(
            translation.objects(),
            tuple(flows),
            broader=hierarchy_in(row.get("description") or "" for row in others),
            is_whole=not shifted,
            warnings=(*self._api.client.warnings, *shifted, *[text] * bool(self._forbidden)),
            unread=tuple(id for id in pulled if id.partition("/")[0] in self._forbidden),
        )
