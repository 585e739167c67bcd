"""The hooks that LiteLLM calls. They must stay in this class's own body, or it skips them."""

import asyncio
from contextlib import ExitStack, suppress
from contextvars import ContextVar
from functools import partial
from typing import Any

from litellm.integrations.custom_logger import CustomLogger
from msgspec.structs import asdict

from ..config.settings import Settings
from ..core.formats.message import Json
from ..engine.host import Host
from ..engine.rewriter import Rewriter
from ..memory.retrieval.library import Library
from . import directory, gateway, order
from .calls import Call
from .guardrails import Guardrails
from .handling import Handled, Handling
from .recorder import Recorder
from .scheduler import Scheduler

_handled: ContextVar[Handled | None] = ContextVar("anamnesis_handled", default=None)


class AnamnesisLiteLLMHandler(CustomLogger):  # type: ignore[misc]
    def __init__(self, settings: Settings | None = None) -> None:
        super().__init__()
        self.rewriter = rewriter = Rewriter(settings)
        self._once, self._handling = rewriter.once, Handling(rewriter)
        self._recorder = Recorder(rewriter.jobs, rewriter.settings)
        self._scheduler, self._guardrails = Scheduler(), Guardrails(rewriter.once)
        self._library = Library(rewriter.settings)
        self._in_gateway = ExitStack()
        self._scheduler.start(partial(rewriter.ready, 0))
        if gateway.server():
            self._move_in()

    def close(self) -> None:
        """Leave the gateway, keep what is still unsaved, and stop all threads and connections."""
        self._in_gateway.close()
        for part in (self._scheduler, self._recorder, self.rewriter, self._library):
            part.close()

    async def async_pre_call_hook(
        self, user_api_key_dict: Any, cache: object, data: Json, call_type: str
    ) -> Json | None:
        _handled.set(None)
        try:
            if not (call := Call.of(user_api_key_dict, data, call_type)):
                return None
            order.follow_guardrails(self)  # one may have been added since start-up
            host = Host(screen=self._guardrails.screen_for(user_api_key_dict, call.received))
            _handled.set(handled := await self._handle(call, host))
            self._recorder.meet(call.caller)
            self._recorder.add(handled.record)
            data.update(handled.history)
            call.label(data, handled.record.report)
        except Exception as error:
            self._once.failure(error, "the request was passed on unchanged")
        return data

    async def async_pre_call_deployment_hook(self, kwargs: Json, call_type: Any) -> Json | None:
        """Fit the request again if the gateway has fallen back to another model."""
        handled = _handled.get()
        # A translated route comes here a second time, in another format.
        if not handled or getattr(call_type, "value", None) != handled.call.kind:
            return None
        try:
            alias = handled.call.metadata(kwargs).get("model_group")
            if alias and alias != handled.alias:
                handled.follow(await self._handle(handled.call.to(alias), handled.host))
                handled.call.label(kwargs, handled.record.report)
            return kwargs | handled.history if handled.alias != handled.call.alias else None
        except Exception as error:
            self._once.failure(error, "a fallback got the body that was made for the first model")
            return None

    async def async_post_call_response_headers_hook(
        self,
        data: Json,
        user_api_key_dict: object,
        response: object,
        request_headers: object = None,
        litellm_call_info: object = None,
    ) -> dict[str, str] | None:
        if not (handled := _handled.get()):
            return None
        report = handled.record.report
        headers = {
            "tokens-in": str(report.tokens_in),
            "tokens-out": str(report.tokens_out),
            "action": report.action,
            "cause": report.cause,
            "request-id": report.request_id,
            "tiers": ", ".join(f"{tier}={size}" for tier, size in asdict(report.tiers).items()),
            "ignored": "; ".join(handled.ignored),
        }
        return {f"x-anamnesis-{name}": value for name, value in headers.items() if value}

    async def async_log_success_event(
        self, kwargs: Json, response_obj: object, start_time: object, end_time: object
    ) -> None:
        logged = kwargs.get("standard_logging_object") or {}
        if (handled := _handled.get()) and not logged.get("cache_hit"):
            self._recorder.add(self._handling.answered(handled, logged))

    async def _handle(self, call: Call, host: Host) -> Handled:
        work = partial(self._handling.rewrite, call)
        handled = await self._scheduler.run(call.caller.owner, work, host)
        handled.host = host
        return handled

    def _move_in(self) -> None:
        from . import routes  # they need the proxy's own modules

        router = routes.router(self._library, self.rewriter.policies, self._recorder)
        self._in_gateway.enter_context(gateway.serving(router))
        self._in_gateway.enter_context(gateway.seeing_headers())
        self._in_gateway.enter_context(gateway.at_shutdown(partial(asyncio.to_thread, self.close)))
        with suppress(RuntimeError):  # built before the proxy has started, it has no loop yet
            loop = asyncio.get_running_loop()
            for task in map(
                loop.create_task, (order.settle(self), directory.follow_teams(self._recorder))
            ):
                self._in_gateway.callback(partial(loop.call_soon_threadsafe, task.cancel))
