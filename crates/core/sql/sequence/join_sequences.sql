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
call evenkeel._pin_plans('evenkeel._join_sequences');
