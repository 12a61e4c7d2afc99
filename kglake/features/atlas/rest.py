"""Calls Atlas's REST API, within the length of a URL that its server takes."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from kglake.features.atlas.own_types import Json
from kglake.features.sync.refusals import RejectedError, halving
from kglake.io.http import Client, RemoteError

_BASE = "/api/atlas/v2"
# Jetty takes 8,192 bytes for the request line and all headers, among which a token can be long.
_LONGEST_QUERY = 5000
_GUIDS = 100
_LISTINGS = 3
_RIGHTS = "Check the credentials that the config names, and their rights."
NO_GUID, FORBIDDEN = "ATLAS-404-00-005", "ATLAS-403-00-001"
# The second is the answer when an entity has no classification at all.
NOT_ATTACHED = ("ATLAS-400-00-06D", "ATLAS-404-00-003")
MODIFIED = "__modificationTimestamp"


def _chunks(guids: Iterable[str]) -> list[list[str]]:
    unique = list(dict.fromkeys(guids))
    return [unique[start : start + _GUIDS] for start in range(0, len(unique), _GUIDS)]


@dataclass
class Listing:
    """`headers` are by guid. `hidden` counts the entities that the account may not read, whose guids are withheld."""

    headers: dict[str, Json] = field(default_factory=dict)
    hidden: int = 0


class Api:
    def __init__(self, client: Client) -> None:
        self._client = client

    def call(self, method: str, *steps: str, body: Any = None, **query: Any) -> Json:
        """Each step of the path is quoted."""
        path = "/".join([_BASE, *(quote(step, safe="") for step in steps)])
        response = self._client.request(method, path, allow=(400, 403, 404, 409), json=body, params=query)
        try:
            reply = response.json() if response.content or not response.is_success else {}
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict) or not (response.is_success or "errorCode" in reply):
            step = _RIGHTS if response.status_code == 403 else f"Give the config Atlas's URL, without {_BASE}."
            raise RemoteError(
                f"{self._client.url} did not answer {method} {path} as Atlas does: {response.status_code} "
                f"{self._client.scrub(response.text[:100_000])[:200]}. {step}"
            )
        if not response.is_success:
            text = self._client.scrub(f"{reply['errorCode']} {reply.get('errorMessage')}")
            raise RejectedError(f"Atlas refused {method} {path}: {text}", str(reply["errorCode"]))
        return reply

    def warn(self, text: str) -> None:
        self._client.warnings.append(text)

    def bodies(self, guids: Iterable[str], *, brief: bool = False, forbidden: set[str] | None = None) -> list[Json]:
        """With the entities that these own, in full unless `brief`. Unknown guids are left out.

        One unknown or forbidden guid fails a whole request. The forbidden ones raise, unless a set collects them.
        """
        found: list[Json] = []

        def fetch(some: Sequence[str]) -> None:
            found.append(self.call("GET", "entity", "bulk", guid=list(some), minExtInfo=brief))

        for chunk in _chunks(guids):
            for guid, error in halving(chunk, fetch):
                if error.reason == FORBIDDEN and forbidden is not None:
                    forbidden.add(guid)
                elif error.reason != NO_GUID:
                    raise error
        return found

    def _in_full(self, replies: Iterable[Json]) -> list[Json]:
        """The live entities that were asked for with `minExtInfo`.

        One that was asked for after its owner comes with few attributes and no links (EntityGraphRetriever).
        """
        found = {it["guid"]: it for reply in replies for it in reply.get("entities") or ()}
        minimal = [guid for guid, it in found.items() if it.get("relationshipAttributes") is None]
        found |= {it["guid"]: it for reply in self.bodies(minimal) for it in reply.get("entities") or ()}
        return [each for each in found.values() if each.get("status") != "DELETED"]

    def live(self, guids: Iterable[str]) -> dict[str, Json]:
        return {each["guid"]: each for each in self._in_full(self.bodies(guids, brief=True))}

    def named(self, kind: str, names: Iterable[str]) -> dict[str, Json]:
        """The live entities of a type or its subtypes, by qualified name."""
        chunks, length = list[list[str]](), _LONGEST_QUERY
        for name in dict.fromkeys(names):
            if (size := len(quote(name, safe="")) + 30) > _LONGEST_QUERY:
                continue
            if (length := length + size) > _LONGEST_QUERY:
                chunks, length = [*chunks, []], size
            chunks[-1].append(name)
        replies = []
        for chunk in chunks:
            query: Json = {f"attr_{number}:qualifiedName": name for number, name in enumerate(chunk)}
            replies += [self.call("GET", "entity", "bulk", "uniqueAttribute", "type", kind, **query, minExtInfo=True)]
        return {each["attributes"]["qualifiedName"]: each for each in self._in_full(replies)}

    def upsert(self, entities: Sequence[Json]) -> dict[str, str]:
        """The real guid for each that was sent."""
        assigned = self.call("POST", "entity", "bulk", body={"entities": entities}).get("guidAssignments") or {}
        guids = {each["guid"]: str(assigned.get(each["guid"], each["guid"])) for each in entities}
        for each in entities:
            if guids[each["guid"]].startswith("-"):
                name = each["attributes"]["qualifiedName"]
                if not (found := self.named(each["typeName"], [name]).get(name)):
                    raise RejectedError(f"Atlas took {name[:200]} without storing it.", "")
                guids[each["guid"]] = found["guid"]
        return guids

    def delete(self, guids: Iterable[str]) -> None:
        for chunk in _chunks(guids):
            self.call("DELETE", "entity", "bulk", guid=chunk)

    def search(self, kind: str, size: int, *attributes: str, changed_after: int | None = None) -> Listing:
        """The live entities of a type and its subtypes.

        A marker is only an offset (SearchContext), so a change between two pages can hide an entity. The list is read
        again if its length changed meanwhile. Even so, absence from it does not prove that an entity is gone.
        """
        asked: Json = {"typeName": kind, "excludeDeletedEntities": True, "limit": size, "attributes": attributes}
        if changed_after is not None:
            asked["entityFilters"] = {"attributeName": MODIFIED, "operator": "gt", "attributeValue": str(changed_after)}
        listing = Listing()
        for _ in range(_LISTINGS):
            if self._list(asked, listing):
                break
        return listing

    def _list(self, asked: Json, listing: Listing) -> bool:
        """Says whether the list kept its length. A server that knows no markers is paged by offset."""
        place: Json = {"marker": "*", "offset": 0}
        found, lengths, offset, listing.hidden = set[str](), set[int](), 0, 0
        while True:
            try:
                reply = self.call("POST", "search", "basic", body=asked | place)
            except RejectedError:
                if place.get("marker", "*") == "*":
                    raise
                place = {"offset": offset}  # a server that has cut the limit does not know its own marker again
                continue
            rows = reply.get("entities") or ()
            page = {each["guid"]: each for each in rows if each["guid"] != "-1"}
            listing.headers |= page
            listing.hidden += sum(each["guid"] == "-1" for each in rows)
            lengths.add(reply.get("approximateCount") or 0)
            marker, is_stuck = reply.get("nextMarker"), page.keys() <= found and offset > max(lengths)
            found.update(page)
            offset += len(rows)
            if marker == "-1" or not (rows or marker):
                return len(lengths) == 1
            if marker == place.get("marker") if marker else is_stuck:
                raise RemoteError(
                    f"Atlas at {self._client.url} gives the same page of {asked['typeName']} again and again."
                )
            place = {"marker": marker} if marker else {"offset": offset}
