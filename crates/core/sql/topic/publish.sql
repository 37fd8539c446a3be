-- Gives each subscriber of the topic a job, and returns their ids. The group has no default, so that no
-- publisher slips past a limit by leaving it out. The limits on size are those of validate.rs, and hold
-- also while nobody subscribes.
create or replace function evenkeel.publish(
    topic text,
    payload jsonb,
    group_key text,
    run_at timestamptz default null,
    sequence_key text default null,
    notify boolean default true
) returns bigint[]
language plpgsql as $$
declare
    json_text text := payload::text;
    fault text := coalesce(evenkeel._name_fault('topic', topic), case
        when group_key = '' then
            'the group key is empty: pass null for a message without a group'
        when octet_length(group_key) > 512 then
            format('the group key has %s bytes, and the limit is 512', octet_length(group_key))
        when sequence_key = '' then
            'the sequence key is empty: pass null for a message without a sequence'
        when octet_length(sequence_key) > 512 then
            format('the sequence key has %s bytes, and the limit is 512', octet_length(sequence_key))
        when payload is null then
            'the payload is null: pass JSON, such as ''{}'''
        when octet_length(json_text) > 1048576 then
            format('the payload has %s bytes, and the limit is 1048576 (1 MiB): store large data elsewhere and pass its key',
                octet_length(json_text))
        when payload @? 'strict $.**{64} ? (@.type() == "object" || @.type() == "array")' then
            'the payload is nested deeper than the limit of 64 levels'
        when run_at >= '10000-01-01 00:00+00' then
            'run_at is after the year 9999'
    end);
    options jsonb := case when sequence_key is not null then jsonb_build_object('sequence_key', sequence_key) end;
begin
    if fault is not null then
        raise invalid_parameter_value using message = 'cannot publish: ' || fault;
    end if;
    return array(select j.id from evenkeel._fan_out(topic, group_key, json_text, run_at, options, notify is not false) j);
end $$;
