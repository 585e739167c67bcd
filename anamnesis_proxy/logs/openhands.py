"""OpenHands saves a conversation as a folder, with a file for each event."""

from pathlib import Path

from ..core.formats.message import Json
from .transcript import LogFormat, Transcript, call, home, result, texts

STATE_FILE = "base_state.json"


def event_files(path: Path) -> list[Path]:
    """Of the conversation whose folder or state file this is."""
    return sorted((path if path.is_dir() else path.parent).glob("events/event-*.json"))


def _read(records: list[Json]) -> Transcript:
    transcript = Transcript()
    for event in records:
        kind, stamp = event.get("kind"), event.get("timestamp")
        if kind == "SystemPromptEvent":
            transcript.frame["system"] = event["system_prompt"]["text"]
        elif kind == "MessageEvent":
            role = "user" if event["source"] == "user" else "assistant"
            transcript.extend(role, texts(event["llm_message"]["content"]), stamp)
        elif kind == "ActionEvent":
            arguments = {k: v for k, v in (event.get("action") or {}).items() if k != "kind"}
            made = call(event["tool_call_id"], event["tool_name"], arguments)
            transcript.extend("assistant", [*texts(event.get("thought")), made], stamp)
        elif kind == "ObservationEvent":
            seen = event["observation"]
            has_failed = seen.get("is_error") or (seen.get("exit_code") or 0) > 0
            transcript.extend(
                "user",
                [result(event["tool_call_id"], texts(seen.get("content")), has_failed)],
                stamp,
            )
        elif kind in ("AgentErrorEvent", "UserRejectObservation"):
            said = event.get("error") or f"The user rejected this: {event.get('rejection_reason')}"
            transcript.extend("user", [result(event["tool_call_id"], said, True)], stamp)
    return transcript


FORMAT = LogFormat(
    "OpenHands",
    lambda records: any(record.get("kind") == "MessageEvent" for record in records),
    _read,
    lambda: home(".openhands", "OPENHANDS_PERSISTENCE_DIR").glob(f"conversations/*/{STATE_FILE}"),
)
