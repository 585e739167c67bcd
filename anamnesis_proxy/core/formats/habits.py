"""Everything that we know about particular clients and their tools, as data."""

import re

# Text that clients put into user messages.
REMINDER = re.compile(
    r"<(system-reminder|environment_details|environment_context|local-command-caveat|turn_aborted"
    r"|ide_opened_file|user_instructions)>.*?(?:</\1>|\Z)"
    r"|\A\[Request interrupted by user[^\n]*|\APlease always provide EXACTLY ONE action.*",
    re.DOTALL,
)
INSTRUCTION = re.compile(
    r"\s*(?:# AGENTS\.md instructions|<user_instructions>|<skill>|Base directory for this skill"
    r"|<system-reminder>.{0,600}?Contents of \S+\.md)",
    re.DOTALL,
)
OUTPUT = re.compile(
    r"\s*(?:<returncode>|OBSERVATION:|Observation:\n|<tool_response>"
    r"|<(?:local-command-std|bash-std)(?:out|err)>|<(?:subagent_|task-)notification>)"
)
RESULT_HEADER = re.compile(r"\s*\[(\w+)(?: for [^\n]*)?\] Result:")  # the next blocks are its own
ASKING_TOOLS = ("ask_followup_question", "attempt_completion", "plan_mode_respond")
SPEAKER = re.compile(r"^(\w{2,30})[:：] ?\S", re.MULTILINE)  # in group chats
VOLATILE_SYSTEM_BLOCK = "x-anthropic-billing-header:"

# Tool output.
UNCHANGED_FILE = re.compile(
    r"(?i)unchanged since (?:your |the )?last read|refer to (?:that|the) earlier tool_result"
)
LINE_NUMBER = re.compile(r"^ *(\d{1,7})(?:→|\t|:| \| ?|\|)", re.MULTILINE)
BOILERPLATE = re.compile(
    r"(?:(?:Chunk ID|Wall time|Original token count): .*\n|Process exited with code 0\n|Output:\n"
    r"|<returncode>0</returncode>\n|<output>\n)*"
)
EXIT_CODE = re.compile(
    r"(?i)(?:\bexit(?:ed)?[ _](?:with )?(?:code|status)\W{0,3}|<returncode>)(-?\d+)"
)
FAILURE = re.compile(
    r"(?m)^(?:Traceback \(|FAIL(?:ED)?\b|--- FAIL|panic: |fatal: |npm (?:ERR!|error)|E {3}"
    r"|[\w.]*(?:Error|Exception): |error(?:\[\w+\])?: |ERROR\b)|: command not found$"
)
ERROR_LINE = re.compile(
    r"(?im)^.{0,300}?(?:error|fail|fatal|panic|exception|cannot|can't|could not|unable to|denied"
    r"|not found|no such|undefined|refused|timed out|not permitted|invalid|unknown|missing).{0,300}"
)
UNFINISHED = re.compile(
    r"(?i)process running with|running in background|tool use was rejected|aborted|timed out"
)
HOOK_MARKER = "<anamnesis-memory>"  # what our editor hooks put into a client's history

# Tool arguments, by name.
PATH_ARGUMENT = re.compile(r"(?i)(?:\w*_)?(?:file_?path|path|file_?name|file)")
COMMAND_ARGUMENT = re.compile(r"(?i)command|cmd|script|pattern|query|url|skill")
SHELL_ARGUMENT = re.compile(r"(?i)command|cmd")
OPTION = re.compile(r"[a-z]+(?:_[a-z]+)+")  # an argument's value, such as require_escalated
OLD_TEXT_ARGUMENT = re.compile(r"(?i)old\w*|search|original\w*")
NEW_TEXT_ARGUMENT = re.compile(r"(?i)new\w*|replace(?:ment)?|contents?|file_text|code\w*|diff")
WHOLE_FILE_ARGUMENT = re.compile(r"(?i)contents?|file_text")

# Tool arguments, by content.
PATCHED_FILE = re.compile(r"^(?:\*\*\* (?:Update|Add|Delete) File: |\+\+\+ b/)(.+)", re.MULTILINE)
FILE_NAME = re.compile(r"(?<![\w.-])[\w-][\w.-]{0,80}\.[A-Za-z]{1,5}(?![\w./(-])")
SHELL_WRITE = re.compile(
    r"\b(?:sed|perl) +-\w*i|(?<![\d=-])> *(?!/dev/)[\w./~]|\btee\b|\b(?:mv|cp|rm|patch|ed) "
    r"|\bgit (?:checkout|restore|apply)|\.write(?:_text|lines)?\(| -w | --(?:fix|write)\b"
)

# Tools, by name. Clients put their own prefixes before the names of MCP tools.
PLAN_TOOLS = ("todowrite", "todo_write", "write_todos", "update_plan", "exitplanmode")
PROTECTED_TOOLS = ("skill", "use_skill", "activate_skill")
MEMORY_TOOLS = ("*atex_recall", "*atex_search", "*lesson_recall")
RULES_FILES = frozenset({"AGENTS.md", "CLAUDE.md", "GEMINI.md", "SKILL.md"})

# Claude models that accept thinking whatever precedes it. Any other model may check.
UNBOUND_THINKING = re.compile(
    r"claude-(?:3|4|(?:opus|sonnet|haiku)-4|(?:opus|sonnet|fable|mythos)-5(?![.-]\d\b))"
)
