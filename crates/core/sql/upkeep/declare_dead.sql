-- Ends the lease of a worker that is known to be dead, so that its jobs need not wait for it to run out.
--
-- A lease ends early only on proof of its worker's death: a neighbour has found its lock file unlocked, or an operator says so.
-- Either way the lease is only marked as dead here. The next poll of any worker takes its jobs back, as after any other death.

-- The other workers on this one's host, since its last boot, as a JSON array of their ids and lock files.
create or replace function evenkeel._list_neighbours(worker_id bigint) returns text
language plpgsql stable as $$
begin
    return (
        select coalesce(json_agg(json_build_array(other.id, other.lock_file)), '[]')::text from evenkeel._worker other
        where other.id <> worker_id and other.lock_file -> 'boot' = (select own.lock_file -> 'boot' from evenkeel._worker own where own.id = worker_id));
end $$;

create or replace function evenkeel._declare_dead(worker_ids bigint[]) returns void
language plpgsql as $$
begin
    update evenkeel._worker w set dead = true
    where w.id = any(array(select known.id from evenkeel._worker known where known.id = any(worker_ids) and not known.dead for no key update skip locked));
    if found then
        perform pg_notify(evenkeel._channel(), 'poll');
    end if;
end $$;

-- One look at a worker that is said to be dead. It is 'silent' until it has missed a renewal, which is due after a sixth of
-- its lease. `seen` is the end of its lease at the first look.
create or replace function evenkeel._try_rescue_worker(worker_id bigint, inout seen timestamptz, out status text)
language plpgsql as $$
declare
    worker evenkeel._worker := (select w from evenkeel._worker w where w.id = worker_id);
    is_overdue boolean := clock_timestamp() > worker.expires_at - worker.lease + worker.lease / 5;
    is_new boolean := seen is null;
begin
    seen := coalesce(seen, worker.expires_at);
    -- The lock waits for a renewal that is under way.
    if is_overdue then
        select * into worker from evenkeel._worker w where w.id = worker_id for no key update;
    end if;
    status := case
        when worker.id is null then case when is_new then 'not_found' else 'rescued' end
        when worker.dead then 'rescued'
        when worker.expires_at <> seen then 'alive'
        when is_overdue then 'rescued'
        else 'silent' end;
    if status = 'rescued' then
        perform evenkeel._commit_durably(), evenkeel._declare_dead(array[worker_id]);
    end if;
end $$;

-- Ends the lease of a worker that the caller knows to be dead. Returns 'rescued', 'not_found', or 'alive' if it has renewed meanwhile.
create or replace function evenkeel.rescue_worker(worker_id bigint) returns text
language plpgsql strict as $$
declare
    look record := evenkeel._try_rescue_worker(worker_id, null);
begin
    perform evenkeel._require_read_committed('a rescue');
    while look.status = 'silent' loop
        perform pg_sleep(0.05);
        look := evenkeel._try_rescue_worker(worker_id, look.seen);
    end loop;
    return look.status;
end $$;
