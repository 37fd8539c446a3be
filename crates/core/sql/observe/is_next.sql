-- Whether a waiting job is first in its sequence, or has none.
create or replace function evenkeel._is_next(job_id bigint, queue text, group_key text, options jsonb) returns table (is_next boolean)
language sql stable as $$
    select case when options ? 'sequence_key'
        then $1 = (select h.job_id from evenkeel._sequence_head(evenkeel._sequence_of(queue, group_key, options)) h) else true end
$$;
