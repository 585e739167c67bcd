"""`export` and `import`. An export is JSON Lines: a header, then one entry a line."""

import json
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from ..common.errors import UserError
from ..store.entries import CURRENT, UNAPPROVED, Entries, Entry, Scope
from .entries import foreign, rules
from .memory import Memory

FORMAT, VERSION = "anamnesis-export", 1
ByOwner = dict[str, list[Entry]]


class _Header(Struct):
    format: str
    version: int


class _Line(Struct):
    owner: str
    entry: Entry


@dataclass
class Imported:
    read: int = 0
    changed: int = 0
    left_out: dict[str, str] = field(default_factory=dict)  # key: reason


def export_lines(entries: Entries, owners: list[str]) -> Iterator[bytes]:
    yield msgspec.json.encode(_Header(FORMAT, VERSION)) + b"\n"
    for owner in owners:
        for entry in entries.find(owner, statuses=(*CURRENT, *UNAPPROVED)):
            fields = asdict(entry) | {"id": 0}
            del fields["is_filed"]
            if not entry.author:
                del fields["author"]
            yield msgspec.json.encode({"owner": owner, "entry": fields}) + b"\n"


def read_path(path: Path, scope: Scope) -> ByOwner:
    if path.is_dir():
        return {scope.owner: _read_folder(path, scope.project)}
    return read_export(path.read_bytes(), str(path))


def take_in(
    memory: Memory, by_owner: ByOwner, keep_owners: bool, revives: bool = False
) -> Imported:
    """Unless it `revives` them, values that were forgotten here are left out.

    Of several owners, a single team gets only its own entries.
    """
    if not keep_owners and len(by_owner) > 1:
        if memory.scope.owner not in by_owner:
            raise UserError("That export has several owners, and this team is none of them.")
        by_owner = {memory.scope.owner: by_owner[memory.scope.owner]}
    done = Imported(sum(map(len, by_owner.values())))

    def leave_out(entry: Entry, path: Path) -> None:
        done.left_out[rules.bare_key(entry.key)] = f"{path.name} says otherwise"

    for owner, entries in by_owner.items():
        is_ours = owner == memory.scope.owner or not keep_owners
        target = memory if is_ours else Memory(memory.library, Scope(owner))
        forgotten = set() if revives else set(memory.entries.forgotten(target.scope.owner, entries))
        done.left_out |= {rules.bare_key(entry.key): "it was forgotten here" for entry in forgotten}
        done.changed += target.take_in((e for e in entries if e not in forgotten), leave_out)
    return done


def read_export(data: bytes, name: str) -> ByOwner:
    by_owner: ByOwner = defaultdict(list)
    header, number = None, 0
    try:
        for number, line in enumerate(data.decode(json.detect_encoding(data)).split("\n"), 1):  # noqa: B007
            if line.strip() and header is None:
                header = _checked(msgspec.json.decode(line, type=_Header))
            elif line.strip():
                found = msgspec.json.decode(line, type=_Line)
                if len(found.entry.content.text.encode()) > rules.LARGEST_TEXT:
                    raise ValueError("its text is over 1 MiB")
                by_owner[found.owner].append(found.entry)
        if header is None:
            raise ValueError("it is empty")
    except (ValueError, RecursionError) as error:
        raise UserError(
            f"{name}, line {max(number, 1)}, is not a valid export: {error}. Nothing was imported."
        ) from None
    return by_owner


def _read_folder(path: Path, project: str) -> list[Entry]:
    """The store itself, or a project that holds one or both."""
    folders = (path.resolve(), path.resolve() / ".atex", path.resolve() / ".harness")
    readers = {"index.json": foreign.read_atex, "harness.db": foreign.read_harness}
    stores = [(f, read) for f in folders for name, read in readers.items() if (f / name).exists()]
    if len(stores) > 1:  # a project may have an index.json of its own
        stores = [(folder, read) for folder, read in stores if folder != folders[0]]
    if not stores:
        raise UserError(
            f"{path} holds neither amnitex's index.json nor Anneal's harness.db. If it has only"
            " learnings.tsv, run `harness start` there once: that moves them into harness.db."
        )
    return [entry for folder, read in stores for entry in read(folder, project)]


def _checked(header: _Header) -> _Header:
    if header.format != FORMAT:
        raise ValueError(f"its format is {header.format!r}")
    if header.version > VERSION:
        raise ValueError(f"a newer anamnesis-proxy wrote it (format {header.version}), so upgrade")
    return header
