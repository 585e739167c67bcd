"""Commands that run another command, and learn from how it ends."""

import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from io import BufferedReader
from typing import Annotated, BinaryIO, cast

import typer

from ..common.errors import UserError
from .common import RUNS_OTHERS, open_memory, open_workspace, say

app = typer.Typer()
PANEL = "Lessons"
KEPT_BYTES = 8_000
RECOVERED = (
    "anamnesis: this went from failing to passing."
    " Record what mended it: anamnesis learn --title TITLE --fix FIX"
)
Command = Annotated[list[str], typer.Argument(metavar="-- COMMAND...")]


@app.command(rich_help_panel=PANEL, context_settings=RUNS_OTHERS)
def watch(command: Command) -> None:
    """Run a command, and log it if it fails. Its output and exit code pass through."""
    _supervise(command, tracks=False)


@app.command("eval", rich_help_panel=PANEL, context_settings=RUNS_OTHERS)
def evaluate(command: Command) -> None:
    """Run the tests as `watch` does, and notice when they go from failing to passing."""
    _supervise(command, tracks=True)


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
    from ..core.clients.outcomes import error_lines
    from ..editors.hooks import advice_on_failure
    from ..memory.entries.rules import storable
    from ..memory.loop.journal import opened
    from ..memory.project.secrets import redacted

    if not code and not tracks:
        return
    command = redacted(storable(command))
    if code:
        say("\n".join(advice_on_failure(open_memory(), output)), err=True)
    with opened(open_workspace()) as journal:
        if code:
            errors = " | ".join(error_lines(output)[:3])
            journal.log("failure", redacted(f"`{command}` exited {code}: {errors}"))
            if tracks and command not in journal.failing:
                journal.failing.append(command)
        elif command in journal.failing:
            journal.failing.remove(command)
            journal.log("recovery", f"`{command}` passes again")
            say(RECOVERED, err=True)
