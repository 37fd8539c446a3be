-- Moves kinds of jobs from one queue to another, and removes a queue that nothing uses.
--
-- A kind that has moved has a row in _kind_move, by which new jobs go to its new queue at once, and stored ones in batches.
-- Meanwhile a sequence may be in both queues. So none of its jobs starts in the old queue, and none in the new while the old has one.

-- Has these kinds' jobs and schedules go from one queue to another, from now on. A move to the same queue ends that.
create or replace function evenkeel.move_kinds(kinds text[], from_queue text, to_queue text) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    moving text[] := kinds || array(select m.kind from evenkeel._kind_move m where m.queue = from_queue);
begin
    perform evenkeel._raise_fault('move kinds', coalesce(
        evenkeel._name_fault('queue', from_queue), evenkeel._name_fault('queue', to_queue),
        case when coalesce(cardinality(kinds), 0) = 0 then 'no kind is named' end, (select min(evenkeel._name_fault('kind', k.name)) from unnest(kinds) k(name))));
    perform evenkeel._raise_fault('move kinds', format('the queue %s has never been known to have the kind %s', to_json(from_queue), to_json(named.kind)))
    from unnest(kinds) named(kind)
    where not exists (
        select from evenkeel._kind k where k.queue = from_queue and k.kind = named.kind
        union all select from evenkeel._kind_move m where from_queue in (m.queue, m.to_queue) and m.kind = named.kind
        union all select from evenkeel._schedule s where s.queue = from_queue and s.kind = named.kind
        union all select from evenkeel._job j where j.queue = from_queue and j.kind = named.kind);
    perform evenkeel._raise_fault('move kinds', format(
        'the sequence %s also has jobs of the kind %s, which would no longer be in order with them. Move that kind too, or let the sequence end',
        to_json(j.options ->> 'sequence_key'), to_json(min(j.kind) filter (where j.kind <> all(moving)))))
    from evenkeel._job j where from_queue <> to_queue and j.queue = from_queue and j.stage <> 'finished' and j.options ? 'sequence_key'
    group by j.group_key, j.options ->> 'sequence_key' having bool_or(j.kind = any(kinds)) and bool_or(j.kind <> all(moving));

    perform evenkeel._commit_durably();
    -- Two moves at once could make a circle.
    perform pg_advisory_xact_lock('evenkeel._kind_move'::regclass::oid::int, 0);
    delete from evenkeel._kind_move m where m.queue in (from_queue, to_queue) and m.kind = any(kinds);
    if from_queue <> to_queue then
        update evenkeel._kind_move m set to_queue = to_queue where m.to_queue = from_queue and m.kind = any(kinds);
        insert into evenkeel._kind_move select distinct from_queue, unnest(kinds), to_queue, 0;
        update evenkeel._schedule s set queue = to_queue where s.queue = from_queue and s.kind = any(kinds) and not s.declared;
    end if;
end $$;

create or replace function evenkeel._moved_to(queue text, kind text) returns text
language sql stable as $$
    select m.to_queue from evenkeel._kind_move m where m.queue = $1 and m.kind = $2
$$;

-- For a job of a sequence, a job that the sequence still has in a queue from which its kind has moved.
create or replace function evenkeel._unmoved_member(queue text, kind text, group_key text, options jsonb) returns bigint
language sql stable as $$
    select s.job_id
    from evenkeel._kind_move m, lateral (
        select s.job_id from evenkeel._sequence s where s.sequence = evenkeel._sequence_of(m.queue, $3, $4) order by s.waiting, s.job_id offset 0
    ) s, evenkeel._job_row(s.job_id) j
    where m.to_queue = $1 and m.kind = $2 and evenkeel._moved_to(m.queue, j.kind) = $1 limit 1
$$;

-- Whether a move keeps this job of a sequence from starting where it is.
create or replace function evenkeel._awaits_move(queue text, kind text, group_key text, options jsonb) returns boolean
language sql stable as $$
    select evenkeel._moved_to(queue, kind) is not null or evenkeel._unmoved_member(queue, kind, group_key, options) is not null
$$;

-- Gets such jobs out of the way of a claim that has locked them. Those in their new queue are tried again soon.
create or replace function evenkeel._await_move(places tid[]) returns void
language plpgsql as $$
begin
    perform evenkeel._apply_edit(j.ids, case when j.to_queue is null then '{"delay_seconds": 0.5}' else jsonb_build_object('queue', j.to_queue) end)
    from (
        select evenkeel._moved_to(j.queue, j.kind) as to_queue, array_agg(j.id) as ids from evenkeel._ready j where j.ctid = any(places) group by 1
    ) j;
end $$;

-- Moves a batch of the waiting jobs that a kind has left in its old queue, and returns whether there may be more.
create or replace function evenkeel._forward_kind(queue text, kind text, batch int) returns boolean
language plpgsql as $$
#variable_conflict use_variable
declare
    move evenkeel._kind_move;
    stream bytea := evenkeel._stream(queue, kind);
    found_ids bigint[];
    swept record;
begin
    select * into move from evenkeel._kind_move m where m.queue = queue and m.kind = kind for update;
    if not found then
        return false;
    end if;
    found_ids := array(
        select j.id from unnest(array[evenkeel._behind_stream(stream), stream]) s(stream), lateral (
            select j.id from evenkeel._ready j where j.lane between s.stream and evenkeel._past_stream(s.stream) order by j.lane for update skip locked
        ) j
        -- An attempt that was under way at the move, and has failed, is found once it is due.
        union all select j.id from (
            select j.id from evenkeel._scheduled j
            where j.queue = queue and j.run_at <= statement_timestamp() and j.kind = kind order by j.run_at for update skip locked) j
        limit batch);
    if found_ids = '{}' and move.swept_id is not null then
        select max(j.id) as reached, array_agg(j.id) filter (where j.queue = queue and j.kind = kind) as ids into swept
        from (select j.id, j.queue, j.kind from evenkeel._scheduled j where j.id > move.swept_id order by j.id limit batch) j;
        found_ids := array(select j.id from evenkeel._scheduled j where j.id = any(swept.ids) and j.queue = queue for update skip locked);
        update evenkeel._kind_move m set swept_id = swept.reached where m.queue = queue and m.kind = kind;
    end if;
    perform evenkeel._apply_edit(found_ids, jsonb_build_object('queue', move.to_queue)) where found_ids <> '{}';
    return found_ids <> '{}' or move.swept_id is not null;
end $$;

create or replace function evenkeel._forward_moved_kinds(batch int) returns boolean
language plpgsql as $$
begin
    return true = any(array(
        select evenkeel._forward_kind(m.queue, m.kind, batch) from (select * from evenkeel._kind_move for update skip locked) m));
end $$;

-- Removes a queue that nothing uses, with all its settings, and returns whether there was one. Its usage stays.
create or replace function evenkeel.remove_queue(queue text) returns boolean
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int;
begin
    perform evenkeel._raise_fault('remove a queue', evenkeel._name_fault('queue', queue));
    if not exists (select from evenkeel._queues_in_use() q where q.name = queue) then
        return false;
    end if;
    queue_id := evenkeel._lock_limits(queue);
    perform evenkeel._lock_declarers();
    perform evenkeel._raise_fault(format('remove the queue %s', to_json(queue)), coalesce(
        (select format('the live worker %s serves it', to_json(w.name)) from evenkeel._worker w
            where queue_id = any(w.queue_ids) and evenkeel._holds_lease(w, clock_timestamp()) limit 1),
        (select format('it has jobs, such as job %s, which is %s. Move or delete them first', j.id, j.state) from evenkeel._job j where j.queue = queue limit 1),
        (select format('the schedule %s enqueues to it', to_json(s.name)) from evenkeel._schedule s
            where s.queue = queue and evenkeel._moved_to(s.queue, s.kind) is null limit 1),
        (select format('it subscribes to the topic %s', to_json(s.topic)) from evenkeel._subscription s
            where s.queue = queue and evenkeel._moved_to(s.queue, s.kind) is null limit 1),
        (select format('the kind %s has moved to it', to_json(m.kind)) from evenkeel._kind_move m where m.to_queue = queue limit 1)));

    perform evenkeel._forget_declared(d.queue, d.scope, d.name, d.field) from evenkeel._declared d where d.queue = queue;
    delete from evenkeel._kind k where k.queue = queue;
    delete from evenkeel._limit l where l.queue_id = queue_id;
    delete from evenkeel._snooze s where s.queue_id = queue_id;
    delete from evenkeel._census c where c.queue = queue;
    perform evenkeel._summarize_limits(queue_id);
    update evenkeel._queue q set is_removed = true where q.id = queue_id;
    return true;
end $$;
