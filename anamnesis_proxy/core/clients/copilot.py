"""GitHub Copilot CLI."""

from .client import Client, Purpose, Voice

CLIENT = Client(
    tags={"current_datetime": Voice.REMINDER},
    tools={"read_bash": Purpose.WAIT, "read_agent": Purpose.DELEGATE},
    exit_code=r"<(?:shellId: \w+ completed|exited) with exit code (\d+)>\Z",
)
