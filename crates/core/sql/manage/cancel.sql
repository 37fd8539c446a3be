-- Cancels a waiting job, or asks a running one to stop. Returns which, or why it did neither.
create or replace function evenkeel._cancel(job_id bigint) returns text
language plpgsql as $$
declare
    state text;
begin
    perform evenkeel._commit_durably();
    -- A job that is moving between tables can be missed by each write. A read sees it in exactly one.
    loop
        select j.state into state from evenkeel.jobs j where j.id = job_id;
        if not found then
            return 'not_found';
        elsif state in ('succeeded', 'dead', 'cancelled') then
            return 'already_finished';
        end if;

        update evenkeel._running r set cancelling = true where r.id = job_id;
        if found then
            perform pg_notify(evenkeel._channel(), 'poll');
            return 'stopping';
        end if;

        if evenkeel._end_waiting(array[job_id], 'cancelled', null) <> '{}' then
            return 'cancelled';
        end if;
    end loop;
end $$;
call evenkeel._pin_plans('evenkeel._cancel');
