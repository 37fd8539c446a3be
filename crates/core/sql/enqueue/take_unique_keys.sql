-- Decides which job holds a unique key.

-- Gives a job its key under all names of its kind, unless another job holds it under any. Returns the job that holds it now.
create or replace function evenkeel._take_keys(keys bytea[], job_id bigint, options jsonb) returns evenkeel._key_holder
language plpgsql as $$
#variable_conflict use_variable
declare
    holder evenkeel._key_holder;
begin
    for place in 1 .. cardinality(keys) loop
        holder := evenkeel._take_key(keys[place], job_id, options);
        if holder.id <> job_id then
            if place > 1 then
                delete from evenkeel._unique u where u.key = any(keys[:place - 1]);
            end if;
            exit;
        end if;
    end loop;
    return holder;
end $$;

-- The same for one name.
--
-- The key stays locked until the transaction ends. So does a holder that is waiting, or it could start before the
-- change that the duplicate stands for is visible. Above READ COMMITTED, a key or a waiting job that has changed
-- since the snapshot raises a serialization failure.
create or replace function evenkeel._take_key(key bytea, job_id bigint, options jsonb) returns evenkeel._key_holder
language plpgsql as $$
#variable_conflict use_variable
declare
    period interval := evenkeel._from_ms(options -> 'unique_for_ms');
    held_until text := case when period is not null then 'time' else coalesce(options ->> 'unique_until', 'started') end;
    lasts interval := coalesce(period, '1 day');
    -- A period counts from a schedule's tick, or a tick that fires sooner after its time than the last would be a duplicate.
    tick timestamptz := to_timestamp((options -> 'tick_us')::float8 / 1e6);
    taken evenkeel._unique;
    holder record;
    holds boolean;
    locked evenkeel._key_holder;
    taker constant evenkeel._key_holder := (job_id, null, null, null);
begin
    loop
        insert into evenkeel._unique values (key, job_id, held_until, coalesce(tick, clock_timestamp()) + lasts) on conflict do nothing;
        if found then
            return taker;
        end if;
        select * into taken from evenkeel._unique u where u.key = key for update;
        exit when found;
    end loop;

    -- The lock misses a job that has moved on since it was located.
    loop
        select * into holder from evenkeel._locate_job(taken.job_id);
        holds := case
            when taken.held_until = 'time' then taken.check_at > coalesce(tick, clock_timestamp())
            when holder.state is null then false
            when holder.state = 'running' then taken.held_until = 'finished' and exists (
                -- One that is being stopped, or has completed in its transaction, will not do the duplicate's work.
                select from evenkeel._running r
                where r.id = any(array[taken.job_id]) and not r.cancelling
                    and not exists (select from evenkeel._completion c where c.job_id = r.id))
            when (holder.options ->> 'deadline')::timestamptz <= clock_timestamp() then false
            else taken.held_until = 'finished' or (holder.attempt = 0 and not evenkeel._has_stepped(taken.job_id, null))
        end;
        exit when not holds or holder.state is null or holder.state = 'running';
        -- No debounce may swap the payload under stored steps.
        exit when options ? 'debounce_ms' and evenkeel._has_stepped(taken.job_id, null);

        -- The weakest lock that keeps a claim off.
        if holder.state = 'ready' then
            select j.id, 'ready', j.queue, j.kind into locked from evenkeel._ready j where j.ctid = holder.place for key share;
        else
            select j.id, 'scheduled', j.queue, j.kind into locked from evenkeel._scheduled j where j.ctid = holder.place for key share;
        end if;
        if locked.id = taken.job_id then
            return locked;
        end if;
    end loop;

    if holds then
        return (taken.job_id, null, null, null)::evenkeel._key_holder;
    end if;
    update evenkeel._unique u set job_id = job_id, held_until = held_until, check_at = coalesce(tick, clock_timestamp()) + lasts
    where u.key = key;
    return taker;
end $$;

-- A unique key within one name of its kind, and its group.
create or replace function evenkeel._scoped_key(kind text, group_key text, unique_key text) returns bytea
language sql stable as $$
    select convert_to(kind, 'UTF8') || decode('00', 'hex') || convert_to(group_key, 'UTF8') || decode('00', 'hex')
        || convert_to(unique_key, 'UTF8')
$$;

-- A job's unique key under each name of its kind that its producer or a worker has declared, in order. A job takes them
-- all, so programs from before and after a renaming meet on the old name, which is the only one that both know.
create or replace function evenkeel._scoped_keys(queue text, kind text, group_key text, options jsonb) returns table (keys bytea[])
language sql stable as $$
    select array(
        select distinct evenkeel._scoped_key(known.name, $3, $4 ->> 'unique_key')
        from (
            select $2 collate "C"
            union all select jsonb_array_elements_text($4 -> 'aliases')
            union all select unnest(k.names) from evenkeel._kind k where k.queue = $1 and k.kind = $2
        ) known(name)
        order by 1)
    offset 0
$$;

-- Has a job that was put back take its unique key in its new group. If another job holds the key there, or a producer's
-- open transaction is taking it, both jobs stay: a report may drop no job, and waits for no producer.
create or replace function evenkeel._move_key(was evenkeel._scheduled, job evenkeel._scheduled) returns void
language plpgsql set lock_timeout = '5ms' as $$
begin
    -- A key that outlasts the start is also kept where it was, to keep out the duplicates of a producer that gives no group.
    delete from evenkeel._unique spent
    where spent.ctid = any(array(
        select u.ctid from evenkeel._unique u
        where u.key = any((select * from evenkeel._scoped_keys(was.queue, was.kind, was.group_key, was.options))::bytea[])
            and u.job_id = job.id and u.held_until = 'started'
        for update skip locked));

    -- A period counts from the job's tick, or else from its enqueue.
    perform evenkeel._take_keys(scoped.keys, job.id, jsonb_build_object('tick_us', extract(epoch from job.created_at) * 1e6) || job.options)
    from evenkeel._scoped_keys(job.queue, job.kind, job.group_key, job.options) scoped;
exception when lock_not_available then
    null;
end $$;
