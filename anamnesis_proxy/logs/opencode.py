"""opencode keeps all its sessions in one database. `opencode export` prints one of them."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

from ..core.formats.message import Json
from .transcript import Log, LogFormat, Transcript, call, home, result, split_usage, texts


def usual_database() -> Path:
    return home(".local/share", "XDG_DATA_HOME") / "opencode" / "opencode.db"


def sessions(path: Path) -> list[Log]:
    """Newest first, without subagents'."""
    query = "SELECT time_updated / 1e3, id, directory FROM session WHERE parent_id IS NULL"
    with _opened(path) as database:
        return [Log(path, *row) for row in database.execute(f"{query} ORDER BY 1 DESC")]


def exported(path: Path, session: str) -> Json:
    """A session as `opencode export` prints it."""
    query = "SELECT {}, data FROM {} WHERE session_id = ? ORDER BY time_created, id"
    with _opened(path) as database:
        rows = database.execute(query.format("id", "message"), (session,))
        messages = {id_: {"info": json.loads(data), "parts": []} for id_, data in rows}
        for id_, data in database.execute(query.format("message_id", "part"), (session,)):
            messages[id_]["parts"].append(json.loads(data))
    return {"info": {}, "messages": list(messages.values())}


def _opened(path: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True))


def _read(records: list[Json]) -> Transcript:
    transcript = Transcript()
    for message in records[0]["messages"]:
        info, parts = message["info"], message["parts"]
        if info.get("summary") is True:  # its own compaction
            continue
        tools = [
            (part["callID"], part["tool"], part["state"]) for part in parts if "callID" in part
        ]
        if tokens := info.get("tokens"):
            usage = split_usage(tokens["input"], tokens["cache"]["read"], tokens["cache"]["write"])
            transcript.note_reply(info.get("modelID"), usage)
        calls = (call(id_, name, state.get("input")) for id_, name, state in tools)
        transcript.extend(info["role"], [*texts(parts), *calls], info["time"]["created"])
        results = (
            result(id_, state.get("output") or state.get("error") or "", state.get("error"))
            for id_, _, state in tools
        )
        transcript.extend("user", results, info["time"].get("completed"))
    return transcript


FORMAT = LogFormat("opencode", lambda records: {"info", "messages"} <= records[0].keys(), _read)
