"""What commands share: their options, whose memory they open, and how they print."""

import re
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import msgspec
import typer

if TYPE_CHECKING:
    from ..memory.memory import Memory
    from ..settings import Settings

Team = Annotated[str, typer.Option(help="A LiteLLM team's id. Without it, the local owner.")]
Project = Annotated[
    str | None, typer.Option(help="A project's id, or '' for none. By default, this folder's.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")]
T = TypeVar("T")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def settings() -> "Settings":
    from ..settings import Settings

    return Settings.from_config()


def open_memory(team: str = "", project: str | None = None) -> "Memory":
    from ..memory.memory import Memory

    return Memory.open(settings(), team, project, folder=Path.cwd())


def show(data: object, as_json: bool, lines: str | Iterable[str]) -> None:
    if as_json:
        sys.stdout.buffer.write(msgspec.json.format(msgspec.json.encode(data)) + b"\n")
    else:
        say(lines if isinstance(lines, str) else "\n".join(lines))


def say(text: str, err: bool = False) -> None:
    """Stored text stays text: it cannot steer the terminal."""
    if text:
        typer.echo(_CONTROL.sub("\ufffd", text.replace("\r\n", "\n")), err=err)


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def progress(description: str) -> Callable[[list[T]], Iterable[T]]:
    from rich.console import Console
    from rich.progress import track

    return lambda items: track(items, description, console=Console(stderr=True), transient=True)
