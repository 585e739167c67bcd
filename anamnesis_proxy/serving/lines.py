"""What `serve` prints: the lines that point each client at the proxy."""

import json
import shlex
from pathlib import Path

from .config import LOGIN_ONLY, Config
from .launch import CLAUDE_TIERS, TOOL_SEARCH, login_variables


def instructions(config: Config, url: str, shown_key: str, home: Path, login_file: Path) -> str:
    names = model_names(config)
    chat_models = (name for name in names if "*" not in name and "embed" not in name)
    local = shlex.quote(next(chat_models, "MODEL"))

    def offers(family: str) -> bool:
        return any(family in name or name == "*" for name in names)

    mapped = " ".join(f"ANTHROPIC_DEFAULT_{tier}_MODEL={local}" for tier in CLAUDE_TIERS)
    provider = f'{{name="anamnesis",base_url="{url}/v1",env_key="OPENAI_API_KEY"}}'
    codex = f"codex -c model_provider=anamnesis -c 'model_providers.anamnesis={provider}'"
    lines = {
        "Any OpenAI client": f"export OPENAI_BASE_URL={url}/v1 OPENAI_API_KEY={shown_key}",
        "Any Anthropic client": f"export ANTHROPIC_BASE_URL={url} ANTHROPIC_AUTH_TOKEN={shown_key}",
        "Codex, after the OpenAI line": codex if offers("gpt") else f"{codex} -m {local}",
        "Claude Code, after the Anthropic line": (
            f"{TOOL_SEARCH}=true claude" if offers("claude") else f"{mapped} claude"
        ),
    }
    if takes_login(config):
        login = f"claude --settings {shlex.quote(str(login_file))}"
        lines["Claude Code with your subscription, whose login is passed on and never kept"] = login
    clients = "\n".join(f"{title}:\n  {line}" for title, line in lines.items())
    return (
        f"\nanamnesis-proxy is listening on {url}\nDashboard: {url}/anamnesis/\n"
        f"Models:    {', '.join(names)}\nData:      {home}\n\n"
        f"{clients}\n\nFor any client: anamnesis wrap CLIENT\nPress Ctrl+C to stop."
    )


def model_names(config: Config) -> list[str]:
    models = (model for model in config["model_list"] if model != LOGIN_ONLY)
    return list(dict.fromkeys(str(model.get("model_name")) for model in models))


def takes_login(config: Config) -> bool:
    """LiteLLM passes a subscription's login on to Anthropic alone."""
    real_names = (str(model["litellm_params"].get("model")) for model in config["model_list"])
    return any(name.startswith(("anthropic/", "claude")) for name in real_names)


def login_settings(url: str, key: str) -> str:
    """They are a file, since a project's own settings outrank the shell's variables."""
    return json.dumps({"env": login_variables(url, key)}, indent=2)
