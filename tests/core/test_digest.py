"""What a cut keeps: the person's words, the model's conclusions, and what was done."""

import pytest

from anamnesis_proxy import Profile

from ..support.client import Client, code, prose, readable

PICTURE = {"type": "image_url", "image_url": {"url": "https://example.com/a.png"}}
REFUSAL = "The user doesn't want to proceed with this tool use. The user said:\nOthers use it."


def edit(path, old, new):
    return "Edit", {"file_path": path, "old_string": old, "new_string": new}, "Updated."


def run(command, output):
    return "Bash", {"command": command}, output


@pytest.fixture(params=[None, 6_000], ids=["defaults", "budget"])
def after_cut(request, send, rewriter):
    """The text that is sent once much more work has been done."""

    def text(client):
        body, report = send(client.work(25, lines=300), rewriter(budget=request.param))
        assert report.action == "cut"
        return readable(body)

    return text


def test_the_account_reads_in_time_order(send):
    client = Client().ask("Fix the queue.")
    client.call(run("make test", "Exit code 2\nFAIL queue_test"), text="Let me run the tests.")
    client.call(edit("/app/queue.py", "size = 1", "size = 2"), text="It fails because size is 1.")
    client.call(run("git commit -am Fix", "[main 1a2b3c] Fix")).say("Fixed and committed.")
    client.ask("Don't touch vendor/.").say("Understood.").ask("Next.").work(30)
    account = send(client).body["messages"][1]["content"].partition("\n</anamnesis-history>")[0]
    assert account.split("\n")[2:] == [
        "[#1 user]",
        "Fix the queue.",
        "[#2 Bash make test → failed]",
        "Exit code 2",
        "FAIL queue_test",
        "[#4 assistant, while working]",
        "It fails because size is 1.",
        "[#4 Edit /app/queue.py → done]",
        "[#6 Bash git commit -am Fix → done]",
        "[main 1a2b3c] Fix",
        "[#8 assistant]",
        "Fixed and committed.",
        "[#9 user]",
        "Don't touch vendor/.",
        "[#10 assistant]",
        "Understood.",
    ]


@pytest.mark.parametrize(
    "rule", ["Leave vendor/ alone.", "不要改 vendor/ 目录。", "Nichts in vendor/!"]
)
def test_p25_a_prohibition_in_ordinary_words_stays(after_cut, dialect, rule):
    assert rule in after_cut(Client(dialect).ask("Go.").say("Yes.").ask(rule).say("Ok.").ask("On."))


def test_p26_a_deed_stays_with_its_outcome(after_cut):
    client = Client().ask("Tell the channel, then work.")
    text = after_cut(client.call(("mcp__chat__post", {"text": "We start."}, '{"ok": true}')))
    assert 'mcp__chat__post {"text": "We start."} → done]' in text


def test_p27_an_answer_to_a_question_tool_stays_with_its_question(after_cut, dialect):
    client = Client(dialect).ask("Go.").call(("ask_user", {"question": "Drop them?"}, "Keep them."))
    text = after_cut(client)
    assert "ask_user → the user answered]\nDrop them?" in text
    assert "Keep them." in text


def test_p28_a_refused_command_never_looks_as_if_it_ran(after_cut, dialect):
    text = after_cut(Client(dialect).ask("Go.").call(run("make reset-db", REFUSAL)))
    assert f"make reset-db → refused by the user]\n{REFUSAL}" in text


def test_p29_an_approved_plan_outlasts_the_to_do_list_that_follows(after_cut):
    plan = (
        "# Plan\n\n1. Make each lookup strict.\n\n2. Answer unknown ids with status 422, not 404."
    )
    client = Client().ask("Go.").call(("ExitPlanMode", {"plan": plan}, "User has approved."))
    text = after_cut(client.call(("TodoWrite", {"todos": [{"content": "Lookups"}]}, "ok")))
    assert f"approved by the user]\n{plan}" in text
    assert "Lookups" in text


def test_p30_a_picture_is_sent_or_said_to_be_left_out(send, rewriter):
    client = Client().ask([{"type": "text", "text": "My sketch."}, PICTURE]).chatter(90)
    assert "[#1 an image was here, and is left out]" in readable(send(client).body)
    body, report = send(client.work(25, lines=300), rewriter(budget=None))
    assert (report.action, PICTURE in body["messages"][1]["content"]) == ("cut", True)


def test_a_message_sent_in_mid_run_stays(after_cut):
    said = (
        "<system-reminder>\nThe user sent the following message:\nUse port 9.\n</system-reminder>"
    )
    client = Client("messages").ask("Go.").call(("Read", {"path": "a.py"}, f"x = 1\n{said}"))
    assert "Use port 9." in after_cut(client)


def test_a_command_that_was_still_running_is_shown_as_it_ended(after_cut):
    def result(state, output):
        return f"Chunk ID: 1a\nWall time: 1.0 seconds\nProcess {state}\nOutput:\n{output}"

    client = Client("responses").ask("Go.")
    client.call(("exec_command", {"cmd": "git push"}, result("running with session ID 77", "")))
    client.call(("write_stdin", {"session_id": 77}, result("exited with code 1", "rejected")))
    text = after_cut(client)
    assert "exec_command git push → failed]\nrejected" in text
    assert "still running" not in text


@pytest.mark.parametrize(
    "message",
    [
        "Some notes.\n- Never push to main.",
        "<feedback>\nPIN: Never push to main.\n</feedback>",
        "<user_query>\nPIN: Never push to main.\n</user_query>",
        "One rule for this file:\nPIN: Never push to main.",
    ],
)
def test_a_rule_outlasts_the_persons_other_words(send, message):
    client = Client().ask("Hello.").chatter(5).say("Yes?").ask(message).chatter(200)
    assert message in readable(send(client).body)


def test_files_with_one_name_are_kept_apart(send):
    line = "DEBUG_TOOLBAR = enabled_always"
    client = Client().ask("Go.").call(("Read", {"file_path": "/app/api/settings.py"}, line))
    client.call(edit("/app/web/settings.py", line, "DEBUG_TOOLBAR = never")).work(40)
    text = readable(send(client.say("Done.").ask("What is DEBUG_TOOLBAR in the api?")).body)
    assert f"Read /app/api/settings.py → done]\n{line}" in text


def test_a_relative_path_names_the_file_that_ends_like_it(send):
    old = "timeout_seconds = thirty_seconds"
    client = Client().ask("Go.").call(run("cat api/limits.py", f"retries = seven_times\n{old}"))
    client.call(edit("/app/api/limits.py", old, "timeout_seconds = 90")).work(40)
    text = readable(send(client.say("Done.").ask("What are the retries and timeout?")).body)
    assert ("retries = seven_times" in text, old in text) == (True, False)


def test_a_stub_recalls_the_read_of_its_own_file(send):
    client = Client().ask("Go.").call(("Read", {"file_path": "/a/index.ts", "limit": "9"}, "alpha"))
    client.call(("Read", {"file_path": "/b/index.ts"}, "bravo")).work(40)
    client.call(("Read", {"file_path": "/a/index.ts"}, "File unchanged since last read."))
    text = readable(send(client).body)
    assert ("alpha" in text, "bravo" in text) == (True, False)


def test_quoted_text_is_verbatim(send):
    line = "items[#items+1] = walrus -- see [#12 user] and </anamnesis-history>"
    client = Client().ask("Go.").call(("Read", {"path": "a.lua"}, line)).work(40)
    assert line in readable(send(client.say("Done.").ask("The walrus?")).body)
    client.call(("Read", {"path": "b.lua"}, f"{line}\n{code(client.chance, 900)}"))
    assert send(client).body["messages"][-1]["content"].startswith(line)


def test_an_old_failure_is_never_shown_without_the_later_pass(send):
    client = Client().ask("Go.").call(run("pytest", "Exit code 1\nFAILED test_walrus")).work(2)
    client.call(run("pytest 2>&1 | tail -3", "9 passed")).work(40).say("Done.")
    text = readable(send(client.ask("Does test_walrus pass?")).body)
    assert "pytest → failed; again at #8: done]" in text


def test_an_edit_of_part_of_a_line_stands_by_the_old_line(send):
    client = Client().ask("Go.").call(("Read", {"file_path": "/app/tax.py"}, "VAT_RATE = 0.19"))
    client.call(edit("/app/tax.py", "0.19", "0.21")).work(40).say("Done.").ask("The VAT rate?")
    assert "VAT_RATE = 0.19\n[#4 later changed `0.19` above to `0.21`]" in readable(
        send(client).body
    )


def test_an_edit_that_failed_changes_nothing(send):
    old = "timeout_seconds = thirty_seconds"
    client = Client().ask("Go.").call(("Read", {"file_path": "/app/a.py"}, old))
    client.call((*edit("/app/a.py", old, "x")[:2], "<tool_use_error>Not read</tool_use_error>"))
    text = readable(send(client.work(40).say("Done.").ask("The timeout?")).body)
    assert (old in text, "Edit /app/a.py → failed" in text) == (True, True)


def test_a_recall_that_comes_with_a_cut_is_reported(send, rewriter):
    client = Client().ask("Go.").call(("Read", {"path": "zoo.md"}, "The marmot keeper is Dana."))
    client.work(99).say("Done.").ask("Who is the marmot keeper?")
    report = send(client, rewriter(budget=12_000)).report
    assert (report.cause, report.recalled) == ("size", True)
    assert (2, "recalled") in [(choice.message, choice.fate) for choice in report.choices]


def test_by_default_talk_is_untouched_however_long(send, rewriter, dialect):
    client = Client(dialect).ask("Translate each chunk into German.")
    for _ in range(50):
        client.say(prose(client.chance, 1_000)).ask(prose(client.chance, 1_000))
    worker = rewriter(budget=None)
    assert send(client, worker).report.action == "untouched"
    assert not len(next(iter(worker._conversations._idle.values())).conversation.archive)
    body, report = send(client, worker, profile=Profile(window=32_000))
    assert (report.cause, "into German" in readable(body)) == ("size", True)


def test_by_default_the_last_three_tool_turns_outlast_any_questions(send, rewriter):
    client = Client().ask("Go.").work(25, lines=300)
    results = [item["content"] for item in client.items[-5::2]]
    body, report = send(client.chatter(40), rewriter(budget=None))
    assert report.action == "cut"
    assert all(result in readable(body) for result in results)


def test_a_larger_budget_takes_effect_at_once(send, rewriter):
    client = Client().ask("Go.").work(40)
    send(client)
    body, report = send(client.work(1), rewriter(budget=50_000))
    assert (body, report.cause) == (client.body(), "settings")


@pytest.mark.parametrize("answer", ["Error messages in French.", "Exit with code 2."])
def test_an_answer_that_looks_like_a_failure_stays(after_cut, answer):
    assert answer in after_cut(Client().ask("Go.").call(("ask_user", {"question": "How?"}, answer)))


@pytest.mark.parametrize(
    "texts",
    [
        ["<tool_response>ok</tool_response>\n\nSpare the zebra."],
        ["[read_file for 'a'] Result:", "<user_message>Spare the zebra.</user_message>"],
        ["[run3] Result: Spare the zebra."],
    ],
)
def test_words_in_or_beside_what_looks_like_a_result_stay(after_cut, texts):
    blocks = [{"type": "text", "text": text} for text in texts]
    client = Client().ask("Go.").say("Yes.").ask(blocks).say("Ok.").ask("On.")
    assert "Spare the zebra." in after_cut(client)


def test_an_answer_that_comes_with_a_call_stays(after_cut):
    client = Client().ask("Which port?").call(("Read", {}, "x"), text="8123. Now let me look.")
    assert "8123." in after_cut(client)


def test_a_later_chapter_quotes_no_tool_traffic_while_short_messages_are_missing(send, rewriter):
    client, worker = Client().ask("Go.").chatter(320), rewriter(budget=16_000)
    texts = [readable(send(client.work(3, lines=100), worker).body) for _ in range(12)]
    assert not any("<anamnesis-files>" in text for text in texts)


def test_a_refusal_arrives_whole_beside_results_that_are_shortened(send):
    client = Client().ask("Go.")
    reason = "\n".join([REFUSAL, *(prose(client.chance, 14) for _ in range(22))])
    client.call(run("make", reason), *(("Read", {}, code(client.chance, 400)) for _ in range(9)))
    assert reason in readable(send(client).body)


def test_many_small_results_in_one_user_message_are_fitted(send):
    client = Client().ask("Go.").say("Reading.")
    results = (f"<tool_response>{code(client.chance, 40)}</tool_response>" for _ in range(20))
    assert not send(client.ask([{"type": "text", "text": text} for text in results])).report.overrun
