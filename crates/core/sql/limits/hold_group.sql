-- Puts a named hold on a group, and releases it.

-- A hold stops a group in every queue. Like a change of tier it takes no queue's lock, so that it can be part of a long transaction, and
-- binds the claims that begin after the commit. Both functions return whether they changed anything.
create or replace function evenkeel.hold(group_key text, name text) returns boolean
language plpgsql as $$
begin
    perform evenkeel._raise_fault('hold a group', evenkeel._hold_fault(group_key, name)), evenkeel._commit_durably();
    insert into evenkeel._hold values ($1, $2, clock_timestamp()) on conflict do nothing;
    return found;
end $$;

create or replace function evenkeel.release(group_key text, name text) returns boolean
language plpgsql as $$
begin
    perform evenkeel._raise_fault('release a group', evenkeel._hold_fault(group_key, name));
    return evenkeel._release_holds(group_key collate "default", name collate "default");
end $$;

-- The hold of this name, or with null all of the group's.
create or replace function evenkeel._release_holds(group_key text, name text) returns boolean
language plpgsql as $$
begin
    delete from evenkeel._hold h where h.group_key = $1 and h.name = coalesce($2, h.name);
    if not found then
        return false;
    end if;
    insert into evenkeel._note (queue, news, group_keys) select q.name, 'changed_tier', array[$1] from evenkeel._queue q where not q.is_resource;
    perform evenkeel._announce(q.name) from evenkeel._queue q where not q.is_resource;
    return true;
end $$;

create or replace function evenkeel._hold_fault(group_key text, name text) returns text
language sql stable as $$
    select coalesce(
        case when (group_key <> '') is not true then 'the group key is empty, and jobs without a group cannot be held' end,
        evenkeel._key_fault('group', group_key), evenkeel._name_fault('hold', name))
$$;

-- Waits for the claims that are under way, but only briefly for each: a fetch whose transaction stays open has long made its claim.
create or replace function evenkeel._await_claims() returns void
language plpgsql as $$
declare
    queue_id int;
begin
    for queue_id in select q.id from evenkeel._queue q where not q.is_resource loop
        begin
            perform evenkeel._lock_queue(queue_id);
            -- Only a rollback lets go of the lock before the next is awaited.
            raise no_data_found;
        exception when no_data_found then
            null;
        end;
    end loop;
end $$;
