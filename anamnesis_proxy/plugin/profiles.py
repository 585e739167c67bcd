"""What the gateway knows of the real models behind a name: their window, cache and count."""

import sys
import threading
import time
from dataclasses import dataclass, field
from typing import Any

import litellm

from .. import ollama
from ..core.formats.message import Json
from ..core.policy.profile import Profile
from ..log import Once
from ..reports.prices import Prices, cache_seconds, listed
from .calibration import Calibration

FRESH_SECONDS, UNKNOWN_SECONDS = 30.0, 2.0
MOST_MODELS = 2_000  # clients choose the names


@dataclass(slots=True)
class Model:
    """One name that clients ask for."""

    real_names: tuple[str, ...] = ()
    window: int | None = None
    prices: Prices = field(default_factory=Prices)
    stale_at: float = 0.0
    calibration: Calibration = field(default_factory=Calibration)
    in_ollama: tuple[str, str] | None = None  # the address and name of its only deployment
    _loading: threading.Lock = field(default_factory=threading.Lock)

    @property
    def name(self) -> str:
        """If any of them binds thinking, that one decides."""
        return max(self.real_names, key=lambda name: Profile(name).binds_thinking)

    def profile(self, body: Json) -> Profile:
        takes_context = any(name.startswith("ollama") for name in self.real_names)
        window = (takes_context and _num_ctx(body)) or self.window or self._window_once_loaded()
        return Profile(
            self.name, window, cache_seconds=cache_seconds(self.name), ratio=self.calibration.ratio
        )

    def refresh(self, deployments: list[Json]) -> None:
        self.real_names = tuple(d["litellm_params"]["model"] for d in deployments)
        # Any of them may get the request. Ollama forgets an idle model's window; we need not.
        self.window = min(filter(None, map(_window, deployments)), default=self.window)
        given = deployments[0]["litellm_params"] | (deployments[0].get("model_info") or {})
        stated = {name: value for name, value in given.items() if value is not None}
        self.prices = Prices.of(listed(self.real_names[0], litellm.model_cost) | stated)
        self.stale_at = time.monotonic() + (FRESH_SECONDS if self.window else UNKNOWN_SECONDS)

    def _window_once_loaded(self) -> int | None:
        """The request is about to load the model anyway. Only one ever waits for that here."""
        if self.in_ollama and self._loading.acquire(blocking=False):
            ollama.load(*self.in_ollama)
            self.window = ollama.loaded_window(*self.in_ollama)
        return self.window


class Models:
    def __init__(self, once: Once) -> None:
        self._once = once
        self._known: dict[tuple[str, str, bool], Model] = {}

    def find(self, alias: str, team: str, routed: bool) -> Model:
        """It may ask Ollama, so it does not belong on the event loop."""
        if len(self._known) > MOST_MODELS:
            self._known.clear()
        model = self._known.setdefault((alias, team, routed), Model())
        if model.stale_at <= time.monotonic():
            deployments = _deployments(alias, team) if routed else []
            model.in_ollama = _in_ollama(deployments[0]) if len(deployments) == 1 else None
            model.refresh(deployments or [{"litellm_params": {"model": alias}}])
        return model

    def observe(self, model: Model, counted: int, reported: int, may_fetch: bool) -> None:
        model.calibration.observe(counted, reported, may_fetch)
        if plateau := model.calibration.plateau:
            self._once.warn(
                ("plateau", model.name),
                "%s reports about %d input tokens however many are sent (%d now), so its server is"
                " truncating them. Raise its context, or set `window: %d` for it.",
                *(model.name, plateau, counted, plateau),
            )


def _deployments(alias: str, team: str) -> list[Json]:
    router = getattr(sys.modules.get("litellm.proxy.proxy_server"), "llm_router", None)
    found = router and router.get_model_list(model_name=alias, team_id=team or None)
    return list(found or [])


def _in_ollama(deployment: Json) -> tuple[str, str] | None:
    params = deployment["litellm_params"]
    provider, _, name = params["model"].partition("/")
    address = params.get("api_base") or ""
    is_ollama = provider.startswith("ollama") or f":{ollama.PORT}" in address
    return (address or ollama.default_address(), name) if is_ollama else None


def _window(deployment: Json) -> int | None:
    params, info = deployment["litellm_params"], deployment.get("model_info") or {}
    if stated := _num_ctx(params) or _positive(info.get("max_input_tokens")):
        return stated
    if place := _in_ollama(deployment):
        return ollama.loaded_window(*place)
    entry = listed(info.get("base_model") or params["model"], litellm.model_cost)
    return _positive(entry.get("max_input_tokens"))


def _num_ctx(holder: Json) -> int | None:
    holders = (holder, holder.get("options"), holder.get("extra_body"))
    stated = (_positive(inner.get("num_ctx")) for inner in holders if isinstance(inner, dict))
    return next(filter(None, stated), None)


def _positive(value: Any) -> int | None:
    return int(value) or None if str(value).isdecimal() else None
