"""Commands for the loop from a mistake, to a lesson, to an approved rule."""

import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BufferedReader
from typing import TYPE_CHECKING, Annotated, BinaryIO, cast

import typer

from ..errors import UserError
from .common import AsJson, Team, counted, open_memory, open_workspace, say, show

if TYPE_CHECKING:
    from ..memory.journal import Journal, Proposal

app = typer.Typer()
PANEL = "Lessons"
KEPT_BYTES = 8_000
CANDIDATE = "c-"  # before the id of a candidate in the store
Command = Annotated[list[str], typer.Argument(metavar="-- COMMAND...")]
Id = Annotated[str, typer.Argument(metavar="ID", help="From `review`.")]
Unasked = Annotated[bool, typer.Option("--yes", hidden=True)]
RUNS_OTHERS = {"ignore_unknown_options": True, "allow_interspersed_args": False}


@app.command(rich_help_panel=PANEL)
def note(message: list[str]) -> None:
    """Log an event of this session, for `reflect`."""
    from ..memory.journal import opened
    from ..memory.rules import storable

    with opened(open_workspace()) as journal:
        journal.log("note", storable(" ".join(message)))
    say("Noted.")


@app.command(rich_help_panel=PANEL, context_settings=RUNS_OTHERS)
def watch(command: Command) -> None:
    """Run a command, and log it if it fails. Its output and exit code pass through."""
    _supervise(command, tracks=False)


@app.command("eval", rich_help_panel=PANEL, context_settings=RUNS_OTHERS)
def evaluate(command: Command) -> None:
    """Run the tests as `watch` does, and notice when they go from failing to passing."""
    _supervise(command, tracks=True)


@app.command(rich_help_panel=PANEL)
def reflect(as_json: AsJson = False) -> None:
    """Sum up the session, and propose rules for AGENTS.md. Nothing is applied."""
    from ..memory import journal

    done = journal.reflect(open_memory(), open_workspace())
    lines = [f"{event.kind}: {event.text}" for event in done.events]
    advice = " See them with `anamnesis review`." * bool(done.proposals)
    show(done, as_json, [*lines, f"{counted(len(done.proposals), 'new proposal')}.{advice}"])


@app.command(rich_help_panel=PANEL)
def review(team: Team = "", as_json: AsJson = False) -> None:
    """List what awaits a person: rules for AGENTS.md, and candidate facts and lessons."""
    from ..memory import journal, rules, wording

    memory, items = open_memory(team), []
    if memory.workspace:
        with journal.opened(memory.workspace) as local:
            items += [
                {"id": p.id, "kind": "rule", "title": p.title, "text": p.rule}
                for p in local.pending()
            ]
    for entry in memory.candidates():
        text = (
            wording.described(entry)
            if entry.kind == "lesson"
            else f"{rules.bare_key(entry.key)}: {entry.content.text}"
        )
        title = entry.content.title or entry.key
        items.append(
            {
                "id": f"{CANDIDATE}{entry.id}",
                "kind": entry.kind,
                "title": title,
                "project": entry.project,
                "text": text,
            }
        )
    lines = [
        f"{item['id']}  {item['kind']}\n  " + item["text"].replace("\n", "\n  ") for item in items
    ]
    advice = "Approve one with `anamnesis apply ID`, or turn it down with `anamnesis reject ID`."
    show(items, as_json, [*lines, advice] if items else "Nothing awaits review.")


@app.command(rich_help_panel=PANEL)
def apply(proposal_id: Id, team: Team = "", yes: Unasked = False) -> None:
    """Approve. A rule is added to AGENTS.md and committed alone; a candidate becomes memory."""
    import time

    from ..memory import agents_file
    from ..memory.journal import opened

    if proposal_id.startswith(CANDIDATE):
        entry = open_memory(team).decide(_number(proposal_id), approve=True)
        return say(f"Approved the {entry.kind} {entry.content.title or entry.key}.")
    with opened(workspace := open_workspace()) as journal:
        proposal = _pending(journal, proposal_id)
        agents_file.apply(workspace.root, proposal)
        proposal.status, proposal.applied_at = "applied", time.time()
    return say(f"Committed to AGENTS.md:\n{proposal.rule}")


@app.command(rich_help_panel=PANEL)
def reject(proposal_id: Id, team: Team = "", yes: Unasked = False) -> None:
    """Turn a rule or a candidate down. It is not proposed again."""
    from ..memory.journal import opened

    if proposal_id.startswith(CANDIDATE):
        open_memory(team).decide(_number(proposal_id), approve=False)
    else:
        with opened(open_workspace()) as journal:
            _pending(journal, proposal_id).status = "rejected"
    say("Rejected.")


@app.command(rich_help_panel=PANEL)
def rollback(yes: Unasked = False) -> None:
    """Take the latest applied rule out of AGENTS.md, in a commit of its own."""
    from ..memory import agents_file
    from ..memory.journal import opened

    with opened(workspace := open_workspace()) as journal:
        applied = (
            proposal for proposal in journal.proposals.values() if proposal.status == "applied"
        )
        if not (proposal := max(applied, key=lambda p: p.applied_at, default=None)):
            raise UserError("No rule has been applied in this checkout.")
        agents_file.take_back(workspace.root, proposal)
        proposal.status = "rejected"
    say(f"Taken out of AGENTS.md:\n{proposal.rule}")


def _pending(journal: "Journal", proposal_id: str) -> "Proposal":
    if not (proposal := next((p for p in journal.pending() if p.id == proposal_id), None)):
        raise UserError(f"No proposal {proposal_id!r} is pending. See `anamnesis review`.")
    return proposal


def _number(candidate_id: str) -> int:
    digits = candidate_id.removeprefix(CANDIDATE)
    return int(digits) if digits.isdecimal() and len(digits) < 18 else 0


def _supervise(command: list[str], tracks: bool) -> None:
    code, output = _run(command)
    try:
        _record(shlex.join(command), code, output, tracks)
    except (UserError, OSError) as error:  # the command's own result still stands
        say(f"anamnesis: {error}", err=True)
    raise typer.Exit(code)


def _run(command: list[str]) -> tuple[int, str]:
    try:
        process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    except OSError as error:
        say(said := f"{command[0]}: {error.strerror}", err=True)
        return (127 if isinstance(error, FileNotFoundError) else 126), said
    with process, ThreadPoolExecutor() as threads:
        pipes = cast(list[BufferedReader], [process.stdout, process.stderr])
        tails = list(threads.map(_relay, pipes, [sys.stdout.buffer, sys.stderr.buffer]))
    code = process.returncode
    return (code if code >= 0 else 128 - code), b"\n".join(tails).decode(errors="replace")


def _relay(source: BufferedReader, target: BinaryIO) -> bytes:
    tail = b""
    with source:  # if our own reader leaves, the command learns of it
        while chunk := source.read1():
            target.write(chunk)
            target.flush()
            tail = (tail + chunk)[-KEPT_BYTES:]
    return tail


def _record(command: str, code: int, output: str, tracks: bool) -> None:
    from ..dialects.outcomes import error_lines
    from ..editors.hooks import advice_on_failure
    from ..memory.journal import opened
    from ..memory.rules import storable
    from ..memory.secrets import redacted

    if not code and not tracks:
        return
    command = redacted(storable(command))
    if code:
        say("\n".join(advice_on_failure(open_memory(), output)), err=True)
    with opened(open_workspace()) as journal:
        if code:
            journal.log(
                "failure",
                redacted(f"`{command}` exited {code}: {' | '.join(error_lines(output)[:3])}"),
            )
            journal.failing = list(dict.fromkeys(journal.failing + [command] * tracks))
        elif command in journal.failing:
            journal.failing.remove(command)
            journal.log("recovery", f"`{command}` passes again")
            say(
                "anamnesis: this went from failing to passing. Record what mended it: anamnesis"
                " learn --title TITLE --fix FIX",
                err=True,
            )
