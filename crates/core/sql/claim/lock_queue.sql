-- Finds the row of a queue or a resource, and takes its lock, which puts claims and changes of limits in one order.

-- Takes the lock of a queue or a resource until the transaction ends. False means busy. A free lock needs no timeout to be set and caught.
create or replace function evenkeel._lock_queue(queue_id int) returns boolean
language sql as $$
    select case when pg_try_advisory_xact_lock(evenkeel.lock_class(), queue_id) then true else evenkeel._await_queue(queue_id) end
$$;

create or replace function evenkeel._await_queue(queue_id int) returns boolean
language plpgsql set lock_timeout = '250ms' as $$
begin
    perform pg_advisory_xact_lock(evenkeel.lock_class(), queue_id);
    return true;
exception when lock_not_available then
    return false;
end $$;

-- Adds the resource to those that the claimer has locked, if it can. It waits only in the order of the ids, so that no two claims
-- wait for each other, and not again once it has met a lock in vain.
create or replace function evenkeel._lock_resource(inout claimer evenkeel._claimer, resource_id int)
language plpgsql as $$
begin
    if resource_id = any(claimer.resource_ids) then
        return;
    elsif (case when resource_id > all(claimer.resource_ids) and not claimer.is_contended then evenkeel._lock_queue(resource_id)
        else pg_try_advisory_xact_lock(evenkeel.lock_class(), resource_id) end)
    then
        claimer.resource_ids := claimer.resource_ids || resource_id;
        perform evenkeel._read_notes(q.name) from evenkeel._queue q
        where q.id = resource_id and (select true from evenkeel._note n where n.queue = q.name limit 1);
    else
        claimer.is_contended := true;
    end if;
end $$;

-- The id of a queue or a resource, or null while another open transaction is creating its row.
create or replace function evenkeel._try_queue_id(queue text) returns int
language plpgsql set lock_timeout = '250ms' as $$
begin
    return evenkeel._queue_id(queue);
exception when lock_not_available then
    return null;
end $$;

-- The queue's id. Creates its row if need be.
create or replace function evenkeel._queue_id(queue text) returns int
language plpgsql as $$
declare
    queue_id int;
begin
    loop
        select q.id into queue_id from evenkeel._queue q where q.name = queue;
        exit when found;
        insert into evenkeel._queue (name) values (queue) on conflict do nothing returning id into queue_id;
        if found then
            perform evenkeel._inherit_stops(queue_id);
        end if;
    end loop;
    return queue_id;
end $$;

-- A resource is a row of _queue, under a name that no queue can have.
create or replace function evenkeel._resource_row_name(resource text) returns text
language sql immutable as $$
    select chr(1) || resource
$$;

-- Only at this level does a statement after the queue's lock see all earlier claims and changes of limits.
create or replace function evenkeel._require_read_committed(what text) returns void
language plpgsql as $$
begin
    if current_setting('transaction_isolation') <> 'read committed' then
        raise invalid_transaction_state using message = format(
            '%s needs a READ COMMITTED transaction, and this one is %s',
            what, upper(current_setting('transaction_isolation')));
    end if;
end $$;
