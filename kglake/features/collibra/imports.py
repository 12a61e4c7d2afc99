"""`import collibra`: files of Import API commands, applied in order as Collibra merges them."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import BinaryIO

from kglake.errors import InvalidInputError
from kglake.features.collibra.assets import Asset, Translation, hierarchy_in, relate
from kglake.features.collibra.model import CollibraConfig, configured, stock_id
from kglake.features.collibra.names import key_of, parts_of
from kglake.features.collibra.syntax import Command, Identifier, read_commands
from kglake.features.sync.batches import Batch, Flow
from kglake.features.sync.config import Config, ConfigSource, validated
from kglake.features.sync.imports import ImportReport, record_batch
from kglake.features.sync.records import said_under
from kglake.kernel.calls import Calls
from kglake.kernel.operation import Session, operation
from kglake.kernel.user_files import PathLike, read_documents
from kglake.store.documents import Document, unpack_all
from kglake.store.view import View

# The legs of the complex relation Field Mapping, as in the maker's example.
_SOURCE_LEG, _TARGET_LEG = stock_id(7088), stock_id(7089)


def _label(identifier: Identifier | None) -> str:
    return (identifier and (identifier.name or identifier.externalEntityId or identifier.id)) or ""


def _key(identifier: Identifier) -> str:
    if identifier.id:
        return identifier.id.lower()
    if identifier.externalEntityId:
        return key_of("mapped", identifier.externalSystemId or "", identifier.externalEntityId)
    domain = identifier.domain
    return key_of("named", _label(domain and domain.community), _label(domain), identifier.name or "")


class _Merge:
    """An asset can go by its UUID, its mappings and its name, in this import or an earlier one."""

    def __init__(self, view: View, config: CollibraConfig) -> None:
        self._view, self._config, self._types = view, config, configured(config)
        self._assets: dict[str, Asset] = {}
        self._by_key: dict[str, Asset] = {}
        self._left: Counter[str] = Counter()

    def _find(self, key: str) -> Asset | None:
        if key in self._by_key:
            return self._by_key[key]
        for said in said_under(self._view, "collibra", key):
            names = [each for each in said.aliases or () if each.startswith("named/")] or [said.id]
            is_meant = key in names if key.startswith("named/") else key in (said.id, *(said.aliases or ()))
            if is_meant and said.id not in self._assets:
                _, community, domain, name = parts_of(names[0])
                aliases = set(said.aliases or ()).difference(names)
                asset = Asset(
                    said.id,
                    name or None,
                    domain,
                    community,
                    said.name,
                    table=said.parent,
                    aliases=aliases,
                    earlier=said,
                )
                self._assets[asset.id] = asset
                self._by_key |= dict.fromkeys([key, asset.named, *aliases], asset)
                return asset
        return None

    def _asset(self, command: Command) -> Asset:
        identifier, key = command.identifier, _key(command.identifier)
        domain, name = command.domain or identifier.domain, command.name or identifier.name
        asset = self._find(key) or (self._find(_key(Identifier(name=name, domain=domain))) if name and domain else None)
        if not asset:
            id, number = key, 1
            while id in self._assets or said_under(
                self._view, "collibra", id
            ):  # it is the first name of one that was renamed
                number += 1
                id = f"{key};{number}"
            asset = self._assets[id] = Asset(id)
        self._by_key.pop(asset.named, None)
        if command.name and command.name != asset.name:
            asset.display = None
        asset.name, asset.display = name or asset.name, command.displayName or asset.display
        if domain:
            asset.domain, asset.community = _label(domain), _label(domain.community)
        self._by_key[asset.named] = asset
        if not key.startswith("named/"):
            self._by_key[key] = asset
            asset.aliases.add(key)
        if command.type:
            asset.type, asset.type_id = command.type.name, command.type.id
        asset.tags = asset.tags if command.tags is None else command.tags
        asset.attributes |= {
            name: [text for it in given for text in it.texts] for name, given in command.attributes.items()
        }
        return asset

    def _id(self, identifier: Identifier) -> str:
        asset = self._find(key := _key(identifier))
        return asset.id if asset else key

    def _map(self, command: Command) -> None:
        if command.asset and (asset := self._find(_key(command.asset))):
            self._by_key[_key(command.identifier)] = asset
            asset.aliases.add(_key(command.identifier))
        else:
            self._left["mappings of what is no known asset"] += 1

    def _relate(self, asset: Asset, command: Command) -> list[Flow]:
        flows, roles = [], {each.id: role for role, each in self._types.items() if each.family == "relation"}
        for key, identifiers in command.relations.items():
            type_id, _, end = key.rpartition(":")
            role, ids = roles.get(type_id.lower()), tuple(map(self._id, identifiers))
            if not role or end not in ("SOURCE", "TARGET"):
                self._left["relations of other types"] += len(ids)
            elif role in ("lineage", "table_lineage"):
                ends = (ids, (asset.id,)) if end == "SOURCE" else ((asset.id,), ids)
                flows.append(Flow(f"{asset.id}/{role}/{end}", "lineage", *ends))
            else:
                for other in ids:
                    relate(self._assets, role, *((other, asset.id) if end == "SOURCE" else (asset.id, other)))
        return flows

    def _complex(self, command: Command) -> list[Flow]:
        legs = {
            key.partition(":")[0]: tuple(map(self._id, each))
            for key, each in (command.relations or command.identifier.relations).items()
        }
        if _SOURCE_LEG not in legs or _TARGET_LEG not in legs:
            self._left["complex relations that are not field mappings"] += 1
            return []
        id = _key(command.identifier) if _label(command.identifier) else json.dumps(legs, sort_keys=True)
        text = next((text for it in command.attributes.get("Description", ()) for text in it.texts), None)
        return [
            Flow(
                id,
                _label(command.identifier) or "Field Mapping",
                legs[_SOURCE_LEG],
                legs[_TARGET_LEG],
                description=text,
            )
        ]

    def batch(self, commands: Sequence[Command]) -> Batch:
        merged = []
        for command in commands:
            if command.resourceType == "Asset":
                merged.append((self._asset(command), command))
            elif command.resourceType == "Mapping":
                self._map(command)
            self._left["lists of responsibilities"] += bool(command.responsibilities)
        domain_types = {
            (_label(each.identifier.community), each.name or _label(each.identifier)): _label(each.type)
            for each in commands
            if each.resourceType == "Domain" and each.type
        }
        for asset, _ in merged:
            asset.domain_type = domain_types.get((asset.community, asset.domain))
        flows = [flow for asset, command in merged for flow in self._relate(asset, command)]
        flows += [flow for each in commands if each.resourceType == "Complex Relation" for flow in self._complex(each)]
        assets = {id: each for id, each in self._assets.items() if each.type or each.type_id or each.earlier}
        self._left["changes to assets that were never imported, and that give no type"] += len(self._assets) - len(
            assets
        )
        translation = Translation(assets, self._config, self._types, is_whole=False)
        flows += translation.noted_flows()
        # What a kglake exported is whole, so lineage that it no longer has goes.
        objects, ids = translation.objects(), {flow.id for flow in flows}
        flows += [
            Flow(id, "", (), ()) for each in objects if each.path and (id := f"{each.id}/lineage/SOURCE") not in ids
        ]
        flows = [replace(flow, inputs=self._ids(flow.inputs), indirect=self._ids(flow.indirect)) for flow in flows]
        warnings = [f"Left out {what}: {number:,}." for what, number in self._left.items() if number]
        if not objects and not flows:
            warnings.append(
                "There is nothing to import: the commands describe no asset, and change none that is known."
            )
        broader = hierarchy_in(each.description or "" for each in commands if each.resourceType == "Domain")
        return Batch(objects, tuple(flows), broader=broader, warnings=tuple(warnings))

    def _ids(self, keys: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(asset.id if key.startswith("kglake/") and (asset := self._find(key)) else key for key in keys)


@operation("POST", "/import/collibra", role="admin")
def import_collibra(
    session: Session,
    documents: Sequence[Document],
    types: Mapping[str, str | None] | None = None,
    attributes: Mapping[str, str] | None = None,
    dry_run: bool = False,
) -> ImportReport:
    """Import commands for Collibra's Import API, as one commit. `types` and `attributes` are as in the config."""
    section = validated(CollibraConfig, {"types": types or {}, "attributes": attributes or {}}, "The request")
    if not documents:
        raise InvalidInputError("Name at least one file.")
    commands = [command for each in unpack_all(documents, session.settings) for command in read_commands(each)]
    with session.read() as store:
        batch = _Merge(store, section).batch(commands)
    return record_batch(session, "collibra", batch, dry_run=dry_run)


class Imports(Calls, under="imports"):
    def collibra(
        self,
        *paths: PathLike | BinaryIO,
        config: ConfigSource = None,
        encoding: str | None = None,
        dry_run: bool = False,
    ) -> ImportReport:
        """Import files of commands for Collibra's Import API, or folders of them, in order and as one commit."""
        section = Config.read(config, optional=True).section("collibra", CollibraConfig)
        documents = read_documents(paths, ["json"], self._settings, encoding)
        types = {str(role): given for role, given in section.types.items()}
        return self._run(import_collibra, documents, types, section.attributes, dry_run)
