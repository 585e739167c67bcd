"""What commands share: their options, whose memory they open, and how they print."""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import msgspec
import typer

from ..common.errors import UserError

if TYPE_CHECKING:
    from ..config.settings import Settings
    from ..memory.memory import Memory
    from ..memory.project.workspace import Workspace

Team = Annotated[
    str, typer.Option(help="A LiteLLM team's id or alias. Without it, the local owner.")
]
Project = Annotated[
    str | None, typer.Option(help="A project's id, or '' for none. By default, this folder's.")
]
AnyTeam = Annotated[
    str, typer.Option("--team", help="A LiteLLM team's id or alias. Without it, everyone.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
Unasked = Annotated[bool, typer.Option("--yes", "-y", hidden=True)]  # scripts may pass it
RUNS_OTHERS = {"ignore_unknown_options": True, "allow_interspersed_args": False}
T = TypeVar("T")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def settings() -> "Settings":
    from ..config.settings import Settings

    return Settings.from_config()


def open_memory(team: str = "", project: str | None = None) -> "Memory":
    from ..memory.memory import Memory

    return Memory.open(settings(), team, project, folder=Path.cwd())


def note_unknown_team(memory: "Memory") -> None:
    """Where the gateway has no list of teams, an alias that it has not seen passes for an id."""
    from ..store.names import Names

    kind, _, name = memory.scope.owner.partition(":")
    if kind == "team" and name not in Names(memory.library.database).teams()[0]:
        say(
            f"No team {name!r} has been seen yet, so that is taken for its id, not an alias.",
            err=True,
        )


def open_workspace() -> "Workspace":
    from ..memory.project.workspace import Workspace

    if not (workspace := Workspace.find(Path.cwd())):
        raise UserError("This folder is in no project. Run `anamnesis init` first.")
    return workspace


def show(data: object, as_json: bool, lines: str | Iterable[str]) -> None:
    if as_json:
        print_json(data)
    else:
        say(lines if isinstance(lines, str) else "\n".join(lines))


def print_json(data: object) -> None:
    sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(data)) + b"\n")


def check_page(path: Path | None) -> None:
    """So that a slip of the hand does not put a page in the place of a log."""
    if path and path.is_file() and path.suffix.lower() not in (".html", ".htm"):
        raise UserError(f"{path} exists, and is no .html file. Give --html another name.")


def say(text: str, err: bool = False) -> None:
    """Stored text stays text: it cannot steer the terminal."""
    if text:
        typer.echo(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")), err=err)


def progress(description: str) -> Callable[[list[T]], Iterable[T]]:
    from rich.console import Console
    from rich.progress import track

    return lambda items: track(items, description, console=Console(stderr=True), transient=True)


def print_table(rows: Sequence[Sequence[object]], figures: bool = True) -> None:
    """The first row holds the headings. Figures are set to the right."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = (
        Column(str(name), justify="right" if n and figures else "left", overflow="fold")
        for n, name in enumerate(rows[0])
    )
    table = Table(*columns, box=None, pad_edge=False)
    for row in rows[1:]:
        table.add_row(*(Text(_CONTROL.sub("\ufffd", str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)
