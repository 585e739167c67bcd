"""The OpenAI Agents SDK. Its tools are the program's own."""

from .client import Client, Opener, Voice

CLIENT = Client(
    openers=(Opener(r"For context, here is the conversation so far between", Voice.ATTACHMENT),),
    verdicts=(
        (r"An error occurred while (?:running the tool|parsing tool arguments)", "failed"),
        (r"Tool execution was not approved", "refused by the user"),
    ),
)
