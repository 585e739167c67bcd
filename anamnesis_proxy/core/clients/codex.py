"""Codex."""

from .client import Client, Opener, Purpose, Voice

_HEADER = r"(?:(?:Command|Chunk ID|Wall time|Original token count): [^\n]*\n)"

CLIENT = Client(
    openers=(
        Opener(r"# AGENTS\.md instructions", Voice.INSTRUCTION),
        Opener(r"<skill>", Voice.SKILL),
        Opener(r"<subagent_notification>", Voice.REPORT),
    ),
    tags={
        "user_instructions": Voice.INSTRUCTION,
        "environment_context": Voice.REMINDER,
        "turn_aborted": Voice.REMINDER,
    },
    tools={
        "request_user_input": Purpose.ASK,
        "update_plan": Purpose.TODO,
        **dict.fromkeys(("write_stdin", "wait"), Purpose.WAIT),
        **dict.fromkeys(("close_agent", "list_agents"), Purpose.LOOK),
        "wait_agent": Purpose.DELEGATE,
        **dict.fromkeys(("spawn_agent", "send_input", "followup_task"), Purpose.TRACK),
    },
    verdicts=(
        (
            r"(?:Command: .{0,4000}?)?Chunk ID: .{0,99}?running with session ID (\d+)",
            "still running",
        ),
        (r"(?:Command: .{0,4000}?)?Chunk ID: .{0,99}?exited with code (?!0)", "failed"),
        (r"[\w ]{0,40}rejected by user|.{0,300}?Rejected\(\W*rejected by", "refused by the user"),
        (r"(?:Wall time: [^\n]*\n)?aborted(?: by user|\Z)", "interrupted"),
        (r"apply_patch verification failed|(?:exec_command|write_stdin) failed", "failed"),
        (r"Script failed\nWall time", "failed"),
        (r"Script terminated\nWall time", "interrupted"),
        (r"Script running with cell ID (\w+)", "still running"),
        (r'Script completed\n.{0,200}?"session_id":(\d+)', "still running"),
    ),
    boilerplate=(
        rf"(?:Command: .{{0,4000}}?\n(?=Chunk ID))?"
        rf"{_HEADER}+(?:Process [^\n]*\n)?{_HEADER}*Output:\n"
        r"|Script [^\n]*\nWall time [^\n]*\nOutput:\n"
    ),
)
