-- Why a value cannot be stored, or null. The rules are those of json.rs.
create or replace function evenkeel._json_fault(what text, value jsonb, most_bytes int) returns text
language sql stable as $$
    select case
        when octet_length(value::text) > most_bytes then
            format('the %s has %s bytes, and the limit is %s', what, octet_length(value::text), most_bytes)
        when value @? 'strict $.**{64} ? (@.type() == "object" || @.type() == "array")' then
            format('the %s is nested deeper than the limit of 64 levels', what)
    end
$$;
