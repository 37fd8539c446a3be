-- Removes every trace of those of these jobs that have finished, and returns their ids. No job leaves by another way.
create or replace function evenkeel._forget(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    forgotten bigint[];
begin
    perform evenkeel._leave_sequences(job_ids, by_operator => true);
    with deleted as (
        delete from evenkeel._finished j where j.id = any(job_ids) returning j.id
    )
    select coalesce(array_agg(deleted.id), '{}') into forgotten from deleted;

    delete from evenkeel._failure f where f.job_id = any(forgotten);
    delete from evenkeel._progress p where p.job_id = any(forgotten);
    return forgotten;
end $$;
