-- Corrects what a running job has cost a resource's rate.
--
-- A running job can replace the cost that its start took of a resource's rate with the true one. That only leaves a row for the next
-- holder of the resource's lock, so that a handler waits for no claim, and no claim for the caller's transaction.

-- False means that the claim is stale, and that nothing was recorded.
create or replace function evenkeel.settle(id bigint, claim bigint, resource text, cost bigint) returns boolean
language plpgsql as $$
#variable_conflict use_variable
declare
    row_name text := evenkeel._resource_row_name(resource collate "default");
    held record;
begin
    perform evenkeel._raise_fault('settle', coalesce(
        evenkeel._claim_fault(id, claim), evenkeel._name_fault('resource', resource),
        case when cost is null then 'the cost is null' end, evenkeel._cost_fault(resource, to_jsonb(cost)),
        evenkeel._use_fault(id, claim, resource)));
    -- As with progress, this keeps a rescue from waiting for the rows below.
    perform from evenkeel._running r where r.id = any(array[id]) and r.claim = claim for key share skip locked;

    for held in
        select h.ctid, h.resource_id, h.key, cost - coalesce(h.settled, h.cost) as change, r.queue_id, r.queue
        from evenkeel._running r, evenkeel._holding h
        where r.id = any(array[id]) and r.claim = claim and h.job_id = any(array[id])
            and h.resource_id + 0 = (select q.id from evenkeel._queue q where q.name = row_name)
        for update of h
    loop
        continue when held.change = 0;
        update evenkeel._holding h set settled = cost where h.ctid = held.ctid;
        insert into evenkeel._settlement values (held.resource_id, held.key, held.change, clock_timestamp());
        insert into evenkeel._note (queue, news, group_keys) values (row_name, 'changed_tier', array[held.key]);
        if held.change < 0 then
            -- A flow may be joining the line unseen, so the job's own queue looks too.
            insert into evenkeel._recheck (queue_id, resource_id, keys, due_at) values (held.queue_id, held.resource_id, array[held.key], clock_timestamp());
            perform evenkeel._announce(held.queue), evenkeel._alert_line(held.resource_id, held.key, held.queue_id);
        end if;
    end loop;
    return found;
end $$;

-- Says so if this claim's job does not use the resource. A stale claim is no fault.
create or replace function evenkeel._use_fault(job_id bigint, claim bigint, resource text) returns text
language sql stable as $$
    select format('job %s does not use the resource %s', r.id, to_json(resource)) from evenkeel._running r
    where r.id = any(array[job_id]) and r.claim = $2
        and (r.options -> 'uses' @> jsonb_build_array(jsonb_build_object('resource', resource))) is not true
$$;

-- Moves a resource's settlements into its buckets, under its lock. What is spent beyond the burst is a debt, which a bucket stores
-- as a `spent_at` in the future. The debts of `keys` are worked out again too, because their rates may have changed.
create or replace function evenkeel._apply_settlements(resource_id int, keys text[]) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    now timestamptz := clock_timestamp();
    q evenkeel._queue := (select stored from evenkeel._queue stored where stored.id = resource_id);
    changed record;
    seconds_each float8;
    -- How long after now the bucket is full again. It is negative if that was earlier.
    full_in float8;
    spent float8;
begin
    for changed in
        with read as (delete from evenkeel._settlement s where s.resource_id = resource_id returning s.*)
        select c.*, b.spent, b.spent_at, b.refilled_at, (evenkeel._read_group_room(q, c.key, now)).rate
        from (
            select c.key, sum(c.change) as change, max(c.settled_at) as settled_at
            from (
                select r.key, r.change, r.settled_at from read r
                union all select b.group_key, 0, null from evenkeel._bucket b where b.group_key = any(keys) and b.queue_id = resource_id and b.spent_at > now
            ) c group by c.key
        ) c left join lateral (select * from evenkeel._bucket b where b.group_key = c.key and b.queue_id = resource_id limit 1) b on true
    loop
        seconds_each := (changed.rate).period_seconds / (changed.rate).claims;
        continue when seconds_each is null;
        full_in := least(changed.spent, (changed.rate).burst) * seconds_each + date_part('epoch', changed.spent_at - now) * coalesce(case
            when changed.spent_at > now then seconds_each * changed.spent / nullif(date_part('epoch', changed.refilled_at - changed.spent_at), 0) end, 1);
        full_in := least(greatest(greatest(full_in, date_part('epoch', changed.settled_at - now)) + changed.change * seconds_each, 0), 3e9);
        spent := least(full_in / seconds_each, (changed.rate).burst);
        insert into evenkeel._bucket
        select resource_id, changed.key, spent, now + make_interval(secs => full_in - spent * seconds_each), refilled.at, refilled.at
        from (select now + make_interval(secs => full_in)) refilled(at)
        on conflict on constraint _bucket_pkey do update
        set spent = excluded.spent, spent_at = excluded.spent_at, refilled_at = excluded.refilled_at, check_at = excluded.check_at;
    end loop;
end $$;
