"""The calls that LiteLLM shows a hook: which we rewrite, which we pass by, and what each brings."""

from dataclasses import dataclass, replace
from typing import Any

from ..config.caller import Caller
from ..core.formats.message import Json
from ..engine.report import Report
from . import gateway
from .identity import caller_of

METADATA_KEYS = {  # of the routed calls that we rewrite: where LiteLLM keeps its notes
    **dict.fromkeys(("acompletion", "completion"), "metadata"),
    **dict.fromkeys(("agenerate_content", "agenerate_content_stream"), "metadata"),
    **dict.fromkeys(("anthropic_messages", "aresponses", "acompact_responses"), "litellm_metadata"),
}
PASSTHROUGH, ANTHROPIC_ROUTE = "pass_through_endpoint", "/anthropic/v1/messages"
UNREAD = {  # calls that may hold a conversation, and why we pass each by
    **dict.fromkeys((PASSTHROUGH, "allm_passthrough_route"), "it is a passthrough route"),
    **dict.fromkeys(("_aresponses_websocket", "_arealtime"), "it is a websocket"),
    "acreate_interaction": "the Interactions format is not read",
    "atext_completion": "it is a text completion",
}
HISTORY_KEYS = {"messages", "input", "contents", "prompt"}


@dataclass(frozen=True, slots=True)
class Call:
    kind: str  # LiteLLM's call type
    received: Json
    caller: Caller
    headers: dict[str, str]
    id: str  # LiteLLM's
    unread: str = ""  # why it is passed by

    @classmethod
    def of(cls, auth: Any, data: Json, kind: str) -> "Call | None":
        """None if it has no conversation, such as a request for embeddings."""
        route = auth.request_route or ""
        is_read = kind in METADATA_KEYS or (kind == PASSTHROUGH and route.endswith(ANTHROPIC_ROUTE))
        if not is_read:
            is_count = route.endswith(("count_tokens", "countTokens", "embeddings"))
            if (
                kind not in UNREAD
                or is_count
                or (kind == PASSTHROUGH and not HISTORY_KEYS & data.keys())
            ):
                return None
        # On passthrough, a client could forge the place where the others have their headers.
        given = data.get("proxy_server_request") if kind in METADATA_KEYS else None
        headers = (given or {}).get("headers") or gateway.request_headers()
        id_ = getattr(
            data.get("litellm_logging_obj"), "litellm_call_id", data.get("litellm_call_id")
        )
        return cls(
            kind,
            data.copy(),
            caller_of(auth),
            headers,
            str(id_ or ""),
            "" if is_read else UNREAD[kind],
        )

    @property
    def alias(self) -> str:
        return str(self.received.get("model"))

    @property
    def is_routed(self) -> bool:
        return self.kind in METADATA_KEYS

    def to(self, alias: str) -> "Call":
        return replace(self, received=self.received | {"model": alias})

    def metadata(self, data: Json) -> Json:
        return data.get(METADATA_KEYS.get(self.kind, "")) or {}

    def label(self, data: Json, report: Report) -> None:
        """Put our id and action where LiteLLM's spend log and traces take them from."""
        if self.kind == PASSTHROUGH and not self.unread:
            notes = data["litellm_metadata"] = dict(data.get("litellm_metadata") or {})
        elif not (notes := self.metadata(data)):
            return
        own = notes.get("spend_logs_metadata")
        ours = {"anamnesis_request_id": report.request_id, "anamnesis_action": report.action}
        notes["spend_logs_metadata"] = (own if isinstance(own, dict) else {}) | ours
