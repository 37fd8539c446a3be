-- A job's row in _sequence, if it has one.
create or replace function evenkeel._sequence_member(sequence bytea, job_id bigint) returns table (place tid)
language sql stable as $$
    select member.ctid from (values (false), (true)) state(waiting), lateral (
        select s.ctid from evenkeel._sequence s where s.sequence = $1 and s.waiting = state.waiting and s.job_id = $2 limit 1
    ) member
$$;
