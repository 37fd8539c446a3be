-- Sets aside the picked jobs that may not start although their group has room.

-- Whether a job may be unfit to start although its group has room, or counts towards the claim's bytes.
create or replace function evenkeel._has_conditions(options jsonb, rescues int, payload json) returns boolean
language sql stable as $$
    select options ?| '{sequence_key,deadline}' or evenkeel._is_suspect(rescues) or evenkeel._is_large(payload)
$$;

-- Keeps those of the picks that may start. It sets aside those that are past their deadline or not first in their sequence,
-- which enqueue and upkeep keep from being picked nearly always, those whose sequence is changing queue, and a second suspect.
create or replace function evenkeel._filter_picks(inout claimer evenkeel._claimer, inout picks tid[], out cut_key text, out has_set_aside boolean)
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    picked tid[] := picks;
    job record;
    unfit tid[];
    suspects tid[];
    has_suspect boolean := false;
    has_moves boolean := exists (select from evenkeel._kind_move);
    moving tid[];
begin
    picks := '{}';
    claimer.bytes_left := coalesce(claimer.bytes_left, evenkeel._batch_bytes());
    for job in
        select j.* from unnest(picked) with ordinality p(place, rank), lateral (
            select j.ctid, j.group_key, evenkeel._is_suspect(j.rescues) as is_suspect,
                (j.options ->> 'deadline')::timestamptz <= now or (j.options ? 'sequence_key' and j.id <> (
                    select h.job_id from evenkeel._sequence_head(evenkeel._sequence_of(j.queue, j.group_key, j.options)) h)) as is_unfit,
                case when has_moves and j.options ? 'sequence_key' then evenkeel._awaits_move(j.queue, j.kind, j.group_key, j.options) end as is_moving,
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
        elsif job.is_moving then
            moving := moving || job.ctid;
        elsif job.is_suspect and (has_suspect or not evenkeel._may_start_suspect(claimer)) then
            suspects := suspects || job.ctid;
        else
            picks := picks || job.ctid;
            claimer.bytes_left := claimer.bytes_left - evenkeel._payload_bytes(job.payload, job.options);
            has_suspect := has_suspect or job.is_suspect;
        end if;
    end loop;

    has_set_aside := unfit is not null or suspects is not null or moving is not null;
    if unfit is not null then
        -- No claim reads that lane. Upkeep ends those that are past their deadline.
        update evenkeel._ready j set lane = evenkeel._ready_lane(j.queue, j.kind, j.group_key, true, null) where j.ctid = any(unfit);
    end if;
    if moving is not null then
        perform evenkeel._await_move(moving);
    end if;
    if suspects is not null then
        perform evenkeel._delay_suspects(suspects);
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

-- A crash takes all of a worker's jobs with it, and does not say which one caused it. So it uses an attempt only of a
-- suspect, which is a job that was rescued twice before, and no worker or fetch has two suspects at once.

-- The index _running_watched repeats this.
create or replace function evenkeel._is_suspect(rescues int) returns boolean
language sql immutable as $$
    select rescues >= 2
$$;

create or replace function evenkeel._may_start_suspect(claimer evenkeel._claimer) returns boolean
language plpgsql as $$
begin
    -- The worker may be claiming from another queue, under another queue's lock.
    if not pg_try_advisory_xact_lock('evenkeel._running'::regclass::oid::int, (claimer.worker_id % 2147483647)::int) then
        return false;
    end if;
    return not exists (
        select from evenkeel._running r
        where evenkeel._is_suspect(r.rescues) and (r.worker_id = claimer.worker_id or r.claim = claimer.claim));
end $$;

-- Moves one queue's ready suspects out of the way of their groups' other jobs. The wait is random, and grows with the time since
-- the last failure, so that few suspects follow each other closely and many do not all return at once.
create or replace function evenkeel._delay_suspects(places tid[]) returns void
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    job record;
    due_at timestamptz;
    first_due_at timestamptz;
begin
    for job in select j.ctid, j.id, j.queue from evenkeel._ready j where j.ctid = any(places) loop
        due_at := now + interval '50 ms' + random() * least(interval '30 seconds', greatest(interval '0', now - (
            select f.failed_at from evenkeel._failure f where f.job_id = job.id order by f.claim desc limit 1)));
        perform evenkeel._make_scheduled(array[job.ctid], due_at);
        first_due_at := least(first_due_at, due_at);
    end loop;
    perform evenkeel._announce_due(job.queue, first_due_at);
end $$;
