"""`anamnesis wrap CLIENT [ARGS…]`: runs a client through the local proxy."""

import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from tempfile import TemporaryDirectory

from ..common.errors import UserError
from ..config.places import home, run_prefix
from ..memory.project.identity import INDEXED, LOCAL, Identity
from . import background
from .launch import RECIPES, Target, any_program

REPORT_SECONDS = 5


def wrap(client: str, arguments: list[str]) -> int:
    """Returns the client's exit code."""
    if not (program := shutil.which(client)):
        raise UserError(f"{client} is not installed, or is not on the PATH.")
    os.environ["ANAMNESIS_HOME"] = str(folder := home().absolute())  # for what we start
    project = Identity.find(Path.cwd())
    if project:
        _follow_files(project)
    if not (proxy := background.find(folder)):
        _say("starting a local proxy. It stays up until `anamnesis stop`.")
        proxy = background.start(folder)
    if new := [n for n, key in background.variables().items() if proxy.variables.get(n) != key]:
        _say(f"the proxy was started without this {new[0]}. To use it, run `anamnesis stop` first.")

    run = os.urandom(8).hex()
    url = proxy.url + run_prefix(
        run, os.environ.get("ANAMNESIS_PROJECT") or (project.own_id if project else "")
    )
    with TemporaryDirectory() as scratch:
        recipe = RECIPES.get(Path(client).stem.lower(), any_program)
        variables, ours = recipe(Target(proxy, url, arguments, Path(scratch)))
        code = _run([program, *ours, *arguments], os.environ | dict(variables))
    _say(_summary(proxy, run))
    return code


def _follow_files(project: Identity) -> None:
    """Changed entry files are taken in first. The rest is done while the client starts."""
    is_new = not project.path(LOCAL).exists()
    if project.has_changed():
        subprocess.run([*background.PROGRAM, "init", "--no-ingest"], stdout=sys.stderr)
    indexes = is_new or project.path(LOCAL, INDEXED).exists()
    background.detached("init", "--ingest" if indexes else "--no-ingest", folder=project.root)


def _run(command: list[str], environment: dict[str, str]) -> int:
    client: subprocess.Popen[bytes] | None = None
    early: list[int] = []

    def pass_on(number: int, _: object) -> None:
        if not client:
            early.append(number)
        elif number not in (signal.SIGINT, getattr(signal, "SIGQUIT", 0)) or not _has_terminal():
            client.send_signal(number)  # a terminal sends those two to the client itself

    for name in ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), pass_on)
    client = subprocess.Popen(command, env=environment)
    for number in early:
        client.send_signal(number)
    code = client.wait()
    return code if code >= 0 else 128 - code


def _has_terminal() -> bool:
    if sys.platform == "win32":
        return True
    with suppress(OSError), Path("/dev/tty").open() as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False


def _summary(proxy: background.Running, run: str) -> str:
    connection = HTTPConnection(proxy.url.removeprefix("http://"), timeout=REPORT_SECONDS)
    try:
        headers = {"authorization": f"Bearer {proxy.key}"}
        connection.request("GET", f"/anamnesis/v1/runs/{run}", headers=headers)
        return str(json.load(connection.getresponse())["summary"])
    except (OSError, HTTPException, ValueError, KeyError):
        return "the proxy did not say what was saved. See `anamnesis status`."


def _say(text: str) -> None:
    with suppress(OSError):  # the terminal may have closed
        print(f"anamnesis: {text}", file=sys.stderr, flush=True)
