"""Commands for the loop from a mistake, to a lesson, to an approved rule."""

import time
from textwrap import indent
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.errors import UserError
from ..common.words import counted
from .common import AsJson, Team, Unasked, open_memory, open_workspace, say, show

if TYPE_CHECKING:
    from ..memory.loop.journal import Journal, Proposal
    from ..store.entries import Entry

app = typer.Typer()
PANEL = "Lessons"
CANDIDATE = "c-"  # before the id of a candidate in the store
Id = Annotated[str, typer.Argument(metavar="ID", help="From `review`.")]


@app.command(rich_help_panel=PANEL)
def note(message: list[str]) -> None:
    """Log an event of this session, for `reflect`."""
    from ..memory.entries.rules import storable
    from ..memory.loop.journal import opened

    with opened(open_workspace()) as journal:
        journal.log("note", storable(" ".join(message)))
    say("Noted.")


@app.command(rich_help_panel=PANEL)
def reflect(as_json: AsJson = False) -> None:
    """Sum up the session, and propose rules for AGENTS.md. Nothing is applied."""
    from ..memory.loop import journal

    done = journal.reflect(open_memory(), open_workspace())
    lines = [f"{event.kind}: {event.text}" for event in done.events]
    advice = " See them with `anamnesis review`." * bool(done.proposals)
    show(done, as_json, [*lines, f"{counted(len(done.proposals), 'new proposal')}.{advice}"])


@app.command(rich_help_panel=PANEL)
def review(team: Team = "", as_json: AsJson = False) -> None:
    """List what awaits a person: rules for AGENTS.md, and candidate facts and lessons."""
    from ..memory.loop.journal import opened

    memory = open_memory(team)
    items: list[dict[str, str]] = []
    if memory.workspace:
        with opened(memory.workspace) as journal:
            items += map(_rule_item, journal.pending())
    items += map(_candidate_item, memory.candidates())
    lines = [f"{item['id']}  {item['kind']}\n{indent(item['text'], '  ')}" for item in items]
    advice = "Approve one with `anamnesis apply ID`, or turn it down with `anamnesis reject ID`."
    show(items, as_json, [*lines, advice] if items else "Nothing awaits review.")


@app.command(rich_help_panel=PANEL)
def apply(proposal_id: Id, team: Team = "", yes: Unasked = False) -> None:
    """Approve. A rule is added to AGENTS.md and committed alone; a candidate becomes memory."""
    from ..memory.loop import agents_file
    from ..memory.loop.journal import opened

    if proposal_id.startswith(CANDIDATE):
        entry = open_memory(team).decide(_number(proposal_id), approve=True)
        return say(f"Approved the {entry.kind} {entry.content.title or entry.key}.")
    with opened(workspace := open_workspace()) as journal:
        proposal = _pending(journal, proposal_id)
        agents_file.apply(workspace.root, proposal)
        proposal.status, proposal.applied_at = "applied", time.time()
    return say(f"Added to AGENTS.md:\n{proposal.rule}")


@app.command(rich_help_panel=PANEL)
def reject(proposal_id: Id, team: Team = "", yes: Unasked = False) -> None:
    """Turn a rule or a candidate down. It is not proposed again."""
    from ..memory.loop.journal import opened

    if proposal_id.startswith(CANDIDATE):
        open_memory(team).decide(_number(proposal_id), approve=False)
    else:
        with opened(open_workspace()) as journal:
            _pending(journal, proposal_id).status = "rejected"
    say("Rejected.")


@app.command(rich_help_panel=PANEL)
def rollback(yes: Unasked = False) -> None:
    """Take the latest applied rule out of AGENTS.md, in a commit of its own."""
    from ..memory.loop import agents_file
    from ..memory.loop.journal import opened

    with opened(workspace := open_workspace()) as journal:
        applied = (p for p in journal.proposals.values() if p.status == "applied")
        present = (p for p in applied if agents_file.holds(workspace.root, p))
        if not (proposal := max(present, key=lambda p: p.applied_at, default=None)):
            raise UserError("AGENTS.md on this branch has no rule that was applied here.")
        agents_file.take_back(workspace.root, proposal)
        proposal.status = "rejected"
    say(f"Taken out of AGENTS.md:\n{proposal.rule}")


def _rule_item(proposal: "Proposal") -> dict[str, str]:
    return {"id": proposal.id, "kind": "rule", "title": proposal.title, "text": proposal.rule}


def _candidate_item(entry: "Entry") -> dict[str, str]:
    from ..memory.entries import wording

    return {
        "id": f"{CANDIDATE}{entry.id}",
        "kind": entry.kind,
        "title": entry.content.title or entry.key,
        "project": entry.project,
        "text": wording.described(entry),
    }


def _pending(journal: "Journal", proposal_id: str) -> "Proposal":
    if not (proposal := next((p for p in journal.pending() if p.id == proposal_id), None)):
        raise UserError(f"No proposal {proposal_id!r} is pending. See `anamnesis review`.")
    return proposal


def _number(candidate_id: str) -> int:
    digits = candidate_id.removeprefix(CANDIDATE)
    return int(digits) if digits.isdecimal() and len(digits) < 18 else 0
