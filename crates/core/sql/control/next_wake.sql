-- When the next sleeping lane of these streams is due, if ever.
create or replace function evenkeel._next_wake(queue_id int, streams bytea[]) returns timestamptz
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return (
        select nullif(min(first.wake_at), 'infinity') from unnest(streams) s(stream), lateral (
            select p.wake_at from evenkeel._parked p
            where p.queue_id = queue_id and p.stream = s.stream and p.wake_at > '-infinity' order by p.wake_at limit 1
        ) first);
end $$;
