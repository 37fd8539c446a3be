-- Removes every trace of those of these jobs that have finished, and returns their ids. No job leaves by another way.
create or replace function evenkeel._forget(job_ids bigint[]) returns bigint[]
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
