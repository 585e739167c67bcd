"""Facts and lessons as a model is told them.

The ledger cites these texts by id, so a change here alters requests that have already been sent.
Give a new wording a new kind of id.
"""

from datetime import UTC, datetime

from ...core.view.template import defused
from ...store.entries import Entry
from . import rules

START_LESSONS, TITLE_CHARS, FIX_CHARS = 5, 80, 160
DIGEST_LESSONS = 20
LESSON_CHARS = 600


def told(entry: Entry, start: int = 0, end: int | None = None) -> str:
    content, day = entry.content, f"{datetime.fromtimestamp(entry.updated_at, UTC):%Y-%m-%d}"
    if entry.kind == "lesson":
        title, problem, fix = (
            shortened(text, LESSON_CHARS) for text in (content.title, content.problem, content.text)
        )
        text = f"{title}\nProblem: {problem}\nFix: {fix}" if problem else f"{title}\nFix: {fix}"
        return f"[#lesson learned {day}]\n{defused(text)}\n"
    is_file = entry.key.startswith(rules.FILE)
    source = "file {}, as indexed {}" if is_file else "fact {}, remembered {}"
    origin = f" from {defused(content.origin).replace(']', ')')}" * bool(content.origin)
    before, after = "…\n" * bool(start), "…\n" * (end is not None and end < len(content.text))
    text = defused(content.text[start:end].rstrip("\n"))
    return f"[#{source.format(_name(entry), day)}{origin}]\n{before}{text}\n{after}"


def withdrawal(entry: Entry, status: str) -> str:
    verb = "replaced by a newer version" if status == "superseded" else status
    subject = f"the {entry.kind} {_name(entry)} that you were given"
    return f"[#update: {subject} has been {verb}; do not rely on it]\n"


def lesson_index(leading: list[Entry], total: int) -> str:
    """Of one size however many lessons there are."""
    if not total:
        return "No lessons yet. Record one with: anamnesis learn --title TITLE --fix FIX"
    lines = [
        f"- {shortened(e.content.title, TITLE_CHARS)} (×{e.reinforced}):"
        f" {shortened(e.content.text, FIX_CHARS)}"
        for e in leading
    ]
    heading = f"Lessons learned here: {total}. The most reinforced:"
    return "\n".join([heading, *lines, 'Look up others with: anamnesis recall "TOPIC"'])


def lesson_digest(lessons: list[Entry]) -> str:
    sections = ["# Lessons\n\nMade by `anamnesis digest`; edit the files in `lessons/` instead."]
    sections += (f"## {described(lesson)}" for lesson in lessons)
    return "\n\n".join(sections) + "\n"


def described(entry: Entry) -> str:
    content = entry.content
    if entry.kind == "fact":
        return f"{rules.bare_key(entry.key)}: {content.text}"
    fields = {"Problem": content.problem, "Fix": content.text, "Evidence": content.evidence}
    fields["Tags"] = ", ".join(content.tags)
    lines = (f"- {name}: {value}" for name, value in fields.items() if value)
    return "\n".join([f"{content.title} (×{entry.reinforced})", *lines])


def shortened(text: str, most: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most - 1]}…"


def _name(entry: Entry) -> str:
    return defused(shortened(rules.bare_key(entry.key), 300)).replace("]", ")")
