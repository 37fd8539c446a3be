-- The job that last took each unique key. Whether it still holds the key is judged by the next enqueue, so claims,
-- retries and rescues never touch this table, and never wait for a producer.
create table evenkeel._unique (
    -- _scoped_key(kind, group_key, unique_key)
    key bytea primary key,
    job_id bigint not null,
    -- 'started', 'finished', or 'time' for a key that is held until check_at whatever becomes of its job.
    held_until text not null,
    -- When the purge next asks whether the row is still needed.
    check_at timestamptz not null
);
create index _unique_by_time on evenkeel._unique (check_at);

-- The unfinished jobs that have a deadline. It spares every other job an index on _ready.
create table evenkeel._deadline (
    job_id bigint primary key,
    -- The deadline, or a later time if the job was running or locked then.
    check_at timestamptz not null
);
create index _deadline_by_time on evenkeel._deadline (check_at);
