"""Commands that run a proxy."""

from pathlib import Path
from typing import Annotated

import typer

from ..config.places import home
from .common import RUNS_OTHERS, AsJson, say, show

app = typer.Typer()
PANEL = "Proxy"


@app.command(rich_help_panel=PANEL, context_settings=RUNS_OTHERS)
def wrap(command: Annotated[list[str], typer.Argument(metavar="CLIENT [ARGS]...")]) -> None:
    """Run a client, such as claude, codex or aider, through a local proxy that starts on demand."""
    from ..serving.wrap import wrap

    raise typer.Exit(wrap(command[0], command[1:]))


@app.command(rich_help_panel=PANEL)
def status(as_json: AsJson = False) -> None:
    """Say whether the local proxy runs, and where. It exits 1 if not."""
    from ..serving import background

    if not (proxy := background.find(home())):
        show(
            {"running": False}, as_json, "No proxy is running. `anamnesis wrap CLIENT` starts one."
        )
        raise typer.Exit(1)
    lines = [
        f"The proxy is running at {proxy.url}, as process {proxy.process}.",
        f"Dashboard: {proxy.url}/anamnesis/",
        f"Its key:   {proxy.key_source}",
        f"Models:    {', '.join(proxy.models)}",
    ]
    fields = {"url": proxy.url, "process": proxy.process, "models": proxy.models}
    show({"running": True} | fields, as_json, lines)


@app.command(rich_help_panel=PANEL)
def stop() -> None:
    """Stop the local proxy."""
    from ..serving import background

    if proxy := background.find(home()):
        background.stop(home(), proxy)
    say("Stopped." if proxy else "No proxy is running.")


@app.command(rich_help_panel=PANEL)
def serve(
    config: Annotated[
        Path | None, typer.Option(help="Your own LiteLLM file.", exists=True, dir_okay=False)
    ] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 4000,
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
