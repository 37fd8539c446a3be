-- Cancels those of these jobs that wait, asks those that run to stop, and returns the ids of those it changed.
-- The caller has locked their rows.
create or replace function evenkeel._cancel(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    stopping bigint[];
begin
    with asked as (
        update evenkeel._running r set cancelling = true where r.id = any(job_ids) and not r.cancelling returning r.id
    )
    select array_agg(asked.id) into stopping from asked;
    if stopping is not null then
        perform pg_notify(evenkeel._channel(), 'poll');
    end if;
    return stopping || evenkeel._end_waiting(job_ids, 'cancelled', null);
end $$;
