"""Finds the Iceberg tables whose metadata or data is not in its usual folder.

The properties `write.metadata.path` and `write.data.path` put them elsewhere. Their absolute paths are taken relative
to the folder that the metadata was found in, so that a copy of a whole warehouse reads as the original does.
"""

from __future__ import annotations

import posixpath
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from kglake.sources.files.filesystems import StoreDownError
from kglake.sources.files.folders import Entry, Listing, folders_of
from kglake.sources.files.locations import child_url
from kglake.sources.files.needs import open_whole
from kglake.sources.files.table_logs.iceberg import HINT, LOG_FILE, OF_LOG, folders_named, read_metadata, version_number


class _Paths(NamedTuple):
    """What a metadata file says of where its table is. `earlier` are the names of the metadata files before it."""

    location: str
    log: str
    data: str
    earlier: list[str]


def displaced_tables(entries: Sequence[Entry]) -> dict[str, dict[str, Entry]]:
    """The folder that stands for each, and the files of its log by the names that they would have in `metadata/`.

    Nothing is opened of a table that has `metadata/` beside `data/`.
    """
    folders, logs = folders_of(entry.path for entry in entries), defaultdict[str, dict[str, Entry]](dict)
    for entry in entries:
        folder, _, name = entry.path.rpartition("/")
        if OF_LOG.fullmatch(f"metadata/{name}") and "/_delta_log/" not in f"/{entry.path}":
            logs[folder][f"metadata/{name}"] = entry
    found = [
        (folder, paths, own)
        for folder, log in logs.items()
        if posixpath.basename(folder) != "metadata" or posixpath.join(posixpath.dirname(folder), "data") not in folders
        for paths, own in _tables_in(log)
    ]
    users = Counter(path for path, _ in {(it.data, it.location) for _, it, _ in found})
    places = defaultdict[str, dict[str, Entry]](dict)
    for folder, (location, written, data, _), own in found:
        root = _listed_as(location, written, folder)
        if root is None:  # outside the scan
            root = posixpath.dirname(folder) if posixpath.basename(folder) == "metadata" else folder
        is_apart = not f"{data}/".startswith(f"{location}/") and posixpath.join(root, "data") not in folders
        if is_apart and users[data] == 1 and (held := _listed_as(data, written, folder)) and held in folders:
            root = held
        places[root] |= own
    return places


def listing_at(url: str, version: str, listed: Callable[[str], Listing]) -> Listing:
    """A table's files as if its log were in `metadata/`, and ended with `version`. `listed` lists a folder's URL."""
    listing, (folder, name) = listed(url), posixpath.split(posixpath.normpath(f"metadata/{version}"))
    steps = folder.split("/")
    top = url.rsplit("/", steps.count(".."))[0]
    log = listed(child_url(top, "/".join(step for step in steps if step not in ("..", ".", "")))).entries
    found = {entry.path: entry for entry in listing.entries}
    found |= {path: replace(it, path=path) for it in log if OF_LOG.fullmatch(path := f"metadata/{it.path}")}
    others = {path for path in found if LOG_FILE.fullmatch(path) or path == HINT} - {f"metadata/{name}"}
    return replace(listing, entries=[entry for path, entry in sorted(found.items()) if path not in others])


def _listed_as(path: str, written: str, folder: str) -> str | None:
    """Where the scan has `path`, given that it has the folder `written` as `folder`. None if that is outside it."""
    steps = posixpath.relpath(f"/{path}", f"/{written}").split("/")
    ups, here = steps.count(".."), folder.split("/") if folder else []
    if ups > len(here) or (ups and here[-ups:] != written.split("/")[-ups:]):
        return None
    return "/".join(here[: len(here) - ups] + [step for step in steps[ups:] if step != "."])


def _tables_in(log: Mapping[str, Entry]) -> Iterator[tuple[_Paths, dict[str, Entry]]]:
    """Each table that writes its metadata to one folder, with its files there."""
    names = sorted(filter(LOG_FILE.fullmatch, log), key=lambda it: (version_number(it), log[it].stamp.modified))
    tables, owners = dict[str, _Paths](), dict[str, str]()
    for name in reversed(names):
        if name not in owners and (paths := _read(log[name])):
            tables.setdefault(paths.location, paths)
            owners |= dict.fromkeys([name, *paths.earlier], paths.location)
    # A file that cannot be read may be any table's newest, so it counts for all.
    for location, paths in tables.items():
        yield paths, {name: entry for name, entry in log.items() if owners.get(name, location) == location}


def _read(entry: Entry) -> _Paths | None:
    try:
        with open_whole(entry) as stream:
            metadata = read_metadata(stream)
        earlier = [f"metadata/{it['metadata-file'].rpartition('/')[2]}" for it in metadata.get("metadata-log") or ()]
        return _Paths(*folders_named(metadata), earlier)
    except StoreDownError:
        raise
    except Exception:  # a damaged file can raise any
        return None
