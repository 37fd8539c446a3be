-- Says which table has each state, and finds a job's row, or a group's rows, in ways that leave the planner only the right index.

-- Every state, as in types/state.rs. Its stage names the table that its jobs are in.
create or replace function evenkeel._states() returns table (state text, stage text, has_run_at boolean)
language sql stable as $$
    values ('scheduled', 'scheduled', true), ('suspended', 'scheduled', false), ('ready', 'ready', true), ('running', 'running', true)
    union all select s.state::text, 'finished', true from unnest(enum_range(null::evenkeel._final_state)) s(state)
$$;

-- The state of a row of _scheduled with these options.
create or replace function evenkeel._scheduled_state(options jsonb) returns text
language sql immutable as $$
    select case when evenkeel._is_suspended(options) then 'suspended' else 'scheduled' end
$$;

-- A job in whatever state. The orders leave the planner only the primary keys, as in _ready_row.
create or replace function evenkeel._job_row(job_id bigint)
returns table (
    state text, queue text, kind text, group_key text, options jsonb, attempt int, rescues int, run_at timestamptz, finished_at timestamptz
)
language sql stable as $$
    (select evenkeel._scheduled_state(j.options), j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, null::timestamptz
        from evenkeel._scheduled j where j.id between job_id and job_id order by j.id limit 1)
    union all (select 'ready', j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, null
        from evenkeel._ready j where j.id between job_id and job_id order by j.id limit 1)
    union all (select 'running', j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, null
        from evenkeel._running j where j.id between job_id and job_id order by j.id limit 1)
    union all (select j.state::text, j.queue, j.kind, j.group_key, j.options, j.attempt, j.rescues, j.run_at, coalesce(j.kept_finished_at, j.finished_at)
        from evenkeel._finished j where j.id between job_id and job_id order by j.id limit 1)
$$;

-- Where the unfinished job with this id is. One statement reads all three tables, so it misses no job that is moving.
create or replace function evenkeel._locate_job(job_id bigint) returns table (
    state text, place tid, created_at timestamptz, run_at timestamptz, attempt int, queue text, options jsonb
)
language sql stable as $$
    select 'ready', j.ctid, j.created_at, j.run_at, j.attempt, j.queue, j.options
    from evenkeel._ready j where j.ctid = (select r.place from evenkeel._ready_row(job_id) r)
    union all
    select 'scheduled', j.ctid, j.created_at, j.run_at, j.attempt, j.queue, j.options
    from evenkeel._scheduled j where j.id = job_id
    union all
    select 'running', j.ctid, j.created_at, j.run_at, j.attempt, j.queue, j.options
    from evenkeel._running j where j.id = job_id
    limit 1
$$;

-- The ready job with this id. The order leaves the planner only the primary key, where `=` would let a plan
-- that was made for an empty table scan another index whole.
create or replace function evenkeel._ready_row(job_id bigint) returns table (place tid, lane bytea, kind text)
language sql stable as $$
    select j.ctid, j.lane, j.kind from evenkeel._ready j where j.id between job_id and job_id order by j.id limit 1
$$;

-- Up to `most` of a group's scheduled and suspended jobs in one queue. The order leaves the planner only the index by group.
create or replace function evenkeel._scheduled_in(queue text, group_key text, most int)
returns table (id bigint, run_at timestamptz, is_suspended boolean, is_failing boolean)
language sql stable as $$
    select j.id, j.run_at, evenkeel._is_suspended(j.options),
        not evenkeel._is_suspended(j.options) and evenkeel._delay_cause(j.options, j.attempt, j.rescues) = 'backoff'
    from evenkeel._scheduled j
    where j.queue = $1 and j.group_key between $2 and $2 and j.group_key <> '' order by j.group_key limit most
$$;
