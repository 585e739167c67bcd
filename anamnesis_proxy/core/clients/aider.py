"""aider. It has no tools: each request brings the added files whole, after made-up examples."""

from .client import Client, Opener, Voice

CLIENT = Client(
    openers=(
        Opener(
            r"I have \*added these files to the chat\*|Here are some READ ONLY files,", Voice.FILES
        ),
        Opener(r"I switched to a new code base\. Please don't consider the above", Voice.EXAMPLE),
        Opener(
            r"Here are summaries of some files present in my git repo|I updated the files\.\s*\Z"
            r"|I committed the changes with git hash |I am not sharing any files that you can edit"
            r"|Don't try and edit any existing code without asking me",
            Voice.REMINDER,
        ),
        Opener(r"I ran this command:\n\n|# Fix any errors below, if possible", Voice.ATTACHMENT),
    ),
)
