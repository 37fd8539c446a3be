-- Has a new job wait for other jobs, and ends it if one that had to succeed did not.

-- What is wrong with the ids of a job's prerequisites, or null. The limit is that of workflow/mod.rs.
create or replace function evenkeel._prerequisites_fault(after bigint[], after_finished bigint[]) returns text
language sql immutable as $$
    select case
        when greatest(array_ndims(after), array_ndims(after_finished)) > 1 then 'the prerequisites are not a flat array of ids'
        when cardinality(after || after_finished) > 10000 then 'the job has more prerequisites than the limit of 10000'
        when array_position(after || after_finished, null) is not null then 'the id of a prerequisite is null'
    end
$$;

-- Turns the options `after` and `after_finished` of new jobs into edges, and returns the times and options with which to store the jobs.
-- It locks no other job, so a prerequisite can start and end while this transaction is open.
create or replace function evenkeel._await_prerequisites(now timestamptz, ids bigint[], inout run_ats timestamptz[], inout options jsonb[])
language plpgsql as $$
#variable_conflict use_variable
declare
    unknown bigint;
    unfinished bigint[];
    blocked boolean[];
begin
    perform evenkeel._hold_off_purge(array(
        select jsonb_array_elements(coalesce(j.options -> 'after', '[]') || coalesce(j.options -> 'after_finished', '[]'))::bigint
        from unnest(options) j(options)));
    with edges as (
        insert into evenkeel._edge (job_id, step, state, place, target_id, is_child, is_required, ended_at)
        select j.id, '', case when t.state is null then 'deleted' when t.finished_at is null then 'open' else t.state end::evenkeel._edge_state,
            row_number() over (), named.id::bigint, false, option.name = 'after', t.finished_at
        from unnest(ids, options) j(id, options) cross join unnest('{after,after_finished}'::text[]) option(name)
            cross join jsonb_array_elements(j.options -> option.name) named(id)
            left join lateral (select * from evenkeel._job_row(named.id::bigint) limit 1) t on true
        returning target_id, state
    )
    select min(e.target_id) filter (where e.state = 'deleted'), array_agg(distinct e.target_id) filter (where e.state = 'open')
    into unknown, unfinished from edges e;
    perform evenkeel._raise_fault('enqueue', format(
        'there is no job %s to wait for: it never existed, was deleted, or was purged after it finished', unknown)) where unknown is not null;

    insert into evenkeel._step (job_id, name, kind, began_at, until, edges)
    select j.id, '', 'after', now, j.run_at, jsonb_array_length(coalesce(j.options -> 'after', '[]') || coalesce(j.options -> 'after_finished', '[]'))
    from unnest(ids, run_ats, options) j(id, run_at, options) where j.options ?| '{after,after_finished}';
    blocked := array(select (select not evenkeel._is_over(s, now) from evenkeel._step_named(j.id, '') s) from unnest(ids) j(id));
    update evenkeel._step s set ended_at = now
    where s.job_id = any(array(select j.id from unnest(ids, blocked) j(id, is_blocked) where not j.is_blocked)) and s.name = '';

    select array_agg(case when j.is_blocked then evenkeel._never() else j.run_at end),
        array_agg(nullif(j.options - '{after,after_finished}'::text[] || case when j.is_blocked then '{"waits": [""]}' else '{}' end::jsonb, '{}'))
    into run_ats, options from unnest(run_ats, options, blocked) j(run_at, options, is_blocked);
    perform evenkeel._add_errands('watch', unfinished), evenkeel._add_errands('wake', array(
        select j.id from unnest(ids, blocked) j(id, is_blocked), evenkeel._failed_prerequisite(j.id) where j.is_blocked));
end $$;

-- A prerequisite that had to succeed and did not, if the job has one.
create or replace function evenkeel._failed_prerequisite(job_id bigint) returns table (id bigint, state evenkeel._edge_state)
language sql stable as $$
    select e.target_id, e.state from evenkeel._edge e
    where e.job_id = $1 and e.step = '' and e.state >= 'dead' and e.is_required order by e.state, e.place limit 1
$$;

-- Ends those of these jobs that have such a prerequisite, and returns their ids. The caller has locked their rows.
create or replace function evenkeel._fail_dependents(job_ids bigint[]) returns bigint[]
language plpgsql as $$
declare
    failed record;
    ended bigint[];
begin
    for failed in
        select p.id, p.state, array_agg(j.id) as dependents from unnest(job_ids) j(id), evenkeel._failed_prerequisite(j.id) p group by p.id, p.state
    loop
        ended := ended || evenkeel._end_waiting(failed.dependents, 'dead', format(
            'it was to run after job %s, which %s', failed.id, case failed.state when 'dead' then 'is dead' else 'was ' || failed.state end));
    end loop;
    return ended;
end $$;
