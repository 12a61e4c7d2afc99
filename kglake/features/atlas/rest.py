"""Calls Atlas's REST API, within the length of a URL that its server takes."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar
from urllib.parse import quote

from kglake.features.atlas.own_types import Json
from kglake.io.http import Client, RemoteError

T = TypeVar("T")
_BASE = "/api/atlas/v2"
# Jetty takes 8,192 bytes for the request line and all headers, among which a token can be long.
_LONGEST_QUERY = 5000
_GUIDS = 100
NO_GUID, NOT_ATTACHED = "ATLAS-404-00-005", "ATLAS-400-00-06D"


class RejectedError(RemoteError):
    """Atlas turned a request down for what it held. `reason` is its own code, since 404 means several things."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message)
        self.reason = reason


def halving(groups: Sequence[T], attempt: Callable[[Sequence[T]], None]) -> Iterator[tuple[T, RejectedError]]:
    """A request is all or nothing, so this halves a rejected one until it has found the groups at fault."""
    try:
        if groups:
            attempt(groups)
    except RejectedError as error:
        if len(groups) == 1:
            yield groups[0], error
        else:
            yield from halving(groups[: len(groups) // 2], attempt)
            yield from halving(groups[len(groups) // 2 :], attempt)


def _chunks(guids: Iterable[str]) -> list[list[str]]:
    unique = list(dict.fromkeys(guids))
    return [unique[start : start + _GUIDS] for start in range(0, len(unique), _GUIDS)]


class Api:
    def __init__(self, client: Client) -> None:
        self._client = client

    def call(self, method: str, *steps: str, body: Any = None, **query: Any) -> Json:
        """Each step of the path is quoted."""
        path = "/".join([_BASE, *(quote(step, safe="") for step in steps)])
        response = self._client.request(method, path, allow=(400, 404, 409), json=body, params=query)
        try:
            reply = response.json() if response.content or not response.is_success else {}
        except (ValueError, RecursionError):
            reply = None
        if not isinstance(reply, dict) or not (response.is_success or "errorCode" in reply):
            raise RemoteError(
                f"{self._client.url} did not answer {method} {path} as Atlas does: {response.status_code} "
                f"{self._client.scrub(response.text[:100_000])[:200]}. Give the config Atlas's URL, without {_BASE}."
            )
        if not response.is_success:
            text = self._client.scrub(f"{reply['errorCode']} {reply.get('errorMessage')}")
            raise RejectedError(f"Atlas refused {method} {path}: {text}", str(reply["errorCode"]))
        return reply

    def bodies(self, guids: Iterable[str], *, brief: bool = False) -> list[Json]:
        """With the entities that these own, in full unless `brief`. One unknown guid fails a whole request."""
        found: list[Json] = []

        def fetch(some: Sequence[str]) -> None:
            found.append(self.call("GET", "entity", "bulk", guid=list(some), minExtInfo=brief))

        for chunk in _chunks(guids):
            for _, error in halving(chunk, fetch):
                if error.reason != NO_GUID:
                    raise error
        return found

    def live(self, guids: Iterable[str]) -> dict[str, Json]:
        entities = (each for body in self.bodies(guids, brief=True) for each in body.get("entities") or ())
        return {each["guid"]: each for each in entities if each.get("status") != "DELETED"}

    def named(self, kind: str, names: Iterable[str]) -> dict[str, Json]:
        """The live entities of a type or its subtypes, by qualified name."""
        chunks, length = list[list[str]](), _LONGEST_QUERY
        for name in dict.fromkeys(names):
            if (size := len(quote(name, safe="")) + 30) > _LONGEST_QUERY:
                continue
            if (length := length + size) > _LONGEST_QUERY:
                chunks, length = [*chunks, []], size
            chunks[-1].append(name)
        found: dict[str, Json] = {}
        for chunk in chunks:
            query: Json = {f"attr_{number}:qualifiedName": name for number, name in enumerate(chunk)}
            reply = self.call("GET", "entity", "bulk", "uniqueAttribute", "type", kind, **query, minExtInfo=True)
            found |= {each["attributes"]["qualifiedName"]: each for each in reply.get("entities") or ()}
        return {name: each for name, each in found.items() if each.get("status") != "DELETED"}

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

    def search(self, kind: str, size: int, *attributes: str) -> Iterator[Json]:
        """The headers of all live entities. A server that knows no markers is paged by offset."""
        found: set[str] = set()
        asked: Json = {"typeName": kind, "excludeDeletedEntities": True, "limit": size, "attributes": attributes}
        place: Json = {"marker": "*", "offset": 0}
        offset = 0
        while True:
            reply = self.call("POST", "search", "basic", body=asked | place)
            page = {each["guid"]: each for each in reply.get("entities") or ()}
            marker, is_stuck = reply.get("nextMarker"), bool(page) and page.keys() <= found
            found.update(page)
            yield from page.values()
            offset += len(page)
            if marker == "-1" or not (page or marker):
                return
            if marker == place.get("marker") if marker else is_stuck:
                raise RemoteError(f"Atlas at {self._client.url} gives the same page of {kind} again and again.")
            place = {"marker": marker} if marker else {"offset": offset}
