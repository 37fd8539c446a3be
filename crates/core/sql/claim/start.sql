-- Starts up to its quota of each group's jobs, by priority and then by id. A job of one of `account_keys` is expected to take its `means`.
-- Returns each started job's id and group, the groups that have run dry, and the first group that the claim had no bytes left for.
create or replace function evenkeel._start(
    inout claimer evenkeel._claimer, keys text[], quotas int[], account_keys text[], means real[],
    out ids bigint[], out groups text[], out dry_keys text[], out cut_key text, out has_moved boolean
)
language plpgsql as $$
#variable_conflict use_variable
declare
    flows evenkeel._flow[];
    flow_places tid[];
    picks tid[];
    unfinished text[];
    has_conditions boolean;
    has_flows boolean;
    screened record;
    now timestamptz;
begin
    has_moved := false;
    if coalesce(keys, '{}') = '{}' then
        return;
    end if;
    loop
        if claimer.has_flows then
            select * into flows, flow_places from evenkeel._next_flows(claimer, keys, quotas);
        end if;
        -- One job more than the quota tells whether the group runs dry.
        select array_agg(j.ctid) filter (where j.rank <= j.quota), array_agg(j.key) filter (where j.rank = j.quota + 1),
            bool_or(j.has_conditions) filter (where j.rank <= j.quota), claimer.has_flows or evenkeel._has_flows(claimer.streams)
        into picks, unfinished, has_conditions, has_flows
        from (
            select j.*, g.key, g.quota, row_number() over (partition by g.place order by j.priority desc, j.id) as rank
            from unnest(keys, quotas) with ordinality g(key, quota, place), lateral (
                select evenkeel._lane(unnest(claimer.streams), g.key)
                union all select distinct f.lane from unnest(flows) f where flows is not null and f.group_key = g.key
            ) l(lane), lateral (
                select j.ctid, j.priority, j.id, evenkeel._has_conditions(j) as has_conditions from evenkeel._ready j
                where j.lane = l.lane
                    and (not claimer.is_contended or exists (select from evenkeel._ready free where free.ctid = j.ctid for update skip locked))
                order by j.priority desc, j.id limit g.quota + 1
            ) j
        ) j;
        exit when has_flows = claimer.has_flows;
        claimer.has_flows := true;
    end loop;

    if has_conditions then
        screened := evenkeel._screen(claimer, picks);
        select screened.has_moved, screened.cut_key into has_moved, cut_key;
        claimer := screened.claimer;
        picks := screened.picks;
    end if;

    now := clock_timestamp();
    with taken as (
        delete from evenkeel._ready j where j.ctid = any(array(select j.ctid from evenkeel._ready j where j.ctid = any(picks) for update skip locked))
        returning j.*
    ), started as (
        insert into evenkeel._running (
            claim, started_at, worker_id, call_number, expires_at, queue_id, capped, kinds_hash, expected, attempts_allowed,
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select claimer.claim, now, claimer.worker_id, claimer.call_number, now + claimer.lease, claimer.queue_id, claimer.capped,
            claimer.kinds_hash, means[array_position(account_keys, j.group_key)],
            coalesce((j.options -> 'max_attempts')::int, claimer.attempts_allowed[array_position(claimer.kinds, j.kind)]),
            j.id, j.created_at, j.run_at, j.options, j.attempt + 1, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.payload
        from taken j
    )
    select array_agg(j.id), array_agg(j.group_key) into ids, groups from taken j;

    -- Someone has locked a job. Later picks look past such jobs, and so cannot tell that a group is dry.
    if coalesce(cardinality(ids), 0) < cardinality(picks) and not claimer.is_contended then
        select true, true into claimer.is_contended, has_moved;
    end if;
    if has_conditions and ids is not null then
        perform evenkeel._hold_resources(ids) where flows is not null;
        perform evenkeel._lead_sequences(ids);
    end if;
    if flows is not null then
        perform evenkeel._renew_flows(flow_places, claimer.asleep);
        claimer.asleep := '{}';
    end if;
    if coalesce(cardinality(unfinished), 0) < cardinality(keys) or claimer.has_flows then
        dry_keys := case
            when claimer.is_contended or cut_key is not null then null
            when unfinished is null and not claimer.has_flows then keys
            else nullif(array(
                select g.key from (select unnest(keys) except select unnest(unfinished)) g(key)
                where not claimer.has_flows or not exists (select from evenkeel._next_flows(claimer, array[g.key], '{0}') f where f.flows is not null)
            ), '{}')
        end;
    end if;
    has_moved := has_moved or ids is not null or dry_keys is not null or (flows is not null and not claimer.is_contended);
end $$;

-- Whether a job may be unfit to start although its group has room, or counts towards the claim's bytes.
create or replace function evenkeel._has_conditions(job evenkeel._ready) returns boolean
language sql stable as $$
    select job.options ?| '{sequence_key,deadline,uses}' or evenkeel._is_suspect(job.rescues) or pg_column_size(job.payload) > 500
$$;

-- Locks the picks, and keeps those that may start. It sets aside those that are past their deadline or not first in their sequence,
-- which enqueue and upkeep keep from being picked nearly always, and a second suspect.
create or replace function evenkeel._screen(inout claimer evenkeel._claimer, inout picks tid[], out cut_key text, out has_moved boolean)
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    picked tid[] := picks;
    locked int := 0;
    job record;
    unfit tid[];
    suspects tid[];
    has_suspect boolean := false;
    has_uses boolean := false;
    admitted record;
begin
    picks := '{}';
    for job in
        select j.* from unnest(picked) p(place), lateral (
            select j.ctid, j.group_key, j.options ? 'uses' as has_uses, evenkeel._is_suspect(j.rescues) as is_suspect,
                (j.options ->> 'deadline')::timestamptz <= now or (j.options ? 'sequence_key' and j.id <> (
                    select h.job_id from evenkeel._sequence_head(evenkeel._sequence_of(j.queue, j.group_key, j.options)) h)) as is_unfit,
                j.payload
            from evenkeel._ready j where j.ctid = p.place for update skip locked
        ) j
    loop
        locked := locked + 1;
        if claimer.bytes_left <= 0 then
            cut_key := job.group_key;
            exit;
        elsif job.is_unfit then
            unfit := unfit || job.ctid;
        elsif job.is_suspect and (has_suspect or not evenkeel._may_start_suspect(claimer)) then
            suspects := suspects || job.ctid;
        else
            picks := picks || job.ctid;
            claimer.bytes_left := claimer.bytes_left - evenkeel._payload_bytes(job.payload);
            has_suspect := has_suspect or job.is_suspect;
            has_uses := has_uses or job.has_uses;
        end if;
    end loop;

    has_moved := unfit is not null or suspects is not null;
    if cut_key is null and locked < cardinality(picked) and not claimer.is_contended then
        select true, true into claimer.is_contended, has_moved;
    end if;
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
        picks := admitted.picks;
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
