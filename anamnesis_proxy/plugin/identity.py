"""The caller, from what LiteLLM authenticated. A request's own metadata can be forged."""

from typing import Any

from ..caller import Caller, key_id

MASTER_KEY = "litellm_proxy_master_key"


def caller_of(auth: Any) -> Caller:
    if auth.api_key == MASTER_KEY and not auth.team_id:
        return Caller(is_admin=True)
    holders = (auth.team_metadata, auth.metadata)
    return Caller(
        team=auth.team_id or "",
        team_alias=auth.team_alias or "",
        user=auth.user_id or "",
        key=key_id(auth.api_key or auth.token or "anonymous"),
        is_admin=auth.user_role == "proxy_admin",
        is_team_admin=getattr(auth.team_member, "role", None) == "admin",
        metadata=tuple((holder or {}).get("anamnesis") for holder in holders),
    )
