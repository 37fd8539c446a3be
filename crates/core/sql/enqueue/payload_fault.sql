-- What is wrong with a payload, or null. `json_text` is the same as text, which the caller needs anyway.
create or replace function evenkeel._payload_fault(payload jsonb, json_text text) returns text
language sql stable as $$
    select case
        when payload is null then
            'the payload is null: pass JSON, such as ''{}'''
        when octet_length(json_text) > 1048576 then
            format('the payload has %s bytes, and the limit is 1048576 (1 MiB): store large data elsewhere and pass its key',
                octet_length(json_text))
        when payload @? 'strict $.**{64} ? (@.type() == "object" || @.type() == "array")' then
            'the payload is nested deeper than the limit of 64 levels'
    end
$$;
