"""Lists the objects under a prefix. A listing is whole or it fails, so nothing is taken for gone by mistake."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from kglake.errors import InvalidInputError, NotFoundError, UnavailableError
from kglake.sources.files import locations
from kglake.sources.files.descriptions import Stamp
from kglake.sources.files.filesystems import file_system, plain_failures
from kglake.sources.files.folders import LITTER, Entry, Listing, folders_of
from kglake.sources.files.globs import matches
from kglake.sources.files.objects import object_stamp, stamp_of

_HADOOP_MARKER = "_$folder$"
_MOST_WARNINGS = 20


def list_objects(url: str, exclude: Sequence[str]) -> Listing:
    """The objects under `url` in order of path, or else the one at it. Managed content is left out."""
    if locations.is_managed(url):
        raise InvalidInputError(f"{url} is in a catalog's own content store, which cannot be scanned")
    scheme, _, key = locations.remote_parts(url)
    try:
        system, root = file_system(url)
        with plain_failures():
            found = dict(_pages(system, root) if scheme == "s3" else _walk(system, root))
        if not found and key:
            return Listing([Entry("", url, object_stamp(url))])
    except FileNotFoundError:
        raise NotFoundError(f"{url} does not exist. Nothing was changed.") from None
    except OSError as error:
        kind = InvalidInputError if type(error) is PermissionError else UnavailableError
        raise kind(f"Cannot list {url}: {error.strerror}. Nothing was changed.") from None
    return _as_tree(url, found, exclude)


def _pages(system: Any, root: str) -> Iterator[tuple[str, Stamp]]:
    """One flat listing, which takes a request for 1,000 keys however many folders they are in."""
    bucket, _, key = root.partition("/")
    prefix = f"{key}/" if key else ""
    request = {"Bucket": bucket, "Prefix": prefix, **system.req_kw}
    while True:
        page = system.call_s3("list_objects_v2", **request)
        yield from ((each["Key"].removeprefix(prefix), stamp_of(each)) for each in page.get("Contents", ()))
        if "IsTruncated" in page and not page["IsTruncated"]:
            return
        # botocore takes any well-formed XML, such as a proxy's page, for an answer.
        if page.get("NextContinuationToken") in (None, "", request.get("ContinuationToken")):
            raise OSError("the store's answer is not a whole listing")
        request["ContinuationToken"] = page["NextContinuationToken"]


def _walk(system: Any, root: str) -> Iterator[tuple[str, Stamp]]:
    """Folder by folder, since fsspec's own walk passes over a folder that it cannot list."""
    prefix = f"{root}/".lstrip("/")
    folders = [root]
    for folder in folders:  # grows as it is walked
        for info in system.ls(folder, detail=True):
            name = info["name"].rstrip("/")
            path = name.lstrip("/").removeprefix(prefix)
            if info["type"] == "file" and name != root:
                yield path + "/" * info["name"].endswith("/"), stamp_of(info)
            elif info["type"] == "directory" and len(name) > len(folder):
                yield f"{path}/", stamp_of({})
                folders.append(name)


def _as_tree(url: str, found: dict[str, Stamp], exclude: Sequence[str]) -> Listing:
    listing, files = Listing(), {}
    for path, stamp in sorted(found.items()):
        source = locations.child_url(url, path)
        if (
            any(map(LITTER.fullmatch, path.split("/")))
            or any(matches(pattern, path) for pattern in exclude)
            or locations.is_managed(source)
        ):
            continue
        if not path or (path.endswith(("/", _HADOOP_MARKER)) and not stamp.size):
            listing.folders.append(path.removesuffix(_HADOOP_MARKER).rstrip("/"))
        elif locations.is_plain_key(path):
            files[path] = Entry(path, source, stamp)
        else:
            listing.warnings.append(f"{path} is left out: its key has `?versionId=`, or a part that is empty, . or ..")
    folders, filled = set(listing.folders), folders_of(files)
    for path, entry in files.items():
        if path not in filled and (entry.stamp.size or path not in folders):
            listing.entries.append(entry)
        elif entry.stamp.size:
            listing.warnings.append(f"{path} is left out: other keys have it as their folder")
    if (more := len(listing.warnings) - _MOST_WARNINGS) > 0:
        listing.warnings[_MOST_WARNINGS:] = [f"{more:,} more objects are left out for their keys"]
    return listing
