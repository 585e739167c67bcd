"""pi logs a tree of entries. The branch that ends in the last one is read."""

from ..core.formats.message import Json
from .transcript import LogFormat, Transcript, call, home, result, split_usage, texts


def _read(records: list[Json]) -> Transcript:
    transcript = Transcript()
    for record in _last_branch(records):
        message, stamp = record.get("message") or {}, record.get("timestamp")
        role, said = message.get("role"), texts(message.get("content"))
        if role == "user":
            transcript.extend("user", said, stamp)
        elif role == "toolResult":
            transcript.extend(
                "user", [result(message["toolCallId"], said, message.get("isError"))], stamp
            )
        elif role == "assistant" and message.get("stopReason") not in ("error", "aborted"):
            usage = map((message.get("usage") or {}).get, ("input", "cacheRead", "cacheWrite"))
            transcript.note_reply(message.get("model"), split_usage(*usage))
            made = (block for block in message["content"] if block["type"] == "toolCall")
            calls = (call(block["id"], block["name"], block["arguments"]) for block in made)
            transcript.extend("assistant", [*said, *calls], stamp)
    return transcript


def _last_branch(records: list[Json]) -> list[Json]:
    if "parentId" not in records[-1]:
        return records
    by_id, branch = {record["id"]: record for record in records}, [records[-1]]
    while parent := by_id.pop(branch[-1].get("parentId"), None):
        branch.append(parent)
    return branch[::-1]


FORMAT = LogFormat(
    "pi",
    lambda records: records[0].get("type") == "session",
    _read,
    lambda: home(".pi/agent", "PI_CODING_AGENT_DIR").glob("sessions/*/*.jsonl"),
)
