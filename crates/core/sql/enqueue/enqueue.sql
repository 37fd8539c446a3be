-- The public `enqueue`, which checks a job that comes from SQL and passes it to insert.sql.

-- Adds a job and returns its id, or that of the job that holds its unique key. The queue and the group have no
-- default, so that no producer slips past a limit by leaving one out. The limits on size are those of validate.rs.
create or replace function evenkeel.enqueue(
    kind text,
    payload jsonb,
    queue text,
    group_key text,
    priority int default 0,
    run_at timestamptz default null,
    max_attempts int default null,
    timeout interval default null,
    deadline timestamptz default null,
    sequence_key text default null,
    unique_key text default null,
    unique_until text default null,
    unique_for interval default null,
    debounce interval default null,
    max_wait interval default null,
    notify boolean default true,
    uses jsonb default null,
    after bigint[] default null,
    after_finished bigint[] default null
) returns bigint
language plpgsql as $$
declare
    json_text text := payload::text;
    fault text := coalesce(
        evenkeel._name_fault('kind', kind), evenkeel._name_fault('queue', queue), evenkeel._key_fault('group', group_key),
        evenkeel._json_fault('payload', payload, json_text, 1048576),
        case
            when priority not between -32768 and 32767 then format('the priority is %s, and must be from -32768 to 32767', priority)
            when run_at >= '10000-01-01 00:00+00' then 'run_at is after the year 9999'
        end);
    options jsonb[];
begin
    if num_nonnulls(
        max_attempts, timeout, sequence_key, deadline, unique_key, unique_until, unique_for, debounce, max_wait, uses, after, after_finished
    ) > 0 then
        fault := coalesce(
            fault,
            evenkeel._key_fault('sequence', sequence_key),
            evenkeel._uses_fault(uses),
            evenkeel._prerequisites_fault(after, after_finished),
            evenkeel._unique_fault(unique_key, unique_until, unique_for, debounce, max_wait),
            case
                when max_attempts not between 1 and 1000000 then
                    format('max_attempts is %s, and must be from 1 to 1000000', max_attempts)
                when timeout < interval '1 millisecond' then
                    'the timeout must be at least 1 ms'
                when deadline >= '10000-01-01 00:00+00' then
                    'the deadline is after the year 9999'
            end);
        options := case when fault is null then array[nullif(jsonb_strip_nulls(jsonb_build_object(
            'max_attempts', max_attempts,
            'timeout_ms', evenkeel._to_ms(timeout),
            'sequence_key', sequence_key,
            'deadline', case when deadline < 'epoch' then 'epoch' else deadline end,
            'unique_key', unique_key,
            'unique_until', unique_until,
            'unique_for_ms', evenkeel._to_ms(unique_for),
            'debounce_ms', evenkeel._to_ms(debounce),
            'max_wait_ms', evenkeel._to_ms(max_wait),
            'uses', evenkeel._stored_uses(uses),
            'after', nullif(after, '{}'),
            'after_finished', nullif(after_finished, '{}')
        )), '{}')] end;
    end if;
    if fault is not null then
        raise invalid_parameter_value using message = 'cannot enqueue: ' || fault;
    end if;
    -- A function takes on the collation of any argument, such as a column of the caller's. It must go no further.
    return (evenkeel._insert(
        array[queue collate "default"], array[kind], array[coalesce(group_key, '')], array[json_text], array[priority::smallint],
        case when run_at is not null then array[run_at] end, null, options, notify is not false
    ))[1];
end $$;

-- A positive interval as options store it: in milliseconds, and capped so that no sum with it overflows. One of mixed signs,
-- such as '-1 year 361 days', can compare as positive and still have a negative epoch.
create or replace function evenkeel._to_ms(span interval) returns bigint
language sql immutable strict as $$
    select greatest(extract(epoch from least(span, '100 years')) * 1000, 1)::bigint
$$;

-- What is wrong with the arguments that make a job unique, or null. The rules are those of unique.rs.
create or replace function evenkeel._unique_fault(
    unique_key text, unique_until text, unique_for interval, debounce interval, max_wait interval
) returns text
language sql stable as $$
    select case
        when unique_key is null and num_nonnulls(unique_until, unique_for, debounce, max_wait) > 0 then
            'unique_until, unique_for, debounce and max_wait need a unique_key'
        when num_nonnulls(unique_until, unique_for, debounce) > 1 then
            'pass only one of unique_until, unique_for and debounce'
        when unique_until not in ('started', 'finished') then
            format('unique_until is %L, and must be ''started'' or ''finished''', left(unique_until, 100))
        when unique_for < interval '1 millisecond' then
            'unique_for must be at least 1 ms'
        when (debounce is null) <> (max_wait is null) then
            'debounce and max_wait go together: max_wait bounds how long duplicates can put the job off'
        when debounce < interval '1 millisecond' then
            'debounce must be at least 1 ms'
        when max_wait < debounce then
            format('max_wait is %s, and must be at least the debounce of %s', max_wait, debounce)
        else evenkeel._key_fault('unique', unique_key)
    end
$$;

-- The resources that a job from SQL uses. The rules are those of uses.rs.

-- What is wrong with them, or null.
create or replace function evenkeel._uses_fault(uses jsonb) returns text
language plpgsql stable as $$
declare
    shape constant text := 'write uses as [{"resource": "tokens", "key": "acme", "cost": 900}], where the key and the cost are optional';
    used jsonb;
    fault text;
begin
    if uses is null or uses = 'null' then
        return null;
    elsif jsonb_typeof(uses) <> 'array' or uses @? 'strict $[*] ? (@.type() != "object")' then
        return 'the uses are not an array of objects: ' || shape;
    end if;
    for used in select jsonb_array_elements(uses) loop
        fault := coalesce(
            (select format('a use has the unknown field %s: %s', to_json(f.name), shape)
                from jsonb_object_keys(used - '{resource, key, cost}'::text[]) f(name) limit 1),
            case when jsonb_typeof(used -> 'resource') is distinct from 'string' then 'a use names no resource: ' || shape end,
            evenkeel._name_fault('resource', used ->> 'resource'),
            case when jsonb_typeof(used -> 'key') not in ('string', 'number', 'null') then
                format('the %s resource key is neither a string nor a number', used -> 'resource') end,
            evenkeel._key_fault((used -> 'resource')::text || ' resource', used ->> 'key'),
            evenkeel._cost_fault(used ->> 'resource', used -> 'cost'));
        if fault is not null then
            return fault;
        end if;
    end loop;

    uses := evenkeel._stored_uses(uses);
    if jsonb_array_length(uses) > 16 then
        return format('the job uses %s keys of resources, and the limit is 16', jsonb_array_length(uses));
    end if;
    return (select min(evenkeel._cost_fault(u.merged ->> 'resource', u.merged -> 'cost')) from jsonb_array_elements(uses) u(merged));
end $$;

create or replace function evenkeel._cost_fault(resource text, cost jsonb) returns text
language sql stable as $$
    select case
        when cost = 'null' then null
        when jsonb_typeof(cost) <> 'number' or cost @? '$ ? (@ != @.floor())' then
            format('the cost of the resource %s is %s, and must be a whole number', to_json(resource), left(cost::text, 40))
        when cost < '0' or cost > '1000000000' then
            format('the cost of the resource %s is %s, and must be from 0 to 1000000000', to_json(resource), left(cost::text, 40))
    end
$$;

-- Valid uses as they are stored: whole, in order, and with one for each resource and key. Null if there are none.
create or replace function evenkeel._stored_uses(uses jsonb) returns jsonb
language sql immutable strict as $$
    select jsonb_agg(to_jsonb(merged) order by merged.resource, merged.key)
    from (
        select u.resource collate "C" as resource, coalesce(u.key, '*') collate "C" as key, sum(greatest(u.cost, 1)::bigint) as cost
        from jsonb_to_recordset(nullif(uses, 'null')) u(resource text, key text, cost numeric)
        group by 1, 2
    ) merged
$$;
