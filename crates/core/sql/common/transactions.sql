-- What a transaction needs beside its rows: notifications for workers, a durable commit, and the key of its advisory locks.

-- The channel on which workers listen. What arrives there is only a hint: they also poll.
create or replace function evenkeel._channel() returns text
language sql stable as $$
    select 'evenkeel_' || 'evenkeel._queue'::regclass::oid::text
$$;

-- The setting's name is in two parts, so that it is not rewritten with the schema's.
create or replace function evenkeel._notify(hint text) returns void
language sql as $$
    select case when current_setting('evenkeel' || '.notify', true) is distinct from 'off' then pg_notify(evenkeel._channel(), hint) end
$$;

-- Keeps the rest of the transaction from notifying, after which PostgreSQL could not prepare it.
create or replace function evenkeel._stop_notifying() returns text
language sql as $$
    select set_config('evenkeel' || '.notify', 'off', true)
$$;

-- Tells workers that a job of this queue may be able to start.
create or replace function evenkeel._announce(queue text) returns void
language sql as $$
    select evenkeel._notify(E'ready\t' || queue)
$$;

-- Tells workers of a job that falls due soon, and in how many milliseconds.
create or replace function evenkeel._announce_due(queue text, run_at timestamptz) returns void
language sql as $$
    select evenkeel._notify(concat_ws(
        E'\t', 'due', queue, greatest(ceil(date_part('epoch', run_at - clock_timestamp()) * 1000), 0)::int))
    where run_at < clock_timestamp() + interval '1 minute'
$$;

-- Makes this transaction's commit wait for the disk, and leaves any stronger setting alone.
create or replace function evenkeel._commit_durably() returns text
language sql as $$
    select case when current_setting('synchronous_commit') = 'off'
        then set_config('synchronous_commit', 'on', true) end
$$;

-- The first key of this installation's advisory locks. The second is a queue's id, or -1 for the
-- purge, or -2 for the rescue.
create or replace function evenkeel.lock_class() returns int
language sql stable as $$
    select 'evenkeel._queue'::regclass::oid::int
$$;
