"""Claude Code."""

from .client import Client, Opener, Purpose, Voice

CLIENT = Client(
    openers=(
        Opener(r"<system-reminder>\s*The user sent (?:the following|a new) message", Voice.PERSON),
        Opener(r"<system-reminder>.{0,600}?Contents of \S+\.md", Voice.INSTRUCTION),
        Opener(r"Base directory for this skill", Voice.SKILL),
        Opener(r"\[Request interrupted by user[^\n]*\s*\Z", Voice.REMINDER),
        Opener(r"<(?:local-command|bash)-std(?:out|err)>", Voice.ATTACHMENT),
        Opener(r"<task-notification>", Voice.REPORT),
    ),
    tags=dict.fromkeys(
        ("system-reminder", "local-command-caveat", "ide_opened_file"), Voice.REMINDER
    ),
    tools={
        "askuserquestion": Purpose.ASK,
        "exitplanmode": Purpose.PLAN,
        "todowrite": Purpose.TODO,
        "skill": Purpose.SKILL,
        **dict.fromkeys(("taskcreate", "taskupdate"), Purpose.TRACK),
        **dict.fromkeys(("task", "agent", "taskoutput"), Purpose.DELEGATE),
        **dict.fromkeys(("enterplanmode", "toolsearch", "tasklist"), Purpose.LOOK),
    },
    verdicts=(
        (r"The user doesn't want to (?:proceed|take this action)", "refused by the user"),
        (r"\[Request interrupted by user", "interrupted"),
        (r"Command running in background with ID: (\w+)|Async agent launched", "still running"),
        (r"<tool_use_error>", "failed"),
    ),
    unchanged=(
        r"(?i:.{0,200}?(?:unchanged since (?:your |the )?last read"
        r"|refer to (?:that|the) earlier tool_result))"
    ),
)
