-- Stores a job for each subscriber of a message that is already validated. One snapshot gives all the
-- subscribers, and none is locked, so a publisher and a change of subscriptions never wait for each other.
create or replace function evenkeel._fan_out(
    topic text, group_key text, payload text, run_at timestamptz, options jsonb, notify boolean
) returns table (id bigint, queue text, kind text)
language plpgsql security definer set search_path = pg_catalog, pg_temp as $$
#variable_conflict use_variable
declare
    priority smallint;
begin
    -- One at a time, so that memory holds one copy of the payload however many subscribe.
    for queue, kind, priority in
        select s.queue, s.kind, s.priority from evenkeel._subscription s where s.topic = topic order by s.kind, s.queue
    loop
        id := (evenkeel._insert(
            array[queue], array[kind], array[coalesce(group_key, '')], array[payload], array[priority],
            case when run_at is not null then array[run_at] end, null,
            case when options is not null then array[options] end, notify
        ))[1];
        return next;
    end loop;
end $$;
revoke execute on function evenkeel._fan_out from public;
