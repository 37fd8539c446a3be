-- The first key of this installation's advisory locks. The second is a queue's id, or -1 for the
-- purge, or -2 for the rescue.
create or replace function evenkeel.lock_class() returns int
language sql stable as $$
    select 'evenkeel._queue'::regclass::oid::int
$$;
