-- Lets the jobs of a sequence run one at a time, in order.

-- The identity of a job's sequence, or null if it has none. It is stored, so this must never change.
create or replace function evenkeel._sequence_of(queue text, group_key text, options jsonb) returns bytea
language sql stable as $$
    select sha256(convert_to(
        queue || E'\t' || octet_length(group_key)::text || E'\t' || group_key || (options ->> 'sequence_key'), 'UTF8'))
$$;

-- The only job of a sequence that may run: the one that has started, or else the lowest id.
create or replace function evenkeel._sequence_head(sequence bytea) returns table (job_id bigint)
language sql stable as $$
    select s.job_id from evenkeel._sequence s where s.sequence = $1 order by s.waiting, s.job_id limit 1
$$;

-- A job's row in _sequence, if it has one.
create or replace function evenkeel._sequence_member(sequence bytea, job_id bigint) returns table (place tid)
language sql stable as $$
    select member.ctid from (values (false), (true)) state(waiting), lateral (
        select s.ctid from evenkeel._sequence s where s.sequence = $1 and s.waiting = state.waiting and s.job_id = $2 limit 1
    ) member
$$;

-- One row if a job that has finished is still in its sequence, which so waits for an operator.
create or replace function evenkeel._holds_sequence(queue text, group_key text, options jsonb, job_id bigint) returns table (holds boolean)
language sql stable as $$
    select true from evenkeel._sequence_member(evenkeel._sequence_of(queue, group_key, options), job_id)
$$;

-- The variant of a stream for jobs that wait for another of their sequence. No claim reads it.
create or replace function evenkeel._behind_stream(stream bytea) returns bytea
language sql immutable as $$
    select set_byte(stream, 7, get_byte(stream, 7) # 2)
$$;

-- Enters those of these jobs that have a sequence key in their sequences, and returns for each job whether it is behind
-- another. That other may be ending unseen, so the note has the next claim look again. This only inserts.
create or replace function evenkeel._join_sequences(ids bigint[], queues text[], group_keys text[], options jsonb[])
returns boolean[]
language plpgsql as $$
#variable_conflict use_variable
declare
    sequences bytea[] := array(
        select evenkeel._sequence_of(j.queue, j.group_key, j.options) from unnest(queues, group_keys, options) j(queue, group_key, options));
    behind boolean[];
begin
    -- A dead job that has held up its sequence is still in it.
    insert into evenkeel._sequence
    select j.sequence, true, j.id from unnest(ids, sequences) j(id, sequence)
    where j.sequence is not null and not exists (select from evenkeel._sequence_member(j.sequence, j.id));

    behind := array(
        select case when j.sequence is not null then j.id <> (select h.job_id from evenkeel._sequence_head(j.sequence) h) end
        from unnest(ids, sequences) j(id, sequence));
    if true = any(behind) then
        insert into evenkeel._note (queue, news, sequence)
        select j.queue, 'joined_sequence', j.sequence from unnest(queues, sequences, behind) j(queue, sequence, behind)
        where j.behind group by j.queue, j.sequence;
    end if;
    return behind;
end $$;

-- Takes these finished jobs out of their sequences, so that the next may start. A dead one stays if its kind says to
-- wait for an operator, unless this is the operator.
create or replace function evenkeel._leave_sequences(job_ids bigint[], by_operator boolean) returns void
language plpgsql as $$
declare
    announced int;
begin
    with leaving as materialized (
        select j.queue, j.group_key, j.state, s.sequence, member.place
        from evenkeel._finished j, evenkeel._sequence_of(j.queue, j.group_key, j.options) s(sequence),
            evenkeel._sequence_member(s.sequence, j.id) member
        where j.id = any(job_ids) and j.options ? 'sequence_key' and (by_operator or j.state <> 'dead' or (
            select k.hold_sequence from evenkeel._kind k where k.queue = j.queue and k.kind = j.kind) is not true)
    ), deleted as (
        delete from evenkeel._sequence s where s.ctid = any(array(select l.place from leaving l))
    ), noted as (
        insert into evenkeel._note (queue, news, sequence)
        select l.queue, 'left_sequence', l.sequence from leaving l group by l.queue, l.sequence
    )
    -- Whoever reports a success claims next, or tells the others.
    select count(evenkeel._announce(l.queue)) into announced
    from (select distinct l.queue from leaving l where l.state <> 'succeeded') l;
end $$;

-- Moves the first job of each of these sequences into its lane, if it is still behind, and returns whether any was locked.
-- The caller holds the queue's lock.
create or replace function evenkeel._advance_sequences(queue text, sequences bytea[]) returns boolean
language plpgsql as $$
#variable_conflict use_variable
begin
    with heads as materialized (
        select s.sequence, j.place,
            exists (select from evenkeel._ready r where r.ctid = j.place for update skip locked) as is_ours
        from unnest(sequences) s(sequence), evenkeel._sequence_head(s.sequence) head, evenkeel._ready_row(head.job_id) j
        where substr(j.lane, 1, 8) = evenkeel._behind_stream(evenkeel._stream(queue, j.kind))
    ), advanced as (
        update evenkeel._ready j set lane = evenkeel._ready_lane(j.queue, j.kind, j.group_key, false, j.options)
        where j.ctid = any(array(select h.place from heads h where h.is_ours))
    )
    -- A job that someone else has locked is left for a later claim.
    insert into evenkeel._note (queue, news, sequence)
    select queue, 'joined_sequence', h.sequence from heads h where not h.is_ours;
    return found;
end $$;
