"""Edits JSON with comments in place: all that is not ours stays byte for byte."""

import json
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

_TOKEN = re.compile(
    r'\s+|//[^\n]*|/\*.*?\*/|("(?:[^"\\]|\\.)*"|[][{}:,]|[^\s\][{}:,/"]+|.)', re.DOTALL
)
_CLOSERS = {"{": "}", "[": "]"}
Keys = tuple[str, ...]


@dataclass
class Node:
    start: int  # of its key, if it has one
    end: int = 0
    key: str | None = None
    value: Any = None
    comma: int | None = None  # where the comma after it stands
    children: list["Node"] = field(default_factory=list)


def value_at(text: str, keys: Keys) -> Any:
    trail = _trail(text, keys)
    return trail[-1].value if len(trail) > len(keys) else None


def add(text: str, keys: Keys, value: Any, key: str | None = None) -> str:
    """Add a member to the object at `keys`, or with no `key` an item to the list there."""
    trail = _trail(text, keys)
    for missing in reversed(keys[len(trail) - 1 :]):
        key, value = missing, [value] if key is None else {key: value}
    holder = trail[-1]
    if not isinstance(holder.value, list if key is None else dict):
        raise ValueError(
            f"{holder.key or 'its top level'} is not {'a list' if key is None else 'an object'}"
        )
    indent = "\r\n" if "\r\n" in text else "\n"
    indent += "  " * len(trail)
    member = ("" if key is None else f"{json.dumps(key)}: ") + json.dumps(value, indent=2)
    member = indent + member.replace("\n", indent)
    if holder.children:
        end = holder.children[-1].end
        return f"{text[:end]},{member}{text[end:]}"
    return f"{text[: holder.end - 1]}{member}{indent[:-2]}{text[holder.end - 1 :]}"


def remove(text: str, keys: Keys, is_ours: Callable[[str | None, Any], bool]) -> str:
    """Remove our children of the node at `keys`, and then each holder that this has emptied."""
    while len(trail := _trail(text, keys)) > len(keys):
        children = trail[-1].children
        if not (child := next((c for c in children if is_ours(c.key, c.value)), None)):
            break
        place = children.index(child)
        comma = children[place - 1].comma if place else child.comma
        start = len(text[: child.start].rstrip())
        if "//" in text[text.rfind("\n", 0, start) + 1 : start]:
            start = child.start  # the line break ends a comment
        for first, last in sorted(
            [(start, child.end), *([(comma, comma + 1)] if comma else [])], reverse=True
        ):
            text = text[:first] + text[last:]
        emptied = _trail(text, keys)[-1]
        if (
            keys
            and re.search(r"[\[{]\s*[]}]\Z", text[emptied.start : emptied.end])
            and not emptied.children
        ):
            return remove(text, keys[:-1], lambda key, _: key == keys[-1])
    return text


def _trail(text: str, keys: Keys) -> list[Node]:
    """The nodes from the top, as far along `keys` as they go."""
    tokens = (found for found in _TOKEN.finditer(text, text.startswith("\ufeff")) if found[1])
    try:
        trail = [_parse(next(tokens), tokens)]
    except (StopIteration, RecursionError):
        raise ValueError("it ends too soon, or is nested too deep") from None
    if extra := next(tokens, None):
        raise _unexpected(extra)
    for key in keys:
        if not (child := next((c for c in reversed(trail[-1].children) if c.key == key), None)):
            break
        trail.append(child)
    return trail


def _parse(token: re.Match[str], tokens: Iterator[re.Match[str]]) -> Node:
    node = Node(token.start(), token.end())
    if not (closer := _CLOSERS.get(token[0])):
        node.value = _scalar(token)
        return node
    while (token := next(tokens))[0] != closer:
        if node.children and node.children[-1].comma is None:
            if token[0] != ",":
                raise _unexpected(token)
            node.children[-1].comma = token.start()
        elif closer == "]":
            node.children.append(_parse(token, tokens))
        elif token[0].startswith('"') and next(tokens)[0] == ":":
            node.children.append(child := _parse(next(tokens), tokens))
            child.start, child.key = token.start(), _scalar(token)
        else:
            raise _unexpected(token)
    children, node.end = node.children, token.end()
    node.value = (
        [c.value for c in children] if closer == "]" else {c.key: c.value for c in children}
    )
    return node


def _scalar(token: re.Match[str]) -> Any:
    try:
        return json.loads(token[0])
    except ValueError:
        raise _unexpected(token) from None


def _unexpected(token: re.Match[str]) -> ValueError:
    return ValueError(
        f"it is not valid JSON at line {token.string.count(chr(10), 0, token.start()) + 1}"
    )
