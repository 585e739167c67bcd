"""`anamnesis serve`."""

import os
import shlex
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from ..common.errors import UserError
from ..common.files import kept_secret, write_atomically
from ..common.log import Once
from ..config.policies import Policies
from ..config.settings import Settings
from . import background, lines
from .config import Config, discovered_config, read_config, resolved, save
from .gateway import free_port, running

KEY_VARIABLE = "LITELLM_MASTER_KEY"
CLIENT_VARIABLES = {
    "OPENAI_API_KEY": "OPENAI_BASE_URL",
    "ANTHROPIC_API_KEY": "ANTHROPIC_BASE_URL",
    "ANTHROPIC_AUTH_TOKEN": "ANTHROPIC_BASE_URL",
}


def serve_until_stopped(path: Path | None, host: str, port: int, workers: int) -> None:
    config = read_config(path) if path else {}
    settings = Settings.from_gateway(resolved(config.get("callback_settings")))
    Policies(settings, Once(quiet=True))  # a wrong toggle is told now, not in LiteLLM's traceback
    key, shown_key = _master_key(config, settings.home)
    _drop_our_own_lines(key)
    config = config or discovered_config()

    environment = {KEY_VARIABLE: key}
    if path:  # LiteLLM looks for the user's own modules beside their file
        folders = [str(path.resolve().parent), os.environ.get("PYTHONPATH", "")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))

    port = free_port(host, port)
    _exit_on_signals()
    print("Starting LiteLLM…", flush=True)
    with ExitStack() as registration, ExitStack() as stack:  # `stop` waits for the first
        saved = save(config, Path(stack.enter_context(TemporaryDirectory())))
        url, process = stack.enter_context(running(saved, environment, host, port, workers))
        login_file = settings.home / f"claude-{port}.json"
        if lines.takes_login(config):
            write_atomically(login_file, lines.login_settings(url, key), 0o600)
            stack.callback(login_file.unlink, missing_ok=True)
        known = (lines.model_names(config), lines.takes_login(config), background.variables())
        proxy = background.Running(url, os.getpid(), key, shown_key, *known)
        registration.enter_context(background.registered(settings.home, proxy))
        print(lines.instructions(config, url, shown_key, settings.home, login_file), flush=True)
        if code := process.wait():
            raise UserError(f"The LiteLLM proxy stopped with code {code}.")


def _master_key(config: Config, home: Path) -> tuple[str, str]:
    """The key, and how a shell line can name it without showing it."""
    from_variable = os.environ.get(KEY_VARIABLE)
    if key := resolved(config.get("general_settings", {}).get("master_key")) or from_variable:
        return str(key), f'"${KEY_VARIABLE}"' if key == from_variable else "YOUR_MASTER_KEY"
    key_file = home / "master.key"
    return kept_secret(key_file), f'"$(cat {shlex.quote(str(key_file))})"'


def _drop_our_own_lines(key: str) -> None:
    """Started where a client's line was run, the proxy would take itself for the provider."""
    for credential, address in CLIENT_VARIABLES.items():
        if os.environ.get(credential) == key:
            del os.environ[credential]
            os.environ.pop(address, None)


def _exit_on_signals() -> None:
    """So that the proxy is stopped and the login's file removed. `nohup` is respected."""
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) is not signal.SIG_IGN:
            signal.signal(number, lambda *_: sys.exit(0))
