-- Up to `most` of a group's scheduled and suspended jobs in one queue. The order leaves the planner only the index by group.
create or replace function evenkeel._scheduled_in(queue text, group_key text, most int)
returns table (id bigint, run_at timestamptz, is_suspended boolean, is_failing boolean)
language sql stable as $$
    select j.id, j.run_at, evenkeel._is_suspended(j.options),
        not evenkeel._is_suspended(j.options) and evenkeel._delay_cause(j.options, j.attempt, j.rescues) = 'backoff'
    from evenkeel._scheduled j
    where j.queue = $1 and j.group_key between $2 and $2 and j.group_key <> '' order by j.group_key limit most
$$;
