"""A laptop's link to its team's proxy."""

import hashlib
import os
from pathlib import Path

from ..common.errors import UserError
from ..common.files import write_atomically
from ..config.places import PROJECT_HEADER

KEY_VARIABLE = "LITELLM_API_KEY"


class Link:
    def __init__(self, url: str, home: Path, project: str = "") -> None:
        if not url.startswith(("http://", "https://")):
            raise UserError(f"{url!r} is not a proxy's address, such as https://llm.example.com.")
        self.url = url.rstrip("/").removesuffix("/anamnesis/v1/mcp")
        self._project = project
        # One for each address, so that a key goes only where it was meant to.
        self.key_file = home / "keys" / hashlib.sha256(self.url.encode()).hexdigest()[:16]

    @property
    def headers(self) -> dict[str, str]:
        key = self.key_file.read_text() if self.key_file.exists() else os.environ.get(KEY_VARIABLE)
        if not key:
            raise UserError(f"Set {KEY_VARIABLE} to your key for {self.url}.")
        return {"authorization": f"Bearer {key.strip()}", PROJECT_HEADER: self._project}

    def route(self, name: str) -> str:
        return f"{self.url}/anamnesis/v1/{name}"

    def keep_key(self) -> bool:
        """Editors that start from the desktop see no variables of the shell."""
        if key := os.environ.get(KEY_VARIABLE):
            write_atomically(self.key_file, key, 0o600)
        return self.key_file.exists()
