"""Qwen Code logs each message in Gemini's format."""

from ..core.formats.message import Json
from ..core.policy.prices import Usage
from .transcript import LogFormat, Transcript, home


def _read(records: list[Json]) -> Transcript:
    transcript = Transcript(key="contents")
    for record in records:
        if record.get("type") not in ("user", "assistant", "tool_result"):
            continue
        usage, message = record.get("usageMetadata") or {}, record["message"]
        counts = (usage.get(f"{name}TokenCount") or 0 for name in ("prompt", "cachedContent"))
        transcript.note_reply(record.get("model"), Usage(*map(int, counts)))
        if transcript.items and transcript.items[-1]["role"] == message["role"]:
            transcript.items[-1]["parts"] += message["parts"]
        else:
            transcript.add(message, record.get("timestamp"))
    return transcript


FORMAT = LogFormat(
    "Qwen Code",
    lambda records: any("uuid" in r and "parts" in r.get("message", ()) for r in records),
    _read,
    lambda: home(".qwen", "QWEN_HOME").glob("projects/*/chats/*.jsonl"),
)
