-- Deletes jobs with all that is stored of them, for an operator or for the purge.

-- Deletes these jobs, whose rows the caller has locked, and returns the ids of those that it had not dealt with before.
--
-- A running row is its group's slot, so it stays until its handler has stopped, with a mark for _finish_deletions.
-- The mark is an option, so that _end_running follows up the job even if it succeeds, at no cost to other jobs.
create or replace function evenkeel._delete_jobs(job_ids bigint[]) returns bigint[]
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
    perform evenkeel._cancel_jobs(job_ids);
    return marked || evenkeel._delete_finished_jobs(job_ids);
end $$;

-- Removes every trace of those of these jobs that have finished, and returns their ids. No job leaves by another way.
create or replace function evenkeel._delete_finished_jobs(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    forgotten bigint[];
    error_hashes bytea[];
begin
    perform evenkeel._leave_sequences(job_ids, by_operator => true);
    with deleted as (
        delete from evenkeel._finished j where j.id = any(job_ids)
        returning j.id, case when j.payload is null then evenkeel._delete_large_payload(j.id, j.created_at) end
    )
    select coalesce(array_agg(deleted.id), '{}') into forgotten from deleted;

    with deleted as (
        delete from evenkeel._failure f where f.job_id = any(forgotten) returning f.error_hash
    )
    select array_agg(distinct f.error_hash) into error_hashes from deleted f where f.error_hash is not null;
    perform evenkeel._delete_unused_errors(error_hashes) where error_hashes is not null;
    delete from evenkeel._progress p where p.job_id = any(forgotten);
    perform evenkeel._forget_workflows(forgotten) where forgotten <> '{}';
    return forgotten;
end $$;
