"""Commands for facts."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.errors import UserError
from ..common.words import counted
from .common import AsJson, Project, Team, Yes, note_unknown_team, open_memory, say, show

if TYPE_CHECKING:
    from ..store.entries import Kind

app = typer.Typer()
PANEL = "Facts"


@app.command(rich_help_panel=PANEL)
def remember(
    words: Annotated[
        list[str],
        typer.Argument(metavar="[KEY] TEXT", help="TEXT is the fact, or - to read standard input."),
    ],
    pin: Annotated[
        bool | None, typer.Option("--pin/--unpin", help="Put it in every request.")
    ] = None,
    team: Team = "",
    project: Project = None,
) -> None:
    """Store a fact. A new value for a key supersedes the old."""
    from ..memory.entries.rules import LARGEST_TEXT, key_for

    if len(words) > 2:
        raise UserError('Put the text in quotes: anamnesis remember "The text."')
    *keys, text = words
    if not keys and text != "-" and text.isascii() and len(text.split()) < 2:
        raise UserError(f"{text!r} looks like a key. Give its text too, or a whole sentence.")
    if text == "-":
        text = sys.stdin.buffer.read(2 * LARGEST_TEXT).decode(errors="surrogateescape")
    memory = open_memory(team, project)
    entry = memory.remember(keys[0] if keys else key_for(text), text, pin)
    note_unknown_team(memory)
    where = f" for project {entry.project}" if entry.project else ""
    size = counted(len(text.encode()), "byte")
    say(f"Remembered {entry.key}{where} ({size}{', pinned' if entry.pinned else ''}).")


@app.command(rich_help_panel=PANEL)
def get(key: str, team: Team = "", project: Project = None, as_json: AsJson = False) -> None:
    """Print a fact, byte for byte."""
    if not (entry := (memory := open_memory(team, project)).get(key)):
        raise UserError(f"There is no fact {key!r}.")
    text = entry.content.text
    if entry.content.origin and not memory.workspace:
        say(f"As it was indexed, from {entry.content.origin}.", err=True)
    if entry.status != "active":
        say(f"This fact is {entry.status}.", err=True)
    if as_json or sys.stdout.isatty():
        fields = {name: getattr(entry, name) for name in ("key", "project", "status", "pinned")}
        show(fields | {"text": text}, as_json, text)
    else:
        sys.stdout.buffer.write(text.encode())


@app.command(rich_help_panel=PANEL)
def search(
    query: str,
    limit: Annotated[int, typer.Option("--limit", "-k", min=1)] = 5,
    team: Team = "",
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """Find facts and indexed files by their words, and show the matching passage."""
    from ..memory.retrieval.search import matching_lines

    (memory := open_memory(team, project)).follow_commits()
    hits = [
        {
            "key": hit.key,
            "score": round(hit.score, 3),
            "passage": matching_lines(hit.passage, query),
        }
        for hit in memory.search(query, limit)
    ]
    lines = [f"{hit['key']}\n  " + str(hit["passage"]).replace("\n", "\n  ") for hit in hits]
    show(hits, as_json, lines or "No results.")


@app.command(rich_help_panel=PANEL)
def keys(
    prefix: Annotated[str, typer.Argument()] = "",
    team: Team = "",
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """List the keys of the active facts."""
    found = open_memory(team, project).keys(prefix)
    show(found, as_json, found)


@app.command(rich_help_panel=PANEL)
def retire(
    key: str,
    cancelled: Annotated[bool, typer.Option("--cancelled", help="Not merely deprecated.")] = False,
    team: Team = "",
    project: Project = None,
) -> None:
    """Stop recalling a fact, and tell the conversations that were given it."""
    memory = open_memory(team, project)
    entry = memory.retire(key, "cancelled" if cancelled else "deprecated")
    where = " in general memory, for all projects" * (entry.project != memory.scope.project)
    say(f"{entry.key} is {entry.status}{where}.")


@app.command(rich_help_panel=PANEL)
def forget(
    key: Annotated[str, typer.Argument()] = "",
    prefix: Annotated[str | None, typer.Option(help="Every key that starts so.")] = None,
    lesson: Annotated[bool, typer.Option("--lesson", help="KEY is a lesson's title.")] = False,
    team: Team = "",
    user: Annotated[str, typer.Option(help="The id of a user who is in no team.")] = "",
    project: Project = None,
    yes: Yes = False,
    as_json: AsJson = False,
) -> None:
    """Erase a fact, with all its versions, from the store and the indexes."""
    if bool(key) == (prefix is not None):
        raise UserError("Give either a KEY or --prefix.")
    if prefix == "" and not yes:
        typer.confirm("An empty prefix matches everything. Forget it all?", abort=True)
    memory = open_memory(team, project)
    if user:
        from ..memory.memory import Memory
        from ..store.entries import Scope

        memory = Memory(memory.library, Scope(f"user:{user}", project or ""))
    kind: Kind = "lesson" if lesson else "fact"
    count = memory.forget(key, prefix, kind)
    if lesson and memory.workspace:
        from ..memory.loop.journal import drop_proposals

        remaining = {entry.content.title for entry in memory.lessons(sys.maxsize)}
        drop_proposals(memory.workspace, remaining)
    show({"forgotten": count}, as_json, f"Forgot {counted(count, 'entry', 'entries')}.")
    if memory.scope.project and memory.matching(key, prefix, kind, [""]):
        say("General memory, which all projects share, has a match: use --project ''.", err=True)
        raise typer.Exit(not count)
