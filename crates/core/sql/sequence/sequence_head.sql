-- The only job of a sequence that may run: the one that has started, or else the lowest id.
create or replace function evenkeel._sequence_head(sequence bytea) returns table (job_id bigint)
language sql stable as $$
    select s.job_id from evenkeel._sequence s where s.sequence = $1 order by s.waiting, s.job_id limit 1
$$;
