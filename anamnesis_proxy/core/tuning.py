"""Every share and weight of the core, in one place.

    Rewriter(settings, Tuning(macro_anchor=0))

A *share* is of the room that the history has. Sizes are in tokens. A weight of 0 switches its part
of the score off. docs/figures.md says what each part is worth.
"""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Tuning:
    # When to cut.
    first_cut: int = 64_000
    """Without a budget, a shorter history is cut only for the model's window."""
    least_drop: int = 10_000
    """A cut by choice leaves out at least this."""
    least_drop_at_pause: int = 3_000
    """The same at a pause: when the person has just spoken, or the cache has expired."""
    rent_multiple: float = 5.0
    """A cut is bought once the rent paid on what it drops reaches its price this many times."""
    rent_multiple_at_pause: float = 0.25
    """The same at a pause."""
    long_wait: int = 30
    """Where reads are cheap that takes long. So once is enough, after this many calls' rent."""
    slack: float = 0.045
    """How much dearer than no proxy a conversation may get. The promise is 5%; counts differ."""
    traffic_kept: float = 0.03
    """The share of old tool traffic that a digest is expected to keep."""

    # What stays whole at a cut.
    tool_turns: int = 3
    """The latest replies with tool calls. Under a budget they stay only if they fit the share."""
    tool_turns_share: float = 0.1
    """The most that those take under a budget."""
    recent_share: float = 0.04
    """Further recent turns."""
    last_few_share: float = 0.25
    """The two exchanges before the newest message, and the turns that a client may yet change."""
    plain_share: float = 0.45
    """Recent turns, when there is no index to make a digest from."""
    tool_search_share: float = 0.1
    """The turns that loaded deferred tools."""
    attachment_share: float = 0.15
    """The person's pictures and documents, newest first."""
    headroom_share: float = 0.2
    """What a cut leaves free at least, so that the next few calls fit."""
    talk_share: float = 0.95
    """How much of the window a cut that keeps all talk may fill."""

    # The digest.
    ample_room: int = 32_000
    """Beyond this, more room adds a quarter as much to the digest."""
    least_digest_share: float = 0.1
    """What it gets beside the person's words, even if a large result is shortened for that."""
    short_message: int = 400
    """A person's message up to this size is kept whole before anything else."""
    person_share: float = 0.45
    """The most that their short messages take; and apart from those, the opening request."""
    standing_share: float = 0.2
    """Their long messages, rules files, plans and skills, before all else that is left."""
    account_share: float = 0.36
    """All of the account, unless the person's words and the standing text need more."""
    least_account: int = 5_500
    """What the account gets of a small room, up to half of it."""
    ample_account: int = 16_000
    """Without a budget: remarks, reports and the record, beside all the talk."""
    default_room: int = 56_000
    """Without a budget, the files and excerpts take their shares of this."""
    refill: float = 0.8
    """How full an account is made, so that the next cuts can add to it and leave it cached."""
    worth_keeping: float = 0.1
    """The least salience that earns a place in the account, however much room there is."""
    names_share: float = 0.14
    """The list of files, with the names in them."""
    excerpt_share: float = 0.14
    """Old edits and reads, for an agent that edits from memory."""

    # Recall.
    question_room: int = 5_000
    """A room this small is all spent on the question at hand, so each question is a cut."""
    called_for: float = 0.7
    """The intensity at which a question brings a span back."""
    question_recall: int = 700
    """The most that it brings back so."""
    short_question: int = 100
    """A question up to this size also brings back talk that matches less well."""
    talk_called_for: float = 0.4
    """The intensity that such talk needs."""
    talk_recall: int = 1_800
    """The most that such talk takes."""
    question_share: float = 0.2
    """The same, as a share."""
    edit_recall: int = 4_000
    """For a model that has just edited from an old read, and so is likely to do it again."""
    small_model_room: int = 16_000
    """Up to this room, the best match stands again by the question, where a small model sees it."""
    best_match: float = 0.6
    """The intensity that it needs."""
    best_match_share: float = 0.12
    """The most that it takes."""

    # Salience: how likely a span is to be needed again, before anything else is known of it.
    request: float = 3.0
    """The person's words."""
    rule: float = 30.0
    """A line that reads as a lasting rule, or starts with PIN:."""
    instruction: float = 3.0
    """A rules file, or a later system message."""
    plan: float = 2.0
    """A plan that the person approved."""
    skill: float = 0.4
    """A skill's instructions."""
    attachment: float = 0.4
    """A document that the person attached."""
    reply: float = 1.0
    """The model's reply to the person."""
    remark: float = 0.8
    """What the model says between calls."""
    announcement: float = 0.08
    """A remark that only says what comes next."""
    finding: float = 2.0
    """Multiplies that of a paragraph that gives a cause, a result or a decision."""
    answered: float = 2.5
    """Multiplies that of a question and its options, if the person answered in a few words."""
    report: float = 0.4
    """A subagent's report."""
    fetched: float = 0.15
    """An issue, a page or a document that a tool brought."""
    pointed_at: float = 4.0
    """Multiplies that, if the person named it."""
    code: float = 0.3
    """Multiplies that of code in prose: the model can read it again in the file."""
    deed: float = 1.5
    """The record of a call that may have changed something outside a file."""
    check: float = 0.8
    """The record of a test, a build or a linter."""
    edit: float = 0.3
    """The record of an edit."""
    depth: int = 500
    """This far into a long text, a paragraph has half the salience of the first."""
    written_file: float = 0.2
    """Text that the model wrote into a file."""
    read_file: float = 0.05
    """Text that it read from one."""
    other_output: float = 0.002
    """Any other output of a tool."""

    # The score. `attention/scorer.py` has the formula.
    words: float = 1.5
    """The match to a question by its words."""
    meaning: float = 0.7
    """The match to it by embeddings."""
    neighbours: float = 1.0
    """What a span gains from the match of those beside it."""
    named_subject: float = 1.1
    """What it gains if the question names its file or its speaker."""
    substance: float = 1.0
    """How much spans with rare or new terms are favoured."""
    micro_rate: float = 0.35
    """How far each turn moves the micro anchor, which follows the topic of the moment."""
    macro_rate: float = 0.03
    """The same for the macro anchor, which follows the whole conversation."""
    micro_share: float = 0.6
    """The micro anchor's part of the two."""
    micro_anchor: float = 1.0
    """The match to the micro anchor."""
    macro_anchor: float = 1.0
    """The match to the macro anchor."""
    mentions: float = 2.0
    """Recent mentions of a span's file."""
    backdrop: float = 0.0005
    """What presence counts beside the match to a question."""
    decay_rate: float = 0.3
    """Presence falls as (1 + decay_rate × turns) to the power of a fade."""
    traffic_fade: float = 0.6
    """The fade of tool traffic."""
    talk_fade: float = 0.05
    """The same for talk."""
