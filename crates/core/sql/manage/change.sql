-- Applies an action to jobs whose rows the caller has locked, and returns the ids of those that it changed.
create or replace function evenkeel._change(action text, job_ids bigint[], edit jsonb default null) returns bigint[]
language plpgsql as $$
declare
    began_at timestamptz := clock_timestamp();
    changed bigint[];
begin
    perform evenkeel._commit_durably();
    case action
        when 'cancel' then changed := evenkeel._cancel(job_ids);
        when 'retry' then changed := evenkeel._retry(job_ids);
        when 'run_now' then changed := evenkeel._run_now(job_ids);
        when 'edit' then changed := evenkeel._edit(job_ids, edit);
        when 'delete' then changed := evenkeel._delete(job_ids);
    end case;
    perform evenkeel._run_own_errands(began_at);
    return changed;
end $$;
