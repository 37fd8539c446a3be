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
        where substr(j.lane, 1, 8) = evenkeel._behind(evenkeel._stream(queue, j.kind))
    ), advanced as (
        update evenkeel._ready j set lane = evenkeel._ready_lane(j.queue, j.kind, j.group_key, false, j.options)
        where j.ctid = any(array(select h.place from heads h where h.is_ours))
    )
    -- A job that someone else has locked is left for a later claim.
    insert into evenkeel._note (queue, news, sequence)
    select queue, 'joined_sequence', h.sequence from heads h where not h.is_ours;
    return found;
end $$;
