-- Records the deadlines of new jobs for upkeep, and returns their options as they are stored. `deadline_ms`, which
-- counts from when its job is due, becomes a `deadline`, unless the job has an earlier one from its parent.
create or replace function evenkeel._set_deadlines(
    now timestamptz, ids bigint[], group_keys text[], run_ats timestamptz[], options jsonb[]
) returns jsonb[]
language plpgsql as $$
#variable_conflict use_variable
begin
    options := array(
        select case when j.options ? 'deadline_ms'
            then j.options - 'deadline_ms'
                || jsonb_build_object('deadline', least(
                    greatest(j.run_at, now) + evenkeel._from_ms(j.options -> 'deadline_ms'), (j.options ->> 'deadline')::timestamptz))
            else j.options
        end
        from unnest(run_ats, options) j(run_at, options));

    insert into evenkeel._deadline (job_id, check_at, group_key)
    select j.id, (j.options ->> 'deadline')::timestamptz, j.group_key
    from unnest(ids, group_keys, options) j(id, group_key, options) where j.options ? 'deadline';
    return options;
end $$;
