"""The LiteLLM plugin: `callbacks: [anamnesis_proxy.plugin.handler]`. It only translates."""

import litellm

from ..settings import Settings
from .callback import AnamnesisLiteLLMHandler

__all__ = ["AnamnesisLiteLLMHandler", "handler"]

handler = AnamnesisLiteLLMHandler(
    Settings.from_config((getattr(litellm, "callback_settings", None) or {}).get("anamnesis"))
)
