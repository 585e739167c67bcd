"""pi."""

from .client import Client, Opener, Voice

CLIENT = Client(
    openers=(
        Opener(r"The conversation history before this point was compacted", Voice.INSTRUCTION),
        Opener(r"Ran `[^\n]*`\n(?:```|\(no output\))", Voice.ATTACHMENT),
    ),
    verdicts=(
        (r"Could not find (?:the exact text|edits\[\d+\]) in |ENOENT: no such file", "failed"),
        (r"Found \d+ occurrences of |No changes made to ", "failed"),
        (r"Operation aborted\Z", "interrupted"),
    ),
    exit_code=r"\n\nCommand exited with code (\d+)\Z",
)
