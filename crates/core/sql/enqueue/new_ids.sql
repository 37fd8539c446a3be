-- Ids for this many jobs, in rising order.
create or replace function evenkeel._new_ids(jobs int) returns bigint[]
language plpgsql security definer set search_path = pg_catalog, pg_temp set plan_cache_mode = force_generic_plan as $$
begin
    return array(select nextval('evenkeel._job_id') from (select generate_series(1, jobs)) job);
end $$;
revoke execute on function evenkeel._new_ids from public;
