"""One reply in each provider's format: whole, and as a stream of events."""

import json
from typing import NamedTuple

from .provider import GEMINI_SIGNATURE

PAUSE = object()  # in a stream: after the first content, before the end
OTHER = {
    "object": "list",
    "model": "other",
    "data": [{"object": "embedding", "index": 0, "embedding": [0.5]}],
    "usage": {"prompt_tokens": 1, "total_tokens": 1},
    "input_tokens": 1,
}


class Reply(NamedTuple):
    id: str
    model: str
    said: str | tuple
    tokens: int
    signature: str | None
    cached: int | None = None  # if the provider keeps a cache


def chat(reply):
    head = {"id": f"chatcmpl-{reply.id}", "created": 1, "model": reply.model}
    cached = {"prompt_tokens_details": {"cached_tokens": reply.cached or 0}}
    usage = {
        "prompt_tokens": reply.tokens,
        "completion_tokens": 2,
        "total_tokens": reply.tokens + 2,
    }
    message, finish = {"role": "assistant", "content": reply.said}, {"finish_reason": "stop"}
    if not isinstance(reply.said, str):
        function = {"name": reply.said[0], "arguments": json.dumps(reply.said[1])}
        call = {"index": 0, "id": f"call_{reply.id}", "type": "function", "function": function}
        message |= {"content": None, "tool_calls": [call]}
        finish = {"finish_reason": "tool_calls"}
    choice = {"index": 0, "message": message} | finish
    chunk = head | {"object": "chat.completion.chunk"}
    return head | {"object": "chat.completion", "choices": [choice], "usage": usage | cached}, [
        chunk | {"choices": [{"index": 0, "delta": message}]},
        PAUSE,
        chunk | {"choices": [{"index": 0, "delta": {}} | finish]},
        chunk | {"choices": [], "usage": usage | cached},
        "[DONE]",
    ]


def messages(reply):
    parts = []  # each block: whole, as it starts, and its deltas
    if reply.signature:
        block = {"type": "thinking", "thinking": "Hm.", "signature": reply.signature}
        deltas = [{"type": f"{key}_delta", key: block[key]} for key in ("thinking", "signature")]
        parts.append((block, block | {"thinking": "", "signature": ""}, deltas))
    if isinstance(reply.said, str):
        block = {"type": "text", "text": reply.said}
        parts.append((block, block | {"text": ""}, [{"type": "text_delta", "text": reply.said}]))
    else:
        name, arguments = reply.said
        block = {"type": "tool_use", "id": f"toolu_{reply.id}", "name": name, "input": arguments}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(arguments)}
        parts.append((block, block | {"input": {}}, [delta]))
    stop = {
        "stop_reason": "end_turn" if block["type"] == "text" else "tool_use",
        "stop_sequence": None,
    }
    usage = {"input_tokens": reply.tokens, "output_tokens": 2}
    if reply.cached is not None:
        usage |= {"input_tokens": 0, "cache_read_input_tokens": reply.cached}
        usage["cache_creation_input_tokens"] = reply.tokens - reply.cached
    head = {"id": f"msg_{reply.id}", "type": "message", "role": "assistant", "model": reply.model}
    events = [{"type": "message_start", "message": head | {"content": [], "usage": usage}}]
    for index, (_, start, deltas) in enumerate(parts):
        events.append({"type": "content_block_start", "index": index, "content_block": start})
        events += [{"type": "content_block_delta", "index": index, "delta": d} for d in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events += [
        PAUSE,
        {"type": "message_delta", "delta": stop, "usage": usage},
        {"type": "message_stop"},
    ]
    return head | stop | {"content": [whole for whole, _, _ in parts], "usage": usage}, events


def responses(reply):
    place = {"output_index": 0, "item_id": f"it_{reply.id}", "content_index": 0}
    item = {"id": place["item_id"], "status": "completed"}
    if isinstance(reply.said, str):
        text = {"type": "output_text", "text": reply.said, "annotations": []}
        item |= {"type": "message", "role": "assistant", "content": [text]}
        deltas = [{"type": "response.output_text.delta", "delta": reply.said} | place]
    else:
        name, arguments = reply.said
        item |= {"type": "function_call", "call_id": f"call_{reply.id}", "name": name}
        if "." in name:
            item["namespace"], item["name"] = name.split(".")
        deltas = []
        if isinstance(arguments, str):
            item |= {"type": "custom_tool_call", "input": arguments}
        else:
            item["arguments"] = json.dumps(arguments)
    usage = {"input_tokens": reply.tokens, "output_tokens": 2, "total_tokens": reply.tokens + 2}
    whole = {"id": f"resp_{reply.id}", "object": "response", "created_at": 1, "model": reply.model}
    whole |= {"status": "completed", "output": [item], "usage": usage, "tools": []}
    whole |= {"parallel_tool_calls": True, "tool_choice": "auto"}
    return whole, [
        {"type": "response.created", "response": whole | {"status": "in_progress", "output": []}},
        {"type": "response.output_item.added", "output_index": 0, "item": item | {"content": []}},
        *deltas,
        {"type": "response.output_item.done", "output_index": 0, "item": item},
        PAUSE,
        {"type": "response.completed", "response": whole},
    ]


def gemini(reply):
    part = {"text": reply.said}
    if not isinstance(reply.said, str):
        call = {"name": reply.said[0], "args": reply.said[1]}
        part = {"functionCall": call, "thoughtSignature": GEMINI_SIGNATURE}
    candidate = {"index": 0, "content": {"role": "model", "parts": [part]}}
    usage = {"promptTokenCount": reply.tokens, "cachedContentTokenCount": reply.cached or 0}
    usage |= {"candidatesTokenCount": 2, "totalTokenCount": reply.tokens + 2}
    head, stop = {"responseId": reply.id, "modelVersion": reply.model}, {"finishReason": "STOP"}
    end = {"index": 0, "content": {"role": "model", "parts": [{"text": ""}]}} | stop
    return head | {"candidates": [candidate | stop], "usageMetadata": usage}, [
        head | {"candidates": [candidate]},
        PAUSE,
        head | {"candidates": [end], "usageMetadata": usage},
    ]


FORMATS = {"chat": chat, "messages": messages, "responses": responses, "gemini": gemini}
