-- What is wrong with a job's group, sequence or unique key, or null. The rules are those of validate.rs.
create or replace function evenkeel._key_fault(what text, key text) returns text
language sql stable as $$
    select case
        when key = '' then format('the %s key is empty: pass null for a job without one', what)
        when octet_length(key) > 512 then format('the %s key has %s bytes, and the limit is 512', what, octet_length(key))
    end
$$;
