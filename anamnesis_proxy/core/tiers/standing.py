"""Finds standing instructions: text that binds the model however old it is.

Only the person, the operator and the client can give one. Text that a tool returned, or that the
person pasted, cannot make itself one.
"""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from ..formats import habits
from ..formats.message import Call, Voice
from ..view.view import Form, Quote
from .archive import Archive, Source
from .rereads import points_back
from .selection import GAP_TOKENS

LONGEST_RULE = 600
_PIN = re.compile(r"(?i)\ufeff?PIN[:：]")
_RULE = re.compile(
    r"(?i)\b(?:from now on|from here on|going forward|henceforth|for the rest of (?:this|the|our) "
    r"(?:conversation|session|chat|task)|à partir de maintenant|ab (?:jetzt|sofort)"
    r"|(?:a partir de|de) a[hg]ora|отныне)\b|从现在(?:开始|起)|今后|今後は|これからは|앞으로는"
    r"|(?:^|[.!:] +|^[-*] )(?:please,? |and |also,? )?(?:(?:always|never|(?:do not|don't) ever) "
    r"(?!mind|give up|been|stop|a |so |here|good|great|nice|happy|thought|\w+(?:[^e]ed|ing)\b)\w"
    r"|remember to always|you must (?:always|never))"
)
_FENCE = re.compile(r"\s*(?:```|~~~|\"\"\")")
_LOG_LINE = re.compile(
    r"\W{0,3}(?:\d{4}[-/]\d\d[-/]\d\d|\d\d:\d\d:\d\d|[A-Z][a-z]{2} +\d+ \d\d:\d\d|Traceback \("
    r"|(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR|FATAL)\b|(?:From|Subject): )|\$ \w|\s+(?:at |File \")"
)
_INTRODUCES_PASTE = re.compile(
    r"(?i)\b(?:logs?|output|error|trace\w*|file|e-?mail|page|paste\w*|says?|got|readme|document"
    r"|text|summari[sz]e|translate)\b[^:]*[:：]\s*$"
)
_TAG = re.compile(r"\s*<(/?)[\w-]{1,40}(?: [^>]{0,200})?>\s*$")


class Instruction(NamedTuple):
    source: Source
    quotes: list[Quote]
    tokens: int


def instructions(archive: Archive, protected_tools: Sequence[str]) -> list[Instruction]:
    """Those that yield last come first: pins, then rules and the rest, newest first."""
    pins: list[Instruction] = []
    rules: list[Instruction] = []
    given: list[Instruction] = []
    seen: set[object] = set()
    current_plan = None
    for source in reversed(archive.sources):
        part = archive.part(source)
        call = source.call
        if source.voice is Voice.PERSON:
            for start, end, is_pin in _own_rules(part.text):
                if (line := part.text[start:end].strip()) not in seen:
                    seen.add(line)
                    quote = Quote(source.message, source.part, start, end, Form.EXCERPT)
                    tokens = archive.history.count(line) + GAP_TOKENS
                    (pins if is_pin else rules).append(Instruction(source, [quote], tokens))
            continue
        identity: object = None
        if source.voice is Voice.INSTRUCTION:
            identity = part.text
        elif call and source.voice is Voice.ARGUMENT and _is_named(call.name, habits.PLAN_TOOLS):
            current_plan = current_plan or call
            identity = source if call is current_plan else None
        elif call and source.voice is Voice.OUTPUT and _instructs(call, protected_tools):
            identity = None if points_back(part) else (source.part, archive.arguments(source))
        if identity is not None and identity not in seen and source.spans:
            seen.add(identity)
            tokens = int(archive.column("tokens")[source.spans].sum())
            given.append(Instruction(source, list(map(archive.quote, source.spans)), tokens))
    return pins + rules + given


def is_protected(call: Call, protected_tools: Sequence[str]) -> bool:
    return _is_named(call.name, (*habits.MEMORY_TOOLS, *habits.PROTECTED_TOOLS, *protected_tools))


def _instructs(call: Call, protected_tools: Sequence[str]) -> bool:
    reads_rules = call.file in habits.RULES_FILES and not call.changes
    return reads_rules or _is_named(call.name, (*habits.PROTECTED_TOOLS, *protected_tools))


@lru_cache(maxsize=1_024)
def _is_named(tool: str, patterns: tuple[str, ...]) -> bool:
    name = tool.lower()
    return any(fnmatchcase(name, p.lower()) or name.endswith(f"__{p.lower()}") for p in patterns)


def _own_rules(text: str) -> Iterator[tuple[int, int, bool]]:
    """Where the person's own pins and rules are in their message."""
    if not (_PIN.search(text) or _RULE.search(text[:50_000].replace("\n", ". "))):
        return
    lines = text.splitlines(keepends=True)
    pasted, start = _pasted_lines(lines), 0
    for number, line in enumerate(lines):
        if number not in pasted and not line.startswith((">", "    ", "\t")):
            if _PIN.match(line.lstrip()):
                yield start, start + len(line), True
            elif len(line) <= LONGEST_RULE and _RULE.search(line):
                yield start, start + len(line), False
        start += len(line)


def _pasted_lines(lines: list[str]) -> set[int]:
    """Lines in fences or tags, among log lines, or after a line such as "here is the log:"."""
    pasted: set[int] = set()
    fenced, depth = False, 0
    introduced = logged = last_logged = None
    for number, line in enumerate(lines):
        if _FENCE.match(line):
            fenced, introduced = not fenced, None  # the fence says where the paste ends
        elif not fenced and (tag := _TAG.match(line)) and "task" not in line:
            depth = max(0, depth + (-1 if tag[1] else 1))
        if fenced or depth or introduced is not None:
            pasted.add(number)
        elif _LOG_LINE.match(line):
            logged, last_logged = number if logged is None else logged, number
        elif len(line) < LONGEST_RULE and _INTRODUCES_PASTE.search(line):
            introduced = number
    if logged is not None and last_logged is not None:
        blank = (n for n in range(last_logged, len(lines)) if not lines[n].strip())
        pasted.update(range(logged, next(blank, len(lines))))
    return pasted
