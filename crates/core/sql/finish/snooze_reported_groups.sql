-- Snoozes the groups that these reports ask to, under their queues' locks. A claim under way would otherwise miss the snooze,
-- and yet see the job that is ready again and the slot that it freed.
-- If a queue stays busy beyond a claim's own short wait, the snooze is recorded without its lock.
-- Recording a report may wait for its job's row, which must not happen under a queue's lock. So a worker commits first.
create or replace function evenkeel._snooze_reported_groups(ids bigint[], claims bigint[], endings text[], delays float8[])
returns void
language plpgsql as $$
declare
    snoozes evenkeel._snooze[] := array(
        select (r.queue_id, r.group_key, clock_timestamp() + make_interval(secs => e.delay))::evenkeel._snooze
        from unnest(ids, claims, endings, delays) e(id, claim, ending, delay), evenkeel._running r
        where e.ending = 'snoozed_group' and r.id = any(array[e.id]) and r.claim = e.claim and r.group_key <> '');
begin
    perform evenkeel._lock_queue(q.id) from unnest(array(select distinct s.queue_id from unnest(snoozes) s order by 1)) q(id);
    insert into evenkeel._snooze select * from unnest(snoozes);
end $$;
call evenkeel._pin_plans('evenkeel._snooze_reported_groups');
