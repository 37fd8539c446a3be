-- Decides whether a job whose attempt did not plainly succeed runs again or ends, and returns it to waiting if it runs again.

-- Decides what becomes of each job whose attempt did not plainly succeed. The caller has locked their rows. The endings:
--   failed, gave_up         use the attempt and record the error
--   lost                    the lease ran out. That is recorded, and uses the attempt of a suspect, or a job's only one
--   snoozed, interrupted    give the attempt back
--   batch_failed            the same, after a panic or a timeout of its batch. That is recorded. After this or `lost`, it runs alone
--   forgotten               the same, after the database has lost the attempt's result
--   snoozed_group           the same, but the job is ready at once: _record_snoozes has made its group wait
--   snoozed_resource        the same for its keys of a resource, whose name comes in place of an error
--   suspended               the job waits as workflow/suspend_and_wake.sql says. The names of its waits come in place of an error
--   output_omitted          the job succeeds, and the error says why it has no output
-- Whatever the ending, a job that its handler's transaction has completed succeeds. One that runs at most once is
-- dead, unless it was interrupted: its worker reports that only if it never started.
create or replace function evenkeel._decide_outcomes(ids bigint[], claims bigint[], endings text[], errors text[], delays float8[])
returns int
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    decided record;
begin
    with ended as materialized (
        select r.*, e.ending, case when e.ending not in ('snoozed_resource', 'suspended') then e.error end as error,
            case when e.ending = 'suspended' then coalesce(r.options, '{}') || jsonb_build_object('waits', e.error::jsonb)
                when e.ending in ('batch_failed', 'lost') and r.batch is not null then coalesce(r.options, '{}') || '{"alone": true}'
                when e.ending in ('snoozed', 'snoozed_group', 'snoozed_resource') then coalesce(r.options, '{}')
                    || jsonb_build_object('snoozes', coalesce((r.options -> 'snoozes')::bigint, 0) + 1, 'delay_cause', 'snooze')
                else r.options - 'delay_cause' end as next_options,
            -- Failures count since the last step that was stored.
            case when r.attempt > 1 and evenkeel._has_stepped(r.id, r.claim) then 1 else r.attempt end as counted_attempt,
            case when e.ending = 'snoozed_resource' or (e.ending = 'snoozed_group' and r.group_key <> '') then 0 else e.delay end as delay,
            e.ending <> 'interrupted' and evenkeel._runs_at_most_once(r.worker_id, r.queue, r.kind) as is_spent
        from unnest(ids, claims, endings, errors, delays) e(id, claim, ending, error, delay), evenkeel._running r
        -- A plain `=` would let a plan that was made for an empty table scan all of it.
        where e.ending <> 'succeeded' and r.id = any(array[e.id]) and r.claim = e.claim
    ), examined as (
        select j.*, c.job_id is not null as is_completed, c.output as completed_output,
            c.job_id is null and j.ending = 'output_omitted' as lacks_output,
            c.job_id is null and j.ending <> 'output_omitted' and (j.is_spent or j.ending in ('failed', 'gave_up')
                or (j.ending = 'lost' and (evenkeel._is_suspect(j.rescues) or j.attempts_allowed = 1))) as is_failure
        from ended j left join lateral (
            select * from evenkeel._completion c where c.job_id = j.id and c.claim = j.claim limit 1
        ) c on true
    ), judged as (
        select j.*, j.counted_attempt - (not j.is_failure)::int as attempts_used, j.rescues + (j.ending = 'lost')::int as rescued,
            case
                when j.is_completed or j.lacks_output then 'succeeded'
                when j.cancelling then 'cancelled'
                when j.ending = 'gave_up' or j.is_spent or (j.is_failure and j.counted_attempt >= j.attempts_allowed) then 'dead'
            end as final_state,
            case when j.ending = 'suspended' then evenkeel._never() else now + make_interval(secs => coalesce(j.delay, case
                when j.ending = 'failed' then evenkeel._backoff(j.counted_attempt)
                -- A job that keeps being lost may be what kills its process. The jitter spreads out the suspects.
                when j.ending = 'lost' and j.rescues > 0 then evenkeel._backoff(j.rescues + 1)
                else 0
            end)) end as next_run_at
        from examined j
    ), completions as (
        delete from evenkeel._completion c where c.job_id = any(array(select j.id from judged j where j.is_completed))
    ), failures as (
        insert into evenkeel._failure (job_id, claim, failed_at, attempt, error, error_hash)
        select j.id, j.claim, now, j.counted_attempt,
            case when not e.is_long then told.error end, case when e.is_long then evenkeel._store_error(told.error) end
        from judged j, lateral (
            select case
                when j.is_spent and j.ending <> 'gave_up'
                then coalesce(j.error, 'the job was snoozed') || ' (it runs at most once, and so is not started again)'
                when not j.is_failure then j.error || ' (no attempt was used)'
                else j.error
            end as error
        ) told, lateral (select octet_length(told.error) > 256 as is_long) e
        where j.is_failure or (j.ending in ('lost', 'batch_failed') and not j.is_completed)
    ), amended as (
        update evenkeel._running r
        set attempt = j.counted_attempt, rescues = j.rescued,
            options = case when j.lacks_output then coalesce(j.options, '{}') || jsonb_build_object('output_error', j.error) else j.options end
        from judged j
        where r.id = any(array[j.id]) and j.final_state is not null and (j.counted_attempt <> j.attempt or j.rescued <> j.rescues or j.lacks_output)
    ), returned as (
        delete from evenkeel._running r where r.id = any(array(select j.id from judged j where j.final_state is null))
    ), ready as (
        insert into evenkeel._ready (
            lane, id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select evenkeel._ready_lane(j.queue, j.kind, j.group_key, false, j.options),
            j.id, j.created_at, now, j.next_options, j.attempts_used, j.rescued, j.priority,
            j.queue, j.kind, j.group_key, j.payload
        from judged j where j.final_state is null and j.next_run_at <= now
    ), scheduled as (
        insert into evenkeel._scheduled (
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select j.id, j.created_at, j.next_run_at, j.next_options, j.attempts_used, j.rescued, j.priority,
            j.queue, j.kind, j.group_key, j.payload
        from judged j where j.final_state is null and j.next_run_at > now
    ), announced as materialized (
        select count(*) as jobs,
            case when bool_or(j.next_run_at <= now or j.ending = 'lost') then evenkeel._announce(j.queue) end,
            evenkeel._announce_due(j.queue, min(j.next_run_at) filter (where j.final_state is null and j.next_run_at > now))
        from judged j group by j.queue
    )
    select (select coalesce(sum(a.jobs), 0) from announced a) as jobs,
        array(select j.id from judged j where j.final_state is null and j.ending = 'suspended') as suspended_ids,
        array_agg(j.id) as ids, array_agg(j.claim) as claims, array_agg(j.final_state) as states, array_agg(j.completed_output::text) as outputs
    into decided from (select * from judged j where j.final_state is not null order by j.id) j;

    if decided.suspended_ids <> '{}' then
        perform evenkeel._begin_suspensions(decided.suspended_ids);
    end if;
    if decided.ids is not null then
        perform evenkeel._end_running(decided.ids, decided.claims, decided.states, decided.outputs, null, null, now, are_freed => true);
    end if;
    return decided.jobs;
end $$;

-- Tells a worker which of its reports have left their jobs dead or cancelled, as states by claim and then by id. It reads the tables, so
-- that a call that is repeated after a lost reply gets the same answer. A job that is gone was deleted while it ran, which cancels it.
create or replace function evenkeel._read_final_states(ids bigint[], claims bigint[], endings text[]) returns json
language plpgsql as $$
begin
    return (
        select json_object_agg(c.claim, c.states) from (
            select e.claim, json_object_agg(e.id, coalesce(j.state, 'cancelled')) as states
            from unnest(ids, claims, endings) e(id, claim, ending) left join lateral (
                select j.state from evenkeel._job_row(e.id) j where e.ending <> 'succeeded' limit 1
            ) j on true
            where e.ending <> 'succeeded' and (j.state is null or j.state = 'cancelled' or (j.state = 'dead' and e.claim = (
                select f.claim from evenkeel._failure f where f.job_id = e.id order by f.claim desc limit 1)))
            group by e.claim
        ) c);
end $$;

-- Seconds to wait after this many failures: doubling from 1 s up to an hour, less up to half at random.
create or replace function evenkeel._backoff(failures int) returns float8
language sql as $$
    select least(2 ^ least(failures - 1, 12), 3600) * (1 - random() / 2)
$$;

-- Whether a running job may never start again. The worker that claimed it decides, and for a fetched job the
-- latest declaration. A worker's row outlives its jobs.
create or replace function evenkeel._runs_at_most_once(worker_id bigint, queue text, kind text) returns boolean
language plpgsql stable as $$
#variable_conflict use_variable
begin
    if worker_id is null then
        return exists (select from evenkeel._kind k where k.queue = queue and k.kind = kind and k.at_most_once);
    end if;
    return exists (select from evenkeel._worker w where w.id = worker_id and kind = any(w.at_most_once_kinds));
end $$;
