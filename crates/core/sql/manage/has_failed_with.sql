-- Whether the error of any of a job's attempts contains this text, in any letter case.
create or replace function evenkeel._has_failed_with(job_id bigint, part text) returns boolean
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return exists (select from evenkeel._failed_attempt f where f.job_id = job_id and strpos(lower(f.error), lower(part)) > 0);
end $$;
