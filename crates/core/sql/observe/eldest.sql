-- A queue's jobs among the ready ones with the lowest ids. Where there are too many to read, the oldest are most likely these.
create or replace function evenkeel._eldest(queue text, most int) returns table (group_key text, run_at timestamptz)
language sql stable as $$
    select j.group_key, j.run_at from (select j.queue, j.group_key, j.run_at from evenkeel._ready j order by j.id limit most) j
    where j.queue = $1
$$;
