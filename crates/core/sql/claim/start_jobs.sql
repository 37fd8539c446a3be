-- Picks each group's next jobs, and moves them from _ready to _running.

-- A flow is the ready jobs of one lane: those of one group and kind that use the same keys. None of them has a higher priority than
-- its `priority`, or a lower id than its `floor`. Reading from there passes over the dead rows that an old snapshot keeps.
create or replace function evenkeel._head_of(lane bytea, priority smallint, floor bigint) returns table (priority smallint, id bigint)
language sql stable as $$
    select j.priority, j.id from evenkeel._ready j where j.lane = $1 and j.priority <= $2 and j.id >= $3 order by j.priority desc, j.id limit 1
$$;

-- The flows of a group that has several, by their heads.
create or replace function evenkeel._flows_of(book bigint, pool int, group_key text)
returns table (place tid, lane bytea, kind text, priority smallint, job_id bigint, floor bigint)
language sql stable as $$
    select f.ctid, f.lane, f.kind, f.priority, f.job_id, f.floor from evenkeel._flow f
    where f.book = $1 and f.group_key = $3 and f.pool = $2 order by f.priority desc, f.job_id
$$;

-- Starts up to its quota of each group's jobs, by priority and then by id. Returns each started job's id and group, whether any
-- job or flow was set aside, the first group that the claim had no bytes left for, and the batches that the jobs may lead.
create or replace function evenkeel._start_jobs(
    inout claimer evenkeel._claimer, next record, quotas int[], weights int[],
    out ids bigint[], out groups text[], out has_set_aside boolean, out cut_key text, out batches evenkeel._batch[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    picks tid[];
    flows tid[];
    has_conditions boolean;
    has_uses boolean;
    kept record;
begin
    if next.have_flows or claimer.needs_floors then
        select * into picks, has_conditions, has_uses, flows from evenkeel._pick_across_flows(claimer, next.turns, quotas);
    else
        -- Without a merge or a floor, a pick costs two thirds.
        select array_agg(j.ctid), bool_or(j.has_conditions), bool_or(j.has_uses) into picks, has_conditions, has_uses
        from unnest(next.turns, quotas) g(place, key, lane, priority, floor, is_lone, lead, mean, is_quiet, quota), lateral (
            select j.ctid, evenkeel._has_conditions(j.options, j.rescues, j.payload) as has_conditions, j.options ? 'uses' as has_uses
            from evenkeel._ready j where j.lane = g.lane and (not g.is_lone or j.id = g.floor)
            order by j.priority desc, j.id limit g.quota for update skip locked
        ) j
        where g.quota > 0 and g.lane <> all(claimer.skipped);
    end if;
    if has_conditions then
        kept := evenkeel._filter_picks(claimer, picks);
        claimer := kept.claimer;
        select kept.picks, kept.has_set_aside, kept.cut_key into picks, has_set_aside, cut_key;
    end if;
    if claimer.batches is not null then
        kept := evenkeel._form_batches(claimer, picks, cut_key, has_set_aside);
        claimer := kept.claimer;
        picks := kept.picks;
        cut_key := kept.cut_key;
        has_set_aside := kept.has_set_aside;
        batches := kept.batches;
    end if;
    if has_uses and picks <> '{}' then
        kept := evenkeel._admit_uses(claimer, picks, next.keys, weights);
        claimer := kept.claimer;
        has_set_aside := has_set_aside or kept.picks <> picks;
        picks := kept.picks;
    end if;

    kept := evenkeel._move_to_running(claimer, picks, next.means);
    ids := kept.ids;
    groups := kept.groups;
    if flows is not null then
        has_set_aside := evenkeel._renew_flows(flows, claimer.asleep) or has_set_aside;
    end if;
end $$;

-- Starts the ready jobs in these rows, which the caller has locked. `means` has the seconds that each group is charged for a job.
-- The riders of a batch name its `leader`, and are in no count.
create or replace function evenkeel._move_to_running(
    claimer evenkeel._claimer, places tid[], means jsonb, leader bigint default null, out ids bigint[], out groups text[]
)
language plpgsql as $$
#variable_conflict use_variable
declare
    has_sequences boolean;
begin
    if leader is not null then
        select false, null, null into claimer.capped, claimer.era, claimer.kinds_hash;
    end if;
    with taken as (
        delete from evenkeel._ready j where j.ctid = any(places) returning j.*
    ), started as (
        insert into evenkeel._running (
            claim, started_at, worker_id, call_number, expires_at, queue_id, capped, era, kinds_hash, batch, expected, attempts_allowed,
            id, created_at, run_at, options, attempt, rescues, priority, queue, kind, group_key, payload)
        select claimer.claim, claimer.now, claimer.worker_id, claimer.call_number, claimer.now + claimer.lease, claimer.queue_id, claimer.capped,
            claimer.era, claimer.kinds_hash, leader, (means ->> j.group_key)::real,
            coalesce((j.options -> 'max_attempts')::int, claimer.attempts_allowed[array_position(claimer.kinds, j.kind)]),
            j.id, j.created_at, j.run_at, j.options, j.attempt + 1, j.rescues, j.priority, j.queue, j.kind, j.group_key, j.payload
        from taken j
    )
    select array_agg(j.id), array_agg(j.group_key), bool_or(j.options ? 'sequence_key') into ids, groups, has_sequences from taken j;
    if has_sequences then
        perform evenkeel._lead_sequences(ids);
    end if;
end $$;

-- Merges each group's flows, and also returns the rows of those that it read. At first it reads only as many flows as the group may
-- start jobs, and few jobs of each. That is enough if each begins at its head, and none has given all that was read of it.
create or replace function evenkeel._pick_across_flows(
    claimer evenkeel._claimer, turns evenkeel._turn[], quotas int[],
    out picks tid[], out has_conditions boolean, out has_uses boolean, out flows tid[]
)
language plpgsql as $$
declare
    more_flows int;
    is_sure boolean;
begin
    foreach more_flows in array '{0,64}'::int[] loop
        with read as materialized (
            select g.key, g.quota, g.is_lone, f.*, case when more_flows > 0 or g.quota <= 3 then g.quota else least(g.quota, 3 + 3 * g.quota / f.flows) end as depth
            from unnest(turns, quotas) g(place, key, lane, priority, floor, is_lone, lead, mean, is_quiet, quota), lateral (
                select f.*, count(*) over () as flows from (
                    select null::tid as place, g.lane, g.priority, null::bigint as job_id, g.floor where g.lane <> all(claimer.skipped) and g.lane is not null
                    union all
                    select f.place, f.lane, f.priority, f.job_id, f.floor from evenkeel._flows_of(claimer.book, claimer.pool, g.key) f
                    where g.lane is null and (not claimer.is_partial or f.kind = any(claimer.kinds)) and f.lane <> all(claimer.skipped)
                    limit g.quota + more_flows
                ) f
            ) f
            where g.quota > 0
        ), jobs as (
            select j.*, j.id = f.job_id and j.priority = f.priority as is_head, j.rank = f.depth and f.depth < f.quota as is_cut,
                row_number() over (partition by f.key order by j.priority desc, j.id) <= f.quota as is_picked
            from read f, lateral (
                select j.*, row_number() over () as rank from (
                    select j.ctid, j.priority, j.id, evenkeel._has_conditions(j.options, j.rescues, j.payload) as has_conditions, j.options ? 'uses' as has_uses
                    from evenkeel._ready j where j.lane = f.lane and j.priority <= f.priority and j.id >= f.floor and (not f.is_lone or j.id = f.floor)
                    order by j.priority desc, j.id limit f.depth for update skip locked
                ) j
            ) j
        )
        select array_agg(j.ctid) filter (where j.is_picked), bool_or(j.has_conditions), bool_or(j.has_uses),
            (select array_agg(f.place) from read f where f.place is not null),
            count(*) filter (where j.is_head) = (select count(f.place) from read f) and bool_or(j.is_picked and j.is_cut) is not true
        into picks, has_conditions, has_uses, flows, is_sure from jobs j;
        exit when is_sure;
    end loop;
end $$;

-- Moves the heads of these flows on, and deletes those that are empty or have gone to sleep. Returns whether any changed.
create or replace function evenkeel._renew_flows(places tid[], asleep bytea[]) returns boolean
language plpgsql as $$
declare
    has_changed boolean;
begin
    with heads as materialized (
        select f.ctid as place, head.priority, head.id
        from evenkeel._flow f left join lateral (
            select * from evenkeel._head_of(f.lane, f.priority, f.floor) where f.lane <> all(asleep) offset 0
        ) head on true
        where f.ctid = any(places) and (head.priority, head.id) is distinct from (f.priority, f.job_id)
    ), deleted as (
        delete from evenkeel._flow f where f.ctid = any(array(select h.place from heads h where h.id is null))
    ), moved as (
        update evenkeel._flow f set priority = h.priority, job_id = h.id from heads h where h.id is not null and f.ctid = h.place
    )
    select exists (select from heads) into has_changed;
    return has_changed;
end $$;
