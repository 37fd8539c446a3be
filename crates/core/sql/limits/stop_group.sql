-- An erasure stops its group with a snooze in every queue, which it renews while it works. So the stop of an erasure that
-- was interrupted ends by itself. A further row of _snooze, for the queue id 0, is the stop as such: a queue that gets its
-- first row copies it, and schedules look for it.

-- Stops the group for a minute, unless it was stopped or renewed in the last 10 s. If that began the stop, returns the
-- ids of the queues, in which a claim may still be under way.
create or replace function evenkeel._stop_group(group_key text) returns int[]
language plpgsql as $$
#variable_conflict use_variable
declare
    stopped_until timestamptz := (select stop.until from evenkeel._group_stop(group_key) stop);
    until timestamptz := clock_timestamp() + interval '1 minute';
    queue_ids int[];
begin
    if stopped_until > until - interval '10 seconds' then
        return '{}';
    end if;
    -- A queue that is being created would neither be seen here, nor see the stop.
    perform pg_advisory_xact_lock('evenkeel._snooze'::regclass::oid::int, 0);
    queue_ids := array(select q.id from evenkeel._queue q where not q.is_resource order by q.id);
    insert into evenkeel._snooze select q.id, group_key, until from unnest(queue_ids || 0) q(id);
    return case when stopped_until is null then queue_ids else '{}' end;
end $$;
call evenkeel._pin_plans('evenkeel._stop_group');

-- One row while the group is stopped.
create or replace function evenkeel._group_stop(group_key text) returns table (until timestamptz)
language sql stable as $$
    select latest.until from (
        -- A plain `max` would invite the index by time.
        select max(s.until) filter (where s.until > statement_timestamp()) from evenkeel._snooze s where s.queue_id = 0 and s.group_key = $1
    ) latest(until)
    where latest.until is not null
$$;

-- Extends every stop to a queue whose row the caller has just created. A resource has none: other groups may use that key.
create or replace function evenkeel._inherit_stops(queue_id int) returns void
language plpgsql as $$
begin
    perform pg_advisory_xact_lock_shared('evenkeel._snooze'::regclass::oid::int, 0);
    insert into evenkeel._snooze select _inherit_stops.queue_id, s.group_key, s.until from evenkeel._snooze s
    where s.queue_id = 0 and not (select q.is_resource from evenkeel._queue q where q.id = _inherit_stops.queue_id);
end $$;

-- Ends the group's stop, and its other snoozes and its holds too. This takes no queue's lock, since it lets nothing start too soon.
-- Lanes that are asleep are for _erase_settings to wake.
create or replace function evenkeel._lift_stop(group_key text) returns void
language plpgsql as $$
#variable_conflict use_variable
begin
    perform pg_advisory_xact_lock('evenkeel._snooze'::regclass::oid::int, 0);
    delete from evenkeel._snooze s
    where s.queue_id = any(array(select q.id from evenkeel._queue q where not q.is_resource order by q.id) || 0) and s.group_key = group_key;
    perform evenkeel._release_holds(group_key, null);
    perform evenkeel._announce(q.name) from evenkeel._queue q where not q.is_resource order by q.id;
end $$;
call evenkeel._pin_plans('evenkeel._lift_stop');
