"""The schema, as numbered migrations. A released migration is never edited: add another.

During a rolling upgrade, older workers go on using the store. So a migration only adds tables, and
columns that have a default. One that must do more raises `oldest_reader`, which shuts them out.
"""

from collections.abc import Callable, Sequence

from .database import StoreError

MIGRATIONS = [
    """
    CREATE TABLE views (
        owner TEXT NOT NULL,
        prefix BYTEA NOT NULL,
        shadow INTEGER NOT NULL,
        generation INTEGER NOT NULL,
        length INTEGER NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        frame BYTEA NOT NULL,
        contested INTEGER NOT NULL,
        cut_id BYTEA NOT NULL,
        body BYTEA NOT NULL,
        user_id TEXT NOT NULL,
        key_id TEXT NOT NULL,
        conversation TEXT NOT NULL,
        PRIMARY KEY (owner, prefix, shadow, generation)
    );
    CREATE TABLE cuts (
        owner TEXT NOT NULL,
        id BYTEA NOT NULL,
        body BYTEA NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        user_id TEXT NOT NULL,
        key_id TEXT NOT NULL,
        PRIMARY KEY (owner, id)
    );
    CREATE TABLE requests (
        id TEXT PRIMARY KEY,
        owner TEXT NOT NULL,
        user_id TEXT NOT NULL,
        key_id TEXT NOT NULL,
        conversation TEXT NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        day TEXT NOT NULL,
        model TEXT NOT NULL,
        shadow INTEGER NOT NULL,
        cut INTEGER NOT NULL,
        measured INTEGER NOT NULL,
        tokens_in BIGINT NOT NULL,
        tokens_out BIGINT NOT NULL,
        cost_without DOUBLE PRECISION NOT NULL,
        cost_with DOUBLE PRECISION NOT NULL,
        body BYTEA NOT NULL
    );
    CREATE TABLE captures (
        owner TEXT NOT NULL,
        id BYTEA NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (owner, id)
    );
    CREATE INDEX views_by_time ON views (sent_at);
    CREATE INDEX cuts_by_time ON cuts (sent_at);
    CREATE INDEX requests_by_time ON requests (sent_at);
    CREATE INDEX requests_by_conversation ON requests (conversation);
    CREATE TABLE owners (
        owner TEXT PRIMARY KEY,
        epoch TEXT NOT NULL,
        revision BIGINT NOT NULL,
        erasures BIGINT NOT NULL
    );
    CREATE TABLE entries (
        owner TEXT NOT NULL,
        id BIGINT NOT NULL,
        revision BIGINT NOT NULL,
        project TEXT NOT NULL,
        kind TEXT NOT NULL,
        key TEXT NOT NULL,
        status TEXT NOT NULL,
        pinned INTEGER NOT NULL,
        reinforced INTEGER NOT NULL,
        updated_at DOUBLE PRECISION NOT NULL,
        content BYTEA NOT NULL,
        PRIMARY KEY (owner, id)
    );
    CREATE INDEX entries_by_key ON entries (owner, kind, key);
    CREATE INDEX entries_by_revision ON entries (owner, revision);
    CREATE INDEX entries_pinned ON entries (owner) WHERE pinned = 1
    """,
    """
    CREATE TABLE forgotten (
        owner TEXT NOT NULL,
        trace BYTEA NOT NULL,
        PRIMARY KEY (owner, trace)
    )
    """,
    "ALTER TABLE entries ADD COLUMN by_file INTEGER NOT NULL DEFAULT 0",
    # The rows of `views` now only say that a request was altered, until they expire.
    """
    CREATE TABLE prefixes (
        owner TEXT NOT NULL,
        prefix BYTEA NOT NULL,
        shadow INTEGER NOT NULL,
        generation INTEGER NOT NULL,
        length INTEGER NOT NULL,
        tail INTEGER NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        frame BYTEA NOT NULL,
        contested INTEGER NOT NULL,
        cut_id BYTEA NOT NULL,
        body BYTEA NOT NULL,
        user_id TEXT NOT NULL,
        key_id TEXT NOT NULL,
        conversation TEXT NOT NULL,
        lineage BYTEA NOT NULL,
        rent DOUBLE PRECISION NOT NULL,
        bias BIGINT NOT NULL,
        margin DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (owner, prefix, shadow, generation)
    );
    CREATE INDEX prefixes_by_time ON prefixes (sent_at);
    CREATE INDEX prefixes_by_lineage ON prefixes (owner, lineage);
    CREATE INDEX views_by_length ON views (owner, length);
    ALTER TABLE requests ADD COLUMN answered INTEGER NOT NULL DEFAULT 1;
    ALTER TABLE requests ADD COLUMN trial TEXT NOT NULL DEFAULT '';
    ALTER TABLE requests ADD COLUMN held_out INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE requests ADD COLUMN repeated_reads INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE requests ADD COLUMN spend DOUBLE PRECISION NOT NULL DEFAULT 0;
    ALTER TABLE requests ADD COLUMN passed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE requests ADD COLUMN failed INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE requests ADD COLUMN call_id TEXT NOT NULL DEFAULT '';
    ALTER TABLE requests ADD COLUMN run TEXT NOT NULL DEFAULT '';
    CREATE INDEX requests_by_run ON requests (run) WHERE run <> '';
    CREATE INDEX requests_by_call ON requests (call_id, sent_at);
    DROP INDEX requests_by_conversation;
    CREATE INDEX requests_by_conversation ON requests (conversation, sent_at);
    ALTER TABLE entries ADD COLUMN author TEXT NOT NULL DEFAULT '';
    CREATE TABLE totals (
        owner TEXT NOT NULL,
        user_id TEXT NOT NULL,
        key_id TEXT NOT NULL,
        model TEXT NOT NULL,
        shadow INTEGER NOT NULL,
        day TEXT NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        requests BIGINT NOT NULL,
        cut BIGINT NOT NULL,
        answered BIGINT NOT NULL,
        measured BIGINT NOT NULL,
        passed BIGINT NOT NULL,
        failed BIGINT NOT NULL,
        tokens_in BIGINT NOT NULL,
        tokens_out BIGINT NOT NULL,
        cost_without DOUBLE PRECISION NOT NULL,
        cost_with DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (owner, user_id, key_id, model, shadow, day)
    );
    INSERT INTO totals
    SELECT owner, user_id, key_id, model, shadow, day, max(sent_at), count(*), sum(cut), count(*),
        sum(measured), 0, 0, sum(tokens_in), sum(tokens_out), sum(cost_without), sum(cost_with)
    FROM requests GROUP BY 1, 2, 3, 4, 5, 6;
    CREATE TABLE conversations (
        id TEXT PRIMARY KEY,
        family TEXT NOT NULL DEFAULT '',
        tip TEXT NOT NULL DEFAULT '',
        owner TEXT NOT NULL,
        user_id TEXT NOT NULL,
        key_id TEXT NOT NULL,
        model TEXT NOT NULL,
        shadow INTEGER NOT NULL,
        day TEXT NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        requests BIGINT NOT NULL DEFAULT 0,
        cut BIGINT NOT NULL DEFAULT 0,
        answered BIGINT NOT NULL DEFAULT 0,
        measured BIGINT NOT NULL DEFAULT 0,
        passed BIGINT NOT NULL DEFAULT 0,
        failed BIGINT NOT NULL DEFAULT 0,
        tokens_in BIGINT NOT NULL DEFAULT 0,
        tokens_out BIGINT NOT NULL DEFAULT 0,
        cost_without DOUBLE PRECISION NOT NULL DEFAULT 0,
        cost_with DOUBLE PRECISION NOT NULL DEFAULT 0,
        saved DOUBLE PRECISION NOT NULL DEFAULT 0
    );
    INSERT INTO conversations
    SELECT conversation, '', '', min(owner), min(user_id), min(key_id), min(model), min(shadow),
        max(day), max(sent_at), count(*), sum(cut), count(*), sum(measured), 0, 0, sum(tokens_in),
        sum(tokens_out), sum(cost_without), sum(cost_with), sum(cost_without - cost_with)
    FROM requests GROUP BY 1;
    CREATE INDEX conversations_by_family ON conversations (family, sent_at);
    CREATE INDEX conversations_by_time ON conversations (sent_at);
    CREATE INDEX conversations_by_owner ON conversations (owner, sent_at);
    CREATE INDEX conversations_by_saving ON conversations (saved);
    CREATE TABLE trials (
        owner TEXT NOT NULL,
        trial TEXT NOT NULL,
        held_out INTEGER NOT NULL,
        day TEXT NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL,
        spend DOUBLE PRECISION NOT NULL,
        answered DOUBLE PRECISION NOT NULL,
        repeated_reads DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (owner, trial, held_out)
    );
    CREATE TABLE names (
        kind TEXT NOT NULL,
        id TEXT NOT NULL,
        alias TEXT NOT NULL,
        seen_at DOUBLE PRECISION NOT NULL,
        PRIMARY KEY (kind, id)
    );
    CREATE TABLE purges (
        owner_hash BYTEA NOT NULL,
        is_whole INTEGER NOT NULL,
        sent_at DOUBLE PRECISION NOT NULL
    );
    CREATE TABLE compatibility AS SELECT 4 AS oldest_reader
    """,
]
OLDEST_READER = "SELECT oldest_reader FROM compatibility"


def pending(
    version: int,
    oldest_reader: Callable[[], int],
    name: str,
    migrations: Sequence[str] = MIGRATIONS,
) -> list[str]:
    """The statements that bring a store of this version up to date."""
    if version > len(migrations) and oldest_reader() > len(migrations):
        raise StoreError(
            f"{name} was written by a newer anamnesis-proxy (format {version}; this one reads up to"
            f" {len(migrations)}). Upgrade the package; the store has not been changed"
        )
    return [statement for script in migrations[version:] for statement in script.split(";\n")]
