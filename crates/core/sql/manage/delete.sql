-- Deletes these jobs, whose rows the caller has locked, and returns the ids of those that it had not dealt with before.
--
-- A running row is its group's slot, so it stays until its handler has stopped, with a mark for _forget_deleted.
-- The mark is an option, so that _finish reports the job even if it succeeds, at no cost to other jobs.
create or replace function evenkeel._delete(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    marked bigint[];
begin
    with stopping as (
        update evenkeel._running r set options = coalesce(r.options, '{}') || '{"deleted": true}'
        where r.id = any(job_ids) and r.options -> 'deleted' is null
        returning r.id
    )
    select array_agg(stopping.id) into marked from stopping;

    perform evenkeel._delete_trees(array(select unnest(job_ids) except select r.id from evenkeel._running r where r.id = any(job_ids)));
    perform evenkeel._cancel(job_ids);
    return marked || evenkeel._forget(job_ids);
end $$;
