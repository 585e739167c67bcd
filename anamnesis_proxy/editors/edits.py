"""Each kind of change to an editor's file. Making or taking back an edit twice is as once."""

import re
from dataclasses import dataclass
from difflib import ndiff
from typing import Any, Protocol

import tomlkit

from . import jsonc

NAME = "anamnesis"
VARIABLES = ("env", "environment")
CUSTOM_HEADERS = "ANTHROPIC_CUSTOM_HEADERS"
_OUR_PROGRAM = re.compile(r"""(?:^|[/\\])anamnesis(?:\.exe)?['"]?(?: hook \w+|$)""")


class Edit(Protocol):
    def made(self, text: str) -> str: ...

    def taken_back(self, text: str) -> str: ...


@dataclass(frozen=True)
class JsonServer:
    section: str
    server: dict[str, Any]

    def made(self, text: str) -> str:
        text = _document(text)
        present = jsonc.value_at(text, (self.section, NAME))
        if _is_current(present, self.server):
            return text
        # The user's own settings, such as autoApprove, stay.
        own_settings = {
            name: value for name, value in (present or {}).items() if name not in VARIABLES
        }
        return jsonc.add(self.taken_back(text), (self.section,), own_settings | self.server, NAME)

    def taken_back(self, text: str) -> str:
        return jsonc.remove(
            text, (self.section,), lambda key, value: key == NAME and _is_ours(value)
        )


@dataclass(frozen=True)
class JsonHooks:
    entries: dict[str, dict[str, Any]]  # by event
    version: int | None = None

    def made(self, text: str) -> str:
        text = _document(text)
        if self.version and jsonc.value_at(text, ("version",)) is None:
            text = jsonc.add(text, (), self.version, "version")
        for event, entry in self.entries.items():
            present = jsonc.value_at(text, ("hooks", event))
            if not isinstance(present, list) or entry not in present:
                text = jsonc.add(_without_hook(text, event), ("hooks", event), entry)
        return text

    def taken_back(self, text: str) -> str:
        for event in self.entries:
            text = _without_hook(text, event)
        return text


@dataclass(frozen=True)
class HeaderLine:
    """One line of Claude Code's custom headers. A file's value hides that of any weaker place."""

    line: str
    hides_others: bool

    def made(self, text: str) -> str:
        bare = self.taken_back(text)
        if self.hides_others and not custom_headers(bare):
            return bare
        return self._with(_document(text), [self.line])

    def taken_back(self, text: str) -> str:
        return self._with(text, [])

    def _with(self, text: str, ours: list[str]) -> str:
        lines = custom_headers(text).splitlines()
        name = self.line.partition(":")[0]
        wanted = [line for line in lines if not line.lower().startswith(name)] + ours
        if sorted(wanted) == sorted(lines):
            return text
        text = jsonc.remove(text, ("env",), lambda key, _: key == CUSTOM_HEADERS)
        return jsonc.add(text, ("env",), "\n".join(wanted), CUSTOM_HEADERS) if wanted else text


@dataclass(frozen=True)
class TomlServer:
    server: dict[str, Any]

    def made(self, text: str) -> str:
        document = tomlkit.parse(text.removeprefix("\ufeff"))
        if _is_current(document.unwrap().get("mcp_servers", {}).get(NAME), self.server):
            return text
        document.setdefault("mcp_servers", tomlkit.table(is_super_table=True))[NAME] = self.server
        return _like(text, tomlkit.dumps(document))

    def taken_back(self, text: str) -> str:
        document = tomlkit.parse(text.removeprefix("\ufeff"))
        servers = document.get("mcp_servers", {})
        if not _is_ours(servers.get(NAME)):
            return text
        del servers[NAME]
        return _like(text, tomlkit.dumps(document).rstrip("\r\n") + "\n")


@dataclass(frozen=True)
class OwnFile:
    content: str
    SIGNATURE = "Written by `anamnesis wire`"

    def made(self, text: str) -> str:
        if text and self.SIGNATURE not in text:
            raise ValueError("it exists, and is not ours")
        return self.content

    def taken_back(self, text: str) -> str:
        return "" if self.SIGNATURE in text else text


def is_filled(text: str) -> bool:
    return bool(text.strip("\ufeff \r\n"))


def custom_headers(settings: str) -> str:
    return str(jsonc.value_at(_document(settings), ("env", CUSTOM_HEADERS)) or "")


def _document(text: str) -> str:
    return text if is_filled(text) else "{}\n"


def _like(original: str, text: str) -> str:
    """With the original's byte-order mark, line ends and comments.

    tomlkit takes the comments below a table for that table's own, and drops them with it.
    """
    before, after = (re.split(r"\r?\n", t.removeprefix("\ufeff")) for t in (original, text))
    lines = (line[2:] for line in ndiff(before, after) if re.match(r"[ +]|-\s*#", line))
    ending = "\r\n" if "\r\n" in original else "\n"
    return "\ufeff" * original.startswith("\ufeff") + ending.join(lines)


def _is_ours(entry: Any) -> bool:
    command = entry.get("command") if isinstance(entry, dict) else None
    program = command[0] if command and isinstance(command, list) else command
    return bool(_OUR_PROGRAM.search(str(program)))


def _is_current(present: Any, server: dict[str, Any]) -> bool:
    if present is not None and not _is_ours(present):
        raise ValueError(f'it has another server named "{NAME}"; rename or remove that one')
    wanted = dict.fromkeys(VARIABLES) | server  # a home that is no longer ours must go
    return present is not None and all(present.get(key) == value for key, value in wanted.items())


def _without_hook(text: str, event: str) -> str:
    def is_ours(_: object, entry: Any) -> bool:
        inner = entry.get("hooks") if isinstance(entry, dict) else None
        return all(map(_is_ours, inner)) if inner and isinstance(inner, list) else _is_ours(entry)

    return jsonc.remove(text, ("hooks", event), is_ours)
