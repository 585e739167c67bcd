"""Claude Code logs each block as a record. Its own compaction is left out: we replace it."""

from ..core.formats.message import Json
from .transcript import LogFormat, Transcript, home, split_usage, text

USAGE_KEYS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")


def _read(records: list[Json]) -> Transcript:
    spoken = {r["uuid"]: r for r in records if r.get("type") in ("user", "assistant")}.values()
    main = [record for record in spoken if not record.get("isSidechain")] or list(spoken)
    transcript, replies = Transcript(), dict[object, Json]()
    for record in _last_branch(main):
        message = record["message"]
        if record.get("isCompactSummary") or message.get("model") == "<synthetic>":
            continue
        role, content = message["role"], message["content"]
        blocks = [text(content)] if isinstance(content, str) else list(content)
        if begun := replies.get(message.get("id")):
            begun["content"] += blocks
            continue
        if role == "assistant":
            usage = message.get("usage") or {}
            transcript.note_reply(message.get("model"), split_usage(*map(usage.get, USAGE_KEYS)))
            lifetimes = usage.get("cache_creation") or {}
            transcript.is_long_lived |= bool(lifetimes.get("ephemeral_1h_input_tokens"))
        transcript.extend(role, blocks, record.get("timestamp"))
        if message.get("id") and transcript.items and transcript.items[-1]["role"] == role:
            replies[message["id"]] = transcript.items[-1]
    return transcript


def _last_branch(records: list[Json]) -> list[Json]:
    """After a rewind, a prompt has the same parent as the one that it takes the place of."""
    branch: list[Json] = []
    places: dict[str | None, int] = {}
    for record in records:
        content = record["message"]["content"]
        is_result = isinstance(content, list) and any("tool_use_id" in block for block in content)
        if record["type"] == "user" and "parentUuid" in record and not is_result:
            del branch[places.setdefault(record["parentUuid"], len(branch)) :]
            while places[next(reversed(places))] > len(branch):
                places.popitem()
        branch.append(record)
    return branch


FORMAT = LogFormat(
    "Claude Code",
    lambda records: any("uuid" in r and "content" in r.get("message", ()) for r in records),
    _read,
    lambda: home(".claude", "CLAUDE_CONFIG_DIR").glob("projects/*/*.jsonl"),
)
