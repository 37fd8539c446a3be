-- One row if a job that has finished is still in its sequence, which so waits for an operator.
create or replace function evenkeel._holds_sequence(queue text, group_key text, options jsonb, job_id bigint) returns table (holds boolean)
language sql stable as $$
    select true from evenkeel._sequence_member(evenkeel._sequence_of(queue, group_key, options), job_id)
$$;
