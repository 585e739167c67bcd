"""Codex logs each item of the Responses format, and each call's usage after it."""

from ..core.formats.message import Json
from ..core.policy.prices import Usage
from .transcript import LogFormat, Transcript, home


def _read(records: list[Json]) -> Transcript:
    transcript = Transcript(key="input")
    asked, is_replying = 0, False
    for record in records:
        payload = record.get("payload") or {}
        if payload.get("type") == "token_count" and (info := payload.get("info")):
            last = info["last_token_usage"]
            usage = Usage(int(last["input_tokens"]), int(last.get("cached_input_tokens") or 0))
            if usage.total:
                transcript.usage.setdefault(asked, usage)
        elif record.get("type") == "response_item":
            kind = str(payload.get("type"))
            is_input = payload.get("role", "assistant") != "assistant" or kind == "agent_message"
            is_reply = not (is_input or kind.endswith("_output"))
            asked = len(transcript.items) if is_reply and not is_replying else asked
            is_replying = is_reply
            transcript.add(payload, record.get("timestamp"))
        elif record.get("type") == "turn_context":
            transcript.note_reply(payload.get("model"))
        elif record.get("type") == "session_meta":
            transcript.frame["instructions"] = (payload.get("base_instructions") or {}).get("text")
    return transcript


FORMAT = LogFormat(
    "Codex",
    lambda records: any(record.get("type") == "response_item" for record in records),
    _read,
    lambda: home(".codex", "CODEX_HOME").glob("sessions/**/rollout-*.jsonl*"),
)
