"""The command that tells what earlier sessions in this project said and did."""

from pathlib import Path
from typing import Annotated

import typer

from .common import say

app = typer.Typer()


@app.command(rich_help_panel="Facts")
def recap(
    query: Annotated[
        list[str] | None, typer.Argument(help='Such as "yesterday", or "why did we drop Redis?"')
    ] = None,
    budget: Annotated[int, typer.Option(min=256, help="The most tokens to print.")] = 4_000,
    sessions: Annotated[int, typer.Option(min=1, help="How many of the newest to read.")] = 10,
) -> None:
    """Tell what earlier sessions in this project said and did, from the clients' own logs."""
    from ..engine.recap import recap_project

    say(recap_project(Path.cwd(), " ".join(query or ()), budget, sessions))
