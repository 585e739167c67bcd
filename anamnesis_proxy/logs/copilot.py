"""GitHub Copilot CLI logs events."""

from ..core.formats.message import Json
from ..core.policy.prices import Usage
from .transcript import LogFormat, Transcript, call, home, result, text


def _read(records: list[Json]) -> Transcript:
    transcript = Transcript()
    for record in records:
        kind, data, stamp = record["type"], record.get("data") or {}, record.get("timestamp")
        if data.get("parentToolCallId") or record.get("agentId"):  # a subagent's
            continue
        if kind == "system.message":
            transcript.frame["system"] = data["content"]
        elif kind == "user.message":
            transcript.extend("user", [text(data["content"])], stamp)
        elif kind == "session.usage_record":
            usage = data["usage"]
            counts = (
                usage.get(f"{name}Tokens") or 0 for name in ("input", "cacheRead", "cacheWrite")
            )
            transcript.note_reply(usage.get("model"), Usage(*map(int, counts)))
        elif kind == "assistant.message":
            requests = data.get("toolRequests") or ()
            calls = (call(r["toolCallId"], r["name"], r.get("arguments")) for r in requests)
            transcript.note_reply(data.get("model"))
            transcript.extend("assistant", [text(data.get("content") or ""), *calls], stamp)
        elif kind == "tool.execution_complete":
            said = (data.get("result") or {}).get("content") or (data.get("error") or {}).get(
                "message"
            )
            transcript.extend(
                "user", [result(data["toolCallId"], said or "", not data.get("success"))], stamp
            )
    return transcript


FORMAT = LogFormat(
    "Copilot CLI",
    lambda records: records[0].get("type") == "session.start",
    _read,
    lambda: home(".copilot", "COPILOT_HOME").glob("session-state/*/events.jsonl"),
)
