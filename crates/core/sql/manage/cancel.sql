-- Cancels those of these jobs that wait, asks those that run to stop, and returns the ids of those it changed.
-- A dead job that holds up its sequence is cancelled too, which lets the rest go on. The caller has locked their rows.
create or replace function evenkeel._cancel(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    stopping bigint[];
    holding bigint[];
begin
    with asked as (
        update evenkeel._running r set cancelling = true where r.id = any(job_ids) and not r.cancelling returning r.id
    )
    select array_agg(asked.id) into stopping from asked;
    if stopping is not null then
        perform evenkeel._notify('poll');
    end if;

    with given_up as (
        update evenkeel._finished j set state = 'cancelled'
        where j.id = any(job_ids) and j.options ? 'sequence_key'
            and (select * from evenkeel._holds_sequence(j.queue, j.group_key, j.options, j.id))
        returning j.id
    )
    select array_agg(given_up.id) into holding from given_up;
    if holding is not null then
        perform evenkeel._leave_sequences(holding, by_operator => true);
    end if;
    return stopping || holding || evenkeel._end_waiting(job_ids, 'cancelled', null);
end $$;
