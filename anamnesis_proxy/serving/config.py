"""The LiteLLM configuration that `serve` runs: the user's own, or one made from what is at hand."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ..common import ollama
from ..common.errors import UserError
from .background import PROVIDERS
from .launch import STAND_IN

Config = dict[str, Any]
CALLBACK = "anamnesis_proxy.plugin.handler"
PRICES = (
    *("input_cost_per_token", "output_cost_per_token"),
    *("cache_creation_input_token_cost", "cache_read_input_token_cost"),
)
LOGIN_ONLY = {  # offered without a key, for a client that brings its subscription's login
    "model_name": "claude-*",
    "litellm_params": {"model": "anthropic/claude-*"},
    "model_info": {"id": "claude-login"},
}


def stand_in_config() -> Config:
    info = {"max_input_tokens": 200_000} | dict.fromkeys(PRICES, 0)
    provider = {
        "provider": "anamnesis",
        "custom_handler": "anamnesis_proxy.plugin.stand_in.provider",
    }
    return {
        "model_list": [_model(STAND_IN, f"anamnesis/{STAND_IN}") | {"model_info": info}],
        "litellm_settings": {"callbacks": [CALLBACK], "custom_provider_map": [provider]},
        "general_settings": {"trusted_proxy_ranges": []},  # clients connect directly
    }


def discovered_config() -> Config:
    models = []
    for variable, (provider, patterns) in PROVIDERS.items():
        if os.environ.get(variable):
            # LiteLLM reads this variable by itself, except on Gemini's own route.
            address = os.environ.get("GEMINI_API_BASE") if provider == "gemini" else None
            params = {"api_base": address} if address else {}
            models += [_model(pattern, f"{provider}/{pattern}", **params) for pattern in patterns]
            models.append(_model(f"{provider}/*", f"{provider}/*", **params))
    if not os.environ.get("ANTHROPIC_API_KEY"):
        models.append(LOGIN_ONLY)
    models += _ollama_models(ollama.default_address())
    config = stand_in_config()
    config["model_list"][:0] = models
    config["litellm_settings"]["drop_params"] = True  # a client may send what its model lacks
    return config


def read_config(path: Path) -> Config:
    """The user's file, with our callback, in a form that may be saved in another folder."""
    try:
        config = yaml.safe_load(path.read_bytes())
    except (OSError, yaml.YAMLError) as error:
        raise UserError(f"{path} cannot be read as YAML: {error}") from None
    if not isinstance(config, dict):
        raise UserError(f"{path} is not a LiteLLM configuration: it has no model_list.")
    for section in ("litellm_settings", "general_settings", "callback_settings"):
        config[section] = config.get(section) or {}
        if not isinstance(config[section], dict):
            raise UserError(f"In {path}, {section} must be a mapping.")
    if "anamnesis" in config or "anamnesis" in config["litellm_settings"]:
        raise UserError(f"In {path}, the anamnesis settings belong under callback_settings.")
    models = config["model_list"] = config.get("model_list") or []
    if not isinstance(models, list) or not all(map(_is_model, models)):
        raise UserError(f"In {path}, model_list must list entries that have litellm_params.")
    callbacks = config["litellm_settings"].get("callbacks") or []
    callbacks = callbacks if isinstance(callbacks, list) else [callbacks]
    config["litellm_settings"]["callbacks"] = callbacks + [CALLBACK] * (CALLBACK not in callbacks)
    if isinstance(config.get("include"), list):
        config["include"] = [str(path.resolve().parent / name) for name in config["include"]]
    return config


def resolved(value: Any) -> Any:
    """With each `os.environ/NAME` replaced, as LiteLLM will do."""
    if isinstance(value, dict):
        return {key: resolved(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [resolved(inner) for inner in value]
    if isinstance(value, str) and value.startswith("os.environ/"):
        return os.environ.get(value.removeprefix("os.environ/"))
    return value


def save(config: Config, folder: Path) -> Path:
    path = folder / "litellm.yaml"
    path.write_text(yaml.safe_dump(config, sort_keys=False))
    return path


def _ollama_models(address: str) -> Iterator[Config]:
    """Coding clients need tools, so such models come first. They also always ask for thinking."""
    can = {name: ollama.capabilities(address, name) for name in ollama.installed_models(address)}
    for name in sorted(can, key=lambda name: "tools" not in can[name]):
        entry = _model(name.removesuffix(":latest"), f"ollama_chat/{name}", api_base=address)
        if "thinking" not in can[name]:
            entry["litellm_params"]["additional_drop_params"] = ["thinking", "reasoning_effort"]
        yield entry


def _is_model(entry: object) -> bool:
    return isinstance(entry, dict) and isinstance(entry.get("litellm_params"), dict)


def _model(name: str, model: str, **params: str) -> Config:
    return {"model_name": name, "litellm_params": {"model": model, **params}}
