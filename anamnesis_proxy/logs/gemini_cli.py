"""Gemini CLI logs a message again whenever it changes. Older versions save one object."""

from ..core.formats.message import Json
from ..core.policy.prices import Usage
from .transcript import LogFormat, Transcript, home


def _read(records: list[Json]) -> Transcript:
    transcript = Transcript(key="contents")
    for message in _latest(records):
        content, stamp = message.get("content") or [], message.get("timestamp")
        parts = [{"text": content}] if isinstance(content, str) else content
        parts = [part for part in parts if not part.keys() & {"functionCall", "functionResponse"}]
        calls = [call for call in message.get("toolCalls") or () if call.get("result")]
        parts.extend({"functionCall": {"name": c["name"], "args": c.get("args")}} for c in calls)
        if message["type"] == "gemini" and parts:
            tokens = message.get("tokens") or {}
            usage = Usage(int(tokens.get("input") or 0), int(tokens.get("cached") or 0))
            transcript.note_reply(message.get("model"), usage)
            transcript.add({"role": "model", "parts": parts}, stamp)
        elif message["type"] == "user" and parts:
            transcript.add({"role": "user", "parts": parts}, stamp)
        if calls:
            results = [part for call in calls for part in call["result"]]
            transcript.add({"role": "user", "parts": results}, calls[-1].get("timestamp"))
    return transcript


def _latest(records: list[Json]) -> list[Json]:
    messages: dict[str, Json] = {}
    for record in records:
        if (rewound := record.get("$rewindTo")) in messages:
            while messages.popitem()[0] != rewound:
                pass
        listed = record.get("$set", record).get("messages") or [record] * ("id" in record)
        messages.update((message["id"], message) for message in listed)
    return list(messages.values())


FORMAT = LogFormat(
    "Gemini CLI",
    lambda records: "projectHash" in records[0],
    _read,
    lambda: (home("", "GEMINI_CLI_HOME") / ".gemini").glob("tmp/*/chats/session-*.json*"),
    lambda path: path.parents[1] / ".project_root",
)
