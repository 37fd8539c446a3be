-- Takes an operator's changes of limits, and makes them at once or as the caller's transaction commits.

-- What limits/change.rs does, for callers in other languages. The changes are made as the caller's transaction commits.
create or replace function evenkeel.change_limits(
    settings jsonb, queue text default null, group_key text default null, tier text default null, resource text default null, key text default null
) returns void
language plpgsql as $$
declare
    scope evenkeel._scope := case when coalesce(group_key, key) is not null then 'group' when tier is not null then 'tier' else 'queue' end;
    subject text := case when resource is not null then 'a resource' || case when scope = 'tier' then '''s tier' else '' end else 'a ' || scope end;
    known text[] := '{concurrency,rate}'::text[] || case subject
        when 'a queue' then '{group_concurrency,group_rate,max_waiting,paused}'::text[]
        when 'a tier' then '{weight,max_waiting}' when 'a group' then '{weight,max_waiting,paused,snooze_seconds}'
        when 'a resource' then '{paused,snooze_seconds}' end;
    own jsonb;
    each_group jsonb;
begin
    perform evenkeel._raise_fault('change limits', coalesce(
        case
            when num_nonnulls(queue, resource) <> 1 then 'name either a queue or a resource'
            when num_nonnulls(group_key, key, tier) > 1 then 'name at most one of a group, a key and a tier'
            when num_nonnulls(queue, key) = 2 or num_nonnulls(resource, group_key) = 2 then 'a queue takes a `group_key`, and a resource a `key`'
            when coalesce(group_key, key) = '' then 'the key is empty'
            when jsonb_typeof(settings) is distinct from 'object' then 'the settings must be an object, such as {"concurrency": 2}'
        end,
        evenkeel._name_fault(case when queue is null then 'resource' else 'queue' end, coalesce(queue, resource)),
        case when tier is not null then evenkeel._name_fault('tier', tier) end, evenkeel._key_fault('group', coalesce(group_key, key))));
    perform evenkeel._raise_fault('change limits', case
        when s.key <> all(known) then format('%s has no setting %s: it has %s', subject, to_json(s.key), array_to_string(known, ', '))
        else evenkeel._setting_fault(s.key, s.value) end)
    from jsonb_each(settings) s;

    select jsonb_object_agg(s.name, s.value) filter (where not s.is_for_each), jsonb_object_agg(s.name, s.value) filter (where s.is_for_each)
    into own, each_group from (
        select replace(s.key, 'group_', '') as name, evenkeel._stored_setting(replace(s.key, 'group_', ''), s.value) as value,
            -- A resource has no limits as a whole, and a queue no quota.
            s.key like 'group%' or (scope = 'queue' and (s.key = 'max_waiting' or resource is not null and s.key <> 'paused')) as is_for_each
        from jsonb_each(settings - 'snooze_seconds') s
    ) s;
    perform evenkeel._change_limits_at_commit(coalesce(queue, evenkeel._resource_row_name(resource)) collate "default", jsonb_build_array(
        jsonb_build_object('scope', scope, 'name', coalesce(group_key, key, tier, ''), 'columns', coalesce(own, '{}'), 'snooze_seconds', settings -> 'snooze_seconds'),
        jsonb_build_object('scope', 'groups', 'name', '', 'columns', coalesce(each_group, '{}'))));
end $$;

create or replace function evenkeel.pause(queue text, group_key text) returns void
language sql as $$ select evenkeel.change_limits('{"paused": true}', queue, group_key) $$;

create or replace function evenkeel.resume(queue text, group_key text) returns void
language sql as $$ select evenkeel.change_limits('{"paused": false}', queue, group_key) $$;

-- The bounds are those of limits/limit.rs, rate.rs and terms.rs.
create or replace function evenkeel._setting_fault(name text, value jsonb) returns text
language sql stable as $$
    select format('%s is %s, and must be %s', name, left(value::text, 100), rule.expected) from (
        select 'a whole number from 0 to 2147483646, or "unlimited"' where (name like '%concurrency' or name = 'max_waiting')
            and not (value = '"unlimited"' or value @? 'strict $ ? (@ >= 0 && @ <= 2147483646 && @ == @.floor())')
        union all select 'like {"claims": 600, "period_seconds": 60, "burst": 50}, or "unlimited". Claims and the optional burst are from 1 to 1000000000, '
            'and the period from 1 ms to 366 days' where name like '%rate' and not (value = '"unlimited"' or case when jsonb_typeof(value) = 'object' then
                value - '{claims,period_seconds,burst}'::text[] = '{}'
                and value @? 'strict $ ? (@.claims >= 1 && @.claims <= 1e9 && @.claims == @.claims.floor() && @.period_seconds >= 0.001 && @.period_seconds <= 31622400)'
                and coalesce(value -> 'burst', '1') @? 'strict $ ? (@ >= 1 && @ <= 1e9)' else false end)
        union all select 'a whole number from 1 to 1000' where name = 'weight' and not value @? 'strict $ ? (@ >= 1 && @ <= 1000 && @ == @.floor())'
        union all select 'true or false' where name = 'paused' and jsonb_typeof(value) <> 'boolean'
        union all select 'a number from 0 to 1000000000' where name = 'snooze_seconds' and not value @? 'strict $ ? (@ >= 0 && @ <= 1e9)'
    ) rule(expected) where value <> 'null'
$$;

create or replace function evenkeel._stored_setting(name text, value jsonb) returns jsonb
language sql stable as $$
    select case
        when value in ('null', 'false') then 'null'
        when name = 'rate' then (
            select jsonb_build_object('claims', r.claims::int, 'period_seconds', r.seconds,
                'burst', coalesce((value -> 'burst')::float8, least(greatest(r.claims / r.seconds / 10, 1), 1e9)))
            from (select coalesce((value -> 'claims')::float8, 2147483647), coalesce((value -> 'period_seconds')::float8, 1)) r(claims, seconds))
        when value = '"unlimited"' then '2147483647'
        when name = 'paused' then value
        else to_jsonb(value::numeric::int)
    end
$$;

-- Changes a queue's or a resource's live settings. `edits` is an array of objects, each with a `scope` and a `name`, the `columns` that
-- _set_limits takes, and perhaps `snooze_seconds`.
create or replace function evenkeel._change_limits(queue text, edits jsonb) returns void
language plpgsql as $$
declare
    edit record;
begin
    for edit in
        select * from jsonb_to_recordset(edits) e(scope evenkeel._scope, name text, columns jsonb, snooze_seconds float8)
    loop
        if edit.columns <> '{}' then
            perform evenkeel._set_limits(queue, edit.scope, edit.name, edit.columns);
        end if;
        if edit.snooze_seconds is not null then
            perform evenkeel._snooze_group(queue, edit.name, edit.snooze_seconds);
        end if;
    end loop;
end $$;

-- Has _change_limits called as the caller's transaction commits. A change holds the queue's lock until then, so one that
-- was made at once would stop every claim for as long as the transaction stays open.
create or replace function evenkeel._change_limits_at_commit(queue text, edits jsonb) returns void
language plpgsql as $$
begin
    perform evenkeel._require_read_committed('a change of limits');
    insert into evenkeel._limit_change (queue, edits) values ($1, $2);
end $$;

-- The first call makes all of the transaction's changes, which are the only rows that it can see.
create or replace function evenkeel._make_limit_changes() returns trigger
language plpgsql as $$
declare
    changes evenkeel._limit_change[];
    queues text[];
begin
    with taken as (delete from evenkeel._limit_change c returning c)
    select array_agg(t.c order by (t.c).id), array_agg(distinct (t.c).queue) into changes, queues from taken t;

    -- Rows and locks are taken in the order of a claim, whatever that of the calls, so two commits cannot deadlock.
    perform evenkeel._queue_id(q.name) from unnest(queues) q(name);
    perform evenkeel._lock_limits(q.name) from evenkeel._queue q where q.name = any(queues) order by q.is_resource, q.id;
    perform evenkeel._change_limits(c.queue, c.edits) from unnest(changes) c;
    return null;
end $$;

drop trigger if exists make_at_commit on evenkeel._limit_change;
create constraint trigger make_at_commit after insert on evenkeel._limit_change
    deferrable initially deferred for each row execute function evenkeel._make_limit_changes();
-- Also in a session that has turned triggers off for a bulk load.
alter table evenkeel._limit_change enable always trigger make_at_commit;
