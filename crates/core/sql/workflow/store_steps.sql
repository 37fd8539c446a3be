-- Stores a handler's steps and waits, and reads them back when the handler runs again.

-- Stores steps and begins waits, for any number of running jobs in one commit. `seconds` is how long a step took, or how long a wait may.
-- Children come here only if there are none. An entry without a name stores nothing, and only asks whether its job has steps.
-- Repeating an entry changes nothing. The answers:
--   stored    it is on disk once this commits
--   found     the same, and there is something to read: the signal has come, or the job has steps
--   busy      someone holds the job's row, and nothing was stored
--   stale     the claim no longer holds
create or replace function evenkeel._store_steps(
    job_ids bigint[], claims bigint[], names text[], kinds text[], step_values text[], seconds float8[]
) returns text[]
language plpgsql as $$
declare
    answers text[];
begin
    perform evenkeel._commit_durably();
    with entries as materialized (
        -- The lock keeps the job from being rescued before this commits, and so the next attempt from missing the step.
        select e.*, clock_timestamp() as now, make_interval(secs => e.seconds) as span, e.name is not null and (
            select true from evenkeel._running r where r.id = any(array[e.job_id]) and r.claim = e.claim for key share skip locked) as is_held
        from unnest(job_ids, claims, names, kinds, step_values, seconds) e(job_id, claim, name, kind, value, seconds)
    ), stored as (
        insert into evenkeel._step (job_id, name, kind, claim, began_at, ended_at, until, value)
        select e.job_id, e.name, e.kind, e.claim, case when e.kind = 'step' then e.now - e.span else e.now end,
            case when e.kind in ('step', 'children') then e.now end, case when e.kind <> 'step' then e.now + e.span end, e.value::json
        from entries e where e.is_held
        on conflict do nothing
    )
    select array_agg(case
        when e.name is null then coalesce((select 'found' from evenkeel._step s where s.job_id = e.job_id and s.name > '' limit 1), 'stored')
        when e.is_held is null then coalesce((select 'busy' from evenkeel._running r where r.id = any(array[e.job_id]) and r.claim = e.claim), 'stale')
        when e.kind = 'signal' then coalesce((select 'found' from evenkeel._signal s where s.job_id = e.job_id and s.name = e.name), 'stored')
        else 'stored'
    end) into answers from entries e;
    return answers;
end $$;

-- Stores a step inside its handler's transaction. If the claim is stale or the step is stored already, that can commit nothing.
create or replace function evenkeel._complete_step(
    job_id bigint, claim bigint, name text, value json, seconds float8, longest_idle interval
) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
begin
    perform evenkeel._lock_claim(job_id, claim, longest_idle);
    insert into evenkeel._step (job_id, name, kind, claim, began_at, ended_at, value)
    values (job_id, name, 'step', claim, now - make_interval(secs => seconds), now, value) on conflict do nothing;
    perform evenkeel._raise_fault('complete the step', format('job %s has stored %s already', job_id, to_json(name))) where not found;
end $$;

-- A running job's steps and waits, or only the one that is named, as workflow/steps.rs reads them. Null if their values have more than
-- `most_bytes`. A wait that is over here has ended for good, since the handler goes on from what it is told.
create or replace function evenkeel._read_steps(job_id bigint, claim bigint, name text, most_bytes bigint) returns text
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    answer text;
begin
    if not exists (select from evenkeel._running r where r.id = any(array[job_id]) and r.claim = claim) then
        perform evenkeel._raise_stale_claim(job_id);
    end if;
    with steps as materialized (
        select s.ctid as place, s.name, s.kind, s.edges, s.ended_at, s.kind = 'step' or evenkeel._is_over(s, now) as is_over,
            case when s.kind = 'signal' then (select g.value from evenkeel._signal g where g.job_id = job_id and g.name = s.name) else s.value end as value
        from evenkeel._step s where s.job_id = job_id and s.name >= coalesce(name, ' ') and (name is null or s.name = name)
    ), sized as materialized (
        select s.*, coalesce(octet_length(s.value::text), case when s.kind = 'children' and s.is_over then (
            select sum(evenkeel._json_bytes(e.output)) from evenkeel._edge e where e.job_id = job_id and e.step = s.name) end, 0) as bytes
        from steps s
    ), ended as (
        update evenkeel._step s set ended_at = clock_timestamp()
        where s.ctid = any(array(select over.place from steps over where over.is_over and over.ended_at is null))
    )
    select array_to_json(array(
        select json_build_array(s.name, s.kind, s.is_over, coalesce(s.edges, 0), s.bytes, case when s.kind = 'children' and s.is_over then (
            select coalesce(json_agg(json_build_array(e.target_id, e.state, e.output, e.error) order by e.place), '[]')
            from evenkeel._edge e where e.job_id = job_id and e.step = s.name) else s.value end::text)
        from sized s))
    into answer where (select coalesce(sum(s.bytes), 0) from sized s) <= most_bytes;
    return answer;
end $$;

-- Whether the job has stored a step or begun a wait: under this claim, or with null under any.
create or replace function evenkeel._has_stepped(job_id bigint, claim bigint) returns boolean
language plpgsql stable as $$
#variable_conflict use_variable
begin
    return exists (select from evenkeel._step s where s.job_id = job_id and s.claim = coalesce(claim, s.claim));
end $$;
