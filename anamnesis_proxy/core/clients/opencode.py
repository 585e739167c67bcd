"""opencode. Its shell tool gives no exit code, so a failure is known from the output alone."""

from .client import Client, Opener, Voice

CLIENT = Client(
    openers=(
        Opener(r"Called the \w+ tool with the following input: ", Voice.ATTACHMENT),
        Opener(r"<path>[^\n]*</path>\n<type>", Voice.ATTACHMENT),
        Opener(r"Continue if you have next steps, or stop and ask", Voice.NUDGE),
    ),
    verdicts=(
        (r"Could not find oldString in the file|Found multiple matches for oldString", "failed"),
        (r"Tool execution aborted|\[Tool execution was interrupted\]", "interrupted"),
    ),
    boilerplate=r"<path>[^\n]*</path>\n<type>file</type>\n<content>\n",
)
