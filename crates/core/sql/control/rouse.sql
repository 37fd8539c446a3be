-- Makes the sleeping lanes of these groups due, or with null those of all groups, because what held them may have changed.
-- The caller holds the queue's lock.
create or replace function evenkeel._rouse(queue text, group_keys text[]) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    queue_id int := (select q.id from evenkeel._queue q where q.name = queue);
    places tid[];
begin
    if group_keys is null then
        places := array(select p.ctid from evenkeel._parked p where p.queue_id = queue_id and p.wake_at > now);
    else
        places := array(
            select (select p.ctid from evenkeel._parked p where p.lane = evenkeel._lane(s.stream, g.key))
            from evenkeel._parked_streams(queue_id) s, unnest(group_keys) g(key));
    end if;
    update evenkeel._parked p set wake_at = now where p.ctid = any(places) and greatest(p.wake_at, now) <> now;
end $$;
