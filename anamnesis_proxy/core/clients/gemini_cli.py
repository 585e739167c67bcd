"""Gemini CLI, and Qwen Code, which grew from it."""

from .client import Client, Opener, Purpose, Voice

CLIENT = Client(
    openers=(
        Opener(
            r"This is the (?:Gemini CLI|Qwen Code)\. We are setting up the context", Voice.REMINDER
        ),
        Opener(r"System: (?:Please continue|Potential loop detected)", Voice.NUDGE),
        Opener(r"--- Content from referenced files ---", Voice.ATTACHMENT, lasts=True),
        Opener(r"<state_snapshot>", Voice.INSTRUCTION),
    ),
    tags={"session_context": Voice.INSTRUCTION, "hook_context": Voice.REMINDER},
    tools={
        "ask_user_question": Purpose.ASK,
        **dict.fromkeys(("invoke_agent", "codebase_investigator"), Purpose.DELEGATE),
        **dict.fromkeys(("update_topic", "enter_plan_mode", "tool_search"), Purpose.LOOK),
        "read_background_output": Purpose.WAIT,
    },
    verdicts=(
        (r"\[Operation Cancelled\] Reason: User (?:denied|did not allow)", "refused by the user"),
        (r"\[Operation Cancelled\]|Command was cancelled by user", "interrupted"),
        (r"Command (?:is running in|moved to) background\W+PID: (\d+)", "still running"),
        (r"File not found: |Failed to edit, ", "failed"),
    ),
    exit_code=r"\nExit Code: (\d+)\n(?:Signal: .*\n)?(?:Background PIDs: .*\n)?Process Group PGID",
    boilerplate=r"<untrusted_context>\n(?:Output: )?|Directory: [^\n]*\nOutput[^:\n]*: ",
    unchanged=r"Wasted call — file .{1,300}? unchanged since it was last read",
)
