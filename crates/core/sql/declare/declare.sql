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

    perform evenkeel._refuse('declare a tier', evenkeel._tiers_fault(tiered.queue))
    from (select distinct c ->> 'queue' from jsonb_array_elements(changes) c where is_start and c ->> 'scope' = 'tier') tiered(queue);
end $$;
call evenkeel._pin_plans('evenkeel._declare');

-- Ends the declarations of workers that have left or died, and returns the settings that have changed.
create or replace function evenkeel._withdraw_declarations() returns jsonb
language plpgsql as $$
begin
    perform evenkeel._commit_durably(), evenkeel._lock_declarers();
    return case when exists (select from evenkeel._departed_declarers()) then evenkeel._apply_declarations(false) else '[]' end;
end $$;
call evenkeel._pin_plans('evenkeel._withdraw_declarations');

create or replace function evenkeel._lock_declarers() returns void
language sql as $$
    select pg_advisory_xact_lock('evenkeel._declarer'::regclass::oid::int, 0)
$$;

-- The workers whose declarations are still to be withdrawn. Every poll asks, so this reads each table once.
create or replace function evenkeel._departed_declarers() returns table (worker_id bigint)
language sql stable as $$
    select d.worker_id from evenkeel._declarer d where d.worker_id not in (select w.id from evenkeel._worker w where not w.dead)
$$;
