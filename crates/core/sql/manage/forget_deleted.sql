-- Completes the deletion of those of these jobs, which have just finished, that were deleted while they ran.
create or replace function evenkeel._forget_deleted(job_ids bigint[]) returns void
language plpgsql as $$
declare
    deleted bigint[] := array(select j.id from evenkeel._finished j where j.id = any(job_ids) and j.options ? 'deleted');
begin
    if deleted <> '{}' then
        perform evenkeel._delete_trees(deleted);
        perform evenkeel._forget(deleted);
    end if;
end $$;
