"""Opens the store that the settings name, either for requests or for people."""

from ..config.settings import Settings
from .database import Database
from .sqlite import SQLite

FILE_NAME = "anamnesis.db"
REQUEST_TIMEOUT, COMMAND_TIMEOUT = 0.25, 30.0  # seconds


def open_store(settings: Settings, for_requests: bool = False, durable: bool = True) -> Database:
    """It connects on first use. A request cannot wait long; a person's write must be durable."""
    timeout = REQUEST_TIMEOUT if for_requests else COMMAND_TIMEOUT
    if settings.database_url:
        from .postgres import Postgres

        return Postgres(settings.database_url.get_secret_value(), timeout)
    return SQLite(settings.home / FILE_NAME, timeout, durable and not for_requests)
