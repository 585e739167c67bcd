"""Working memory for every LLM client behind a LiteLLM proxy."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .config.settings import Settings
    from .core.policy.profile import Profile
    from .core.tuning import Tuning
    from .engine.controller import AnamnesisController
    from .engine.report import Report
    from .engine.rewriter import Result, Rewriter
    from .memory.memory import Memory

__all__ = [
    "AnamnesisController",
    "Memory",
    "Profile",
    "Report",
    "Result",
    "Rewriter",
    "Settings",
    "Tuning",
]
_MODULES = {
    "AnamnesisController": ".engine.controller",
    "Memory": ".memory.memory",
    "Profile": ".core.policy.profile",
    "Report": ".engine.report",
    "Result": ".engine.rewriter",
    "Rewriter": ".engine.rewriter",
    "Settings": ".config.settings",
    "Tuning": ".core.tuning",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that a short command loads only what it needs."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
