"""What the gateway knows of the real models behind a name: their window, cache and count."""

import threading
import time
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache
from litellm.router_utils.fallback_event_handlers import get_fallback_model_group

from ..common import ollama
from ..common.log import Once
from ..core.formats.message import Json
from ..core.policy.caching import LONG_SECONDS
from ..core.policy.prices import Prices
from ..core.policy.profile import Profile
from ..engine.report import Report
from ..reports.tariffs import Tariff, listed
from .cache_watch import CacheWatch
from .calibration import Calibration
from .gateway import server

FRESH_SECONDS, UNKNOWN_SECONDS = 30.0, 2.0
MOST_MODELS = 2_000  # clients choose the names


@dataclass(slots=True)
class Model:
    """One name that clients ask for."""

    tariffs: dict[str, Tariff] = field(default_factory=dict)  # by deployment id
    window: int | None = None
    overflow_window: int | None = None  # of the model that the gateway turns to past `window`
    stale_at: float = 0.0
    calibration: Calibration = field(default_factory=Calibration)
    cache_watch: CacheWatch = field(default_factory=CacheWatch)
    in_ollama: tuple[str, str] | None = None  # the address and name of its only deployment
    _loading: threading.Lock = field(default_factory=threading.Lock)

    @property
    def real_names(self) -> list[str]:
        return [tariff.model for tariff in self.tariffs.values()]

    @property
    def tariff(self) -> Tariff:
        """That the planner goes by. If any deployment binds thinking, that one decides."""
        return max(self.tariffs.values(), key=lambda tariff: Profile(tariff.model).binds_thinking)

    @property
    def name(self) -> str:
        return self.tariff.model

    def profile(self, body: Json) -> Profile:
        takes_context = any(name.startswith("ollama") for name in self.real_names)
        window = (takes_context and _num_ctx(body)) or self.window or self._window_once_loaded()
        if window and not takes_context:  # Ollama would truncate, and not refuse
            window = max(window, self.overflow_window or 0)
        return self.cache_watch.corrected(self.tariff.profile(window, self.calibration.ratio))

    def prices(self, report: Report, deployment: str = "", is_long: bool | None = None) -> Prices:
        """Of the deployment that answered. Its usage may say whether it wrote for long."""
        tariff = self.tariffs.get(deployment, self.tariff)
        is_long = report.asked_seconds >= LONG_SECONDS if is_long is None else is_long
        prices = tariff.long_lived if is_long else tariff.prices
        return prices if self.cache_watch.caches(report.marked) else prices.uncached()

    def refresh(self, deployments: list[Json]) -> None:
        self.tariffs = {_id(deployment): _tariff(deployment) for deployment in deployments}
        # Any of them may get the request. Ollama forgets an idle model's window; we need not.
        self.window = _least_window(deployments) or self.window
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
        self._known: LRUCache[tuple[str, str, bool], Model] = LRUCache(MOST_MODELS)
        self._lock = threading.Lock()

    def find(self, alias: str, team: str, routed: bool) -> Model:
        """It may ask Ollama, so it does not belong on the event loop."""
        with self._lock:
            model = self._known.get(key := (alias, team, routed)) or self._known.setdefault(
                key, Model()
            )
        if model.stale_at <= time.monotonic():
            deployments = _deployments(alias, team) if routed else []
            model.in_ollama = _in_ollama(deployments[0]) if len(deployments) == 1 else None
            model.overflow_window = _overflow_window(alias, team) if routed else None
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


def _router() -> Any:
    return getattr(server(), "llm_router", None)


def _deployments(alias: str, team: str) -> list[Json]:
    found = (router := _router()) and router.get_model_list(model_name=alias, team_id=team or None)
    return list(found or [])


def _overflow_window(alias: str, team: str) -> int | None:
    """The largest among its `context_window_fallbacks`."""
    routes = getattr(_router(), "context_window_fallbacks", None)
    groups, _ = get_fallback_model_group(routes, alias) if routes else (None, None)
    names = [group for group in groups or () if isinstance(group, str)]
    return max(filter(None, (_least_window(_deployments(n, team)) for n in names)), default=None)


def _id(deployment: Json) -> str:
    return str((deployment.get("model_info") or {}).get("id", ""))


def _tariff(deployment: Json) -> Tariff:
    """LiteLLM keeps a deployment's own prices in its map, under the deployment's id."""
    params, info = deployment["litellm_params"], deployment.get("model_info") or {}
    stated = {name: value for name, value in (info | params).items() if value is not None}
    has_own = "input_cost_per_token" in stated or "tiered_pricing" in stated
    provider, slash, _ = params["model"].partition("/")
    own = f"{provider if slash else 'openai'}/{_id(deployment)}"
    return Tariff.of(params["model"], own if has_own else info.get("base_model") or "", stated)


def _least_window(deployments: list[Json]) -> int | None:
    return min(filter(None, map(_window, deployments)), default=None)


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
    entry = listed(info.get("base_model") or params["model"])
    return _positive(entry.get("max_input_tokens"))


def _num_ctx(holder: Json) -> int | None:
    holders = (holder, holder.get("options"), holder.get("extra_body"))
    stated = (_positive(inner.get("num_ctx")) for inner in holders if isinstance(inner, dict))
    return next(filter(None, stated), None)


def _positive(value: Any) -> int | None:
    return int(value) or None if str(value).isdecimal() else None
