-- Changes jobs that are waiting.

-- Changes a waiting job, and returns whether there was one. It keeps its id, its keys and its place in its sequence.
create or replace function evenkeel.edit(
    id bigint, priority int default null, run_at timestamptz default null, payload jsonb default null, queue text default null
) returns boolean
language plpgsql as $$
begin
    perform evenkeel._raise_fault('edit a job', coalesce(
        case
            when id is null then 'the id is null'
            when num_nonnulls(priority, run_at, payload, queue) = 0 then 'name a priority, a time, a payload or a queue'
            when priority not between -32768 and 32767 then format('the priority is %s, and must be from -32768 to 32767', priority)
            when run_at >= '10000-01-01 00:00+00' then 'run_at is after the year 9999'
        end,
        case when queue is not null then evenkeel._name_fault('queue', queue) end,
        case when payload is not null then evenkeel._json_fault('payload', payload, payload::text, 1048576) end));
    return (evenkeel._change_one('edit', id, jsonb_strip_nulls(
        jsonb_build_object('priority', priority, 'run_at', run_at, 'payload', payload::text, 'queue', queue)))).changed;
end $$;

-- Edits those of these jobs that wait, and returns the ids of all that it has changed. The caller has locked their rows.
-- `edit` may have a `priority`, a `run_at` or `delay_seconds`, the text of a `payload`, and a `queue`. A job whose state has no time takes none.
-- A sequence goes to the queue whole. If one of its jobs runs or is locked, all stay as they are.
create or replace function evenkeel._edit_jobs(job_ids bigint[], edit jsonb) returns bigint[]
language plpgsql as $$
#variable_conflict use_variable
declare
    to_queue text := edit ->> 'queue';
    companions bigint[] := '{}';
    sequence record;
begin
    job_ids := array(
        select named.id from unnest(job_ids) named(id), evenkeel._job_row(named.id) j
        where j.state = any(array(
            select s.state from evenkeel._states() s where s.stage in ('ready', 'scheduled') and (s.has_run_at or not edit ?| '{run_at,delay_seconds}'))));
    for sequence in
        select evenkeel._sequence_of(j.queue, j.group_key, j.options) as id, array_agg(named.id) as named_ids, array_agg(distinct j.kind) as kinds
        from unnest(job_ids) named(id), evenkeel._job_row(named.id) j where j.queue <> to_queue and j.options ? 'sequence_key' group by 1
    loop
        declare
            members bigint[] := evenkeel._lock_sequence(sequence.id, sequence.kinds, to_queue);
        begin
            if members is null then
                job_ids := array(select unnest(job_ids) except select unnest(sequence.named_ids));
            else
                companions := companions || array(select unnest(members) except select unnest(sequence.named_ids));
            end if;
        end;
    end loop;
    perform evenkeel._apply_edit(companions, jsonb_build_object('queue', to_queue)) where companions <> '{}';
    perform evenkeel._apply_edit(job_ids, edit);
    return job_ids || companions;
end $$;

-- Locks all jobs of a sequence that is to follow some of these kinds to another queue. Returns their ids, or null if one runs or is locked.
create or replace function evenkeel._lock_sequence(sequence bytea, kinds text[], to_queue text) returns bigint[]
language plpgsql as $$
#variable_conflict use_variable
declare
    members bigint[] := array(select s.job_id from evenkeel._sequence s where s.sequence = sequence);
begin
    perform evenkeel._raise_fault('move a job', format(
        'job %s of its sequence would go along, and no worker has declared its kind %s in the queue %s', member.id, to_json(j.kind), to_json(to_queue)))
    from unnest(members) member(id), evenkeel._job_row(member.id) j
    where j.kind <> all(kinds) and exists (select from evenkeel._kind k where k.queue = j.queue and k.kind = j.kind offset 0)
        and not exists (select from evenkeel._kind k where k.queue = to_queue and k.kind = j.kind offset 0);

    -- The lock on a running job would hold up its worker's reports, so it is not taken in vain.
    if exists (select from evenkeel._running r where r.id = any(members)) or cardinality(evenkeel._try_lock_jobs(members)) < cardinality(members) then
        return null;
    end if;
    return case when not exists (select from evenkeel._running r where r.id = any(members)) then members end;
end $$;

-- Applies an edit to exactly these jobs, which the caller has locked. Each waits, or is dead and holds up its sequence.
create or replace function evenkeel._apply_edit(job_ids bigint[], edit jsonb) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    to_queue text := edit ->> 'queue';
    due_at timestamptz := coalesce((edit ->> 'run_at')::timestamptz, now + make_interval(secs => (edit -> 'delay_seconds')::float8));
    job evenkeel._scheduled;
    due bigint[];
begin
    if to_queue is not null then
        perform evenkeel._change_sequences_queue(job_ids, to_queue);
        update evenkeel._finished j set queue = to_queue where j.id = any(job_ids);
    end if;
    perform evenkeel._make_scheduled(array(select r.place from unnest(job_ids) named(id), evenkeel._ready_row(named.id) r), null);

    if edit ? 'payload' then
        for job in select * from evenkeel._scheduled j where j.id = any(job_ids) loop
            job := evenkeel._replace_payload(job, edit ->> 'payload');
            update evenkeel._scheduled j set payload = job.payload, options = nullif(job.options, '{}') where j.id = job.id;
        end loop;
    end if;
    with edited as (
        update evenkeel._scheduled j set
            priority = coalesce((edit -> 'priority')::smallint, j.priority), queue = coalesce(to_queue, j.queue),
            run_at = case when due_at > now then due_at when due_at <= now then least(j.run_at, now) else j.run_at end,
            options = case when due_at > now then coalesce(j.options, '{}') || '{"delay_cause": "delay"}' else j.options end
        where j.id = any(job_ids) returning j.id, j.queue, j.run_at
    ), announced as materialized (
        select evenkeel._announce_due(j.queue, min(j.run_at)) from edited j where j.run_at > now and j.run_at < evenkeel._never() group by j.queue
    )
    select array(select j.id from edited j where j.run_at <= now) into due from (select count(*) from announced) announcing;
    perform evenkeel._make_ready(due);
end $$;

-- Makes these jobs members of their sequences in another queue, as started or waiting as they were, and has both queues look at those.
create or replace function evenkeel._change_sequences_queue(job_ids bigint[], to_queue text) returns void
language sql as $$
    with moving as materialized (
        select j.queue, s.old, s.new, member.place from unnest(job_ids) named(id), evenkeel._job_row(named.id) j,
            lateral (select evenkeel._sequence_of(j.queue, j.group_key, j.options), evenkeel._sequence_of(to_queue, j.group_key, j.options) offset 0) s(old, new),
            evenkeel._sequence_member(s.old, named.id) member
        where j.queue <> to_queue and j.options ? 'sequence_key'
    ), moved as (
        update evenkeel._sequence s set sequence = m.new from moving m where s.ctid = any(array[m.place])
    )
    insert into evenkeel._note (queue, news, sequence)
    select m.queue, 'left_sequence'::evenkeel._news, m.old from moving m union select to_queue, 'joined_sequence', m.new from moving m
$$;
