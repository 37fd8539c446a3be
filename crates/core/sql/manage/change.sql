-- Applies an action to jobs whose rows the caller has locked, and returns the ids of those that it changed.
create or replace function evenkeel._change(action text, job_ids bigint[]) returns bigint[]
language plpgsql as $$
begin
    perform evenkeel._commit_durably();
    case action
        when 'cancel' then return evenkeel._cancel(job_ids);
        when 'retry' then return evenkeel._retry(job_ids);
        when 'run_now' then return evenkeel._run_now(job_ids);
        when 'delete' then return evenkeel._delete(job_ids);
    end case;
end $$;
