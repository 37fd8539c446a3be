-- Stores and withdraws what a worker's code declares.
--
-- What code declares goes this way:
--
--   _declare ──► _declarer ──► _apply_declarations ──► _declared ──► _limit, _kind, the purge
--                                                  └─► _schedule, _subscription
--
-- _declarer has what each live worker says, and _apply_declarations works out what is in force whenever one comes or goes.

-- Stores all that a worker declares, for as long as its identity lives. Returns the settings that have changed, and `since`,
-- which is null at a process's first call and is given back at its later ones.
create or replace function evenkeel._declare(worker_id bigint, inout since timestamptz, declarations jsonb, out changes jsonb)
language plpgsql as $$
#variable_conflict use_variable
declare
    is_start boolean := since is null;
begin
    -- The worker does not declare again under this identity.
    perform evenkeel._commit_durably(), evenkeel._lock_declarers();
    if not evenkeel._is_joined(worker_id) then
        raise object_not_in_prerequisite_state using message = 'cannot store the worker''s declarations: it has lost its lease';
    end if;

    -- A start is the latest even if the clock has been set back.
    since := coalesce(since, greatest(
        clock_timestamp(), (select max(d.since) from evenkeel._declarer d) + '1 microsecond',
        (select max(d.since) from evenkeel._declared d) + '1 microsecond'));
    insert into evenkeel._declarer (worker_id, since, settings, schedules, subscriptions)
    values (worker_id, since, declarations -> 'settings', declarations -> 'schedules', declarations -> 'subscriptions')
    on conflict do nothing;
    changes := evenkeel._apply_declarations(declarations -> 'schedules' <> '[]');

    perform evenkeel._raise_fault('declare a tier', evenkeel._tiers_fault(tiered.queue))
    from (select distinct c ->> 'queue' from jsonb_array_elements(changes) c where is_start and c ->> 'scope' = 'tier') tiered(queue);
end $$;

-- Ends the declarations of workers that have left or died, and returns the settings that have changed.
create or replace function evenkeel._withdraw_declarations() returns jsonb
language plpgsql as $$
begin
    perform evenkeel._commit_durably(), evenkeel._lock_declarers();
    return case when exists (select from evenkeel._departed_declarers()) then evenkeel._apply_declarations(false) else '[]' end;
end $$;

create or replace function evenkeel._lock_declarers() returns void
language sql as $$
    select pg_advisory_xact_lock('evenkeel._declarer'::regclass::oid::int, 0)
$$;

-- The workers whose declarations are still to be withdrawn. Every poll asks, so this reads each table once.
create or replace function evenkeel._departed_declarers() returns table (worker_id bigint)
language sql stable as $$
    select d.worker_id from evenkeel._declarer d where d.worker_id not in (select w.id from evenkeel._worker w where not w.dead)
$$;

-- Removes a declared setting and returns its value, if it has one. One that a live worker names is refused.
create or replace function evenkeel._forget_declared(queue text, scope text, name text, field text) returns jsonb
language plpgsql as $$
#variable_conflict use_variable
declare
    place jsonb := jsonb_build_object('queue', queue, 'scope', scope, 'name', name, 'field', field);
    old_value jsonb;
begin
    if not exists (select from evenkeel._declared d where (d.queue, d.scope, d.name, d.field) = (queue, scope, name, field)) then
        return null;
    end if;
    perform evenkeel._lock_limits(queue);
    perform evenkeel._lock_declarers();
    perform evenkeel._raise_fault('forget a declared setting', 'the live worker '
        || to_json(evenkeel._live_declarer(queue, scope, name, field)) || ' names it. Take it out of that worker''s code');

    -- A worker that has crashed would bring it back, until it is rescued.
    update evenkeel._declarer d
    set settings = (select coalesce(jsonb_agg(s), '[]') from jsonb_array_elements(d.settings) s where not s @> place)
    where d.settings @> jsonb_build_array(place);
    delete from evenkeel._declared d where (d.queue, d.scope, d.name, d.field) = (queue, scope, name, field)
    returning d.value into old_value;
    perform evenkeel._copy_declared_limits(queue);
    return old_value;
end $$;

-- The name of a worker that holds its lease and names this setting, if there is one.
create or replace function evenkeel._live_declarer(queue text, scope text, name text, field text) returns text
language sql stable as $$
    select w.name from evenkeel._declarer d join evenkeel._worker w on w.id = d.worker_id
    where evenkeel._holds_lease(w, now())
        and d.settings @> jsonb_build_array(jsonb_build_object('queue', $1, 'scope', $2, 'name', $3, 'field', $4))
    limit 1
$$;
