"""Cline and Roo, whose calls and results may be plain text."""

from .client import Client, Opener, Purpose, Voice

_ASKING = "ask_followup_question|attempt_completion|plan_mode_respond"
_TOOL = r"[a-z]+(?:_[a-z]+)+"
_RESULT = r"(?: for [^\n]*)?\] Result:"
_FEEDBACK = r"The user (?:denied|approved|provided|has provided)[^\n]*feedback"

CLIENT = Client(
    openers=(
        Opener(r"<(?:user_message|feedback|answer|task)>|<user_input\b", Voice.PERSON),
        Opener(rf"\[(?:{_ASKING}){_RESULT}", Voice.PERSON, lasts=True),
        Opener(rf"(?:\[{_TOOL}{_RESULT}\s*)?{_FEEDBACK}", Voice.PERSON),
        Opener(rf"\[{_TOOL}{_RESULT}", Voice.OUTPUT, lasts=True),
        Opener(
            r"\[SYSTEM\] This run is not complete|\[ERROR\] You did not use a tool", Voice.NUDGE
        ),
    ),
    tags={"environment_details": Voice.REMINDER},
    tools={
        **dict.fromkeys(_ASKING.split("|"), Purpose.ASK),
        "update_todo_list": Purpose.TODO,
        "use_skill": Purpose.SKILL,
        "new_task": Purpose.DELEGATE,
    },
    verdicts=(
        (rf"(?:\[{_TOOL}{_RESULT}\s*)?The user denied this operation", "refused by the user"),
        (rf"(?:\[{_TOOL}{_RESULT}\s*)?The tool execution failed", "failed"),
    ),
    exit_code=r'"error":"Command exited with code (\d+)","success":false',
    written_call=rf"<({_TOOL})>(.*)</\1>",
    boilerplate=rf"\[{_TOOL}{_RESULT}\s*",
)
