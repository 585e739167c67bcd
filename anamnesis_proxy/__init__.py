"""Working memory for every LLM client behind a LiteLLM proxy."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .controller import AnamnesisController
    from .memory.memory import Memory
    from .report import Report
    from .rewriter import Result, Rewriter
    from .settings import Settings
    from .tiers.room import Profile

__all__ = ["AnamnesisController", "Memory", "Profile", "Report", "Result", "Rewriter", "Settings"]
_MODULES = {
    "AnamnesisController": ".controller",
    "Memory": ".memory.memory",
    "Profile": ".tiers.room",
    "Report": ".report",
    "Result": ".rewriter",
    "Rewriter": ".rewriter",
    "Settings": ".settings",
}


def __getattr__(name: str) -> object:
    """Import on first use, so that a short command loads only what it needs."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name], __name__), name)
