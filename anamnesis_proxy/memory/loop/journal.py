"""This checkout's session log and proposals. They are local: git ignores them."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Literal

import msgspec
from filelock import FileLock
from msgspec import Struct, field

from ...common.errors import UserError
from ...common.files import write_atomically
from ...common.text import TextFile
from ...store.entries import Entry
from ..entries.wording import shortened
from ..memory import Memory
from ..project.identity import LOCAL
from ..project.workspace import Workspace

MOST_EVENTS, EVENT_CHARS = 500, 2_000
RULES_PER_REFLECTION = 20
EventKind = Literal["note", "failure", "recovery"]


class Event(Struct):
    kind: EventKind
    text: str
    at: float = field(default_factory=time.time)


class Proposal(Struct):
    """A rule for AGENTS.md."""

    id: str
    title: str
    rule: str
    status: Literal["pending", "applied", "rejected"] = "pending"
    applied_at: float = 0.0


class Journal(Struct):
    events: list[Event] = []  # since the last reflection
    failing: list[str] = []  # the commands whose last `eval` failed
    proposals: dict[str, Proposal] = {}

    def log(self, kind: EventKind, text: str) -> None:
        self.events = [*self.events[1 - MOST_EVENTS :], Event(kind, text[:EVENT_CHARS])]

    def pending(self) -> list[Proposal]:
        return [proposal for proposal in self.proposals.values() if proposal.status == "pending"]


class Reflection(Struct):
    events: list[Event]
    proposals: list[Proposal]


@contextmanager
def opened(workspace: Workspace) -> Iterator[Journal]:
    """Changes are saved, unless the block fails."""
    path = workspace.path(LOCAL, "journal.json")
    path.parent.mkdir(exist_ok=True)
    with FileLock(workspace.path(LOCAL, "journal.lock"), timeout=30):
        try:
            journal = msgspec.json.decode(path.read_bytes(), type=Journal)
        except FileNotFoundError:
            journal = Journal()
        except msgspec.DecodeError as error:
            raise UserError(f"{path} is damaged ({error}). Mend or delete it.") from None
        yield journal
        write_atomically(path, msgspec.json.encode(journal).decode(), 0o600)


def reflect(memory: Memory, workspace: Workspace) -> Reflection:
    """Ends the session, and proposes a rule for each leading lesson that has not had one."""
    agents = workspace.root / "AGENTS.md"
    written = TextFile.of(agents.read_bytes(), agents).text if agents.is_file() else ""
    with opened(workspace) as journal:
        rules = map(_proposal, memory.lessons(RULES_PER_REFLECTION + len(journal.proposals)))
        new = [p for p in rules if p.id not in journal.proposals and p.rule not in written]
        titles = {proposal.title for proposal in new}
        for outdated in [p for p in journal.pending() if p.title in titles]:
            del journal.proposals[outdated.id]
        journal.proposals |= {proposal.id: proposal for proposal in new}
        events, journal.events = journal.events, []
    return Reflection(events, new)


def drop_proposals(workspace: Workspace, kept_titles: set[str]) -> None:
    """A forgotten lesson leaves no copy here."""
    with opened(workspace) as journal:
        journal.proposals = {
            id_: p for id_, p in journal.proposals.items() if p.title in kept_titles
        }


def _proposal(lesson: Entry) -> Proposal:
    content = lesson.content
    occasion, fix = (
        shortened(text, 400).rstrip(".")
        for text in (content.problem or content.title, content.text)
    )
    rule = f"- {'When ' * bool(content.problem)}{occasion}: {fix}."
    rule = rule.replace("<!--", "&lt;!--")  # it cannot forge our markers
    id_ = hashlib.sha256(f"{lesson.key}\n{fix}".encode()).hexdigest()[:8]
    return Proposal(id_, content.title, rule)
