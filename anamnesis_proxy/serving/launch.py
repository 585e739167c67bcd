"""How each client is pointed at a proxy, with none of its own files changed.

A client is one function here, listed in `RECIPES` under the name of its program.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ..common.errors import UserError
from .background import Running

STAND_IN = "stand-in"
CLAUDE_TIERS = ("FABLE", "OPUS", "SONNET", "HAIKU")
TOOL_SEARCH = "ENABLE_TOOL_SEARCH"  # a custom address turns it off, which adds tokens
KEY_VARIABLE = "LITELLM_PROXY_API_KEY"
FAMILIES = {"anthropic": "claude-x", "openai": "gpt-x", "google": "gemini-x"}  # a name of each
VERSIONS = {"anthropic": "/v1", "openai": "/v1", "google": "/v1beta"}


class Target(NamedTuple):
    proxy: Running
    url: str  # the proxy's, with the project and the run
    arguments: Sequence[str]  # the user's
    scratch: Path  # a private folder, for as long as the client runs

    @property
    def named_model(self) -> str:
        words = (part for word in self.arguments for part in word.split("=", 1))
        return next((name for flag, name in pairwise(words) if flag in ("-m", "--model")), "")

    @property
    def own_models(self) -> list[str]:
        """Those that the proxy lists by name, such as Ollama's."""
        return [name for name in self.proxy.models if "*" not in name and "embed" not in name]

    @property
    def families(self) -> list[str]:
        prefixes = {family: name.removesuffix("x") for family, name in FAMILIES.items()}
        return [
            family
            for family, name in FAMILIES.items()
            if any(
                fnmatchcase(name, m) or m.startswith(prefixes[family]) for m in self.proxy.models
            )
        ]

    def model(self, variable: str = "") -> str:
        """For a client that has no default which the proxy serves."""
        model = (
            self.named_model or os.environ.get(variable) or next(iter(self.own_models), STAND_IN)
        )
        if model == STAND_IN != self.named_model:
            served = ", ".join(self.proxy.models)
            raise UserError(f"Name a model with --model. The proxy serves: {served}.")
        return model

    def file(self, name: str, content: object) -> str:
        (self.scratch / name).write_text(
            content if isinstance(content, str) else json.dumps(content)
        )
        return str(self.scratch / name)


class Launch(NamedTuple):
    variables: Mapping[str, str]
    arguments: Sequence[str] = ()  # they go before the user's


def login_variables(url: str, key: str) -> dict[str, str]:
    """For Claude Code with a subscription, whose login takes the usual place of our key."""
    others = os.environ.get("ANTHROPIC_CUSTOM_HEADERS", "").splitlines()
    return {
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_CUSTOM_HEADERS": "\n".join([*others, f"x-litellm-api-key: Bearer {key}"]),
        "ANTHROPIC_AUTH_TOKEN": "",  # either would be used in place of the login
        "ANTHROPIC_API_KEY": "",
        TOOL_SEARCH: "true",
    }


def any_program(target: Target) -> Launch:
    """The variables that the official SDKs read, and LiteLLM's own library."""
    url, key = target.url, target.proxy.key
    addresses = dict.fromkeys(("OPENAI_BASE_URL", "OPENAI_API_BASE"), f"{url}/v1")
    addresses |= dict.fromkeys(
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE", "GOOGLE_GEMINI_BASE_URL"), url
    )
    keys = dict.fromkeys(("OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GEMINI_API_KEY"), key)
    return Launch(addresses | keys | {"GEMINI_API_BASE": f"{url}/v1beta"})


def _claude(target: Target) -> Launch:
    """Its variables go into a file, since a project's own settings outrank the shell's."""
    proxy, model = target.proxy, target.named_model
    is_other = model in target.own_models and not model.startswith("claude")
    has_key = "ANTHROPIC_API_KEY" in os.environ and "anthropic" in target.families
    variables = login_variables(target.url, proxy.key)
    if is_other or has_key or not proxy.takes_login:
        del variables["ANTHROPIC_CUSTOM_HEADERS"]
        variables["ANTHROPIC_AUTH_TOKEN"] = proxy.key
    if is_other:
        del variables[TOOL_SEARCH]
        variables |= {f"ANTHROPIC_DEFAULT_{tier}_MODEL": model for tier in CLAUDE_TIERS}
    return Launch({}, ["--settings", target.file("settings.json", {"env": variables})])


def _codex(target: Target) -> Launch:
    provider = f'{{name="anamnesis",base_url="{target.url}/v1",env_key="{KEY_VARIABLE}"}}'
    options = ["-c", "model_provider=anamnesis", "-c", f"model_providers.anamnesis={provider}"]
    if "openai" not in target.families:
        options += ["-c", f"model={json.dumps(target.model())}"]
    return Launch({KEY_VARIABLE: target.proxy.key}, options)


def _opencode(target: Target) -> Launch:
    def options(version: str) -> dict[str, object]:
        return {"options": {"baseURL": target.url + version, "apiKey": target.proxy.key}}

    providers = {family: options(VERSIONS[family]) for family in target.families}
    models: dict[str, object] = {name: {} for name in target.own_models}
    providers["anamnesis"] = options("/v1") | {"npm": "@ai-sdk/openai-compatible", "models": models}
    return Launch({"OPENCODE_CONFIG_CONTENT": json.dumps({"provider": providers})})


def _gemini(target: Target) -> Launch:
    variables = {"GOOGLE_GEMINI_BASE_URL": target.url, "GEMINI_API_KEY": target.proxy.key}
    return Launch(variables | {"GEMINI_CLI_AUTH_OVERRIDE": "gemini-api-key"})


def _qwen(target: Target) -> Launch:
    variables = {"OPENAI_BASE_URL": f"{target.url}/v1", "OPENAI_API_KEY": target.proxy.key}
    return Launch(
        variables | {"OPENAI_MODEL": target.model("OPENAI_MODEL")}, ["--auth-type", "openai"]
    )


def _cline(target: Target) -> Launch:
    name = "openai-compatible"
    settings = {"provider": name, "apiKey": target.proxy.key, "baseUrl": f"{target.url}/v1"}
    provider = {"settings": settings | {"model": target.model()}, "tokenSource": "manual"}
    provider["updatedAt"] = "2026-01-01T00:00:00.000Z"
    file = target.file(
        "providers.json", {"version": 1, "lastUsedProvider": name, "providers": {name: provider}}
    )
    # Its background hub would go on with the settings of whichever run started it.
    return Launch({"CLINE_PROVIDER_SETTINGS_PATH": file, "CLINE_SESSION_BACKEND_MODE": "local"})


def _pi(target: Target) -> Launch:
    def options(version: str) -> dict[str, object]:
        return {"baseUrl": target.url + version, "apiKey": KEY_VARIABLE}

    versions = VERSIONS | {"anthropic": ""}
    providers = {family: options(versions[family]) for family in target.families}
    free = dict.fromkeys(("input", "output", "cacheRead", "cacheWrite"), 0)
    usual = {
        "reasoning": False,
        "input": ["text"],
        "cost": free,
        "contextWindow": 128_000,
        "maxTokens": 16_384,
    }
    if models := [usual | {"id": name, "name": name} for name in target.own_models]:
        providers["anamnesis"] = options("/v1") | {"api": "openai-completions", "models": models}
    register = "([name, options]) => pi.registerProvider(name, options)"
    script = f"export default (pi) => Object.entries({json.dumps(providers)}).forEach({register});"
    keys = {
        name: key for name, key in any_program(target).variables.items() if name.endswith("KEY")
    }
    return Launch(
        keys | {KEY_VARIABLE: target.proxy.key}, ["--extension", target.file("proxy.js", script)]
    )


def _copilot(target: Target) -> Launch:
    provider = {"BASE_URL": f"{target.url}/v1", "API_KEY": target.proxy.key}
    variables = {f"COPILOT_PROVIDER_{name}": value for name, value in provider.items()}
    return Launch(variables | {"COPILOT_MODEL": target.model("COPILOT_MODEL")})


RECIPES: dict[str, Callable[[Target], Launch]] = {
    "claude": _claude,
    "cline": _cline,
    "codex": _codex,
    "copilot": _copilot,
    "gemini": _gemini,
    "opencode": _opencode,
    "pi": _pi,
    "qwen": _qwen,
}
