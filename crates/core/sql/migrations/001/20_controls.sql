-- A limit is for a whole queue, for each of its groups, for each group of one tier, or for one group.
create type evenkeel._scope as enum ('queue', 'groups', 'tier', 'group');

-- What code has declared and operators have set. Null means "not set", and 2147483647 handlers or claims "unlimited".
-- A row in which nothing is set is deleted.
create table evenkeel._limit (
    queue_id int not null,
    scope evenkeel._scope not null,
    -- The tier's name or the group's key, and otherwise ''.
    name text collate "C" not null,
    declared boolean not null,
    concurrency int,
    rate evenkeel._rate,
    weight int,
    paused boolean,
    primary key (queue_id, scope, name, declared)
);
create index _limit_controls on evenkeel._limit (queue_id, paused)
    where scope <> 'queue' and (scope = 'tier' or rate is not null or weight is not null or paused);

create table evenkeel._tier_member (
    group_key text collate "C" primary key,
    tier text collate "C" not null
);

-- How much of its burst a group has spent, or under the key '' the whole queue. No row means none.
create table evenkeel._bucket (
    queue_id int not null,
    group_key text collate "C" not null,
    spent float8 not null,
    spent_at timestamptz not null,
    refilled_at timestamptz not null,
    -- When to see whether the row can go. Claims seldom change it, and so write no index entry.
    check_at timestamptz not null,
    primary key (group_key, queue_id)
) with (fillfactor = 50);
create index _bucket_by_time on evenkeel._bucket (check_at);

-- A group starts nothing until the latest of its rows. They are only inserted, so that nobody waits for a claim.
create table evenkeel._snooze (
    queue_id int not null,
    group_key text collate "C" not null,
    until timestamptz not null
);
create index _snooze_by_group on evenkeel._snooze (queue_id, group_key);
create index _snooze_by_time on evenkeel._snooze (until);

-- A lane whose group was found paused, snoozed or throttled. Any of its jobs may have been moved to the parked
-- variant of the lane, which claims reach only through this row. It changes only under the queue's lock.
create table evenkeel._parked (
    lane bytea primary key,
    queue_id int not null,
    stream bytea not null,
    -- '-infinity' once it is awake, and takes its turns again.
    wake_at timestamptz not null,
    group_key text collate "C" not null
);
create index _parked_by_time on evenkeel._parked (queue_id, stream, wake_at, group_key);

-- The unfinished jobs of each sequence. The first in the order of the key is the only one that may start.
create table evenkeel._sequence (
    sequence bytea not null,
    -- False from the job's first start.
    waiting boolean not null,
    job_id bigint not null,
    primary key (sequence, waiting, job_id)
);

create type evenkeel._news as enum ('left_sequence', 'changed_tier', 'joined_sequence');

-- What the next claim of a queue must act on, from those who may not wait for its lock. The most urgent sorts first.
create table evenkeel._note (
    -- '' stands for every queue that has tiers and is not among those `told`.
    queue text collate "C" not null,
    news evenkeel._news not null,
    sequence bytea,
    group_keys text[],
    told text[]
);
create index _note_by_queue on evenkeel._note (queue, news);
