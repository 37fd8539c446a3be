-- Starts up to its quota of each group's jobs, by priority and then by id. A job of one of `account_keys` is expected to take its `means`.
-- Returns each started job's id and group, whether any was set aside, and the first group that the claim had no bytes left for.
create or replace function evenkeel._start(
    inout claimer evenkeel._claimer, keys text[], quotas int[], account_keys text[], means real[],
    out ids bigint[], out groups text[], out has_set_aside boolean, out cut_key text
)
language plpgsql as $$
#variable_conflict use_variable
declare
    flow_lanes bytea[];
    flow_ends int[];
    flow_places tid[];
    picks tid[];
    has_conditions boolean;
    screened record;
begin
    if claimer.has_flows then
        select * into flow_lanes, flow_ends, flow_places from evenkeel._next_flows(claimer, keys, quotas);
    end if;
    if flow_lanes is null and claimer.streams[2] is null then
        -- With one lane for each group there is nothing to merge.
        select array_agg(j.ctid), bool_or(j.has_conditions) into picks, has_conditions
        from (select unnest(keys) as key, unnest(quotas) as quota) g, lateral (
            select j.ctid, evenkeel._has_conditions(j.options, j.rescues, j.payload) as has_conditions from evenkeel._ready j
            where j.lane = evenkeel._lane(claimer.streams[1], g.key) order by j.priority desc, j.id limit g.quota for update skip locked
        ) j;
    else
        select array_agg(j.ctid), bool_or(j.has_conditions) into picks, has_conditions
        from unnest(keys, quotas) with ordinality g(key, quota, place), lateral (
            select j.* from (select unnest(claimer.streams || flow_lanes[flow_ends[g.place] + 1:flow_ends[g.place + 1]])) l(lane), lateral (
                select j.ctid, j.priority, j.id, evenkeel._has_conditions(j.options, j.rescues, j.payload) as has_conditions from evenkeel._ready j
                where j.lane = case when length(l.lane) = 8 then evenkeel._lane(l.lane, g.key) else l.lane end
                order by j.priority desc, j.id limit g.quota for update skip locked
            ) j order by j.priority desc, j.id limit g.quota
        ) j;
    end if;
    if has_conditions then
        screened := evenkeel._screen(claimer, picks);
        claimer := screened.claimer;
        select screened.picks, screened.has_set_aside, screened.cut_key into picks, has_set_aside, cut_key;
    end if;

    with taken as (
        delete from evenkeel._ready j where j.ctid = any(picks) returning j.*
    ), started as (
        insert into evenkeel._running (
            claim, started_at, worker_id, call_number, expires_at, queue_id, capped, kinds_hash, expected, attempts_allowed,
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select claimer.claim, claimer.now, claimer.worker_id, claimer.call_number, claimer.now + claimer.lease, claimer.queue_id, claimer.capped,
            claimer.kinds_hash, means[array_position(account_keys, j.group_key)],
            coalesce((j.options -> 'max_attempts')::int, claimer.attempts_allowed[array_position(claimer.kinds, j.kind)]),
            j.id, j.created_at, j.run_at, j.options, j.attempt + 1, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.payload
        from taken j
    )
    select array_agg(j.id), array_agg(j.group_key) into ids, groups from taken j;

    if has_conditions then
        perform evenkeel._lead_sequences(ids), case when flow_places is not null then evenkeel._hold_resources(ids) end;
    end if;
    if flow_places is not null then
        has_set_aside := evenkeel._renew_flows(flow_places, claimer.asleep) or has_set_aside;
        claimer.asleep := '{}';
    end if;
end $$;

-- Whether a job may be unfit to start although its group has room, or counts towards the claim's bytes.
create or replace function evenkeel._has_conditions(options jsonb, rescues int, payload json) returns boolean
language sql stable as $$
    select options ?| '{sequence_key,deadline,uses}' or evenkeel._is_suspect(rescues) or evenkeel._is_large(payload)
$$;

-- Keeps those of the picks that may start. It sets aside those that are past their deadline or not first in their sequence,
-- which enqueue and upkeep keep from being picked nearly always, and a second suspect.
create or replace function evenkeel._screen(inout claimer evenkeel._claimer, inout picks tid[], out cut_key text, out has_set_aside boolean)
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    picked tid[] := picks;
    job record;
    unfit tid[];
    suspects tid[];
    has_suspect boolean := false;
    has_uses boolean := false;
    admitted record;
begin
    picks := '{}';
    for job in
        select j.* from unnest(picked) with ordinality p(place, rank), lateral (
            select j.ctid, j.group_key, j.options ? 'uses' as has_uses, evenkeel._is_suspect(j.rescues) as is_suspect,
                (j.options ->> 'deadline')::timestamptz <= now or (j.options ? 'sequence_key' and j.id <> (
                    select h.job_id from evenkeel._sequence_head(evenkeel._sequence_of(j.queue, j.group_key, j.options)) h)) as is_unfit,
                j.payload, j.options
            from evenkeel._ready j where j.ctid = p.place offset 0
        ) j
        -- In turns, so that a cut falls on all groups alike.
        order by row_number() over (partition by j.group_key order by p.rank), p.rank
    loop
        if claimer.bytes_left <= 0 then
            cut_key := job.group_key;
            exit;
        elsif job.is_unfit then
            unfit := unfit || job.ctid;
        elsif job.is_suspect and (has_suspect or not evenkeel._may_start_suspect(claimer)) then
            suspects := suspects || job.ctid;
        else
            picks := picks || job.ctid;
            claimer.bytes_left := claimer.bytes_left - evenkeel._payload_bytes(job.payload, job.options);
            has_suspect := has_suspect or job.is_suspect;
            has_uses := has_uses or job.has_uses;
        end if;
    end loop;

    has_set_aside := unfit is not null or suspects is not null;
    if unfit is not null then
        -- No claim reads that lane. Upkeep ends those that are past their deadline.
        update evenkeel._ready j set lane = evenkeel._ready_lane(j.queue, j.kind, j.group_key, true, null) where j.ctid = any(unfit);
    end if;
    if suspects is not null then
        perform evenkeel._delay_suspects(suspects);
    end if;
    if has_uses then
        admitted := evenkeel._admit_uses(claimer, picks);
        claimer := admitted.claimer;
        has_set_aside := has_set_aside or admitted.picks <> picks;
        picks := admitted.picks;
        claimer.now := clock_timestamp();
    end if;
end $$;

-- From its first start, a job is first in its sequence whatever its id.
create or replace function evenkeel._lead_sequences(ids bigint[]) returns void
language plpgsql as $$
begin
    -- A plain `s.waiting` would let a plan that was made for an empty table scan the whole key.
    update evenkeel._sequence s set waiting = false
    where s.waiting::int = 1 and s.ctid = any(array(
        select member.place
        from evenkeel._running j, evenkeel._sequence_member(evenkeel._sequence_of(j.queue, j.group_key, j.options), j.id) member
        where j.id = any(ids) and j.options ? 'sequence_key'));
end $$;
