"""Who a request comes from, and so whose memory it sees."""

import hashlib
import re
from dataclasses import dataclass, field
from typing import Any

LOCAL_OWNER = "local"


@dataclass(frozen=True, slots=True)
class Caller:
    """Taken from the gateway's authentication, never from the request. Empty: the local owner."""

    team: str = ""
    team_alias: str = ""
    user: str = ""
    key: str = ""
    is_admin: bool = False
    is_team_admin: bool = False
    is_viewer: bool = False  # may change nothing, whatever else it is
    key_alias: str = ""
    metadata: tuple[Any, ...] = field(default=(), compare=False)  # the team's settings, the key's

    @property
    def sees_whole_owner(self) -> bool:
        """A caller with no team shares memory with nobody, so is their own admin."""
        return self.is_admin or self.is_team_admin or not self.team

    @property
    def may_approve(self) -> bool:
        return self.sees_whole_owner and not self.is_viewer

    @property
    def owner(self) -> str:
        """Typed, so that a team and a user of one name are two owners."""
        kinds = (("team", self.team), ("user", self.user), ("key", self.key))
        return next((f"{kind}:{name}" for kind, name in kinds if name), LOCAL_OWNER)


def key_id(key: str) -> str:
    """LiteLLM's own hash of a key. It hashes only keys that start with "sk-"; we store no key."""
    return key if re.fullmatch(r"[0-9a-f]{64}", key) else hashlib.sha256(key.encode()).hexdigest()
