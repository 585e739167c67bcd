"""Cline's command line saves its messages in one object. Its extension saves a plain list."""

import json

from ..core.formats.message import Json
from ..core.policy.prices import Usage
from .transcript import LogFormat, Transcript, home, result, texts

SUFFIX = ".messages.json"


def _read(records: list[Json]) -> Transcript:
    transcript = Transcript()
    for message in records[0]["messages"]:
        metrics, content = message.get("metrics") or {}, message["content"]
        counts = (
            metrics.get(f"{name}Tokens") or 0 for name in ("input", "cacheRead", "cacheWrite")
        )
        transcript.note_reply((message.get("modelInfo") or {}).get("id"), Usage(*map(int, counts)))
        blocks = texts(content) if isinstance(content, str) else map(_as_sent, content)
        transcript.extend(message["role"], blocks, message.get("ts"))
    return transcript


def _as_sent(block: Json) -> Json:
    if block.get("type") != "tool_result":
        return block
    content = block.get("content")
    if not isinstance(content, str):
        content = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    return result(block["tool_use_id"], content, block.get("is_error"))


FORMAT = LogFormat(
    "Cline",
    lambda records: {"sessionId", "messages", "version"} <= records[0].keys(),
    _read,
    lambda: home(".cline/data", "CLINE_DATA_DIR").glob(f"sessions/*/*{SUFFIX}"),
    lambda path: path.with_name(path.name.replace(SUFFIX, ".json")),
)
