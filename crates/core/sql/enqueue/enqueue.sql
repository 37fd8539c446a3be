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
