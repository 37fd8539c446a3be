-- Gives the key to a new job, unless another job holds it, and returns the id of the one that does now.
--
-- The key stays locked until the transaction ends. So does a holder that is waiting, or it could start before the
-- change that the duplicate stands for is visible. Above READ COMMITTED, a key or a waiting job that has changed
-- since the snapshot raises a serialization failure.
create or replace function evenkeel._take_key(
    key bytea, job_id bigint, options jsonb, out id bigint, out is_locked boolean, out ready_queue text
)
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
begin
    id := job_id;
    is_locked := false;
    loop
        insert into evenkeel._unique values (key, job_id, held_until, coalesce(tick, clock_timestamp()) + lasts) on conflict do nothing;
        if found then
            return;
        end if;
        select * into taken from evenkeel._unique u where u.key = key for update;
        exit when found;
    end loop;

    -- The lock misses a job that has moved on since it was located.
    loop
        select * into holder from evenkeel._locate(taken.job_id);
        holds := case
            when taken.held_until = 'time' then taken.check_at > coalesce(tick, clock_timestamp())
            when holder.state is null then false
            when holder.state = 'running' then taken.held_until = 'finished' and exists (
                -- One that is being stopped, or has completed in its transaction, will not do the duplicate's work.
                select from evenkeel._running r
                where r.id = any(array[taken.job_id]) and not r.cancelling
                    and not exists (select from evenkeel._completion c where c.job_id = r.id))
            when (holder.options ->> 'deadline')::timestamptz <= clock_timestamp() then false
            else taken.held_until = 'finished' or holder.attempt = 0
        end;
        exit when not holds or holder.state is null or holder.state = 'running';

        -- The weakest lock that keeps a claim off.
        if holder.state = 'ready' then
            select j.id = taken.job_id into is_locked from evenkeel._ready j where j.ctid = holder.place for key share;
        else
            select j.id = taken.job_id into is_locked from evenkeel._scheduled j where j.ctid = holder.place for key share;
        end if;
        exit when is_locked;
    end loop;

    if holds then
        id := taken.job_id;
        ready_queue := case when holder.state = 'ready' then holder.queue end;
    else
        update evenkeel._unique u set job_id = job_id, held_until = held_until, check_at = coalesce(tick, clock_timestamp()) + lasts
        where u.key = key;
    end if;
end $$;
