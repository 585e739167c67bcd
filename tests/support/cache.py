"""A provider's prompt cache and its bill. It shares no code with the product's own model."""

import json

from anamnesis_proxy.embedding.vocabulary import count_tokens

from . import provider


def units(body):
    """The request as the blocks that a cache compares, each with its tokens."""
    system = body.get("system") or body.get("instructions") or body.get("systemInstruction")
    for item in [system, *provider.history(body)]:
        plain = provider.prompt(item if isinstance(item, dict) else {"content": item})
        blocks = plain.pop("content", None) or plain.pop("output", None) or plain.pop("parts", [])
        yield json.dumps(plain), 4 + tokens(plain)
        yield from ((json.dumps(block), tokens(block)) for block in blocks)


def tokens(value, key=""):
    if isinstance(value, str):
        return count_tokens(value) if key in ("text", "arguments", "name") else 0
    if isinstance(value, dict):
        return sum(
            count_tokens(json.dumps(inner)) if name in ("input", "args") else tokens(inner, name)
            for name, inner in value.items()
        )
    return sum(tokens(item, key) for item in value) if isinstance(value, list) else 0


class PromptCache:
    """Charges `read` for each token of the longest cached prefix, and `write` for others."""

    def __init__(self, read, write, seconds):
        self.read, self.write, self.seconds = read, write, seconds
        self.bill, self._used = 0.0, {}

    def charge(self, body, now):
        """Returns the request's tokens, and how many of them were cached."""
        prefix, total, cached = body["model"], 0, 0
        for text, size in units(body):
            prefix = hash((prefix, text))
            total += size
            cached += size * (now - self._used.get(prefix, -1e18) <= self.seconds)
            self._used[prefix] = now
        self.bill += self.read * cached + self.write * (total - cached)
        return total, cached
