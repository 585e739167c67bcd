"""One fact or lesson as a YAML file. A change leaves the rest of the file as it was written."""

import re
from pathlib import Path
from typing import Any, Literal

import msgspec
import yaml
from msgspec import Struct
from msgspec.structs import replace

from ...common.errors import UserError
from ...common.text import TextFile
from ...store.entries import Content, Entry, Kind
from ..entries import rules

PROSE_FIELDS = ("text", "title", "problem", "fix", "evidence")
_LINE_END = re.compile(r"\A[ \t]*(?:\r?\n)?")  # a comment there gets a line of its own
_COMMENT = re.compile(r"[ \t]+#[^\r\n]*")


class FactFile(Struct, forbid_unknown_fields=True):
    key: str
    text: str
    status: Literal["active", "deprecated", "cancelled"] = "active"
    pinned: bool = False


class LessonFile(Struct, forbid_unknown_fields=True, kw_only=True):
    title: str
    problem: str = ""
    fix: str
    tags: tuple[str, ...] = ()
    evidence: str = ""
    reinforced: int = 1


def read(path: Path, kind: Kind, project: str) -> Entry:
    text = TextFile.of(path.read_bytes(), path).text
    try:
        fields = {
            name: value for name, (value, _, _) in _fields(text, quick="#" not in text).items()
        }
        if kind == "fact":
            fact = msgspec.convert(fields, FactFile, strict=False)
            entry = rules.fact(fact.key, fact.text, project, fact.pinned)
            return replace(entry, status=fact.status, is_filed=True)
        it = msgspec.convert(fields, LessonFile, strict=False)
        content = Content(it.fix, it.title, it.problem, it.tags, it.evidence)
        return replace(rules.lesson(content, project), reinforced=it.reinforced, is_filed=True)
    except (yaml.YAMLError, msgspec.ValidationError, UserError) as error:
        is_conflict = re.search(r"(?m)^<{7} ", text)
        cause: object = "it has a merge conflict. Resolve that first." if is_conflict else error
        if isinstance(cause, yaml.MarkedYAMLError) and cause.problem_mark:
            line = cause.problem_mark.line + 1
            cause = f"line {line}: {cause.problem}. A text with a colon needs quotes around it."
        raise UserError(f"{path} is not a valid {kind}, so nothing was taken in: {cause}") from None


def written(entry: Entry, old: Entry | None, data: bytes) -> bytes:
    """The file for `entry`. If it had one, that held `old` in `data`."""
    file, new = TextFile.of(data), _values(entry)
    before = _values(old) if old else _values(Entry(entry.kind, "", Content(""))) | {"text": None}
    changed = {name: value for name, value in new.items() if value != before[name]}
    if file.text.lstrip().startswith("{"):
        return written(entry, None, b"")
    text = file.text
    for name, (_, start, end) in reversed((_fields(text) if old else {}).items()):
        if name in changed:
            field = _as_yaml(name, changed.pop(name), file.newline)
            rest = text[end:] if text[end - 1] == "\n" else _LINE_END.sub("", text[end:])
            text = text[:start] + field + rest
    text += file.newline * (bool(text and changed) and not text.endswith("\n"))
    return file.encoded(text + "".join(_as_yaml(*field, file.newline) for field in changed.items()))


def _values(entry: Entry) -> dict[str, Any]:
    content = entry.content
    if entry.kind == "fact":
        return {
            "key": rules.bare_key(entry.key),
            "text": content.text,
            "status": entry.status,
            "pinned": entry.pinned,
        }
    fields = {"title": content.title, "problem": content.problem, "fix": content.text}
    return fields | {
        "tags": list(content.tags),
        "evidence": content.evidence,
        "reinforced": entry.reinforced,
    }


def _fields(text: str, quick: bool = False) -> dict[str, tuple[object, int, int]]:
    """Each value, and where its field stands. Only the slower parser gives exact places.

    Every value is text, so that `text: 5433` and `text: no` stay as typed.
    """
    root = yaml.compose(text, yaml.CBaseLoader if quick else yaml.BaseLoader)
    if not isinstance(root, yaml.MappingNode):
        raise UserError("it has no fields.")
    fields: dict[str, tuple[object, int, int]] = {}
    for key, node in root.value:
        if (name := str(key.value).lower()) in fields:
            raise UserError(f"it has `{name}` twice. Give each entry a file of its own.")
        is_list = isinstance(node, yaml.SequenceNode)
        value = [item.value for item in node.value] if is_list else node.value
        is_block = is_list and node.value and not node.flow_style
        end = (node.value[-1] if is_block else node).end_mark.index
        is_plain = isinstance(node, yaml.ScalarNode) and not node.style
        if is_plain and name in PROSE_FIELDS and (rest := _COMMENT.match(text, end)):
            value, end = (node.value + rest[0]).strip(), rest.end()  # as in "Alerts go to #ops"
        fields[name] = value, key.start_mark.index, end
    return fields


class _Dumper(yaml.SafeDumper):
    def represent_str(self, data: str) -> yaml.ScalarNode:
        is_plain = data.replace("\n", "").isprintable()  # other breaks would be read back as \n
        is_block = "\n" in data and data.strip() and not data.endswith("\n\n")
        style = '"' if not is_plain else "|" if is_block else '"' if "\n" in data else None
        return self.represent_scalar("tag:yaml.org,2002:str", data, style)


_Dumper.add_representer(str, _Dumper.represent_str)


def _as_yaml(name: str, value: object, newline: str) -> str:
    text = yaml.dump({name: value}, Dumper=_Dumper, allow_unicode=True, width=100)
    return text.replace("\n", newline)
