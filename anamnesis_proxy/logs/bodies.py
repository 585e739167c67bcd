"""Request bodies, lists of messages, and the trajectories of SWE-agent and mini-swe-agent."""

from ..core.formats.message import Json
from .transcript import LogFormat, Transcript

HISTORY_KEYS = ("messages", "input", "contents")
CHAT_KEYS = ("role", "content", "tool_calls", "tool_call_id")


def _history_key(record: Json) -> str:
    keys = () if record.keys() & {"role", "type"} else HISTORY_KEYS
    return next((key for key in keys if isinstance(record.get(key), list)), "")


def _read_bodies(records: list[Json]) -> Transcript:
    """One body stands for each request that led to it. Several are played as they were sent."""
    first, *others = bodies = list(filter(_history_key, records))
    key = _history_key(first)
    return Transcript(bodies=bodies) if others else _listed(Transcript(first, key), first[key])


def _read_list(records: list[Json]) -> Transcript:
    has_items = any("type" in record for record in records)
    key = "contents" if "parts" in records[0] else "input" if has_items else "messages"
    return _listed(Transcript(key=key), records)


def _read_trajectory(records: list[Json]) -> Transcript:
    steps = records[-1].get("history") or records[-1]["messages"]
    return _listed(Transcript(), [_message(step) for step in steps if step["role"] != "exit"])


def _message(step: Json) -> Json:
    message = {key: step[key] for key in CHAT_KEYS if step.get(key) is not None}
    if answered := step.get("tool_call_ids"):
        message["tool_call_id"] = answered[0]
    return message


def _listed(transcript: Transcript, items: list[Json]) -> Transcript:
    for item in items:
        transcript.add(item)
    return transcript


TRAJECTORY = LogFormat(
    "SWE-agent",
    lambda records: bool(records[-1].keys() & {"history", "trajectory_format"}),
    _read_trajectory,
)
BODIES = LogFormat("request bodies", lambda records: any(map(_history_key, records)), _read_bodies)
LIST = LogFormat(
    "a list of messages", lambda records: any("role" in r for r in records), _read_list
)
