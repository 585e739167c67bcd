"""The caller, from what LiteLLM authenticated. A request's own metadata can be forged."""

from typing import Any

from ..config.caller import Caller, key_id

MASTER_KEY = "litellm_proxy_master_key"
LOGIN_TEAM = "litellm-dashboard"  # of every login to LiteLLM's own pages, whoever it is
ADMINS = ("proxy_admin", "proxy_admin_viewer")
VIEWERS = ("proxy_admin_viewer", "internal_user_viewer")


def caller_of(auth: Any) -> Caller:
    if auth.api_key == MASTER_KEY and not auth.team_id:
        return Caller(is_admin=True)
    has_team = auth.team_id not in (None, LOGIN_TEAM)
    holders = (auth.team_metadata if has_team else None, auth.metadata)
    return Caller(
        team=auth.team_id if has_team else "",
        team_alias=(has_team and auth.team_alias) or "",
        user=auth.user_id or "",
        key=key_id(auth.api_key or auth.token or "anonymous"),
        is_admin=auth.user_role in ADMINS,
        is_team_admin=has_team and getattr(auth.team_member, "role", None) == "admin",
        is_viewer=auth.user_role in VIEWERS,
        key_alias=auth.key_alias or "",
        metadata=tuple((holder or {}).get("anamnesis") for holder in holders),
    )
