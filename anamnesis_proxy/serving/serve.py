"""`anamnesis serve`."""

import os
import shlex
import signal
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from ..errors import UserError
from ..files import kept_secret
from ..log import Once
from ..policies import Policies
from ..settings import Settings
from .config import Config, discovered_config, read_config, resolved, save
from .gateway import running

KEY_VARIABLE = "LITELLM_MASTER_KEY"


def serve_until_stopped(path: Path | None, host: str, port: int, workers: int) -> None:
    config = read_config(path) if path else discovered_config()
    settings = Settings.from_config(resolved(config.get("callback_settings", {}).get("anamnesis")))
    Policies(settings, Once(quiet=True))  # a wrong toggle is told now, not in LiteLLM's traceback

    stated = resolved(config.get("general_settings", {}).get("master_key"))
    if key := stated or os.environ.get(KEY_VARIABLE):
        shown_key = (
            f'"${KEY_VARIABLE}"' if key == os.environ.get(KEY_VARIABLE) else "YOUR_MASTER_KEY"
        )
    else:
        key_file = settings.home / "master.key"
        key, shown_key = kept_secret(key_file), f'"$(cat {shlex.quote(str(key_file))})"'
    environment = {KEY_VARIABLE: key}
    if path:  # LiteLLM looks for the user's own modules beside their file
        folders = [str(path.resolve().parent), os.environ.get("PYTHONPATH", "")]
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, folders))

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    print("Starting LiteLLM…", flush=True)
    with (
        TemporaryDirectory() as folder,
        running(save(config, Path(folder)), environment, host, port, workers) as gateway,
    ):
        print(instructions(config, gateway.url, shown_key, settings.home), flush=True)
        if code := gateway.process.wait():
            raise UserError(f"The LiteLLM proxy stopped with code {code}.")


def instructions(config: Config, url: str, key: str, home: Path) -> str:
    names = [str(model.get("model_name")) for model in config.get("model_list") or []]
    plain = next((name for name in names if "*" not in name), "MODEL")
    has_claude = any("claude" in name or name == "*" for name in names)
    has_gpt = any("gpt" in name or name == "*" for name in names)
    claude = ["ENABLE_TOOL_SEARCH=true"]  # a custom base URL turns it off, which adds tokens
    if not has_claude:
        tiers = ("OPUS", "SONNET", "HAIKU")
        claude = [f"ANTHROPIC_DEFAULT_{tier}_MODEL={shlex.quote(plain)}" for tier in tiers]
    provider = f'{{name="anamnesis",base_url="{url}/v1",env_key="OPENAI_API_KEY"}}'
    codex_model = "" if has_gpt else f" -m {shlex.quote(plain)}"
    return f"""
anamnesis-proxy is listening on {url}
Models: {", ".join(dict.fromkeys(names))}
Data:   {home}

Any OpenAI client:
  export OPENAI_BASE_URL={url}/v1 OPENAI_API_KEY={key}
Any Anthropic client:
  export ANTHROPIC_BASE_URL={url} ANTHROPIC_AUTH_TOKEN={key}
Claude Code, after the Anthropic line:
  {" ".join(claude)} claude
Codex, after the OpenAI line:
  codex -c model_provider=anamnesis -c 'model_providers.anamnesis={provider}'{codex_model}

Press Ctrl+C to stop."""
