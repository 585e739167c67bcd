"""What `serve` prints: the lines that point each client at the proxy."""

import json
import shlex
from pathlib import Path

from .config import LOGIN_ONLY, Config

CLAUDE_TIERS = ("FABLE", "OPUS", "SONNET", "HAIKU")
TOOL_SEARCH = "ENABLE_TOOL_SEARCH"  # a custom address turns it off, which adds tokens


def instructions(config: Config, url: str, shown_key: str, home: Path, login_file: Path) -> str:
    models = config["model_list"]
    names = list(dict.fromkeys(str(m.get("model_name")) for m in models if m != LOGIN_ONLY))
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
        f"{clients}\n\nPress Ctrl+C to stop."
    )


def takes_login(config: Config) -> bool:
    """LiteLLM passes a subscription's login on to Anthropic alone."""
    real_names = (str(model["litellm_params"].get("model")) for model in config["model_list"])
    return any(name.startswith(("anthropic/", "claude")) for name in real_names)


def login_settings(url: str, key: str) -> str:
    """Claude Code's settings for a subscription: its login takes the usual place of our key.

    They are a file, since a project's own settings outrank the shell's variables.
    """
    variables = {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_CUSTOM_HEADERS": f"x-litellm-api-key: Bearer {key}",
        "ANTHROPIC_AUTH_TOKEN": "",  # either would be used in place of the login
        "ANTHROPIC_API_KEY": "",
        TOOL_SEARCH: "true",
    }
    return json.dumps({"env": variables}, indent=2)
