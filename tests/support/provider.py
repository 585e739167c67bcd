"""The one strict stand-in for a provider: it rejects what real providers are known to reject.

It shares no code with the product. `check` judges a body; `sign` binds thinking to a body.
"""

import hashlib
import json
import re
import secrets
from itertools import pairwise

THINKING = ("thinking", "redacted_thinking")
GEMINI_SIGNATURE = "c2lnbmVk"


class RejectedError(Exception):
    pass


def require(condition, message):
    if not condition:
        raise RejectedError(message)


def blocks(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def prompt(value, thinking=True):
    """What the cache and the binding compare: no marks, and one form for strings and lists."""
    if isinstance(value, list):
        kept = (
            v for v in value if thinking or not (isinstance(v, dict) and v.get("type") in THINKING)
        )
        return [prompt(item, thinking) for item in kept]
    if not isinstance(value, dict):
        return "text" if value == "input_text" else value
    ignored = ("cache_control",) if thinking else ("cache_control", "thinking_blocks")
    return {
        key: prompt(blocks(inner) if key in ("content", "output") else inner, thinking)
        for key, inner in value.items()
        if key not in ignored
    }


def history(body):
    return body.get("messages") or body.get("contents") or body["input"]


def marks(value):
    if isinstance(value, list):
        return [mark for item in value for mark in marks(item)]
    if not isinstance(value, dict):
        return []
    own = [value["cache_control"]] if "cache_control" in value else []
    return [
        mark for key, inner in value.items() if key != "input_schema" for mark in marks(inner)
    ] + own


def thoughts(message):
    inline = [block for block in blocks(message.get("content")) if block["type"] in THINKING]
    return (message.get("thinking_blocks") or []) + inline


def sign(body):
    earlier = [block for message in history(body) for block in thoughts(message)]
    previous = earlier[-1]["signature"][-8:] if earlier else "none"
    return f"{_binding(body, history(body))}.{previous}.{secrets.token_hex(4)}"


def check(dialect, body):
    _CHECKS[dialect](body)
    _check_marks(body)
    if dialect in ("chat", "messages") and "-4-" not in body["model"]:
        _check_binding(body)


def _binding(body, messages):
    system = [
        b for b in blocks(body.get("system")) if "x-anthropic-billing-header" not in b["text"]
    ]
    seen = prompt([system, body.get("tools"), messages], thinking=False)
    return hashlib.sha256(json.dumps(seen, sort_keys=True).encode()).hexdigest()[:24]


def _check_binding(body):
    previous = None
    for index, message in enumerate(body["messages"]):
        for block in thoughts(message):
            binding, followed, own = block["signature"].split(".")
            require(
                binding == _binding(body, body["messages"][:index])
                and previous in (None, followed),
                "Invalid `signature` in `thinking` block."
                " The block is bound to a different conversation.",
            )
            previous = own


def _check_marks(body):
    found = marks([body.get("tools"), body.get("system"), history(body)])
    require(len(found) + ("cache_control" in body) <= 4, "A maximum of 4 cache_control blocks")
    lifetimes = [mark.get("ttl", "5m") for mark in found]
    require(("5m", "1h") not in pairwise(lifetimes), "ttl='1h' must not come after ttl='5m'")


def _check_blocks(content):
    for block in blocks(content):
        if block["type"] in ("text", "input_text"):
            require(block["text"].strip(), "text content blocks must contain non-whitespace text")
        require(block["type"] not in THINKING or "cache_control" not in block, "mark on thinking")


def _check_chat(body):
    roles = [message["role"] for message in body["messages"]]
    dialogue = [role for role in roles if role not in ("system", "developer")]
    require(dialogue[0] == "user", "A conversation must start with a user message")
    takes_any_order = "qwen" in body["model"] or body["model"] == "gpt-4.1"
    for pair in () if takes_any_order else pairwise(dialogue):
        require(pair != ("tool", "user"), "Unexpected role 'user' after role 'tool'")
        require(pair[0] != pair[1] or pair[0] == "tool", "conversation roles must alternate")
    waiting = set()
    for message in body["messages"]:
        if message["role"] == "tool":
            require(message["tool_call_id"] in waiting, "'tool' must be a response to 'tool_calls'")
            waiting.remove(message["tool_call_id"])
            continue
        require(not waiting, "'tool_calls' must be followed by tool messages")
        waiting = {call["id"] for call in message.get("tool_calls") or []}
        require(waiting or message["content"], "a message is empty")
        _check_blocks(message.get("content") or None)
        if waiting and re.search("deepseek|kimi", body["model"]):
            require("reasoning_content" in message, "`reasoning_content` must be passed back")
        if waiting and "gemini" in body["model"]:
            require("__thought__" in message["tool_calls"][0]["id"], "missing a thought_signature")
    require(not waiting, "'tool_calls' must be followed by tool messages")


def _check_messages(body):
    messages = body["messages"]
    require(messages[0]["role"] == "user", "use the top-level 'system' parameter")
    require(messages[-1]["role"] != "assistant", "does not support assistant message prefill")
    waiting, running, unfinished, sealed = [], set(), set(), False
    for before, message, after in zip(
        [None, *messages], messages, [*messages[1:], None], strict=False
    ):
        content = blocks(message["content"])
        require(content or "output_config" in message, "a message is empty")
        _check_blocks(content)
        if message["role"] == "system":
            require(before["role"] != "assistant", "a system message must follow a user turn")
            require(not after or after["role"] != "user", "and precede an assistant turn")
        results = [block["tool_use_id"] for block in content if block["type"] == "tool_result"]
        require(set(waiting) <= set(results), "`tool_use` ids were found without `tool_result`")
        expected = {*waiting, *unfinished}
        require(set(results) <= expected, "unexpected `tool_use_id` found in `tool_result`")
        unfinished -= set(results)
        unfinished |= {b["tool_use_id"] for b in content if b.get("status") == "running"}
        leading = content[: len(results)]
        require(all(block["type"] == "tool_result" for block in leading), "results come first")
        if message["role"] == "user" and (running or sealed):
            require(len(results) == len(content), "found without a corresponding result block")
        for block in content:
            if block["type"] == "server_tool_use":
                running.add(block["id"])
            elif block["type"].endswith("_tool_result"):
                require(block["tool_use_id"] in running, "a server tool's result has no call")
                running.remove(block["tool_use_id"])
        waiting = [block["id"] for block in content if block["type"] == "tool_use"]
        sealed = any("caller" in block for block in content)
    _check_references(body)
    if (body.get("thinking") or {}).get("type") == "enabled":
        _check_open_loop(messages)


def _check_references(body):
    tools, documents = {tool.get("name") for tool in body.get("tools") or []}, 0
    for block in (block for message in body["messages"] for block in blocks(message["content"])):
        documents += block["type"] == "document"
        if block["type"] in ("tool_addition", "tool_removal"):
            defined = block["tool"].get("definition")
            tools |= {defined["name"]} if defined else set()
            require((defined or block["tool"])["name"] in tools, "tool_reference_unresolved")
        for citation in block.get("citations") or [] if block["type"] == "text" else []:
            require(citation["document_index"] < documents, "a citation names no document")


def _check_open_loop(messages):
    def is_request(message):
        kinds = {block["type"] for block in blocks(message["content"])}
        return message["role"] == "user" and "tool_result" not in kinds

    start = max(index for index, message in enumerate(messages) if is_request(message))
    replies = [message for message in messages[start:] if message["role"] == "assistant"]
    require(not replies or thoughts(replies[0]), "Expected `thinking`, but found `tool_use`")


def _check_responses(body):
    items = body["input"]
    if isinstance(items, str) or body.get("previous_response_id"):
        return
    linked = [item for item in items if item.get("call_id")]
    outputs = {item["call_id"] for item in linked if item["type"].endswith("_output")}
    calls = [item for item in linked if not item["type"].endswith("_output")]
    require(outputs <= {call["call_id"] for call in calls}, "No tool call found for output")
    awaited = {call["call_id"] for call in calls if not call.get("async")}
    require(awaited <= outputs, "No tool output found for function call")
    kinds = [item.get("type") for item in items]
    require("compaction_trigger" not in kinds[:-1], "compaction_trigger must be the final item")
    for before, item in pairwise([{}, *items, {}]):
        reasons_for = before["id"][3:] if before.get("type") == "reasoning" else None
        needs = item["id"][3:] if item.get("id", "").startswith("rr_") else None
        require(reasons_for == needs, "a 'reasoning' item was parted from its following item")
        if item.get("role") == "user":
            _check_blocks(item["content"])
            kinds = {part["type"] for part in item["content"] if isinstance(part, dict)}
            require("text" not in kinds, "Invalid value: 'text'")


def _check_gemini(body):
    def names(content, key):
        return [part[key]["name"] for part in content["parts"] if key in part]

    contents = body["contents"]
    require(contents[0].get("role", "user") == "user", "must start with a user turn")
    for content, after in pairwise([{"parts": []}, *contents, {"parts": []}]):
        require(
            names(content, "functionCall") == names(after, "functionResponse"),
            "the number of function response parts must equal that of function call parts",
        )
    for content in contents:
        require(content.keys() <= {"role", "parts"} and content["parts"], "Unknown name")
        require(
            not any("type" in part or part == {"text": ""} for part in content["parts"]), "type"
        )
        calls = [part for part in content["parts"] if "functionCall" in part]
        require(not calls or calls[0].get("thoughtSignature"), "missing a thought_signature")
        answers = (
            part["functionResponse"] for part in content["parts"] if "functionResponse" in part
        )
        require(all(isinstance(answer["response"], dict) for answer in answers), "not a Struct")


_CHECKS = {
    "chat": _check_chat,
    "messages": _check_messages,
    "responses": _check_responses,
    "gemini": _check_gemini,
}
