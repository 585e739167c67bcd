"""The LiteLLM plugin: `callbacks: [anamnesis_proxy.plugin.handler]`. It only translates.

Importing it changes nothing. The handler is built when LiteLLM first asks for it.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .callback import AnamnesisLiteLLMHandler

    handler: AnamnesisLiteLLMHandler

__all__ = ["AnamnesisLiteLLMHandler"]


def __getattr__(name: str) -> object:
    if name not in ("AnamnesisLiteLLMHandler", "handler"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import litellm

    from ..config.settings import Settings
    from .callback import AnamnesisLiteLLMHandler

    if name != "handler":
        return AnamnesisLiteLLMHandler
    settings = Settings.from_gateway(getattr(litellm, "callback_settings", None))
    return globals().setdefault(name, AnamnesisLiteLLMHandler(settings))
