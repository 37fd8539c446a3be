-- Works out the settings, kinds and subscriptions that follow from all live workers' declarations.

-- Puts in force what the live workers declare, and returns the settings that have changed. The caller holds the declarers' lock,
-- so nothing here waits for a user's transaction.
create or replace function evenkeel._apply_declarations(has_new_schedules boolean) returns jsonb
language plpgsql as $$
declare
    has_lost_schedules boolean;
    changes jsonb;
begin
    with departed as (
        delete from evenkeel._declarer d where d.worker_id = any(array(select * from evenkeel._departed_declarers()))
        returning d.schedules
    )
    select bool_or(d.schedules <> '[]') into has_lost_schedules from departed d;

    if has_new_schedules or has_lost_schedules then
        perform evenkeel._apply_schedules();
    end if;
    if not evenkeel._apply_subscriptions() then
        -- A declarer that is no worker counts as departed, and so has the next poll try again.
        insert into evenkeel._declarer (worker_id, since, schedules) values (-1, '-infinity', '[]');
    end if;

    changes := evenkeel._apply_settings();
    perform evenkeel._declare_kinds(jsonb_path_query_array(changes, '$[*] ? (@.scope == "kind").value')::json);
    perform evenkeel._pass_on_limits(limited.queue) from (
        select distinct c ->> 'queue' from jsonb_array_elements(changes) c where c ->> 'scope' in ('queue', 'groups', 'tier')
    ) limited(queue);
    return changes;
end $$;

-- Most workers declare the same, and of those only the latest can count.
create or replace function evenkeel._latest_declarers() returns table (worker text, since timestamptz, settings jsonb, subscriptions jsonb)
language sql stable as $$
    select distinct on (d.digest) w.name, d.since, d.settings, d.subscriptions
    from evenkeel._declarer d join evenkeel._worker w on w.id = d.worker_id
    order by d.digest, d.since desc
$$;

-- Gives each setting the value of the latest worker that names it, and returns those that have changed. Null removes one.
create or replace function evenkeel._apply_settings() returns jsonb
language sql as $$
    with latest as (
        select distinct on (s.queue, s.scope, s.name, s.field) s.queue, s.scope, s.name, s.field, s.value, d.worker, d.since
        from evenkeel._latest_declarers() d, jsonb_populate_recordset(null::evenkeel._declared, d.settings) s
        order by s.queue, s.scope, s.name, s.field, d.since desc
    ), due as (
        select l.*, stored.value as old_value
        from latest l left join evenkeel._declared stored using (queue, scope, name, field)
        where (l.value, l.since) is distinct from (stored.value, stored.since)
            -- What a purge deletes is gone, so retention does not fall back to an earlier worker's shorter one.
            and (l.scope = 'retention' and l.since < stored.since and l.value < stored.value) is not true
    ), removed as (
        delete from evenkeel._declared s using due d
        where d.value is null and (s.queue, s.scope, s.name, s.field) = (d.queue, d.scope, d.name, d.field)
    ), written as (
        insert into evenkeel._declared
        select d.queue, d.scope, d.name, d.field, d.value, d.worker, d.since from due d where d.value is not null
        on conflict (queue, scope, name, field) do update set value = excluded.value, worker = excluded.worker, since = excluded.since
    )
    select coalesce(jsonb_agg(d order by d.queue, d.scope, d.name, d.field), '[]') from due d where d.value is distinct from d.old_value
$$;

-- Makes each subscription what the latest worker to serve its subscriber says. One that was ended stays so, since only a
-- worker's start subscribes anew. Returns false if a change must wait for someone else's.
create or replace function evenkeel._apply_subscriptions() returns boolean
language plpgsql as $$
declare
    due evenkeel._subscription[] := array(
        with named as materialized (
            select s as subscription, max(d.since) as since
            from evenkeel._latest_declarers() d, jsonb_populate_recordset(null::evenkeel._subscription, d.subscriptions) s
            group by 1
        )
        select n.subscription from named n
        -- Few differ from what is stored, and only those are compared with all the others.
        where case when exists (
            select from evenkeel._subscription s where evenkeel._is_same_subscriber(s, n.subscription) and s <> n.subscription
        ) then not exists (select from named later where later.since > n.since and evenkeel._is_same_subscriber(later.subscription, n.subscription)) end);
begin
    if due <> '{}' then
        lock table evenkeel._subscription in share row exclusive mode nowait;
        perform evenkeel.subscribe(s.topic, s.kind, s.queue, s.priority, s.aliases, s.owner) from unnest(due) s;
    end if;
    return true;
exception when lock_not_available then
    return false;
end $$;

-- Stores a JSON array of rows of _kind. The caller holds the declarers' lock.
create or replace function evenkeel._declare_kinds(kinds json) returns void
language sql as $$
    insert into evenkeel._kind as k
    select * from json_populate_recordset(null::evenkeel._kind, kinds)
    on conflict (queue, kind) do update set
        max_attempts = excluded.max_attempts, hold_sequence = excluded.hold_sequence, at_most_once = excluded.at_most_once,
        on_dead_queue = excluded.on_dead_queue, on_dead_kind = excluded.on_dead_kind, on_dead_priority = excluded.on_dead_priority,
        names = excluded.names
    where k is distinct from excluded
$$;

-- Has the queue's declared limits bind every claim that begins after this commits, without a wait for one in flight.
create or replace function evenkeel._pass_on_limits(queue text) returns void
language plpgsql as $$
begin
    if pg_try_advisory_xact_lock(evenkeel.lock_class(), evenkeel._queue_id(queue)) then
        perform evenkeel._copy_declared_limits(queue);
    else
        insert into evenkeel._note (queue, news) values (_pass_on_limits.queue, 'changed_declaration');
    end if;
    perform evenkeel._announce(queue);
end $$;

-- Waits for the claim that was in flight when the queue's declared limits changed, if there was one.
create or replace function evenkeel._await_declared_limits(queue text) returns void
language plpgsql as $$
#variable_conflict use_variable
begin
    if exists (select from evenkeel._note n where n.queue = queue and n.news = 'changed_declaration') then
        perform evenkeel._lock_limits(queue);
        perform evenkeel._copy_declared_limits(queue);
    end if;
end $$;

-- Copies the queue's declared limits to where claims read them. The caller holds the queue's lock.
create or replace function evenkeel._copy_declared_limits(queue text) returns void
language plpgsql as $$
#variable_conflict use_variable
declare
    queue_id int := evenkeel._queue_id(queue);
begin
    delete from evenkeel._limit l where l.queue_id = queue_id and l.scope < 'group' and l.declared;
    insert into evenkeel._limit
    select l.* from (
        select jsonb_build_object('queue_id', queue_id, 'scope', d.scope, 'name', d.name, 'declared', true) || jsonb_object_agg(d.field, d.value)
        from evenkeel._declared d where d.queue = queue and d.scope in ('queue', 'groups', 'tier') group by d.scope, d.name
    ) declared(columns), jsonb_populate_record(null::evenkeel._limit, declared.columns) l;
    perform evenkeel._summarize_limits(queue_id);
    perform evenkeel._wake_if_resource(queue_id);
end $$;
