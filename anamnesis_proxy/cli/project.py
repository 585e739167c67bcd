"""Commands that bring memory in, and take it out."""

import sys
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..common.errors import UserError
from ..common.words import counted
from .common import (
    AsJson,
    Project,
    Team,
    Unasked,
    open_memory,
    open_workspace,
    print_json,
    progress,
    say,
    settings,
    show,
)

if TYPE_CHECKING:
    from ..memory.memory import Memory

app = typer.Typer()
PANEL = "Set-up"
NAMED_SECRETS = 10


@app.command(rich_help_panel=PANEL)
def init(
    root: Annotated[
        Path | None, typer.Option(exists=True, file_okay=False, help="The project's folder.")
    ] = None,
    index_files: Annotated[
        bool, typer.Option("--ingest/--no-ingest", help="Index its files.")
    ] = True,
    team: Team = "",
    as_json: AsJson = False,
    yes: Unasked = False,
) -> None:
    """Give this project an id, take in its .anamnesis/ folder, and index its files."""
    from ..memory.memory import Memory
    from ..memory.project.workspace import Workspace

    found = None if root else Workspace.find(Path.cwd())
    workspace = found or Workspace.create(root or Path.cwd())
    memory = Memory.open(settings(), team, workspace.own_id, workspace.root)
    changes, forgotten = memory.take_in_files(workspace)
    lines = [
        f"Project {memory.scope.project}: {counted(changes, 'change')} from {workspace.folder}."
    ]
    lines += (f"  left out, since its value was forgotten: {p.name}" for p in forgotten)
    say("\n".join(lines), err=as_json)
    if index_files:
        _ingest(memory, workspace.root, as_json)
    elif as_json:
        print_json({"project": memory.scope.project})


@app.command(rich_help_panel="Facts")
def ingest(team: Team = "", as_json: AsJson = False) -> None:
    """Index the project's files again: only what changed. Remembered facts are not touched."""
    workspace = open_workspace()
    _ingest(open_memory(team, workspace.own_id), workspace.root, as_json)


@app.command("import", rich_help_panel=PANEL)
def import_(
    path: Annotated[
        Path, typer.Argument(exists=True, help="An .atex/ or .harness/ folder, or an export.")
    ],
    team: Team = "",
    project: Project = None,
    revive: Annotated[
        bool, typer.Option("--revive", help="Also take what was forgotten here.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Take in facts and lessons. An export keeps its owners, unless --team is given."""
    from ..memory import exchange

    if project is not None and not path.is_dir():
        raise UserError("An export's entries keep their projects, so leave out --project.")
    memory = open_memory(team, project)
    done = exchange.take_in(memory, exchange.read_path(path, memory.scope), not team, revive)
    summary = f"Read {counted(done.read, 'entry', 'entries')}; {done.changed:,} new or changed."
    show(
        done,
        as_json,
        [summary, *(f"  left out {key}: {why}" for key, why in done.left_out.items())],
    )


@app.command(rich_help_panel=PANEL)
def export(
    team: Annotated[str, typer.Option(help="This team alone. Without it, every owner.")] = "",
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Print all facts and lessons as JSON Lines, for `import`."""
    from ..memory.exchange import export_lines

    memory = open_memory(team)
    owners = [memory.scope.owner] if team else memory.entries.owners()
    sys.stdout.buffer.writelines(export_lines(memory.entries, owners))


def _ingest(memory: "Memory", root: Path, as_json: bool) -> None:
    from ..memory.project.ingest import SECRET

    done = memory.ingest(root, progress("Indexing files"))
    lines = [
        f"Files: {done.added:,} added, {done.updated:,} updated, {done.unchanged:,} unchanged,"
        f" {done.removed:,} removed."
    ]
    reasons = Counter(done.skipped.values())
    lines += (f"Skipped {count:,}: {reason}." for reason, count in reasons.items())
    secrets = [name for name, reason in done.skipped.items() if reason == SECRET]
    lines += (f"  may hold a secret: {name}" for name in secrets[:NAMED_SECRETS])
    show({"project": memory.scope.project} | vars(done), as_json, lines)
