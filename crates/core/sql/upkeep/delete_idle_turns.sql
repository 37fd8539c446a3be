-- Claims delete what they find dry. This is for groups and flows that sleep or that nobody serves, and for accounts that have no
-- ready job. A sample of a few pages bounds its cost, however many there are. Returns whether there may be more.
create or replace function evenkeel._delete_idle_turns(batch int) returns boolean
language plpgsql as $$
declare
    now timestamptz := clock_timestamp();
    idle record;
    accounts int := 0;
begin
    perform evenkeel._delete_dry_rows(
        array(select t.ctid from evenkeel._turn t tablesample system (evenkeel._sample_of('evenkeel._turn'))),
        array(select f.ctid from evenkeel._flow f tablesample system (evenkeel._sample_of('evenkeel._flow'))),
        array(select w.ctid from evenkeel._waiter w tablesample system (evenkeel._sample_of('evenkeel._waiter'))));

    for idle in
        select a.queue_id, array_agg(a.ctid) as places, count(*) filter (where a.is_due) as due
        from (
            (select a.ctid, a.queue_id, true as is_due from evenkeel._account a where a.streams = '{}' and a.wake_at <= now order by a.wake_at limit batch)
            union all
            select a.ctid, a.queue_id, false from evenkeel._account a tablesample system (evenkeel._sample_of('evenkeel._account')) where a.streams <> '{}'
        ) a group by a.queue_id
    loop
        continue when not pg_try_advisory_xact_lock(evenkeel.lock_class(), idle.queue_id);
        accounts := accounts + idle.due;
        -- A debt is kept for as long as there are rivals to pay it to, and what a running job was expected to take until it ends.
        delete from evenkeel._account a
        where a.ctid = any(idle.places) and a.queue_id = idle.queue_id
            and not exists (select from unnest(a.streams) s(stream) where evenkeel._has_ready_jobs(evenkeel._lane(s.stream, a.group_key)))
            and not exists (select from evenkeel._running r where r.group_key = a.group_key and r.queue_id = a.queue_id)
            and (select bool_and(r.rivals_since is null) or max(r.vtime) + 1 >= a.vtime or not exists (
                select from evenkeel._running j where j.queue_id = a.queue_id
            ) from evenkeel._round r where r.queue_id = a.queue_id and r.pool = a.pool);
        update evenkeel._account a set wake_at = now + interval '10 seconds'
        where a.ctid = any(idle.places) and a.queue_id = idle.queue_id and a.streams = '{}';
    end loop;
    return accounts = batch;
end $$;

-- The percentage of a table that makes about eight pages.
create or replace function evenkeel._sample_of(relation regclass) returns float8
language sql as $$
    select 800 / greatest(pg_relation_size(relation) / current_setting('block_size')::float8, 8)
$$;

-- Whether a group has a ready job in this lane, or in that of any of its flows.
create or replace function evenkeel._has_ready_jobs(group_lane bytea) returns boolean
language sql stable as $$
    select (select true from evenkeel._ready j where j.lane between group_lane and evenkeel._past_lane(group_lane, '') order by j.lane limit 1) is true
$$;

-- Deletes those of these rows that stand for no job. One snapshot shows both, and a later job brings rows of its own. A grant that
-- was used or has run out is forgotten after a while, even if its flow has jobs.
create or replace function evenkeel._delete_dry_rows(turns tid[], flows tid[], waiters tid[]) returns void
language plpgsql as $$
begin
    delete from evenkeel._turn t where t.ctid = any(array(
        select dry.ctid from evenkeel._turn dry where dry.ctid = any(turns) and not evenkeel._has_ready_jobs(dry.lane) for update skip locked));
    delete from evenkeel._flow f where f.ctid = any(array(
        select dry.ctid from evenkeel._flow dry where dry.ctid = any(flows) and not exists (select from evenkeel._first_in(dry.lane)) for update skip locked));
    with deleted as (
        delete from evenkeel._waiter w where w.ctid = any(array(
            select dry.ctid from evenkeel._waiter dry
            where dry.ctid = any(waiters) and (dry.granted_until < clock_timestamp() - interval '1 minute' or not exists (select from evenkeel._first_in(dry.lane)))
            for update skip locked))
        returning w.*
    )
    -- Those behind it may fit now.
    insert into evenkeel._recheck (queue_id, resource_id, key, due_at)
    select distinct w.queue_id, w.resource_id, w.key, now() from deleted w
    where exists (select from evenkeel._waiter other where other.resource_id = w.resource_id and other.key = w.key and other.lane <> w.lane);
end $$;
