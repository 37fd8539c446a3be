-- Checks the arguments of public functions. A function whose name ends in `_fault` returns what is wrong, or null.

-- Raises the fault, if there is one.
create or replace function evenkeel._raise_fault(action text, fault text) returns void
language plpgsql as $$
begin
    if fault is not null then
        raise invalid_parameter_value using message = format('cannot %s: %s', action, fault);
    end if;
end $$;

-- What is wrong with the name of a queue or a kind, or null. The rules are those of validate.rs.
create or replace function evenkeel._name_fault(what text, name text) returns text
language sql stable as $$
    select case
        when name is null or name = '' then format('the %s name is empty', what)
        when octet_length(name) > 128 then
            format('the %s name has %s bytes, and the limit is 128', what, octet_length(name))
        when name collate "C" ~ E'[\\x01-\\x1f\\x7f-\\x9f]' or name collate "C" <> btrim(name) then
            format('the %s name %s has a control character, or a space at one end', what, to_json(name))
    end
$$;

-- What is wrong with a job's group, sequence or unique key, or null. The rules are those of validate.rs.
create or replace function evenkeel._key_fault(what text, key text) returns text
language sql stable as $$
    select case
        when key = '' then format('the %s key is empty: pass null for a job without one', what)
        when octet_length(key) > 512 then format('the %s key has %s bytes, and the limit is 512', what, octet_length(key))
    end
$$;

-- Why a value cannot be stored, or null. `json_text` is the same as text, which the caller needs anyway. The rules are
-- those of json.rs.
create or replace function evenkeel._json_fault(what text, value jsonb, json_text text, most_bytes int) returns text
language sql stable as $$
    select case
        when value is null then
            format('the %s is null: pass JSON, such as ''{}''', what)
        when octet_length(json_text) > most_bytes then
            format('the %s has %s bytes, and the limit is %s (%s): store large data elsewhere and pass its key',
                what, octet_length(json_text), most_bytes,
                case when most_bytes < 1048576 then format('%s KiB', most_bytes / 1024) else format('%s MiB', most_bytes / 1048576) end)
        when value @? 'strict $.**{64} ? (@.type() == "object" || @.type() == "array")' then
            format('the %s is nested deeper than the limit of 64 levels', what)
    end
$$;
