-- Makes each declared schedule what the latest live worker to declare it says. The caller holds the
-- declarers' advisory lock.
create or replace function evenkeel._apply_schedules() returns void
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    -- So that a schedule keeps its place while all its workers are down.
    keep_undeclared constant interval := '7 days';
begin
    perform evenkeel._put_schedule(latest.definition, latest.declarers, now, null)
    from (
        select (array_agg(s.definition order by d.since desc, d.worker_id))[1] as definition,
            array_agg(d.worker_id order by d.since desc, d.worker_id) as declarers
        from evenkeel._declarer d, jsonb_array_elements(d.schedules) s(definition)
        group by s.definition ->> 'group_key', s.definition ->> 'name'
    ) latest;

    update evenkeel._schedule s set declared_by = '{}', due_at = now + keep_undeclared
    where s.declared and s.declared_by <> '{}' and not s.declared_by && array(select d.worker_id from evenkeel._declarer d);

    perform pg_notify(evenkeel._channel(), 'poll');
end $$;
