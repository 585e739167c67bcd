"""Commands that run a proxy."""

from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer()
PANEL = "Proxy"


@app.command(rich_help_panel=PANEL)
def serve(
    config: Annotated[
        Path | None, typer.Option(help="Your own LiteLLM file.", exists=True, dir_okay=False)
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 4000,
    workers: Annotated[int, typer.Option(min=1)] = 1,
) -> None:
    """Start a LiteLLM proxy with the plugin, and print how to point a client at it."""
    from ..serving.serve import serve_until_stopped

    serve_until_stopped(config, host, port, workers)


@app.command(rich_help_panel=PANEL)
def demo() -> None:
    """Play a long made-up conversation through a real proxy. It needs no key."""
    from ..serving.demo import play

    play()
