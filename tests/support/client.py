"""A made-up client that keeps one conversation in any of the four formats."""

import copy
import json
import random

from . import provider

DIALECTS = ("chat", "messages", "responses", "gemini")
WORDS = (  # noqa: SIM905
    "account buffer cursor driver engine filter gateway handler index journal kernel ledger module"
    " network option packet queue router socket table update vector window batch cache digest event"
    " frame graph header input lock merge node order parser record schema token value worker"
).split()


def prose(chance, words):
    return " ".join(chance.choices(WORDS, k=words)).capitalize() + "."


def code(chance, lines):
    def name():
        return "_".join(chance.sample(WORDS, 2))

    return "\n".join(f"{name()} = {name()}({chance.randrange(9999)})" for _ in range(lines))


def readable(value):
    """All the text in a body."""
    if isinstance(value, dict):
        value = list(value.values())
    if isinstance(value, list):
        return "\n".join(map(readable, value))
    return value if isinstance(value, str) else ""


def as_gemini(messages):
    """From Anthropic's shape. Calls have no ids, and the first of each reply is signed."""
    names = {}

    def part(block, is_first_call):
        if block["type"] == "tool_use":
            names[block["id"]] = block["name"]
            call = {"functionCall": {"name": block["name"], "args": block["input"]}}
            return call | {"thoughtSignature": provider.GEMINI_SIGNATURE} if is_first_call else call
        if block["type"] == "tool_result":
            name, response = names[block["tool_use_id"]], {"output": block["content"]}
            if isinstance(block["content"], list) and block["content"][0].get("type") == "image":
                shown = [part(picture, False) for picture in block["content"]]
                return {"functionResponse": {"name": name, "response": {}, "parts": shown}}
            return {"functionResponse": {"name": name, "response": response}}
        if block["type"] == "image":
            return {"inlineData": {"mimeType": "image/png", "data": block["source"]["data"]}}
        is_thought = block["type"] == "thinking"
        return {"text": "Hm.", "thought": True} if is_thought else {"text": block["text"]}

    def content(message):
        blocks = provider.blocks(message["content"])
        first = next((block for block in blocks if block["type"] == "tool_use"), None)
        role = "model" if message["role"] == "assistant" else "user"
        return {"role": role, "parts": [part(block, block is first) for block in blocks]}

    return list(map(content, messages))


class Client:
    def __init__(self, dialect="chat", seed=0, model="claude-opus-5-5", marks=False, **extra):
        self.dialect, self.model, self.marks, self.extra = dialect, model, marks, extra
        self.chance = random.Random(seed)
        self.system = "You are a careful assistant."
        self.items = []
        self._ids = iter(range(10**9))  # unlike itertools.count, it can be copied

    def body(self):
        items = copy.deepcopy(self.items)
        if self.dialect == "gemini":
            system = {"systemInstruction": {"parts": [{"text": self.system}]}}
            return {"model": self.model, "contents": as_gemini(items)} | system | self.extra
        if self.marks and self.dialect != "responses":  # the marks move on, as real clients' do
            for item in [item for item in items if item["role"] in ("user", "tool")][-2:]:
                item["content"] = provider.blocks(item["content"])
                item["content"][-1]["cache_control"] = {"type": "ephemeral", "ttl": "1h"}
        shape = {
            "chat": {"messages": [{"role": "system", "content": self.system}, *items]},
            "messages": {"system": self.system, "messages": items, "max_tokens": 256},
            "responses": {"instructions": self.system, "input": items},
        }
        return {"model": self.model} | shape[self.dialect] | self.extra

    def ask(self, content):
        self.items.append({"role": "user", "content": content})
        return self

    def say(self, text, after=None):
        """The model's reply. With `after`, the body that was sent, it thinks first."""
        return self._reply(text, [], after)

    def call(self, *calls, after=None, text=""):
        """A reply of (tool, arguments, output) calls, and their results."""
        numbered = [(f"call_{next(self._ids)}", *call) for call in calls]
        self._reply(text, numbered, after)
        if self.dialect in ("messages", "gemini"):
            results = [
                {"type": "tool_result", "tool_use_id": id_, "content": output}
                for id_, _, _, output in numbered
            ]
            return self.ask(results)
        for id_, _, _, output in numbered:
            if self.dialect == "chat":
                self.items.append({"role": "tool", "tool_call_id": id_, "content": output})
            else:
                self.items.append(
                    {"type": "function_call_output", "call_id": id_, "output": output}
                )
        return self

    def work(self, steps, lines=25):
        """Read that many made-up files."""
        for _ in range(steps):
            path = f"src/{'_'.join(self.chance.sample(WORDS, 2))}.py"
            self.call(("Read", {"file_path": path}, code(self.chance, lines)))
        return self

    def chatter(self, exchanges):
        """From a request to a request."""
        for _ in range(exchanges):
            self.say(prose(self.chance, 40)).ask(prose(self.chance, 30))
        return self

    def _reply(self, text, calls, after):
        if self.dialect == "responses":
            self._reply_with_items(text, calls, after)
            return self
        thinking = []
        if after:
            thinking = [{"type": "thinking", "thinking": "Hm.", "signature": provider.sign(after)}]
        if self.dialect in ("messages", "gemini"):
            uses = [{"type": "tool_use", "id": c[0], "name": c[1], "input": c[2]} for c in calls]
            message = {"content": thinking + provider.blocks(text or None) + uses}
        else:
            functions = [
                {"id": id_, "type": "function", "function": {"name": n, "arguments": json.dumps(a)}}
                for id_, n, a, _ in calls
            ]
            optional = {"tool_calls": functions, "thinking_blocks": thinking}
            message = {"content": text or None} | {k: v for k, v in optional.items() if v}
        self.items.append({"role": "assistant"} | message)
        return self

    def _reply_with_items(self, text, calls, after):
        content = [{"type": "output_text", "text": text}]
        items = [{"type": "message", "role": "assistant", "content": content}] if text else []
        items += [
            {"type": "function_call", "call_id": id_, "name": name, "arguments": json.dumps(given)}
            for id_, name, given, _ in calls
        ]
        if after:
            number = next(self._ids)
            items[0]["id"] = f"rr_{number}"
            reasoning = {"type": "reasoning", "id": f"rs_{number}", "summary": []}
            items.insert(0, reasoning | {"encrypted_content": "gAAA" * 30})
        self.items += items
